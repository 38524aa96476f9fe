from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import write_table
from speakertools.models.hmm import gaussians_of
from speakertools.pipelines.adaptation import mllr_transforms
from speakertools.pipelines.alignment import speaker_stats
from speakertools.store.models import read_model
from speakertools.transforms.mllr import MllrEstimator


@command("sid-mllr", "sid-mllr --spk2utt=spk2utt --ali=ark:ali.ark si.h5 scp:feats.scp ark:transforms.ark")
@option("--spk2utt", None, "One transform per speaker, in place of one per utterance.", metavar="FILE")
@options.ali
@options.vad
@option("--prior-count", 0.0, "Weight, in frames, of a prior toward the identity.", low=0)
@options.threads
@arguments("<model>", "<feats-R>", "<transforms-W>")
def main(
    model: str,
    feats_r: str,
    transforms_w: str,
    spk2utt: str | None,
    ali: str | None,
    vad: str | None,
    prior_count: float,
    num_threads: int,
) -> Tally:
    """Estimate single-class MLLR transforms of the model's means, each D x (D + 1) with the offset last."""
    acoustic = read_model(model)
    estimator = MllrEstimator(gaussians_of(acoustic), prior_count)
    with speaker_stats(acoustic, feats_r, spk2utt, ali, vad, num_threads) as table:
        write_table(transforms_w, mllr_transforms(estimator, table, num_threads))
    return table.tally
