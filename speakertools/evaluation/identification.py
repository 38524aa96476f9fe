"""Closed-set error rates, their intervals, and the choice of settings on held-out speakers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from speakertools.arrays import Floats, Ints, Mask, seeded

Setting = TypeVar("Setting")
_RESAMPLES = 2000


def ranks(scores: Floats, truth: Ints) -> Ints:
    """The true speaker's place, from 1, in each row of (tests, models). A tie counts against it."""
    return np.asarray((scores >= scores[np.arange(len(truth)), truth, None]).sum(axis=1))


@dataclass(frozen=True)
class Interval:
    """A figure, usually in per cent, with its 95% interval."""

    value: float
    low: float
    high: float
    decimals: int = 1  # that people are shown

    def complement(self) -> "Interval":
        return Interval(100 - self.value, 100 - self.high, 100 - self.low)


@dataclass(frozen=True)
class Trials:
    """The true speaker of each test. One speaker's tests are alike and may overlap, so intervals resample speakers."""

    truth: Ints

    def wrong(self, scores: Floats) -> Mask:
        return ranks(scores, self.truth) > 1

    @cached_property
    def _speakers(self) -> Ints:
        return np.unique(self.truth, return_inverse=True)[1]

    def _resampled_sums(self, values: Floats | Mask) -> Floats:
        totals = np.bincount(self._speakers, values)
        rng = seeded(0, "bootstrap")  # the same draws for every call, so that systems are compared in pairs
        parts = [
            totals[rng.integers(len(totals), size=(100, len(totals)))].sum(axis=1) for _ in range(_RESAMPLES // 100)
        ]
        return np.concatenate(parts)

    def rate(self, wrong: Mask) -> Interval:
        low, high = np.percentile(self._resampled_sums(wrong) / self._resampled_sums(np.ones(len(wrong))), [2.5, 97.5])
        # Where all speakers agree, resampling shows no spread. The rule of three then bounds the rate.
        margin = min(1, 3 / len(wrong))
        low, high = (low, high) if wrong.any() else (0, margin)
        return Interval(100 * float(wrong.mean()), 100 * (1 - margin if wrong.all() else low), 100 * high)

    def reduction(self, baseline: Mask, wrong: Mask) -> Interval | None:
        """How many fewer errors than the baseline, or `None` if that made none."""
        if not baseline.any():
            return None
        before, after = self._resampled_sums(baseline), self._resampled_sums(wrong)
        low, high = np.percentile(1 - after[before > 0] / before[before > 0], [2.5, 97.5])
        if not wrong.any():  # resampling shows no spread, so the rule of three bounds the errors
            low = max(0, 1 - 3 / baseline.sum())
        return Interval(100 * float(1 - wrong.sum() / baseline.sum()), 100 * low, 100 * high)

    def halves(self) -> tuple[Mask, Mask]:
        """The tests of two seeded halves of the speakers."""
        first = seeded(0, "halves").permutation(int(self._speakers.max()) + 1)[self._speakers] % 2 == 0
        return first, ~first


def best_setting(wrong: Mapping[Setting, Mask], among: Mask | slice = slice(None)) -> Setting:
    """The setting with the fewest errors on some tests. The first wins a tie."""
    return min(wrong, key=lambda setting: wrong[setting][among].sum())


def cross_validate(trials: Trials, wrong: Mapping[Setting, Mask]) -> tuple[list[Setting], Mask]:
    """Choose on each half of the speakers and apply to the other: both choices, and the errors that follow."""
    first, second = trials.halves()
    choices = [best_setting(wrong, first), best_setting(wrong, second)]
    return choices, np.where(second, wrong[choices[0]], wrong[choices[1]])
