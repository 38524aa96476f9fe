"""Group recordings of one speaker each by voice."""

from collections.abc import Iterable

import numpy as np

from speakertools.arrays import Ints, numbered
from speakertools.backend.embeddings import Embeddings
from speakertools.backend.protocol import Backend, Side
from speakertools.errors import InputError
from speakertools.io.tables.table import progress
from speakertools.models.linkage import average_linkage

MAX_CLUSTERED = 40_000  # recordings, whose scores then take 3.2 GB
_BLOCK_ROWS = 1000
# Of the mean over two groups' pairs, for them to merge. Evens did best on background speakers.
_LEAST_LOG_RATIO = 0.0


def require_clusterable(count: int) -> None:
    if count > MAX_CLUSTERED:
        raise InputError(f"there are more recordings than the limit of {MAX_CLUSTERED}; group them in parts")


def group_embeddings(embeddings: Embeddings, backend: Backend) -> Ints:
    """Each row's group, from 0, by average linkage of log-likelihood ratios."""
    side, ratios = Side.of(embeddings, backend), np.empty((len(embeddings),) * 2, np.float16)
    blocks = [slice(at, at + _BLOCK_ROWS) for at in range(0, len(embeddings), _BLOCK_ROWS)]
    pairs = [(rows, columns) for place, rows in enumerate(blocks) for columns in blocks[place:]]
    for rows, columns in progress(pairs, unit="block"):
        block = backend.compare(side[columns], side[rows], mutually=True)
        block = (block + block.T) / 2 if rows == columns else block  # rounding must not break the symmetry
        ratios[rows, columns], ratios[columns, rows] = block, block.T
    return average_linkage(ratios, _LEAST_LOG_RATIO)


def group_recordings(rows: Iterable[Embeddings | None], backend: Backend) -> list[int | None]:
    """Groups count from 1, in the order of their first recordings. One without speech has `None`."""
    has_speech, spoken = [], []
    for row in rows:
        has_speech.append(row is not None)
        spoken += [row] if row else []
        require_clusterable(len(has_speech))
    if not spoken:
        return [None] * len(has_speech)
    embeddings = Embeddings.joined(spoken)
    del spoken
    groups = iter(numbered(group_embeddings(embeddings, backend)).tolist())
    return [next(groups) + 1 if each else None for each in has_speech]
