"""Compare recordings with nobody enrolled: two at a time, or a whole pile."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speakertools.arrays import Ints, numbered
from speakertools.backend.cosine import Backend, Side
from speakertools.diarization.linkage import average_linkage
from speakertools.encoders.embeddings import Embeddings
from speakertools.encoders.encoder import detected_speech
from speakertools.errors import InputError
from speakertools.features.detection import RATE
from speakertools.identify.audio import Audio, as_clip
from speakertools.identify.decisions import NO_SPEECH, probability_of
from speakertools.identify.parts import Name, choose_encoder, read_backend_for, record_of
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip
from speakertools.io.tables.table import progress
from speakertools.parallel import ordered_map
from speakertools.store.detector import read_detector

SAME, DIFFERENT = "same", "different"
SAME_PRIOR = 0.5
MAX_CLUSTERED = 40_000  # recordings, whose scores then take 3.2 GB
_BLOCK_ROWS = 1000
# Of the mean over two groups' pairs, for them to merge. Evens did best on background speakers.
_LEAST_LOG_RATIO = 0.0


@dataclass(frozen=True)
class Verdict:
    answer: str  # SAME, DIFFERENT or NO_SPEECH
    p_same: float | None  # the probability that one person speaks in both; `None` with NO_SPEECH


class Comparer:
    def __init__(self, encoder: Name = None, backend: Name = None, background: Name = None) -> None:
        self._detector, (self.encoder, self.backend) = read_detector(), choose_encoder(encoder, background)
        if backend:
            self.backend = read_backend_for(backend, record_of(self.encoder))
        if not self.backend.is_calibrated:
            remedy = "give a --backend from sid-backend-train"
            raise InputError(
                f"{self.encoder.name} has no trained back end, so it cannot tell one voice from two; {remedy}"
            )

    def embed(self, clip: Clip) -> Embeddings | None:
        embedding = self.encoder.embed(detected_speech(clip.gapless_blocks(RATE), self._detector))
        return embedding and embedding.compact()

    def verdict(self, first: Embeddings | None, second: Embeddings | None, prior: float) -> Verdict:
        if not 0 < prior < 1:
            raise InputError(f"a prior of {prior} is not possible; give one between 0 and 1")
        if first is None or second is None:
            return Verdict(NO_SPEECH, None)
        ratio = self.backend.compare(Side.of(first, self.backend), Side.of(second, self.backend), mutually=True).item()
        p_same = probability_of(ratio + np.log(prior / (1 - prior)))
        return Verdict(SAME if p_same > 0.5 else DIFFERENT, p_same)


def require_clusterable(count: int) -> None:
    if count > MAX_CLUSTERED:
        raise InputError(f"there are more recordings than the limit of {MAX_CLUSTERED}; group them in parts")


def group_embeddings(embeddings: Embeddings, backend: Backend) -> Ints:
    """Each row's group, from 0, by average linkage of log-likelihood ratios."""
    side, ratios = Side.of(embeddings, backend), np.empty((len(embeddings),) * 2, np.float16)
    blocks = [slice(at, at + _BLOCK_ROWS) for at in range(0, len(embeddings), _BLOCK_ROWS)]
    pairs = [(rows, columns) for place, rows in enumerate(blocks) for columns in blocks[place:]]
    for rows, columns in progress(pairs, unit="block"):
        block = backend.compare(side[columns], side[rows], mutually=True)
        block = (block + block.T) / 2 if rows == columns else block  # rounding must not break the symmetry
        ratios[rows, columns], ratios[columns, rows] = block, block.T
    return average_linkage(ratios, _LEAST_LOG_RATIO)


def group_recordings(rows: Iterable[Embeddings | None], backend: Backend) -> list[int | None]:
    """Groups count from 1, in the order of their first recordings. One without speech has `None`."""
    has_speech, spoken = [], []
    for row in rows:
        has_speech.append(row is not None)
        spoken += [row] if row else []
        require_clusterable(len(has_speech))
    if not spoken:
        return [None] * len(has_speech)
    embeddings = Embeddings.joined(spoken)
    del spoken
    groups = iter(numbered(group_embeddings(embeddings, backend)).tolist())
    return [next(groups) + 1 if each else None for each in has_speech]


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
