"""Background models as HDF5: a file of their own, or a group in a speaker database."""

from pathlib import Path
from typing import TypeAlias

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.errors import InputError
from speakertools.features.voice import VoiceOptions
from speakertools.identify.bands import BANDS, Band
from speakertools.identify.embedder import EigenMllr, Embedder
from speakertools.identify.extractor import Extractor, Views
from speakertools.identify.model import BandModel
from speakertools.io.hdf5 import Hdf5Reader, open_hdf5, write_hdf5
from speakertools.models.gmm import Gmm
from speakertools.models.network import FrameNetwork

Background: TypeAlias = dict[str, BandModel]
SHIPPED = Path(__file__).with_name("background.h5")
_KIND = "background model"
_HALF_PRECISION_FROM = 10_000  # values; larger arrays are stored as float16


def _band_contents(model: BandModel) -> dict[str, Array]:
    extractor, embedder, band, voice = model.extractor, model.embedder, model.band, model.band.voice
    arrays = {
        "feature_mean": extractor.views.mean,
        "feature_deviation": extractor.views.deviation,
        "ubm": extractor.ubm.to_matrix(),
        "centres": extractor.centres,
        "whiteners": extractor.whiteners,
        "network_weights": extractor.network.weights,
        "network_bias": extractor.network.bias,
        "supervector_mean": embedder.supervector_mean,
        "nuisance": embedder.nuisance,
        "regressors": embedder.eigen.regressors,
        "eigen_basis": embedder.eigen.basis,
        "eigen_mean": embedder.eigen_mean,
        "eigen_lda": embedder.eigen_lda,
        "network_mean": embedder.network_mean,
        "network_lda": embedder.network_lda,
        "cohort": model.cohort,
        "calibration": model.calibration,
    }
    return {
        "front_end": np.array([voice.rate, voice.filters, voice.low_freq, voice.high_freq]),
        "cepstra": np.array(voice.cepstra),
        "aligned_cepstra": np.array(band.aligned_cepstra),
        "mean_shares": np.array(band.mean_shares),
        "part_weights": np.array(band.part_weights),
        **{name: array.astype("f2" if array.size > _HALF_PRECISION_FROM else "f4") for name, array in arrays.items()},
    }


def _read_band(file: Hdf5Reader) -> BandModel:
    def floats(name: str, *shape: int | None) -> Floats:
        return file.floats(name, *shape).astype(np.float32)

    rate, filters, low, high = file.ints("front_end", 4).tolist()
    voice = VoiceOptions(rate, filters, low, high, tuple(file.ints("cepstra", 4).tolist()))
    shares, weights = (tuple(file.floats(name, 3).tolist()) for name in ("mean_shares", "part_weights"))
    band = Band(voice, tuple(file.ints("aligned_cepstra", 2).tolist()), shares, weights)
    if (
        rate not in (8000, 16000)
        or not 0 < min(voice.cepstra) <= max(voice.cepstra) == voice.cepstra[0] <= filters <= 256
    ):
        raise InputError("its front end's settings are not possible; write the file again")
    dim = voice.dim
    ubm = Gmm.from_matrix(floats("ubm", None, 1 + 2 * sum(band.aligned_cepstra)))
    bias, regressors, eigen_mean = (
        floats("network_bias", None),
        floats("regressors", ubm.size, None),
        floats("eigen_mean", None),
    )
    extractor = Extractor(
        Views(band, floats("feature_mean", 2, dim), floats("feature_deviation", 2, dim)),
        ubm,
        floats("centres", ubm.size, dim),
        floats("whiteners", ubm.size, dim, dim),
        FrameNetwork(floats("network_weights", dim, len(bias)), bias),
    )
    embedder = Embedder(
        weights,
        floats("supervector_mean", ubm.size * dim),
        floats("nuisance", ubm.size * dim, None),
        EigenMllr(regressors, floats("eigen_basis", regressors.shape[1], dim, len(eigen_mean))),
        eigen_mean,
        floats("eigen_lda", len(eigen_mean), None),
        floats("network_mean", len(bias)),
        floats("network_lda", len(bias), None),
    )
    return BandModel(extractor, embedder, floats("cohort", None, embedder.size), floats("calibration", 4))


def background_contents(background: Background) -> dict[str, Array]:
    return {f"{band}/{name}": array for band in BANDS for name, array in _band_contents(background[band]).items()}


def read_background_group(file: Hdf5Reader) -> Background:
    return {band: _read_band(file.group(band)) for band in BANDS}


def is_same_background(first: Background, second: Background) -> bool:
    return first is second or all(
        map(np.array_equal, background_contents(first).values(), background_contents(second).values())
    )


def read_background(path: Path | str | None) -> Background:
    """`None` is the model that comes with the package."""
    with open_hdf5(path or SHIPPED, _KIND) as file:
        return read_background_group(file)


def write_background(path: Path | str, background: Background) -> None:
    write_hdf5(path, _KIND, background_contents(background))
