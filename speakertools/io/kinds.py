"""What a file holds, as far as that decides whether an output may take its place.

Text, tables and pictures are what commands write all day, and any output may replace them. Every other file has a kind,
and only an output of the same kind may. So a recording or a network needs no reader of ours to be safe.
"""

import os
import re
from codecs import getincrementaldecoder
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from speakertools.arrays import Array

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
SQLITE_SIGNATURE = b"SQLite format 3\0"
# Our HDF5 files name their own kinds. These are the others, as messages call them.
RECORDING = "recording"
GMM = "GMM"
KALDI_PLDA = "Kaldi PLDA"
LONE_MATRIX = "transform or other single matrix"
UNREADABLE_HDF5 = "damaged HDF5 data"
_KALDI_MODEL = "Kaldi model"
_FOREIGN_HDF5 = "dataset or model of another program"
_OTHER = "recording, model or other binary data"

_RECORDING_EXTENSION = re.compile(
    r"\.(3g[2ap]|3gpp|aac|e?ac3|aif[cf]?|amr|ape|asf|au|avi|awb|bwf|caf|ds[2s]|dts|flac|flv|g722|gsm|m2ts|m4[abrv]"
    r"|mk[av]|mov|mp[234acg]|mpeg|mxf|og[agv]|opus|rf64|sph|spx|tta|w64|wave?|web[am]|wm[av]|wv)",
    re.IGNORECASE,
)
_HEAD_BYTES = 8192  # which hold the longest key of a table, and the sizes after it
_KEY = rb"[^\0-\x20]+ "
_KINDS_BY_START: dict[bytes, str | None] = {
    SQLITE_SIGNATURE: "archive or other database",
    rb"(\0B|\s*)<DiagGMM": GMM,
    rb"(\0B|\s*)<Plda>": KALDI_PLDA,
    rb"\0B<|\s*<(TransitionModel|FullGMM|IvectorExtractor|Nnet3?)>": _KALDI_MODEL,
    rb"\0B|\s*\[\s+[-+.\d]\S*\s(?<!,\s)": LONE_MATRIX,
    rb"NIST_1A|#!AMR|" + _KEY + rb"RIFF....WAVE": RECORDING,  # these start with text
    _KEY + rb"\0B|\x89PNG|%PDF": None,
}
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1a\x7f]")
_BINARY_MATRIX = re.compile(_KEY + rb"\0B([FD])M \x04(....)\x04(....)", re.DOTALL)
_TEXT_MATRIX = re.compile(_KEY + rb"\s*\[\s*\n")
_MAX_GMM_BYTES = 1 << 28  # the limit of a <model>
_WEIGHT_SUM_TOLERANCE = 1e-2  # as for a GMM that is read


def is_recording_name(name: str) -> bool:
    return _RECORDING_EXTENSION.fullmatch(os.path.splitext(name)[1]) is not None


def hdf5_format(raw: IO[bytes]) -> tuple[str, int]:
    """The kind of an HDF5 file, and its format version, which is 0 unless the file is ours."""
    import h5py

    with suppress(OSError, KeyError, RuntimeError, ValueError, TypeError), h5py.File(raw, "r") as file:
        if not isinstance(name := file.attrs.get("format"), bytes) or not name.startswith(b"speakertools "):
            return _FOREIGN_HDF5, 0
        return name.decode().partition(" ")[2], int(file.attrs["format_version"])
    return UNREADABLE_HDF5, 0


def kind_of_entry(array: Array) -> str | None:
    """Of a table that starts with this entry. A GMM's rows are a weight, D means and D variances."""
    if array.ndim != 2 or not len(array) or array.shape[1] < 3 or array.shape[1] % 2 == 0:
        return None
    weights, variances = array[:, 0], array[:, 1 + array.shape[1] // 2 :]
    return (
        GMM if weights.min() >= 0 and abs(weights.sum() - 1) <= _WEIGHT_SUM_TOLERANCE and variances.min() > 0 else None
    )


def _first_matrix(file: IO[bytes], head: bytes) -> Array:
    """Of a table, or an empty one. The readers of tables cannot serve here, since they import this module."""
    with suppress(ValueError):
        if start := _BINARY_MATRIX.match(head):
            rows, columns = (int.from_bytes(size, "little") for size in start.group(2, 3))
            dtype = np.dtype("<f4" if start[1] == b"F" else "<f8")
            file.seek(start.end())
            data = file.read(min(rows * columns * dtype.itemsize, _MAX_GMM_BYTES))
            return np.frombuffer(data, dtype).reshape(rows, columns)
        if start := _TEXT_MATRIX.match(head):
            file.seek(start.end())
            rows_read = []
            while file.tell() < _MAX_GMM_BYTES and (line := file.readline(_MAX_GMM_BYTES)):
                rows_read.append(np.array(line.rstrip().removesuffix(b"]").split(), float))
                if b"]" in line:
                    return np.array(rows_read)
    return np.zeros((0, 0))


def _is_text(head: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        getincrementaldecoder("utf-8")().decode(head)  # which lets the last character be cut
        return not _CONTROL_BYTE.search(head)
    return False


def protected_kind(path: Path | str) -> str | None:
    """`None` for a file that any output may replace."""
    with open(path, "rb") as file:
        if (head := file.read(_HEAD_BYTES)).startswith(HDF5_SIGNATURE):
            return hdf5_format(file)[0]
        if kind := kind_of_entry(_first_matrix(file, head)):
            return kind
    for start, kind in _KINDS_BY_START.items():
        if re.match(start, head, re.DOTALL):
            return kind
    if _is_text(head):
        return None
    return RECORDING if is_recording_name(os.fspath(path)) else _OTHER
