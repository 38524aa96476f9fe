"""HDF5 files: versioned, checksummed, written whole, and read without following links."""

import io
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from speakertools.arrays import Array
from speakertools.errors import InputError, naming
from speakertools.io.atomic import atomic_path, require_folder_for
from speakertools.io.files import open_file
from speakertools.io.kinds import HDF5_SIGNATURE, UNREADABLE_HDF5, hdf5_format

# The version that each kind is written in. All earlier ones are read too.
FORMAT_VERSIONS = {
    "phone model": 1,
    "eigenspace": 1,
    "statistics file": 1,
    "LDA statistics file": 1,
    "speech detector": 1,
    "back end": 1,
    "PLDA back end": 1,
    "background model": 2,
    "speaker database": 2,
    "prepared network": 1,
    "prepared segmentation network": 1,
}
MAX_DATASET_BYTES = 1 << 32
Contents = Mapping[str, Array | list[str] | str | float]


def write_hdf5(path: Path | str, kind: str, contents: Contents, private: bool = False) -> None:
    """Write named arrays, numbers and strings; `/` makes a group. Only its owner can read a new `private` file."""
    import h5py

    # Built in memory, because HDF5 does not recover from a failed write to a full disk.
    image = io.BytesIO()
    # This version checksums the file's own structure, and Fletcher-32 covers the data.
    with h5py.File(image, "w", libver=("v110", "v110")) as file:
        file.attrs["format"] = np.bytes_(f"speakertools {kind}")
        file.attrs["format_version"] = FORMAT_VERSIONS[kind]
        for name, value in contents.items():
            data = _encode(value)
            if data.nbytes > MAX_DATASET_BYTES:
                raise InputError(f"{path}: '{name}' would pass the limit of {MAX_DATASET_BYTES} bytes; store less")
            file.create_dataset(name, data=data, fletcher32=data.size > 0, chunks=_chunks(data), track_times=False)
    mode = 0o600 if private else 0o666
    with atomic_path(path, (kind, UNREADABLE_HDF5), mode) as temporary, temporary.open("wb") as raw:
        raw.write(image.getbuffer())
        raw.flush()
        os.fsync(raw.fileno())


def require_place_for(path: Path | str, kind: str) -> None:
    """Before long training, so that a mistake in the output's name does not show only at its end."""
    require_folder_for(path, (kind, UNREADABLE_HDF5))


def in_group(name: str, contents: Contents) -> Contents:
    return {f"{name}/{key}": value for key, value in contents.items()}


def _encode(value: Array | list[str] | str | float) -> Array:
    if isinstance(value, str | list):  # fixed width, because HDF5 cannot checksum variable-length strings
        return np.array([text.encode() for text in ([value] if isinstance(value, str) else value)], dtype="S")
    return np.atleast_1d(value)


def _chunks(data: Array) -> tuple[int, ...] | None:
    """Whole rows, up to 1 MB at a time. Chunks are of even size, because the last is padded."""
    return (math.ceil(len(data) / math.ceil(data.nbytes / 2**20)), *data.shape[1:]) if data.size else None


class Hdf5Reader:
    """Checked access to the datasets of an open file."""

    def __init__(self, file: Any, size: int, prefix: str = "") -> None:
        self._file = file
        self._size = size
        self._prefix = prefix
        self.version = int(file.attrs["format_version"])

    def group(self, name: str) -> "Hdf5Reader":
        return Hdf5Reader(self._file, self._size, f"{self._prefix}{name}/")

    def _find(self, name: str) -> Any:
        import h5py

        node = self._file
        for part in (self._prefix + name).split("/"):
            link = node.get(part, getlink=True) if isinstance(node, h5py.Group) else None
            if link is None:
                return None
            if not isinstance(link, h5py.HardLink):
                raise InputError(f"'{name}' is a link, and links are never followed; use a file that holds its data")
            node = node[part]
        return node

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def _read(self, name: str, shape: tuple[int | None, ...], kinds: str) -> Array:
        import h5py

        dataset = self._find(name)
        if not isinstance(dataset, h5py.Dataset):
            raise InputError(f"it has no dataset '{name}'; the file is incomplete, so write it again")
        if dataset.external or dataset.is_virtual:
            raise InputError(f"'{name}' is stored in another file, which is never read; use a file that holds its data")
        fits = dataset.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, dataset.shape, strict=True))
        if not fits or dataset.dtype.kind not in kinds:
            expected = " x ".join("any" if n is None else str(n) for n in shape)
            raise InputError(f"'{name}' is {dataset.dtype} {dataset.shape}, expected {expected}; write the file again")
        if dataset.nbytes > min(MAX_DATASET_BYTES, self._size) or dataset.id.get_storage_size() < dataset.nbytes:
            limit = f"the file holds or than the limit of {MAX_DATASET_BYTES}"
            raise InputError(f"'{name}' declares {dataset.nbytes} bytes, more than {limit}; write the file again")
        return np.asarray(dataset[()])

    def floats(self, name: str, *shape: int | None) -> Array:
        """A finite array of the given shape, where `None` allows any size."""
        array = self._read(name, shape, "f")
        # numpy is slow on float16, so there we look at the exponent bits.
        finite = (
            (array.view(np.uint16) & 0x7FFF).max(initial=0) < 0x7C00
            if array.dtype == np.float16
            else np.isfinite(array).all()
        )
        if not finite:
            raise InputError(f"'{name}' holds NaN or infinity; write the file again")
        return array

    def ints(self, name: str, *shape: int | None) -> Array:
        return self._read(name, shape, "iu")

    def bytes(self, name: str) -> bytes:
        return self._read(name, (None,), "u").tobytes()

    def number(self, name: str) -> float:
        return float(self._read(name, (1,), "fiub")[0])

    def strings(self, name: str, count: int | None = None) -> list[str]:
        return [text.decode() for text in self._read(name, (count,), "S").tolist()]


@contextmanager
def open_hdf5(path: Path | str, kind: str) -> Iterator[Hdf5Reader]:
    import h5py

    with open_file(path) as raw, naming(path):
        if raw.read(len(HDF5_SIGNATURE)) != HDF5_SIGNATURE:
            raise InputError(f"this is not an HDF5 file, so it is no {kind}; check the argument order")
        try:
            with h5py.File(raw, "r") as file:
                found = file.attrs.get("format")
                found = found.decode() if isinstance(found, bytes) else "something else"
                if found != f"speakertools {kind}":
                    raise InputError(f"it holds '{found}', not a speakertools {kind}; check the argument order")
                if (version := file.attrs.get("format_version")) not in range(1, FORMAT_VERSIONS[kind] + 1):
                    known = f"the latest that is known is {FORMAT_VERSIONS[kind]}"
                    raise InputError(f"its format version is {version}, and {known}; upgrade speakertools")
                yield Hdf5Reader(file, os.fstat(raw.fileno()).st_size)
        except (OSError, KeyError, RuntimeError, UnicodeDecodeError, OverflowError) as error:
            raise InputError(f"the file is damaged ({error}); restore it, or write it again") from None


def kind_in(path: Path | str) -> tuple[str, int] | None:
    """The kind and format version of a file of ours, and `None` for any other."""
    with open_file(path) as raw:
        kind, version = hdf5_format(raw) if raw.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE else ("", 0)
    return (kind, version) if version else None
