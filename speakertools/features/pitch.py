"""Pitch and voicing from the harmonics below 1,500 Hz."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakertools.arrays import Floats

_RATE, _LENGTH, _SHIFT, _FFT = 4000, 160, 40, 256  # Hz; samples of 40 and 10 ms
_PADDING = (30, 70)  # samples, which centre these frames on the 25 ms frames of the cepstra
_HERTZ = np.fft.rfftfreq(_FFT, 1 / _RATE)
_HIGHEST_HARMONIC_HZ = 1500
_PITCHES = np.geomspace(60, 480, 96)  # Hz: from a low man to a child, in steps of 2%
MIDDLE_PITCH_HZ = 150
_WINDOW = np.hanning(_LENGTH + 2)[1:-1].astype(np.float32)


@cache
def _combs(low_freq: float) -> tuple[slice, Floats]:
    """The bins in use, and one column for each pitch: +1 on its harmonics and -1 between them."""
    bins = slice(int(np.searchsorted(_HERTZ, low_freq)), int(np.searchsorted(_HERTZ, _HIGHEST_HARMONIC_HZ, "right")))
    return bins, np.cos(2 * np.pi * _HERTZ[bins, None] / _PITCHES).astype(np.float32)


def pitch_and_voicing(samples: Floats, rate: int, count: int, low_freq: float = 0) -> Floats:
    """(count, 2): log(pitch / 150 Hz), and how well its comb fits the harmonics from `low_freq` Hz up."""
    import soxr

    bins, combs = _combs(max(low_freq, _PITCHES[0]))
    low = np.pad(soxr.resample(samples, rate, _RATE, "LQ"), _PADDING)
    frames = sliding_window_view(low, _LENGTH)[::_SHIFT][:count]
    magnitudes = np.abs(np.fft.rfft(frames * _WINDOW, _FFT, norm="forward")[:, bins])
    fits = magnitudes @ combs / (magnitudes.sum(axis=1, keepdims=True) + 1e-5)
    smoothed = fits.copy()
    smoothed[1:] += 0.5 * fits[:-1]
    smoothed[:-1] += 0.5 * fits[1:]
    best = smoothed.argmax(axis=1)
    return np.column_stack([np.log(_PITCHES[best] / MIDDLE_PITCH_HZ), fits[np.arange(count), best]]).astype(np.float32)
