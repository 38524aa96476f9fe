"""Score files (`model test score`), and trial lists in Kaldi's and VoxCeleb's forms."""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.errors import InputError, some
from speakertools.io.tables.streams import marking_failure, open_output
from speakertools.io.tables.text import Map, parse_float, read_lines, read_map

_LABELS = {"target": 1.0, "nontarget": 0.0}
_DIGITS = {"1": 1.0, "0": 0.0}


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

    def subset(self, kept: Mask) -> "Scores":
        return replace(self, rows=self.rows[kept], columns=self.columns[kept], values=self.values[kept])

    def values_for(self, wanted: "Scores") -> Floats:
        """The values of the other table's pairs, in its order. None may be missing."""
        rows = _positions(self.tests, wanted.tests)[wanted.rows]
        columns = _positions(self.models, wanted.models)[wanted.columns]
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


def _collect(name: str, pairs: Iterable[tuple[str, str, float]], allow_repeats: bool = False) -> Scores:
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
    _, first, places = np.unique(scores.rows * len(models) + scores.columns, return_index=True, return_inverse=True)
    is_repeat = first[places] != np.arange(len(places))
    if len(
        bad := np.flatnonzero(abs(scores.values - scores.values[first[places]]) > 0 if allow_repeats else is_repeat)
    ):
        raise InputError(f"{name}: the trial '{scores.pair(bad[0])}' stands twice; keep one line")
    return scores.subset(~is_repeat) if allow_repeats else scores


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


def kaldi_key(path: str) -> str:
    """What Kaldi's recipes call a file of VoxCeleb's: id10270/x6uYqmx31kE/00001.wav is id10270-x6uYqmx31kE-00001."""
    return path.removesuffix(".wav").removesuffix(".m4a").replace("/", "-")


def _label_field(name: Path | str, lines: list[tuple[int, str]]) -> int | None:
    """Where the labels stand if they are 1 and 0. The whole list decides, since a key may be a digit too."""
    if not lines or len(fields := lines[0][1].split()) != 3 or fields[2].lower() in _LABELS:
        return None
    possible = [place for place in (0, -1) if fields[place] in _DIGITS]
    if (
        len(possible) == 2
        and len(possible := [at for at in possible if all(line.split()[at] in _DIGITS for _, line in lines)]) != 1
    ):
        raise InputError(f"{name}: the first or the last field may be the label; write 'model test target|nontarget'")
    return possible[0] if possible else None


def parse_trials(name: Path | str, lines: Iterable[tuple[int, str]], labelled: bool = True) -> Scores:
    """Trials, with the value 1 for a target and 0 for a non-target. Unless `labelled`, labels are not kept.

    Lists in VoxCeleb's form are drawn at random, so a trial may stand twice in them. It counts once.
    """
    place = _label_field(name, lines := list(lines))
    labels = _LABELS if place is None else _DIGITS
    form = {None: "model test target|nontarget", 0: "1|0 first second", -1: "model test 1|0"}[place]

    def pairs() -> Iterable[tuple[str, str, float]]:
        for number, line in lines:
            fields = line.split()
            label = labels.get(fields.pop(-1 if place is None else place).lower()) if len(fields) == 3 else math.nan
            if label is None or len(fields) != 2 or (math.isnan(label) and (labelled or place is not None)):
                raise InputError(f"{name}, line {number}: expected '{form}', found {line[:60]!r}")
            yield fields[0], fields[1], label if labelled else math.nan

    return _collect(str(name), pairs(), allow_repeats=place == 0)


def parse_truth(name: Path | str, lines: list[tuple[int, str]]) -> Map[str] | Scores:
    """The truth about tests: an utt2spk, or a trial list, which has three fields."""
    if lines and len(lines[0][1].split()) == 3:
        return parse_trials(name, lines)
    return read_map(name, lines=lines)


def read_truth(name: Path | str) -> Map[str] | Scores:
    return parse_truth(name, list(read_lines(name)))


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


def write_pairs(name: str, scores: Scores) -> None:
    """In their order."""
    if len(bad := np.flatnonzero(~np.isfinite(scores.values))):
        raise InputError(f"the score of '{scores.pair(bad[0])}' is not finite; check that the inputs belong together")
    triples = zip(scores.columns.tolist(), scores.rows.tolist(), scores.values.tolist(), strict=True)
    with open_output(name) as stream, marking_failure(stream, name):
        stream.writelines(
            f"{scores.models[column]} {scores.tests[row]} {value:.9g}\n".encode() for column, row, value in triples
        )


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
