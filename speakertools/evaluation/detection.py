"""Error rates of yes-or-no decisions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speakertools.arrays import Floats, Ints, Mask, seeded
from speakertools.errors import InputError


def require_both_kinds(is_target: Mask) -> None:
    if is_target.all() or not is_target.any():
        raise InputError("the trials are all of one kind; give both targets and non-targets")


@dataclass(frozen=True)
class Costs:
    p_target: float
    c_miss: float = 1.0
    c_fa: float = 1.0

    @property
    def threshold(self) -> float:
        """Bayes's, for log-likelihood ratios."""
        return float(np.log(self.c_fa * (1 - self.p_target) / (self.c_miss * self.p_target)))

    def of(self, misses: Floats, false_alarms: Floats) -> Floats:
        """The detection cost of these rates, as a share of that of always giving one answer."""
        miss_cost, alarm_cost = self.c_miss * self.p_target, self.c_fa * (1 - self.p_target)
        return (miss_cost * misses + alarm_cost * false_alarms) / min(miss_cost, alarm_cost)


@dataclass(frozen=True)
class Detection:
    """The share of the targets and of the non-targets that has each score."""

    levels: Floats  # rising. Equal scores cannot be told apart.
    targets: Floats
    non_targets: Floats

    @classmethod
    def of(cls, scores: Floats, is_target: Mask) -> "Detection":
        require_both_kinds(is_target)
        return cls.of_levels(*np.unique(scores, return_inverse=True), is_target, np.ones(len(scores)))

    @classmethod
    def of_levels(cls, levels: Floats, places: Ints, is_target: Mask, weights: Floats) -> "Detection":
        targets, non_targets = (np.bincount(places, weights * kind) for kind in (is_target, ~is_target))
        return cls(levels, targets / targets.sum(), non_targets / non_targets.sum())

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """Miss and false-alarm rates at every threshold, from accepting all to accepting none."""
        return np.append(0, self.targets.cumsum()), np.append(self.non_targets[::-1].cumsum()[::-1], 0)

    @property
    def equal_error_rate(self) -> float:
        return float(np.interp(0, np.subtract(*self.curve), self.curve[0]))

    def min_dcf(self, costs: Costs) -> float:
        return float(costs.of(*self.curve).min())

    def actual_dcf(self, costs: Costs) -> float:
        return float(costs.of(*self.curve)[np.searchsorted(self.levels, costs.threshold)])

    @property
    def cllr(self) -> float:
        """In bits: what the scores cost as log-likelihood ratios, over all priors (Bruemmer and du Preez, 2006)."""
        nats = self.targets @ np.logaddexp(0, -self.levels) + self.non_targets @ np.logaddexp(0, self.levels)
        return float(nats / (2 * np.log(2)))

    @property
    def min_cllr(self) -> float:
        """After the best calibration that keeps their order."""
        from scipy.optimize import isotonic_regression

        seen = (totals := self.targets + self.non_targets) > 0
        targets, non_targets = self.targets[seen], self.non_targets[seen]
        posteriors = isotonic_regression(targets / totals[seen], weights=totals[seen]).x.clip(1e-300, 1 - 1e-16)
        return float(-(targets @ np.log2(posteriors) + non_targets @ np.log2(1 - posteriors)) / 2)


def resampled_detections(scores: Floats, is_target: Mask, speakers: Ints, count: int) -> Iterator[Detection]:
    """A bootstrap over the (trials, 2) speakers of both sides, since one speaker's trials are alike."""
    (levels, places), rng, size = np.unique(scores, return_inverse=True), seeded(0, "bootstrap"), speakers.max() + 1
    for _ in range(count):
        first, second = rng.multinomial(size, np.full(size, 1 / size))[speakers.T]
        weights = np.where(speakers[:, 0] == speakers[:, 1], first, first * second).astype(float)
        if weights[is_target].any() and weights[~is_target].any():
            yield Detection.of_levels(levels, places, is_target, weights)
