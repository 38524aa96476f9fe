"""Score files (`model test score`) and Kaldi's trial lists (`model test target|nontarget`)."""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.errors import InputError, some
from speakertools.io.tables.streams import marking_failure, open_output
from speakertools.io.tables.text import Map, parse_float, read_lines, read_map

_LABELS = {"target": 1.0, "nontarget": 0.0}


@dataclass(frozen=True)
class Scores:
    """One value for each of some (model, test) pairs, in the file's order."""

    name: str
    models: list[str]
    tests: list[str]
    rows: Ints  # per pair: its index in `tests`
    columns: Ints  # per pair: its index in `models`
    values: Floats

    def pair(self, index: int) -> str:
        return f"{self.models[self.columns[index]]} {self.tests[self.rows[index]]}"

    def with_values(self, values: Floats) -> "Scores":
        return replace(self, values=values)

    def values_for(self, wanted: "Scores") -> Floats:
        """The values of the other table's pairs, in its order. None may be missing."""
        rows, columns = (
            _positions(self.tests, wanted.tests)[wanted.rows],
            _positions(self.models, wanted.models)[wanted.columns],
        )
        codes = self.rows * len(self.models) + self.columns
        order = np.argsort(codes)
        found = order[np.searchsorted(codes[order], rows * len(self.models) + columns).clip(max=len(codes) - 1)]
        missing = np.flatnonzero((self.rows[found] != rows) | (self.columns[found] != columns))
        if len(missing):
            count = f"{len(missing)} trial(s) of {wanted.name}"
            raise InputError(
                f"{self.name} has no score for {count}, such as '{wanted.pair(missing[0])}'; score them all"
            )
        return np.asarray(self.values[found])

    def matrix(self, tests: Sequence[str], models: Sequence[str]) -> Floats:
        """(tests, models), complete."""
        if len(tests) * len(models) > 2 * len(self.values) + 1000:  # before a sparse list asks for a huge grid
            size = f"{len(self.values)} scores, not {len(tests)} tests x {len(models)} models"
            raise InputError(f"{self.name} has {size}; score every test against every model")
        rows, columns = np.divmod(np.arange(len(tests) * len(models)), len(models))
        grid = Scores("the tests and models", list(models), list(tests), rows, columns, np.zeros(0))
        return self.values_for(grid).reshape(len(tests), len(models))


def _positions(known: Sequence[str], names: Sequence[str]) -> Ints:
    index = {name: place for place, name in enumerate(known)}
    return np.array([index.get(name, -1) for name in names], np.int64)


def _collect(name: str, pairs: Iterable[tuple[str, str, float]]) -> Scores:
    models: dict[str, int] = {}
    tests: dict[str, int] = {}
    rows, columns, values = array("q"), array("q"), array("d")
    for model, test, value in pairs:
        columns.append(models.setdefault(model, len(models)))
        rows.append(tests.setdefault(test, len(tests)))
        values.append(value)
    if not values:
        raise InputError(f"{name}: the table is empty; check the step that made it")
    scores = Scores(name, list(models), list(tests), np.array(rows), np.array(columns), np.array(values))
    _, first, counts = np.unique(scores.rows * len(models) + scores.columns, return_index=True, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"{name}: the trial '{scores.pair(first[counts.argmax()])}' stands twice; keep one line")
    return scores


def read_scores(*names: Path | str) -> Scores:
    """Read one file, or the parts that several jobs wrote."""

    def pairs() -> Iterable[tuple[str, str, float]]:
        for name in names:
            for number, line in read_lines(name):
                fields = line.split()
                if len(fields) != 3:
                    raise InputError(f"{name}, line {number}: expected 'model test score', found {line[:60]!r}")
                yield fields[0], fields[1], parse_float(fields[2], f"{name}, line {number}")

    return _collect(str(names[0]), pairs())


def parse_trials(name: Path | str, lines: Iterable[tuple[int, str]], labelled: bool = True) -> Scores:
    """Trials, with the value 1 for a target and 0 for a non-target. Unless `labelled`, labels are not kept."""

    def pairs() -> Iterable[tuple[str, str, float]]:
        for number, line in lines:
            fields = line.split()
            if not (len(fields) == 3 and fields[2].lower() in _LABELS) and (labelled or len(fields) != 2):
                raise InputError(f"{name}, line {number}: expected 'model test target|nontarget', found {line[:60]!r}")
            yield fields[0], fields[1], _LABELS[fields[2].lower()] if labelled else math.nan

    return _collect(str(name), pairs())


def read_truth(name: Path | str) -> Map[str] | Scores:
    """The truth about tests: an utt2spk, or a trial list, which has three fields."""
    lines = list(read_lines(name))
    if lines and len(lines[0][1].split()) == 3:
        return parse_trials(name, lines)
    return read_map(name, lines=lines)


def write_scores(name: str, rows: Iterable[tuple[str, Sequence[str], Floats]]) -> None:
    """Write each test's scores against its models."""
    with open_output(name) as stream, marking_failure(stream, name):
        for test, models, values in rows:
            if not np.isfinite(values).all():
                raise InputError(
                    f"key {test}: its scores are not finite; check that features and models belong together"
                )
            stream.write(
                "".join(
                    f"{model} {test} {value:.9g}\n" for model, value in zip(models, values.tolist(), strict=True)
                ).encode()
            )


def rows_of(scores: Scores) -> Iterable[tuple[str, Sequence[str], Floats]]:
    """The pairs in their order, as `write_scores` takes them."""
    starts = np.flatnonzero(np.diff(scores.rows, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(scores.rows)], strict=True):
        models = [scores.models[column] for column in scores.columns[start:stop].tolist()]
        yield scores.tests[scores.rows[start]], models, scores.values[start:stop]


def read_systems(names: Sequence[str]) -> tuple[Scores, Floats]:
    """Several files of the same trials: the first, and all values as (trials, systems)."""
    first, *others = systems = [read_scores(name) for name in names]
    for other in others:
        first.values_for(other)
    return first, np.column_stack([system.values_for(first) for system in systems])


def as_trials(truth: Map[str] | Scores, scores: Scores) -> Scores:
    """A trial list as it is; for an utt2spk, the scored pairs with their labels."""
    if isinstance(truth, Scores):
        return truth
    speakers = _positions(scores.models, [truth[test] for test in scores.tests])
    return scores.with_values((speakers[scores.rows] == scores.columns).astype(float))


def closed_set(utt2spk: Map[str], scores: Scores) -> tuple[list[str], Ints, Floats]:
    """The models in order, each test's true model, and the (tests, models) scores, with the tests in order."""
    if unlabelled := [test for test in scores.tests if test not in utt2spk]:
        raise InputError(
            f"{utt2spk.name} has no line for {some(unlabelled)} of {scores.name}; give these tests' utt2spk"
        )
    if unscored := sorted(utt2spk.keys() - set(scores.tests)):
        raise InputError(f"{scores.name} has no scores for {some(unscored)} of {utt2spk.name}; score every test")
    if strangers := sorted(set(utt2spk.values()) - set(scores.models)):
        remedy = "enrol them, or evaluate with a trial list"
        raise InputError(f"{scores.name} has no model for the speaker(s) {some(strangers)} of {utt2spk.name}; {remedy}")
    tests, models = sorted(utt2spk), sorted(scores.models)
    return models, _positions(models, [utt2spk[test] for test in tests]), scores.matrix(tests, models)
