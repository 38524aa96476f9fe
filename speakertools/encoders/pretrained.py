"""The pretrained networks that we support: where they come from, where they are kept, and how they are known."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speakertools.encoders.onnx import OnnxEncoder
from speakertools.errors import InputError

CAMPPLUS, SEGMENTATION = "campplus", "segmentation"
# The first values of CAM++'s answer to the probe, which tell it from other networks whoever exported it.
_CAMPPLUS_FINGERPRINT = (-0.097, -0.054, 0.098, -0.073, -0.062, 0.074, -0.058, -0.051)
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
        "csukuangfj/sherpa-onnx-pyannote-segmentation-3-0",
        "9403a6902bb58e3d5ae8c7e77c3422de279db2e0",
        "model.onnx",
        5_992_913,
        "220ad67ca923bef2fa91f2390c786097bf305bceb5e261d4af67b38e938e1079",
    ),
}


def models_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("SID_MODELS") or platformdirs.user_data_path("speakertools") / "models").expanduser()


def path_of(name: str) -> Path:
    return models_folder() / f"{name}.onnx"


def is_pinned(path: Path, name: str) -> bool:
    """Whether it is the very file that `sid-model get` fetches."""
    if not path.is_file() or path.stat().st_size != NETWORKS[name].size:
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == NETWORKS[name].sha256


def open_network(path: Path) -> OnnxEncoder:
    """Any file. If it proves to be CAM++, it has that name."""
    encoder = OnnxEncoder(path)
    start = encoder.probe[: len(_CAMPPLUS_FINGERPRINT)]
    answers_alike = len(start) == len(_CAMPPLUS_FINGERPRINT) and np.allclose(
        start, _CAMPPLUS_FINGERPRINT, 0, _FINGERPRINT_TOLERANCE
    )
    if answers_alike or is_pinned(path, CAMPPLUS):
        encoder.name = CAMPPLUS
    elif encoder.name == CAMPPLUS:
        encoder.name = f"{CAMPPLUS}.onnx"
    return encoder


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
