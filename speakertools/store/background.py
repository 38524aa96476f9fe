"""Background models as HDF5: the built-in encoder with its back end. A speaker database holds both as groups."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.cosine import CosineBackend
from speakertools.encoders.builtin.encoder import BandModel, BuiltinEncoder, Subsystem
from speakertools.encoders.builtin.front_end import Analysis, FrontEnd
from speakertools.encoders.builtin.projection import EigenMllr, Projection
from speakertools.encoders.builtin.settings import BANDS, SUBSYSTEMS, Band, Scales
from speakertools.encoders.builtin.statistics import Extractor, Normaliser
from speakertools.errors import InputError
from speakertools.io.hdf5 import Contents, Hdf5Reader, in_group, open_hdf5, write_hdf5
from speakertools.models.gmm import Gmm
from speakertools.models.network import FrameNetwork
from speakertools.store import version_1
from speakertools.store.backend import backend_contents, read_backend_group
from speakertools.store.precision import bytewise, halved, read_bytewise

SHIPPED = Path(__file__).with_name("background.h5")
KIND = "background model"
_MAX_FILTERS, _MAX_CONTEXT_FRAMES = 256, 99
_SECOND_SUBSYSTEM = "second_view"  # a group within the band's. Models of format version 1 have one subsystem.


@dataclass(frozen=True)
class Background:
    encoder: BuiltinEncoder
    backend: CosineBackend


def _subsystem_contents(subsystem: Subsystem) -> Contents:
    extractor, projection = subsystem.extractor, subsystem.projection
    arrays = {
        "feature_mean": extractor.normaliser.mean,
        "feature_deviation": extractor.normaliser.deviation,
        "ubm": extractor.ubm.to_matrix(),
        "centres": extractor.centres,
        "whiteners": extractor.whiteners,
        "network_weights": extractor.network.weights,
        "network_bias": extractor.network.bias,
        "supervector_mean": projection.supervector_mean,
        "feature_axes": projection.feature_axes,
        "regressors": projection.eigen.regressors,
        "eigen_basis": projection.eigen.basis,
        "eigen_mean": projection.eigen_mean,
        "eigen_lda": projection.eigen_lda,
        "network_mean": projection.network_mean,
        "network_lda": projection.network_lda,
        "common": projection.common,
        "novelty_weights": projection.out_of_domain_weights,
    }
    return {**{name: halved(array) for name, array in arrays.items()}, **bytewise("nuisance", projection.nuisance.T)}


def _band_contents(model: BandModel) -> Contents:
    band, front_end, (first, *others) = model.band, model.band.front_end, model.subsystems
    settings = {
        **{f"analysis_{name}": value for name, value in asdict(front_end.analysis).items()},
        "floor_range": front_end.floor_range,
        "relevance": band.relevance,
        "stats_scale": band.stats_scale,
        "pooling_offset": first.extractor.network.pooling_offset,
    }
    return {
        "front_end": np.array([front_end.analysis.rate, front_end.filters, front_end.low_freq, front_end.high_freq]),
        "cepstra": np.array(front_end.cepstra),
        "aligned_cepstra": np.array(band.aligned_cepstra),
        "mean_shares": np.array(band.mean_shares),
        "part_weights": np.array(band.part_weights),
        **settings,
        **_subsystem_contents(first),
        **(in_group(_SECOND_SUBSYSTEM, _subsystem_contents(others[0])) if others else {}),
    }


def _read_settings(file: Hdf5Reader) -> tuple[Band, float]:
    """And the network's pooling offset."""
    rate, filters, low, high = file.ints("front_end", 4).tolist()

    def setting(name: str) -> float:
        return file.number(name) if file.version > 1 else {**version_1.SETTINGS, "analysis_rate": rate}[name]

    values = {name: type(default)(setting(f"analysis_{name}")) for name, default in asdict(Analysis()).items()}
    analysis = Analysis(**values)
    cepstra = tuple(file.ints("cepstra", 4).tolist())
    fits = 0 < min(cepstra) <= max(cepstra) == cepstra[0] <= filters <= _MAX_FILTERS
    if (
        analysis.rate not in (8000, 16000)
        or not fits
        or not len(cepstra) <= analysis.context_frames <= _MAX_CONTEXT_FRAMES
    ):
        raise InputError("its front end's settings are not possible; write the file again")
    front_end = FrontEnd(analysis, filters, low, high, cepstra, setting("floor_range"))
    shares, weights = (tuple(file.floats(name, 3).tolist()) for name in ("mean_shares", "part_weights"))
    aligned = tuple(file.ints("aligned_cepstra", 2).tolist())
    band = Band(front_end, aligned, shares, weights, setting("relevance"), setting("stats_scale"))
    return band, setting("pooling_offset")


def _read_subsystem(file: Hdf5Reader, band: Band, scales: Scales, pooling_offset: float) -> Subsystem:
    def floats(name: str, *shape: int | None) -> Floats:
        return file.floats(name, *shape).astype(np.float32)

    dim, ubm = band.front_end.dim, Gmm.from_matrix(floats("ubm", None, 1 + 2 * sum(band.aligned_cepstra)))
    bias, regressors = floats("network_bias", None), floats("regressors", ubm.size, None)
    feature_axes = floats("feature_axes", dim, None) if file.version > 1 else np.eye(dim, dtype=np.float32)
    eigen_mean, size = floats("eigen_mean", None), ubm.size * feature_axes.shape[1]
    extractor = Extractor(
        Normaliser(band, scales, floats("feature_mean", 2, dim), floats("feature_deviation", 2, dim)),
        ubm,
        floats("centres", ubm.size, dim),
        floats("whiteners", ubm.size, dim, dim),
        FrameNetwork(floats("network_weights", dim, len(bias)), bias, pooling_offset),
    )
    eigen_lda, network_lda = floats("eigen_lda", len(eigen_mean), None), floats("network_lda", len(bias), None)
    embedding_size = size + eigen_lda.shape[1] + network_lda.shape[1]
    projection = Projection(
        band,
        floats("supervector_mean", ubm.size * dim),
        feature_axes,
        read_bytewise(file, "nuisance", None, size).T if file.version > 1 else floats("nuisance", size, None),
        EigenMllr(regressors, floats("eigen_basis", regressors.shape[1], dim, len(eigen_mean)), band.stats_scale),
        eigen_mean,
        eigen_lda,
        floats("network_mean", len(bias)),
        network_lda,
        floats("common", embedding_size, None) if file.version > 1 else np.zeros((embedding_size, 0), np.float32),
        floats("novelty_weights", len(bias)) if file.version > 1 else np.zeros_like(bias),
    )
    return Subsystem(extractor, projection)


def _read_band(file: Hdf5Reader) -> BandModel:
    band, pooling_offset = _read_settings(file)
    groups = [file, file.group(_SECOND_SUBSYSTEM)] if _SECOND_SUBSYSTEM in file else [file]
    return BandModel(
        tuple(
            _read_subsystem(group, band, scales, pooling_offset)
            for group, scales in zip(groups, SUBSYSTEMS, strict=False)
        )
    )


def encoder_contents(encoder: BuiltinEncoder) -> Contents:
    return {
        key: value
        for band, model in encoder.models.items()
        for key, value in in_group(band, _band_contents(model)).items()
    }


def read_encoder_group(file: Hdf5Reader) -> BuiltinEncoder:
    return BuiltinEncoder({band: _read_band(file.group(band)) for band in BANDS})


def read_background(path: Path | str | None = None) -> Background:
    """`None` is the model that comes with the package."""
    with open_hdf5(path or SHIPPED, KIND) as file:
        encoder = read_encoder_group(file)
        if file.version == 1:
            return Background(encoder, version_1.read_backend(file, encoder.part_sizes))
        return Background(encoder, read_backend_group(file.group("backend"), encoder.part_sizes))


def write_background(path: Path | str, background: Background) -> None:
    contents = {**encoder_contents(background.encoder), **in_group("backend", backend_contents(background.backend))}
    write_hdf5(path, KIND, contents)
