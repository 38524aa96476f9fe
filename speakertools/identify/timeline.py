"""Who speaks when: overlapping windows, and their answers joined into turns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.encoders.encoder import FRAME_SHIFT, FRAMES_PER_SECOND, Speech, stretches, within
from speakertools.errors import InputError
from speakertools.features.detection import runs_of
from speakertools.identify.decisions import NO_SPEECH

_STEPS_PER_WINDOW = 4
_MIN_WINDOW_SECONDS, _MAX_WINDOW_SECONDS = 0.1, 600
_LONGEST_PAUSE_SECONDS = 0.5  # within one turn


@dataclass(frozen=True)
class Turn:
    speaker: str  # a name or UNKNOWN
    start: float  # seconds
    end: float
    probability: float | None  # the mean over the turn


def windows_of(speech: Iterable[Speech], seconds: float) -> Iterator[tuple[Speech, Ints]]:
    """Each window that has speech to decide for, and those spans of the recording: the ones in its middle quarter."""
    if not _MIN_WINDOW_SECONDS <= seconds <= _MAX_WINDOW_SECONDS:
        raise InputError(
            f"a window of {seconds} s is not possible; give {_MIN_WINDOW_SECONDS} to {_MAX_WINDOW_SECONDS}"
        )

    def with_marks(stretch: Speech) -> Floats:
        both = np.column_stack([stretch.samples, np.zeros_like(stretch.samples)])
        for start, stop in stretch.spans:
            both[start:stop, 1] = 1
        return both

    shift = round(seconds * FRAMES_PER_SECOND / _STEPS_PER_WINDOW) * FRAME_SHIFT
    length, margin = _STEPS_PER_WINDOW * shift, (_STEPS_PER_WINDOW - 1) * shift // (2 * FRAME_SHIFT) * FRAME_SHIFT
    windows = stretches(map(with_marks, speech), length, shift, length + shift)
    start, window = 0, next(windows, None)
    while window is not None:
        following, spans = next(windows, None), runs_of(window[:, 1] > 0)
        # The first and the last window also decide for the recording's ends.
        first, last = margin if start else 0, len(window) if following is None else margin + shift
        if len(decided := within(spans, first, last - first)):
            yield Speech(np.ascontiguousarray(window[:, 0]), spans), decided + first + start
        start, window = start + shift, following


def join_turns(pieces: Iterable[Turn]) -> Iterator[Turn]:
    turn = None
    for piece in pieces:
        if piece.speaker == NO_SPEECH:
            continue
        if turn and turn.speaker == piece.speaker and piece.start - turn.end <= _LONGEST_PAUSE_SECONDS:
            share, probability = (piece.end - piece.start) / (piece.end - turn.start), turn.probability
            if probability is not None and piece.probability is not None:
                probability += share * (piece.probability - probability)
            turn = replace(turn, end=piece.end, probability=probability)
        else:
            if turn:
                yield turn
            turn = piece
    if turn:
        yield turn
