"""The band that speech fills, judged by its spectrum, whatever rate it is stored at."""

import numpy as np

from speakertools.arrays import Floats
from speakertools.features.framing import spaced_powers

FULL_BAND_HZ, TELEPHONE_BAND_HZ = 8000.0, 4000.0
MIN_WIDEBAND_HZ = TELEPHONE_BAND_HZ + 500  # a filter's skirt reaches a little past the telephone band
FILLED_BAND_HZ = (5600, 6200)  # between what a low-pass at 5 kHz leaves, and what most clean background speech fills
_FFT = 512  # samples at 16 kHz
_HERTZ = np.fft.rfftfreq(_FFT, 1 / (2 * FULL_BAND_HZ))
_WINDOW = np.blackman(_FFT).astype(np.float32)
_MIDDLE, _TREBLE = slice(64, 102), slice(150, 208)  # bins of 2 to 3.2 kHz, and of 4.7 to 6.5 kHz
_MIRRORED = np.arange(70, 120)  # 2.2 to 3.75 kHz
# These lie between what background speech gave as it is, and through low-pass filters, codecs and simulated lines.
_EMPTY_DB = -45  # of the treble against the middle
_HISS_DB, _HISS_PEAKINESS = -15, 1.15  # of weak treble whose mean over time is this near its median
_MIRROR_CORRELATION = 0.7
_EDGE_DB = -28  # against the strongest bin above 2 kHz, after a lift of 6 dB per octave
_POWER_FLOOR = 1e-11  # of the mean


def _ripple(power: Floats) -> Floats:
    """What is left of (frames, bins) of log power without each frame's level and each bin's mean."""
    levels = np.log(power)
    levels -= levels.mean(axis=0)
    return np.ravel(levels - levels.mean(axis=1, keepdims=True))


def _is_telephone_band(power: Floats) -> bool:
    """The treble is missing, is only steady hiss, or is the mirror image that crude upsampling leaves."""
    treble = power[:, _TREBLE].mean(axis=1)
    level_db = 10 * np.log10(treble.mean() / power[:, _MIDDLE].mean())
    steady = treble.mean() < _HISS_PEAKINESS * np.median(treble)
    below, above = _ripple(power[:, _MIRRORED]), _ripple(power[:, _FFT // 2 - _MIRRORED])
    mirrored = below @ above > _MIRROR_CORRELATION * np.sqrt((below @ below) * (above @ above))
    return bool(level_db < _EMPTY_DB or (level_db < _HISS_DB and steady) or mirrored)


def bandwidth(speech: Floats) -> float:
    """In Hz, of samples at 16 kHz. It is TELEPHONE_BAND_HZ for any speech that has nothing above that."""
    power = spaced_powers(speech, _WINDOW)
    power = power / (power.mean() + 1e-30) + np.float32(_POWER_FLOOR)
    if _is_telephone_band(power):
        return TELEPHONE_BAND_HZ
    lifted = (power.mean(axis=0) * _HERTZ**2)[_MIDDLE.start :]
    edge = _HERTZ[_MIDDLE.start + np.flatnonzero(lifted > lifted.max() * 10 ** (_EDGE_DB / 10))[-1]]
    return max(TELEPHONE_BAND_HZ, float(edge))
