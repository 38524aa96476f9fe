"""What two recordings share by the way they were made, whoever speaks in them.

Each recording becomes two vectors. A dot product is large only if both have a fault, and the same one:
- *Inflation* is how far the fault raises their score. A small network has learnt it from many kinds of fault.
- *Strangeness* is how unlike all harmless recordings they are. It needs no example of the fault.
"""

from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.backend.pairs import products
from speakertools.features.acoustics import COLOURING, HARMONICS, TEXTURE
from speakertools.features.harmonics import HARMONICS_IN_VOICE_BANDS, HARMONICS_SIZE
from speakertools.features.texture import IN_VOICE_BANDS, TEXTURE_SIZE
from speakertools.optimiser import Weights, minimise

_RIPPLE_BANDS, _RIPPLE_FLOOR = 4, 0.3  # the second in dB squared, under a logarithm
FAULT_AXES = 64  # directions of the embedding that the network reads beside the acoustics; 32 and 100 do about as well
INPUT_SIZE = TEXTURE_SIZE + _RIPPLE_BANDS + HARMONICS_SIZE + FAULT_AXES
# Above the voice bands, recordings differ in many ways that do no harm.
STRANGENESS_INPUTS = np.flatnonzero(np.concatenate([IN_VOICE_BANDS, [True] * _RIPPLE_BANDS, HARMONICS_IN_VOICE_BANDS]))
# These were chosen on background speakers who were left out of training, under ffmpeg's codecs and filters.
_HIDDEN, INFLATION_SIZE = 256, 32
_STEPS_PER_CONDITION, _BATCH_CONDITIONS = 1.4, 60
_PEAK_RATE, _WEIGHT_DECAY = 3e-3, 0.2
_INPUT_NOISE = 0.25  # deviations
_SHORTFALL_COST = 3  # times that of an estimate that is too high, since a shortfall gives a wrong name
_UNLIKE_PAIRS_WEIGHT = 10  # of all the pairs across conditions, against those within one
_HARMLESS_INFLATION = 1.5
_VARIANCE_FLOOR = 0.1  # that is added in every direction before whitening


def fault_inputs(acoustics: Floats, coordinates: Floats) -> Floats:
    """(rows, INPUT_SIZE), with each embedding's coordinates on a model's `axes`."""
    ripples = np.stack(np.split(acoustics[:, COLOURING], _RIPPLE_BANDS, axis=1), axis=1)
    depths = np.log(_RIPPLE_FLOOR + (ripples**2).mean(axis=2))
    return np.hstack([acoustics[:, TEXTURE], depths, acoustics[:, HARMONICS], coordinates])


@dataclass(frozen=True)
class FaultModel:
    axes: Floats  # (size, FAULT_AXES): the directions in which faults move one part of an embedding most
    mean: Floats  # (INPUT_SIZE), of speech as it was recorded
    deviation: Floats
    weights: Floats  # (INPUT_SIZE, hidden)
    bias: Floats  # (hidden)
    output: Floats  # (hidden, INFLATION_SIZE)
    harmless_mean: Floats  # (STRANGENESS_INPUTS)
    whitener: Floats  # (STRANGENESS_INPUTS, STRANGENESS_INPUTS), which gives harmless recordings a length of about 1

    def __call__(self, acoustics: Floats, directions: Floats) -> Floats:
        """The vectors of inflation and of strangeness, side by side. They are zeros where the audio is not known."""
        standard = (fault_inputs(acoustics, directions @ self.axes) - self.mean) / self.deviation
        # Large values are compressed, so that an empty band does not drown every other fault.
        hidden = np.maximum(0, np.arcsinh(standard) @ self.weights + self.bias)
        strangeness = (standard[:, STRANGENESS_INPUTS] - self.harmless_mean) @ self.whitener
        is_known = acoustics[:, TEXTURE].any(axis=1, keepdims=True)
        return np.asarray(np.hstack([hidden @ self.output, strangeness]) * is_known, np.float32)


def shared_faults(enrolled: Floats, tests: Floats, by_row: bool = False) -> Floats:
    """(2, tests, enrolled): the inflation and the strangeness. Vectors of no length give zeros."""
    places = slice(None, INFLATION_SIZE), slice(INFLATION_SIZE, None)
    return np.array([products(enrolled[:, place], tests[:, place], by_row) for place in places])


def loss_and_gradients(net: Weights, batch: Floats, inflations: Floats) -> tuple[float, Weights]:
    """Lopsided least squares over all pairs of (conditions, recordings, INPUT_SIZE) inputs."""
    conditions, recordings, _ = batch.shape
    inputs, owners = batch.reshape(-1, INPUT_SIZE), np.arange(conditions).repeat(recordings)
    hidden = np.maximum(0, inputs @ net["weights"] + net["bias"])
    vectors = hidden @ net["output"]
    errors = vectors @ vectors.T - inflations[owners][:, owners]
    costs = np.where(owners == owners[:, None], 1 / (recordings - 1), _UNLIKE_PAIRS_WEIGHT / len(owners))
    np.fill_diagonal(costs, 0)
    weighted = (errors * costs * np.where(errors < 0, _SHORTFALL_COST, 1)).astype(errors.dtype)
    to_vectors = weighted @ vectors
    to_hidden = to_vectors @ net["output"].T * (hidden > 0)
    gradients = {"weights": inputs.T @ to_hidden, "bias": to_hidden.sum(axis=0), "output": hidden.T @ to_vectors}
    return float((weighted * errors).sum() / 4), gradients


def _whitening(rows: Floats) -> tuple[Floats, Floats]:
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    floored = variances + _VARIANCE_FLOOR
    return rows.mean(axis=0), (axes / np.sqrt(floored * (variances / floored).sum())).astype(np.float32)


def train_fault_model(
    axes: Floats, measures: Floats, inflations: Floats, is_plain: Mask, rng: "np.random.Generator"
) -> FaultModel:
    """From (conditions, recordings, INPUT_SIZE) `fault_inputs`, and the (conditions, conditions) truth."""
    usual = measures[is_plain].reshape(-1, INPUT_SIZE)
    mean, deviation = usual.mean(axis=0), usual.std(axis=0) + np.float32(1e-3)
    standard = (measures - mean) / deviation
    inputs = np.arcsinh(standard)
    net: Weights = {
        "weights": rng.standard_normal((INPUT_SIZE, _HIDDEN), np.float32) * INPUT_SIZE**-0.5,
        "bias": np.zeros(_HIDDEN, np.float32),
        "output": rng.standard_normal((_HIDDEN, INFLATION_SIZE), np.float32) * (0.1 / _HIDDEN) ** 0.5,
    }

    def gradients_at(_: int) -> Weights:
        chosen = rng.permutation(len(inputs))[:_BATCH_CONDITIONS]
        batch = inputs[chosen] + _INPUT_NOISE * rng.standard_normal((len(chosen), *inputs.shape[1:]), np.float32)
        return loss_and_gradients(net, batch, inflations[np.ix_(chosen, chosen)])[1]

    minimise(net, gradients_at, round(_STEPS_PER_CONDITION * len(inputs)), _PEAK_RATE, _WEIGHT_DECAY)
    harmless = standard[np.diag(inflations) < _HARMLESS_INFLATION].reshape(-1, INPUT_SIZE)[:, STRANGENESS_INPUTS]
    return FaultModel(axes, mean, deviation, net["weights"], net["bias"], net["output"], *_whitening(harmless))
