"""The back end of CAM++: a projection from the user's own copy, the package's channel model, and these constants."""

from dataclasses import replace

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.calibration import TERMS, Calibration
from speakertools.backend.channel.model import CHANNEL_AXES, ChannelModel
from speakertools.backend.channel.shrinkage import MildShrinkage
from speakertools.backend.cosine import CosineBackend
from speakertools.encoders.pretrained import CAMPPLUS

# As `make models` prints them, with the margin. They were fitted on 120 background speakers.
_WEIGHTS = {
    "offset": -15.78,
    "score": 26.82,
    "shortness": 8.39,
    "shortness_squared": -1.37,
    "score_by_shortness": -4.62,
    "steadiness": -2.03,
    "in_set": 1.66,
    "score_by_in_set": 3.54,
    "test_in_set": -14.77,
    "speaker_in_set": -7.46,
    "narrowness": -0.2,
    "lone_narrowness": -1.16,
    "narrowness_gap": 1.2,
    "colouring": -0.19,
    "lone_colouring": 0.43,
    "comb": 0.33,
    "lone_comb": -0.89,
    "bias": 0.88,
    "lone_bias": -1.79,
    "bias_excess": 0.66,
    "score_by_bias": -1.65,
}
_SECONDS_RANGE, _RATIO_RANGE = (0.2, 9.98), (-4.79, 8.87)
# Set by hand, and checked on those speakers.
_SHRINKAGE = MildShrinkage(1.1, 2.8, 0.75)
_BIAS_SHARE = 0.3  # of the built-in encoder's channel bias, which a network has after its projection
_OUT_OF_DOMAIN_SCALE = 0.5  # of each side's vector. Most channels that are out of domain do a network no harm.


def uncalibrated_backend(name: str, nuisances: Floats, channel: ChannelModel | None) -> CosineBackend:
    """For any network. The channel model is one that reads no embedding."""
    if channel is None:
        return CosineBackend(name, nuisances=(nuisances,))
    no_axes = np.zeros((len(nuisances), CHANNEL_AXES), np.float32)
    output, whitener = _BIAS_SHARE**0.5 * channel.output, _OUT_OF_DOMAIN_SCALE * channel.whitener
    own = replace(channel, axes=no_axes, output=output, whitener=whitener)
    return CosineBackend(name, nuisances=(nuisances,), channel_models=(own,), shrinkages=(_SHRINKAGE,))


def campplus_backend(nuisances: Floats, channel: ChannelModel) -> CosineBackend:
    calibration = Calibration(np.zeros((1, len(TERMS))), _SECONDS_RANGE, (0, 0), _RATIO_RANGE).adjusted(_WEIGHTS)
    return replace(uncalibrated_backend(CAMPPLUS, nuisances, channel), calibration=calibration)
