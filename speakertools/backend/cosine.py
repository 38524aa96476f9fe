"""The cosine back end: projection, cosine, normalisation, calibration and shrinkage. Only the cosine is required."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.calibration import Calibration
from speakertools.backend.channel.model import ChannelModel, shared_channel
from speakertools.backend.channel.shrinkage import MildShrinkage, shrink
from speakertools.backend.embeddings import Embeddings
from speakertools.backend.in_set import Trials
from speakertools.backend.pairs import Pairs
from speakertools.backend.protocol import Side
from speakertools.evaluation.normalisation import cohort_statistics, symmetric_norm
from speakertools.transforms.vector import products, unit

_BLOCK_VALUES = 1 << 21  # of stored vectors that are widened at a time
_KEPT_VALUES = 1 << 25  # up to this many, they stay widened
_MAX_IN_SET = 256  # enrolled speakers that each one is compared with, which is enough for a mean
_COHORT_STATISTICS = 2  # a mean and a deviation
# No channel explains a higher cosine, which takes the same speech. In training, two speakers reached 0.93 at most.
_SAME_SPEECH_COSINES = (0.94, 0.98)


def _cosines(rows: Floats, others: Floats) -> Floats:
    """Of unit vectors. A part that no row has costs nothing."""
    return rows @ others.T if rows.any() else np.zeros((len(rows), len(others)), np.float32)


def neutral_statistics(*shape: int) -> Floats:
    """(..., 2): cohort means of 0 and deviations of 1, which leave a score as it is."""
    return np.tile([0.0, 1.0], (*shape, 1))


def _trials(
    cosines: Floats, enrolled: Floats, tests: Floats, pairs: Pairs, in_set_sums: Floats | None = None
) -> Trials:
    """The normalised scores and what both channels share, from one part's `side_statistics`."""
    shared = np.array(shared_channel(enrolled[:, _COHORT_STATISTICS:], tests[:, _COHORT_STATISTICS:], pairs.by_row))
    shared *= np.interp(cosines, _SAME_SPEECH_COSINES, (1, 0))
    return Trials(symmetric_norm(cosines, *pairs.spread(enrolled, tests)), shared[0], shared[1], in_set_sums)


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
    # For each part, (size, k): the directions in which channels move an embedding, scaled by how much is removed
    nuisances: tuple[Floats, ...] = ()
    channel_models: tuple[ChannelModel, ...] = ()  # for each part, or none
    shrinkages: tuple[MildShrinkage, ...] = ()  # likewise

    @property
    def is_calibrated(self) -> bool:
        return self.calibration is not None

    def directions(self, embeddings: Embeddings) -> list[Floats]:
        """Each part, centred, after the nuisance projection (NAP), and of unit length."""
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

    def channel_vectors(self, acoustics: Floats, directions: list[Floats]) -> Floats:
        """(rows, parts, size), for `shared_channel`."""
        vectors = [model(acoustics, part) for model, part in zip(self.channel_models, directions, strict=False)]
        return np.stack(vectors, axis=1) if vectors else np.zeros((len(acoustics), len(directions), 0), np.float32)

    def statistics_with_channel(self, acoustics: Floats, directions: list[Floats]) -> Floats:
        statistics = self.statistics_of(directions)
        if self.calibration is None:
            return statistics
        return np.concatenate([statistics, self.channel_vectors(acoustics, directions)], 2, dtype="f4")

    def side_statistics(self, embeddings: Embeddings) -> Floats:
        blocks = self.blocks(embeddings)
        return np.concatenate([self.statistics_with_channel(each.acoustics, self.directions(each)) for each in blocks])

    def enrol(self, speakers: Embeddings, statistics: Floats) -> "CosineScorer":
        return CosineScorer(self, speakers, statistics)

    def decide(self, trials: list[Trials], pairs: Pairs) -> Floats:
        """From each part's normalised scores: calibration, shrinkage, and then one ratio for all parts."""
        if (calibration := self.calibration) is None:
            return np.asarray(np.mean([each.scores for each in trials], axis=0))

        def ratios_of(part: int) -> Floats:
            cohort = pairs.cohort(part, trials[part])
            ratios = calibration.log_ratios(part, trials[part], pairs, cohort)
            return shrink(ratios, trials[part], cohort, self.shrinkages[part] if self.shrinkages else None)

        return calibration.bounded(pairs.fused(ratios_of))

    def compare(self, enrolled: Side, tests: Side, by_row: bool = False, mutually: bool = False) -> Floats:
        pairs, trials = Pairs(enrolled.embeddings, tests.embeddings, by_row), []
        directions = zip(self.directions(pairs.enrolled), self.directions(pairs.tests), strict=True)
        for part, (own, tested) in enumerate(directions):
            statistics = enrolled.statistics[:, part], tests.statistics[:, part]
            trials.append(_trials(products(own, tested, by_row), *statistics, pairs))
        scores = self.decide(trials, pairs)
        if not mutually:
            return scores
        turned = trials if by_row else [each.turned() for each in trials]
        back = self.decide(turned, Pairs(pairs.tests, pairs.enrolled, by_row))
        return (scores + (back if by_row else back.T)) / 2


class CosineScorer:
    def __init__(self, backend: CosineBackend, speakers: Embeddings, statistics: Floats) -> None:
        self._backend, self._speakers, self._statistics = backend, speakers, statistics
        self._kept: list[list[Floats]] | None = None
        self._in_set_sums: list[Floats] | None = None

    @cached_property
    def _in_set(self) -> tuple[Floats, list[Floats]]:
        """For each part: every speaker's weight in the in-set cohort, and the two sums of vectors that S-norm needs."""
        present = (self._speakers.seconds > 0).T
        chosen = np.arange(len(self._speakers)) % -(-len(self._speakers) // _MAX_IN_SET) == 0
        weights = (present & chosen) * (present.sum(axis=1) / np.maximum(1, (present & chosen).sum(axis=1)))[:, None]
        sums: list[Floats] = []
        for part, directions in enumerate(self._backend.directions(self._speakers[np.flatnonzero(chosen)])):
            factors = np.array([weights[part], weights[part] / self._statistics[:, part, 1]], np.float32)
            sums.append(factors[:, chosen] @ directions)
        return weights, sums

    def _sum_over_in_set(self, part: int, dots: Floats) -> Floats:
        """S-norm is linear in the cosine, so the sum over all pairs comes from (2, enrolled) products with two sums."""
        weights, (means, deviations) = self._in_set[0][part], self._statistics[:, part, :_COHORT_STATISTICS].T
        total = (dots[0] - weights.sum() * means) / deviations + dots[1] - weights @ (means / deviations)
        return np.asarray((total / 2 - weights * (1 - means) / deviations) * (self._speakers.seconds[:, part] > 0))

    def _products(self, vectors: list[Floats]) -> list[Floats]:
        """A large database is widened a block at a time for its first test, and kept so only if there is a second."""
        widened = map(self._backend.directions, self._backend.blocks(self._speakers))
        if self._kept is None and (self._in_set_sums is not None or self._speakers.vectors.size <= _KEPT_VALUES):
            self._kept = list(widened)
        blocks = self._kept or widened
        dots = [[part @ enrolled.T for part, enrolled in zip(vectors, block, strict=True)] for block in blocks]
        return [np.hstack(columns) for columns in zip(*dots, strict=True)]

    def trials(self, tests: Embeddings) -> list[Trials]:
        directions = self._backend.directions(tests)
        # Every test goes with the cohort's sums, so that the first is rounded like the rest.
        dots = self._products([np.vstack(pair) for pair in zip(directions, self._in_set[1], strict=True)])
        if (in_set_sums := self._in_set_sums) is None:
            self._in_set_sums = in_set_sums = [self._sum_over_in_set(part, each[-2:]) for part, each in enumerate(dots)]
        statistics = self._backend.statistics_with_channel(tests.acoustics, directions)
        pairs = Pairs(self._speakers, tests)
        return [
            _trials(each[:-2], self._statistics[:, part], statistics[:, part], pairs, in_set_sums[part])
            for part, each in enumerate(dots)
        ]

    def scores(self, tests: Embeddings) -> Floats:
        return self._backend.decide(self.trials(tests), Pairs(self._speakers, tests))
