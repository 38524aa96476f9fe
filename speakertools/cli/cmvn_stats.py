from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.io.tables.specifiers import is_specifier
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_groups
from speakertools.pipelines.cmvn import write_cmvn_stats


@command("sid-cmvn-stats", "sid-cmvn-stats --spk2utt=spk2utt scp:feats.scp ark,scp:cmvn.ark,cmvn.scp")
@option("--spk2utt", None, "One entry per speaker, in place of one per utterance.", metavar="FILE")
@arguments("<feats-R>", "<stats-W>")
def main(feats_r: str, stats_w: str, spk2utt: str | None) -> Tally:
    """Gather the statistics for sid-cmvn, as Kaldi's compute-cmvn-stats does. A plain file gets those of all frames."""
    if not is_specifier(stats_w):
        refuse_without("a table as the output", "spk2utt")
    return write_cmvn_stats(feats_r, read_groups(spk2utt) if spk2utt else None, stats_w)
