"""The pretrained networks that we support: where they come from, where they are kept, and how they are known."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats
from speakertools.encoders.onnx import OnnxEncoder, probe_of
from speakertools.errors import InputError

CAMPPLUS, SEGMENTATION = "campplus", "segmentation"
# The first values of CAM++'s answer to the probe, which tell it from other networks whoever exported it.
_CAMPPLUS_FINGERPRINT = (-0.097, -0.054, 0.098, -0.073, -0.062, 0.074, -0.058, -0.051)
# The same for a probe that does not fill the last pooling window, which older versions of onnxruntime get wrong.
_SHORT_PROBE_FRAMES, _SHORT_FINGERPRINT = 70, (-0.137, -0.048, 0.109, -0.087, -0.062, 0.067, -0.058, -0.047)
_FINGERPRINT_TOLERANCE = 0.005


@dataclass(frozen=True)
class Pretrained:
    title: str
    licence: str
    repository: str  # on Hugging Face
    revision: str
    file: str
    size: int  # bytes
    sha256: str


NETWORKS = {
    CAMPPLUS: Pretrained(
        "the speaker encoder CAM++, by 3D-Speaker",
        "Apache-2.0",
        "csukuangfj/speaker-embedding-models",
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        28_281_164,
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    ),
    SEGMENTATION: Pretrained(
        "pyannote's segmentation-3.0, (c) CNRS",
        "MIT",
        "onnx-community/pyannote-segmentation-3.0",
        "main",  # which may move on, so the checksum is the pin
        "onnx/model.onnx",
        5_986_908,
        "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
    ),
}


def models_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("SID_MODELS") or platformdirs.user_data_path("speakertools") / "models").expanduser()


def path_of(name: str) -> Path:
    return models_folder() / f"{name}.onnx"


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_pinned(path: Path, name: str) -> bool:
    """Whether it is the very file that `sid-model get` fetches."""
    return path.is_file() and path.stat().st_size == NETWORKS[name].size and checksum_of(path) == NETWORKS[name].sha256


def _starts_with(probe: Floats, fingerprint: tuple[float, ...]) -> bool:
    return len(probe) >= len(fingerprint) and np.allclose(
        probe[: len(fingerprint)], fingerprint, 0, _FINGERPRINT_TOLERANCE
    )


def pools_rightly(campplus: OnnxEncoder) -> bool:
    return _starts_with(probe_of(campplus.network, campplus.settings.mel_bins, _SHORT_PROBE_FRAMES), _SHORT_FINGERPRINT)


def open_network(path: Path) -> OnnxEncoder:
    """Any file, as it is. If it proves to be CAM++, it has that name."""
    encoder = OnnxEncoder.open(path)
    if _starts_with(encoder.probe, _CAMPPLUS_FINGERPRINT) or is_pinned(path, CAMPPLUS):
        return replace(encoder, name=CAMPPLUS)
    return replace(encoder, name=f"{CAMPPLUS}.onnx") if encoder.name == CAMPPLUS else encoder


def open_campplus() -> OnnxEncoder:
    if not (path := path_of(CAMPPLUS)).exists():
        raise InputError(
            f"the network {CAMPPLUS} is not in {path.parent}; run 'sid-model get', or set SID_MODELS to its folder"
        )
    remedy = "run 'sid-model get' to replace it"
    try:
        encoder = open_network(path)
    except InputError:
        raise InputError(f"{path} is damaged, or is no speaker encoder; {remedy}") from None
    if encoder.name != CAMPPLUS:
        raise InputError(f"{path} is another network than CAM++; {remedy}, or give it as --encoder={path}")
    return encoder
