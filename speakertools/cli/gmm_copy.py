from speakertools.cli.command import arguments, command, option
from speakertools.models.hmm import gaussians_of
from speakertools.store.models import read_model, write_model


@command("sid-gmm-copy", "sid-gmm-copy ubm.ark final.dubm\nsid-gmm-copy final.dubm ark,t:-")
@option("--binary", True, "Write a DiagGmm in binary.")
@arguments("<model>", "<new-model>")
def main(model: str, new_model: str, binary: bool) -> None:
    """Convert a GMM: to a table if <new-model> starts with ark:, and otherwise to Kaldi's DiagGmm.

    A phone model gives its stacked Gaussians, which alignments index.
    """
    write_model(new_model, gaussians_of(read_model(model)), text=not binary)
