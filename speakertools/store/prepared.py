"""What is made once from the user's own copy of a network, as a file in their cache."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats
from speakertools.encoders.onnx import NetworkInput
from speakertools.errors import InputError
from speakertools.features.mfcc import WINDOW_TYPES
from speakertools.io.hdf5 import Hdf5Reader, open_hdf5, write_hdf5

KIND, SEGMENTATION_KIND = "prepared network", "prepared segmentation network"
_GRAPHS = ("quantised", "mended")


@dataclass(frozen=True)
class PreparedNetwork:
    settings: NetworkInput
    probe: Floats
    nuisances: Floats  # (size, k), as a back end has them
    quantised: bytes  # the graph in 8 bits. It is empty if that was not close or not faster.
    mended: bytes  # the float graph with another pooling. It is empty if the file itself runs rightly.


def read_network_input(file: Hdf5Reader) -> NetworkInput:
    settings = NetworkInput(
        int(file.number("sample_rate")),
        int(file.number("mel_bins")),
        file.strings("window_type", 1)[0],
        file.number("sample_scale"),
        bool(file.number("remove_mean")),
        file.number("level"),
        int(file.number("chunk_frames")),
        int(file.number("pause_frames")),
        file.number("pause_depth"),
    )
    if settings.window_type not in WINDOW_TYPES or settings.sample_rate not in (8000, 16000):
        raise InputError("its network's settings are not possible; write the file again")
    return settings


def read_prepared(path: Path | str) -> PreparedNetwork:
    with open_hdf5(path, KIND) as file:
        probe, graphs = file.floats("probe", None), (file.bytes(name) for name in _GRAPHS)
        return PreparedNetwork(read_network_input(file), probe, file.floats("nuisances", len(probe), None), *graphs)


def write_prepared(path: Path | str, prepared: PreparedNetwork) -> None:
    graphs = {name: np.frombuffer(getattr(prepared, name), np.uint8) for name in _GRAPHS}
    write_hdf5(
        path, KIND, {**asdict(prepared.settings), "probe": prepared.probe, "nuisances": prepared.nuisances, **graphs}
    )


def read_prepared_segmentation(path: Path | str) -> bytes:
    """The graph in 8 bits. It is empty if that was not close or not faster."""
    with open_hdf5(path, SEGMENTATION_KIND) as file:
        return file.bytes("quantised")


def write_prepared_segmentation(path: Path | str, quantised: bytes) -> None:
    write_hdf5(path, SEGMENTATION_KIND, {"quantised": np.frombuffer(quantised, np.uint8)})
