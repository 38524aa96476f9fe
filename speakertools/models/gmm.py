"""Gaussian mixtures with diagonal covariances, and their likelihoods as matrix products."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from speakertools.arrays import Floats, Ints, in_rows
from speakertools.errors import InputError

BLOCK_FRAMES = 512
# exp() of less than this is lost next to 1 in float32, and denormal results would be very slow.
LOG_FLOOR = -30.0
# Past this squared distance of a mean from the origin, in its own standard deviations, float32 cancels visibly.
_FLOAT32_REACH = 2e4


@dataclass(frozen=True)
class Gmm:
    weights: Floats  # (M)
    means: Floats  # (M, D)
    variances: Floats  # (M, D)

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def dim(self) -> int:
        return int(self.means.shape[1])

    @classmethod
    def from_matrix(cls, matrix: Floats) -> Self:
        """From M x (1 + 2D): weight, means, variances."""
        matrix = matrix.astype(np.float64)
        dim = matrix.shape[1] // 2
        if not len(matrix) or not dim or matrix.shape[1] % 2 == 0:
            raise InputError(f"a GMM is M x (1 + 2D), but this is {matrix.shape}; check the argument order")
        gmm = cls(matrix[:, 0], matrix[:, 1 : 1 + dim], matrix[:, 1 + dim :])
        if abs(gmm.weights.sum() - 1) > 1e-2 or gmm.weights.min() < 0 or gmm.variances.min() <= 0:
            raise InputError(
                "this is no GMM: weights must sum to 1 and variances be positive; check the argument order"
            )
        return gmm

    def to_matrix(self) -> Floats:
        return np.hstack([self.weights[:, None], self.means, self.variances]).astype(np.float32)

    @cached_property
    def scaling(self) -> "Scaling":
        """The mean and standard deviation of the mixture as a whole."""
        weights = self.weights / self.weights.sum()
        centre = weights @ self.means
        return Scaling(centre, np.sqrt(weights @ (self.variances + (self.means - centre) ** 2)))


@dataclass(frozen=True)
class Scaling:
    """Coordinates of mean 0 and variance 1. In them float32 is enough, whatever the features' offset and scale."""

    centre: Floats  # (D)
    deviation: Floats  # (D)

    def apply(self, gmm: Gmm) -> Gmm:
        return Gmm(gmm.weights, (gmm.means - self.centre) / self.deviation, gmm.variances / self.deviation**2)

    def standardise(self, frames: Floats) -> Floats:
        if frames.shape[1] != len(self.centre):
            raise InputError(
                f"its dimension is {frames.shape[1]} but the model has {len(self.centre)}; use its features"
            )
        return np.asarray((frames - self.centre) / self.deviation, np.float32)

    def undo(self, gmm: Gmm) -> Gmm:
        return Gmm(gmm.weights, gmm.means * self.deviation + self.centre, gmm.variances * self.deviation**2)

    @property
    def log_jacobian(self) -> float:
        """What a log-likelihood in these coordinates lacks."""
        return -float(np.log(self.deviation).sum())

    def expand(self, frames: Floats, dtype: type[np.floating] = np.float32) -> Floats:
        """(T, 1 + 2D): each frame as [1, x, x^2]. It is stored by columns, which gives numpy long inner loops."""
        dim = len(self.centre)
        rounded = self.centre.astype(dtype)[:, None]
        expanded = np.empty((1 + 2 * dim, len(frames)), dtype)
        expanded[0] = 1
        scaled = expanded[1 : 1 + dim]
        scaled[:] = frames.T
        with in_rows():
            scaled -= rounded
            scaled += (rounded - self.centre[:, None]).astype(dtype)
            scaled *= (1 / self.deviation[:, None]).astype(dtype)
        np.square(scaled, out=expanded[1 + dim :])
        return expanded.T


def stack(gmms: Sequence[Gmm], priors: Floats | None = None) -> Gmm:
    """The Gaussians of all models, one model after another. Without priors, each keeps its own weights."""
    weights = np.concatenate([gmm.weights for gmm in gmms])
    if priors is not None:
        weights = weights * np.repeat(priors / priors.sum(), [gmm.size for gmm in gmms])
    return Gmm(weights, np.vstack([gmm.means for gmm in gmms]), np.vstack([gmm.variances for gmm in gmms]))


def coefficients(weights: Floats, means: Floats, variances: Floats) -> Floats:
    """(..., M, 1 + 2D), whose product with [1, x, x^2] is log(weight x density)."""
    precisions = 1 / variances
    linear = means * precisions
    quadratic = (np.log(2 * np.pi * variances) + means * linear).sum(axis=-1)
    constant = np.log(np.maximum(weights, 1e-300)) - 0.5 * quadratic
    return np.concatenate([constant[..., None], linear, -0.5 * precisions], axis=-1)


def exponentiate(scores: Floats, peak: Floats) -> Floats:
    """exp(scores - peak), in place."""
    scores -= peak
    np.exp(scores.clip(LOG_FLOOR, 0, out=scores), out=scores)
    return scores


def normalise(scores: Floats) -> Floats:
    """Turn scores of shape (M, ...) into posteriors in place, and return the log-likelihoods (...)."""
    peak = scores.max(axis=0)
    total = exponentiate(scores, peak).sum(axis=0)
    scores *= 1 / total
    return np.asarray(peak + np.log(total))


class Gaussians:
    """A set of weighted Gaussians, made ready to score frames."""

    def __init__(self, gmm: Gmm, scaling: Scaling | None = None, exact: bool = False) -> None:
        self.scaling = scaling or gmm.scaling
        scaled = self.scaling.apply(gmm)
        too_far = (scaled.means**2 / scaled.variances).sum(axis=1).max() > _FLOAT32_REACH
        self.dtype: type[np.floating] = np.float64 if exact or too_far else np.float32
        table = coefficients(scaled.weights, scaled.means, scaled.variances)
        table[:, 0] += self.scaling.log_jacobian
        self.table: Floats = table.astype(self.dtype)

    def expanded(self, frames: Floats, least_frames: int = BLOCK_FRAMES) -> Iterator[Floats]:
        size = max(least_frames, min(4096, (1 << 17) // len(self.table)))
        for at in range(0, len(frames), size):
            yield self.scaling.expand(frames[at : at + size], self.dtype)

    def posteriors(self, frames: Floats) -> Floats:
        """(M, T)."""
        scores: Floats = self.table @ self.scaling.expand(frames, self.dtype).T
        normalise(scores)
        return scores

    def best(self, frames: Floats) -> Ints:
        """The index of each frame's likeliest Gaussian."""
        return np.concatenate([(block @ self.table.T).argmax(axis=1) for block in self.expanded(frames)]).astype(
            np.int32
        )
