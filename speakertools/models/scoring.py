"""Score frames against many GMMs at once: exactly, or on the Gaussians that a UBM selects."""

from collections.abc import Iterator, Sequence

import numpy as np

from speakertools.arrays import Floats, Ints, in_rows
from speakertools.errors import InputError
from speakertools.models.gmm import Gaussians, Gmm, exponentiate, normalise, stack
from speakertools.models.kernels import exponentials
from speakertools.models.ragged import Ragged

_GROUP_GAUSSIANS, _BANK_FRAMES = 1024, 1536  # that are scored at a time
# Densities are taken against that of one broad Gaussian, which spares the search for each model's largest. These put
# them into float32's range of e^-87 to e^88: from 110 below the broad one to 35 above it. Other frames are done again.
_HEADROOM, _FLOOR, _LEAST_SUM, _MOST_SUM = 50.0, -85.0, float(np.exp(-60)), float(np.exp(85))


def members_by_label(labels: Ints) -> Iterator[tuple[int, Ints]]:
    """Each label that occurs, and where."""
    order = np.argsort(labels, kind="stable")
    values, starts = np.unique(labels[order], return_index=True)
    return zip(values.tolist(), np.split(order, starts[1:]), strict=False)


class _Group:
    """Models in falling size."""

    def __init__(self, places: Ints, sizes: Ints, first_rows: Ints) -> None:
        self.places, self.layout = places, Ragged(sizes)  # `places` are theirs in the result
        self.rows = first_rows[self.layout.owners] + self.layout.ranks  # of the bank's table


class GmmBank:
    """Models of any sizes."""

    def __init__(self, gmms: Sequence[Gmm]) -> None:
        self._gaussians, self._sizes = Gaussians(stack(gmms)), np.array([gmm.size for gmm in gmms])
        self._first_rows, self._dim = np.cumsum(self._sizes) - self._sizes, gmms[0].dim
        # The shifted table gives log-densities less `_offset` - |x|^2 / 2.
        self._offset = self._gaussians.scaling.log_jacobian - self._dim * float(np.log(2 * np.pi)) / 2 - _HEADROOM
        self._shifted = self._gaussians.table.copy()
        self._shifted[:, 0] -= self._offset
        self._shifted[:, 1 + self._dim :] += 0.5
        self._all = self._groups(np.arange(len(gmms)))

    def _groups(self, models: Ints) -> list[tuple[_Group, Floats]]:
        """Each with its part of the shifted table."""
        sizes, first_rows = self._sizes[models], self._first_rows[models]
        order = np.argsort(-sizes, kind="stable")
        parts = [order]
        if sizes.sum() > _GROUP_GAUSSIANS:  # the aligner asks once for each utterance
            parts = np.split(order, 1 + np.flatnonzero(np.diff((np.cumsum(sizes[order]) - 1) // _GROUP_GAUSSIANS)))
        groups = (_Group(places, sizes[places], first_rows[places]) for places in parts)
        return [(group, self._shifted[group.rows]) for group in groups]

    def _slowly(self, group: _Group, expanded: Floats) -> Floats:
        peaks = group.layout.reduced(np.maximum, (scores := self._gaussians.table[group.rows] @ expanded.T).copy())
        return np.asarray(
            peaks + np.log(group.layout.reduced(np.add, exponentiate(scores, peaks[group.layout.owners])))
        )

    def _scores(self, group: _Group, shifted: Floats, expanded: Floats) -> Floats:
        if expanded.dtype != np.float32:
            return self._slowly(group, expanded)
        with np.errstate(over="ignore"):
            sums = group.layout.reduced(np.add, exponentials(shifted, expanded.T, _FLOOR))
        is_inside = sums.min() > _LEAST_SUM and sums.max() < _MOST_SUM
        outside = None if is_inside else np.flatnonzero(~((sums > _LEAST_SUM) & (sums < _MOST_SUM)).all(axis=0))
        scores = np.log(sums, out=sums)
        scores += self._offset - expanded.T[1 + self._dim :].sum(axis=0) / 2
        if outside is not None:
            scores[:, outside] = self._slowly(group, expanded[outside])
        return scores

    def frame_scores(self, frames: Floats, models: Ints | None = None) -> Floats:
        """(models, frames) log-likelihoods, of these models or of all."""
        groups, count = (self._all, len(self._sizes)) if models is None else (self._groups(models), len(models))
        result, at = np.empty((count, len(frames)), self._gaussians.dtype), 0
        for expanded in self._gaussians.expanded(frames, _BANK_FRAMES):
            for group, shifted in groups:
                with in_rows():
                    result[group.places, at : at + len(expanded)] = self._scores(group, shifted, expanded)
            at += len(expanded)
        return result

    def mean_scores(self, frames: Floats) -> Floats:
        """Each model's mean log-likelihood per frame."""
        blocks = (self.frame_scores(frames[at : at + _BANK_FRAMES]) for at in range(0, len(frames), _BANK_FRAMES))
        return np.asarray(sum(block.sum(axis=1, dtype=np.float64) for block in blocks) / len(frames))


class RatioScorer:
    """Log-likelihood ratios of models that were adapted from a UBM, on each frame's `top` Gaussians of the UBM."""

    def __init__(self, gmms: Sequence[Gmm], ubm: Gmm, top: int) -> None:
        for gmm in gmms:
            if gmm.means.shape != ubm.means.shape or not np.allclose(gmm.variances, ubm.variances, rtol=1e-4, atol=0):
                raise InputError("the models were not adapted from this UBM; train them with sid-gmm-train --ubm")
        self._top = min(top, ubm.size)
        self._ubm = Gaussians(ubm)
        # (M, 1 + 2D, models + 1), with the UBM last
        tables = [Gaussians(gmm, ubm.scaling).table for gmm in [*gmms, ubm]]
        self._tables = np.stack(tables, axis=2).astype(self._ubm.dtype)

    def mean_scores(self, frames: Floats) -> Floats:
        width = self._tables.shape[2]
        totals = np.zeros(width)
        size = max(64, min(4096, (1 << 22) // (self._top * width)))
        for at in range(0, len(frames), size):
            expanded = self._ubm.scaling.expand(frames[at : at + size], self._ubm.dtype)
            chosen = np.argpartition(expanded @ self._ubm.table.T, -self._top, axis=1)[:, -self._top :]
            scores = np.empty((chosen.size, width), expanded.dtype)
            for gaussian, places in members_by_label(chosen.T.ravel()):
                scores[places] = expanded[places % len(expanded)] @ self._tables[gaussian]
            totals += normalise(scores.reshape(self._top, len(expanded), width)).sum(axis=0, dtype=np.float64)
        return np.asarray((totals[:-1] - totals[-1]) / len(frames))
