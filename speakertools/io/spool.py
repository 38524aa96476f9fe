"""Arrays set aside for later, in memory while they are few and on disk after that."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from speakertools.arrays import Array

_MEMORY_BYTES = 1 << 27


class Spool(Mapping[str, Array]):
    """Lets a command make several passes over a pipe, or look back in it, with flat memory."""

    def __init__(self) -> None:
        import tempfile

        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._places: dict[str, tuple[int, np.dtype[Any], tuple[int, ...]]] = {}
        self._end = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, key: str, array: Array) -> None:
        self._places[key] = self._end, array.dtype, array.shape
        self._file.seek(self._end)
        self._end += self._file.write(array.tobytes())

    def pop(self, key: str) -> Array:
        array = self[key]
        del self._places[key]
        if not self._places:
            self._end = 0
        return array

    def __getitem__(self, key: str) -> Array:
        offset, dtype, shape = self._places[key]
        self._file.seek(offset)
        return np.frombuffer(self._file.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
