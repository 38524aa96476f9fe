"""Score tables of vectors: every test against all speakers, or the pairs of a list."""

from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.embeddings import Embeddings
from speakertools.backend.plda import PldaBackend
from speakertools.backend.protocol import Side
from speakertools.errors import InputError, some
from speakertools.io.data.scores import Scores, kaldi_key, parse_trials, write_pairs, write_scores
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import Map, parse_float, read_lines
from speakertools.pipelines.trials import in_blocks
from speakertools.pipelines.vectors import Prepare, Row, Vectors, as_embeddings
from speakertools.transforms.vector import products

Ready = TypeVar("Ready", Side, Floats)
_MIN_COHORT = 2
_LENGTH_TOLERANCE = 9  # a factor on the mean squared length. Another corpus stays well within it.


class Method(Protocol[Ready]):
    @property
    def part_sizes(self) -> tuple[int, ...] | None: ...

    def speakers(self, names: Sequence[str], groups: Sequence[Sequence[Row]]) -> Ready: ...

    def tests(self, rows: Sequence[Row]) -> Ready: ...

    def against_all(self, speakers: Ready) -> Callable[[Row], Floats]: ...

    def by_row(self, speakers: Ready, tests: Ready) -> Floats: ...


@dataclass(frozen=True)
class ByCosine:
    backend: CosineBackend
    part_sizes: tuple[int, ...] | None = None

    def speakers(self, names: Sequence[str], groups: Sequence[Sequence[Row]]) -> Side:
        embeddings = as_embeddings([row for rows in groups for row in rows], self.part_sizes)
        return Side.of(embeddings.means(np.arange(len(groups)).repeat(list(map(len, groups)))), self.backend)

    def tests(self, rows: Sequence[Row]) -> Side:
        return Side.of(as_embeddings(rows, self.part_sizes), self.backend)

    def against_all(self, speakers: Side) -> Callable[[Row], Floats]:
        scorer = self.backend.enrol(speakers.embeddings, speakers.statistics)
        return lambda row: scorer.scores(as_embeddings([row], self.part_sizes))[0]

    def by_row(self, speakers: Side, tests: Side) -> Floats:
        return self.backend.compare(speakers, tests, by_row=True)[:, 0]


def with_cohort(rspecifier: str, top: int, prepare: Prepare) -> ByCosine:
    """Adaptive S-norm."""
    cohort: Embeddings = as_embeddings([row for _, row in Vectors(rspecifier).read(None, prepare)], None)
    if len(cohort) < _MIN_COHORT:
        raise InputError(f"{rspecifier}: a cohort of one has no spread; use more")
    return ByCosine(replace(CosineBackend(), cohorts=(cohort.vectors,), cohort_top=top), cohort.part_sizes)


@dataclass(frozen=True)
class ByPlda:
    backend: PldaBackend
    num_utts: Map[str] | None = None  # behind each enrolled vector, if that is a mean already

    @property
    def part_sizes(self) -> tuple[int, ...]:
        return (self.backend.input_size,)

    def _count(self, name: str, own: int) -> float:
        if self.num_utts and (count := parse_float(self.num_utts[name], self.num_utts.name)) < 1:
            raise InputError(f"{self.num_utts.name}: key {name}: {count:g} is no number of recordings; give 1 or more")
        return count if self.num_utts else own

    def speakers(self, names: Sequence[str], groups: Sequence[Sequence[Row]]) -> Floats:
        """As in Kaldi's recipes, a speaker's vectors are averaged before anything else."""
        means = np.array(
            [rows[0][0] if len(rows) == 1 else np.mean([row[0] for row in rows], axis=0) for rows in groups]
        )
        vectors, plda = self.backend.prepared(means), self.backend.plda
        ratio = float(np.vecdot(vectors, vectors).mean() / plda.squared_length)
        if self.backend.projection is None and not 1 / _LENGTH_TOLERANCE < ratio < _LENGTH_TOLERANCE:
            remedy = "prepare them as those were, with --centre, --transform and --length-norm"
            raise InputError(
                f"the vectors are {ratio**0.5:.2g} times as long as those that the PLDA was trained on; {remedy}"
            )
        counts = np.array([self._count(name, len(rows)) for name, rows in zip(names, groups, strict=True)], float)
        return _by_blocks(lambda rows: plda.speaker_factors(vectors[rows], counts[rows]), len(vectors))

    def tests(self, rows: Sequence[Row]) -> Floats:
        vectors = self.backend.prepared(np.array([vector for vector, _ in rows]))
        return _by_blocks(lambda own: self.backend.plda.test_factors(vectors[own]), len(vectors))

    def against_all(self, speakers: Floats) -> Callable[[Row], Floats]:
        return lambda row: products(speakers, self.tests([row]), False)[0]

    def by_row(self, speakers: Floats, tests: Floats) -> Floats:
        return products(speakers, tests, True)[:, 0]


def _by_blocks(factors: Callable[[slice], Floats], count: int, rows: int = 4096) -> Floats:
    """So that a large table's temporary arrays stay small."""
    result = np.empty((count, factors(slice(1)).shape[1]))
    for at in range(0, count, rows):
        result[at : at + rows] = factors(slice(at, at + rows))
    return result


def _places(listed: Sequence[str], keys: Collection[str]) -> Ints:
    """-1 for what is not there. A VoxCeleb path also finds the key that Kaldi's recipes make of it."""
    places = {key: place for place, key in enumerate(keys)}
    return np.array([places[name] if name in places else places.get(kaldi_key(name), -1) for name in listed])


def _wanted(names: Sequence[str]) -> set[str]:
    return {*names, *map(kaldi_key, names)}


@dataclass(frozen=True)
class VectorScoring(Generic[Ready]):
    method: Method[Ready]
    enrolled: Vectors
    tested: Vectors
    groups: Map[list[str]] | None
    prepare: Prepare

    def _speakers(self, only: Container[str] | None) -> tuple[list[str], Ready, int]:
        """And the size of their vectors."""
        table = self.enrolled.read(self.method.part_sizes, self.prepare, None if self.groups else only)
        rows = dict(table)
        keys = Table(((key, np.zeros(0)) for key in rows), table.tally)  # `grouped` knows what a missing one does
        members = dict(keys.grouped(self.groups)) if self.groups else {key: [key] for key in rows}
        groups = [[rows[key] for key in own] for own in members.values()]
        return list(members), self.method.speakers(list(members), groups), len(groups[0][0][0])

    def _tests(self, size: int, only: Container[str] | None) -> Table[Row]:
        return self.tested.read(self.method.part_sizes or (size,), self.prepare, only)

    def write_all(self, scores: str) -> Tally:
        names, speakers, size = self._speakers(None)
        score = self.method.against_all(speakers)
        table = self._tests(size, None).map(lambda _, row: score(row))
        write_scores(scores, ((key, names, values) for key, values in table))
        return table.tally

    def write_trials(self, trials: str, scores: str) -> Tally:
        """In the order of the list. Each score depends on its two sides alone."""
        pairs: Scores = parse_trials(trials, read_lines(trials), labelled=False)
        names, speakers, size = self._speakers(_wanted(pairs.models))
        if ((own := _places(pairs.models, names)) < 0).any():
            absent = some([pairs.models[place] for place in np.flatnonzero(own < 0)])
            raise InputError(f"{trials}: the model(s) {absent} are not in {self.enrolled.rspecifier}; add them first")
        rows = dict(table := self._tests(size, _wanted(pairs.tests)))
        tested, tests = _places(pairs.tests, rows), self.method.tests(list(rows.values()))
        del rows
        for place in np.flatnonzero(tested < 0):
            table.tally.reject(
                pairs.tests[place], InputError(f"{trials} lists it, but the table lacks it; add it to the table")
            )
        pairs = pairs.subset(tested[pairs.rows] >= 0)
        values = in_blocks(
            lambda first, second: self.method.by_row(speakers[first], tests[second]),
            own[pairs.columns],
            tested[pairs.rows],
            size,
        )
        write_pairs(scores, pairs.with_values(values))
        return table.tally
