"""Estimate the parts of a band's model from labelled pieces."""

from collections.abc import Callable, Hashable, Iterable

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.evaluation.fusion import train_fusion
from speakertools.identify.bands import Band
from speakertools.identify.embedder import EigenMllr, Embedder, supervectors
from speakertools.identify.extractor import Extractor, Statistics, Views
from speakertools.identify.model import Profiles, calibration_terms
from speakertools.models.em import train_gmm
from speakertools.models.gmm import Gaussians, Gmm
from speakertools.models.network import FrameNetwork, train_network
from speakertools.models.scoring import members_by_label
from speakertools.transforms.lda import LdaStats, estimate_lda

_GAUSSIANS, _GAUSSIAN_PIECES, _COVARIANCE_PRIOR = 64, 1500, 100
_BATCH, _BATCH_FRAMES, _CHANNEL_NOISE = 64, 32, 0.15
_REGRESSORS, _MLLR_PRIOR, _DIRECTIONS = 32, 300, 200
_NUISANCES, _EIGEN_SIZE, _NETWORK_SIZE, _SHRINKAGE = 50, 150, 250, 0.1
_CALIBRATION_PRIOR = 0.05  # about one true speaker among those that a test is compared with


def numbered(labels: Iterable[Hashable]) -> Ints:
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels])


def _sums(rows: Floats, labels: Ints) -> Floats:
    return np.array([rows[members].sum(axis=0) for _, members in members_by_label(labels)])


def _means(rows: Floats, labels: Ints) -> Floats:
    return np.asarray(_sums(rows, labels) / np.bincount(labels).astype(np.float32)[:, None])


def _leading_directions(centred: Floats, count: int, rng: "np.random.Generator") -> tuple[Floats, Floats]:
    """(dim, count) principal axes and their variances, by subspace iteration."""
    count = min(count, len(centred) - 1)
    basis = rng.standard_normal((centred.shape[1], count + 30), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q.astype(np.float32)
    projected = centred @ basis
    variances, turn = np.linalg.eigh(projected.T @ projected / len(centred))
    return basis @ turn[:, ::-1][:, :count], np.maximum(variances[::-1][:count], 1e-12)


def _estimate_gaussians(views: Views, sample: list[Floats], rng: "np.random.Generator") -> tuple[Gmm, Floats, Floats]:
    standard = [views.standard(frames) for frames in sample]
    full, coarse = np.vstack(standard), np.vstack([views.coarse(each) for each in standard])
    ubm = train_gmm([coarse[::3]], _GAUSSIANS, 15, rng)
    posteriors = Gaussians(ubm).posteriors(coarse)
    centres = posteriors @ full / (posteriors.sum(axis=1, keepdims=True) + 1e-3)
    scatters, counts = np.zeros((ubm.size, full.shape[1], full.shape[1])), np.zeros((ubm.size, 1, 1))
    for index, weights in enumerate(posteriors):
        near = np.flatnonzero(weights > 0.02)
        residuals = (full[near] - centres[index]) * np.sqrt(weights[near, None])
        scatters[index], counts[index] = residuals.T @ residuals, weights[near].sum()
    pooled = scatters.sum(axis=0) / counts.sum()
    variances, axes = np.linalg.eigh((scatters + _COVARIANCE_PRIOR * pooled) / (counts + _COVARIANCE_PRIOR))
    # The symmetric root leaves all Gaussians with the same axes, so that one transform can serve them all.
    return ubm, centres, (axes / np.sqrt(variances)[:, None] @ axes.mT).astype(np.float32)


def _estimate_network(
    views: Views, piece: Callable[[int], Floats], speakers: Ints, steps: int, rng: "np.random.Generator"
) -> FrameNetwork:
    inputs = [views.for_network(piece(index)[::2]).astype(np.float16) for index in range(len(speakers))]
    chances = np.cumsum(np.bincount(speakers)[speakers] ** -0.5)  # evens out speakers with many pieces
    static = views.band.voice.cepstra[0]

    def draw_batch() -> tuple[Floats, Ints]:
        chosen = np.searchsorted(chances, rng.random(_BATCH) * chances[-1])
        places = rng.random((_BATCH, _BATCH_FRAMES))
        batch = np.array(
            [inputs[i][(at * len(inputs[i])).astype(int)] for i, at in zip(chosen, places, strict=True)], "f4"
        )
        batch[..., :static] += _CHANNEL_NOISE * rng.standard_normal((_BATCH, 1, static), np.float32)
        return batch, speakers[chosen]

    return train_network(draw_batch, views.band.voice.dim, int(speakers.max()) + 1, steps, rng)


def estimate_extractor(
    band: Band, piece: Callable[[int], Floats], speakers: Ints, steps: int, rng: "np.random.Generator"
) -> Extractor:
    sample = [piece(index) for index in rng.permutation(len(speakers))[:_GAUSSIAN_PIECES]]
    frames = np.vstack([each[::4] for each in sample]).astype(np.float64)
    views = Views(band, frames.mean(axis=0).astype(np.float32), frames.std(axis=0).astype(np.float32) + 1e-6)
    return Extractor(
        views, *_estimate_gaussians(views, sample, rng), _estimate_network(views, piece, speakers, steps, rng)
    )


def _estimate_eigenspace(
    extractor: Extractor, stats: Statistics, sessions: Ints, rng: "np.random.Generator"
) -> EigenMllr:
    """One MLLR transform per session, and their principal components in the likelihood metric.

    64 Gaussians cannot determine a transform of 100 dimensions, so the extended means are cut to their
    leading directions. These are made orthonormal under the UBM's weights, and the residuals are whitened.
    Then all rows share one G, and the likelihood metric is the plain one.
    """
    roots = np.sqrt(extractor.ubm.weights)[:, None]
    extended = np.hstack([np.full_like(roots, 10), extractor.centres])  # a large constant, so that the offset is kept
    regressors = (np.linalg.svd(extended * roots, full_matrices=False)[0][:, :_REGRESSORS] / roots).astype(np.float32)
    grams = (regressors.T * _sums(stats.counts, sessions)[:, None]) @ regressors + _MLLR_PRIOR * np.eye(
        _REGRESSORS, dtype="f4"
    )
    transforms = np.linalg.solve(grams, regressors.T @ _sums(stats.sums, sessions)).reshape(len(grams), -1)
    axes, variances = _leading_directions(transforms - transforms.mean(axis=0), _DIRECTIONS, rng)
    return EigenMllr(regressors, (axes * np.sqrt(variances)).reshape(_REGRESSORS, -1, len(variances)))


def _discriminants(vectors: Floats, speakers: Ints, size: int) -> Floats:
    """LDA in which all speakers count the same. A direction is weighted by the speakers' share of its variance."""
    centres = _means(vectors, speakers)
    residuals = vectors - centres[speakers]
    classes = {str(index): (len(vectors) / len(centres), centre.astype(float)) for index, centre in enumerate(centres)}
    size = min(size, len(centres) - 1, vectors.shape[1])
    matrix, ratios = estimate_lda(LdaStats((residuals.T @ residuals).astype(float), classes), size, _SHRINKAGE)
    return np.asarray(matrix[:, :-1].T * np.sqrt(ratios / (ratios + 1)), np.float32)


def estimate_embedder(
    extractor: Extractor, stats: Statistics, speakers: Ints, sessions: Ints, rng: "np.random.Generator"
) -> Embedder:
    eigen = _estimate_eigenspace(extractor, stats, sessions, rng)
    vectors = np.vstack([eigen(stats[at : at + 256]) for at in range(0, len(speakers), 256)])
    residuals = supervectors(stats)
    mean = residuals.mean(axis=0)
    for _, members in members_by_label(speakers):
        residuals[members] -= residuals[members].mean(axis=0)
    axes, variances = _leading_directions(residuals, _NUISANCES, rng)
    spread = stats.pooled.std(axis=0) + 1e-3
    return Embedder(
        extractor.views.band.part_weights,
        mean,
        axes * np.sqrt(1 - np.sqrt(variances[-1] / variances)),  # brings each variance down to the last one's
        eigen,
        vectors.mean(axis=0),
        _discriminants(vectors, speakers, _EIGEN_SIZE),
        stats.pooled.mean(axis=0),
        _discriminants(stats.pooled / spread, speakers, _NETWORK_SIZE) / spread[:, None],
    )


def estimate_calibration(profiles: Profiles, speakers: Ints, sessions: Ints, sources: Ints) -> Floats:
    """Impostors come from the speaker's own source. Targets within a session and across sessions weigh the same."""
    first, second = np.nonzero(np.triu(sources[:, None] == sources, 1))
    kinds = (speakers[first] == speakers[second]).astype(int) + (sessions[first] == sessions[second])
    terms = calibration_terms(profiles, profiles)[first, second]
    return train_fusion(terms, kinds > 0, _CALIBRATION_PRIOR, 1 / np.bincount(kinds)[kinds])
