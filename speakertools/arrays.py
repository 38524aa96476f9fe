"""Array types, and the seeding that every random choice goes through."""

import zlib
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]


def seeded(seed: int, *names: str) -> "np.random.Generator":
    """A generator that depends on names, not on order, so any split into jobs draws the same numbers."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


def numbered(labels: Iterable[Hashable]) -> Ints:
    """Each label as a number from 0, in the order in which they first appear."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels], int)


def stacked(matrices: Iterable[Floats]) -> Floats:
    return np.vstack(list(matrices))


@contextmanager
def in_rows() -> Iterator[None]:
    """For arithmetic on rows of some hundred values, which numpy would copy through a buffer at twice the cost."""
    with np.errstate():  # which also restores the buffer's size
        np.setbufsize(256)
        yield
