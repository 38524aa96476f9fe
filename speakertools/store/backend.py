"""Back ends as HDF5: a file of their own, or a group in a background model or a speaker database."""

from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.backend.calibration import TERMS, Calibration
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.doubt import Caution
from speakertools.backend.faults import FAULT_AXES, INFLATION_SIZE, INPUT_SIZE, STRANGENESS_INPUTS, FaultModel
from speakertools.errors import InputError
from speakertools.io.hdf5 import Contents, Hdf5Reader, in_group, open_hdf5, write_hdf5
from speakertools.store.precision import bytewise, halved, read_bytewise

CAMPPLUS_BACKEND = Path(__file__).with_name("campplus.h5")  # from `python -m benchmarks.calibrate`
KIND = "back end"
_RANGES = ("seconds_range", "novelty_range", "ratio_range")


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
        contents |= {"terms": list(TERMS), "weights": calibration.weights}
        contents |= {name: np.array(getattr(calibration, name), float) for name in _RANGES}
        if calibration.cautions:
            contents["cautions"] = np.array(list(map(astuple, calibration.cautions)), float)
        for part, model in enumerate(calibration.fault_models):
            arrays = {name: halved(array) for name, array in vars(model).items() if name != "axes"}
            contents |= in_group(f"faults{part}", arrays | bytewise("axes", model.axes.T))
    return contents


def _read_fault_model(file: Hdf5Reader, size: int) -> FaultModel:
    hidden, strange = len(file.floats("bias", None)), len(STRANGENESS_INPUTS)
    shapes = {
        "mean": (INPUT_SIZE,),
        "deviation": (INPUT_SIZE,),
        "weights": (INPUT_SIZE, hidden),
        "bias": (hidden,),
        "output": (hidden, INFLATION_SIZE),
        "harmless_mean": (strange,),
        "whitener": (strange, strange),
    }
    arrays = {name: file.floats(name, *shape).astype(np.float32) for name, shape in shapes.items()}
    model = FaultModel(read_bytewise(file, "axes", FAULT_AXES, size).T, **arrays)
    if model.deviation.min() <= 0:
        raise InputError("its calibration's deviations are not possible; write the file again")
    return model


def _read_calibration(file: Hdf5Reader, part_sizes: tuple[int, ...]) -> Calibration:
    terms, parts = file.strings("terms"), len(part_sizes)
    if unknown := set(terms) - set(TERMS):
        raise InputError(f"its calibration has the unknown term '{min(unknown)}'; upgrade speakertools")
    weights = np.zeros((parts, len(TERMS)))
    weights[..., [TERMS.index(term) for term in terms]] = file.floats("weights", parts, len(terms))
    fault_models = tuple(
        _read_fault_model(file.group(f"faults{part}"), size)
        for part, size in enumerate(part_sizes)
        if "faults0" in file
    )
    seconds, novelty, ratios = (tuple(file.floats(name, 2).tolist()) for name in _RANGES)
    rows = file.floats("cautions", parts, len(fields(Caution))).tolist() if "cautions" in file else []
    calibration = Calibration(weights, seconds, novelty, ratios, fault_models, tuple(Caution(*row) for row in rows))
    if calibration.seconds_range[0] <= 0:
        raise InputError("its calibration's lengths are not possible; write the file again")
    return calibration


def read_backend_group(file: Hdf5Reader, part_sizes: tuple[int, ...]) -> CosineBackend:
    return CosineBackend(
        file.strings("name", 1)[0],
        file.floats("mean", sum(part_sizes)) if "mean" in file else None,
        tuple(
            read_bytewise(file, f"cohort{part}", None, size)
            for part, size in enumerate(part_sizes)
            if "cohort0" in file
        ),
        int(file.number("cohort_top")),
        _read_calibration(file, part_sizes) if "weights" in file else None,
        tuple(file.floats("least_deviations", len(part_sizes)).tolist()) if "least_deviations" in file else (),
        tuple(
            file.floats(f"nuisances{part}", size, None).astype(np.float32)
            for part, size in enumerate(part_sizes)
            if "nuisances0" in file
        ),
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
