"""Tell telephone speech from wideband speech by its spectrum, whatever rate it is stored at."""

import numpy as np

from speakertools.arrays import Floats

_FFT = 512
_WINDOW = np.blackman(_FFT).astype(np.float32)
_HERTZ = np.fft.rfftfreq(_FFT, 1 / 16000)


def is_telephone_band(samples: Floats) -> bool:
    """At 16 kHz: the treble is missing, or is only steady hiss, or is a mirror image above a gap at 4 kHz."""
    frames = np.resize(samples, (max(1, len(samples) // _FFT), _FFT)) * _WINDOW
    power = np.abs(np.fft.rfft(frames, norm="forward")) ** 2 + 4e-9
    middle, gap, treble = (
        power[:, (low <= _HERTZ) & (high > _HERTZ)].mean(axis=1)
        for low, high in ((2000, 3200), (3900, 4100), (4700, 6500))
    )
    treble_db, gap_db = (10 * np.log10(band.mean() / middle.mean()) for band in (treble, gap))
    steady = treble.mean() < 1.15 * np.median(treble)
    return bool(treble_db < -45 or (treble_db < -15 and steady) or gap_db < min(-25, treble_db - 12))
