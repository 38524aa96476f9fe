"""Features from neighbouring frames: deltas and splicing. Edge frames repeat, as in Kaldi."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakertools.arrays import Floats, Mask

_BLOCK_FRAMES = 4096


def _padded(frames: Floats, reach: int) -> Floats:
    return frames[np.clip(np.arange(-reach, len(frames) + reach), 0, len(frames) - 1)]


def add_deltas(frames: Floats, order: int, window: int = 2) -> Floats:
    """(T, D) to (T, D (order + 1)). Each order filters the original frames, as Kaldi's add-deltas does."""
    if not order:
        return frames
    count, dim = frames.shape
    result = np.empty((count, dim * (order + 1)), np.float32)
    result[:, :dim] = frames
    slope = np.arange(-window, window + 1)
    taps: Floats = np.ones(1)
    for level in range(1, order + 1):
        taps = np.convolve(taps, slope / (slope**2).sum())
        padded = _padded(frames, level * window)
        padded -= frames[0]  # the taps sum to 0, and a large mean would only cost precision
        delta = np.zeros_like(frames)
        for offset, tap in enumerate(taps.tolist()):
            delta += tap * padded[offset : offset + count]
        result[:, level * dim : (level + 1) * dim] = delta
    return result


def spliced_blocks(frames: Floats, context: int, kept: Mask | None = None) -> Iterator[Floats]:
    """Blocks of (frames, D (2 context + 1)), with the oldest frame first in each row. `kept` selects rows."""
    dim = frames.shape[1]
    rows = sliding_window_view(_padded(frames, context).reshape(-1), dim * (2 * context + 1))[::dim]
    for at in range(0, len(frames), _BLOCK_FRAMES):
        block = slice(at, at + _BLOCK_FRAMES)
        yield np.ascontiguousarray(rows[block]) if kept is None else rows[block][kept[block]]
