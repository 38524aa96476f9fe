"""Score frames against many GMMs at once: exactly, or on the Gaussians that a UBM selects."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.errors import InputError
from speakertools.models.gmm import Gaussians, Gmm, exponentiate, normalise, stack

_GROUP_GAUSSIANS = 320  # the scores of one group and one block of frames stay in the cache


def members_by_label(labels: Ints) -> Iterator[tuple[int, Ints]]:
    """Each label that occurs, and where."""
    order = np.argsort(labels, kind="stable")
    values, starts = np.unique(labels[order], return_index=True)
    return zip(values.tolist(), np.split(order, starts[1:]), strict=False)


class GmmBank:
    """Models of any sizes. Those of one size form (M, models, frames) arrays, which reduce over their first axis."""

    def __init__(self, gmms: Sequence[Gmm]) -> None:
        self._count = len(gmms)
        self._groups: list[tuple[Ints, int, slice]] = []  # models, their size, their rows of the table
        first_rows = np.cumsum([0, *(gmm.size for gmm in gmms)])
        rows: list[int] = []
        by_size = sorted(range(len(gmms)), key=lambda index: gmms[index].size)
        for size, same in groupby(by_size, key=lambda index: gmms[index].size):
            indices = np.array(list(same))
            for models in np.array_split(indices, min(len(indices), -(-len(indices) * size // _GROUP_GAUSSIANS))):
                self._groups.append((models, size, slice(len(rows), len(rows) + size * len(models))))
                rows += (first_rows[models] + np.arange(size)[:, None]).ravel().tolist()
        everything = stack(gmms)
        self._gaussians = Gaussians(Gmm(everything.weights[rows], everything.means[rows], everything.variances[rows]))

    def _blocks(self, frames: Floats) -> Iterator[Floats]:
        for expanded in self._gaussians.expanded(frames):
            result = np.empty((self._count, len(expanded)), expanded.dtype)
            for models, size, rows in self._groups:
                scores = (self._gaussians.table[rows] @ expanded.T).reshape(size, len(models), -1)
                peak = scores.max(axis=0)
                result[models] = peak + np.log(exponentiate(scores, peak).sum(axis=0))
            yield result

    def frame_scores(self, frames: Floats) -> Floats:
        """(models, frames) log-likelihoods."""
        return np.hstack(list(self._blocks(frames)))

    def mean_scores(self, frames: Floats) -> Floats:
        """Each model's mean log-likelihood per frame."""
        return np.asarray(sum(block.sum(axis=1, dtype=np.float64) for block in self._blocks(frames)) / len(frames))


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
