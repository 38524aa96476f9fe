"""What a match is worth where both sides share a channel, whose effect on the score is only estimated.

Shrinkage takes away evidence for a name. It adds none for `unknown`, as a lower score would.
"""

from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.in_set import InSetCohort, Trials

# A stored back end does not hold these values, so a change to any of them changes the answers of every database.
EXCESS_FACTOR = 1.5  # times the in-set cohort's bias, which the estimate for one more speaker seldom passes
_GROSS_BIAS_RANGE = (5.0, 8.0)  # past any room's. There the estimates of two trainings can differ by half.
# From what one in ten clean sessions has, to what channels had that raised a score far more than was estimated.
_OUT_OF_DOMAIN_RANGE = (0.6, 0.95)
_MOST_OUT_OF_DOMAIN, _IN_SET_SHARE = 2.0, 0.8  # so that names are still given where all share one channel
_MOST_SHRINKAGE = 0.97  # under 1, to keep the order
_TARGET_LOG_ODDS = -1.0  # of a name against a stranger, toward which ratios shrink


@dataclass(frozen=True)
class MildShrinkage:
    """A milder channel also blurs voices, and a new one raises scores more than is estimated. So a name takes more."""

    start: float  # the bias of a test's best match from which it grows
    end: float
    most: float  # the share of the evidence that is then taken
    in_set_share: float = 0  # of the in-set cohort's bias, which is taken off first


def _shrunk(ratios: Floats, share: Floats, cohort: InSetCohort) -> Floats:
    return np.asarray(ratios - share * np.maximum(0, ratios - np.log(1 + cohort.count) - _TARGET_LOG_ODDS))


def shrink(ratios: Floats, trials: Trials, cohort: InSetCohort, mild: MildShrinkage | None) -> Floats:
    """Under a gross or an unknown channel a match may lead, but gives no name. Then all of a test's shrink alike."""
    unknown = np.minimum(trials.out_of_domain, _MOST_OUT_OF_DOMAIN)
    lone_bias = cohort.levelled(trials.bias) - EXCESS_FACTOR * cohort.mean(trials.bias)
    lone_unknown = cohort.levelled(unknown) - _IN_SET_SHARE * cohort.mean(unknown)
    for_bias = np.interp(lone_bias, _GROSS_BIAS_RANGE, (0, _MOST_SHRINKAGE))
    for_unknown = np.interp(lone_unknown, _OUT_OF_DOMAIN_RANGE, (0, _MOST_SHRINKAGE))
    ratios = _shrunk(ratios, np.maximum(for_bias, for_unknown), cohort)
    if mild is None:
        return ratios
    bias = cohort.of_leader(trials.bias - mild.in_set_share * cohort.mean(trials.bias), ratios)
    return _shrunk(ratios, np.interp(bias, (mild.start, mild.end), (0, mild.most)), cohort)
