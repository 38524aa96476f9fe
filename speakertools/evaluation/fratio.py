"""How well each feature dimension separates speakers (equation 7 of the eigen-MLLR paper)."""

from collections.abc import Iterable

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError


def f_ratios(speakers: Iterable[Floats]) -> Floats:
    """From each speaker's frames: the variance of speaker means over the mean within-speaker variance."""
    moments = [(frames.mean(axis=0, dtype=np.float64), frames.var(axis=0, dtype=np.float64)) for frames in speakers]
    if len(moments) < 2:
        raise InputError("an F-ratio needs at least two speakers; give more")
    means, variances = map(np.array, zip(*moments, strict=True))
    between, within = means.var(axis=0), variances.mean(axis=0)
    return np.asarray(np.divide(between, within, out=np.where(between > 0, np.inf, 0), where=within > 0))
