"""Text tables: one key and its fields on each line, in any order and as any editor saves them."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from speakertools.errors import InputError
from speakertools.io.names import composed, is_visible
from speakertools.io.tables.specifiers import is_specifier, parse_read
from speakertools.io.tables.streams import FAILURE_KEY, open_input, open_output

MAX_LINE_BYTES = 1 << 26
MAX_KEY_BYTES = 4096
Value = TypeVar("Value")
Report = Callable[[str], None]
Lines = Iterable[tuple[int, str]]


def fail(message: str) -> None:
    """The default way to report a problem. A checker passes a collector in its place."""
    raise InputError(message)


class Map(dict[str, Value]):
    """A table that names its file when a key is missing."""

    def __init__(self, name: Path | str, items: Iterable[tuple[str, Value]] = ()) -> None:
        super().__init__(items)
        self.name = str(name)

    def __missing__(self, key: str) -> Value:
        raise InputError(f"{self.name} has no line for {key}; add one, or take the key out of the input")


def check_key(key: str) -> None:
    if key.split() != [key] or not is_visible(key) or len(key.encode()) > MAX_KEY_BYTES:
        raise InputError(
            f"{key[:60]!r} is not a valid key; use 1 to {MAX_KEY_BYTES} bytes without spaces or invisible characters"
        )


def read_lines(name: Path | str, strip: bool = True) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank. `name` may start with `ark:`."""
    source = parse_read(name).source if isinstance(name, str) and is_specifier(name) else name
    with open_input(source) as stream:
        file = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
        try:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), ""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise InputError(f"{name}, line {number}: longer than the limit of {MAX_LINE_BYTES} characters")
                if line.startswith(FAILURE_KEY):
                    raise InputError(f"{name}: the command that wrote this table failed; see its message")
                if "\0" in line or not _is_utf8(line):
                    raise InputError(f"{name}, line {number}: this is not UTF-8 text; save the file as UTF-8")
                # Joining files with `cat` leaves their byte-order marks at the start of lines.
                if (line := line.removeprefix("\ufeff").rstrip("\n")).strip():
                    yield number, line.strip() if strip else line
        finally:
            if not stream.closed:
                file.detach()


def _is_utf8(line: str) -> bool:
    return line.isascii() or line.encode(errors="replace").decode() == line


def read_entries(
    name: Path | str, allow_bare: bool = False, report: Report = fail, lines: Lines | None = None
) -> Map[str]:
    """Each key and the rest of its line. Duplicate keys and empty tables are problems."""
    entries: Map[str] = Map(name)
    ambiguous = set()
    for number, line in read_lines(name) if lines is None else lines:
        key, *rest = line.split(maxsplit=1)
        try:
            check_key(key)
            if key in entries:
                if entries[key] != "".join(rest):
                    ambiguous.add(key)
                raise InputError(f"duplicate key {key}; keep one of its lines")
            if not rest and not allow_bare:
                raise InputError(f"{key} has no value; write the key, a space and the value")
            entries[key] = "".join(rest)
        except InputError as error:
            report(f"{name}, line {number}: {error}")
    for key in ambiguous:
        del entries[key]
    if not entries:
        report(f"{name}: the table is empty; check the step that made it")
    return entries


def read_map(name: Path | str, report: Report = fail, lines: Lines | None = None) -> Map[str]:
    """A table such as utt2spk, with one id for each key."""
    entries = read_entries(name, report=report, lines=lines)
    for key, value in list(entries.items()):
        if len(value.split()) > 1 or not is_visible(value):
            report(f"{name}: key {key}: expected one id, found {value[:60]!r}; ids hold no spaces (is this a spk2utt?)")
            del entries[key]
    spellings: dict[str, str] = {}
    for value in sorted(set(entries.values())):
        if spellings.setdefault(composed(value), value) != value:
            report(f"{name}: the id {value} stands with two encodings of its accents; type it anew in all its lines")
    return entries


def read_lists(name: Path | str, allow_bare: bool = False, report: Report = fail) -> Map[list[str]]:
    """A table such as text, with several words for each key."""
    return Map(name, ((key, value.split()) for key, value in read_entries(name, allow_bare, report).items()))


def read_groups(name: Path | str) -> Map[list[str]]:
    """A table such as spk2utt, in which no member stands twice."""
    groups = read_lists(name)
    seen: set[str] = set()
    for group, members in groups.items():
        for member in members:
            if member in seen:
                raise InputError(f"{name}: key {group}: {member} is listed twice; list it once (is this an utt2spk?)")
            seen.add(member)
    return groups


def parse_float(text: str, place: str) -> float:
    try:
        value = math.nan if "_" in text else float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{place}: '{text}' is not a finite number; write it like 1.5")
    return value


def invert(mapping: Mapping[str, str]) -> dict[str, list[str]]:
    """utt2spk to spk2utt, with each list in order."""
    groups: dict[str, list[str]] = {}
    for key in sorted(mapping):
        groups.setdefault(mapping[key], []).append(key)
    return groups


def write_lines(name: Path | str, lines: Iterable[str]) -> None:
    with open_output(name) as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


def map_lines(mapping: Mapping[str, str] | Mapping[str, list[str]]) -> Iterator[str]:
    """In C-locale order, which for UTF-8 is the order of code points."""
    rows = ([key, value] if isinstance(value, str) else [key, *value] for key, value in sorted(mapping.items()))
    return map(" ".join, rows)


def write_map(name: Path | str, mapping: Mapping[str, str] | Mapping[str, list[str]]) -> None:
    write_lines(name, map_lines(mapping))
