import click

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.cli.supervision import Supervision, supervision_options
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Tally
from speakertools.pipelines.acoustic import train_hmm
from speakertools.store.models import write_model


@command("sid-hmm-train", "sid-hmm-train --text=text --lexicon=lexicon.txt --num-gauss=300 scp:feats.scp si.h5")
@supervision_options
@option("--num-gauss", 1000, "Gaussians in all states together; each state has at least one.", low=1, high=1 << 20)
@option("--num-iters", 20, "Passes of alignment and update.", low=1)
@options.threads
@arguments("<feats-R>", "<model>")
def main(feats_r: str, model: str, known: Supervision, num_gauss: int, num_iters: int, num_threads: int) -> Tally:
    """Train a phone model: three-state monophones from a flat start, or one state per pdf of a Kaldi recogniser.

    To spread training over jobs, train here on a subset, and go on with sid-acc and sid-update.
    """
    words = known.lexicon_for(None)
    if not words and not known.pdf_ali:
        raise click.UsageError(
            "give --text with --lexicon, or --pdf-ali; without either, train a UBM with sid-gmm-train"
        )
    with known.opened(words) as supervise:
        table = read_features(feats_r).map(supervise)
        write_model(model, train_hmm(table, words, num_gauss, num_iters, num_threads))
    return table.tally
