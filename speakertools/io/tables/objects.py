"""One Kaldi object, in text or binary form: a matrix, a vector or an integer vector."""

from typing import IO, Literal

import numpy as np

from speakertools.arrays import Array
from speakertools.errors import InputError, naming
from speakertools.io.kinds import LONE_MATRIX
from speakertools.io.tables.binary import MARKER, MAX_VALUES, read_binary, write_binary
from speakertools.io.tables.npy import MAGIC, as_kaldi_object, read_npy
from speakertools.io.tables.streams import open_input, open_output
from speakertools.io.tables.text import MAX_LINE_BYTES

Kind = Literal["matrix", "vector", "integer vector", "any"]


def kind_of(array: Array) -> Kind:
    return "matrix" if array.ndim == 2 else "integer vector" if array.dtype.kind == "i" else "vector"


def read_object(stream: IO[bytes], kind: Kind) -> Array:
    """Read the object at the stream's position, and check its kind."""
    first = stream.read(1)
    if not first:
        raise InputError("the data ends where an object is due; the file is truncated, or the offset is stale")
    if first == MARKER[:1]:
        if stream.read(1) != MARKER[1:]:
            raise InputError("the binary marker is damaged; write the file again")
        array = read_binary(stream)
    elif first == MAGIC[:1]:
        return from_numpy(read_npy(stream, first), kind)
    else:
        array = _read_text(stream, first)
        if kind == "matrix" and not array.size:  # an empty matrix and an empty vector look alike in text
            array = np.zeros((0, 0), np.float32)
    return _of_kind(array, kind)


def _of_kind(array: Array, kind: Kind) -> Array:
    """Many toolkits write an embedding as a matrix of one row."""
    array = array[0] if kind == "vector" and array.ndim == 2 and len(array) == 1 else array
    require_kind(array, kind)
    return array


def from_numpy(array: Array, kind: Kind) -> Array:
    return _of_kind(as_kaldi_object(array, kind in ("integer vector", "any")), kind)


def require_kind(array: Array, kind: Kind) -> None:
    if kind not in ("any", kind_of(array)):
        raise InputError(f"it holds the type '{kind_of(array)}' where '{kind}' is expected; check the argument order")


def require_finite(array: Array) -> None:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        row = int(np.argwhere(~np.isfinite(array))[0, 0])
        raise InputError(f"row {row} holds NaN or infinity; check the program or the audio that made it")


def _read_line(stream: IO[bytes]) -> bytes:
    line = stream.readline(MAX_LINE_BYTES)
    if len(line) == MAX_LINE_BYTES:
        raise InputError(f"a line is longer than the limit of {MAX_LINE_BYTES} bytes; use a binary archive")
    return line


def parse_numbers(text: bytes, dtype: type[np.generic]) -> Array:
    try:
        if b"_" in text or b"\0" in text:  # Python would read 1_2 as 12, and numpy drops trailing zero bytes
            raise ValueError
        with np.errstate(over="ignore"):
            return np.array(text.split(), dtype=dtype)
    except (ValueError, OverflowError):
        shown = ascii(text.strip()[:30].decode("latin-1"))
        raise InputError(f"{shown} is not a Kaldi matrix, vector or integer vector; check the file's type") from None


def _read_text(stream: IO[bytes], first: bytes) -> Array:
    whole = first if first == b"\n" else first + _read_line(stream)
    line = whole.strip()
    if not line.startswith(b"["):
        numbers = parse_numbers(line, np.int32)
        if not whole.endswith(b"\n"):  # nothing else shows where an integer vector ends
            raise InputError("the last line has no end, so it may be truncated; if it is whole, add a newline")
        return numbers
    line = line[1:]
    if line.endswith(b"]") and b";" not in line:
        return parse_numbers(line[:-1], np.float32)
    rows: list[Array] = []
    while True:
        for text in line.removesuffix(b"]").split(b";"):
            if text.strip():
                rows.append(parse_numbers(text, np.float32))
                if len(rows[-1]) != len(rows[0]):
                    raise InputError(f"row {len(rows) - 1} has {len(rows[-1])} values, not {len(rows[0])}; correct it")
                if len(rows) * len(rows[0]) > MAX_VALUES:
                    raise InputError(f"the matrix is past the limit of {MAX_VALUES} values; cut it into parts")
        if line.endswith(b"]"):
            return np.array(rows) if rows else np.zeros((0, 0), np.float32)
        if not (line := _read_line(stream)):
            raise InputError("the matrix is truncated: it has no closing ']'; write the file again")
        line = line.strip()


def write_object(stream: IO[bytes], array: Array, text: bool, compress: bool = False) -> None:
    if not text:
        write_binary(stream, array, compress)
    elif array.dtype.kind == "i":
        stream.write(" ".join([*map(str, array.tolist()), "\n"]).encode())
    else:
        # These many digits read back as the same number.
        row_format = ("%.9g " if array.dtype == np.float32 else "%.17g ") * array.shape[-1]
        if array.ndim == 1:
            stream.write(f" [ {row_format % tuple(array.tolist())}]\n".encode())
        else:
            stream.write(b" [")
            stream.writelines(f"\n  {row_format % tuple(row.tolist())}".encode() for row in array)
            stream.write(b"]\n")


def read_matrix(name: str, kind: Kind = "matrix") -> Array:
    """A file that holds one matrix, or vector, and no key, such as an LDA transform."""
    with open_input(name) as stream, naming(name):
        matrix = read_object(stream, kind)
        require_finite(matrix)
        return matrix


def write_matrix(name: str, matrix: Array, text: bool = False, compress: bool = False) -> None:
    with open_output(name, [LONE_MATRIX]) as stream, naming(name):
        require_finite(matrix)
        write_object(stream, matrix, text, compress)
