"""Choose the encoder and the back end: by name, by what is installed, or as a database has them."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from speakertools.backend.cosine import CosineBackend
from speakertools.backend.plda import PldaBackend
from speakertools.backend.protocol import Backend
from speakertools.diarization.clustering import MergingClusterer
from speakertools.diarization.merging import BUILTIN_MERGING, NETWORK_MERGING
from speakertools.diarization.network import open_segmentation
from speakertools.diarization.pipeline import Diarizer
from speakertools.diarization.segmentation import DetectorSegmenter, NetworkSegmenter, Segmenter
from speakertools.encoders.builtin.encoder import BUILTIN, BuiltinEncoder
from speakertools.encoders.encoder import Encoder
from speakertools.encoders.onnx import OnnxEncoder, is_same_network
from speakertools.encoders.pretrained import (
    CAMPPLUS,
    SEGMENTATION,
    is_pinned,
    models_folder,
    open_campplus,
    path_of,
)
from speakertools.errors import InputError
from speakertools.identify.networks import ready_campplus, ready_network, ready_segmentation
from speakertools.io.files import head_of
from speakertools.io.hdf5 import kind_in
from speakertools.io.names import escaped
from speakertools.io.tables.streams import is_command
from speakertools.store import plda, version_1
from speakertools.store.backend import TrainedBackend, read_backend
from speakertools.store.background import read_background
from speakertools.store.database import Database, NetworkRecord
from speakertools.vad.detector import SpeechDetector

log = logging.getLogger(__name__)
AnyEncoder = BuiltinEncoder | OnnxEncoder
Name = Path | str | None


def installed_encoders() -> list[str]:
    """The default first."""
    return [CAMPPLUS, BUILTIN] if os.path.lexists(path_of(CAMPPLUS)) else [BUILTIN]


def choose_encoder(encoder: Name = None, background: Name = None) -> tuple[AnyEncoder, CosineBackend]:
    """`builtin`, `campplus` or an ONNX file, with the back end that comes with it. `background` implies `builtin`."""
    if background and encoder not in (None, BUILTIN):
        raise InputError(f"a background model is for the encoder {BUILTIN}; leave out --background or --encoder")
    encoder = encoder or (BUILTIN if background else installed_encoders()[0])
    if encoder == BUILTIN:
        model = read_background(background)
        return model.encoder, model.backend
    if encoder != CAMPPLUS and not os.path.exists(encoder):
        raise InputError(f"there is no encoder or file {encoder}; give {BUILTIN}, {CAMPPLUS} or an ONNX file")
    network = ready_campplus() if encoder == CAMPPLUS else ready_network(Path(encoder))
    return network.encoder, network.backend()


def choose_segmenter(segmentation: Name, encoder: Encoder) -> Segmenter:
    """`network`, `detector` or an ONNX file. The built-in encoder needs no download, so by default it uses none."""
    is_installed = os.path.lexists(path := path_of(SEGMENTATION))
    if segmentation == "detector" or not (segmentation or (is_installed and encoder.name != BUILTIN)):
        return DetectorSegmenter()
    if not os.path.exists(path := path if segmentation in (None, "network") else Path(str(segmentation))):
        raise InputError(f"there is no file {path}; run 'sid-model get', or give --segmentation=detector")
    return NetworkSegmenter(ready_segmentation(path))


@cache
def _builtin_encoder() -> Encoder:
    return read_background().encoder


def diarizer_of(
    detector: SpeechDetector, encoder: Encoder, backend: Backend, segmentation: Name, threads: int = 1
) -> Diarizer:
    """Any other encoder than the built-in one is clustered as CAM++ is."""
    model, second = (BUILTIN_MERGING, None) if encoder.name == BUILTIN else (NETWORK_MERGING, _builtin_encoder)
    segmenter = choose_segmenter(segmentation, encoder)
    return Diarizer(detector, encoder, backend, segmenter, MergingClusterer(model), second, threads)


def status_of(network: str) -> str:
    if not (path := path_of(network)).exists():
        return "missing"
    if is_pinned(path, network):
        return "installed"
    try:
        open_campplus() if network == CAMPPLUS else open_segmentation(path)
    except InputError:
        return "another file"
    return "installed (another export)"


def record_of(encoder: AnyEncoder) -> BuiltinEncoder | NetworkRecord:
    """What a database keeps of an encoder."""
    if isinstance(encoder, BuiltinEncoder):
        return encoder
    path = "" if encoder.path == path_of(CAMPPLUS) else escaped(os.path.abspath(encoder.path))
    return NetworkRecord(escaped(encoder.name), path, encoder.probe, encoder.settings)


def _find_network(record: NetworkRecord, beside: Path) -> OnnxEncoder:
    file_name = Path(record.path or path_of(record.name)).name
    places = [Path(record.path), models_folder() / file_name, beside / file_name] if record.path else []
    for path in filter(Path.is_file, places):
        with suppress(InputError):
            if is_same_network((network := ready_network(path).encoder).probe, record.probe):
                return network
    if record.name == CAMPPLUS:
        return ready_campplus().encoder
    raise InputError(f"its network is no longer at {record.path}; give that file's place with --encoder")


def encoder_of(database: Database, path: Path | str, encoder: Name = None, background: Name = None) -> AnyEncoder:
    """The database's own encoder. If one is named, it must be that one, and only says where a network is now."""
    own = database.encoder
    if isinstance(own, BuiltinEncoder) and encoder in (None, BUILTIN) and not background:
        return own
    is_named = encoder or background or isinstance(own, BuiltinEncoder)
    found = choose_encoder(encoder, background)[0] if is_named else _find_network(own, Path(path).parent)  # type: ignore[arg-type]
    if not is_same_network(found.probe, own.probe):
        other = "another background model" if found.name == own.name == BUILTIN else f"another encoder, {own.name}"
        option = "--background" if background else "--encoder"
        raise InputError(
            f"it has {other}, whose embeddings cannot be compared with these; leave out {option}, or use a new database"
        )
    if isinstance(found, OnnxEncoder) and isinstance(own, NetworkRecord):
        return replace(found, settings=own.settings)
    return found


def _holds_plda(path: Path | str) -> bool:
    return (kind_in(path) or ("",))[0] == plda.KIND


def read_backend_for(path: Path | str, encoder: BuiltinEncoder | NetworkRecord) -> CosineBackend:
    if _holds_plda(path):
        raise InputError(
            f"{path} is a PLDA, which gives no probabilities and serves sid-vector-score only; train --type=cosine"
        )
    trained = read_backend(path)
    if trained.encoder_probe is None or not is_same_network(trained.encoder_probe, encoder.probe):
        remedy = "give the same --encoder to sid-embed, sid-backend-train and sid-enroll"
        raise InputError(f"{path} was not trained on embeddings of this encoder, {encoder.name}; {remedy}")
    return trained.backend


def choose_system(encoder: Name, backend: Name, background: Name) -> tuple[AnyEncoder, CosineBackend]:
    """As `choose_encoder`, with a file from sid-backend-train in the place of the encoder's own back end."""
    model, own = choose_encoder(encoder, background)
    return model, read_backend_for(backend, record_of(model)) if backend else own


def choose_backend(name: str | None, background: Name = None) -> TrainedBackend | PldaBackend | None:
    """An encoder's own back end, a file from sid-backend-train, or Kaldi's PLDA."""
    if name == BUILTIN or (background and not name):
        model = read_background(background)
        return TrainedBackend(model.backend, model.encoder.part_sizes, model.encoder.probe)
    if background:
        raise InputError(f"a background model is for the back end {BUILTIN}; leave out --background or --backend")
    if name == CAMPPLUS:
        network = ready_campplus()
        return TrainedBackend(network.backend(), network.encoder.part_sizes, network.encoder.probe)
    if not name:
        return None
    if is_command(name) or plda.is_kaldi_plda(head_of(name)):
        return PldaBackend(plda.read_kaldi_plda(name), None, False)
    return plda.read_plda_backend(name) if _holds_plda(name) else read_backend(name)


def warn_if_unsafe(database: Database, path: Path | str) -> None:
    if database.backend.name == version_1.BACKEND_NAME:
        log.warning(
            "%s has a model of format version 1, which can take a shared codec, noise or room for a shared voice; "
            "enrol again into a new database, and train any background model of your own again",
            path,
        )
