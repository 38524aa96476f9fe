"""Which subsegments of a recording are one speaker's.

The cosine of two short subsegments is mostly noise, and a shared room raises it. So clusters are compared by their
normalised cosine: the mean cosine between their subsegments, over the geometric mean of that within each. It is near 1
for two samples of one voice, whatever the encoder and the room. The search starts from too many clusters, and then
reassigns subsegments and merges clusters in turn.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.backend.embeddings import Embeddings
from speakertools.backend.protocol import Backend, Side
from speakertools.diarization.subsegments import Layout
from speakertools.models.linkage import average_linkage
from speakertools.models.scoring import members_by_label
from speakertools.models.switching import best_choices
from speakertools.transforms.vector import unit


@dataclass(frozen=True)
class Settings:
    """For one kind of encoder. Two subsegments of a voice have the cosine c r r', with r^2 = t / (t + half_seconds)."""

    usual_cosine: float  # c, until the recording shows its own
    half_seconds: float
    least_cosine: float  # of two clusters that are merged
    change_cost: float  # of another cluster within running speech. A long subsegment that fits perfectly gains 1.
    pause_change_cost: float  # and after a short pause
    small_seconds: float  # of a cluster that merges with any other at a log-likelihood ratio of...
    small_log_ratio: float


# All values here were chosen on simulated conversations of background speakers.
NETWORK_SETTINGS = Settings(0.95, 0.8, 0.72, 0.2, 0.2, 6, 2)
BUILTIN_SETTINGS = Settings(0.25, 1.5, 0.84, 0.07, 0.05, 12, -1)
_BLOCK_SUBSEGMENTS, _FIRST_CLUSTERS = 300, 20  # about six minutes are clustered at a time, from this many clusters
_FORGETTING_FRAMES = 300  # of a pause, after which a change of cluster costs nothing
_MIXED_WEIGHT = 0.2  # of a subsegment in which another speaks too
_NEIGHBOUR_WEIGHT = 0.7  # of the subsegments beside one in running speech, for the first clustering
_PRIOR_PAIRS = 2.0  # weight of the usual cosine, in that of a cluster
# Of a subsegment's fit to a cluster that has few members. Among more subsegments, more odd ones turn up by chance.
_FEW_AND_MANY_SUBSEGMENTS, _PRIOR_WEIGHTS, _PRIOR_COSINES = (12, 100), (0.1, 1.0), (0.7, 0.2)
# Times the deviation of a normalised cosine, which is added to it so that small clusters merge sooner.
_NOISE_ALLOWANCE = 0.05
# Music or another microphone gives one person a second cluster. The two take no turns, and a back end joins them.
_FEW_EXCHANGES, _FEW_EXCHANGES_SHARE = 2, 0.1  # the second is of all that the smaller one has
_LEAST_LOG_RATIO, _LEAST_DISTANT_COSINE = 2.0, 0.45
_PHRASE_SECONDS = 0.7  # a cluster needs one subsegment this long. Shorter ones are alike, whoever says them.
_COMPARED_SUBSEGMENTS = 64  # of a cluster, for the back end
_COINCIDING_SHARE = 0.6  # of a cluster's time, for it to be the copy of one on another channel


@dataclass(frozen=True)
class _Clusters:
    """Sums over each cluster's subsegments, which add when clusters merge."""

    cosines: Floats  # (clusters, clusters): weighted sums over all pairs of two different subsegments
    weights: Floats  # (clusters)
    squared_weights: Floats
    usual_cosine: float

    @cached_property
    def _pairs(self) -> Floats:
        return np.asarray(np.outer(self.weights, self.weights) - np.diag(self.squared_weights))

    @cached_property
    def cohesion(self) -> float:
        """The recording's c."""
        total = np.trace(self.cosines) + _PRIOR_PAIRS * self.usual_cosine
        return float(max(total / (np.trace(self._pairs) + _PRIOR_PAIRS), self.usual_cosine / 2))

    @cached_property
    def lengths(self) -> Floats:
        """Of each cluster's mean vector, without the noise of its subsegments."""
        own = (np.diag(self.cosines) + _PRIOR_PAIRS * self.cohesion) / (np.diag(self._pairs) + _PRIOR_PAIRS)
        return np.asarray(np.sqrt(np.maximum(own, self.cohesion / 3)))

    def normalised_cosines(self) -> Floats:
        variances = 1 / np.maximum(self.weights, 1e-6)
        found = self.cosines / np.maximum(self._pairs, 1e-9) / np.outer(self.lengths, self.lengths)
        return np.asarray(found + _NOISE_ALLOWANCE * np.sqrt(np.add.outer(variances, variances)))

    def merged(self, new_labels: Ints) -> "_Clusters":
        members = _members(new_labels)
        sums = (members @ self.cosines @ members.T, members @ self.weights, members @ self.squared_weights)
        return _Clusters(*sums, self.usual_cosine)


def _renumbered(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def _members(labels: Ints) -> Mask:
    """(labels, items)."""
    return np.asarray(np.arange(labels.max() + 1)[:, None] == labels)


def _best_pairs(merits: Floats, count: int) -> list[tuple[int, int]]:
    """Up to so many with a finite merit, of which no two share a cluster."""
    merits, pairs = merits.copy(), []
    for _ in range(count):
        if merits.max() > -np.inf:
            pairs.append(pair := divmod(int(merits.argmax()), len(merits)))
            merits[pair, :] = merits[:, pair] = -np.inf
    return pairs


def _moves(count: int, pairs: list[tuple[int, int]]) -> Ints:
    """Each cluster's new label, once these have merged."""
    targets = np.arange(count)
    for first, second in pairs:
        targets[first] = second
    return _renumbered(targets)


@dataclass(frozen=True)
class Clustering:
    layout: Layout
    embeddings: Embeddings  # of each subsegment; zeros for one that is too short
    backend: Backend
    settings: Settings
    least: int = 1  # clusters
    most: int | None = None

    @cached_property
    def _reliability(self) -> Floats:
        seconds = self.embeddings.seconds.max(axis=1)
        return np.asarray(np.sqrt(seconds / (seconds + self.settings.half_seconds)), np.float32)

    @cached_property
    def _weights(self) -> Floats:
        return np.asarray(self._reliability**2 * np.where(self.layout.is_mixed, _MIXED_WEIGHT, 1), np.float32)

    def _clusters(self, labels: Ints) -> tuple[_Clusters, Floats]:
        """And (subsegments, clusters) sums of each subsegment's weighted cosines with the others."""
        members, vectors = _members(labels) * self._weights, self.embeddings.vectors
        to_clusters = vectors @ (members @ vectors).T - members.T
        counted, cosines = members * self._reliability.astype(float), (members @ to_clusters).astype(float)
        return _Clusters(
            cosines, counted.sum(axis=1), (counted**2).sum(axis=1), self.settings.usual_cosine
        ), to_clusters

    def _first_labels(self) -> Ints:
        order, gaps = self.layout.chains
        near, links = np.eye(len(order), dtype=np.float32), _NEIGHBOUR_WEIGHT * (gaps[1:] == 0)
        near[order[1:], order[:-1]] = near[order[:-1], order[1:]] = links
        smoothed = unit(near * self._weights @ self.embeddings.vectors)
        cosines, good = smoothed @ smoothed.T, np.flatnonzero(self._weights >= np.percentile(self._weights, 25))
        members = _members(average_linkage(cosines[np.ix_(good, good)], least_groups=max(_FIRST_CLUSTERS, self.least)))
        return _renumbered((cosines[:, good] @ members.T / members.sum(axis=1)).argmax(axis=1))

    def _reassigned(self, labels: Ints) -> Ints:
        """Each subsegment is compared with the clusters as they are without it."""
        (clusters, to_clusters), layout, reliability = self._clusters(labels), self.layout, self._reliability[:, None]
        others = clusters.weights - _members(labels).T * self._weights[:, None] * reliability
        normalised = to_clusters / (clusters.lengths * clusters.cohesion**0.5 * np.maximum(reliability, 1e-3))
        weight = np.interp(len(labels), _FEW_AND_MANY_SUBSEGMENTS, _PRIOR_WEIGHTS)
        prior = np.interp(len(labels), _FEW_AND_MANY_SUBSEGMENTS, _PRIOR_COSINES)
        gains = reliability**2 * (normalised + weight * prior) / (others + weight)
        gains[~layout.channels_of(labels)[:, layout.channels].T] = -np.inf
        mixed, beside = layout.interruptions
        gains[mixed, labels[beside]] -= 1  # nobody interrupts themselves
        order, gaps = layout.chains
        after_pause = self.settings.pause_change_cost * np.clip(1 - gaps / _FORGETTING_FRAMES, 0, 1)
        found = np.empty_like(labels)
        found[order] = best_choices(gains[order], np.where(gaps == 0, self.settings.change_cost, after_pause))
        return found if len(np.unique(found := _renumbered(found))) >= self.least else labels

    def _normalised_cosines(self, clusters: _Clusters, labels: Ints) -> Floats:
        """Clusters of different channels are different people, unless they speak at the same times."""
        normalised, channels = clusters.normalised_cosines(), self.layout.channels_of(labels)
        if channels.shape[1] > 1:
            are_copies = (self.layout.coinciding_shares(labels) > _COINCIDING_SHARE) & (normalised > 0)
            normalised = np.where(
                channels @ channels.T, normalised, np.where(are_copies, 1 + normalised, normalised - 2)
            )
        np.fill_diagonal(normalised, -np.inf)
        return normalised

    def _log_ratios(self, labels: Ints) -> Floats:
        heard = np.flatnonzero(self._weights)
        means = Embeddings.zeros(labels.max() + 1, self.embeddings.part_sizes)
        for cluster, rows in members_by_label(labels[heard]):
            means[cluster] = self.embeddings[heard[rows[:: len(rows) // _COMPARED_SUBSEGMENTS + 1]]].mean()
        return self.backend.compare(side := Side.of(means, self.backend), side, mutually=True)

    def _merged(self, clusters: _Clusters, labels: Ints, steps: int, is_forced: bool) -> Ints:
        """The most alike, while they are alike enough. If forced, those whose merging misplaces least."""
        for _ in range(steps):
            merits = self._normalised_cosines(clusters, labels)
            if is_forced:
                merits = (merits - 1) * (np.minimum.outer(clusters.weights, clusters.weights) + 1e-6)
            elif merits.max() < self.settings.least_cosine:
                break
            moves = _moves(len(merits), _best_pairs(merits, 1))
            clusters, labels = clusters.merged(moves), moves[labels]
        return labels

    def _merged_by_back_end(self, clusters: _Clusters, labels: Ints, steps: int) -> Ints:
        """Where the normalised cosine cannot tell: across conditions, and for small clusters."""
        normalised, exchanges = self._normalised_cosines(clusters, labels), self.layout.exchanges(labels)
        np.fill_diagonal(exchanges, 0)
        few = np.maximum(_FEW_EXCHANGES, _FEW_EXCHANGES_SHARE * np.minimum.outer(*[exchanges.sum(axis=1)] * 2))
        may_merge = (normalised > _LEAST_DISTANT_COSINE) & (exchanges <= few)
        clear = self.embeddings.seconds.max(axis=1) * ~self.layout.is_mixed
        seconds, has_a_phrase = np.bincount(labels, clear), np.bincount(labels, clear >= _PHRASE_SECONDS) > 0
        smaller, is_possible = np.minimum.outer(seconds, seconds), normalised > -1
        least_ratios = np.where(may_merge, _LEAST_LOG_RATIO, np.inf)
        least_ratios[is_possible & (smaller < self.settings.small_seconds)] = self.settings.small_log_ratio
        is_merged = is_possible & ~np.outer(has_a_phrase, has_a_phrase)
        if self.backend.is_calibrated and np.isfinite(least_ratios).any():
            is_merged |= self._log_ratios(labels) > least_ratios
        return _moves(len(normalised), _best_pairs(np.where(is_merged, normalised, -np.inf), steps))[labels]

    def _settled(self, labels: Ints, merges_per_round: int) -> Ints:
        while True:
            labels = self._reassigned(labels)
            clusters, count = self._clusters(labels)[0], int(labels.max()) + 1
            steps = min(merges_per_round, count - self.least)
            if (merged := self._merged(clusters, labels, steps, False)).max() + 1 == count:
                merged = self._merged_by_back_end(clusters, labels, steps)
            if merged.max() + 1 == count and self.most:
                merged = self._merged(clusters, labels, min(steps, count - self.most), True)
            if merged.max() + 1 == count:
                return labels
            labels = merged

    def _of_blocks(self, blocks: list[Ints], least: int) -> Ints:
        labels = np.full(len(self.embeddings), -1)
        for rows in blocks:
            block = replace(self, layout=self.layout[rows], embeddings=self.embeddings[rows], least=least, most=None)
            labels[rows] = labels.max() + 1 + block._settled(block._first_labels(), 1)
        return self._settled(labels, len(labels))

    def labels(self) -> Ints:
        """Each subsegment's cluster, from 0."""
        blocks = [
            block
            for _, rows in members_by_label(self.layout.channels)
            for block in np.array_split(rows, -(-len(rows) // _BLOCK_SUBSEGMENTS))
        ]
        labels = self._of_blocks(blocks, 1)
        return labels if labels.max() + 1 >= self.least else self._of_blocks(blocks, self.least)
