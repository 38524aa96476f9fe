from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.io.data.scores import write_pairs
from speakertools.io.tables.objects import read_matrix
from speakertools.pipelines.scores import fused


@command("sid-fuse", "sid-fuse --weights=0.4,0.6 scores.txt vector_scores.txt joint_scores.txt")
@option("--weights", None, "One weight per input.  [default: 1 each]", options.NUMBERS)
@option("--fusion", None, "Weights and an offset from sid-fuse-train, in place of --weights.", metavar="FILE")
@option("--standardise", False, "First bring each test's scores to mean 0 and deviation 1, in each input.")
@arguments("<scores>...", "<new-scores>")
def main(
    scores: tuple[str, ...], new_scores: str, weights: list[float] | None, fusion: str | None, standardise: bool
) -> None:
    """Write a weighted sum of score files that hold the same trials, in any order."""
    if fusion:
        refuse_without("plain weights, which --fusion replaces", "weights", "standardise")
    *factors, offset = read_matrix(fusion).ravel().tolist() if fusion else [*(weights or [1] * len(scores)), 0]
    write_pairs(new_scores, fused(scores, factors, offset, standardise))
