"""A small network of dilated convolutions over time, which gives one logit per frame, and its gradients."""

import numpy as np

from speakertools.arrays import Floats
from speakertools.optimiser import Weights

_TAPS = 3
DILATIONS = (1, 1, 2, 4, 8, 16)  # frames, per layer. The first layer reads the features, and the rest are residual.
REACH_FRAMES = sum(DILATIONS)  # on each side of a decision
_RESIDUAL_START = 0.3  # of He's scale, so that the sum of the layers starts near unit variance


def shapes(dim: int, width: int) -> dict[str, tuple[int, ...]]:
    layers = range(len(DILATIONS))
    filters = {f"filters{layer}": (_TAPS * (width if layer else dim), width) for layer in layers}
    return {**filters, **{f"bias{layer}": (width,) for layer in layers}, "output": (width,), "output_bias": (1,)}


def initial_weights(dim: int, width: int, rng: "np.random.Generator") -> Weights:
    weights: Weights = {name: np.zeros(shape, np.float32) for name, shape in shapes(dim, width).items()}
    for layer in range(len(DILATIONS)):
        filters = weights[f"filters{layer}"]
        filters += rng.normal(0, (2 / len(filters)) ** 0.5 * (_RESIDUAL_START if layer else 1), filters.shape)
    return weights


def _with_neighbours(frames: Floats, dilation: int) -> Floats:
    """(T, B, D) to (T, B, 3 D): the frame before, itself and the one after. Past the ends there are zeros."""
    dim = frames.shape[2]
    stacked = np.zeros((*frames.shape[:2], _TAPS * dim), frames.dtype)
    stacked[dilation:, :, :dim] = frames[:-dilation]
    stacked[:, :, dim : 2 * dim] = frames
    stacked[:-dilation, :, 2 * dim :] = frames[dilation:]
    return stacked


def logits(weights: Weights, batch: Floats, kept: list[Floats] | None = None) -> Floats:
    """(T, B, D) features give (T, B). `kept` gets each layer's input and output, and then the last state."""
    state = batch
    for layer, dilation in enumerate(DILATIONS):
        stacked = _with_neighbours(state, dilation).reshape(-1, _TAPS * state.shape[2])
        output = stacked @ weights[f"filters{layer}"]
        output += weights[f"bias{layer}"]
        output = np.clip(output, 0, np.inf, out=output).reshape(*batch.shape[:2], -1)
        state = state + output if layer else output
        if kept is not None:
            kept += [stacked, output]
    if kept is not None:
        kept.append(state)
    return np.asarray(state @ weights["output"] + weights["output_bias"])


def loss_and_gradients(weights: Weights, batch: Floats, truth: Floats, importance: Floats) -> tuple[float, Weights]:
    """The cross-entropy of (T, B) labels of 0 and 1, each weighted by its importance."""
    kept: list[Floats] = []
    scores = logits(weights, batch, kept)
    error = (0.5 + 0.5 * np.tanh(scores / 2) - truth) * importance
    gradients: Weights = {"output": np.tensordot(error, kept.pop(), 2), "output_bias": error.sum().reshape(1)}
    to_state = error[..., None] * weights["output"]
    for layer, dilation in reversed(list(enumerate(DILATIONS))):
        output, stacked = kept.pop(), kept.pop()
        to_output = (to_state * (output > 0)).reshape(len(stacked), -1)
        gradients[f"filters{layer}"] = stacked.T @ to_output
        gradients[f"bias{layer}"] = np.ones(len(stacked), batch.dtype) @ to_output
        if layer:
            before, same, after = np.split((to_output @ weights[f"filters{layer}"].T).reshape(*scores.shape, -1), 3, 2)
            to_state += same
            to_state[:-dilation] += before[dilation:]
            to_state[dilation:] += after[:-dilation]
    return float((np.logaddexp(0, scores * (1 - 2 * truth)) * importance).sum()), gradients
