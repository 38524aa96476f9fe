import click

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_groups
from speakertools.io.tables.writers import write_table
from speakertools.models import em
from speakertools.pipelines.acoustic import GmmTrainer
from speakertools.store.models import read_gmm, write_model


@command(
    "sid-gmm-train",
    "sid-gmm-train --num-gauss=64 scp:feats.scp ark:ubm.ark\n"
    "sid-gmm-train --ubm=ubm.ark --spk2utt=spk2utt scp:feats.scp ark:speakers.ark",
)
@option("--num-gauss", 16, "Gaussians per model.", low=1, high=1 << 16)
@option("--num-iters", 20, "EM iterations.", low=1)
@option("--variance-floor", em.VARIANCE_FLOOR, "Least variance, as a share of the data's.", low=1e-4, high=1)
@option("--spk2utt", None, "Train one model per speaker.", metavar="FILE")
@option("--per-key", False, "Train one model per entry.")
@option("--ubm", None, "Adapt this model's means by MAP, in place of EM.", metavar="MODEL")
@option("--relevance", 16.0, "Frames at which MAP moves a mean half way.", low=1e-6)
@options.seed
@options.threads
@arguments("<feats-R>", "<gmms-W>")
def main(
    feats_r: str,
    gmms_w: str,
    num_gauss: int,
    num_iters: int,
    variance_floor: float,
    spk2utt: str | None,
    per_key: bool,
    ubm: str | None,
    relevance: float,
    seed: int,
    num_threads: int,
) -> Tally:
    """Train diagonal GMMs: one on all the input, or one per speaker or entry.

    A single model may also go to a plain path, such as final.dubm, in Kaldi's DiagGmm format.
    """
    if spk2utt and per_key:
        raise click.UsageError("give --spk2utt or --per-key, not both")
    if ubm:
        refuse_without("EM, which --ubm replaces", "num_gauss", "num_iters", "variance_floor")
    else:
        refuse_without("--ubm", "relevance")
    trainer = GmmTrainer(num_gauss, num_iters, variance_floor, read_gmm(ubm) if ubm else None, relevance, seed)
    features = read_features(feats_r, trainer.prior.dim if trainer.prior else None)
    if spk2utt or per_key:
        groups = features.grouped(read_groups(spk2utt) if spk2utt else None)
        write_table(gmms_w, trainer.train_each(groups, num_threads).map(lambda _, gmm: gmm.to_matrix()))
    else:
        write_model(gmms_w, trainer.train_pooled(features, num_threads))
    return features.tally
