"""Maximum likelihood linear regression of Gaussian means.

With xi_m = [mean_m; 1], row i of the transform solves G_i w_i = k_i. We solve for its change
from the identity, so that whatever the data leaves open stays as it was.
"""

from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.models.gmm import Gmm

# Relative to G's diagonal. It picks the smallest change where G is singular, and is unseen elsewhere.
_RIDGE = 1e-10


@dataclass(frozen=True)
class MllrStats:
    counts: Floats  # (..., M): frames per Gaussian
    residuals: Floats  # (..., M, D): sums of frame minus mean

    def __add__(self, other: "MllrStats") -> "MllrStats":
        return MllrStats(self.counts + other.counts, self.residuals + other.residuals)

    def with_prior(self, weights: Floats, prior_count: float) -> "MllrStats":
        """Add frames that lie on the model's own means, which pulls the transform toward the identity."""
        return MllrStats(self.counts + prior_count * weights, self.residuals)


def aligned_stats(gmm: Gmm, frames: Floats, alignment: Ints) -> MllrStats:
    counts = np.bincount(alignment, minlength=gmm.size).astype(np.float64)
    indices = alignment.astype(np.intp)
    sums = np.stack([np.bincount(indices, column, gmm.size) for column in frames.T], axis=1)
    return MllrStats(counts, sums - counts[:, None] * gmm.means)


def extend(means: Floats) -> Floats:
    """xi = [mean; 1]."""
    return np.concatenate([means, np.ones((*means.shape[:-1], 1))], axis=-1)


class Regression:
    """The normal equations of Gaussians with any leading axes, such as one for models."""

    def __init__(self, means: Floats, variances: Floats) -> None:
        self.extended = extend(means)  # (..., M, D + 1)
        self._precisions = 1 / variances
        self._outer = (self.extended[..., :, None] * self.extended[..., None, :]).reshape(*means.shape[:-1], -1)

    def grams(self, counts: Floats) -> Floats:
        """G, of shape (..., D, D + 1, D + 1)."""
        flat = (counts[..., None] * self._precisions).mT @ self._outer
        size = self.extended.shape[-1]
        return np.asarray(flat.reshape(*flat.shape[:-1], size, size))

    def targets(self, residuals: Floats) -> Floats:
        """k - G w for the identity w, of shape (..., D, D + 1)."""
        return np.asarray((residuals * self._precisions).mT @ self.extended)


def solve_change(grams: Floats, targets: Floats) -> Floats:
    """(..., D, D + 1): the transform minus the identity. `grams` is overwritten."""
    diagonal = np.einsum("...ii->...i", grams)
    diagonal += _RIDGE * diagonal.mean(axis=-1, keepdims=True) + 1e-30
    return np.asarray(np.linalg.solve(grams, targets[..., None])[..., 0])


class MllrEstimator:
    """Single-class transforms of one model, solved in its scaled coordinates."""

    def __init__(self, gmm: Gmm, prior_count: float = 0.0) -> None:
        self._gmm = gmm
        self._prior_count = prior_count
        scaled = gmm.scaling.apply(gmm)
        self._regression = Regression(scaled.means, scaled.variances)

    def estimate(self, stats: MllrStats) -> tuple[Floats, float]:
        """The D x (D + 1) transform, and its gain in log-likelihood per frame."""
        centre, deviation = self._gmm.scaling.centre, self._gmm.scaling.deviation
        counts = stats.with_prior(self._gmm.weights, self._prior_count).counts
        change = solve_change(self._regression.grams(counts), self._regression.targets(stats.residuals / deviation))
        moves = self._regression.extended @ change.T * deviation
        gain = (moves * (stats.residuals - 0.5 * stats.counts[:, None] * moves) / self._gmm.variances).sum()
        linear = change[:, :-1] * deviation[:, None] / deviation
        offset = change[:, -1] * deviation - linear @ centre
        return np.column_stack([linear + np.eye(len(centre)), offset]), float(gain / stats.counts.sum())
