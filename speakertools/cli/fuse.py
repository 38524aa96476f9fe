"""sid-fuse"""

import numpy as np

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option
from speakertools.errors import InputError
from speakertools.io.data.scores import read_systems, rows_of, write_scores
from speakertools.io.tables.objects import read_matrix


@command("sid-fuse", "sid-fuse --weights=0.4,0.6 scores.txt vector_scores.txt joint_scores.txt")
@option("--weights", None, "One weight per input.  [default: 1 each]", options.NUMBERS)
@option("--fusion", None, "Weights and an offset from sid-fuse-train, in place of --weights.", metavar="FILE")
@arguments("<scores>...", "<fused>")
def main(scores: tuple[str, ...], fused: str, weights: list[float] | None, fusion: str | None) -> None:
    """Write a weighted sum of score files that hold the same trials, in any order."""
    factors = read_matrix(fusion).ravel() if fusion else np.append(weights or np.ones(len(scores)), 0)
    if len(factors) != len(scores) + 1 or (fusion and weights):
        raise InputError(f"{len(scores)} inputs need {len(scores)} weights; give them by --weights or by --fusion")
    trials, values = read_systems(scores)
    write_scores(fused, rows_of(trials.with_values(values @ factors[:-1] + factors[-1])))
