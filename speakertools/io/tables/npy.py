"""NumPy's .npy and .npz files. Only the header is left to NumPy, so nothing is ever unpickled."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from speakertools.arrays import Array
from speakertools.errors import InputError, naming
from speakertools.io.files import open_file
from speakertools.io.names import as_key, escaped
from speakertools.io.tables.binary import MAX_VALUES, read_exactly
from speakertools.io.tables.text import read_entries

MAGIC = b"\x93NUMPY"
SUFFIXES = (".npy", ".npz")
_MAX_HEADER_BYTES = 10_000


def read_npy(stream: IO[bytes], start: bytes = b"") -> Array:
    """Numbers or strings. `start` is what was read of it already."""
    head = start + stream.read(len(MAGIC) + 2 - len(start))
    if not head.startswith(MAGIC) or len(head) < len(MAGIC) + 2:
        raise InputError("this is no .npy array; save it with numpy.save")
    is_short = head[len(MAGIC)] == 1
    size = read_exactly(stream, 2 if is_short else 4)
    header = io.BytesIO(size + stream.read(min(int.from_bytes(size, "little"), _MAX_HEADER_BYTES)))
    try:
        parse = np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0
        shape, is_fortran, dtype = parse(header)
    except Exception:  # it passes on whatever Python's own parser raises
        raise InputError("its .npy header is damaged; write the file again") from None
    if dtype.hasobject:
        raise InputError(
            "it holds pickled objects, which are never loaded; save plain arrays, as by numpy.savez(file, **vectors)"
        )
    if dtype.kind not in "fiuSU" or not dtype.itemsize:
        raise InputError(f"it holds values of the type {dtype}; save real numbers")
    if min(shape, default=0) < 0 or max([*shape, math.prod(shape) * dtype.itemsize / 8]) > MAX_VALUES:
        raise InputError(f"it declares the shape {shape}, past the limit of {8 * MAX_VALUES} bytes; split it")
    values = np.frombuffer(read_exactly(stream, math.prod(shape) * dtype.itemsize), dtype)
    return values.reshape(shape, order="F" if is_fortran else "C")


def as_kaldi_object(array: Array, wants_integers: bool) -> Array:
    """Without the leading axes of length 1 that a batch leaves."""
    while array.ndim > 2 and len(array) == 1:
        array = array[0]
    if array.dtype.kind in "SU" or array.ndim not in (1, 2):
        raise InputError(f"it holds {array.dtype} {array.shape}; save a vector or a matrix of numbers")
    if array.dtype.kind != "f" and array.ndim == 1 and wants_integers:
        return array.astype(np.int32)
    return np.ascontiguousarray(array, np.float64 if array.dtype.itemsize == 8 else np.float32)


def _of_rows(keys: list[str], rows: Array, origin: object) -> Iterator[tuple[str, Array]]:
    if len(keys) != len(rows):
        raise InputError(f"it has {len(rows)} rows, and {origin} has {len(keys)} keys; give one key for each row")
    return zip(keys, rows, strict=True)


def _npy_entries(path: Path, file: IO[bytes], wants_vectors: bool) -> Iterator[tuple[str, Array]]:
    array, keys = read_npy(file), path.with_suffix(".keys")
    if keys.exists() and array.ndim > 1:
        return _of_rows(list(read_entries(keys, allow_bare=True)), array, keys)
    if wants_vectors and array.ndim > 1 and len(array) > 1:
        raise InputError(f"its {len(array)} rows have no keys; list them in {keys}, one on each line")
    return iter([(as_key(escaped(path.stem)), array)])


def _npz_entries(file: IO[bytes]) -> Iterator[tuple[str, Array]]:
    """An array for each key, or one array of keys and one with a row for each."""
    import zipfile
    import zlib

    def member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> tuple[str, Array]:
        with naming(f"key {(key := info.filename.removesuffix('.npy'))}"), archive.open(info) as stream:
            array = read_npy(stream)
            stream.read(1)  # to the end, where the checksum is compared
            return key, array

    try:
        with zipfile.ZipFile(file) as archive:
            entries = (member(archive, info) for info in archive.infolist())
            if len(archive.infolist()) == 2:
                (name, keys), (_, rows) = pair = sorted(entries, key=lambda entry: entry[1].dtype.kind not in "SU")
                is_list = keys.dtype.kind in "SU" and keys.ndim == 1 and rows.ndim > 0
                yield from _of_rows(keys.astype(str).tolist(), rows, f"'{name}'") if is_list else pair
            yield from entries
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError) as error:
        raise InputError(f"it is damaged, or is no .npz file ({error}); write it again") from None


def numpy_entries(path: Path, wants_vectors: bool) -> Iterator[tuple[str, Array]]:
    with open_file(path) as file, naming(path):
        yield from _npz_entries(file) if path.suffix.lower() == ".npz" else _npy_entries(path, file, wants_vectors)
