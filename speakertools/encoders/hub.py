"""Get and remove pretrained networks. Nothing else in the default system goes online."""

import logging
import os
import shutil
import tempfile
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from speakertools.encoders.pretrained import NETWORKS, Pretrained, is_pinned, models_folder, path_of
from speakertools.errors import InputError

log = logging.getLogger(__name__)
_SCRATCH_PREFIX = ".download."
_PROXY_STATUSES = (407, 502, 503, 504)  # with which a proxy asks for a password, or says that it cannot get through
_TRY_AGAIN = "try again, set HF_ENDPOINT to a mirror"


def _proxy_variable(url: str) -> str | None:
    """The variable that sends this address through a proxy. Its value may hold a password, so it is never shown."""
    address, proxies = urlsplit(url), urllib.request.getproxies_environment()
    if urllib.request.proxy_bypass(address.netloc):
        return None
    return next((f"{scheme.upper()}_PROXY" for scheme in (address.scheme, "all") if scheme in proxies), None)


def _body(url: str) -> Iterator[bytes]:
    """Through the hub's own HTTP client. Its download function would go on past any size."""
    import huggingface_hub

    if huggingface_hub.constants.HF_HUB_OFFLINE:
        raise InputError("offline mode is on; unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE")
    # The files are public, so the user's token is not sent, least of all to a mirror.
    headers, seconds = {"Accept-Encoding": "identity"}, huggingface_hub.constants.HF_HUB_DOWNLOAD_TIMEOUT
    proxy, status = _proxy_variable(url), None
    try:
        with huggingface_hub.get_session().stream("GET", url, headers=headers, timeout=seconds) as response:
            if (status := response.status_code) == 200:
                yield from response.iter_bytes()
                return
    except Exception:  # the HTTP library differs between versions of the hub's, and so do its errors
        if status:
            raise InputError(f"the download broke off; {_TRY_AGAIN}") from None
    if proxy and status in (None, *_PROXY_STATUSES):
        cause = f"answered {status}" if status else "cannot be used, or does not let us through"
        raise InputError(f"the proxy in {proxy} {cause}; correct that variable, unset it")
    raise InputError(f"the server {f'answered {status}' if status else 'cannot be reached'}; {_TRY_AGAIN}")


def _receive(network: Pretrained, file: IO[bytes]) -> None:
    import huggingface_hub

    for chunk in _body(huggingface_hub.hf_hub_url(network.repository, network.file, revision=network.revision)):
        if file.tell() + len(chunk) > network.size:
            raise InputError(f"it is larger than its {network.size} bytes, so it has a wrong checksum; {_TRY_AGAIN}")
        file.write(chunk)
    file.flush()
    os.fsync(file.fileno())


def _download(name: str, folder: Path) -> Path:
    network, path = NETWORKS[name], folder / name
    try:
        with path.open("wb") as file:
            _receive(network, file)
        if not is_pinned(path, name):
            raise InputError(f"it came with a wrong checksum, so it was not installed; {_TRY_AGAIN}")
    except InputError as error:
        by_hand = f"put {network.file} of huggingface.co/{network.repository} at {path_of(name)}"
        raise InputError(f"cannot get {name}: {error}, or {by_hand}") from None
    return path


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Downloads take turns, so any other scratch folder was left by one that was killed."""
    import fcntl

    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for leftover in folder.glob(f"{_SCRATCH_PREFIX}*"):
            shutil.rmtree(leftover, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=folder) as scratch:
            yield Path(scratch)
    finally:
        os.close(lock)


def get_networks(names: Sequence[str]) -> Iterator[tuple[str, InputError | None]]:
    """Each name with the error that kept it from being installed, if any. One's failure does not cost the others."""
    folder = models_folder()
    for name, network in ((name, NETWORKS[name]) for name in dict.fromkeys(names)):
        try:
            with _scratch_in(folder) as scratch:
                if not is_pinned(path_of(name), name):
                    log.info(
                        "getting %s: %.1f MB, under the licence %s", network.title, network.size / 1e6, network.licence
                    )
                    _download(name, scratch).replace(path_of(name))
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}; set SID_MODELS to another folder") from None
        except InputError as error:
            yield name, error
        else:
            log.info("%s has %s", folder, name)
            yield name, None


def remove_networks(names: Sequence[str]) -> None:
    if not (present := [name for name in dict.fromkeys(names) if os.path.lexists(path_of(name))]):
        raise InputError(f"{models_folder()} does not hold {' or '.join(names)}; see 'sid-model list'")
    for name in present:
        path_of(name).unlink()
    log.info("removed %s", " and ".join(present))
