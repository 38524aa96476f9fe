"""The same work with scikit-learn and python_speech_features, as a user of those would write it."""

import sys
import warnings
from typing import Any

import numpy as np

from speakertools.io.tables.readers import read_features
from speakertools.io.tables.text import read_entries
from speakertools.io.tables.writers import write_table


def mfcc() -> None:
    import python_speech_features
    import soundfile

    audio = ((key, soundfile.read(path, dtype="int16")[0]) for key, path in read_entries("data/wav.scp").items())
    write_table(
        "ark:peer.ark", ((key, python_speech_features.mfcc(samples).astype(np.float32)) for key, samples in audio)
    )


def _mixture(size: int, iterations: int) -> Any:
    from sklearn.mixture import GaussianMixture

    warnings.simplefilter("ignore")  # it runs a fixed number of iterations, so it never "converges"
    return GaussianMixture(
        size,
        covariance_type="diag",
        max_iter=iterations,
        tol=0,
        reg_covar=1e-2,
        init_params="random_from_data",
        random_state=0,
    )


def train(source: str, size: str, iterations: str, pooled: str = "") -> None:
    table = dict(read_features(f"ark:{source}"))
    if pooled:
        table = {"global": np.vstack(list(table.values()))}
    fitted = ((key, _mixture(int(size), int(iterations)).fit(frames)) for key, frames in table.items())
    write_table("ark:peer.ark", ((key, np.column_stack([m.weights_, m.means_, m.covariances_])) for key, m in fitted))


def score() -> None:
    frames = np.vstack([matrix for _, matrix in read_features("ark:tests.ark")])
    scores = {}
    for key, matrix in read_features("ark:models.ark"):
        mixture = _mixture(len(matrix), 1)
        mixture.means_, variances = np.hsplit(matrix[:, 1:], 2)
        mixture.weights_, mixture.precisions_cholesky_ = matrix[:, 0], variances**-0.5
        scores[key] = mixture.score_samples(frames).reshape(-1, 500).mean(axis=1)
    write_table("ark:peer.ark", scores.items())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
