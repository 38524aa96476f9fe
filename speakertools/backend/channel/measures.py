"""What a recording's line and place leave in its speech. Two recordings that share these seem to share a voice."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakertools.arrays import Floats
from speakertools.backend.channel.harmonics import HARMONICS_SIZE, harmonics
from speakertools.backend.channel.texture import TEXTURE_SIZE, texture
from speakertools.features.bandwidth import FULL_BAND_HZ
from speakertools.features.framing import spaced_powers
from speakertools.vad.speech import Speech

_WINDOW = np.hanning(1024).astype(np.float32)  # 64 ms at 16 kHz, which holds the early echoes
_SMOOTH_BINS = 17  # 270 Hz. What is broader may be a formant.
# 800 to 3,300 Hz: above the harmonics that a steady voice keeps, and within the telephone band
_RIPPLE_BINS = slice(51, 211)
_POWER_FLOOR = 1e-7  # of the mean
_LOW_BINS, _VOICE_BINS = slice(2, 8), slice(10, 256)  # 30 to 110 Hz, and 160 to 4,000 Hz
_STEADY_PERCENTILE = 20  # a deep voice reaches the low band too, but not in its weak frames
_RUMBLE_RANGE_DB = (-20.0, -8.0)  # against the voice. 3% of home recordings pass the first.

# The places in a vector of acoustics.
BANDWIDTH, RUMBLE, COLOURING = 0, 1, slice(2, 2 + _RIPPLE_BINS.stop - _RIPPLE_BINS.start)
TEXTURE = slice(COLOURING.stop, COLOURING.stop + TEXTURE_SIZE)
HARMONICS = slice(TEXTURE.stop, TEXTURE.stop + HARMONICS_SIZE)
ACOUSTICS_SIZE = HARMONICS.stop


def _colouring(powers: Floats) -> Floats:
    """In dB, the fine ripple that a room's echoes leave in the mean spectrum, the same for all who speak at one place.

    A voice moves, so its own ripple averages out. Steady notes, as of one tune, leave a ripple too.
    """
    reach = _SMOOTH_BINS // 2
    powers = powers[:, _RIPPLE_BINS.start - reach : _RIPPLE_BINS.stop + reach]
    levels = 10 * np.log10(powers / (powers.mean() + 1e-30) + _POWER_FLOOR).mean(axis=0)
    return np.asarray(levels[reach:-reach] - sliding_window_view(levels, _SMOOTH_BINS).mean(axis=1))


def _rumble(powers: Floats) -> float:
    """From 0 to 1, the steady sound below the voice: hum, wind, traffic or a fan."""
    steady = np.percentile(powers[:, _LOW_BINS].sum(axis=1), _STEADY_PERCENTILE)
    level_db = 10 * np.log10((steady + 1e-20) / (powers[:, _VOICE_BINS].sum(axis=1).mean() + 1e-10))
    return float(np.interp(level_db, _RUMBLE_RANGE_DB, (0, 1)))


def _acoustics(speech: Speech) -> Floats:
    powers = spaced_powers(spoken := speech.spoken(), _WINDOW)
    measures = [speech.bandwidth, _rumble(powers)], _colouring(powers), texture(spoken), harmonics(powers)
    return np.concatenate(measures, dtype=np.float32)


def measure_channel(stretches: Sequence[Speech]) -> Floats:
    """(ACOUSTICS_SIZE): the bandwidth in Hz, rumble, colouring, texture and harmonics, averaged over the speech."""
    if len(stretches) == 1:
        return _acoustics(stretches[0])
    frames = [each.frame_marks().sum() for each in stretches]
    return np.asarray(np.average(list(map(_acoustics, stretches)), 0, frames), np.float32)


def neutral_acoustics() -> Floats:
    """For a vector whose audio is not known."""
    return np.pad(np.array([FULL_BAND_HZ], np.float32), (0, ACOUSTICS_SIZE - 1))
