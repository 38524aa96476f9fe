"""Estimate the parts of a band's model from labelled excerpts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.encoders.builtin.projection import EigenMllr, Projection, along_axes, supervectors
from speakertools.encoders.builtin.settings import Band, Scales
from speakertools.encoders.builtin.statistics import Extractor, Normaliser, Statistics
from speakertools.models.em import train_gmm
from speakertools.models.gmm import Gaussians, Gmm
from speakertools.models.network import FrameNetwork, train_network
from speakertools.models.scoring import members_by_label
from speakertools.transforms.eigenspace import estimate_eigenspace
from speakertools.transforms.lda import LdaStats, estimate_lda, whitening_axes
from speakertools.transforms.mllr import solve_change
from speakertools.transforms.pca import leading_directions
from speakertools.transforms.vector import unit

# All were chosen on background speakers who were left out of training.
_GAUSSIANS, _EM_ITERATIONS = 32, 15
_GAUSSIAN_EXCERPTS = 1500  # that the UBM and the covariances are estimated on
_COVARIANCE_PRIOR_FRAMES = 100  # of the pooled covariance, in each Gaussian's
_MIN_POSTERIOR = 0.02  # of a frame that counts toward a covariance
_BATCH_EXCERPTS, _BATCH_FRAMES = 170, 12  # few frames of each, so that no excerpt is learnt by heart
_DROPPED_SHARE = 0.07  # of each excerpt's features
_CHANNEL_NOISE = 0.15  # deviations, of a random offset on each excerpt's static cepstra
_REGRESSORS = 16  # per Gaussian, in place of its extended mean
_OFFSET_WEIGHT = 10  # of the constant in the extended means: large, so that the regressors keep it
_MLLR_PRIOR_FRAMES = 300
_EIGEN_DIRECTIONS, _EIGEN_SIZE, _NETWORK_SIZE = 200, 150, 250  # values before LDA, after it, and the network's after it
_FEATURE_AXES_SHARE, _FEATURE_AXES_POWER = 0.7, 0.15  # that are kept; each is weighted by this power of its ratio
_SPEAKER_EXCERPTS = 4  # at least, for a speaker's mean to say how speakers differ
_NUISANCE_DIRECTIONS = 100
_LDA_SHRINKAGE = 0.05
_OUT_OF_DOMAIN_RIDGE = 3  # times the mean variance
_BLOCK_EXCERPTS = 256


def _sums(rows: Floats, labels: Ints) -> Floats:
    return np.array([rows[members].sum(axis=0) for _, members in members_by_label(labels)])


def _means(rows: Floats, labels: Ints) -> Floats:
    return np.asarray(_sums(rows, labels) / np.bincount(labels).astype(np.float32)[:, None])


def _estimate_gaussians(
    normaliser: Normaliser, sample: list[Floats], rng: "np.random.Generator"
) -> tuple[Gmm, Floats, Floats]:
    standard = [normaliser.for_statistics(frames) for frames in sample]
    full, coarse = np.vstack(standard), np.vstack([normaliser.coarse(each) for each in standard])
    ubm = train_gmm([coarse[::3]], _GAUSSIANS, _EM_ITERATIONS, rng)
    posteriors = Gaussians(ubm).posteriors(coarse)
    centres = posteriors @ full / (posteriors.sum(axis=1, keepdims=True) + 1e-3)
    scatters, counts = np.zeros((ubm.size, full.shape[1], full.shape[1])), np.zeros((ubm.size, 1, 1))
    for index, weights in enumerate(posteriors):
        near = np.flatnonzero(weights > _MIN_POSTERIOR)
        residuals = (full[near] - centres[index]) * np.sqrt(weights[near, None])
        scatters[index], counts[index] = residuals.T @ residuals, weights[near].sum()
    pooled = scatters.sum(axis=0) / counts.sum()
    variances, axes = np.linalg.eigh(
        (scatters + _COVARIANCE_PRIOR_FRAMES * pooled) / (counts + _COVARIANCE_PRIOR_FRAMES)
    )
    # The symmetric root leaves all Gaussians with the same axes, so that one transform can serve them all.
    return ubm, centres, (axes / np.sqrt(variances)[:, None] @ axes.mT).astype(np.float32)


def _estimate_network(
    normaliser: Normaliser, excerpt: Callable[[int], Floats], speakers: Ints, steps: int, rng: "np.random.Generator"
) -> FrameNetwork:
    inputs = [normaliser.for_network(excerpt(index)[::2]).astype(np.float16) for index in range(len(speakers))]
    chances = np.cumsum(np.bincount(speakers)[speakers] ** -0.5)  # evens out speakers with many excerpts
    static = normaliser.band.front_end.cepstra[0]

    def draw_batch() -> tuple[Floats, Ints]:
        chosen = np.searchsorted(chances, rng.random(_BATCH_EXCERPTS) * chances[-1])
        places = rng.random((_BATCH_EXCERPTS, _BATCH_FRAMES))
        batch = np.array(
            [inputs[i][(at * len(inputs[i])).astype(int)] for i, at in zip(chosen, places, strict=True)], "f4"
        )
        batch[..., :static] += _CHANNEL_NOISE * rng.standard_normal((_BATCH_EXCERPTS, 1, static), np.float32)
        batch *= (rng.random((_BATCH_EXCERPTS, 1, batch.shape[2])) > _DROPPED_SHARE) / np.float32(1 - _DROPPED_SHARE)
        return batch, speakers[chosen]

    return train_network(draw_batch, normaliser.band.front_end.dim, int(speakers.max()) + 1, steps, rng)


def estimate_extractor(
    band: Band, scales: Scales, excerpt: Callable[[int], Floats], speakers: Ints, steps: int, rng: "np.random.Generator"
) -> Extractor:
    sample = [excerpt(index) for index in rng.permutation(len(speakers))[:_GAUSSIAN_EXCERPTS]]
    frames = np.vstack([each[::4] for each in sample]).astype(np.float64)
    normaliser = Normaliser(band, scales, frames.mean(axis=0).astype("f4"), frames.std(axis=0).astype("f4") + 1e-6)
    return Extractor(
        normaliser,
        *_estimate_gaussians(normaliser, sample, rng),
        _estimate_network(normaliser, excerpt, speakers, steps, rng),
    )


def _estimate_eigenspace(extractor: Extractor, stats: Statistics, sessions: Ints) -> EigenMllr:
    """One MLLR transform per session, and their principal components in the likelihood metric.

    32 Gaussians cannot determine a transform of 100 dimensions, so the extended means are cut to their
    leading directions. These are made orthonormal under the UBM's weights, and the residuals are whitened.
    Then all rows share one G, and the likelihood metric is the plain one.
    """
    roots = np.sqrt(extractor.ubm.weights)[:, None]
    extended = np.hstack([np.full_like(roots, _OFFSET_WEIGHT), extractor.centres])
    regressors = (np.linalg.svd(extended * roots, full_matrices=False)[0][:, :_REGRESSORS] / roots).astype(np.float32)
    # The prior's frames lie on the Gaussians in proportion to their weights, as in sid-mllr --prior-count.
    counts = _sums(stats.counts, sessions) + _MLLR_PRIOR_FRAMES * extractor.ubm.weights
    grams = (regressors.T * counts[:, None]) @ regressors
    changes = solve_change(grams[:, None], _sums(stats.sums, sessions).mT @ regressors)  # (sessions, D, R)
    space = estimate_eigenspace(changes)[0]
    basis = (space.basis.T * np.sqrt(space.eigenvalues))[..., :_EIGEN_DIRECTIONS].astype(np.float32)
    return EigenMllr(regressors, basis, extractor.normaliser.band.stats_scale)


def _discriminants(vectors: Floats, speakers: Ints, size: int) -> Floats:
    """LDA in which all speakers count the same. A direction is weighted by the speakers' share of its variance."""
    centres = _means(vectors, speakers)
    residuals = vectors - centres[speakers]
    classes = {str(index): (len(vectors) / len(centres), centre.astype(float)) for index, centre in enumerate(centres)}
    size = min(size, len(centres) - 1, vectors.shape[1])
    matrix, ratios = estimate_lda(LdaStats((residuals.T @ residuals).astype(float), classes), size, _LDA_SHRINKAGE)
    return np.asarray(matrix[:, :-1].T * np.sqrt(ratios / (ratios + 1)), np.float32)


def _feature_axes(centred: Floats, speakers: Ints, dim: int) -> Floats:
    """LDA of the features, with the scatter of all Gaussians' parts of the (excerpts, M D) supervectors pooled."""
    centres, counts = _means(centred, speakers), np.bincount(speakers)
    known = counts >= min(_SPEAKER_EXCERPTS, counts.max())
    within, between = (
        (flat := rows.reshape(-1, dim)).T @ flat / len(flat) for rows in (centred - centres[speakers], centres[known])
    )
    whitener = whitening_axes(within.astype(float), np.zeros(dim), shrinkage=0)
    ratios, turn = np.linalg.eigh(whitener.T @ between @ whitener)
    ratios = np.maximum(ratios - np.mean(1 / counts[known]), 1e-4)  # less the noise of each speaker's mean
    kept = slice(None, -round(_FEATURE_AXES_SHARE * dim) - 1, -1)
    weighted = whitener @ turn[:, kept] * ratios[kept] ** _FEATURE_AXES_POWER
    return np.asarray(weighted / np.linalg.norm(weighted, 2), np.float32)


def _nuisance_projection(rows: Floats, count: int, rng: "np.random.Generator") -> Floats:
    """A such that x - x A A' brings the variance of each leading direction down to the last one's."""
    axes, variances = leading_directions(rows, count, rng)
    return np.asarray(axes * np.sqrt(1 - np.sqrt(variances[-1] / variances)), np.float32)


def _out_of_domain_weights(embeddings: Floats, pooled: Floats, sessions: Ints) -> Floats:
    """A ridge regression of how far each excerpt is from the rest of its session, on the network's output.

    Both are taken against their session's mean, so that it learns what conditions do, and not what voices do.
    """
    fits = np.zeros((len(sessions), 1))
    for _, members in members_by_label(sessions):
        own = embeddings[members]
        fits[members, 0] = np.vecdot(own, unit(own.sum(axis=0) - own))
    inputs, fits = (each - _means(each, sessions)[sessions] for each in (pooled.astype(float), fits))
    gram = inputs.T @ inputs
    weights = np.linalg.solve(
        gram + _OUT_OF_DOMAIN_RIDGE * np.diag(gram).mean() * np.eye(len(gram)), inputs.T @ fits[:, 0]
    )
    return np.asarray(-weights / (fits.std() + 1e-9), np.float32)


def estimate_projection(
    extractor: Extractor, stats: Statistics, speakers: Ints, sessions: Ints, common: int, rng: "np.random.Generator"
) -> Projection:
    eigen = _estimate_eigenspace(extractor, stats, sessions)
    vectors = np.vstack([eigen(stats[at : at + _BLOCK_EXCERPTS]) for at in range(0, len(speakers), _BLOCK_EXCERPTS)])
    residuals = supervectors(stats, extractor.normaliser.band.relevance)
    residuals -= (mean := residuals.mean(axis=0))
    feature_axes = _feature_axes(residuals, speakers, stats.sums.shape[2])
    residuals = along_axes(residuals, feature_axes)
    for _, members in members_by_label(speakers):
        residuals[members] -= residuals[members].mean(axis=0)
    nuisance = _nuisance_projection(residuals, _NUISANCE_DIRECTIONS, rng)
    del residuals
    spread = stats.pooled.std(axis=0) + 1e-3
    plain = Projection(
        extractor.normaliser.band,
        mean,
        feature_axes,
        nuisance,
        eigen,
        vectors.mean(axis=0),
        _discriminants(vectors, speakers, _EIGEN_SIZE),
        stats.pooled.mean(axis=0),
        _discriminants(stats.pooled / spread, speakers, _NETWORK_SIZE) / spread[:, None],
        np.zeros((0, 0)),
        np.zeros(0),
    )
    plain = replace(plain, common=np.zeros((plain.size, 0), np.float32))
    embeddings = np.vstack([plain(stats[at : at + _BLOCK_EXCERPTS]) for at in range(0, len(speakers), _BLOCK_EXCERPTS)])
    return replace(
        plain,
        common=_nuisance_projection(embeddings, common, rng),
        out_of_domain_weights=_out_of_domain_weights(embeddings, stats.pooled, sessions),
    )
