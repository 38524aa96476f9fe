"""Read ark and scp tables, in order or by key."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.errors import InputError, LeftOut, StreamError, naming
from speakertools.io.names import as_key, escaped
from speakertools.io.spool import Spool
from speakertools.io.tables.npy import SUFFIXES, numpy_entries
from speakertools.io.tables.objects import Kind, from_numpy, read_object, require_finite
from speakertools.io.tables.specifiers import apply_range, as_specifier, is_specifier, parse_read, split_range
from speakertools.io.tables.streams import FAILURE_KEY, open_input
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import MAX_KEY_BYTES, check_key, read_entries

Value = TypeVar("Value")
_LONE_HEAD_BYTES = 64
MAX_FEATURE_VALUE = 1e15  # squares and their sums must fit float32


def read_key(stream: IO[bytes]) -> str | None:
    key = bytearray()
    while (byte := stream.read(1)).isspace():
        pass
    while byte and not byte.isspace() and len(key) <= MAX_KEY_BYTES:
        key += byte
        byte = stream.read(1)
    if not key:
        return None
    if b"<DiagGMM" in key:
        raise InputError("this is one GMM without a key, not an archive; make one with 'sid-gmm-copy FILE ark:NEW'")
    if key.startswith(b"\0B") or bytes(key) == b"[":
        remedy = "see it with 'sid-copy --binary=false FILE -', or make a table with 'sid-copy FILE ark:NEW'"
        raise InputError(f"this is one object without a key, not an archive; {remedy}")
    try:
        text = key.decode("utf-8-sig")
        check_key(text)
    except (UnicodeDecodeError, InputError):
        raise InputError(f"{bytes(key[:20])!r} is not a key; the file is damaged, or is not a Kaldi archive") from None
    if text == FAILURE_KEY:
        raise InputError("the command that wrote this table failed; see its message")
    if byte not in (b" ", b"\t"):
        raise InputError(f"nothing follows the key {text}; the archive is truncated, so write it again")
    return text


def archive_entries(source: str, read: Callable[[IO[bytes]], Value], tally: Tally) -> Iterator[tuple[str, Value]]:
    """The entries of an archive. Damage ends it, since nothing marks where the next entry starts."""
    seen: set[str] = set()
    place = "at the start"
    try:
        with open_input(source) as stream:
            try:
                while (key := read_key(stream)) is not None:
                    place = f"key {key}"
                    value = read(stream)
                    if key in seen:
                        tally.reject(key, InputError("duplicate key; give each entry its own key"))
                    else:
                        seen.add(key)
                        yield key, value
                    place = f"after key {key}"
            except StreamError:
                raise
            except InputError as error:
                if not tally.permissive:
                    raise InputError(f"{place}: {error}") from None
                tally.reject(f"everything from here on ({place})", error)
    except StreamError:
        raise
    except InputError as error:
        raise StreamError(f"{tally.name}: {error}") from None


def read_entry(entry: str, kind: Kind) -> Array:
    """Read what one scp line points at."""
    name, ranges = split_range(entry)
    with open_input(name, share_stdin=False) as stream, naming(name):
        array = read_object(stream, kind)
    return array if ranges is None else apply_range(array, ranges)


def read_lone_object(name: str) -> tuple[str, Array]:
    """A file that holds one object and no key, and a key made of the file's name."""
    with open_input(name) as stream, naming(name):
        data = stream.read(_LONE_HEAD_BYTES)
        if b"<DiagGMM" in data[:16]:
            raise InputError("this is a GMM; copy it with sid-gmm-copy")
        if not data.lstrip().startswith((b"\0B", b"[")):
            raise InputError(f"this is not one object without a key; for a table, write '{as_specifier(name)}'")
        array = read_object(io.BytesIO(data + stream.read()), "any")
    return as_key(escaped(Path(name).stem)), array


def _finite(_: str, array: Array) -> Array:
    require_finite(array)
    return array


def is_table(name: str) -> bool:
    return is_specifier(name) or name.lower().endswith(SUFFIXES)


def _numpy_table(path: str, tally: Tally, kind: Kind) -> Table[Array]:
    seen: set[str] = set()

    def checked(key: str, array: Array) -> Array:
        check_key(key)
        if key in seen:
            raise InputError("duplicate key; give each entry its own key")
        seen.add(key)
        return _finite(key, from_numpy(array, kind))

    return Table(numpy_entries(Path(path), kind == "vector"), tally).map(checked)


def read_table(rspecifier: str, kind: Kind) -> Table[Array]:
    """A .npy or .npz file needs no `ark:` before it."""
    specifier = parse_read(f"ark:{rspecifier}" if is_table(rspecifier) and not is_specifier(rspecifier) else rspecifier)
    tally = Tally(rspecifier, specifier.permissive)
    if not specifier.is_script and specifier.source.lower().endswith(SUFFIXES):
        return _numpy_table(specifier.source, tally, kind)
    if specifier.is_script:
        entries = read_entries(rspecifier)
        table = Table(entries.items(), tally, len(entries)).map(lambda _, entry: read_entry(entry, kind))
    else:
        table = Table(archive_entries(specifier.source, lambda stream: read_object(stream, kind), tally), tally)
    return table.map(_finite)


def of_dimension(table: Table[Floats], dim: int | None) -> Table[Floats]:
    """Require one dimension of all entries: `dim`, or else that of the first."""
    origin = "the model has" if dim else "earlier entries have"

    def check(_: str, array: Floats) -> Floats:
        nonlocal dim
        dim = dim or array.shape[-1]
        if array.shape[-1] != dim:
            raise InputError(f"its dimension is {array.shape[-1]} but {origin} {dim}; use the same feature options")
        return array

    return table.map(check)


def read_features(rspecifier: str, dim: int | None = None, kind: Kind = "matrix") -> Table[Floats]:
    """Float32 matrices (or vectors) that are not empty and all have one dimension."""

    def check(_: str, array: Array) -> Floats:
        if not array.size:
            raise InputError("it is empty; remove it, or read with the 'p' flag to skip it")
        if max(array.max(), -array.min()) > MAX_FEATURE_VALUE:
            raise InputError(f"it holds values past the limit of {MAX_FEATURE_VALUE:g}; it is damaged or needs scaling")
        return array.astype(np.float32, copy=False)

    return of_dimension(read_table(rspecifier, kind).map(check), dim)


@contextmanager
def open_lookup(rspecifier: str | None, kind: Kind) -> Iterator[Callable[[str], Array] | None]:
    """A function from key to object, for a table in any order that goes with the main one. Ask once per key."""
    if rspecifier is None:
        yield None
        return
    specifier = parse_read(rspecifier)
    script = read_entries(rspecifier) if specifier.is_script else None
    tally = Tally(rspecifier, specifier.permissive)
    unread = archive_entries(specifier.source, lambda stream: read_object(stream, kind), tally)
    lock = threading.Lock()

    def find(key: str) -> Array:
        if script is not None:
            return read_entry(script[key], kind)
        with lock:
            while key not in passed:
                if (entry := next(unread, None)) is None:
                    raise InputError("it has no such key; make both tables from the same data")
                if entry[0] == key:
                    return entry[1]
                passed.add(*entry)
            return passed.pop(key)

    def lookup(key: str) -> Array:
        try:
            return _finite(key, find(key))
        except StreamError:
            raise
        except InputError as error:
            raise (LeftOut if specifier.permissive else InputError)(f"{rspecifier}: {error}") from None

    with Spool() as passed:
        yield lookup
        if script is None:
            for _ in unread:  # reach the end, where a failed pipe or a truncation shows
                pass
