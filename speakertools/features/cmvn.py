"""Cepstral mean and variance normalisation: by Kaldi's statistics, or in a sliding window."""

from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError

# Kaldi's, in apply-cmvn and apply-cmvn-sliding.
_VARIANCE_FLOOR, _SLIDING_VARIANCE_FLOOR = 1e-20, 1e-10


def cmvn_stats(frames: Floats) -> Floats:
    """2 x (D + 1), which add: the sums and the count, and under them the sums of squares and 0."""
    values = frames.astype(np.float64)
    return np.array([[*values.sum(axis=0), len(values)], [*np.einsum("td,td->d", values, values), 0]])


def apply_cmvn(frames: Floats, stats: Floats, norm_vars: bool) -> Floats:
    if stats.shape != (2, frames.shape[1] + 1) or stats[0, -1] < 1:
        found = f"its dimension is {frames.shape[1]}, and its statistics are {' x '.join(map(str, stats.shape))}"
        raise InputError(f"{found} or count no frame; compute them on these features with sid-cmvn-stats")
    means, squares = stats[:, :-1].astype(np.float64) / stats[0, -1]
    deviations = np.sqrt(np.maximum(squares - means**2, _VARIANCE_FLOOR)) if norm_vars else 1
    return np.asarray((frames - means) / deviations, np.float32)


@dataclass(frozen=True)
class SlidingWindow:
    """In frames, with the defaults of Kaldi's apply-cmvn-sliding."""

    length: int = 600
    least_length: int = 100  # at the start, where a window that is not centred would be empty
    is_centred: bool = False

    def normalise(self, frames: Floats, norm_vars: bool) -> Floats:
        count, times = len(frames), np.arange(len(frames))
        if self.is_centred:  # near an end, the window keeps its length
            starts = np.clip(times - self.length // 2, 0, max(0, count - self.length))
            stops = np.minimum(starts + self.length, count)
        else:
            wanted = np.maximum(times + 1, self.least_length)
            stops = np.minimum(wanted, count)
            starts = np.maximum(0, np.maximum(0, times - self.length) - (wanted - stops))
        result, sizes = np.empty(frames.shape, np.float32), stops - starts
        for column, values in enumerate(frames.T):  # one at a time, so that a long recording needs little memory
            centred = values - values.mean(dtype=np.float64)
            sums, squares = (np.append(0, np.cumsum(each)) for each in (centred, centred**2))
            means = (sums[stops] - sums[starts]) / sizes
            variances = np.maximum((squares[stops] - squares[starts]) / sizes - means**2, _SLIDING_VARIANCE_FLOOR)
            result[:, column] = (centred - means) * ((sizes > 1) / np.sqrt(variances) if norm_vars else 1)
        return result
