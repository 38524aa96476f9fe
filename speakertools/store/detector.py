"""Speech detectors as HDF5: a file of their own, or a group in a speaker database."""

from pathlib import Path

import numpy as np

from speakertools.io.hdf5 import Contents, Hdf5Reader, open_hdf5, write_hdf5
from speakertools.vad import convolution
from speakertools.vad.network import DIM, NetworkDetector

SHIPPED = Path(__file__).with_name("detector.h5")
KIND = "speech detector"
_SETTINGS = {"starting": float, "staying": float, "starting_frames": int, "short_frames": int, "short_allowance": float}


def detector_contents(detector: NetworkDetector) -> Contents:
    weights = {name: array.astype(np.float16) for name, array in detector.weights.items()}
    return weights | {name: getattr(detector, name) for name in _SETTINGS}


def read_detector_group(file: Hdf5Reader) -> NetworkDetector:
    shapes = convolution.shapes(DIM, len(file.floats("output", None)))
    weights = {name: file.floats(name, *shape).astype(np.float32) for name, shape in shapes.items()}
    return NetworkDetector(weights, **{name: kind(file.number(name)) for name, kind in _SETTINGS.items()})


def read_detector(path: Path | str | None = None) -> NetworkDetector:
    """`None` is the one that comes with the package."""
    with open_hdf5(path or SHIPPED, KIND) as file:
        return read_detector_group(file)


def write_detector(path: Path | str, detector: NetworkDetector) -> None:
    write_hdf5(path, KIND, detector_contents(detector))
