from speakertools.cli.command import arguments, command
from speakertools.cli.lda import Solve, solving_options
from speakertools.errors import naming
from speakertools.store.stats import read_lda_stats


@command("sid-lda-sum", "sid-lda-sum --dim=3 lda_stats.1.h5 lda.mat")
@solving_options
@arguments("<stats.h5>...", "<lda.mat>")
def main(stats_h5: tuple[str, ...], solve: Solve) -> None:
    """Sum the statistics from sid-lda-acc, and estimate LDA as sid-lda does."""
    stats = read_lda_stats(stats_h5[0])
    for name in stats_h5[1:]:
        stats += read_lda_stats(name, len(stats.within))
    with naming(stats_h5[0]):
        solve(stats)
