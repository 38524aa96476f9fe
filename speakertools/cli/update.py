"""sid-update"""

from functools import reduce
from operator import add

from speakertools.cli.command import arguments, command, log, option
from speakertools.models import em
from speakertools.models.hmm import PhoneHmm
from speakertools.models.hmm_training import update_hmm
from speakertools.store.models import read_model, write_model
from speakertools.store.stats import read_gmm_stats, read_hmm_stats


@command("sid-update", "sid-update ubm.ark stats.1.h5 ark:next_ubm.ark")
@option("--num-gauss", 0, "Afterwards, split Gaussians until there are this many. 0 keeps the size.", high=1 << 20)
@arguments("<model>", "<stats.h5>...", "<new-model>")
def main(model: str, stats_h5: tuple[str, ...], new_model: str, num_gauss: int) -> None:
    """Sum the statistics from sid-acc and update the model once.

    A GMM is written as a table if <new-model> starts with ark:, and otherwise as Kaldi's DiagGmm.
    """
    acoustic = read_model(model)
    if isinstance(acoustic, PhoneHmm):
        hmm_stats = reduce(add, (read_hmm_stats(name, acoustic) for name in stats_h5))
        stats = hmm_stats.gaussians
        write_model(new_model, update_hmm(acoustic, hmm_stats, num_gauss))
    else:
        stats = reduce(add, (read_gmm_stats(name, acoustic) for name in stats_h5))
        floor = em.VARIANCE_FLOOR * acoustic.scaling.deviation**2
        write_model(new_model, em.split(em.update(acoustic, stats, floor), num_gauss))
    log.info("%.0f frames, log-likelihood %.4f per frame before the update", stats.counts.sum(), stats.per_frame)
