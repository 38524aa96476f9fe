"""Which models each test is scored against."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.errors import InputError, some
from speakertools.io.data.scores import parse_trials
from speakertools.io.tables.table import Table
from speakertools.io.tables.text import read_lines

_BLOCK_VALUES = 1 << 20


class TrialPlan:
    """All models for every test, or the pairs of a trial list."""

    def __init__(self, trials: str | None, models: list[str], models_name: str) -> None:
        self.models = tuple(models)
        self._places = {name: place for place, name in enumerate(models)}
        self._name = trials
        self._listed: dict[str, list[str]] = {}
        if trials:
            pairs = parse_trials(trials, read_lines(trials), labelled=False)
            if absent := [name for name in pairs.models if name not in self._places]:
                raise InputError(f"{trials}: the model(s) {some(absent)} are not in {models_name}; train them first")
            for row, column in zip(pairs.rows.tolist(), pairs.columns.tolist(), strict=True):
                self._listed.setdefault(pairs.tests[row], []).append(pairs.models[column])

    def models_for(self, test: str) -> tuple[str, ...]:
        return tuple(self._listed[test]) if self._name else self.models

    def indices(self, names: Sequence[str]) -> list[int]:
        return [self._places[name] for name in names]

    def wanted(self, tests: Table[Floats]) -> Table[Floats]:
        return tests.only(self._listed) if self._name else tests

    def complete(self, scored: Table[tuple[Sequence[str], Floats]]) -> Iterator[tuple[str, Sequence[str], Floats]]:
        """The rows of the score file. At the end, every listed test must have had its turn."""
        waiting = dict.fromkeys(self._listed)
        for test, (names, values) in scored:
            waiting.pop(test, None)
            yield test, names, values
        for test in waiting:
            scored.tally.reject(test, InputError(f"{self._name} lists it, but the table lacks it; add it to the table"))


def in_blocks(score: Callable[[Ints, Ints], Floats], first: Ints, second: Ints, dim: int) -> Floats:
    """The scores of a long list of pairs of rows, with few vectors gathered at a time."""
    size = max(1, _BLOCK_VALUES // dim)
    return np.concatenate([score(first[at : at + size], second[at : at + size]) for at in range(0, len(first), size)])
