"""sid-transform"""

import click
import numpy as np

from speakertools.arrays import Floats
from speakertools.cli import options
from speakertools.cli.command import command, option
from speakertools.features.context import add_deltas, spliced_blocks
from speakertools.features.cutting import remove_mean, select_columns
from speakertools.io.tables.objects import read_matrix
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import write_table
from speakertools.models.hmm import gaussians_of
from speakertools.store.models import read_model
from speakertools.transforms.lda import apply_transform


@command("sid-transform", "sid-transform --context=2 lda.mat scp:feats.scp ark:lda_feats.ark")
@options.cmn
@options.delta_order
@options.delta_window
@options.columns
@option("--standardise", None, "Scale by this model's overall mean and variance.", metavar="MODEL")
@option("--context", 0, "Splice this many frames on each side.", high=100)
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
    compress: bool,
    num_threads: int,
) -> Tally:
    """Remove means, add deltas, select columns, standardise, splice and apply a matrix: any of these, in that order."""
    if len(names) not in (2, 3):
        raise click.UsageError("give [<matrix>] <feats-R> <feats-W>")
    matrix = read_matrix(names[0]) if len(names) == 3 else None
    scaling = gaussians_of(read_model(standardise)).scaling if standardise else None

    def transform(_: str, frames: Floats) -> Floats:
        frames = select_columns(add_deltas(remove_mean(frames) if cmn else frames, delta_order, delta_window), columns)
        frames = scaling.standardise(frames) if scaling else frames
        blocks = spliced_blocks(frames, context)
        return np.vstack([block if matrix is None else apply_transform(block, matrix) for block in blocks])

    table = read_features(names[-2]).map(transform, num_threads)
    write_table(names[-1], table, compress)
    return table.tally
