"""Principal components of more data than an exact decomposition can take."""

import numpy as np

from speakertools.arrays import Floats

# Within what Halko, Martinsson and Tropp (2011) advise for a slowly falling spectrum.
_SPARE_DIRECTIONS, _ITERATIONS = (30, 3)


def leading_directions(centred: Floats, count: int, rng: "np.random.Generator") -> tuple[Floats, Floats]:
    """(dim, count) principal axes of the rows and their variances, by subspace iteration."""
    count = min(count, len(centred) - 1)
    basis = rng.standard_normal((centred.shape[1], count + _SPARE_DIRECTIONS), np.float32)
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q.astype(np.float32)
    projected = centred @ basis
    variances, turn = np.linalg.eigh(projected.T @ projected / len(centred))
    return basis @ turn[:, ::-1][:, :count], np.maximum(variances[::-1][:count], 1e-12)
