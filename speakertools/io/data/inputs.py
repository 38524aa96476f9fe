"""The recordings that a user names on a command line: files, folders and tables of audio, in any mix."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from speakertools.errors import InputError
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.folders import list_recordings
from speakertools.io.data.recordings import STDIN, Clip, clip_of_file, read_clips, table_of_files
from speakertools.io.tables.specifiers import is_specifier
from speakertools.io.tables.table import Table, Tally
from speakertools.parallel import forked_map, ordered_map

Result = TypeVar("Result")

_MOST_FILES_OF_A_TURN, _LEAST_TURNS = 4, 25  # of each process, so that all end at about the same time


class Inputs:
    """A file's key is its path. Folders are listed at once, so that their problems show before any work is done."""

    def __init__(self, names: Sequence[str], segments: str | None, channel: Channel, skip_bad: bool) -> None:
        self.tally = Tally("", skip_bad)
        self._segments, self._channel = segments, channel
        self._files: dict[str, list[str] | None] = {}  # by name; None for a table
        self.files: dict[str, None] = {}  # in order, and each once
        for name in names:
            is_table = is_specifier(name) and not Path(name).exists()
            if name not in self._files:
                self._files[name] = None if is_table else [file for file in self._list(name) if file not in self.files]
                self.files |= dict.fromkeys(self._files[name] or [])
        self.has_tables = None in self._files.values()

    def _list(self, name: str) -> list[str]:
        if name != STDIN and not Path(name).exists():
            raise InputError(f"there is no file or folder {name}; check the path")
        if not Path(name).is_dir():
            return [name]
        listing = list_recordings(Path(name))
        if not listing.files and not listing.problems:
            listing.problems[Path(name)] = "it holds no recordings; check the path"
        listing.account(self.tally)
        return [str(file) for file in listing.files]

    def short_names(self) -> dict[str, str]:
        """Each file's name without folder and extension, which is how RTTM knows it, unless two would share it."""
        stems = {file: "stdin" if file == STDIN else Path(file).stem for file in self.files}
        uses = Counter(stems.values())
        return {file: stem if uses[stem] == 1 else file for file, stem in stems.items()}

    @cached_property
    def _tables(self) -> list[Table[Clip] | list[str]]:
        """Files and folders that follow each other make one, so that threads can share them. No audio is read yet."""
        tables: list[Table[Clip] | list[str]] = []
        for is_table, names in groupby(self._files, lambda name: self._files[name] is None):
            if not is_table:
                tables.append([file for name in names for file in self._files[name] or []])
                continue
            for name in names:
                tables.append(table := read_clips(name, self._segments, self._channel))
                table.tally.permissive |= self.tally.permissive
        return tables

    @property
    def listed(self) -> int:
        """How many recordings there are, but for those of archives, which show only as they are read."""
        return sum(len(each) if isinstance(each, list) else each.size or 0 for each in self._tables)

    def _map_files(self, files: list[str], function: Callable[[str, Clip], Result], threads: int) -> Table[Result]:
        """In processes, each of which opens its own files. Threads would wait for Python's lock much of the time."""
        spread = forked_map if len(files) > 1 and STDIN not in files else ordered_map  # a child has no standard input
        table = table_of_files(files, Tally("", self.tally.permissive))
        share = 1 / min(_MOST_FILES_OF_A_TURN, 1 + len(files) // (_LEAST_TURNS * threads))
        return table.map(
            lambda _, file: function(file, clip_of_file(file, self._channel)), threads, lambda _: share, spread
        )

    def map(self, function: Callable[[str, Clip], Result], threads: int) -> Iterator[tuple[str, Result]]:
        for clips in self._tables:
            table = (
                self._map_files(clips, function, threads) if isinstance(clips, list) else clips.map(function, threads)
            )
            yield from table.maybe_empty()
            self.tally.done += table.tally.done
            self.tally.failed += table.tally.failed
        self.tally.require_some()
