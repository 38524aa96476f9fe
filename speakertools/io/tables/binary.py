"""Binary Kaldi matrices and vectors. This is the one module that imports kaldiio.

kaldiio's readers unpickle, accept short reads and read inside `assert`. So the header and the
length are checked here, and kaldiio sees only the complete bytes of a compressed matrix.
"""

import io
import struct
from typing import IO

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.errors import InputError

MARKER = b"\0B"
MAX_VALUES = 1 << 29  # 2 GiB of float32 in one entry
_PLAIN = {b"FM": ("<f4", 2), b"DM": ("<f8", 2), b"FV": ("<f4", 1), b"DV": ("<f8", 1)}
_COMPRESSED = {b"CM": "u1", b"CM2": "<u2", b"CM3": "u1"}
_SIZED_INT = np.dtype([("size", "u1"), ("value", "<i4")])  # Kaldi puts its size before every integer
_AUTOMATIC_COMPRESSION = 1


def read_exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) != size:
        raise InputError(f"the data is truncated ({len(data)} of {size} bytes); write the file again")
    return data


def read_token(stream: IO[bytes], start: bytes = b"") -> bytes:
    token = start
    while len(token) < 32 and (byte := read_exactly(stream, 1)) != b" ":
        token += byte
    return token


def _check_shape(*shape: int) -> int:
    count = shape[0] * shape[-1] if len(shape) == 2 else shape[0]
    if min(shape) < 0 or max(count, *shape) > MAX_VALUES:
        size = " x ".join(map(str, shape))
        raise InputError(
            f"it declares {size} values, outside the limit of 0 to {MAX_VALUES}; it is damaged or too long"
        )
    return count


def _read_ints(stream: IO[bytes], count: int) -> Array:
    fields = np.frombuffer(read_exactly(stream, 5 * count), _SIZED_INT)
    if (fields["size"] != 4).any():
        raise InputError("it holds no 4-byte integers where they are due; it is damaged or of an unsupported type")
    return fields["value"].astype(np.int32)


def read_binary(stream: IO[bytes]) -> Array:
    """Read the matrix, vector or integer vector that follows a binary marker."""
    first = read_exactly(stream, 1)
    if first == b"\4":
        values = _read_ints(stream, _check_shape(*struct.unpack("<i", read_exactly(stream, 4))))
        # Posteriors and other nested lists start just like this, but go on with more numbers where a key is due.
        if isinstance(stream, io.BufferedReader) and stream.peek(1)[:1] in (b"\4", b"\x08"):
            remedy = "give matrices, vectors or integer vectors, as post-to-feats makes of posteriors"
            raise InputError(f"it holds a posterior or another nested list, which is unsupported; {remedy}")
        return values
    token = read_token(stream, first)
    if token in _COMPRESSED:
        return _read_compressed(stream, token)
    if token not in _PLAIN:
        name = ascii(token.decode("latin-1"))
        raise InputError(f"{name} is an unsupported Kaldi object; give matrices, vectors or integer vectors")
    dtype, rank = _PLAIN[token]
    shape = _read_ints(stream, rank).tolist()
    return np.frombuffer(read_exactly(stream, _check_shape(*shape) * np.dtype(dtype).itemsize), dtype).reshape(shape)


def _read_compressed(stream: IO[bytes], token: bytes) -> Floats:
    from kaldiio.compression_header import GlobalHeader, PerColHeader

    header = GlobalHeader.read(io.BytesIO(read_exactly(stream, 16)), token.decode())
    count = _check_shape(header.rows, header.cols)
    dtype = np.dtype(_COMPRESSED[token])
    with np.errstate(all="ignore"):  # a damaged header gives infinities, which the caller refuses
        if token == b"CM":
            columns = PerColHeader.read(io.BytesIO(read_exactly(stream, 8 * header.cols)), header)
            codes = np.frombuffer(read_exactly(stream, count), dtype).reshape(header.cols, header.rows)
            return np.ascontiguousarray(columns.char_to_float(codes).T, np.float32)
        codes = np.frombuffer(read_exactly(stream, count * dtype.itemsize), dtype).reshape(header.rows, header.cols)
        return np.asarray(header.uint_to_float(codes), np.float32)


def write_binary(stream: IO[bytes], array: Array, compress: bool = False) -> None:
    """Write the marker and the object."""
    if array.dtype.kind == "i":
        fields = np.empty(len(array) + 1, _SIZED_INT)
        fields["size"] = 4
        fields["value"][0], fields["value"][1:] = len(array), array
        stream.write(MARKER + fields.tobytes())
    else:
        from kaldiio.matio import write_array

        method = _AUTOMATIC_COMPRESSION if compress and array.ndim == 2 and array.size else None
        write_array(stream, array, compression_method=method)
