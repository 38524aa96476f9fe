from speakertools.cli import options
from speakertools.cli.command import arguments, command
from speakertools.cli.supervision import Supervision, supervision_options
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Tally
from speakertools.models.hmm import PhoneHmm
from speakertools.pipelines.acoustic import accumulate_gmm
from speakertools.pipelines.alignment import accumulate_hmm
from speakertools.store.models import read_model
from speakertools.store.stats import write_model_stats


@command("sid-acc", "sid-acc ubm.ark scp:feats.scp stats.1.h5")
@supervision_options
@options.threads
@arguments("<model>", "<feats-R>", "<stats.h5>")
def main(model: str, feats_r: str, stats_h5: str, known: Supervision, num_threads: int) -> Tally:
    """Gather one job's statistics for a training pass of a GMM or a phone model. sid-update sums them."""
    acoustic = read_model(model)
    words = known.lexicon_for(acoustic)
    features = read_features(feats_r, acoustic.dim)
    if isinstance(acoustic, PhoneHmm):
        with known.opened(words) as supervise:
            write_model_stats(stats_h5, acoustic, accumulate_hmm(acoustic, features.map(supervise), num_threads))
    else:
        write_model_stats(stats_h5, acoustic, accumulate_gmm(acoustic, features, num_threads))
    return features.tally
