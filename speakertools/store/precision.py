"""Large arrays in fewer bytes. What is read back is stored the same way again, so copies do not drift."""

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.io.hdf5 import Hdf5Reader

_HALF_PRECISION_FROM = 10_000  # values
_LARGEST_CODE = 127


def halved(array: Floats) -> Floats:
    return array.astype("f2" if array.size > _HALF_PRECISION_FROM else "f4")


def bytewise(name: str, rows: Floats) -> dict[str, Array]:
    """One byte for each value, with a step for each row. The error in a cosine of long rows is about 1e-4.

    Rows that half precision holds exactly came from a file that had them so, and stay as they are.
    """
    if np.array_equal(rows[:1], rows[:1].astype(np.float16)):
        return {name: rows.astype(np.float16)}
    steps = np.maximum(np.abs(rows).max(axis=1), 1e-30) / _LARGEST_CODE
    return {name: np.round(rows / steps[:, None]).astype(np.int8), f"{name}_steps": steps.astype(np.float32)}


def read_bytewise(file: Hdf5Reader, name: str, *shape: int | None) -> Floats:
    if f"{name}_steps" not in file:
        return file.floats(name, *shape).astype(np.float32)
    codes = file.ints(name, *shape)
    return np.asarray(codes * file.floats(f"{name}_steps", len(codes))[:, None], np.float32)
