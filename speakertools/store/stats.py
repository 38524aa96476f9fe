"""Statistics that one job gathers and another sums."""

import numpy as np

from speakertools.io.hdf5 import open_hdf5, write_hdf5
from speakertools.models.em import GmmStats
from speakertools.models.gmm import Gmm
from speakertools.models.hmm import AcousticModel, PhoneHmm, gaussians_of
from speakertools.models.hmm_training import HmmStats
from speakertools.store.models import require_same_model
from speakertools.transforms.lda import LdaStats


def write_model_stats(path: str, model: AcousticModel, stats: GmmStats | HmmStats) -> None:
    gaussians, visits = (stats.gaussians, {"visits": stats.visits}) if isinstance(stats, HmmStats) else (stats, {})
    contents = {"moments": gaussians.moments, "model_means": gaussians_of(model).means, **visits}
    write_hdf5(path, "statistics file", {"log_likelihood": gaussians.log_likelihood, **contents})


def read_gmm_stats(path: str, gmm: Gmm) -> GmmStats:
    with open_hdf5(path, "statistics file") as file:
        require_same_model(file, gmm)
        return GmmStats(file.floats("moments", gmm.size, 1 + 2 * gmm.dim), file.number("log_likelihood"))


def read_hmm_stats(path: str, hmm: PhoneHmm) -> HmmStats:
    gaussians = read_gmm_stats(path, hmm.stacked)
    with open_hdf5(path, "statistics file") as file:
        return HmmStats(gaussians, file.floats("visits", len(hmm.gmms)))


def write_lda_stats(path: str, stats: LdaStats) -> None:
    counts, means = zip(*stats.classes.values(), strict=True)
    arrays = {"within": stats.within, "counts": np.array(counts, float), "means": np.array(means)}
    write_hdf5(path, "LDA statistics file", {"classes": list(stats.classes), **arrays})


def read_lda_stats(path: str, dim: int | None = None) -> LdaStats:
    with open_hdf5(path, "LDA statistics file") as file:
        labels = file.strings("classes")
        counts, means = file.floats("counts", len(labels)), file.floats("means", len(labels), dim)
        within = file.floats("within", means.shape[1], means.shape[1])
        return LdaStats(within, dict(zip(labels, zip(counts.tolist(), means, strict=True), strict=True)))
