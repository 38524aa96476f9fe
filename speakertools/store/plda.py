"""PLDA back ends: our HDF5 file, which has the projection too, and Kaldi's `plda` file, in binary or text."""

import io
import re
from pathlib import Path

import numpy as np

from speakertools.backend.plda import Plda, PldaBackend
from speakertools.errors import InputError, naming
from speakertools.io.hdf5 import open_hdf5, write_hdf5
from speakertools.io.kinds import KALDI_PLDA
from speakertools.io.tables.binary import MARKER, read_binary
from speakertools.io.tables.objects import read_object, require_finite, write_object
from speakertools.io.tables.streams import open_input, open_output

KIND = "PLDA back end"
_START = re.compile(rb"(\0B|\s*)<Plda> ")
_MAX_BYTES = 1 << 28


def is_kaldi_plda(head: bytes) -> bool:
    return _START.match(head) is not None


def _checked(plda: Plda) -> Plda:
    dim = plda.mean.size
    if not dim or (plda.mean.shape, plda.transform.shape, plda.psi.shape) != ((dim,), (dim, dim), (dim,)):
        raise InputError("the PLDA's sizes disagree; write the file again")
    for array in vars(plda).values():
        require_finite(array)
    if (plda.psi < 0).any() or not np.linalg.slogdet(plda.transform)[0]:
        raise InputError("the PLDA has a negative variance or a singular transform; write the file again")
    return plda


def read_kaldi_plda(name: str) -> Plda:
    with open_input(name) as source, naming(name):
        if not (start := _START.match(data := source.read(_MAX_BYTES))):
            raise InputError("this is no PLDA of Kaldi's; give a file from ivector-compute-plda")
        stream = io.BytesIO(data[start.end() :])
        # Inside a binary model, objects have no marker of their own.
        arrays = [read_binary(stream) if start[1] == MARKER else read_object(stream, "any") for _ in range(3)]
        if stream.read().strip() != b"</Plda>":
            raise InputError("the PLDA does not end with </Plda>; the file is damaged, so write it again")
        return _checked(Plda(*(array.astype(float) for array in arrays)))


def write_kaldi_plda(name: str, plda: Plda) -> None:
    with open_output(name, [KALDI_PLDA]) as stream:
        stream.write(MARKER + b"<Plda> ")
        for array in (plda.mean, plda.transform, plda.psi):
            write_object(encoded := io.BytesIO(), np.ascontiguousarray(array, float), text=False)
            stream.write(encoded.getvalue().removeprefix(MARKER))
        stream.write(b"</Plda> ")


def read_plda_backend(path: Path | str) -> PldaBackend:
    with open_hdf5(path, KIND) as file:
        dim = len(mean := file.floats("mean", None))
        plda = _checked(Plda(mean, file.floats("transform", dim, dim), file.floats("psi", dim)))
        return PldaBackend(plda, file.floats("projection", dim, None), bool(file.number("normalises_length")))


def write_plda_backend(path: Path | str, backend: PldaBackend) -> None:
    assert backend.projection is not None
    write_hdf5(
        path,
        KIND,
        {**vars(backend.plda), "projection": backend.projection, "normalises_length": backend.normalises_length},
    )
