"""The back end that comes with CAM++. It has no mean and no cohort, only these constants.

`python -m benchmarks.calibrate` fits them, on background speakers under random conditions.
"""

from speakertools.backend.calibration import Calibration
from speakertools.backend.cosine import CosineBackend
from speakertools.encoders.pretrained import CAMPPLUS

_WEIGHTS = {
    "offset": -19.52,
    "score": 32.08,
    "shortness": 11.26,
    "shortness_squared": -1.81,
    "score_by_shortness": -5.79,
    "company": 1.71,
    "score_by_company": 4.01,
    "others": -17.76,
    "peers": -9.5,
    "narrowness": 0.77,
    "lone_narrowness": -3.28,
    "narrowness_gap": 1.28,
}
_SECONDS_RANGE = (0.18, 16.14)
_RATIO_RANGE = (-4.79, 8.87)

CAMPPLUS_BACKEND = CosineBackend(CAMPPLUS, calibration=Calibration.named(_WEIGHTS, _SECONDS_RANGE, _RATIO_RANGE))
