"""Pitch and voicing from the harmonics below 1,500 Hz."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakertools.arrays import Floats

_RATE, _LENGTH, _SHIFT, _FFT = 4000, 160, 40, 256
_BINS = slice(4, 97)  # 60 to 1,500 Hz
_PITCHES = np.geomspace(60, 480, 96)
# One column per pitch: +1 on its harmonics and -1 between them.
_COMBS = np.cos(2 * np.pi * np.fft.rfftfreq(_FFT, 1 / _RATE)[_BINS, None] / _PITCHES).astype(np.float32)
_WINDOW = np.hanning(_LENGTH + 2)[1:-1].astype(np.float32)


def pitch_and_voicing(samples: Floats, rate: int, count: int) -> Floats:
    """(count, 2): log(pitch / 150 Hz), and how well its comb fits, centred on the 25 ms frames of the cepstra."""
    import soxr

    low = np.pad(soxr.resample(samples, rate, _RATE, "LQ"), (30, 70))
    frames = sliding_window_view(low, _LENGTH)[::_SHIFT][:count]
    magnitudes = np.abs(np.fft.rfft(frames * _WINDOW, _FFT, norm="forward")[:, _BINS])
    fits = magnitudes @ _COMBS / (magnitudes.sum(axis=1, keepdims=True) + 1e-5)
    smoothed = fits.copy()
    smoothed[1:] += 0.5 * fits[:-1]
    smoothed[:-1] += 0.5 * fits[1:]
    best = smoothed.argmax(axis=1)
    return np.column_stack([np.log(_PITCHES[best] / 150), fits[np.arange(count), best]]).astype(np.float32)
