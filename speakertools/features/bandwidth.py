"""Tell telephone speech from wideband speech by its spectrum, whatever rate it is stored at."""

import numpy as np

from speakertools.arrays import Floats

_FFT = 512
_WINDOW = np.blackman(_FFT).astype(np.float32)
_MIDDLE, _TREBLE = slice(64, 102), slice(150, 208)  # bins of 2 to 3.2 kHz, and of 4.7 to 6.5 kHz
_MIRRORED = np.arange(70, 120)  # 2.2 to 3.75 kHz


def _ripple(power: Floats) -> Floats:
    """What is left of (frames, bins) of log power without each frame's level and each bin's mean."""
    levels = np.log(power)
    levels -= levels.mean(axis=0)
    return np.ravel(levels - levels.mean(axis=1, keepdims=True))


def is_telephone_band(samples: Floats) -> bool:
    """At 16 kHz: the treble is missing, is only steady hiss, or is the mirror image that crude upsampling leaves."""
    frames = np.resize(samples, (max(1, len(samples) // _FFT), _FFT)) * _WINDOW
    power = np.abs(np.fft.rfft(frames, norm="forward")) ** 2 + 4e-9
    treble = power[:, _TREBLE].mean(axis=1)
    level_db = 10 * np.log10(treble.mean() / power[:, _MIDDLE].mean())
    steady = treble.mean() < 1.15 * np.median(treble)
    below, above = _ripple(power[:, _MIRRORED]), _ripple(power[:, _FFT // 2 - _MIRRORED])
    mirrored = below @ above > 0.7 * np.sqrt((below @ below) * (above @ above))
    return bool(level_db < -45 or (level_db < -15 and steady) or mirrored)
