"""Tell speech frames from pauses by their energy."""

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.errors import InputError

_DB_PER_NEPER = 10 / np.log(10)
_SILENT_DB = 26.0  # a 25 ms frame at 16 kHz whose samples are about 1 on the 16-bit scale


def detect_speech(log_energy: Floats, range_db: float = 30.0) -> Mask:
    """Frames within `range_db` of the loud ones and clear of the noise. Gain does not change the answer."""
    levels = np.maximum(_DB_PER_NEPER * log_energy, _SILENT_DB)
    noise, loud = np.percentile(levels, [10, 99])
    # A recording without pauses has no noise floor to find, so the threshold stays 12 dB under its peaks.
    return np.asarray(levels > max(loud - range_db, min(noise + 6, loud - 12), _SILENT_DB))


def speech_mask(decisions: Floats | None, count: int) -> Mask:
    """Check a vector of 0 and 1, as in vad.scp, against the frames it belongs to. `None` keeps all."""
    if decisions is None:
        return np.ones(count, bool)
    if len(decisions) != count:
        raise InputError(f"it has {count} frames but {len(decisions)} speech decisions; make both from the same audio")
    mask: Mask = decisions == 1
    if (decisions[~mask] != 0).any():
        raise InputError("its speech decisions hold values other than 0 and 1; give a table such as vad.scp")
    return mask


def no_speech() -> InputError:
    return InputError("it holds no speech; remove it, or read with the 'p' flag to skip it")
