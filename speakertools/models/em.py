"""Train GMMs by expectation-maximisation, or adapt them by MAP."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.errors import InputError
from speakertools.models.gmm import Gaussians, Gmm, Scaling, coefficients, normalise
from speakertools.parallel import batched, ordered_map

VARIANCE_FLOOR = 0.01  # as a share of the data's variance
_MIN_COUNT = 1e-3  # a Gaussian with less keeps its mean and variance
_CACHED_VALUES = 1 << 25
_SHARE_BLOCKS = 16  # what one thread takes at a time


@dataclass(frozen=True)
class GmmStats:
    """Posterior-weighted sums of [1, x, x^2], in the scaled coordinates of the model that gathered them."""

    moments: Floats  # (M, 1 + 2D)
    log_likelihood: float

    def __add__(self, other: "GmmStats") -> "GmmStats":
        return GmmStats(self.moments + other.moments, self.log_likelihood + other.log_likelihood)

    @property
    def counts(self) -> Floats:
        return self.moments[:, 0]

    @property
    def sums(self) -> Floats:
        return self.moments[:, 1 : 1 + self.moments.shape[1] // 2]

    @property
    def per_frame(self) -> float:
        return self.log_likelihood / float(self.counts.sum())


def _expect(table: Floats, blocks: Iterable[Floats]) -> GmmStats:
    moments, log_likelihood = np.zeros(table.shape), 0.0
    for expanded in blocks:
        scores = table @ expanded.T
        log_likelihood += float(normalise(scores).sum(dtype=np.float64))
        moments += scores @ expanded
    return GmmStats(moments, log_likelihood)


def accumulate(gaussians: Gaussians, frames: Floats) -> GmmStats:
    return _expect(gaussians.table, gaussians.expanded(frames))


def _maximise(scaled: Gmm, stats: GmmStats, floor: Floats | float) -> Gmm:
    counts = np.maximum(stats.moments[:, :1], 1e-10)
    averages = stats.moments / counts
    means = averages[:, 1 : 1 + scaled.dim]
    variances = np.maximum(averages[:, 1 + scaled.dim :] - means**2, floor)
    if counts.min() < _MIN_COUNT:
        starved = counts < _MIN_COUNT
        means, variances = np.where(starved, scaled.means, means), np.where(starved, scaled.variances, variances)
    return Gmm(counts[:, 0] / counts.sum(), means, variances)


def update(gmm: Gmm, stats: GmmStats, min_variances: Floats) -> Gmm:
    """One M step. The result is rounded to float32, so the order in which jobs were summed leaves no trace."""
    scaling = gmm.scaling
    updated = scaling.undo(_maximise(scaling.apply(gmm), stats, min_variances / scaling.deviation**2))
    # The mean of a few float32 frames often lies exactly between two float32 numbers, where that order would decide.
    nudged = Gmm(*(array * (1 + 1e-11) for array in (updated.weights, updated.means, updated.variances)))
    return Gmm.from_matrix(nudged.to_matrix())


def measure(chunks: Iterable[Floats]) -> tuple[int, Scaling]:
    """The number of frames, and their mean and deviation. A constant column gets the deviation 1."""
    count, origin, sums, squares = 0, None, np.zeros(1), np.zeros(1)
    for chunk in chunks:
        origin = chunk[0].astype(np.float64) if origin is None else origin
        shifted = chunk - origin
        count, sums, squares = (
            count + len(chunk),
            sums + shifted.sum(axis=0),
            squares + np.einsum("td,td->d", shifted, shifted),
        )
    assert origin is not None
    variances = squares / count - (sums / count) ** 2
    return count, Scaling(origin + sums / count, np.sqrt(np.where(variances > 1e-30, variances, 1)))


def _pick_frames(chunks: Iterable[Floats], places: Ints) -> Floats:
    picked, start = [], 0
    for chunk in chunks:
        picked.append(chunk[places[(places >= start) & (places < start + len(chunk))] - start])
        start += len(chunk)
    return np.vstack(picked)


def train_gmm(
    chunks: Collection[Floats],
    num_gauss: int,
    num_iters: int,
    rng: "np.random.Generator",
    variance_floor: float = VARIANCE_FLOOR,
    threads: int = 1,
    report: Callable[[float], None] = lambda _: None,
) -> Gmm:
    """`chunks` is read several times. `report` gets the log-likelihood per frame before each update."""
    count, scaling = measure(chunks)
    if count < num_gauss:
        raise InputError(f"{count} frames cannot train {num_gauss} Gaussians; give more speech or lower --num-gauss")
    # One random frame from each of M equal stretches: neighbouring frames are too alike to start two Gaussians.
    edges = np.arange(num_gauss + 1) * count // num_gauss
    seeds = (_pick_frames(chunks, rng.integers(edges[:-1], edges[1:])) - scaling.centre) / scaling.deviation
    gmm = Gmm(np.full(num_gauss, 1 / num_gauss), seeds, np.ones_like(seeds))
    size = max(256, (1 << 17) // num_gauss)

    def blocks() -> Iterable[Floats]:
        return (scaling.expand(chunk[at : at + size]) for chunk in chunks for at in range(0, len(chunk), size))

    cached = list(blocks()) if count * (1 + 2 * gmm.dim) <= _CACHED_VALUES else None
    jacobian = scaling.log_jacobian
    for _ in range(num_iters):
        table = coefficients(gmm.weights, gmm.means, gmm.variances).astype(np.float32)
        shares = batched(cached or blocks(), len, _SHARE_BLOCKS * size)
        stats = reduce(add, ordered_map(partial(_expect, table), shares, threads))
        report(stats.log_likelihood / count + jacobian)
        gmm = _maximise(gmm, stats, variance_floor)
    return scaling.undo(gmm)


def residual_sums(gmm: Gmm, stats: GmmStats) -> Floats:
    """(M, D): the posterior-weighted sums of frame minus mean, in the features' own units."""
    return np.asarray(stats.sums * gmm.scaling.deviation - stats.counts[:, None] * (gmm.means - gmm.scaling.centre))


def adapt_means(ubm: Gmm, stats: GmmStats, relevance: float) -> Gmm:
    """MAP adaptation: a mean moves half way to its frames' average once it has `relevance` of them."""
    return Gmm(ubm.weights, ubm.means + residual_sums(ubm, stats) / (stats.counts[:, None] + relevance), ubm.variances)


def split(gmm: Gmm, size: int) -> Gmm:
    """Grow to `size` by halving the heaviest Gaussian, again and again."""
    while gmm.size < size:
        heaviest = int(gmm.weights.argmax())
        rows = np.append(np.arange(gmm.size), heaviest)
        weights, means, variances = gmm.weights[rows], gmm.means[rows], gmm.variances[rows]
        weights[[heaviest, -1]] /= 2
        means[[heaviest, -1]] += np.outer([-0.2, 0.2], np.sqrt(variances[-1]))
        gmm = Gmm(weights, means, variances)
    return gmm
