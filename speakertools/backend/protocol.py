"""What a back end is."""

from dataclasses import dataclass
from typing import Protocol

from speakertools.arrays import Floats, Ints
from speakertools.backend.embeddings import Embeddings


@dataclass(frozen=True)
class Side:
    """Embeddings with their `side_statistics`, which cost more than any comparison."""

    embeddings: Embeddings
    statistics: Floats

    @classmethod
    def of(cls, embeddings: Embeddings, backend: "Backend") -> "Side":
        return cls(embeddings, backend.side_statistics(embeddings))

    def __len__(self) -> int:
        return len(self.embeddings)

    def __getitem__(self, rows: slice | Ints | list[int]) -> "Side":
        return Side(self.embeddings[rows], self.statistics[rows])


class Scorer(Protocol):
    """A back end with its speakers enrolled."""

    def scores(self, tests: Embeddings) -> Floats:
        """(tests, enrolled). They are log-likelihood ratios if the back end is calibrated."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_calibrated(self) -> bool: ...

    def side_statistics(self, embeddings: Embeddings) -> Floats:
        """(rows, parts, 2 or more): the mean and deviation against the cohort, and then any channel vectors.

        This is most of the work of enrolling, so a database keeps it.
        """

    def enrol(self, speakers: Embeddings, statistics: Floats) -> Scorer: ...

    def compare(self, enrolled: Side, tests: Side, by_row: bool = False, mutually: bool = False) -> Floats:
        """Scores of `Pairs`, each of which depends on its two rows alone. `mutually`, neither of them is the test."""
