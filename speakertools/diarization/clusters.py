"""The model of a recording's subsegments, and the sums over a cluster of them that it needs.

An embedding of t seconds is its speaker's own vector, scaled by r, plus noise:

    x = r y + noise,    r^2 = t / (t + _HALF_SECONDS).                                               (1)

So two different subsegments have the expected product r r' y.y', and the least-squares estimate for two clusters is

    y.y' = sum(r^2 r'^2 x.x') / sum(r^3 r'^3),    over all pairs of two different subsegments.       (2)

It holds for a cluster with itself too, where it gives the squared length of y without the noise. The normalised cosine

    y.y' / (|y| |y'|)                                                                                (3)

is then near 1 for two samples of one voice, whatever the encoder, the room and the line.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.diarization.subsegments import Layout
from speakertools.transforms.vector import unit

_HALF_SECONDS = 1.4  # at which half of an embedding is noise. Both of our encoders have it, on background speakers.
_COPY_COSINE = 0.85  # copies of a subsegment mostly have over 0.95, and different words of one speaker under 0.75
_COMPARED_VALUES, _COMPARED_ROWS = 512, 256  # of a vector, which are enough to know a copy; and rows at a time
_LEAST_LENGTH_SHARE = 1 / 3  # of the recording's squared length, since noise can bring a small cluster's to 0


def members_of(labels: Ints) -> Mask:
    """(labels, items)."""
    return np.asarray(np.arange(labels.max() + 1)[:, None] == labels)


def renumbered(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


@dataclass(frozen=True)
class Evidence:
    """All that is known of a recording's subsegments."""

    layout: Layout
    vectors: Floats  # (subsegments, size): the x of (1), and zeros for one that is too short
    seconds: Floats  # of the speech in each
    certainties: Floats  # from 0 to 1, that it is speech
    is_clear: Mask  # whether it is surely the speech of one person. Only those say what a cluster sounds like.

    def __len__(self) -> int:
        return len(self.seconds)

    def __getitem__(self, rows: Ints) -> "Evidence":
        return Evidence(
            self.layout[rows], self.vectors[rows], self.seconds[rows], self.certainties[rows], self.is_clear[rows]
        )

    @cached_property
    def reliabilities(self) -> Floats:
        """The r of (1)."""
        return np.asarray(np.sqrt(self.seconds / (self.seconds + _HALF_SECONDS)), np.float32)

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(self.reliabilities**2 * self.is_clear)

    def originals(self) -> Ints:
        """For each subsegment, its own row or that of an earlier one with the same sound, as of a jingle or a replay.

        Copies share their noise, so by (2) they would pass for a voice of their own.
        """
        vectors, layout = unit(self.vectors[:, :: self.vectors.shape[1] // _COMPARED_VALUES + 1]), self.layout
        found = np.arange(len(self))
        for at in range(0, len(self), _COMPARED_ROWS):
            rows = slice(at, at + _COMPARED_ROWS)
            is_earlier = layout.stops[: rows.stop] <= layout.starts[rows, None]
            is_earlier &= layout.channels[: rows.stop] == layout.channels[rows, None]
            cosines = vectors[rows] @ vectors[: rows.stop].T * is_earlier
            found[rows] = np.where(cosines.max(axis=1) > _COPY_COSINE, cosines.argmax(axis=1), found[rows])
        while (found != found[found]).any():
            found = found[found]
        return found

    def products(self, labels: Ints) -> Floats:
        """(subsegments, clusters): each one's weighted sum of products with the members of a cluster, but itself."""
        members = members_of(labels) * self.weights
        own = np.vecdot(self.vectors, self.vectors)
        return np.asarray(self.vectors @ (members @ self.vectors).T - (members * own).T)


@dataclass(frozen=True)
class Clusters:
    """Sums over each cluster or pair of clusters. They add when clusters merge."""

    labels: Ints  # each subsegment's cluster
    usual_length: float  # the squared length of y with this encoder, until the recording shows its own
    products: Floats  # (clusters, clusters): the numerator of (2)
    exchanges: Floats  # how often one follows the other
    running_exchanges: Floats  # and does so on one track without a pause
    shared_frames: Floats  # in which both speak
    sizes: Floats  # (clusters): the sums of r^3
    squared_sizes: Floats
    counts: Floats  # of subsegments
    frames: Floats  # (clusters, channels)

    @classmethod
    def of(cls, evidence: Evidence, labels: Ints, products: Floats, usual_length: float) -> "Clusters":
        """`products` are the evidence's own for these labels."""
        layout, sizes = evidence.layout, evidence.weights.astype(float) * evidence.reliabilities
        exchanges, running_exchanges = layout.exchanges(labels)
        return cls(
            labels,
            usual_length,
            ((members := members_of(labels)) * evidence.weights @ products).astype(float),
            exchanges,
            running_exchanges,
            layout.shared_frames(labels),
            members @ sizes,
            members @ sizes**2,
            members.sum(axis=1, dtype=float),
            layout.frames_by_channel(labels),
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def merged(self, first: int, second: int) -> "Clusters":
        def added(rows: Floats) -> Floats:
            sums = rows.copy()
            sums[second] += rows[first]
            return np.delete(sums, first, axis=0)

        of_pairs = ("products", "exchanges", "running_exchanges", "shared_frames")
        sums: dict[str, Any] = {name: added(added(getattr(self, name)).T) for name in of_pairs}
        sums |= {name: added(getattr(self, name)) for name in ("sizes", "squared_sizes", "counts", "frames")}
        labels = np.where(self.labels == first, second, self.labels)
        return replace(self, labels=labels - (labels > first), **sums)

    @cached_property
    def _pairs(self) -> Floats:
        """The denominator of (2)."""
        return np.asarray(np.outer(self.sizes, self.sizes) - np.diag(self.squared_sizes))

    @cached_property
    def recording_length(self) -> float:
        """The squared length of y in this recording. The usual one counts as one pair."""
        found = (np.trace(self.products) + self.usual_length) / (np.trace(self._pairs) + 1)
        return float(max(found, _LEAST_LENGTH_SHARE * self.usual_length))

    @cached_property
    def lengths(self) -> Floats:
        """Each cluster's |y|. The recording's counts as one pair."""
        own = (np.diag(self.products) + self.recording_length) / (np.diag(self._pairs) + 1)
        return np.asarray(np.sqrt(np.maximum(own, _LEAST_LENGTH_SHARE * self.recording_length)))

    @cached_property
    def normalised_cosines(self) -> Floats:
        """Equation 3."""
        return np.asarray(self.products / np.maximum(self._pairs, 1e-9) / np.outer(self.lengths, self.lengths))

    @cached_property
    def squared_distances(self) -> Floats:
        """|y - y'|^2, in units of the usual squared length."""
        between = self.normalised_cosines * np.outer(self.lengths, self.lengths)
        return np.asarray((np.add.outer(self.lengths**2, self.lengths**2) - 2 * between) / self.usual_length)
