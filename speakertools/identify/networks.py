"""Open a network ready to run. Ours are prepared at their first use, and what is made is kept in the user's cache."""

import logging
import os
import platform
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from speakertools.backend.campplus import campplus_backend
from speakertools.backend.cosine import CosineBackend
from speakertools.diarization.network import as_segmentation, open_segmentation
from speakertools.encoders.campplus.graph import quantised_network
from speakertools.encoders.onnx import Network, OnnxEncoder, as_network, open_session, require_size
from speakertools.encoders.pretrained import CAMPPLUS, checksum_of, open_campplus, open_network, path_of
from speakertools.errors import InputError, StreamError
from speakertools.io.atomic import updating
from speakertools.models.kernels import new_session
from speakertools.store.backend import read_shipped_channel_model
from speakertools.store.prepared import (
    PreparedNetwork,
    read_prepared,
    read_prepared_segmentation,
    write_prepared,
    write_prepared_segmentation,
)

log = logging.getLogger(__name__)
PRECISIONS, PRECISION_VARIABLE = ("auto", "float"), "SID_PRECISION"
_METHOD = 1  # goes up with any change to what preparing makes, so that older files are passed over
Prepared = TypeVar("Prepared")


@dataclass(frozen=True)
class ReadyNetwork:
    encoder: OnnxEncoder
    prepared: PreparedNetwork | None = None

    def backend(self) -> CosineBackend:
        """Any network but CAM++ has the bare cosine."""
        return (
            campplus_backend(self.prepared.nuisances, read_shipped_channel_model())
            if self.prepared
            else CosineBackend()
        )


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("SID_CACHE") or platformdirs.user_cache_path("speakertools")).expanduser()


def _cache_path(network: Path) -> Path:
    """What was checked holds for one version of onnxruntime, on one kind of processor."""
    import onnxruntime

    return cache_folder() / f"{checksum_of(network)[:16]}-{_METHOD}-{onnxruntime.__version__}-{platform.machine()}.h5"


def forget(network: Path) -> None:
    """Delete all that was prepared from this file."""
    for path in cache_folder().glob(f"{checksum_of(network)[:16]}-*.h5") if network.is_file() else ():
        path.unlink(missing_ok=True)


def _cached(path: Path, read: Callable[[Path], Prepared]) -> Prepared | None:
    """A damaged file counts as none."""
    with suppress(InputError):
        return read(path)
    return None


def _made_once(
    path: Path, read: Callable[[Path], Prepared], make: Callable[[], Prepared], write: Callable[[Path, Prepared], None]
) -> Prepared:
    """Jobs that start at once take turns, so only the first does the work."""
    prepared = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with updating(path):
            if (prepared := _cached(path, read)) is None:
                path.unlink(missing_ok=True)
                write(path, prepared := make())
    except (OSError, StreamError):
        log.warning(
            "cannot write to %s, so a network is prepared in every run; set SID_CACHE to another folder", path.parent
        )
    return make() if prepared is None else prepared


def _prepare_campplus(encoder: OnnxEncoder) -> PreparedNetwork:
    from speakertools.training.preparation import prepare_campplus

    log.info("preparing CAM++ for this machine, which is done once and takes about a minute")
    return prepare_campplus(encoder)


def _prepare_segmentation(path: Path, network: Network) -> bytes:
    from speakertools.training.preparation import prepare_segmentation

    return prepare_segmentation(path, network)


def _wants_float() -> bool:
    if (precision := os.environ.get(PRECISION_VARIABLE) or "auto") not in PRECISIONS:
        raise InputError(f"{PRECISION_VARIABLE} is {precision!r}; set it to {' or '.join(PRECISIONS)}")
    return precision == "float"


def _ready(path: Path, open_as_it_is: Callable[[], OnnxEncoder]) -> ReadyNetwork:
    """No other encoder than CAM++ is prepared, so a file that the cache knows need not be opened to see what it is."""
    wants_float = _wants_float()
    if not path.is_file():
        return ReadyNetwork(open_as_it_is())  # which says what is wrong
    require_size(path)
    if not (prepared := _cached(place := _cache_path(path), read_prepared)):
        if (encoder := open_as_it_is()).name != CAMPPLUS:
            return ReadyNetwork(encoder)
        prepared = _made_once(place, read_prepared, lambda: _prepare_campplus(encoder), write_prepared)
    if prepared.quantised and not wants_float:
        network = quantised_network(prepared.quantised)
    else:
        network = as_network(new_session(prepared.mended) if prepared.mended else open_session(path))
    return ReadyNetwork(OnnxEncoder(path, CAMPPLUS, prepared.settings, prepared.probe, network), prepared)


def ready_network(path: Path) -> ReadyNetwork:
    return _ready(path, lambda: open_network(path))


def ready_campplus() -> ReadyNetwork:
    return _ready(path_of(CAMPPLUS), open_campplus)


def ready_segmentation(path: Path) -> Network:
    if _wants_float() or not path.is_file():
        return open_segmentation(path)
    require_size(path)
    if (graph := _cached(place := _cache_path(path), read_prepared_segmentation)) is None:
        make = partial(_prepare_segmentation, path, open_segmentation(path))
        graph = _made_once(place, read_prepared_segmentation, make, write_prepared_segmentation)
    return as_segmentation(new_session(graph)) if graph else open_segmentation(path)
