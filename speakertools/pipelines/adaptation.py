"""MLLR transforms of a table's speakers, and their eigenspace."""

import logging
from collections.abc import Iterator

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError, naming
from speakertools.io.tables.table import Table
from speakertools.models.gmm import Gmm
from speakertools.transforms.eigenspace import Eigenspace, estimate_eigenspace
from speakertools.transforms.mllr import MllrEstimator, MllrStats

log = logging.getLogger(__name__)


def mllr_transforms(estimator: MllrEstimator, table: Table[MllrStats], threads: int) -> Iterator[tuple[str, Floats]]:
    """At the end, the gain per frame goes to the log."""
    total_gain, total_frames = 0.0, 0.0
    for key, (transform, gain, count) in table.map(
        lambda _, stats: (*estimator.estimate(stats), stats.counts.sum()), threads
    ):
        yield key, transform.astype(np.float32)
        total_gain, total_frames = total_gain + gain * count, total_frames + count
    log.info("log-likelihood gain %.4f per frame over %d frames", total_gain / total_frames, total_frames)


def _checked(_: str, matrix: Floats) -> Floats:
    if matrix.shape[1] != len(matrix) + 1:
        raise InputError(f"a transform is D x (D + 1), but this is {matrix.shape}; give the output of sid-mllr")
    return matrix


def eigenspace_of(
    transforms: Table[Floats], count: int | None, metric: Gmm | None
) -> tuple[Eigenspace, dict[str, Floats]]:
    """And each transform's coordinates in it."""
    keys, matrices = zip(*sorted(transforms.map(_checked), key=lambda item: item[0]), strict=True)
    with naming(transforms.tally.name):
        space, coordinates = estimate_eigenspace(np.array(matrices), count, metric)
    return space, dict(zip(keys, coordinates.astype(np.float32), strict=True))
