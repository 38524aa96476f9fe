"""Read and write GMMs and phone HMMs."""

import io
from pathlib import Path

import numpy as np

from speakertools.errors import InputError, naming
from speakertools.io.hdf5 import Hdf5Reader, open_hdf5, write_hdf5
from speakertools.io.kinds import GMM, HDF5_SIGNATURE
from speakertools.io.tables.diag_gmm import format_diag_gmm, is_diag_gmm, parse_diag_gmm
from speakertools.io.tables.objects import read_object, require_finite
from speakertools.io.tables.readers import read_key, read_table
from speakertools.io.tables.specifiers import is_specifier
from speakertools.io.tables.streams import open_input, open_output
from speakertools.io.tables.writers import write_table
from speakertools.models.gmm import Gmm, stack
from speakertools.models.hmm import AcousticModel, PhoneHmm

MAX_MODEL_BYTES = 1 << 28
POOLED_KEY = "global"


def read_gmms(rspecifier: str) -> dict[str, Gmm]:
    gmms = dict(read_table(rspecifier, "matrix").map(lambda _, matrix: Gmm.from_matrix(matrix)))
    first = next(iter(gmms.values()))
    for key, gmm in gmms.items():
        if gmm.dim != first.dim:
            found = f"its dimension is {gmm.dim} but earlier models have {first.dim}"
            raise InputError(f"{rspecifier}: key {key}: {found}; train all on the same features")
    return gmms


def read_model(name: str) -> AcousticModel:
    """A `<model>`: an HDF5 phone model, a Kaldi DiagGmm, or an archive that holds one GMM."""
    if is_specifier(name):
        first, *others = read_gmms(name).values()
        if others:
            raise InputError(f"{name}: it holds {1 + len(others)} GMMs; give a file with one model")
        return first
    with open_input(name) as stream:
        data = stream.read(MAX_MODEL_BYTES)
    if data.startswith(HDF5_SIGNATURE):
        return _read_hmm(name)
    with naming(name):
        if len(data) == MAX_MODEL_BYTES:
            raise InputError(f"it is past the limit of {MAX_MODEL_BYTES} bytes for a model; check the argument order")
        return _parse_gmm(data)


def _parse_gmm(data: bytes) -> Gmm:
    if is_diag_gmm(data):
        weights, means, variances = parse_diag_gmm(data)
        matrix = np.column_stack([weights, means, variances])
    elif data.lstrip(b"\0B").startswith(b"<"):
        remedy = "give a DiagGmm such as final.dubm, or train on its alignments with sid-hmm-train --pdf-ali"
        raise InputError(f"this is an unsupported Kaldi object; {remedy}")
    else:
        stream = io.BytesIO(data)
        read_key(stream)
        matrix = read_object(stream, "matrix")
        if stream.read().strip():
            raise InputError("it holds more than one entry; give a file with one model")
    require_finite(matrix)
    return Gmm.from_matrix(matrix)


def read_gmm(name: str) -> Gmm:
    if not isinstance(model := read_model(name), Gmm):
        raise InputError(f"{name}: it is a phone model; give a single GMM")
    return model


def _read_hmm(path: str) -> PhoneHmm:
    with open_hdf5(path, "phone model") as file:
        phones, sizes = file.strings("phones"), file.ints("sizes", None)
        matrix = file.floats("gaussians", int(sizes.sum()), None)
        self_loops, occupancy = file.floats("self_loops", len(sizes)), file.floats("occupancy", len(sizes))
        shapes_fit = phones and len(sizes) and len(sizes) % len(phones) == 0
        if not shapes_fit or min(self_loops.min(), 1 - self_loops.max(), occupancy.min()) <= 0:
            raise InputError("its states, phones and probabilities do not fit together; write the file again")
        gmms = [Gmm.from_matrix(rows) for rows in np.split(matrix, np.cumsum(sizes)[:-1])]
    return PhoneHmm(phones, gmms, self_loops, occupancy)


def write_model(name: str, model: AcousticModel, text: bool = False) -> None:
    """A phone model becomes HDF5. A GMM becomes a table if `name` is a specifier, and Kaldi's DiagGmm if not."""
    if isinstance(model, PhoneHmm):
        if is_specifier(name) or name == "-":
            raise InputError(f"{name}: a phone model is an HDF5 file; give a path such as si.h5")
        contents = {
            "gaussians": stack(model.gmms).to_matrix(),
            "sizes": np.diff(model.offsets),
            "self_loops": model.self_loops,
            "occupancy": model.occupancy,
        }
        write_hdf5(Path(name), "phone model", {"phones": model.phones, **contents})
    elif is_specifier(name):
        write_table(name, [(POOLED_KEY, model.to_matrix())])
    else:
        with open_output(name, [GMM]) as stream:
            stream.write(format_diag_gmm(model.weights, model.means, model.variances, text))


def require_same_model(file: Hdf5Reader, gmm: Gmm) -> None:
    """Files that belong to one model keep its means, so that another of the same size is noticed."""
    means = file.floats("model_means", None, None)
    tolerance = 1e-4 * gmm.scaling.deviation
    if means.shape != gmm.means.shape or (np.abs(means - gmm.means) > tolerance + 1e-6 * np.abs(means)).any():
        raise InputError("it was made with another model; give that model, or make the file again")
