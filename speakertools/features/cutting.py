"""Select columns, remove means and cut windows."""

import re
from collections.abc import Iterator

import numpy as np

from speakertools.arrays import Array, Floats, Mask
from speakertools.errors import InputError


def parse_columns(text: str) -> list[range]:
    """'1-12,14' as in Kaldi's select-feats: inclusive, and counted from 0."""
    spans = []
    for part in text.split(","):
        match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part.strip())
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"'{text}' is not a list of columns; write it like 1-12,14-23")
        spans.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    return spans


def select_columns(frames: Floats, spans: list[range] | None) -> Floats:
    if spans is None:
        return frames
    if (last := max(span[-1] for span in spans)) >= frames.shape[1]:
        raise InputError(f"it has {frames.shape[1]} columns, so no column {last}; --columns counts from 0")
    return np.hstack([frames[:, span.start : span.stop] for span in spans])


def remove_mean(frames: Floats, measured: Mask | None = None) -> Floats:
    """Subtract the mean of all frames, or of the `measured` ones if there are any."""
    chosen = frames[measured] if measured is not None and measured.any() else frames
    return np.asarray(frames - chosen.mean(axis=0, dtype=np.float64).astype(np.float32))


def windows(key: str, frames: Array, length: int, shift: int) -> Iterator[tuple[str, Array]]:
    """Whole windows only, so that every decision has the same amount of speech."""
    for start in range(0, len(frames) - length + 1, shift):
        yield f"{key}-{start:07}", frames[start : start + length]


def frames_in(seconds: float, frame_shift_ms: float) -> int:
    return max(1, round(seconds * 1000 / frame_shift_ms))
