"""Rank recordings by whether one enrolled person speaks in them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from speakertools.backend.decisions import UNKNOWN_PRIOR, log_odds, probability_of, require_prior
from speakertools.diarization.clustering import SpeakerCount
from speakertools.identify.audio import Audio, as_clip
from speakertools.identify.naming import stored_name
from speakertools.identify.parts import diarizer_of
from speakertools.identify.speakers import Speakers
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import Clip
from speakertools.vad.speech import FRAMES_PER_SECOND


@dataclass(frozen=True)
class Match:
    """The voice in a recording that is most like the person."""

    log_odds: float  # of it being theirs. They keep an order where the probability rounds to 0 or 1.
    start: float | None = None  # seconds into the recording at which it first speaks, or `None` if nobody does
    seconds: float = 0.0  # of its talk

    @property
    def probability(self) -> float:
        return probability_of(self.log_odds)


class Finder:
    def __init__(self, speakers: Speakers, name: str, unknown_prior: float) -> None:
        require_prior(unknown_prior, True)
        speakers.require_calibration()
        self._speakers, self._prior = speakers, unknown_prior
        self._index = speakers.names.index(stored_name(name, speakers.names))
        self._diarizer = diarizer_of(speakers.detector, speakers.encoder, speakers.backend, None)

    def match(self, clip: Clip) -> Match:
        voices = self._diarizer.voices(clip, SpeakerCount(), embeds_from=1)
        found = ((voice, self._speakers.scores_of(voice.embedding)) for voice in voices)
        matches = [
            Match(log_odds(scores, self._index, self._prior), int(voice.turns[0, 0]) / FRAMES_PER_SECOND, voice.seconds)
            for voice, scores in found
            if scores is not None
        ]
        return max(matches, key=lambda match: match.log_odds, default=Match(-np.inf))


def find(
    speakers: Speakers,
    name: str,
    recordings: Iterable[Audio],
    *,
    unknown_prior: float = UNKNOWN_PRIOR,
    channel: Channel = "auto",
) -> list[tuple[Audio, Match]]:
    """The recordings with their matches, the likeliest first. Each is diarized, so it may hold many speakers.

    speakers: from `enroll` or `Speakers.open`.
    name: one of theirs.
    recordings: each as for `Speakers`.
    unknown_prior, channel: as for `diarize`.
    """
    finder = Finder(speakers, name, unknown_prior)
    return sorted(
        ((each, finder.match(as_clip(each, channel))) for each in recordings), key=lambda pair: -pair[1].log_odds
    )
