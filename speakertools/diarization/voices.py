"""A voice of a recording: one cluster's turns."""

from dataclasses import dataclass, replace

import numpy as np

from speakertools.arrays import Ints
from speakertools.backend.embeddings import Embeddings
from speakertools.diarization.subsegments import Subsegment
from speakertools.vad.speech import FRAMES_PER_SECOND, merged, runs_of

_BRIDGED_FRAMES = 50  # a shorter pause is within a turn
_EXCHANGE_FRAMES = 5 * FRAMES_PER_SECOND  # voices that follow each other within this talk to each other


@dataclass(frozen=True)
class Voice:
    channel: int | None  # where each has its own
    turns: Ints  # (turns, 2) of frames
    alone: Ints  # (spans, 2): those in which nobody else speaks, if there are any
    embedding: Embeddings | None = None  # of those, if it was asked for

    @classmethod
    def of(cls, subsegments: list[Subsegment], margin_frames: int, frames: int) -> "Voice":
        """Its channel is the side on which it says most. The recording has so many `frames`."""
        spans, reach = np.array([(each.start, each.stop) for each in subsegments]), _BRIDGED_FRAMES // 2
        turns = merged(spans + np.array([-1, 1]) * (reach + margin_frames)) + np.array([reach, -reach])
        channel = int(np.bincount([each.channel for each in subsegments], np.diff(spans)[:, 0]).argmax())
        own = [each for each in subsegments if each.channel == channel]
        alone = [each for each in own if not each.is_mixed] or own
        return cls(channel, turns.clip(0, frames), merged(np.concatenate([each.heard for each in alone])))

    @property
    def seconds(self) -> float:
        return float(np.diff(self.turns).sum()) / FRAMES_PER_SECOND

    def talks_to(self, other: "Voice") -> bool:
        """Whether a turn of one overlaps a turn of the other, or comes soon after it."""
        ended = np.searchsorted(other.turns[:, 1], self.turns[:, 0] - _EXCHANGE_FRAMES)
        return bool((np.searchsorted(other.turns[:, 0], self.turns[:, 1] + _EXCHANGE_FRAMES) > ended).any())


def one_at_a_time(voices: list[Voice]) -> list[Voice]:
    """Where several speak, the longest turn has the floor. A reply that falls into one of its pauses is kept."""
    owners = np.full(max((voice.turns.max() for voice in voices), default=0), -1, np.int16)
    turns = [(stop - start, start, number) for number, voice in enumerate(voices) for start, stop in voice.turns]
    is_speaking = np.zeros(len(owners), bool)  # whether the owner is heard, and does not only pause
    heard = np.zeros((len(voices), len(owners)), bool)
    for own, voice in zip(heard, voices, strict=True):
        for start, stop in voice.alone:
            own[start:stop] = True
    for length, start, number in sorted(turns, reverse=True):
        span = slice(start, start + length)
        takes = (owners[span] < 0) | (heard[number, span] & ~is_speaking[span])
        owners[span][takes], is_speaking[span][takes] = number, heard[number, span][takes]
    return [replace(voice, turns=runs_of(owners == number)) for number, voice in enumerate(voices)]
