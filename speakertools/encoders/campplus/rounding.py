"""One convolution in floats, and its weights as small integers. All arrays of activations have channels last."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakertools.arrays import Floats
from speakertools.encoders.campplus.weights import Convolution

MOST_WEIGHT = 63  # 7 bits. With 8, a sum of two products can overflow on processors without VNNI.
_RIDGE = 0.01  # of the mean variance, which is added to each input's, as in GPTQ (Frantar et al. 2023)
_MOST_ROWS = 8000  # from which a layer's input covariance is estimated


def _patches(layer: Convolution, batch: Floats) -> Iterator[Floats]:
    """For each recording, what each output sees: (time, [frequency], kernel, inputs)."""
    axes = tuple(range(len(layer.kernel)))
    steps = tuple(slice(None, None, step) for step in (*layer.strides, 1, *layer.dilations))
    for one in batch:
        padded = np.pad(one, [*((pad, pad) for pad in layer.pads), (0, 0)])
        yield np.moveaxis(sliding_window_view(padded, [2 * pad + 1 for pad in layer.pads], axes)[steps], len(axes), -1)


def _as_matrix(layer: Convolution) -> Floats:
    """(outputs, kernel x inputs)"""
    return np.moveaxis(layer.weights, 1, -1).reshape(len(layer.bias), -1)


def convolved(layer: Convolution, batch: Floats) -> Floats:
    matrix, rank = _as_matrix(layer), len(layer.kernel)
    rows = (
        (each.reshape(-1, matrix.shape[1]) @ matrix.T + layer.bias).reshape(*each.shape[:rank], -1)
        for each in _patches(layer, batch)
    )
    return np.stack(list(rows))


def round_with_feedback(weights: Floats, covariance: Floats) -> Floats:
    """Round (outputs, inputs) weights one input at a time, and let the later inputs make up for each error (GPTQ)."""
    from scipy.linalg import cholesky, inv

    ridge = _RIDGE * np.trace(covariance) / len(covariance) + 1e-6
    upper = cholesky(inv(covariance + ridge * np.eye(len(covariance))))
    feedback = np.ascontiguousarray((upper / np.diag(upper)[:, None]).T, np.float32)
    rounded, errors = np.array(weights.T, np.float32, order="C"), np.zeros(weights.T.shape, np.float32)
    for index, row in enumerate(rounded):
        wanted = row - feedback[index, :index] @ errors[:index]
        row[:] = wanted.round().clip(-MOST_WEIGHT, MOST_WEIGHT)
        errors[index] = wanted - row
    return rounded.T


def integer_weights(layer: Convolution, codes: Floats, gains: Floats, outputs: Floats) -> tuple[Floats, Floats, Floats]:
    """Whole-number weights, the step of each output's weights, and the bias, which give `outputs` from `codes`.

    The codes are the layer's input over `gains`, but for rounding and an offset in each channel. The bias takes up the
    mean of all that is left.
    """
    every = max(1, outputs[..., 0].size // _MOST_ROWS) | 1  # an odd number, so that it meets all frequencies
    matrix = _as_matrix(layer) * np.tile(gains, np.prod(layer.kernel))
    rows = np.vstack([each.reshape(-1, matrix.shape[1])[::every].astype("f4") for each in _patches(layer, codes)])
    mean_output = outputs.reshape(len(outputs), -1, len(matrix))[:, ::every].mean(axis=(0, 1), dtype=float)
    mean_row = rows.mean(axis=0, dtype=float)
    rows -= mean_row.astype(np.float32)
    steps = np.abs(matrix).max(axis=1).astype(float).clip(1e-30) / MOST_WEIGHT
    rounded = round_with_feedback(matrix / steps[:, None], (rows.T @ rows).astype(float) / len(rows))
    weights = np.moveaxis(rounded.reshape(len(matrix), *layer.kernel, -1), -1, 1)
    return weights, steps, mean_output - steps * (rounded @ mean_row)
