"""What a vocoder measures in speech: the filter of linear prediction, and the pitch."""

import numpy as np

from speakertools.arrays import Floats
from speakertools.features.pitch import MIDDLE_PITCH_HZ, pitch_and_voicing
from speakertools.vad.speech import FRAME_LENGTH, FRAME_SHIFT, RATE

_POWER_FLOOR = 1e-6  # for frames of silence
_WHITE_NOISE_SHARE = 1e-5  # that is added to the power, which keeps the poles off the unit circle


def _stepped_up(inverse: Floats, reflections: Floats) -> Floats:
    """One order of Levinson's recursion, for (rows, order) inverse filters."""
    longer = np.pad(inverse, ((0, 0), (0, 1)))
    return np.asarray(longer + reflections[:, None] * longer[:, ::-1])


def log_areas(powers: Floats, poles: int) -> Floats:
    """(frames, poles): half the log area ratios of (frames, bins) power spectra. Any values give a stable filter."""
    lags = np.fft.irfft(powers.astype(float) + _POWER_FLOOR)[:, : poles + 1]
    inverse: Floats = np.ones((len(powers), 1))
    error, found = lags[:, 0] * (1 + _WHITE_NOISE_SHARE), []
    for order in range(1, poles + 1):
        found.append(-np.vecdot(inverse, lags[:, order:0:-1]) / error)
        inverse, error = _stepped_up(inverse, found[-1]), error * (1 - found[-1] ** 2)
    return np.asarray(np.arctanh(found).T)


def inverse_filters(areas: Floats) -> Floats:
    inverse: Floats = np.ones((len(areas), 1))
    for reflections in np.tanh(areas).T:
        inverse = _stepped_up(inverse, reflections)
    return inverse


def smooth_pitch(samples: Floats) -> tuple[Floats, Floats]:
    """The pitch in Hz and the voicing, of frames that are centred on every FRAME_SHIFT'th sample."""
    from scipy.ndimage import median_filter

    padded, count = np.pad(samples, (FRAME_LENGTH // 2, RATE // 10)), len(samples) // FRAME_SHIFT + 1
    log_pitch, voicing = median_filter(pitch_and_voicing(padded, RATE, count), (3, 1)).T
    return MIDDLE_PITCH_HZ * np.exp(log_pitch), voicing
