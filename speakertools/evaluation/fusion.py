"""Join the scores of several systems, or of a speaker's several models."""

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.evaluation.detection import require_both_kinds

POOLINGS = ("max", "mean")
_PENALTY = 1e-5  # keeps the weights finite when the training scores separate perfectly
_GRADIENT_LEFT = 1e-9  # where the fit stops: the weights are then within 1e-6 of the best


def joint_scores(mfcc: Floats, emc: Floats, alpha: float) -> Floats:
    """Equation 6 of the eigen-MLLR paper, in the log domain."""
    return (1 - alpha) * mfcc + alpha * emc


def standardised_by_test(values: Floats, tests: Ints) -> Floats:
    """Each test's scores at a mean of 0 and a deviation of 1, which gives systems one scale. Tests count from 0."""
    centred = values - pool(values, tests, "mean")[tests]
    return np.asarray(centred / np.maximum(np.sqrt(pool(centred**2, tests, "mean")), 1e-12)[tests])


def pool(values: Floats, groups: Ints, method: str) -> Floats:
    """One value for each of the groups 0, 1, 2..."""
    if method == "mean":
        return np.bincount(groups, values) / np.bincount(groups)
    best = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(best, groups, values)
    return best


def train_fusion(
    scores: Floats, is_target: Mask, p_target: float = 0.5, importance: Floats | None = None, penalty: float = _PENALTY
) -> Floats:
    """Weights and a final offset that turn (trials, systems) scores into log-likelihood ratios.

    Logistic regression with targets and non-targets weighted to the prior `p_target`.
    `importance` weights the trials within each kind.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    require_both_kinds(is_target)
    centre, deviation = scores.mean(axis=0), scores.std(axis=0)
    deviation[deviation <= 1e-9 * np.abs(scores).max(axis=0)] = 1  # a constant, but for rounding
    inputs = np.column_stack([(scores - centre) / deviation, np.ones(len(scores))])
    counts = np.ones(len(scores)) if importance is None else importance
    shares = counts * np.where(is_target, p_target / counts[is_target].sum(), (1 - p_target) / counts[~is_target].sum())
    signs, prior = np.where(is_target, 1, -1), np.log(p_target / (1 - p_target))

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        margins = signs * (inputs @ weights + prior)
        loss = shares @ np.logaddexp(0, -margins) + penalty / 2 * weights @ weights
        return loss, penalty * weights - inputs.T @ (shares * signs * expit(-margins))

    def hessian(weights: Floats) -> Floats:
        posteriors = expit(inputs @ weights + prior)
        return np.asarray(
            (inputs.T * (shares * posteriors * (1 - posteriors))) @ inputs + penalty * np.eye(len(weights))
        )

    start = np.zeros(inputs.shape[1])
    weights = minimize(loss_and_gradient, start, jac=True, hess=hessian, method="trust-exact", tol=_GRADIENT_LEFT).x
    slopes = weights[:-1] / deviation
    return np.append(slopes, weights[-1] - slopes @ centre)
