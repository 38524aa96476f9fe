"""What a speech detector is, and how a recording of any length passes it, a stretch at a time."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.vad.network import CONTEXT_SAMPLES, NetworkDetector
from speakertools.vad.speech import FRAME_SHIFT, RATE, Speech, stretches, within

_STRETCH_SAMPLES = 20 * RATE  # short enough to follow a changing level, and long enough for a good embedding
LIVE_STRETCH_SAMPLES = RATE // 5  # in which live audio is taken, so that little of it waits


class SpeechDetector(Protocol):
    def spans(self, samples: Floats) -> Ints:
        """(spans, 2): the first sample of each stretch of speech and the one after its last, in whole 10 ms."""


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
        if isinstance(detector, NetworkDetector):
            spans, logits = detector.spans_and_logits(heard[: end + CONTEXT_SAMPLES])
            own = logits[len(before) // FRAME_SHIFT : end // FRAME_SHIFT]
        else:
            spans, own = detector.spans(heard[: end + CONTEXT_SAMPLES]), None
        yield Speech(samples, within(spans, len(before), len(samples)), own)
        before = heard[:end][-CONTEXT_SAMPLES:]


def marked_speech(blocks: Iterable[Floats], spans: Ints) -> Iterator[Speech]:
    """With spans that are known already, counted from the first block."""
    start = 0
    for samples in _plain_stretches(blocks):
        yield Speech(samples, within(spans, start, len(samples)))
        start += len(samples)
