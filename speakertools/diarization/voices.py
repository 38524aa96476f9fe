"""Which pieces of a recording are one voice.

The cosine of two short pieces is mostly noise, and a shared room raises it. So voices are compared by their likeness:
the mean cosine between their pieces, over the geometric mean of that within each. It is near 1 for two samples of one
voice, whatever the encoder and the room. From too many voices, pieces are reassigned and voices merged in turn.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.backend.cosine import Backend, Side
from speakertools.diarization.linkage import average_linkage
from speakertools.diarization.pieces import Layout
from speakertools.encoders.embeddings import Embeddings
from speakertools.models.scoring import members_by_label
from speakertools.transforms.vector import unit


@dataclass(frozen=True)
class Settings:
    """For one kind of encoder. Two pieces of a voice have the cosine c r r', where r^2 = t / (t + half_seconds)."""

    usual_cosine: float  # c, until the recording shows its own
    half_seconds: float
    least_likeness: float  # of two voices that are merged
    change_cost: float  # of another voice within running speech, against a likeness of 1 for a long piece
    pause_change_cost: float  # and after a short pause
    small_seconds: float  # of a voice that merges with any other at a log-likelihood ratio of...
    small_log_ratio: float


# All values here were chosen on simulated conversations of background speakers.
NETWORK_SETTINGS = Settings(0.95, 0.8, 0.72, 0.2, 0.2, 6, 2)
BUILTIN_SETTINGS = Settings(0.25, 1.5, 0.84, 0.07, 0.05, 12, -1)
_BLOCK_PIECES, _FIRST_VOICES = 300, 20  # about six minutes are clustered at a time, from this many voices
_FORGETTING_FRAMES = 300  # of a pause, after which a change of voice costs nothing
_MIXED_WEIGHT = 0.2  # of a piece in which another speaks too
_NEIGHBOUR_WEIGHT = 0.7  # of the pieces beside one in running speech, for the first clustering
_PRIOR_PAIRS = 2.0  # weight of the usual cosine, in that of a voice
# Of a piece's likeness to a voice that has few others. Among more pieces, more odd ones turn up by chance.
_FEW_AND_MANY_PIECES, _PRIOR_WEIGHTS, _PRIOR_LIKENESSES = (12, 100), (0.1, 1.0), (0.7, 0.2)
_DOUBT = 0.05  # times the deviation of a likeness, which is added to it so that small voices merge sooner
# Music or another microphone makes a second voice of one person. The two take no turns, and a back end joins them.
_FEW_EXCHANGES, _FEW_EXCHANGES_SHARE = 2, 0.1  # the second is of all that the smaller one has
_LEAST_LOG_RATIO, _LEAST_DISTANT_LIKENESS = 2.0, 0.45
_PHRASE_SECONDS = 0.7  # a voice needs one piece this long. Shorter ones are alike, whoever says them.
_COMPARED_PIECES = 64  # of a voice, for the back end
_COINCIDING_SHARE = 0.6  # of a voice's time, for it to be the copy of one on another channel


@dataclass(frozen=True)
class _Voices:
    """Sums over each voice's pieces, which add when voices merge."""

    cosines: Floats  # (voices, voices): weighted sums over all pairs of two different pieces
    weights: Floats  # (voices)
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
        """Of each voice's mean vector, without the noise of its pieces."""
        own = (np.diag(self.cosines) + _PRIOR_PAIRS * self.cohesion) / (np.diag(self._pairs) + _PRIOR_PAIRS)
        return np.asarray(np.sqrt(np.maximum(own, self.cohesion / 3)))

    def likeness(self) -> Floats:
        doubts = 1 / np.maximum(self.weights, 1e-6)
        found = self.cosines / np.maximum(self._pairs, 1e-9) / np.outer(self.lengths, self.lengths)
        return np.asarray(found + _DOUBT * np.sqrt(np.add.outer(doubts, doubts)))

    def merged(self, new_labels: Ints) -> "_Voices":
        members = _members(new_labels)
        sums = (members @ self.cosines @ members.T, members @ self.weights, members @ self.squared_weights)
        return _Voices(*sums, self.usual_cosine)


def _renumbered(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def _members(labels: Ints) -> Mask:
    """(labels, items)."""
    return np.asarray(np.arange(labels.max() + 1)[:, None] == labels)


def _best_pairs(merits: Floats, count: int) -> list[tuple[int, int]]:
    """Up to so many with a finite merit, of which no two share a voice."""
    merits, pairs = merits.copy(), []
    for _ in range(count):
        if merits.max() > -np.inf:
            pairs.append(pair := divmod(int(merits.argmax()), len(merits)))
            merits[pair, :] = merits[:, pair] = -np.inf
    return pairs


def _moves(count: int, pairs: list[tuple[int, int]]) -> Ints:
    """Each voice's new label, once these have merged."""
    targets = np.arange(count)
    for first, second in pairs:
        targets[first] = second
    return _renumbered(targets)


def _best_path(gains: Floats, change_costs: Floats) -> Ints:
    """Viterbi's search through (pieces, voices), where every change before a piece has one cost."""
    sources, totals = np.empty(gains.shape, np.int32), np.zeros(gains.shape[1])
    staying = np.arange(gains.shape[1])
    for piece, (own, cost) in enumerate(zip(gains, change_costs, strict=True)):
        changed = totals[best := totals.argmax()] - cost
        sources[piece], totals = np.where(changed > totals, best, staying), np.maximum(totals, changed) + own
    path = [int(totals.argmax())]
    for row in sources[:0:-1]:
        path.append(row[path[-1]])
    return np.array(path[::-1])


@dataclass(frozen=True)
class Clustering:
    layout: Layout
    embeddings: Embeddings  # of each piece; zeros for one that is too short
    backend: Backend
    settings: Settings
    least: int = 1  # voices
    most: int | None = None

    @cached_property
    def _reliability(self) -> Floats:
        seconds = self.embeddings.seconds.max(axis=1)
        return np.asarray(np.sqrt(seconds / (seconds + self.settings.half_seconds)), np.float32)

    @cached_property
    def _weights(self) -> Floats:
        return np.asarray(self._reliability**2 * np.where(self.layout.is_mixed, _MIXED_WEIGHT, 1), np.float32)

    def _voices(self, labels: Ints) -> tuple[_Voices, Floats]:
        """And (pieces, voices) sums of each piece's weighted cosines with the others."""
        members, vectors = _members(labels) * self._weights, self.embeddings.vectors
        to_voices = vectors @ (members @ vectors).T - members.T
        counted, cosines = members * self._reliability.astype(float), (members @ to_voices).astype(float)
        return _Voices(cosines, counted.sum(axis=1), (counted**2).sum(axis=1), self.settings.usual_cosine), to_voices

    def _first_labels(self) -> Ints:
        order, gaps = self.layout.chains
        near, links = np.eye(len(order), dtype=np.float32), _NEIGHBOUR_WEIGHT * (gaps[1:] == 0)
        near[order[1:], order[:-1]] = near[order[:-1], order[1:]] = links
        smoothed = unit(near * self._weights @ self.embeddings.vectors)
        cosines, good = smoothed @ smoothed.T, np.flatnonzero(self._weights >= np.percentile(self._weights, 25))
        members = _members(average_linkage(cosines[np.ix_(good, good)], least_groups=max(_FIRST_VOICES, self.least)))
        return _renumbered((cosines[:, good] @ members.T / members.sum(axis=1)).argmax(axis=1))

    def _reassigned(self, labels: Ints) -> Ints:
        """Each piece is compared with the voices as they are without it."""
        (voices, to_voices), layout, reliability = self._voices(labels), self.layout, self._reliability[:, None]
        others = voices.weights - _members(labels).T * self._weights[:, None] * reliability
        likeness = to_voices / (voices.lengths * voices.cohesion**0.5 * np.maximum(reliability, 1e-3))
        weight, prior = (
            np.interp(len(labels), _FEW_AND_MANY_PIECES, ends) for ends in (_PRIOR_WEIGHTS, _PRIOR_LIKENESSES)
        )
        gains = reliability**2 * (likeness + weight * prior) / (others + weight)
        gains[~layout.channels_of(labels)[:, layout.channels].T] = -np.inf
        mixed, beside = layout.interruptions
        gains[mixed, labels[beside]] -= 1  # nobody interrupts themselves
        order, gaps = layout.chains
        after_pause = self.settings.pause_change_cost * np.clip(1 - gaps / _FORGETTING_FRAMES, 0, 1)
        found = np.empty_like(labels)
        found[order] = _best_path(gains[order], np.where(gaps == 0, self.settings.change_cost, after_pause))
        return found if len(np.unique(found := _renumbered(found))) >= self.least else labels

    def _likeness(self, voices: _Voices, labels: Ints) -> Floats:
        """Voices of different channels are different people, unless they speak at the same times."""
        likeness, channels = voices.likeness(), self.layout.channels_of(labels)
        if channels.shape[1] > 1:
            are_copies = (self.layout.coinciding_shares(labels) > _COINCIDING_SHARE) & (likeness > 0)
            likeness = np.where(channels @ channels.T, likeness, np.where(are_copies, 1 + likeness, likeness - 2))
        np.fill_diagonal(likeness, -np.inf)
        return likeness

    def _log_ratios(self, labels: Ints) -> Floats:
        heard = np.flatnonzero(self._weights)
        means = Embeddings.zeros(labels.max() + 1, self.embeddings.part_sizes)
        for voice, rows in members_by_label(labels[heard]):
            means[voice] = self.embeddings[heard[rows[:: len(rows) // _COMPARED_PIECES + 1]]].mean()
        return self.backend.compare(side := Side.of(means, self.backend), side, mutually=True)

    def _merged(self, voices: _Voices, labels: Ints, steps: int, is_forced: bool) -> Ints:
        """The most alike, while they are alike enough. If forced, those whose merging misplaces least."""
        for _ in range(steps):
            merits = self._likeness(voices, labels)
            if is_forced:
                merits = (merits - 1) * (np.minimum.outer(voices.weights, voices.weights) + 1e-6)
            elif merits.max() < self.settings.least_likeness:
                break
            moves = _moves(len(merits), _best_pairs(merits, 1))
            voices, labels = voices.merged(moves), moves[labels]
        return labels

    def _merged_by_back_end(self, voices: _Voices, labels: Ints, steps: int) -> Ints:
        """Where likeness cannot tell: across conditions, and for small voices."""
        likeness, exchanges = self._likeness(voices, labels), self.layout.exchanges(labels)
        np.fill_diagonal(exchanges, 0)
        few = np.maximum(_FEW_EXCHANGES, _FEW_EXCHANGES_SHARE * np.minimum.outer(*[exchanges.sum(axis=1)] * 2))
        may_merge = (likeness > _LEAST_DISTANT_LIKENESS) & (exchanges <= few)
        clear = self.embeddings.seconds.max(axis=1) * ~self.layout.is_mixed
        seconds, has_a_phrase = np.bincount(labels, clear), np.bincount(labels, clear >= _PHRASE_SECONDS) > 0
        smaller, is_possible = np.minimum.outer(seconds, seconds), likeness > -1
        least_ratios = np.where(may_merge, _LEAST_LOG_RATIO, np.inf)
        least_ratios[is_possible & (smaller < self.settings.small_seconds)] = self.settings.small_log_ratio
        is_merged = is_possible & ~np.outer(has_a_phrase, has_a_phrase)
        if self.backend.is_calibrated and np.isfinite(least_ratios).any():
            is_merged |= self._log_ratios(labels) > least_ratios
        return _moves(len(likeness), _best_pairs(np.where(is_merged, likeness, -np.inf), steps))[labels]

    def _settled(self, labels: Ints, merges_per_round: int) -> Ints:
        while True:
            labels = self._reassigned(labels)
            voices, count = self._voices(labels)[0], int(labels.max()) + 1
            steps = min(merges_per_round, count - self.least)
            if (merged := self._merged(voices, labels, steps, False)).max() + 1 == count:
                merged = self._merged_by_back_end(voices, labels, steps)
            if merged.max() + 1 == count and self.most:
                merged = self._merged(voices, labels, min(steps, count - self.most), True)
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
        """Each piece's voice, from 0."""
        blocks = [
            block
            for _, rows in members_by_label(self.layout.channels)
            for block in np.array_split(rows, -(-len(rows) // _BLOCK_PIECES))
        ]
        labels = self._of_blocks(blocks, 1)
        return labels if labels.max() + 1 >= self.least else self._of_blocks(blocks, self.least)
