"""The cosine back end, with an optional mean, nuisance directions, cohort and calibration."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.backend.calibration import Calibration
from speakertools.backend.company import Trials
from speakertools.backend.faults import shared_faults
from speakertools.backend.pairs import Pairs, products
from speakertools.encoders.embeddings import Embeddings
from speakertools.evaluation.normalisation import cohort_statistics, symmetric_norm
from speakertools.transforms.vector import unit

_BLOCK_VALUES = 1 << 21  # of stored vectors that are widened at a time
_KEPT_VALUES = 1 << 25  # up to this many, they stay widened
_MAX_PEERS = 256  # enrolled speakers that each one is compared with, which is enough for a mean
_COHORT_STATISTICS = 2  # a mean and a deviation
# No fault explains a higher cosine, which takes the same speech. In training, two speakers reached 0.93 at most.
_SAME_SPEECH_COSINES = (0.94, 0.98)


def _cosines(rows: Floats, others: Floats) -> Floats:
    """Of unit vectors. A part that no row has costs nothing."""
    return rows @ others.T if rows.any() else np.zeros((len(rows), len(others)), np.float32)


def neutral_statistics(*shape: int) -> Floats:
    """(..., 2): cohort means of 0 and deviations of 1, which leave a score as it is."""
    return np.tile([0.0, 1.0], (*shape, 1))


def _trials(cosines: Floats, enrolled: Floats, tests: Floats, pairs: Pairs, peer_sums: Floats | None = None) -> Trials:
    """From one part's `side_statistics`."""
    faults = shared_faults(enrolled[:, _COHORT_STATISTICS:], tests[:, _COHORT_STATISTICS:], pairs.by_row)
    faults *= np.interp(cosines, _SAME_SPEECH_COSINES, (1, 0))
    return Trials(symmetric_norm(cosines, *pairs.spread(enrolled, tests)), faults, peer_sums)


@dataclass(frozen=True)
class Side:
    """Embeddings with their `side_statistics`, which cost more than any comparison."""

    embeddings: Embeddings
    statistics: Floats

    @classmethod
    def of(cls, embeddings: Embeddings, backend: "Backend") -> "Side":
        return cls(embeddings, backend.side_statistics(embeddings))

    def __len__(self) -> int:
        return len(self.embeddings)

    def __getitem__(self, rows: slice | Ints | list[int]) -> "Side":
        return Side(self.embeddings[rows], self.statistics[rows])


class Scorer(Protocol):
    """A back end with its speakers enrolled."""

    def scores(self, tests: Embeddings) -> Floats:
        """(tests, enrolled). They are log-likelihood ratios if the back end is calibrated."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_calibrated(self) -> bool: ...

    def side_statistics(self, embeddings: Embeddings) -> Floats:
        """(rows, parts, 2 or more): the mean and deviation against the cohort, and then any vector of faults.

        This is most of the work of enrolling, so a database keeps it.
        """

    def enrol(self, speakers: Embeddings, statistics: Floats) -> Scorer: ...

    def compare(self, enrolled: Side, tests: Side, by_row: bool = False, mutually: bool = False) -> Floats:
        """Scores of `Pairs`, each of which depends on its two rows alone. `mutually`, neither of them is the test."""


@dataclass(frozen=True)
class CosineBackend:
    name: str = "cosine"
    mean: Floats | None = None  # (size), of the unit parts
    cohorts: tuple[Floats, ...] = ()  # for each part, (members, size) of unit length, less the mean
    cohort_top: int = 0  # the nearest members, which normalise a score (adaptive S-norm)
    calibration: Calibration | None = None
    # For each part. Audio that is unlike the whole cohort has a small deviation against it. Without this floor, two
    # such recordings would score high together, whoever speaks in them.
    least_deviations: tuple[float, ...] = ()
    # For each part, (size, k): the directions in which faults move an embedding, scaled by how much is removed
    nuisances: tuple[Floats, ...] = ()

    @property
    def is_calibrated(self) -> bool:
        return self.calibration is not None

    def directions(self, embeddings: Embeddings) -> list[Floats]:
        """Each part, centred, damped and of unit length."""
        parts = embeddings.parts()
        if self.mean is not None:
            pairs = zip(parts, embeddings.slices, strict=True)
            parts = [unit(part - self.mean[place]) * part.any(axis=1, keepdims=True) for part, place in pairs]
        if self.nuisances:
            parts = [unit(part - part @ axes @ axes.T) for part, axes in zip(parts, self.nuisances, strict=True)]
        return parts

    def statistics_of_scores(self, part: int, to_cohort: Floats) -> Floats:
        floor = self.least_deviations[part] if self.least_deviations else 0
        return np.maximum(cohort_statistics(to_cohort, self.cohort_top), [-1, floor])

    def with_floor(self) -> "CosineBackend":
        """The floor is the usual deviation of the cohort's own members against the others."""
        among = (cohort @ cohort.T - 2 * np.eye(len(cohort), dtype=np.float32) for cohort in self.cohorts)
        return replace(
            self,
            least_deviations=tuple(float(np.median(cohort_statistics(each, self.cohort_top)[:, 1])) for each in among),
        )

    def statistics_of(self, directions: list[Floats]) -> Floats:
        if not self.cohorts:
            return neutral_statistics(len(directions[0]), len(directions))
        scores = (_cosines(part, cohort) for part, cohort in zip(directions, self.cohorts, strict=True))
        return np.stack([self.statistics_of_scores(part, each) for part, each in enumerate(scores)], axis=1)

    def blocks(self, embeddings: Embeddings) -> Iterator[Embeddings]:
        """As many rows at a time as can be widened."""
        rows = max(1, _BLOCK_VALUES // max([sum(embeddings.part_sizes), *map(len, self.cohorts)]))
        return (embeddings[at : at + rows] for at in range(0, max(1, len(embeddings)), rows))

    def statistics_with_faults(self, acoustics: Floats, directions: list[Floats]) -> Floats:
        statistics = self.statistics_of(directions)
        if self.calibration is None:
            return statistics
        return np.concatenate([statistics, self.calibration.fault_vectors(acoustics, directions)], 2, dtype="f4")

    def side_statistics(self, embeddings: Embeddings) -> Floats:
        blocks = self.blocks(embeddings)
        return np.concatenate([self.statistics_with_faults(each.acoustics, self.directions(each)) for each in blocks])

    def enrol(self, speakers: Embeddings, statistics: Floats) -> "CosineScorer":
        return CosineScorer(self, speakers, statistics)

    def decide(self, trials: list[Trials], pairs: Pairs) -> Floats:
        if self.calibration is None:
            return np.asarray(np.mean([each.scores for each in trials], axis=0))
        return self.calibration.log_ratios(trials, pairs)

    def compare(self, enrolled: Side, tests: Side, by_row: bool = False, mutually: bool = False) -> Floats:
        pairs, trials = Pairs(enrolled.embeddings, tests.embeddings, by_row), []
        directions = zip(self.directions(pairs.enrolled), self.directions(pairs.tests), strict=True)
        for part, (own, tested) in enumerate(directions):
            statistics = enrolled.statistics[:, part], tests.statistics[:, part]
            trials.append(_trials(products(own, tested, by_row), *statistics, pairs))
        scores = self.decide(trials, pairs)
        if not mutually:
            return scores
        turned = trials if by_row else [Trials(each.scores.T, each.faults.mT) for each in trials]
        back = self.decide(turned, Pairs(pairs.tests, pairs.enrolled, by_row))
        return (scores + (back if by_row else back.T)) / 2


class CosineScorer:
    def __init__(self, backend: CosineBackend, speakers: Embeddings, statistics: Floats) -> None:
        self._backend, self._speakers, self._statistics = backend, speakers, statistics
        self._kept: list[list[Floats]] | None = None
        self._peer_sums: list[Floats] | None = None

    @cached_property
    def _peers(self) -> tuple[Floats, list[Floats]]:
        """Each part's weight for every speaker as a peer, and the two sums of vectors that S-norm needs of them."""
        present = (self._speakers.seconds > 0).T
        chosen = np.arange(len(self._speakers)) % -(-len(self._speakers) // _MAX_PEERS) == 0
        weights = (present & chosen) * (present.sum(axis=1) / np.maximum(1, (present & chosen).sum(axis=1)))[:, None]
        sums: list[Floats] = []
        for part, directions in enumerate(self._backend.directions(self._speakers[np.flatnonzero(chosen)])):
            factors = np.array([weights[part], weights[part] / self._statistics[:, part, 1]], np.float32)
            sums.append(factors[:, chosen] @ directions)
        return weights, sums

    def _sum_over_peers(self, part: int, dots: Floats) -> Floats:
        """S-norm is linear in the cosine, so the sum over all pairs comes from (2, enrolled) products with two sums."""
        weights, (means, deviations) = self._peers[0][part], self._statistics[:, part, :_COHORT_STATISTICS].T
        total = (dots[0] - weights.sum() * means) / deviations + dots[1] - weights @ (means / deviations)
        return np.asarray((total / 2 - weights * (1 - means) / deviations) * (self._speakers.seconds[:, part] > 0))

    def _products(self, vectors: list[Floats]) -> list[Floats]:
        """A large database is widened a block at a time for its first test, and kept so only if there is a second."""
        widened = map(self._backend.directions, self._backend.blocks(self._speakers))
        if self._kept is None and (self._peer_sums is not None or self._speakers.vectors.size <= _KEPT_VALUES):
            self._kept = list(widened)
        blocks = self._kept or widened
        dots = [[part @ enrolled.T for part, enrolled in zip(vectors, block, strict=True)] for block in blocks]
        return [np.hstack(columns) for columns in zip(*dots, strict=True)]

    def trials(self, tests: Embeddings) -> list[Trials]:
        directions = self._backend.directions(tests)
        # Every test goes with the peers' sums, so that the first is rounded like the rest.
        dots = self._products([np.vstack(pair) for pair in zip(directions, self._peers[1], strict=True)])
        if (peer_sums := self._peer_sums) is None:
            self._peer_sums = peer_sums = [self._sum_over_peers(part, each[-2:]) for part, each in enumerate(dots)]
        statistics = self._backend.statistics_with_faults(tests.acoustics, directions)
        pairs = Pairs(self._speakers, tests)
        return [
            _trials(each[:-2], self._statistics[:, part], statistics[:, part], pairs, peer_sums[part])
            for part, each in enumerate(dots)
        ]

    def scores(self, tests: Embeddings) -> Floats:
        return self._backend.decide(self.trials(tests), Pairs(self._speakers, tests))
