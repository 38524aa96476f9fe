"""sid-eval"""

from collections.abc import Iterator

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.errors import naming
from speakertools.evaluation.detection import equal_error_rate, error_curve, min_dcf
from speakertools.evaluation.identification import Trials, ranks
from speakertools.io.data.scores import Scores, closed_set, read_scores, read_truth
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.tsv import tsv_line


@command("sid-eval", "sid-eval --top=2 utt2spk scores.txt")
@option("--top", None, "Also give how often the speaker is among the best N.", int, low=1)
@option("--per-speaker", None, "Write each speaker's trials and errors as TSV.", metavar="FILE")
@option("--p-target", 0.01, "For minDCF: the prior of a target.", low=1e-9, high=1 - 1e-9)
@option("--c-miss", 1.0, "For minDCF: the cost of a miss.", low=1e-9)
@option("--c-fa", 1.0, "For minDCF: the cost of a false alarm.", low=1e-9)
@arguments("<truth>", "<scores>")
def main(
    truth: str, scores: str, top: int | None, per_speaker: str | None, p_target: float, c_miss: float, c_fa: float
) -> None:
    """Print error rates as 'name value' lines, with rates in per cent.

    If <truth> is an utt2spk: the identification error, where a tie is an error, and its 95% interval over speakers.
    If it is a Kaldi trial list: the equal error rate and minDCF. Every trial must have a score.
    """
    key, given = read_truth(truth), read_scores(scores)

    def detection(values: Floats, is_target: Mask) -> Iterator[str]:
        with naming(truth):
            curve = error_curve(values, is_target)
        yield f"eer {100 * equal_error_rate(*curve):.2f}"
        yield f"min_dcf {min_dcf(*curve, p_target, c_miss, c_fa):.4f}"

    if isinstance(key, Scores):
        refuse_without("an utt2spk", "top", "per_speaker")
        lines = list(detection(given.values_for(key), key.values == 1))
        write_lines("-", [*lines, f"trials {len(key.values)}", f"targets {key.values.sum():.0f}"])
        return
    refuse_without("a trial list", "p_target", "c_miss", "c_fa")
    models, true_models, matrix = closed_set(key, given)
    places = ranks(matrix, true_models)
    error = Trials(true_models).rate(places > 1)
    lines = [f"error {error.value:.2f}", f"error_low {error.low:.2f}", f"error_high {error.high:.2f}"]
    lines += [f"top{top}_accuracy {100 * (places <= top).mean():.2f}"] if top else []
    write_lines("-", [*lines, f"errors {(places > 1).sum()}", f"trials {len(places)}", f"speakers {len(models)}"])
    if per_speaker:
        counts = zip(models, np.bincount(true_models), np.bincount(true_models, places > 1), strict=False)
        rows = (
            [model, str(count), f"{wrong:.0f}", f"{100 * wrong / count:.2f}"] for model, count, wrong in counts if count
        )
        write_lines(per_speaker, map(tsv_line, [["speaker", "trials", "errors", "error"], *rows]))
