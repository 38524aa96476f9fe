"""Write ark and scp tables."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from speakertools.arrays import Array
from speakertools.errors import InputError, StreamError, naming
from speakertools.io.atomic import transaction
from speakertools.io.tables.objects import require_finite, write_object
from speakertools.io.tables.specifiers import parse_write
from speakertools.io.tables.streams import is_plain_output, marking_failure, open_output
from speakertools.io.tables.text import check_key, read_entries, write_lines

Write = Callable[[str, Array], None]


@contextmanager
def open_writer(wspecifier: str | None, compress: bool = False) -> Iterator[Write]:
    """A function that writes one entry. `None`, for an output that was not asked for, discards."""
    if wspecifier is None:
        yield lambda _key, _array: None
        return
    specifier = parse_write(wspecifier)
    if specifier.archive is None:
        target = _files_of_script(specifier.script or "", specifier.text, compress)
    else:
        target = _archive(specifier.archive, specifier.script, specifier.text, compress)
    written: set[str] = set()

    def write(key: str, array: Array) -> None:
        with naming(f"{wspecifier}: key {key}"):
            check_key(key)
            require_finite(array)
            if key in written:
                raise InputError("duplicate key; give each entry its own key")
            written.add(key)
            put(key, array)

    with transaction(), target as put:
        yield write


@contextmanager
def _archive(archive: str, script: str | None, text: bool, compress: bool) -> Iterator[Write]:
    is_file = is_plain_output(archive)
    if script and not is_file:
        raise StreamError(f"an scp file cannot point into '{archive}'; write the archive to a regular file")
    index: list[str] = []

    def put(key: str, array: Array) -> None:
        stream.write(f"{key} ".encode())
        if script:
            index.append(f"{key} {archive}:{stream.tell()}")
        write_object(stream, array, text, compress)
        if not is_file:
            stream.flush()

    with open_output(archive) as stream, marking_failure(stream, archive):
        yield put
    if script:
        _write_index(script, index)


def _write_index(script: str, index: list[str]) -> None:
    with transaction() as files:
        if is_plain_output(script):
            write_lines(script, index)
            # If we are killed between the two renames, old offsets must not point into the new archive.
            files.removed.append(Path(os.path.realpath(script)))
        else:
            files.afterwards.append(lambda: write_lines(script, index))  # its reader opens the archive at once


@contextmanager
def _files_of_script(script: str, text: bool, compress: bool) -> Iterator[Write]:
    targets = read_entries(script)

    def put(key: str, array: Array) -> None:
        with open_output(targets[key]) as stream:
            write_object(stream, array, text, compress)

    yield put


def write_table(wspecifier: str, items: Iterable[tuple[str, Array]], compress: bool = False) -> None:
    with open_writer(wspecifier, compress) as write:
        for key, array in items:
            write(key, array)
