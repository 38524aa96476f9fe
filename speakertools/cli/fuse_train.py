from speakertools.cli.command import arguments, command, log, option
from speakertools.io.data.scores import read_scores, read_truth
from speakertools.io.tables.objects import write_matrix
from speakertools.pipelines.scores import fusion_weights


@command(
    "sid-fuse-train",
    "sid-fuse-train utt2spk scores.txt vector_scores.txt fusion.mat\n"
    "sid-fuse --fusion=fusion.mat scores.txt vector_scores.txt ratios.txt",
)
@option("--p-target", 0.5, "The prior of a target at which the fit should be best.", low=1e-6, high=1 - 1e-6)
@arguments("<truth>", "<scores>...", "<fusion>")
def main(truth: str, scores: tuple[str, ...], fusion: str, p_target: float) -> None:
    """Learn weights that turn scores into log-likelihood ratios. With one input, this is calibration.

    <truth> is an utt2spk or a Kaldi trial list. Use other speakers than those you will report on.
    """
    weights = fusion_weights(read_truth(truth), [read_scores(name) for name in scores], p_target)
    write_matrix(fusion, weights[None], text=True)
    log.info("weights %s, offset %.4g", " ".join(f"{weight:.4g}" for weight in weights[:-1]), weights[-1])
