"""Linear discriminant analysis from statistics that add."""

from dataclasses import dataclass, field

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.errors import InputError
from speakertools.transforms.eigenspace import leading_signs

MAX_INPUT_DIM = 8192  # the scatter matrix then takes 512 MB
# Spliced deltas are linearly dependent. Directions with less than this share of variance are float32 rounding.
_NULL_VARIANCE = 1e-8


@dataclass
class LdaStats:
    """Scatter is kept about the class means, so that a large common mean costs no precision."""

    within: Floats  # (D, D)
    classes: dict[str, tuple[float, Floats]] = field(default_factory=dict)  # count and mean

    @classmethod
    def of(cls, label: str, frames: Floats) -> "LdaStats":
        if frames.shape[1] > MAX_INPUT_DIM:
            raise InputError(f"{frames.shape[1]} dimensions are past the limit of {MAX_INPUT_DIM}; lower --context")
        mean = frames.mean(axis=0, dtype=np.float64)
        centred = frames - mean
        return cls(centred.T @ centred, {label: (len(frames), mean)})

    @classmethod
    def of_sounds(cls, label: str, frames: Floats, sounds: Ints) -> "LdaStats":
        """One class for each sound that the frames have."""
        found, places, counts = np.unique(sounds, return_inverse=True, return_counts=True)
        means = (places == np.arange(len(found))[:, None]) @ frames.astype(np.float64) / counts[:, None]
        classes = {f"{label} {sound}": (count, mean) for sound, count, mean in zip(found, counts, means, strict=True)}
        return cls(cls.of(label, frames - means[places]).within, classes)

    @property
    def count(self) -> float:
        return sum(count for count, _ in self.classes.values())

    def __iadd__(self, other: "LdaStats") -> "LdaStats":
        self.within += other.within
        for label, (count, mean) in other.classes.items():
            old_count, old_mean = self.classes.get(label, (0, mean))
            total, gap = old_count + count, mean - old_mean
            if old_count:
                self.within += np.outer(gap * (old_count * count / total), gap)
            self.classes[label] = total, old_mean + gap * (count / total)
        return self


def _class_means(stats: LdaStats) -> tuple[Floats, Floats, Floats]:
    """Each class's share and mean, and the mean of all."""
    counts, means = map(np.array, zip(*(stats.classes[label] for label in sorted(stats.classes)), strict=True))
    priors = counts / counts.sum()
    return priors, means, priors @ means


def whitening_axes(covariance: Floats, centre: Floats, shrinkage: float) -> Floats:
    """(D, rank): to unit covariance, without the directions in which nothing varies."""
    covariance = (1 - shrinkage) * covariance + shrinkage * np.diag(covariance).mean() * np.eye(len(covariance))
    # Rank is judged on correlations, so that the features' units do not matter.
    deviations = np.sqrt(np.diag(covariance))
    scale = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 1e-12 * np.abs(centre))
    variances, axes = np.linalg.eigh(covariance * np.outer(scale, scale))
    kept = variances > _NULL_VARIANCE
    return np.asarray(scale[:, None] * axes[:, kept] / np.sqrt(variances[kept]))


def estimate_whitening(stats: LdaStats, shrinkage: float = 0.0) -> Floats:
    """A rank x (D + 1) transform of all classes together to unit covariance and zero mean."""
    priors, means, centre = _class_means(stats)
    between = ((means - centre).T * priors) @ (means - centre)
    matrix = whitening_axes(stats.within / stats.count + between, centre, shrinkage).T[::-1]
    if not len(matrix):
        raise InputError("the features never vary, so they cannot be whitened; check them")
    matrix = matrix * leading_signs(matrix)[:, None]
    return np.column_stack([matrix, -matrix @ centre])


def estimate_lda(stats: LdaStats, dim: int, shrinkage: float = 0.0) -> tuple[Floats, Floats]:
    """A dim x (D + 1) transform to unit within-class covariance and zero mean, and each row's between-class variance.

    `shrinkage` mixes that share of the mean variance into the within-class covariance.
    """
    if dim > len(stats.classes) - 1:
        allowed = f"{len(stats.classes)} classes allow at most {len(stats.classes) - 1}"
        raise InputError(f"{dim} dimensions were asked for, but {allowed}; lower --dim or use more classes")
    priors, means, centre = _class_means(stats)
    whiten = whitening_axes(stats.within / stats.count, centre, shrinkage)
    if dim > (rank := whiten.shape[1]):
        raise InputError(f"{dim} dimensions were asked for, but the features span only {rank}; lower --dim")
    _, singular, directions = np.linalg.svd(np.sqrt(priors)[:, None] * (means - centre) @ whiten, full_matrices=False)
    matrix = directions[:dim] @ whiten.T
    matrix *= leading_signs(matrix)[:, None]
    return np.column_stack([matrix, -matrix @ centre]), singular[:dim] ** 2


def apply_transform(frames: Floats, matrix: Floats) -> Floats:
    """Apply output x input, where an extra last column is an offset."""
    dim = frames.shape[1]
    if matrix.shape[1] not in (dim, dim + 1):
        found = f"its dimension is {dim} after splicing, but the transform has {matrix.shape[1]} columns"
        raise InputError(f"{found}; use the --context and features that it was estimated with")
    centre = frames[0].astype(np.float64)  # taken out first, so that a large mean does not cancel in float32
    offset = matrix[:, :dim] @ centre + (matrix[:, dim] if matrix.shape[1] > dim else 0)
    return np.asarray((frames - frames[0]) @ matrix[:, :dim].T.astype(np.float32) + offset, np.float32)
