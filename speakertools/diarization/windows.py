"""Who speaks when: overlapping windows, and their answers joined into turns."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from speakertools.arrays import Ints
from speakertools.backend.decisions import NO_SPEECH
from speakertools.errors import InputError
from speakertools.io.data.turns import Turn
from speakertools.vad.speech import FRAME_SHIFT, FRAMES_PER_SECOND, Speech, runs_of, within

_STEPS_PER_WINDOW = 4
_MIN_WINDOW_SECONDS, _MAX_WINDOW_SECONDS = 0.1, 600
_LONGEST_PAUSE_SECONDS = 0.5  # within one turn


def windows_of(speech: Iterable[Speech], seconds: float) -> Iterator[tuple[Speech, Ints]]:
    """Each window that has speech to decide for, and those spans of the recording: the ones in its middle quarter.

    The first and the last also decide for the recording's ends. Each is given as soon as its audio is there.
    """
    if not _MIN_WINDOW_SECONDS <= seconds <= _MAX_WINDOW_SECONDS:
        raise InputError(
            f"a window of {seconds} s is not possible; give {_MIN_WINDOW_SECONDS} to {_MAX_WINDOW_SECONDS}"
        )

    shift = round(seconds * FRAMES_PER_SECOND / _STEPS_PER_WINDOW) * FRAME_SHIFT
    length, margin = _STEPS_PER_WINDOW * shift, (_STEPS_PER_WINDOW - 1) * shift // (2 * FRAME_SHIFT) * FRAME_SHIFT
    held, offset, decided = np.zeros((0, 2), np.float32), 0, 0  # samples and marks, from the recording's `offset`

    def window(stop: int, decides_to: int) -> Iterator[tuple[Speech, Ints]]:
        start = max(0, stop - length)
        spans = runs_of((rows := held[start - offset : stop - offset])[:, 1] > 0)
        if decides_to > decided and len(own := within(spans, decided - start, decides_to - decided)):
            yield Speech(np.ascontiguousarray(rows[:, 0]), spans), own + decided

    stop = length
    for stretch in speech:
        held, offset = held[-length:], offset + max(0, len(held) - length)
        held = np.concatenate([held, np.column_stack([stretch.samples, stretch.sample_marks()])])
        while stop <= offset + len(held):
            yield from window(stop, stop - length + margin + shift)
            decided, stop = stop - length + margin + shift, stop + shift
    yield from window(offset + len(held), offset + len(held))


def join_turns(decisions: Iterable[Turn]) -> Iterator[Turn]:
    turn = None
    for decision in decisions:
        if decision.speaker == NO_SPEECH:
            continue
        if turn and turn.speaker == decision.speaker and decision.start - turn.end <= _LONGEST_PAUSE_SECONDS:
            share, probability = (decision.end - decision.start) / (decision.end - turn.start), turn.probability
            if probability is not None and decision.probability is not None:
                probability += share * (decision.probability - probability)
            turn = replace(turn, end=decision.end, probability=probability)
        else:
            if turn:
                yield turn
            turn = decision
    if turn:
        yield turn
