from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import write_table
from speakertools.models.hmm import gaussians_of
from speakertools.pipelines.alignment import speaker_stats
from speakertools.store.eigenspace import read_eigenspace
from speakertools.store.models import read_model
from speakertools.transforms.vector import STATS_SCALE, ModelVectors


@command("sid-vector", "sid-vector si.h5 eigen.h5 scp:feats.scp ark:vectors.ark")
@option("--dim", None, "Values per vector.  [default: all of the eigenspace]", int, low=1)
@option("--spk2utt", None, "One vector per speaker, in place of one per utterance.", metavar="FILE")
@options.ali
@options.vad
@option("--stats-scale", STATS_SCALE, "How much of an independent frame each frame counts as.", low=1e-6)
@options.threads
@arguments("<model>", "<eigen.h5>", "<feats-R>", "<vectors-W>")
def main(
    model: str,
    eigen_h5: str,
    feats_r: str,
    vectors_w: str,
    dim: int | None,
    spk2utt: str | None,
    ali: str | None,
    vad: str | None,
    stats_scale: float,
    num_threads: int,
) -> Tally:
    """Estimate one eigen-MLLR vector per recording: the posterior mean of its coordinates in the eigenspace."""
    acoustic = read_model(model)
    gmm = gaussians_of(acoustic)
    extract = ModelVectors(gmm, read_eigenspace(eigen_h5, gmm, dim), stats_scale)
    with speaker_stats(acoustic, feats_r, spk2utt, ali, vad, num_threads) as table:
        write_table(vectors_w, table.map(lambda _, stats: extract(stats), num_threads))
    return table.tally
