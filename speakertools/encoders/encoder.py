"""What an encoder is, and how a recording of any length reaches it: a stretch at a time, with its spans of speech."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.encoders.embeddings import Embeddings
from speakertools.features.detection import CONTEXT_SAMPLES, RATE, SpeechDetector

FRAME_SHIFT, FRAME_LENGTH = 160, 400  # samples: Kaldi's 10 and 25 ms
FRAMES_PER_SECOND = RATE // FRAME_SHIFT
MIN_SPEECH_FRAMES = 10  # less than 0.1 s is no word
_STRETCH_SAMPLES = 20 * RATE  # short enough to follow a changing level, and long enough for a good embedding
LIVE_STRETCH_SAMPLES = RATE // 5  # in which live audio is taken, so that little of it waits


@dataclass(frozen=True)
class Speech:
    """A stretch of a recording."""

    samples: Floats  # at RATE, on the 16-bit scale
    spans: Ints  # (spans, 2): the samples that are speech, in order

    def spoken(self) -> Floats:
        return np.concatenate([self.samples[:0], *(self.samples[start:stop] for start, stop in self.spans)])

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


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def part_sizes(self) -> tuple[int, ...]: ...

    @property
    def probe(self) -> Floats:
        """A unit vector that is the same for encoders whose embeddings can be compared, and only for those."""

    def for_tests_of(self, enrolled: Embeddings) -> "Encoder":
        """Itself, or one that gives the same scores against these speakers with less work."""

    def embed(self, stretches: Iterable[Speech]) -> Embeddings | None:
        """One row for a whole recording, or `None` if it holds no speech. Several threads may call it at once."""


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


def _plain_stretches(blocks: Iterable[Floats], length: int = _STRETCH_SAMPLES) -> Iterator[Floats]:
    return stretches(blocks, length, length, length * 3 // 2)


def detected_speech(
    blocks: Iterable[Floats], detector: SpeechDetector, length: int = _STRETCH_SAMPLES
) -> Iterator[Speech]:
    """The detector also hears a little on each side of a stretch, so that the cuts between them leave no trace."""
    remaining, before = _plain_stretches(blocks, length), np.zeros(0, np.float32)
    waiting: list[Floats] = []
    while True:
        while sum(map(len, waiting[1:])) < CONTEXT_SAMPLES and (following := next(remaining, None)) is not None:
            waiting.append(following)
        if not waiting:
            return
        heard, samples = np.concatenate([before, *waiting]), waiting.pop(0)
        end = len(before) + len(samples)
        yield Speech(samples, within(detector.spans(heard[: end + CONTEXT_SAMPLES]), len(before), len(samples)))
        before = heard[:end][-CONTEXT_SAMPLES:]


def marked_speech(blocks: Iterable[Floats], spans: Ints) -> Iterator[Speech]:
    """With spans that are known already, counted from the first block."""
    start = 0
    for samples in _plain_stretches(blocks):
        yield Speech(samples, within(spans, start, len(samples)))
        start += len(samples)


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
