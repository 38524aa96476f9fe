from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import write_table
from speakertools.models.hmm import gaussians_of
from speakertools.pipelines.alignment import aligned_features
from speakertools.store.eigenspace import read_eigenspace
from speakertools.store.models import read_model
from speakertools.transforms.emc import EmcExtractor


@command("sid-emc", "sid-emc --dim=3 si.h5 eigen.h5 scp:feats.scp ark:emc.ark")
@option("--dim", None, "Coefficients per frame.  [default: all of the eigenspace]", int, low=1)
@options.ali
@option("--weight-by-variance", False, "Divide the residual by the Gaussian's variance. The paper does not.")
@options.compress
@options.threads
@arguments("<model>", "<eigen.h5>", "<feats-R>", "<emc-W>")
def main(
    model: str,
    eigen_h5: str,
    feats_r: str,
    emc_w: str,
    dim: int | None,
    ali: str | None,
    weight_by_variance: bool,
    compress: bool,
    num_threads: int,
) -> Tally:
    """Compute eigen-MLLR coefficients for every frame."""
    acoustic = read_model(model)
    gmm = gaussians_of(acoustic)
    extract = EmcExtractor(gmm, read_eigenspace(eigen_h5, gmm, dim), weight_by_variance)
    with aligned_features(acoustic, feats_r, ali, num_threads) as aligned:
        write_table(emc_w, aligned.map(lambda _, pair: extract(*pair), num_threads), compress)
    return aligned.tally
