"""Kaldi's DiagGmm files, such as final.dubm, as (weights, means, variances)."""

import io
import re
from typing import IO

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.io.tables.binary import MARKER, read_binary, read_token
from speakertools.io.tables.objects import Kind, read_object, require_finite, require_kind, write_object

_START = re.compile(rb"(\0B|\s*)<DiagGMM(Begin)?>")
_FIELDS: dict[bytes, Kind] = {
    b"<GCONSTS>": "vector",
    b"<WEIGHTS>": "vector",
    b"<MEANS_INVVARS>": "matrix",
    b"<INV_VARS>": "matrix",
}


def is_diag_gmm(data: bytes) -> bool:
    return _START.match(data) is not None


def _text_token(stream: IO[bytes]) -> bytes:
    token = b""
    while len(token) < 32 and (byte := stream.read(1)) and not (token and byte.isspace()):
        token += byte.strip()
    return token


def parse_diag_gmm(data: bytes) -> tuple[Floats, Floats, Floats]:
    binary = data.startswith(MARKER)
    stream = io.BytesIO(data.removeprefix(MARKER))
    next_token = read_token if binary else _text_token
    next_token(stream)
    fields: dict[bytes, Floats] = {}
    while (token := next_token(stream)) not in (b"</DiagGMM>", b"<DiagGMMEnd>"):
        if token not in _FIELDS or token in fields:
            raise InputError(f"unexpected {token!r} in a DiagGmm; the file is damaged, so write it again")
        # Inside a binary model, objects have no marker of their own.
        fields[token] = read_binary(stream) if binary else read_object(stream, "any")
        require_kind(fields[token], _FIELDS[token])
    if missing := _FIELDS.keys() - fields.keys() - {b"<GCONSTS>"}:
        raise InputError(f"the DiagGmm has no {min(missing).decode()}; the file is damaged, so write it again")
    weights, scaled_means, precisions = (fields[token] for token in list(_FIELDS)[1:])
    for array in (weights, scaled_means, precisions):
        require_finite(array)
    if scaled_means.shape != precisions.shape or len(weights) != len(precisions) or (precisions < 1e-30).any():
        raise InputError("the DiagGmm's sizes disagree, or a variance is not positive; write the file again")
    variances = 1 / precisions.astype(np.float64)
    return weights.astype(np.float64), scaled_means * variances, variances


def format_diag_gmm(weights: Floats, means: Floats, variances: Floats, text: bool) -> bytes:
    constants = np.log(weights) - 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
    parts = [b"<DiagGMM> \n" if text else MARKER + b"<DiagGMM> "]
    for token, array in zip(_FIELDS, (constants, weights, means / variances, 1 / variances), strict=True):
        encoded = io.BytesIO()
        write_object(encoded, array.astype(np.float32), text)
        parts += [token, b" ", encoded.getvalue().removeprefix(MARKER)]
    return b"".join(parts) + (b"</DiagGMM> \n" if text else b"</DiagGMM> ")
