import click

from speakertools.cli import options
from speakertools.cli.command import command, option, refuse_without
from speakertools.features.cmvn import SlidingWindow
from speakertools.io.tables.readers import is_table, read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_map
from speakertools.io.tables.writers import write_table
from speakertools.pipelines.cmvn import normaliser


@command(
    "sid-cmvn",
    "sid-cmvn --utt2spk=utt2spk --norm-vars scp:cmvn.scp scp:feats.scp ark:normalised.ark\n"
    "sid-cmvn --sliding --center --cmn-window=300 scp:feats.scp ark:normalised.ark",
)
@option("--norm-vars", False, "Also scale to unit variance.")
@option("--utt2spk", None, "The statistics are by speaker.", metavar="FILE")
@option("--sliding", False, "Use a window around each frame, in place of statistics.")
@option("--cmn-window", SlidingWindow.length, "Its frames.", low=1)
@option("--min-cmn-window", SlidingWindow.least_length, "Its least frames at the start, without --center.", low=1)
@option("--center", False, "Centre it on the frame. Otherwise it ends there.")
@options.compress
@options.num_frames
@click.argument("names", metavar="[<stats-R>] <feats-R> <feats-W>", nargs=-1)
def main(
    names: tuple[str, ...],
    norm_vars: bool,
    utt2spk: str | None,
    sliding: bool,
    cmn_window: int,
    min_cmn_window: int,
    center: bool,
    compress: bool,
    write_num_frames: str | None,
) -> Tally:
    """Remove means, and perhaps variances, as Kaldi's apply-cmvn and apply-cmvn-sliding do.

    The statistics are from sid-cmvn-stats or from Kaldi: a table, or a plain file for all utterances.
    """
    if len(names) != 3 - sliding:
        raise click.UsageError("give <stats-R> <feats-R> <feats-W>, or --sliding and the last two")
    if sliding or not is_table(names[0]):
        refuse_without("a table of statistics", "utt2spk")
    if sliding:
        window = SlidingWindow(cmn_window, min_cmn_window, center)
        table = read_features(names[0]).map(lambda _, frames: window.normalise(frames, norm_vars))
    else:
        refuse_without("--sliding", "cmn_window", "min_cmn_window", "center")
        normalise = normaliser(names[0], read_map(utt2spk) if utt2spk else None, norm_vars)
        table = read_features(names[1]).map(normalise)
    write_table(names[-1], table, compress, write_num_frames)
    return table.tally
