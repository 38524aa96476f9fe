"""Which subsegments of a recording are one speaker's.

The search starts from too many clusters. It then takes turns at moving subsegments to the cluster that fits them best,
and at merging the two clusters that are likeliest one speaker. The equations are those of `clusters`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.diarization.clusters import Clusters, Evidence, members_of, renumbered
from speakertools.diarization.merging import CERTAIN, MergeModel
from speakertools.errors import InputError
from speakertools.models.linkage import average_linkage
from speakertools.models.scoring import members_by_label
from speakertools.models.switching import best_choices
from speakertools.transforms.vector import unit

MAX_SPEAKERS = 1000
# These were chosen on simulated conversations of background speakers.
_BLOCK_SUBSEGMENTS, _FIRST_CLUSTERS = 300, 35  # about six minutes are clustered at a time, from this many clusters
_NEIGHBOUR_WEIGHT = 0.7
_MERGED_SHARE = 0.25  # of the clusters, between two moves of the subsegments
# Of another cluster within running speech, and after a pause. A long subsegment that fits perfectly gains 0.5.
_CHANGE_COST, _PAUSE_CHANGE_COST = 0.05, 0.015
_COPY_REACH = 4  # subsegments on each side of one, of which half must be copies for it to count as one
_LEAST_SECONDS = 1.0  # of a speaker's clear speech in all
_PRIOR_SIZE = 0.2  # of a member that each cluster is taken to have: a copy of the subsegment, if that is its own


@dataclass(frozen=True)
class SpeakerCount:
    least: int = 1
    most: int | None = None

    @classmethod
    def of(cls, exact: int | None, least: int | None, most: int | None) -> "SpeakerCount":
        if exact is not None and (least, most) != (None, None):
            raise InputError(
                "the number of speakers leaves no use for a least or a greatest one; give one or the other"
            )
        if any(each is not None and not 1 <= each <= MAX_SPEAKERS for each in (exact, least, most)):
            raise InputError(f"that number of speakers is not possible; give 1 to {MAX_SPEAKERS}")
        if least and most and least > most:
            raise InputError(f"at least {least} speakers cannot be at most {most}; swap them")
        return cls(exact or least or 1, exact or most)


class Clusterer(Protocol):
    def cluster(self, evidence: Evidence, count: SpeakerCount) -> tuple[Ints, Floats]:
        """Each subsegment's cluster, from 0, and its fit to that: about 1 for the same voice, and 0 for noise."""


@dataclass(frozen=True)
class Search:
    """Through the labels of some subsegments, of which at least one is clear."""

    evidence: Evidence
    usual_length: float
    log_odds: Callable[[Clusters], Floats]  # of each two clusters being one speaker

    def clusters(self, labels: Ints) -> Clusters:
        return Clusters.of(self.evidence, labels, self.evidence.products(labels), self.usual_length)

    def first_labels(self) -> Ints:
        """By average linkage. Each subsegment is first averaged with its neighbours in running speech."""
        evidence, (order, gaps) = self.evidence, self.evidence.layout.chains
        near, clear = np.eye(len(order), dtype=np.float32), np.flatnonzero(evidence.is_clear)
        near[order[1:], order[:-1]] = near[order[:-1], order[1:]] = _NEIGHBOUR_WEIGHT * (gaps[1:] == 0)
        averaged = unit(near * evidence.weights @ evidence.vectors)
        cosines = averaged @ averaged[clear].T
        members = members_of(average_linkage(cosines[clear], least_groups=_FIRST_CLUSTERS))
        return renumbered((cosines @ members.T / members.sum(axis=1)).argmax(axis=1))

    def fits(self, labels: Ints) -> tuple[Floats, Clusters]:
        """(subsegments, clusters): equation 3 for each subsegment, against the clusters as they are without it."""
        evidence, reliabilities = self.evidence, self.evidence.reliabilities[:, None]
        clusters = Clusters.of(evidence, labels, products := evidence.products(labels), self.usual_length)
        is_member = members_of(labels).T & evidence.is_clear[:, None]
        sums = products / (clusters.lengths * clusters.recording_length**0.5 * reliabilities.clip(1e-3))
        others = clusters.sizes - is_member * reliabilities**3
        return (sums + _PRIOR_SIZE * is_member) / (others + _PRIOR_SIZE), clusters

    def reassigned(self, labels: Ints) -> Ints:
        """By Viterbi's search along each track. Under (1), a log likelihood grows as r^2 |y|^2 times the fit."""
        (fits, clusters), layout = self.fits(labels), self.evidence.layout
        gains = self.evidence.reliabilities[:, None] ** 2 * (clusters.recording_length / self.usual_length) * fits
        mixed, beside = layout.interruptions
        gains[mixed, labels[beside]] -= 1  # nobody interrupts themselves
        gains[:, clusters.sizes == 0] -= 2  # and a cluster of noise is the last resort
        gains[clusters.frames[:, layout.channels].T == 0] = -np.inf
        order, gaps = layout.chains
        costs = np.select([gaps == 0, np.isfinite(gaps)], [_CHANGE_COST, _PAUSE_CHANGE_COST])
        found = np.empty_like(labels)
        found[order] = best_choices(gains[order], costs)
        return renumbered(found)

    def _merits(self, clusters: Clusters) -> Floats:
        """Where some merge must be made, the best is the one that is expected to misplace the least speech."""
        return np.asarray(self.log_odds(clusters) - np.log(np.minimum.outer(clusters.sizes, clusters.sizes) + 1e-6))

    def merged(self, labels: Ints, steps: int, is_forced: bool = False) -> Ints:
        """Up to so many merges, while one speaker is likelier than two."""
        clusters = self.clusters(labels)
        for _ in range(min(steps, len(clusters) - 1)):
            merits = (self._merits if is_forced else self.log_odds)(clusters)
            if merits.max() < 0 and not is_forced:
                break
            clusters = clusters.merged(*divmod(int(merits.argmax()), len(merits)))
        return clusters.labels

    def settled(self, labels: Ints) -> Ints:
        while True:
            count = int((labels := self.reassigned(labels)).max()) + 1
            if (labels := self.merged(labels, max(1, int(_MERGED_SHARE * count)))).max() + 1 == count:
                return labels

    def _halved(self, labels: Ints, cluster: int) -> Ints:
        """Along the first principal axis of its clear members. The second half gets a new label."""
        evidence, rows = self.evidence, np.flatnonzero(labels == cluster)
        if len(clear := rows[evidence.is_clear[rows]]) < 2:
            return labels
        clear = clear[:: len(clear) // _BLOCK_SUBSEGMENTS + 1]
        centre = np.average(evidence.vectors[clear], 0, evidence.weights[clear])
        spread = (evidence.vectors[clear] - centre) * evidence.reliabilities[clear, None]
        products = spread @ spread.T
        if len(clear) > 2:
            np.fill_diagonal(products, 0)  # which holds the noise
        axis = np.linalg.eigh(products)[1][:, -1] @ spread
        halved = labels.copy()
        halved[rows[evidence.vectors[rows] @ axis > centre @ axis]] = labels.max() + 1
        return renumbered(halved)

    def best_labels(self) -> Ints:
        """An early merge can join two like voices, so each cluster is halved once and must then merge again."""
        labels = self.settled(self.first_labels())
        for cluster in range(labels.max() + 1):
            labels = self._halved(labels, cluster)
        return self.settled(self.reassigned(self.reassigned(labels)))

    def without_slivers(self, labels: Ints) -> Ints:
        """A cluster with too little clear speech to show a speaker joins the likeliest other."""
        clusters = self.clusters(labels)
        while len(clusters) > 1:
            seconds = np.bincount(clusters.labels, self.evidence.seconds * self.evidence.is_clear)
            odds = np.where((seconds < _LEAST_SECONDS)[:, None], self.log_odds(clusters), -np.inf)
            if odds.max() < -CERTAIN / 2:
                break
            clusters = clusters.merged(*divmod(int(odds.argmax()), len(odds)))
        return labels if len(clusters) > labels.max() else self.reassigned(clusters.labels)

    def improved(self, labels: Ints) -> Ints:
        """Reassigned, unless that costs a cluster."""
        return moved if (moved := self.reassigned(labels)).max() == labels.max() else labels

    def _split(self, labels: Ints) -> Ints:
        """With the halves of the one cluster that it is worst to keep whole."""
        new = int(labels.max()) + 1
        options = [(own, halved) for own in range(new) if (halved := self._halved(labels, own)).max() == new]
        if not options:
            return labels
        return self.improved(min(options, key=lambda each: self._merits(self.clusters(each[1]))[each[0], new])[1])

    def within(self, labels: Ints, count: SpeakerCount) -> Ints:
        """One split more than is needed lets two like voices take the place of a sliver, which then merges."""
        most = count.most
        if 1 < count.least > labels.max():
            most = count.least
            while labels.max() < count.least and (split := self._split(labels)).max() > labels.max():
                labels = split
        if most is None or labels.max() < most:
            return labels
        return self.improved(self.merged(labels, int(labels.max()) + 1 - most, is_forced=True))


def blocks_of(evidence: Evidence) -> list[Ints]:
    """The rows of each stretch of a channel that is first clustered by itself."""
    by_channel = (rows for _, rows in members_by_label(evidence.layout.channels))
    return [block for rows in by_channel for block in np.array_split(rows, -(-len(rows) // _BLOCK_SUBSEGMENTS))]


@dataclass(frozen=True)
class MergingClusterer:
    model: MergeModel

    def _search(self, evidence: Evidence) -> Search:
        return Search(evidence, self.model.usual_length, self.model.log_odds)

    def _labels(self, evidence: Evidence, count: SpeakerCount) -> Ints:
        labels, whole, blocks = np.full(len(evidence), -1), self._search(evidence), blocks_of(evidence)
        for rows in blocks:
            own = self._search(evidence[rows]).best_labels() if evidence.is_clear[rows].any() else 0
            labels[rows] = labels.max() + 1 + own
        if len(blocks) > 1:
            labels = whole.settled(whole.merged(labels, len(labels)))
        return whole.within(whole.without_slivers(labels), count)

    def cluster(self, evidence: Evidence, count: SpeakerCount) -> tuple[Ints, Floats]:
        """Copies are left out of the search, and then start in the clusters of their originals."""
        distinct, places = np.unique(evidence.originals(), return_inverse=True)
        if len(distinct) == len(evidence):
            whole, labels = self._search(evidence), self._labels(evidence, count)
        else:
            is_clear = np.bincount(distinct[places], evidence.is_clear, len(evidence)) > 0
            # One that lies among copies is most likely a copy too, which was cut at other places.
            is_copy = np.pad(distinct[places] != np.arange(len(evidence)), _COPY_REACH)
            is_own = np.convolve(is_copy, np.ones(2 * _COPY_REACH + 1), "valid") < _COPY_REACH
            whole = self._search(replace(evidence, is_clear=own if (own := is_clear & is_own).any() else is_clear))
            labels = whole.improved(self._labels(whole.evidence[distinct], count)[places])
        return labels, whole.fits(labels)[0][np.arange(len(labels)), labels]
