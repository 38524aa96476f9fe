"""Dynamic adaptation: adapt every speaker model to each block of a test, then score that block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.models.gmm import BLOCK_FRAMES, Gmm, Scaling, coefficients, normalise, stack
from speakertools.transforms.mllr import Regression, solve_change

_GROUP_VALUES = 1 << 22  # bounds the normal equations of the models that are adapted together
_MIN_VARIANCE_SCALE = 0.05


@dataclass(frozen=True)
class Adaptation:
    period: int  # frames per block
    prior_count: float = 0.0
    classes: int = 1  # regression classes per model
    shared: bool = False  # one transform for all models
    variances: bool = False  # also scale the variances, by one factor per class and dimension
    carry_over: bool = False  # start each block from the last block's models


def regression_classes(gmm: Gmm, count: int) -> Floats:
    """(classes, M) memberships. The heaviest class is halved along its means' main axis until there are enough."""
    if count > gmm.size:
        raise InputError(f"{count} regression classes need as many Gaussians, not {gmm.size}; lower --mllr-classes")
    classes = [np.arange(gmm.size)]
    while len(classes) < count:
        members = classes.pop(int(np.argmax([gmm.weights[each].sum() if len(each) > 1 else -1 for each in classes])))
        centred = gmm.means[members] - gmm.means[members].mean(axis=0)
        ranked = members[np.argsort(centred @ np.linalg.svd(centred, full_matrices=False)[2][0])]
        classes += np.array_split(ranked, 2)
    return np.array([np.isin(np.arange(gmm.size), members) for members in classes], np.float64)


class _ModelGroup:
    """Models as (K, M, ...) arrays in scaled coordinates. Smaller models are padded with Gaussians of no weight."""

    def __init__(self, gmms: Sequence[Gmm], scaling: Scaling, options: Adaptation) -> None:
        self._options = options
        self._scaling = scaling
        scaled = [scaling.apply(gmm) for gmm in gmms]
        shape = len(gmms), max(gmm.size for gmm in gmms)
        self._weights = np.zeros(shape)
        self._means: Floats = np.zeros((*shape, gmms[0].dim))
        self._variances: Floats = np.ones_like(self._means)
        self._classes = np.zeros((options.classes, *shape))
        if options.shared:
            ends = np.cumsum([gmm.size for gmm in gmms])
            classes = np.split(regression_classes(stack(scaled), options.classes), ends[:-1], axis=1)
        else:
            classes = [regression_classes(gmm, options.classes) for gmm in scaled]
        for index, gmm in enumerate(scaled):
            used = index, slice(gmm.size)
            self._weights[used], self._means[used], self._variances[used] = gmm.weights, gmm.means, gmm.variances
            self._classes[:, index, : gmm.size] = classes[index]
        self._prior = options.prior_count * self._weights / (len(gmms) if options.shared else 1)
        self._enrolled = Regression(self._means, self._variances), self._table(self._means, self._variances)

    def _table(self, means: Floats, variances: Floats) -> Floats:
        """(M K, 1 + 2D), Gaussian-major so that scores reduce over their first axis."""
        table = coefficients(self._weights, means, variances).transpose(1, 0, 2)
        return table.astype(np.float32, order="C").reshape(-1, table.shape[2])

    def _scores(self, table: Floats, block: Floats) -> Iterator[tuple[Floats, Floats]]:
        for at in range(0, len(block), BLOCK_FRAMES):
            expanded = block[at : at + BLOCK_FRAMES]
            yield expanded, (table @ expanded.T).reshape(self._weights.shape[1], -1, len(expanded))

    def _moments(self, table: Floats, block: Floats) -> Floats:
        moments = np.zeros(table.shape)
        for expanded, scores in self._scores(table, block):
            flat = scores.reshape(len(table), -1)
            normalise(flat if self._options.shared else scores)  # shared: all models compete for each frame
            moments += flat @ expanded
        return moments.reshape(self._weights.shape[1], -1, table.shape[1]).transpose(1, 0, 2)

    def _pool(self, per_model: Floats) -> Floats:
        return np.asarray(per_model.sum(axis=1, keepdims=True)) if self._options.shared else per_model

    def _adapt(
        self, regression: Regression, means: Floats, variances: Floats, moments: Floats
    ) -> tuple[Floats, Floats]:
        dim = means.shape[2]
        counts, sums, squares = moments[..., :1], moments[..., 1 : 1 + dim], moments[..., 1 + dim :]
        member = self._classes[..., None]  # (classes, K, M, 1)
        class_counts = self._classes * (counts[..., 0] + self._prior)
        targets = regression.targets(member * (sums - counts * means))
        change = solve_change(self._pool(regression.grams(class_counts)), self._pool(targets))
        adapted = means + (member * (regression.extended @ change.mT)).sum(axis=0)
        if not self._options.variances:
            return adapted, variances
        misfit = (squares - 2 * adapted * sums + counts * adapted**2) / variances + self._prior[..., None]
        tiny = 1e-6  # a class without frames keeps its variances
        scale = (self._pool((member * misfit).sum(axis=2)) + tiny) / (
            self._pool(class_counts.sum(axis=2))[..., None] + tiny
        )
        return adapted, variances * (
            1 + (member * (np.maximum(scale, _MIN_VARIANCE_SCALE)[:, :, None] - 1)).sum(axis=0)
        )

    def total_scores(self, frames: Floats) -> Floats:
        totals = np.zeros(len(self._weights))
        means, variances, (regression, table) = self._means, self._variances, self._enrolled
        for at in range(0, len(frames), self._options.period):
            block = self._scaling.expand(frames[at : at + self._options.period])
            adapted = self._adapt(regression, means, variances, self._moments(table, block))
            adapted_table = self._table(*adapted)
            for _, scores in self._scores(adapted_table, block):
                totals += normalise(scores).sum(axis=1, dtype=np.float64)
            if self._options.carry_over:
                means, variances = adapted[0], np.maximum(adapted[1], _MIN_VARIANCE_SCALE * self._variances)
                regression, table = Regression(means, variances), self._table(means, variances)
        return totals


class AdaptiveScorer:
    def __init__(self, gmms: Sequence[Gmm], options: Adaptation) -> None:
        self._period = options.period
        self._scaling = stack(gmms).scaling
        cost = max(options.classes * gmms[0].dim, *(gmm.size for gmm in gmms)) * (gmms[0].dim + 1) ** 2
        size = len(gmms) if options.shared else max(1, min(256, _GROUP_VALUES // cost))
        self._groups = [_ModelGroup(gmms[at : at + size], self._scaling, options) for at in range(0, len(gmms), size)]

    def mean_scores(self, frames: Floats) -> Floats:
        """Each model's mean log-likelihood per frame. As in the paper, the test is shortened to whole blocks."""
        used = len(frames) // self._period * self._period
        if not used:
            raise InputError(f"its {len(frames)} frames are less than a period of {self._period}; lower --mllr-period")
        totals = np.concatenate([group.total_scores(frames[:used]) for group in self._groups])
        return totals / used + self._scaling.log_jacobian
