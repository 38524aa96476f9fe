"""From statistics to one embedding: a supervector, an eigen-MLLR vector and the network's vector, end to end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speakertools.arrays import Floats
from speakertools.encoders.builtin.settings import Band
from speakertools.encoders.builtin.statistics import Statistics
from speakertools.transforms.vector import VectorExtractor, unit


def supervectors(stats: Statistics, relevance: float) -> Floats:
    """MAP shifts of the means, each weighted by the root of its count, so that all are equally noisy."""
    return unit((stats.sums / np.sqrt(stats.counts + relevance)[..., None]).reshape(len(stats.sums), -1))


def along_axes(rows: Floats, feature_axes: Floats) -> Floats:
    """(rows, M D) to (rows, M d)."""
    return np.asarray(rows.reshape(-1, len(feature_axes)) @ feature_axes).reshape(len(rows), -1)


@dataclass(frozen=True)
class EigenMllr:
    """An eigenspace of transforms that act on a few regressors per Gaussian and give whitened shifts."""

    regressors: Floats  # (M, R): in place of the extended means
    basis: Floats  # (R, D, n): each direction scaled by its standard deviation
    stats_scale: float

    @cached_property
    def _extract(self) -> VectorExtractor:
        return VectorExtractor(np.tensordot(self.regressors, self.basis, 1), self.stats_scale)

    def __call__(self, stats: Statistics) -> Floats:
        return self._extract(stats.counts, stats.sums)


@dataclass(frozen=True)
class Projection:
    band: Band
    supervector_mean: Floats  # (M D)
    feature_axes: Floats  # (D, d): the directions, under any Gaussian, in which speakers differ most
    nuisance: Floats  # (M d, k): directions in which one speaker's supervectors vary, scaled by how much is removed
    eigen: EigenMllr
    eigen_mean: Floats  # (n)
    eigen_lda: Floats  # (n, size)
    network_mean: Floats  # (hidden)
    network_lda: Floats  # (hidden, size)
    # (size, k): the few directions, such as the speaker's sex, that many speakers share; scaled like `nuisance`
    common: Floats
    out_of_domain_weights: (
        Floats  # (hidden): how far the network's output says that a recording will stray from its speaker
    )

    @property
    def size(self) -> int:
        return len(self.nuisance) + int(self.eigen_lda.shape[1] + self.network_lda.shape[1])

    def __call__(self, stats: Statistics) -> Floats:
        """Unit vectors. Before `common` is projected away, their cosine is a weighted sum of the three parts'."""
        centred = along_axes(supervectors(stats, self.band.relevance) - self.supervector_mean, self.feature_axes)
        parts = (
            centred - centred @ self.nuisance @ self.nuisance.T,
            (self.eigen(stats) - self.eigen_mean) @ self.eigen_lda,
            (stats.pooled - self.network_mean) @ self.network_lda,
        )
        joined = np.hstack(
            [unit(part) * weight**0.5 for part, weight in zip(parts, self.band.part_weights, strict=True)]
        )
        return unit(joined - joined @ self.common @ self.common.T)

    def out_of_domain(self, stats: Statistics) -> Floats:
        """In standard deviations of the training excerpts. Noise, music, rooms and codecs raise it."""
        return np.asarray((stats.pooled - self.network_mean) @ self.out_of_domain_weights)
