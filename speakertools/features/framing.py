"""Cut a stream of sample blocks into overlapping frames, without holding the recording."""

from collections.abc import Iterable, Iterator

import numpy as np

from speakertools.arrays import Floats

BLOCK_FRAMES = 2048  # enough to hide numpy's cost per call, and that of passing Python's lock between threads


def frames_of(samples: Floats, length: int, shift: int) -> Floats:
    """A (frames, length) array over contiguous samples, without a copy."""
    shape = (len(samples) - length) // shift + 1, length
    return np.ndarray(shape, samples.dtype, samples, strides=(shift * samples.itemsize, samples.itemsize))


def whole_frames(blocks: Iterable[Floats], length: int, shift: int) -> Iterator[Floats]:
    """The samples of at most BLOCK_FRAMES frames at a time, over every whole frame."""
    rest = np.zeros(0, np.float32)
    for block in blocks:
        samples = np.concatenate([rest, block]) if len(rest) else np.ascontiguousarray(block)
        count = max(0, (len(samples) - length) // shift + 1)
        for at in range(0, count, BLOCK_FRAMES):
            yield samples[at * shift : (min(count, at + BLOCK_FRAMES) - 1) * shift + length]
        rest = samples[count * shift :]


def mirror_edges(blocks: Iterable[Floats], length: int, shift: int) -> Iterator[Floats]:
    """Pad by reflection so that frame t is centred on (t + 1/2) shifts: Kaldi's --snip-edges=false."""
    left = length // 2 - shift // 2
    held = np.zeros(0, np.float32)  # kept back until more arrives, because the ends are needed for reflection
    total, unpadded = 0, left
    for block in blocks:
        held = np.concatenate([held, block])
        total += len(block)
        if len(held) >= 2 * length:
            yield np.pad(held[:-length], (unpadded, 0), "symmetric")
            held, unpadded = held[-length:], 0
    if count := (total + shift // 2) // shift:
        right = (count - 1) * shift + length - left - total
        padded = np.pad(held, (unpadded, max(right, 0)), "symmetric")
        yield padded[: len(padded) + min(right, 0)]


def spaced_powers(samples: Floats, window: Floats, max_frames: int = 160) -> Floats:
    """(frames, bins): power spectra spread evenly over the samples. That many settle a mean or a percentile."""
    count = len(samples) // len(window)
    frames = (samples[: count * len(window)] if count else np.resize(samples, len(window))).reshape(-1, len(window))
    return np.asarray(np.abs(np.fft.rfft(frames[:: len(frames) // max_frames + 1] * window, norm="forward")) ** 2)
