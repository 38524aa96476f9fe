"""Compare recordings with nobody enrolled: two at a time, or a whole pile."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speakertools.backend.decisions import NO_SPEECH, probability_of
from speakertools.backend.embeddings import Embeddings, embed
from speakertools.backend.grouping import group_recordings
from speakertools.backend.protocol import Side
from speakertools.errors import InputError
from speakertools.identify.audio import Audio, as_clip
from speakertools.identify.parts import Name, choose_system
from speakertools.identify.several import VoiceCheck
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip
from speakertools.parallel import ordered_map
from speakertools.store.detector import read_detector

SAME, DIFFERENT = "same", "different"
SAME_PRIOR = 0.5


@dataclass(frozen=True)
class Verdict:
    answer: str  # SAME, DIFFERENT or NO_SPEECH
    p_same: float | None  # the probability that one person speaks in both; `None` with NO_SPEECH


class Comparer:
    def __init__(self, encoder: Name = None, backend: Name = None, background: Name = None) -> None:
        self.encoder, self.backend = choose_system(encoder, backend, background)
        self._check = VoiceCheck(read_detector(), self.encoder, self.backend)
        if not self.backend.is_calibrated:
            remedy = "give a --backend from sid-backend-train"
            raise InputError(
                f"{self.encoder.name} has no trained back end, so it cannot tell one voice from two; {remedy}"
            )

    def embed(self, clip: Clip) -> Embeddings | None:
        embedding = embed(self.encoder, self._check.speech_of_one(clip))
        return embedding and embedding.compact()

    def verdict(self, first: Embeddings | None, second: Embeddings | None, prior: float) -> Verdict:
        if not 0 < prior < 1:
            raise InputError(f"a prior of {prior} is not possible; give one between 0 and 1")
        if first is None or second is None:
            return Verdict(NO_SPEECH, None)
        ratio = self.backend.compare(Side.of(first, self.backend), Side.of(second, self.backend), mutually=True).item()
        p_same = probability_of(ratio + np.log(prior / (1 - prior)))
        return Verdict(SAME if p_same > 0.5 else DIFFERENT, p_same)


def verify(
    first: Audio,
    second: Audio,
    *,
    prior: float = SAME_PRIOR,
    encoder: Path | str | None = None,
    backend: Path | str | None = None,
    channel: Channel = "auto",
) -> Verdict:
    """Whether one person speaks in both recordings. Their order plays no part.

    first, second: recordings of one speaker each, as for `Speakers`.
    prior: how likely that is before they are heard.
    encoder, backend, channel: as for `enroll`.
    """
    comparer = Comparer(encoder, backend)
    return comparer.verdict(comparer.embed(as_clip(first, channel)), comparer.embed(as_clip(second, channel)), prior)


def cluster(
    recordings: Iterable[Audio],
    *,
    encoder: Path | str | None = None,
    backend: Path | str | None = None,
    channel: Channel = "auto",
    threads: int = 1,
) -> list[int | None]:
    """Each recording's group, from 1, or `None` if it holds no speech.

    recordings: of one speaker each, as for `Speakers`.
    encoder, backend, channel, threads: as for `enroll`.
    """
    comparer = Comparer(encoder, backend)
    rows = ordered_map(lambda audio: comparer.embed(as_clip(audio, channel)), recordings, threads)
    return group_recordings(rows, comparer.backend)
