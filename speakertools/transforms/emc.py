"""Eigen-MLLR coefficients per frame (equation 3 of the eigen-MLLR paper)."""

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.models.gmm import BLOCK_FRAMES, Gmm
from speakertools.transforms.eigenspace import Eigenspace
from speakertools.transforms.mllr import extend


class EmcExtractor:
    """c_j = (o - W_mean xi_m)' (V_j xi_m), for frame o aligned to Gaussian m.

    That is the inner product of V_j with (o - W_mean xi_m) xi_m', so one matrix product gives all j.
    The paper does not weight the residual by 1 / variance.
    """

    def __init__(self, gmm: Gmm, space: Eigenspace, weight_by_variance: bool = False) -> None:
        centre = gmm.scaling.centre
        self._expected = (extend(gmm.means) @ space.mean.T).astype(np.float32)
        self._weights = (1 / gmm.variances if weight_by_variance else np.ones_like(gmm.variances)).astype(np.float32)
        # The means' common offset moves into the basis, where it cannot cancel in float32.
        self._extended = extend(gmm.means - centre).astype(np.float32)
        basis = np.concatenate([space.basis[..., :-1], space.basis @ extend(centre)[:, None]], axis=-1)
        self._basis = basis.reshape(len(basis), -1).T.astype(np.float32)

    def __call__(self, frames: Floats, alignment: Ints) -> Floats:
        result = np.empty((len(frames), self._basis.shape[1]), np.float32)
        for at in range(0, len(frames), BLOCK_FRAMES):
            block = slice(at, at + BLOCK_FRAMES)
            gaussians = alignment[block]
            residuals = (frames[block] - self._expected[gaussians]) * self._weights[gaussians]
            outer = np.einsum("ti,tj->tij", residuals, self._extended[gaussians])
            result[block] = outer.reshape(len(outer), -1) @ self._basis
        return result
