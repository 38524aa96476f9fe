"""Get and remove pretrained networks. Nothing else in the default system goes online."""

import logging
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from speakertools.encoders.pretrained import NETWORKS, is_pinned, models_folder, path_of
from speakertools.errors import InputError

log = logging.getLogger(__name__)


def _download(name: str, folder: Path) -> Path:
    import huggingface_hub

    network = NETWORKS[name]
    huggingface_hub.logging.set_verbosity(logging.CRITICAL)
    by_hand = f"put {network.file} of huggingface.co/{network.repository} at {path_of(name)}"
    try:
        # The files are public, so the user's token is not sent, least of all to a mirror.
        path = huggingface_hub.hf_hub_download(
            network.repository, network.file, revision=network.revision, local_dir=folder / name, token=False
        )
    except Exception as error:  # it raises its own errors, the HTTP library's and the system's
        responses = (getattr(each, "response", None) for each in (error, error.__cause__))
        status = next((response.status_code for response in responses if response is not None), None)
        if isinstance(error, OSError) and error.strerror and not status:
            cause = error.strerror
        else:
            cause = (
                f"the server answered {status}" if status else "the server cannot be reached, or the download broke off"
            )
        raise InputError(f"cannot get {name}: {cause}; try again, set HF_ENDPOINT to a mirror, or {by_hand}") from None
    if not is_pinned(Path(path), name):
        raise InputError(f"{name} came with a wrong checksum, so nothing was installed; try again, or {by_hand}")
    return Path(path)


def get_networks(names: Sequence[str]) -> None:
    """All are downloaded and checked before any takes its place."""
    folder, wanted = models_folder(), [name for name in dict.fromkeys(names) if not is_pinned(path_of(name), name)]
    for name in wanted:
        log.info(
            "getting %s: %.1f MB, under the licence %s",
            NETWORKS[name].title,
            NETWORKS[name].size / 1e6,
            NETWORKS[name].licence,
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download.", dir=folder) as scratch:
            for name, path in [(name, _download(name, Path(scratch))) for name in wanted]:
                with path.open("rb") as file:
                    os.fsync(file.fileno())
                path.replace(path_of(name))
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}; set SID_MODELS to another folder") from None
    log.info("%s has %s", folder, " and ".join(dict.fromkeys(names)))


def remove_networks(names: Sequence[str]) -> None:
    if not (present := [name for name in dict.fromkeys(names) if os.path.lexists(path_of(name))]):
        raise InputError(f"{models_folder()} does not hold {' or '.join(names)}; see 'sid-model list'")
    for name in present:
        path_of(name).unlink()
    log.info("removed %s", " and ".join(present))
