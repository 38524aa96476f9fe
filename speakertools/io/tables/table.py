"""A stream of keyed items, and the one place that decides what a bad item does to a run."""

import logging
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from speakertools.arrays import Array
from speakertools.errors import InputError, LeftOut, StreamError, some
from speakertools.io.spool import Spool
from speakertools.io.tables.text import Map
from speakertools.parallel import batched, ordered_map

log = logging.getLogger(__name__)
_SKIP = " (--skip-bad goes on without it)"
Value = TypeVar("Value")
Result = TypeVar("Result")


@dataclass
class Tally:
    """What became of a table's items."""

    name: str  # empty where the keys are files
    permissive: bool = False
    done: int = 0
    failed: int = 0
    passed_over: int = 0  # files in a folder that are no recordings
    offers_skip: bool = True  # whether the command has --skip-bad

    def __str__(self) -> str:
        others = f", passed over {self.passed_over} that are not recordings" if self.passed_over else ""
        return f"done {self.done}, failed {self.failed}{others}"

    def reject(self, key: str, error: InputError) -> None:
        """Stop the run, or, where the user asked for that, name and count the item."""
        if isinstance(error, StreamError):
            raise error
        if not self.permissive and not isinstance(error, LeftOut):
            raise StreamError(
                f"{self.name}: key {key}: {error}" if self.name else _about(key, error) + _SKIP * self.offers_skip
            ) from None
        log.warning("%s", f"{self.name}: skipped {key}: {error}" if self.name else f"skipped {_about(key, error)}")
        self.failed += 1

    def require_some(self) -> None:
        if not self.done:
            empty = "the table is empty, or holds none of the keys asked for"
            cause = f"all {self.failed} items were skipped" if self.failed else empty
            raise StreamError(f"{self.name or 'the input'}: {cause}; check the step that made it")


def _about(file: str, error: InputError) -> str:
    """Where the keys are files, there is no table to name, and the error may have named the file already."""
    return str(error) if Path(file).name in str(error) else f"{file}: {error}"


def progress(items: Iterable[Value], total: int | None = None, unit: str = "item") -> Iterable[Value]:
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, unit=unit, leave=False)


def progress_in_seconds(blocks: Iterable[Array], rate: int, total: Callable[[], float], title: str) -> Iterator[Array]:
    """Of one long recording. Its length is asked for only on a terminal, since finding it may take a pass."""
    if not sys.stderr.isatty():
        yield from blocks
        return
    from tqdm import tqdm

    with tqdm(None, title, (seconds := round(total())), leave=False, unit=" s", delay=1) as bar:
        for block in blocks:
            yield block
            bar.update(min(round(len(block) / rate), seconds - round(bar.n)))


class Table(Generic[Value]):
    """Keyed items that can be read once. Each method gives a new table, and reads nothing yet."""

    def __init__(self, items: Iterable[tuple[str, Value]], tally: Tally, size: int | None = None) -> None:
        self._items = items
        self.tally = tally
        self.size = size

    def __iter__(self) -> Iterator[tuple[str, Value]]:
        yield from self.maybe_empty()
        self.tally.require_some()

    def maybe_empty(self) -> Iterator[tuple[str, Value]]:
        for item in progress(self._items, self.size):
            yield item
            self.tally.done += 1

    def quietly(self) -> Iterator[tuple[str, Value]]:
        """The items without progress or counts, for a small table within a larger job."""
        return iter(self._items)

    def map(
        self,
        function: Callable[[str, Value], Result],
        threads: int = 1,
        share: Callable[[Value], float] = lambda _: 1,
        spread: Callable[..., Iterator[Any]] = ordered_map,
    ) -> "Table[Result]":
        """Apply `function(key, value)`. An error of its gets the table's name and the key.

        A thread takes items until their shares make 1. Taking turns less often suits items of a few milliseconds.
        """

        def attempt(key: str, value: Value) -> Result | InputError:
            try:
                return function(key, value)
            except InputError as error:
                return error

        return self.map_batches(
            lambda batch: [attempt(*item) for item in batch], share, int(threads > 1), threads, spread
        )

    def map_batches(
        self,
        function: Callable[[list[tuple[str, Value]]], list[Result | InputError]],
        weigh: Callable[[Value], float],
        batch_weight: int,
        threads: int = 1,
        spread: Callable[..., Iterator[Any]] = ordered_map,
    ) -> "Table[Result]":
        """Like `map`, for work that is faster on many items at once. `spread` shares the batches out."""

        batches = batched(self._items, lambda item: weigh(item[1]), batch_weight)

        def results() -> Iterator[tuple[str, Result]]:
            for outcomes in spread(
                lambda batch: list(zip((key for key, _ in batch), function(batch), strict=True)), batches, threads
            ):
                for key, outcome in outcomes:
                    if isinstance(outcome, InputError):
                        self.tally.reject(key, outcome)
                    else:
                        yield key, outcome

        return Table(results(), self.tally, self.size)

    def only(self, keys: Container[str]) -> "Table[Value]":
        return Table(((key, value) for key, value in self._items if key in keys), self.tally)

    def grouped(self: "Table[Array]", groups: Map[list[str]] | None) -> "Table[dict[str, Array]]":
        """Gather the arrays of each group, such as a speaker, in the group's order. `None` keeps keys apart."""
        if groups is None:
            return self.map(lambda key, array: {key: array})
        return Table(self._gather(groups), self.tally, len(groups))

    def _gather(self: "Table[Array]", groups: Map[list[str]]) -> Iterator[tuple[str, dict[str, Array]]]:
        group_of = Map(groups.name, ((key, group) for group, keys in groups.items() for key in keys))
        awaited = {group: len(keys) for group, keys in groups.items()}
        with Spool() as spool:
            for key, (group, array) in self.map(lambda key, array: (group_of[key], array))._items:
                spool.add(key, array)
                awaited[group] -= 1
                if not awaited[group]:
                    del awaited[group]
                    yield group, {member: spool.pop(member) for member in groups[group]}
            for group in awaited:
                missing = [key for key in groups[group] if key not in spool]
                remedy = "take them out of the map, or read with the 'p' flag"
                self.tally.reject(group, InputError(f"{groups.name} lists {some(missing)}, not in the table; {remedy}"))
                if present := {key: spool.pop(key) for key in groups[group] if key in spool}:
                    yield group, present
