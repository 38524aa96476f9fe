"""Fit a channel model to recordings under many conditions, given how far each condition raises strangers' scores."""

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.backend.channel.model import BIAS_SIZE, INPUT_SIZE, OUT_OF_DOMAIN_INPUTS, ChannelModel
from speakertools.optimiser import Weights, minimise

# These were chosen on background speakers who were left out of training, under ffmpeg's codecs and filters.
_HIDDEN = 256
_STEPS_PER_CONDITION, _BATCH_CONDITIONS = 1.4, 60
_PEAK_RATE, _WEIGHT_DECAY = 3e-3, 0.2
_INPUT_NOISE = 0.25  # deviations
_SHORTFALL_COST = 3  # times that of an estimate that is too high, since a shortfall gives a wrong name
_UNLIKE_PAIRS_WEIGHT = 10  # of all the pairs across conditions, against those within one
_HARMLESS_BIAS = 1.5
_VARIANCE_FLOOR = 0.1  # that is added in every direction before whitening


def loss_and_gradients(net: Weights, batch: Floats, biases: Floats) -> tuple[float, Weights]:
    """Lopsided least squares over all pairs of (conditions, recordings, INPUT_SIZE) inputs."""
    conditions, recordings, _ = batch.shape
    inputs, owners = batch.reshape(-1, INPUT_SIZE), np.arange(conditions).repeat(recordings)
    hidden = np.maximum(0, inputs @ net["weights"] + net["bias"])
    vectors = hidden @ net["output"]
    errors = vectors @ vectors.T - biases[owners][:, owners]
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


def train_channel_model(
    axes: Floats, measures: Floats, biases: Floats, is_plain: Mask, rng: "np.random.Generator"
) -> ChannelModel:
    """From (conditions, recordings, INPUT_SIZE) `channel_inputs`, and the (conditions, conditions) truth."""
    usual = measures[is_plain].reshape(-1, INPUT_SIZE)
    mean, deviation = usual.mean(axis=0), usual.std(axis=0) + np.float32(1e-3)
    standard = (measures - mean) / deviation
    inputs = np.arcsinh(standard)
    net: Weights = {
        "weights": rng.standard_normal((INPUT_SIZE, _HIDDEN), np.float32) * INPUT_SIZE**-0.5,
        "bias": np.zeros(_HIDDEN, np.float32),
        "output": rng.standard_normal((_HIDDEN, BIAS_SIZE), np.float32) * (0.1 / _HIDDEN) ** 0.5,
    }

    def gradients_at(_: int) -> Weights:
        chosen = rng.permutation(len(inputs))[:_BATCH_CONDITIONS]
        batch = inputs[chosen] + _INPUT_NOISE * rng.standard_normal((len(chosen), *inputs.shape[1:]), np.float32)
        return loss_and_gradients(net, batch, biases[np.ix_(chosen, chosen)])[1]

    minimise(net, gradients_at, round(_STEPS_PER_CONDITION * len(inputs)), _PEAK_RATE, _WEIGHT_DECAY)
    harmless = standard[np.diag(biases) < _HARMLESS_BIAS].reshape(-1, INPUT_SIZE)[:, OUT_OF_DOMAIN_INPUTS]
    return ChannelModel(axes, mean, deviation, net["weights"], net["bias"], net["output"], *_whitening(harmless))
