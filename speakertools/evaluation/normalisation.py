"""Put scores on one scale by how each side scores against a cohort of other speakers."""

import numpy as np

from speakertools.arrays import Floats


def cohort_statistics(cohort_scores: Floats, top: int | None) -> Floats:
    """(items, 2): the mean and deviation of each row's `top` highest scores, or of all."""
    if top is not None and top < cohort_scores.shape[1]:
        cohort_scores = np.partition(cohort_scores, -top, axis=1)[:, -top:]
    return np.column_stack([cohort_scores.mean(axis=1), np.maximum(cohort_scores.std(axis=1), 1e-6)])


def standardise(scores: Floats, statistics: Floats) -> Floats:
    """Z-norm with the models' statistics, or T-norm with the tests'."""
    return (scores - statistics[..., 0]) / statistics[..., 1]


def symmetric_norm(scores: Floats, model_statistics: Floats, test_statistics: Floats) -> Floats:
    """S-norm: the mean of Z-norm and T-norm."""
    return (standardise(scores, model_statistics) + standardise(scores, test_statistics)) / 2
