"""A one-layer frame network whose averaged output tells speakers apart."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.optimiser import Weights, minimise

# These were chosen on background speakers who were left out of training.
_HIDDEN, _NECK = 1024, 192  # units
_MARGIN, _SHARPNESS = 0.1, 10  # of the additive-margin softmax: a cosine, and the factor from cosines to logits
_MARGIN_RAMP_SHARE = 1 / 3  # of the steps, over which the margin grows from 0
_PEAK_RATE, _WEIGHT_DECAY = 6e-3, 0.4
POOLING_OFFSET = 0.01  # under the square root, where it keeps the gradient finite


@dataclass(frozen=True)
class FrameNetwork:
    weights: Floats  # (D, hidden)
    bias: Floats  # (hidden)
    pooling_offset: float = POOLING_OFFSET

    def activations(self, frames: Floats) -> Floats:
        hidden: Floats = frames @ self.weights
        hidden += self.bias
        return np.asarray(np.clip(hidden, 0, np.inf, out=hidden))

    def pooled(self, frames: Floats) -> Floats:
        """(..., T, D) frames give (..., hidden)."""
        return _pool(self.activations(frames), self.pooling_offset)


def _pool(activations: Floats, offset: float = POOLING_OFFSET) -> Floats:
    count = activations.shape[-2]
    return np.asarray(np.sqrt(np.full(count, 1 / count, activations.dtype) @ activations + offset))


def loss_and_gradients(net: Weights, batch: Floats, speakers: Ints, margin: float) -> tuple[float, Weights]:
    """Pool (B, T, D) frames, normalise over the batch, project, and take a softmax of cosines with a margin."""
    frames = batch.reshape(-1, batch.shape[2])
    hidden = FrameNetwork(net["weights"], net["bias"]).activations(frames).reshape(*batch.shape[:2], -1)
    pooled = _pool(hidden)
    spread = np.sqrt(pooled.var(axis=0) + 1e-6)
    normal = (pooled - pooled.mean(axis=0)) / spread
    neck = normal @ net["neck"]
    neck_length, head_length = np.linalg.norm(neck, axis=1, keepdims=True), np.linalg.norm(net["head"], axis=0)
    neck, head = neck / neck_length, net["head"] / head_length
    logits, truth = _SHARPNESS * (neck @ head), (np.arange(len(batch)), speakers)
    logits[truth] -= _SHARPNESS * margin
    error = np.exp(logits)
    error /= error.sum(axis=1, keepdims=True)
    loss = -float(np.log(error[truth]).sum()) / _SHARPNESS
    error[truth] -= 1

    to_head, to_neck = neck.T @ error, error @ head.T
    to_neck = (to_neck - neck * (to_neck * neck).sum(axis=1, keepdims=True)) / neck_length
    to_normal = to_neck @ net["neck"].T
    to_pooled = (to_normal - to_normal.mean(axis=0) - normal * (to_normal * normal).mean(axis=0)) / spread
    to_hidden = ((hidden > 0) * (to_pooled / (2 * pooled * batch.shape[1]))[:, None]).reshape(len(frames), -1)
    return loss, {
        "weights": frames.T @ to_hidden,
        "bias": np.ones(len(frames), frames.dtype) @ to_hidden,
        "neck": normal.T @ to_neck,
        "head": (to_head - head * (to_head * head).sum(axis=0)) / head_length,
    }


def train_network(
    draw_batch: Callable[[], tuple[Floats, Ints]], dim: int, num_speakers: int, steps: int, rng: "np.random.Generator"
) -> FrameNetwork:
    """The neck and head serve only to train the first layer."""
    shapes = {"weights": (dim, _HIDDEN), "neck": (_HIDDEN, _NECK), "head": (_NECK, num_speakers)}
    net: Weights = {
        name: rng.standard_normal(shape, np.float32) * (2 / shape[0]) ** 0.5 for name, shape in shapes.items()
    }
    net["bias"] = np.zeros(_HIDDEN, np.float32)

    def gradients_at(step: int) -> Weights:
        return loss_and_gradients(net, *draw_batch(), _MARGIN * min(1, step / (_MARGIN_RAMP_SHARE * steps)))[1]

    minimise(net, gradients_at, steps, _PEAK_RATE, _WEIGHT_DECAY)
    return FrameNetwork(net["weights"], net["bias"])
