from speakertools.cli.command import arguments, command
from speakertools.cli.lda import Gather, gathering_options
from speakertools.io.tables.table import Tally
from speakertools.store.stats import write_lda_stats


@command("sid-lda-acc", "sid-lda-acc --context=2 scp:feats.scp utt2spk lda_stats.1.h5")
@gathering_options
@arguments("<feats-R>", "<utt2class>", "<stats.h5>")
def main(gather: Gather, stats_h5: str) -> Tally:
    """Gather one job's statistics for LDA. sid-lda-sum finishes the work."""
    stats, tally = gather()
    write_lda_stats(stats_h5, stats)
    return tally
