"""Write ark and scp tables."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from speakertools.arrays import Array
from speakertools.errors import InputError, StreamError, naming
from speakertools.io.atomic import require_replaceable, transaction
from speakertools.io.kinds import GMM, LONE_MATRIX, kind_of_entry
from speakertools.io.tables.objects import require_finite, write_object
from speakertools.io.tables.specifiers import is_specifier, parse_write
from speakertools.io.tables.streams import is_plain_output, marking_failure, open_output
from speakertools.io.tables.text import check_key, read_entries, write_lines

Write = Callable[[str, Array], None]


@contextmanager
def open_writer(wspecifier: str | None, compress: bool = False, num_frames: str | None = None) -> Iterator[Write]:
    """A function that writes one entry. `None`, for an output that was not asked for, discards.

    `num_frames` is a file for each entry's length.
    """
    if wspecifier is None:
        yield lambda _key, _array: None
        return
    specifier = parse_write(wspecifier)
    if specifier.archive is None:
        target = _files_of_script(specifier.script or "", specifier.text, compress)
    else:
        target = _archive(specifier.archive, specifier.script, specifier.text, compress)
    written: dict[str, int] = {}

    def write(key: str, array: Array) -> None:
        with naming(f"{wspecifier}: key {key}"):
            check_key(key)
            require_finite(array)
            if key in written:
                raise InputError("duplicate key; give each entry its own key")
            written[key] = len(array)
            put(key, array)

    with transaction(), target as put:
        yield write
        if num_frames:
            write_text_table(num_frames, (f"{key} {count}" for key, count in written.items()))


@contextmanager
def _archive(archive: str, script: str | None, text: bool, compress: bool) -> Iterator[Write]:
    is_file = is_plain_output(archive)
    if script and not is_file:
        raise StreamError(f"an scp file cannot point into '{archive}'; write the archive to a regular file")
    index: list[str] = []

    def put(key: str, array: Array) -> None:
        if is_file and not stream.tell():  # only now is it known whether these are GMMs
            require_replaceable(archive, [kind_of_entry(array)])
        stream.write(f"{key} ".encode())
        if script:
            index.append(f"{key} {archive}:{stream.tell()}")
        write_object(stream, array, text, compress)
        if not is_file:
            stream.flush()

    with open_output(archive, [GMM]) as stream, marking_failure(stream, archive):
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
        with open_output(targets[key], [LONE_MATRIX]) as stream:
            write_object(stream, array, text, compress)

    yield put


def write_text_table(name: str, lines: Iterable[str]) -> None:
    """Kaldi's users write `ark,t:` before the name."""
    write_lines((is_specifier(name) and parse_write(name).archive) or name, lines)


def write_table(
    wspecifier: str, items: Iterable[tuple[str, Array]], compress: bool = False, num_frames: str | None = None
) -> None:
    with open_writer(wspecifier, compress, num_frames) as write:
        for key, array in items:
            write(key, array)
