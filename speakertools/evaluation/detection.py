"""Error rates of yes-or-no decisions."""

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.errors import InputError


def require_both_kinds(is_target: Mask) -> None:
    if is_target.all() or not is_target.any():
        raise InputError("the trials are all of one kind; give both targets and non-targets")


def error_curve(scores: Floats, is_target: Mask) -> tuple[Floats, Floats]:
    """Miss and false-alarm rates at every threshold, from accepting all to accepting none."""
    require_both_kinds(is_target)
    _, levels = np.unique(scores, return_inverse=True)  # equal scores cannot be told apart
    targets, others = np.bincount(levels, is_target), np.bincount(levels, ~is_target)
    return np.append(0, targets.cumsum()) / targets.sum(), 1 - np.append(0, others.cumsum()) / others.sum()


def equal_error_rate(misses: Floats, false_alarms: Floats) -> float:
    return float(np.interp(0, misses - false_alarms, misses))


def min_dcf(misses: Floats, false_alarms: Floats, p_target: float, c_miss: float = 1, c_fa: float = 1) -> float:
    """The least detection cost, as a share of the cost of always giving one answer."""
    miss_cost, alarm_cost = c_miss * p_target, c_fa * (1 - p_target)
    return float((miss_cost * misses + alarm_cost * false_alarms).min() / min(miss_cost, alarm_cost))
