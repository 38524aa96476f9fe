"""What two recordings share by the way they were made, whoever speaks in them.

Each recording becomes two vectors. A dot product is large only if both recordings are degraded, and in the same way:
- The *channel bias* is how far that raises their score. A small network has learnt it from many degradations.
- The *out-of-domain score* is how unlike all harmless recordings their measures are. It needs no example.
"""

from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.channel.harmonics import HARMONICS_IN_VOICE_BANDS, HARMONICS_SIZE
from speakertools.backend.channel.measures import COLOURING, HARMONICS, TEXTURE
from speakertools.backend.channel.texture import IN_VOICE_BANDS, TEXTURE_SIZE
from speakertools.transforms.vector import products

_RIPPLE_BANDS, _RIPPLE_FLOOR = 4, 0.3  # the second in dB squared, under a logarithm
BIAS_SIZE = 32  # of a recording's first vector
# Directions of the embedding that the network reads beside the acoustics; 32 and 100 do about as well.
CHANNEL_AXES = 64
INPUT_SIZE = TEXTURE_SIZE + _RIPPLE_BANDS + HARMONICS_SIZE + CHANNEL_AXES
# Above the voice bands, recordings differ in many ways that do no harm.
OUT_OF_DOMAIN_INPUTS = np.flatnonzero(
    np.concatenate([IN_VOICE_BANDS, [True] * _RIPPLE_BANDS, HARMONICS_IN_VOICE_BANDS])
)


def channel_inputs(acoustics: Floats, coordinates: Floats) -> Floats:
    """(rows, INPUT_SIZE), with each embedding's coordinates on a model's `axes`."""
    ripples = np.stack(np.split(acoustics[:, COLOURING], _RIPPLE_BANDS, axis=1), axis=1)
    depths = np.log(_RIPPLE_FLOOR + (ripples**2).mean(axis=2))
    return np.hstack([acoustics[:, TEXTURE], depths, acoustics[:, HARMONICS], coordinates])


@dataclass(frozen=True)
class ChannelModel:
    axes: Floats  # (size, CHANNEL_AXES): the directions in which channels move one part of an embedding most
    mean: Floats  # (INPUT_SIZE), of speech as it was recorded
    deviation: Floats
    weights: Floats  # (INPUT_SIZE, hidden)
    bias: Floats  # (hidden)
    output: Floats  # (hidden, BIAS_SIZE)
    harmless_mean: Floats  # (OUT_OF_DOMAIN_INPUTS)
    whitener: (
        Floats  # (OUT_OF_DOMAIN_INPUTS, OUT_OF_DOMAIN_INPUTS), which gives harmless recordings a length of about 1
    )

    def __call__(self, acoustics: Floats, directions: Floats) -> Floats:
        """Both vectors, side by side. They are zeros where the audio is not known."""
        standard = (channel_inputs(acoustics, directions @ self.axes) - self.mean) / self.deviation
        # Large values are compressed, so that an empty band does not drown every other trace.
        hidden = np.maximum(0, np.arcsinh(standard) @ self.weights + self.bias)
        out_of_domain = (standard[:, OUT_OF_DOMAIN_INPUTS] - self.harmless_mean) @ self.whitener
        is_known = acoustics[:, TEXTURE].any(axis=1, keepdims=True)
        return np.asarray(np.hstack([hidden @ self.output, out_of_domain]) * is_known, np.float32)


def shared_channel(enrolled: Floats, tests: Floats, by_row: bool = False) -> tuple[Floats, Floats]:
    """The channel bias and the out-of-domain score, each (tests, enrolled). Vectors of no length give zeros."""
    first, second = slice(None, BIAS_SIZE), slice(BIAS_SIZE, None)
    return products(enrolled[:, first], tests[:, first], by_row), products(
        enrolled[:, second], tests[:, second], by_row
    )
