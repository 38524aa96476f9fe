"""From frames to fixed-size statistics: sums under Gaussians, and a network's pooled output."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.encoders.builtin.settings import Band, Scales
from speakertools.models.gmm import Gaussians, Gmm
from speakertools.models.network import FrameNetwork


@dataclass(frozen=True)
class Normaliser:
    """Standardises a recording's (T, 2, D) frames, and removes as much of their mean as each use wants."""

    band: Band
    scales: Scales
    mean: Floats  # (2, D)
    deviation: Floats  # (2, D)

    def _standard(self, frames: Floats, scale: int) -> Floats:
        return np.asarray((frames[:, scale].astype(np.float32, copy=False) - self.mean[scale]) / self.deviation[scale])

    def for_statistics(self, frames: Floats) -> Floats:
        return self._standard(frames, self.scales.statistics)

    def coarse(self, standard: Floats) -> Floats:
        """A few cepstra follow the sounds and not the speaker, so the speaker's differences stay in the sums."""
        static, deltas = self.band.aligned_cepstra
        start = self.band.front_end.cepstra[0]
        centred = standard[:, :static] - self.band.mean_shares[0] * standard[:, :static].mean(axis=0)
        return np.hstack([centred, standard[:, start : start + deltas]])

    def for_network(self, frames: Floats) -> Floats:
        standard = self._standard(frames, self.scales.network)
        static = standard[:, : self.band.front_end.cepstra[0]]
        static -= self.band.mean_shares[2] * static.mean(axis=0)
        return standard


@dataclass(frozen=True)
class Statistics:
    counts: Floats  # (recordings, M)
    sums: Floats  # (recordings, M, D): frame minus centre, whitened
    pooled: Floats  # (recordings, hidden)

    def __getitem__(self, rows: slice | Ints) -> "Statistics":
        return Statistics(self.counts[rows], self.sums[rows], self.pooled[rows])


@dataclass(frozen=True)
class Extractor:
    normaliser: Normaliser
    ubm: Gmm  # of the coarse features
    centres: Floats  # (M, D): each Gaussian's mean of all the features
    whiteners: Floats  # (M, D, D): the symmetric inverse square root of its full covariance
    network: FrameNetwork

    @cached_property
    def _gaussians(self) -> Gaussians:
        return Gaussians(self.ubm)

    @cached_property
    def _channel(self) -> tuple[Floats, Floats]:
        """How an offset of the static cepstra moves each whitened sum, and each frame's precision for it."""
        loadings = np.ascontiguousarray(self.whiteners[:, : self.normaliser.band.front_end.cepstra[0]])
        return loadings, loadings @ loadings.mT

    def __call__(self, recordings: Sequence[Floats], network_frames: slice) -> Statistics:
        counts = np.empty((len(recordings), self.ubm.size), np.float32)
        sums: Floats = np.empty((self.ubm.size, len(recordings), self.centres.shape[1]), np.float32)
        for index, frames in enumerate(recordings):
            standard = self.normaliser.for_statistics(frames)
            posteriors = self._gaussians.posteriors(self.normaliser.coarse(standard))
            counts[index] = posteriors.sum(axis=1)
            sums[:, index] = posteriors @ standard - counts[index, :, None] * self.centres
        sums = sums @ self.whiteners
        loadings, precisions = self._channel
        offsets = np.linalg.solve(np.tensordot(counts, precisions, 1), (sums @ loadings.mT).sum(axis=0)[..., None])[
            ..., 0
        ]
        sums -= self.normaliser.band.mean_shares[1] * counts.T[..., None] * (offsets @ loadings)
        pooled = [self.network.pooled(self.normaliser.for_network(frames[network_frames])) for frames in recordings]
        return Statistics(counts, np.ascontiguousarray(sums.transpose(1, 0, 2)), np.array(pooled))
