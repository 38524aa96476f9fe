import click

from speakertools.cli import options
from speakertools.cli.command import command, option
from speakertools.io.tables.objects import read_matrix
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import write_table
from speakertools.models.hmm import gaussians_of
from speakertools.pipelines.features import FrameSteps
from speakertools.store.models import read_model


@command("sid-transform", "sid-transform --context=2 lda.mat scp:feats.scp ark:lda_feats.ark")
@options.cmn
@options.delta_order
@options.delta_window
@options.columns
@option("--standardise", None, "Scale by this model's overall mean and variance.", metavar="MODEL")
@option("--context", 0, "Splice this many frames on each side.", high=100)
@option("--unit-length", False, "Scale each frame to length 1.")
@options.compress
@options.threads
@click.argument("names", metavar="[<matrix>] <feats-R> <feats-W>", nargs=-1)
def main(
    names: tuple[str, ...],
    cmn: bool,
    delta_order: int,
    delta_window: int,
    columns: list[range] | None,
    standardise: str | None,
    context: int,
    unit_length: bool,
    compress: bool,
    num_threads: int,
) -> Tally:
    """Remove means, add deltas, select columns, standardise, splice, apply a matrix and scale, in that order."""
    if len(names) not in (2, 3):
        raise click.UsageError("give [<matrix>] <feats-R> <feats-W>")
    matrix = read_matrix(names[0]) if len(names) == 3 else None
    scaling = gaussians_of(read_model(standardise)).scaling if standardise else None
    steps = FrameSteps(cmn, delta_order, delta_window, columns, scaling, context, matrix, unit_length)
    table = read_features(names[-2]).map(lambda _, frames: steps(frames), num_threads)
    write_table(names[-1], table, compress)
    return table.tally
