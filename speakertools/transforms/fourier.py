"""Random Fourier features. A linear discriminant on them approximates one with a Gaussian kernel."""

from functools import lru_cache

import numpy as np

from speakertools.arrays import Floats, seeded


@lru_cache(maxsize=1)
def _waves(dim: int, count: int, seed: int) -> tuple[Floats, Floats]:
    rng = seeded(seed, "fourier")
    return rng.standard_normal((dim, count), np.float32), rng.uniform(0, 2 * np.pi, count).astype(np.float32)


def fourier_features(frames: Floats, count: int, width: float, seed: int) -> Floats:
    """(T, count), whose inner products approach exp(-|x - y|^2 / (2 width^2))."""
    directions, phases = _waves(frames.shape[1], count, seed)
    return np.asarray(np.cos(frames @ directions / width + phases) * (2 / count) ** 0.5)


def with_fourier_features(frames: Floats, count: int, relative_width: float, seed: int) -> Floats:
    """The width is in units of the square root of the dimension."""
    return np.hstack([frames, fourier_features(frames, count, relative_width * frames.shape[1] ** 0.5, seed)])
