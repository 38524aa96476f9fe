"""One eigen-MLLR vector per recording: the posterior mean of its transform's coordinates in an eigenspace."""

import numpy as np

from speakertools.arrays import Floats
from speakertools.models.gmm import Gmm
from speakertools.transforms.eigenspace import Eigenspace
from speakertools.transforms.mllr import MllrStats, extend

STATS_SCALE = 0.3  # neighbouring frames are not independent, so each counts as this much of one


class VectorExtractor:
    """(I + s sum_m N_m P_m' P_m)^-1 s sum_m P_m' f_m, where f_m and P_m are whitened by Gaussian m's covariance."""

    def __init__(self, shifts: Floats, scale: float = STATS_SCALE) -> None:
        """`shifts` is P, of shape (M, D, n): how each direction moves each mean."""
        shifts = shifts.astype(np.float32)
        self._size = shifts.shape[2]
        self._scale = scale
        self._shifts = shifts.reshape(-1, self._size)
        self._products = (shifts.mT @ shifts).reshape(len(shifts), -1)

    def __call__(self, counts: Floats, sums: Floats) -> Floats:
        """(recordings, M) counts and (recordings, M, D) whitened residual sums give (recordings, n)."""
        precisions = counts.astype(np.float32) @ self._products
        precisions[:, :: self._size + 1] += 1 / self._scale
        evidence = sums.reshape(len(sums), -1).astype(np.float32) @ self._shifts
        return np.asarray(np.linalg.solve(precisions.reshape(-1, self._size, self._size), evidence[..., None])[..., 0])


class ModelVectors:
    """Vectors for an acoustic model and its eigenspace. Each direction is scaled by its standard deviation."""

    def __init__(self, gmm: Gmm, space: Eigenspace, scale: float = STATS_SCALE) -> None:
        extended = extend(gmm.means)
        self._deviations = np.sqrt(gmm.variances)
        self._mean_shift = extended @ space.mean.T - gmm.means
        shifts = np.tensordot(extended, space.basis.T, 1) * np.sqrt(space.eigenvalues)
        self._extract = VectorExtractor(shifts / self._deviations[..., None], scale)

    def __call__(self, stats: MllrStats) -> Floats:
        sums = (stats.residuals - stats.counts[:, None] * self._mean_shift) / self._deviations
        return np.asarray(self._extract(stats.counts[None], sums[None])[0])


def unit(vectors: Floats) -> Floats:
    """Each row at length 1. A row of zeros stays as it is."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20))


def products(enrolled: Floats, tests: Floats, by_row: bool) -> Floats:
    """(tests, enrolled) dot products, or (tests, 1) where each test meets its own row only."""
    return np.asarray(np.vecdot(tests, enrolled)[:, None] if by_row else tests @ enrolled.T)
