"""sid-lda, and the options that it shares with sid-lda-acc and sid-lda-sum."""

from collections.abc import Callable

import click

from speakertools.cli import options
from speakertools.cli.command import arguments, as_one, command, option, refuse_without
from speakertools.errors import naming
from speakertools.io.tables.table import Tally
from speakertools.pipelines.lda import gather_lda, solve_lda
from speakertools.store.models import read_gmm
from speakertools.transforms.lda import LdaStats

Gather = Callable[[], tuple[LdaStats, Tally]]
Solve = Callable[[LdaStats], None]


def _gathering(
    feats_r: str, utt2class: str, context: int, vectors: bool, sounds: str | None, vad: str | None, num_threads: int
) -> Gather:
    return lambda: gather_lda(
        feats_r, utt2class, context, vectors, vad, read_gmm(sounds) if sounds else None, num_threads
    )


def _solving(lda_mat: str, dim: int, shrinkage: float, whiten: bool, remove_offset: bool, binary: bool) -> Solve:
    if whiten:
        refuse_without("LDA, which --whiten replaces", "dim", "remove_offset")
    return lambda stats: solve_lda(stats, lda_mat, None if whiten else dim, shrinkage, remove_offset, binary)


gathering_options = as_one(
    "gather",
    _gathering,
    option("--context", 0, "Splice this many frames on each side, before --vad drops any.", high=100),
    option("--vectors", False, "The input is one vector per key, such as embeddings."),
    option("--sounds", None, "Split each class by this GMM's best Gaussian for each frame.", metavar="MODEL"),
    *(options.vad, options.threads),
)
solving_options = as_one(
    "solve",
    _solving,
    option("--dim", 39, "Output dimension, at most the number of classes minus one.", low=1),
    option("--shrinkage", 0.0, "Share of the mean variance mixed into the within-class covariance.", low=0, high=1),
    option("--whiten", False, "No LDA: bring all classes together to zero mean and unit covariance."),
    option("--remove-offset", False, "Add a last column that gives the output zero mean."),
    option("--binary", True, "Write the matrix in binary."),
)


@command("sid-lda", "sid-lda --context=2 --dim=3 scp:feats.scp utt2spk lda.mat")
@gathering_options
@solving_options
@arguments("<feats-R>", "<utt2class>", "<lda.mat>")
def main(gather: Gather, solve: Solve) -> Tally:
    """Estimate LDA on spliced frames in one pass. The output has unit within-class covariance."""
    stats, tally = gather()
    with naming("{feats_r} with {utt2class}".format(**click.get_current_context().params)):
        solve(stats)
    return tally
