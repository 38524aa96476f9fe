"""Train GMMs by expectation-maximisation, or adapt them by MAP."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.errors import InputError
from speakertools.models.gmm import Gaussians, Gmm, Scaling, coefficients, normalise
from speakertools.models.kernels import posterior_moments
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


def accumulate(gaussians: Gaussians, frames: Floats) -> GmmStats:
    moments, log_likelihood = np.zeros(gaussians.table.shape), 0.0
    for expanded in gaussians.expanded(frames):
        scores = gaussians.table @ expanded.T
        log_likelihood += float(normalise(scores).sum(dtype=np.float64))
        moments += scores @ expanded
    return GmmStats(moments, log_likelihood)


def _maximise(scaled: Gmm, moments: Floats, floor: Floats | float) -> Gmm:
    """The arrays may have a first axis of several models."""
    counts, dim = np.maximum(moments[..., :1], 1e-10), scaled.means.shape[-1]
    averages = moments / counts
    means = averages[..., 1 : 1 + dim]
    variances = np.maximum(averages[..., 1 + dim :] - means**2, floor)
    if counts.min() < _MIN_COUNT:
        starved = counts < _MIN_COUNT
        means, variances = np.where(starved, scaled.means, means), np.where(starved, scaled.variances, variances)
    return Gmm(counts[..., 0] / counts[..., 0].sum(axis=-1, keepdims=True), means, variances)


def update(gmm: Gmm, stats: GmmStats, min_variances: Floats) -> Gmm:
    """One M step. The result is rounded to float32, so the order in which jobs were summed leaves no trace."""
    scaling = gmm.scaling
    updated = scaling.undo(_maximise(scaling.apply(gmm), stats.moments, min_variances / scaling.deviation**2))
    # The mean of a few float32 frames often lies exactly between two float32 numbers, where that order would decide.
    nudged = Gmm(*(array * (1 + 1e-11) for array in (updated.weights, updated.means, updated.variances)))
    return Gmm.from_matrix(nudged.to_matrix())


def measure(chunks: Iterable[Floats]) -> tuple[int, Scaling]:
    """The number of frames, and their mean and deviation. A constant column gets the deviation 1."""
    count, origin, sums, squares = 0, None, np.zeros(1), np.zeros(1)
    for chunk in chunks:
        origin = chunk[0].astype(np.float64) if origin is None else origin
        shifted = chunk - origin
        count = count + len(chunk)
        sums = sums + shifted.sum(axis=0)
        squares = squares + np.einsum("td,td->d", shifted, shifted)
    assert origin is not None
    variances = squares / count - (sums / count) ** 2
    return count, Scaling(origin + sums / count, np.sqrt(np.where(variances > 1e-30, variances, 1)))


def _pick_frames(chunks: Iterable[Floats], places: Ints) -> Floats:
    picked, start = [], 0
    for chunk in chunks:
        picked.append(chunk[places[(places >= start) & (places < start + len(chunk))] - start])
        start += len(chunk)
    return np.vstack(picked)


class TrainingSet:
    """One model's frames, which are read several times, and the means that it starts from."""

    def __init__(self, chunks: Collection[Floats], num_gauss: int, rng: "np.random.Generator") -> None:
        self._chunks, self._block_frames = chunks, max(256, (1 << 17) // num_gauss)
        self.count, self.scaling = measure(chunks)
        if self.count < num_gauss:
            raise InputError(
                f"{self.count} frames cannot train {num_gauss} Gaussians; give more speech or lower --num-gauss"
            )
        # One random frame from each of M equal stretches: neighbouring frames are too alike to start two Gaussians.
        edges = np.arange(num_gauss + 1) * self.count // num_gauss
        self.seeds = (
            _pick_frames(chunks, rng.integers(edges[:-1], edges[1:])) - self.scaling.centre
        ) / self.scaling.deviation
        self._cached = list(self._shares()) if self.count * (1 + 2 * self.seeds.shape[1]) <= _CACHED_VALUES else None

    def _shares(self) -> Iterable[list[Floats]]:
        size = self._block_frames
        blocks = (
            self.scaling.expand(chunk[at : at + size]) for chunk in self._chunks for at in range(0, len(chunk), size)
        )
        return batched(blocks, len, _SHARE_BLOCKS * size)

    def expect(self, table: Floats, with_likelihood: bool, threads: int) -> GmmStats:
        """`table` is (1 + 2D, M)."""

        def of_share(blocks: list[Floats]) -> GmmStats:
            found = [posterior_moments(table, block.T, with_likelihood) for block in blocks]
            return reduce(add, (GmmStats(moments.T.astype(np.float64), total) for moments, total in found))

        if self._cached and len(self._cached) == len(self._cached[0]) == 1:  # as most speakers are
            moments, total = posterior_moments(table, self._cached[0][0].T, with_likelihood)
            return GmmStats(moments.T, total)
        return reduce(add, ordered_map(of_share, self._cached or self._shares(), threads))


def train_gmms(
    sets: Sequence[TrainingSet],
    num_iters: int,
    variance_floor: float = VARIANCE_FLOOR,
    threads: int = 1,
    report: Callable[[float], None] | None = None,
) -> list[Gmm]:
    """Small models advance together, which hides numpy's cost per call. None depends on the others.

    `report` gets the first one's log-likelihood per frame before each update.
    """
    seeds = np.array([each.seeds for each in sets])
    gmms = Gmm(np.full(seeds.shape[:2], 1 / seeds.shape[1]), seeds, np.ones_like(seeds))
    for _ in range(num_iters):
        tables = np.ascontiguousarray(coefficients(gmms.weights, gmms.means, gmms.variances).mT, np.float32)
        stats = [each.expect(table, bool(report), threads) for each, table in zip(sets, tables, strict=True)]
        if report:
            report(stats[0].log_likelihood / sets[0].count + sets[0].scaling.log_jacobian)
        gmms = _maximise(gmms, np.array([each.moments for each in stats], float), variance_floor)
    return [
        each.scaling.undo(Gmm(*own)) for each, *own in zip(sets, gmms.weights, gmms.means, gmms.variances, strict=True)
    ]


def train_gmm(
    chunks: Collection[Floats],
    num_gauss: int,
    num_iters: int,
    rng: "np.random.Generator",
    variance_floor: float = VARIANCE_FLOOR,
    threads: int = 1,
    report: Callable[[float], None] | None = None,
) -> Gmm:
    return train_gmms([TrainingSet(chunks, num_gauss, rng)], num_iters, variance_floor, threads, report)[0]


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
