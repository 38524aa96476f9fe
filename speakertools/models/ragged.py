"""Reduce groups of different sizes with a few whole-array operations."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

import numpy as np

from speakertools.arrays import Array, Ints


class Ragged:
    """The groups stand in falling size. Rows hold each one's first member, then the second of all that have one..."""

    def __init__(self, sizes: Ints) -> None:
        self.ranks, self.owners = np.nonzero(np.arange(sizes[0])[:, None] < sizes)  # of each row
        self._runs, at = [], 0  # of ranks that as many groups have
        for width, same in groupby(np.bincount(self.ranks).tolist()):
            count = len(list(same))
            self._runs.append((slice(at, at := at + count * width), count, width))

    def steps(self, function: np.ufunc, rows: Array) -> tuple[list[Callable[[], object]], Array]:
        """Calls that reduce `rows` within itself, and the slice of it that then has one row for each group."""
        steps: list[Callable[[], object]] = []
        for place, count, width in self._runs:
            run, total = rows[place].reshape(count, width, *rows.shape[1:]), rows[:width]
            if count > 2:
                steps.append(lambda run=run: np.copyto(run[0], function.reduce(run)))  # type: ignore[misc]
            elif count == 2:
                steps.append(partial(function, run[0], run[1], out=run[0]))
            if place.start:
                steps.append(partial(function, total, run[0], out=total))
        return steps, rows[: self._runs[0][2]]

    def reduced(self, function: np.ufunc, rows: Array) -> Array:
        """It overwrites `rows`."""
        steps, result = self.steps(function, rows)
        for step in steps:
            step()
        return result
