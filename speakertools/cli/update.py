from speakertools.cli.command import arguments, command, option
from speakertools.pipelines.acoustic import update_model
from speakertools.store.models import read_model, write_model


@command("sid-update", "sid-update ubm.ark stats.1.h5 ark:next_ubm.ark")
@option("--num-gauss", 0, "Afterwards, split Gaussians until there are this many. 0 keeps the size.", high=1 << 20)
@arguments("<model>", "<stats.h5>...", "<new-model>")
def main(model: str, stats_h5: tuple[str, ...], new_model: str, num_gauss: int) -> None:
    """Sum the statistics from sid-acc and update the model once.

    A GMM is written as a table if <new-model> starts with ark:, and otherwise as Kaldi's DiagGmm.
    """
    write_model(new_model, update_model(read_model(model), stats_h5, num_gauss))
