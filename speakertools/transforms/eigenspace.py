"""Principal components of MLLR transforms (equations 1, 2 and 4 of the eigen-MLLR paper)."""

from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.models.gmm import Gmm
from speakertools.transforms.mllr import extend


@dataclass(frozen=True)
class Eigenspace:
    mean: Floats  # (D, D + 1)
    basis: Floats  # (n, D, D + 1)
    eigenvalues: Floats  # (n), falling

    def leading(self, count: int | None) -> "Eigenspace":
        if count is not None and count > len(self.basis):
            raise InputError(f"{count} directions were asked for, but it has {len(self.basis)}; lower --dim")
        return Eigenspace(self.mean, self.basis[:count], self.eigenvalues[:count])


def leading_signs(rows: Floats) -> Floats:
    """The sign of each row's largest entry. Solvers may return a direction or its opposite, so we fix that sign."""
    return np.asarray(np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]))


def _likelihood_factors(gmm: Gmm) -> Floats:
    """(D, D + 1, D + 1): L_i with L_i L_i' = G_i for one frame of the background model."""
    if gmm.size <= gmm.dim:
        raise InputError(
            f"the likelihood metric needs more Gaussians than dimensions: {gmm.size} is not above {gmm.dim}"
        )
    weighted = np.sqrt(gmm.weights[:, None] / gmm.variances).T[:, :, None] * extend(gmm.means)
    # QR gives the Cholesky factor without squaring the condition number.
    factors = np.linalg.qr(weighted).R.mT
    diagonal = np.abs(np.einsum("dii->di", factors))
    if (diagonal < 1e-10 * diagonal.max(axis=1, keepdims=True)).any():
        raise InputError("the model's means do not span the features; remove constant or repeated columns")
    return np.asarray(factors)


def estimate_eigenspace(
    transforms: Floats, count: int | None = None, metric: Gmm | None = None
) -> tuple[Eigenspace, Floats]:
    """PCA of (K, D, D + 1) transforms, and their (K, n) coordinates.

    With `metric`, length is how far a transform moves that model's means.
    """
    mean = transforms.mean(axis=0, dtype=np.float64)
    deviations = transforms - mean
    factors = None if metric is None else _likelihood_factors(metric)
    if factors is not None:
        deviations = (deviations.transpose(1, 0, 2) @ factors).transpose(1, 0, 2)
    scores, singular, directions = np.linalg.svd(deviations.reshape(len(transforms), -1), full_matrices=False)
    rank = min(len(transforms) - 1, int((singular > 1e-7 * singular[0]).sum()))
    if not rank or (count or 0) > rank:
        found = f"{len(transforms)} transforms give {rank} directions, not {count or 1}"
        raise InputError(f"{found}; add speakers or lower --num-eigen")
    count = count or rank
    basis = directions[:count].reshape(count, *mean.shape)
    if factors is not None:
        basis = np.linalg.solve(factors.mT, basis.transpose(1, 2, 0)).transpose(2, 0, 1)
    signs = leading_signs(basis.reshape(count, -1))
    space = Eigenspace(mean, basis * signs[:, None, None], singular[:count] ** 2 / (len(transforms) - 1))
    return space, scores[:, :count] * singular[:count] * signs
