"""The log odds that two clusters are one speaker: a weighted sum of terms, which docs/diarization.md explains."""

from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.diarization.clusters import Clusters

TERMS = ("offset", "gap", "distance", "doubt", "others", "running", "apart", "rivals")
# These three shape the terms, and were chosen on background speakers.
_LEAST_GAP = 0.1  # under a logarithm
_LEAST_VARIANCE = 0.2  # which does not average out, since a voice drifts
_FEW_EXCHANGES = 4
_COINCIDING_SHARE = 0.6  # of a cluster's time, for it to be the copy of one on another channel
CERTAIN = 1000.0  # log odds, past any that the terms give


def merge_terms(clusters: Clusters) -> Floats:
    """(clusters, clusters, TERMS)"""
    cosines, sizes = clusters.normalised_cosines.clip(-1, 1), clusters.sizes.clip(1e-3)
    variances = np.add.outer(1 / sizes, 1 / sizes)  # of the difference between two means
    doubt = np.sqrt(variances / (1 + variances))
    # The mean cosine of the two with all other clusters, which shows how far apart voices are in this recording.
    weighted = cosines * sizes * (1 - np.eye(len(sizes)))
    to_others = weighted.sum(axis=1, keepdims=True) - weighted
    terms = {
        "offset": 1,
        "gap": np.log(1 - cosines + _LEAST_GAP),
        "distance": clusters.squared_distances / np.sqrt(variances + _LEAST_VARIANCE),
        "doubt": doubt,
        "others": (to_others + to_others.T) / 2 / (sizes.sum() - np.add.outer(sizes, sizes) + 1).clip(1),
        "running": clusters.running_exchanges / (np.minimum.outer(clusters.counts, clusters.counts) + 1),
        "apart": cosines * (1 - doubt) * _FEW_EXCHANGES / (clusters.exchanges + _FEW_EXCHANGES),
        "rivals": np.log(len(sizes)),
    }
    return np.stack(np.broadcast_arrays(*(terms[name] for name in TERMS)), axis=-1)


@dataclass(frozen=True)
class MergeModel:
    """For one kind of encoder. `python -m benchmarks.fit_clustering` prints all its values."""

    usual_length: float  # as `Clusters` has it
    weights: tuple[float, ...]  # of TERMS

    def log_odds(self, clusters: Clusters) -> Floats:
        """Of each two. On different channels they are different people, unless they speak at the same times."""
        found = merge_terms(clusters) @ self.weights
        found[clusters.sizes == 0] = found[:, clusters.sizes == 0] = CERTAIN / 2  # nothing clear shows a speaker there
        if clusters.frames.shape[1] > 1:
            totals = clusters.frames.sum(axis=1)
            coincide = clusters.shared_frames > _COINCIDING_SHARE * np.minimum.outer(totals, totals)
            across = np.where(coincide & (clusters.normalised_cosines > 0), CERTAIN, -CERTAIN)
            found += across * (clusters.frames @ clusters.frames.T == 0)
        np.fill_diagonal(found, -np.inf)
        return np.asarray(found)


# Fitted on simulated conversations of background speakers.
NETWORK_MERGING = MergeModel(1.09, (0.94, -1.68, -8.05, 1.64, -0.72, 3.17, 21.51, -0.39))
BUILTIN_MERGING = MergeModel(0.47, (-2.03, -2.09, -3.91, 4.78, -2.19, 6.37, 11.54, -0.38))
