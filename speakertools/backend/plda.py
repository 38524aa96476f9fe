"""Two-covariance PLDA (Ioffe, 2006), in the diagonal form that Kaldi stores.

A vector is mean + speaker + noise. After `transform`, the noise has unit covariance and the speakers have diag(psi).
"""

import logging
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.errors import InputError
from speakertools.models.scoring import members_by_label
from speakertools.transforms.lda import LdaStats, estimate_lda
from speakertools.transforms.pca import leading_directions
from speakertools.transforms.vector import products, unit

log = logging.getLogger(__name__)
DEFAULT_DIM, ITERATIONS = 200, 10  # as in Kaldi's voxceleb recipe
MAX_DIM = 2048
_VECTORS_PER_DIMENSION = 4  # at least, for a within-speaker covariance that LDA can trust
_LEAST_VARIANCE = 1e-9  # of the largest, in any direction within speakers


@dataclass(frozen=True)
class Plda:
    mean: Floats  # (dim)
    transform: Floats  # (dim, dim)
    psi: Floats  # (dim), falling

    @property
    def squared_length(self) -> float:
        """Of its training vectors, on average."""
        return float(self.mean @ self.mean + (np.linalg.inv(self.transform) ** 2 @ (1 + self.psi)).sum())

    def _diagonal(self, vectors: Floats, counts: Floats | float) -> Floats:
        """As in Kaldi, each is also scaled to the length that the model expects of a mean of so many."""
        rows = (vectors - self.mean) @ self.transform.T
        lengths = (rows**2 / (self.psi + 1 / counts)).mean(axis=1, keepdims=True)
        return np.asarray(rows / np.sqrt(np.maximum(lengths, 1e-300)))

    def test_factors(self, vectors: Floats) -> Floats:
        """(rows, 2 dim + 1). A log-likelihood ratio is quadratic in the test, so it is a dot product with these."""
        rows = self._diagonal(vectors, 1)
        return np.column_stack([rows**2, rows, np.ones(len(rows))])

    def speaker_factors(self, means: Floats, counts: Floats) -> Floats:
        """Of speakers who enrol with the mean of `counts` vectors."""
        shares = self.psi / (self.psi + 1 / counts[:, None])
        centres = shares * self._diagonal(means, counts[:, None])
        own = 1 + shares / counts[:, None]
        anyone = 1 + self.psi
        constants = (np.log(anyone / own) - centres**2 / own).sum(axis=1) / 2
        return np.column_stack([(1 / anyone - 1 / own) / 2, centres / own, constants])

    def log_ratios(self, means: Floats, counts: Floats, tests: Floats, by_row: bool = False) -> Floats:
        return products(self.speaker_factors(means, counts), self.test_factors(tests), by_row)


def _diagonalised(mean: Floats, within: Floats, between: Floats) -> Plda:
    variances, axes = np.linalg.eigh(within)
    if variances[0] <= _LEAST_VARIANCE * variances[-1]:
        remedy = "give more recordings of each speaker, or lower --lda-dim"
        raise InputError(f"one speaker's vectors do not vary in all {len(mean)} dimensions; {remedy}")
    whitener = axes / np.sqrt(variances)
    psi, turn = np.linalg.eigh(whitener.T @ between @ whitener)
    return Plda(mean, (whitener @ turn).T[::-1], np.maximum(psi[::-1], 0))


def _speaker_statistics(vectors: Floats, speakers: Ints) -> LdaStats:
    means = np.array([vectors[rows].mean(axis=0, dtype=float) for _, rows in members_by_label(speakers)])
    within = np.zeros((vectors.shape[1],) * 2)
    for rows in np.array_split(np.arange(len(vectors)), vectors.size // (1 << 22) + 1):
        within += (residuals := vectors[rows] - means[speakers[rows]]).T @ residuals
    return LdaStats(
        within, {str(number): pair for number, pair in enumerate(zip(np.bincount(speakers), means, strict=True))}
    )


def estimate_plda(vectors: Floats, speakers: Ints, iterations: int = ITERATIONS) -> Plda:
    """Maximum likelihood by EM. In the diagonal form, each speaker's posterior needs no inverse."""
    stats = _speaker_statistics(vectors, speakers)
    counts, means = map(np.array, zip(*stats.classes.values(), strict=True))
    mean = means.mean(axis=0)
    plda = _diagonalised(mean, stats.within / max(1, len(vectors) - len(means)), np.atleast_2d(np.cov(means.T)))
    for iteration in range(iterations):
        rows, back = (means - mean) @ plda.transform.T, np.linalg.inv(plda.transform)
        scatter, totals = plda.transform @ stats.within @ plda.transform.T, plda.psi + 1 / counts[:, None]
        fit = np.linalg.slogdet(plda.transform)[1] - (np.trace(scatter) + (np.log(totals) + rows**2 / totals).sum()) / (
            2 * len(vectors)
        )
        log.debug("iteration %d: log-likelihood %.4f per vector, but for a constant", iteration + 1, fit)
        # Posterior means and variances.
        points, variances_left = rows * plda.psi / totals, plda.psi / totals / counts[:, None]
        between = (points.T @ points + np.diag(variances_left.sum(axis=0))) / len(means)
        errors = rows - points
        within = (scatter + (errors.T * counts) @ errors + np.diag(counts @ variances_left)) / len(vectors)
        plda = _diagonalised(mean, back @ within @ back.T, back @ between @ back.T)
    return plda


@dataclass(frozen=True)
class PldaBackend:
    plda: Plda
    projection: Floats | None  # (dim, input + 1): centring and LDA
    normalises_length: bool  # to the root of the dimension, as Kaldi's ivector-normalize-length does

    @property
    def input_size(self) -> int:
        return len(self.plda.mean) if self.projection is None else int(self.projection.shape[1] - 1)

    def prepared(self, vectors: Floats) -> Floats:
        return _prepared(vectors, self.projection, self.normalises_length)


def _prepared(vectors: Floats, projection: Floats | None, normalises_length: bool) -> Floats:
    rows = vectors if projection is None else vectors @ projection[:, :-1].T.astype(vectors.dtype) + projection[:, -1]
    return unit(rows) * rows.shape[1] ** 0.5 if normalises_length else rows


def _projection(vectors: Floats, speakers: Ints, dim: int, rng: "np.random.Generator") -> Floats:
    """LDA. Long vectors are first cut to as many principal components as the data can support."""
    mean = vectors.mean(axis=0, dtype=float).astype(np.float32)
    supported = min(MAX_DIM, max(dim, (len(vectors) - int(speakers.max()) - 1) // _VECTORS_PER_DIMENSION))
    centred = vectors - mean
    axes = leading_directions(centred, supported, rng)[0] if supported < len(mean) else np.eye(len(mean), dtype="f4")
    matrix = estimate_lda(_speaker_statistics(centred @ axes, speakers), dim)[0][:, :-1] @ axes.T
    return np.column_stack([matrix, -matrix @ mean])


def train_plda(
    vectors: Floats, speakers: Ints, lda_dim: int | None, normalises_length: bool, rng: "np.random.Generator"
) -> PldaBackend:
    """`lda_dim` is 0 for centring alone, and `None` for the default."""
    size, count = vectors.shape[1], int(speakers.max()) + 1
    if (dim := min(DEFAULT_DIM, size) if lda_dim is None else lda_dim or size) > min(size, MAX_DIM):
        raise InputError(f"PLDA in {dim} dimensions is not possible; give an --lda-dim of up to {min(size, MAX_DIM)}")
    if count <= dim:
        remedy = f"give more speakers, or an --lda-dim of up to {count - 1}" if count > 1 else "give more speakers"
        raise InputError(
            f"{count} speaker(s) are too few for PLDA in {dim} dimensions, which needs {dim + 1}; {remedy}"
        )
    if len(vectors) - count < dim:
        found = f"only {len(vectors) - count} vectors are not their speaker's first"
        raise InputError(
            f"{found}, and PLDA in {dim} dimensions needs {dim}; give more of each speaker, or lower --lda-dim"
        )
    if lda_dim == 0:
        projection = np.column_stack([np.eye(size), -vectors.mean(axis=0, dtype=float)])
    else:
        projection = _projection(vectors, speakers, dim, rng)
    plda = estimate_plda(_prepared(vectors, projection, normalises_length), speakers)
    return PldaBackend(plda, projection, normalises_length)
