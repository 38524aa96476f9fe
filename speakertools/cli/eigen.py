import click

from speakertools.cli.command import arguments, command, log, option
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.writers import write_table
from speakertools.models.hmm import gaussians_of
from speakertools.pipelines.adaptation import eigenspace_of
from speakertools.store.eigenspace import write_eigenspace
from speakertools.store.models import read_model


@command("sid-eigen", "sid-eigen --num-eigen=3 --model=si.h5 ark:transforms.ark eigen.h5")
@option("--num-eigen", None, "Directions to keep.  [default: all; K transforms give at most K - 1]", int, low=1)
@option("--model", None, "The model that the transforms adapt. sid-emc then refuses any other.", metavar="MODEL")
@option("--metric", "plain", "likelihood weighs a change by how far it moves --model's means.", ("plain", "likelihood"))
@option("--write-coordinates", None, "Write each transform's coordinates in the eigenspace.", metavar="W")
@option("--write-size", None, "Write the number of directions.", metavar="FILE")
@arguments("<transforms-R>", "<eigen.h5>")
def main(
    transforms_r: str,
    eigen_h5: str,
    num_eigen: int | None,
    model: str | None,
    metric: str,
    write_coordinates: str | None,
    write_size: str | None,
) -> Tally:
    """Find the principal components of MLLR transforms."""
    if metric == "likelihood" and not model:
        raise click.UsageError("--metric=likelihood needs --model")
    gmm = gaussians_of(read_model(model)) if model else None
    table = read_features(transforms_r, gmm.dim + 1 if gmm else None)
    space, coordinates = eigenspace_of(table, num_eigen, gmm if metric == "likelihood" else None)
    write_eigenspace(eigen_h5, space, gmm)
    if write_coordinates:
        write_table(write_coordinates, coordinates.items())
    if write_size:
        write_lines(write_size, [str(len(space.basis))])
    log.info("kept %d directions", len(space.basis))
    return table.tally
