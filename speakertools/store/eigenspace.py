"""Read and write eigenspaces."""

from speakertools.errors import InputError
from speakertools.io.hdf5 import open_hdf5, write_hdf5
from speakertools.models.gmm import Gmm
from speakertools.store.models import require_same_model
from speakertools.transforms.eigenspace import Eigenspace


def write_eigenspace(path: str, space: Eigenspace, model: Gmm | None) -> None:
    origin = {} if model is None else {"model_means": model.means}
    write_hdf5(
        path, "eigenspace", {"mean": space.mean, "basis": space.basis, "eigenvalues": space.eigenvalues, **origin}
    )


def read_eigenspace(path: str, model: Gmm | None = None, count: int | None = None) -> Eigenspace:
    """Its first `count` directions, or all. With `model`, it must belong to that model."""
    with open_hdf5(path, "eigenspace") as file:
        mean = file.floats("mean", None, None)
        if model is not None and mean.shape != (model.dim, model.dim + 1):
            raise InputError(f"its dimension is {len(mean)} but the model has {model.dim}; give the model it came from")
        if model is not None and "model_means" in file:
            require_same_model(file, model)
        basis = file.floats("basis", None, *mean.shape)
        return Eigenspace(mean, basis, file.floats("eigenvalues", len(basis))).leading(count)
