"""A stretch of a recording with its spans of speech, and the arithmetic of spans."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.features.bandwidth import bandwidth

RATE = 16000  # Hz, of the samples that detectors and encoders take
FRAME_SHIFT, FRAME_LENGTH = 160, 400  # samples: Kaldi's 10 and 25 ms
FRAMES_PER_SECOND = RATE // FRAME_SHIFT
MIN_SPEECH_FRAMES = 10  # less than 0.1 s is no word


@dataclass(frozen=True)
class Speech:
    """A stretch of a recording."""

    samples: Floats  # at RATE, on the 16-bit scale
    spans: Ints  # (spans, 2): the samples that are speech, in order
    logits: Floats | None = None  # of speech in each 10 ms, from a detector that has them

    def spoken(self) -> Floats:
        return np.concatenate([self.samples[:0], *(self.samples[start:stop] for start, stop in self.spans)])

    @cached_property
    def bandwidth(self) -> float:
        """In Hz. An encoder may choose its bands by it, and a back end asks for it again."""
        return bandwidth(self.spoken())

    def sample_marks(self) -> Mask:
        marks = np.zeros(len(self.samples), bool)
        for start, stop in self.spans:
            marks[start:stop] = True
        return marks

    def frame_marks(self) -> Mask:
        """Whether each whole frame lies within a span."""
        marks = np.zeros(max(0, (len(self.samples) - FRAME_LENGTH) // FRAME_SHIFT + 1), bool)
        for start, stop in self.spans:
            marks[-(-start // FRAME_SHIFT) : max(0, (stop - FRAME_LENGTH) // FRAME_SHIFT + 1)] = True
        return marks


def runs_of(marks: Mask) -> Ints:
    """(runs, 2): where each run of marks starts, and where it stops."""
    return np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)


def stretches(blocks: Iterable[Floats], length: int, shift: int, longest: int) -> Iterator[Floats]:
    """Stretches of `length` along the first axis. The last takes all that is left, which is less than `longest`."""
    held = None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        while len(held) >= longest:
            yield held[:length]
            held = held[shift:]
    if held is not None and len(held):
        yield held


def within(spans: Ints, start: int, count: int) -> Ints:
    """The parts of ordered spans that lie in the `count` samples from `start`, counted from there."""
    near = spans[np.searchsorted(spans[:, 1], start, "right") : np.searchsorted(spans[:, 0], start + count)]
    return np.clip(near - start, 0, count)


def merged(spans: Ints) -> Ints:
    """In order, with those that touch or overlap as one."""
    if not len(spans):
        return spans
    starts, stops = spans[np.argsort(spans[:, 0])].T
    stops = np.maximum.accumulate(stops)
    apart = starts[1:] > stops[:-1]
    return np.column_stack([starts[np.append(True, apart)], stops[np.append(apart, True)]])


def speech_spans(speech: Iterable[Speech]) -> tuple[Ints, int]:
    """A whole recording's spans, and its number of samples."""
    spans, count = [np.zeros((0, 2), int)], 0
    for stretch in speech:
        spans.append(stretch.spans + count)
        count += len(stretch.samples)
    return merged(np.concatenate(spans)), count
