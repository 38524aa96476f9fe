"""Back ends as HDF5: a file of their own, or a group in a background model or a speaker database."""

import re
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.backend.calibration import TERMS, Calibration
from speakertools.backend.channel.model import BIAS_SIZE, CHANNEL_AXES, INPUT_SIZE, OUT_OF_DOMAIN_INPUTS, ChannelModel
from speakertools.backend.channel.shrinkage import MildShrinkage
from speakertools.backend.cosine import CosineBackend
from speakertools.errors import InputError
from speakertools.io.hdf5 import Contents, Hdf5Reader, in_group, open_hdf5, write_hdf5
from speakertools.store.precision import bytewise, halved, read_bytewise

_SHIPPED_CHANNEL_MODEL = Path(__file__).with_name("channel.h5")  # from `make models`
KIND = "back end"
# Files keep the names that they were released with. A term's name is made of these words.
_RANGES = {"seconds_range": "seconds_range", "out_of_domain_range": "novelty_range", "ratio_range": "ratio_range"}
_STORED_WORDS = {
    "test_in_set": "others",
    "speaker_in_set": "peers",
    "in_set": "company",
    "bias": "inflation",
    "out_of_domain": "novelty",
}
_STORED_TERMS = [re.sub("|".join(_STORED_WORDS), lambda word: _STORED_WORDS[word[0]], term) for term in TERMS]


@dataclass(frozen=True)
class TrainedBackend:
    """With the embeddings that it is for."""

    backend: CosineBackend
    part_sizes: tuple[int, ...]
    encoder_probe: Floats | None  # `None` for vectors from an encoder that is not known


def backend_contents(backend: CosineBackend) -> Contents:
    contents: dict[str, Array | list[str] | str | float] = {"name": backend.name, "cohort_top": backend.cohort_top}
    if backend.mean is not None:
        contents["mean"] = backend.mean
    if backend.least_deviations:
        contents["least_deviations"] = np.array(backend.least_deviations)
    for part, cohort in enumerate(backend.cohorts):
        contents |= bytewise(f"cohort{part}", cohort)
    for part, axes in enumerate(backend.nuisances):
        contents[f"nuisances{part}"] = halved(axes)
    if calibration := backend.calibration:
        contents |= {"terms": _STORED_TERMS, "weights": calibration.weights}
        contents |= {stored: np.array(getattr(calibration, name), float) for name, stored in _RANGES.items()}
    if backend.shrinkages:
        contents["cautions"] = np.array(list(map(astuple, backend.shrinkages)), float)
    for part, model in enumerate(backend.channel_models):
        arrays = {name: halved(array) for name, array in vars(model).items() if name != "axes"}
        contents |= in_group(f"faults{part}", arrays | bytewise("axes", model.axes.T))
    return contents


def _read_channel_model(file: Hdf5Reader, size: int) -> ChannelModel:
    hidden, measures = len(file.floats("bias", None)), len(OUT_OF_DOMAIN_INPUTS)
    shapes = {
        "mean": (INPUT_SIZE,),
        "deviation": (INPUT_SIZE,),
        "weights": (INPUT_SIZE, hidden),
        "bias": (hidden,),
        "output": (hidden, BIAS_SIZE),
        "harmless_mean": (measures,),
        "whitener": (measures, measures),
    }
    arrays = {name: file.floats(name, *shape).astype(np.float32) for name, shape in shapes.items()}
    model = ChannelModel(read_bytewise(file, "axes", CHANNEL_AXES, size).T, **arrays)
    if model.deviation.min() <= 0:
        raise InputError("its calibration's deviations are not possible; write the file again")
    return model


def _read_calibration(file: Hdf5Reader, parts: int) -> Calibration:
    terms, weights = file.strings("terms"), np.zeros((parts, len(TERMS)))
    if unknown := set(terms) - set(_STORED_TERMS):
        raise InputError(f"its calibration has the unknown term '{min(unknown)}'; upgrade speakertools")
    weights[..., [_STORED_TERMS.index(term) for term in terms]] = file.floats("weights", parts, len(terms))
    calibration = Calibration(weights, *(tuple(file.floats(name, 2).tolist()) for name in _RANGES.values()))
    if calibration.seconds_range[0] <= 0:
        raise InputError("its calibration's lengths are not possible; write the file again")
    return calibration


def read_backend_group(file: Hdf5Reader, part_sizes: tuple[int, ...]) -> CosineBackend:
    def of_each_part(stem: str) -> list[tuple[str, int]]:
        return [(f"{stem}{part}", size) for part, size in enumerate(part_sizes) if f"{stem}0" in file]

    parts = len(part_sizes)
    shrinkages = file.floats("cautions", parts, len(fields(MildShrinkage))).tolist() if "cautions" in file else []
    return CosineBackend(
        file.strings("name", 1)[0],
        file.floats("mean", sum(part_sizes)) if "mean" in file else None,
        tuple(read_bytewise(file, name, None, size) for name, size in of_each_part("cohort")),
        int(file.number("cohort_top")),
        _read_calibration(file, parts) if "weights" in file else None,
        tuple(file.floats("least_deviations", parts).tolist()) if "least_deviations" in file else (),
        tuple(file.floats(name, size, None).astype(np.float32) for name, size in of_each_part("nuisances")),
        tuple(_read_channel_model(file.group(name), size) for name, size in of_each_part("faults")),
        tuple(MildShrinkage(*row) for row in shrinkages),
    )


def read_backend(path: Path | str) -> TrainedBackend:
    with open_hdf5(path, KIND) as file:
        part_sizes = tuple(file.ints("part_sizes", None).tolist())
        probe = file.floats("encoder_probe", None) if "encoder_probe" in file else None
        return TrainedBackend(read_backend_group(file, part_sizes), part_sizes, probe)


def write_backend(path: Path | str, trained: TrainedBackend) -> None:
    """Its cohort holds voiceprints, so a new file is its owner's alone."""
    probe = {} if trained.encoder_probe is None else {"encoder_probe": trained.encoder_probe}
    contents = {"part_sizes": np.array(trained.part_sizes), **probe, **backend_contents(trained.backend)}
    write_hdf5(path, KIND, contents, private=True)


def read_shipped_channel_model() -> ChannelModel:
    return read_backend(_SHIPPED_CHANNEL_MODEL).backend.channel_models[0]


def write_channel_model(path: Path | str, model: ChannelModel) -> None:
    """One that reads no embedding, as a back end that has nothing else."""
    write_backend(path, TrainedBackend(CosineBackend("channel", channel_models=(model,)), (len(model.axes),), None))
