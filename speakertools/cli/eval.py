"""sid-eval"""

from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.io.data.scores import Scores, read_scores, read_truth
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.tsv import tsv_line
from speakertools.pipelines.scores import detection_rates, identification_rates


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
    if isinstance(key, Scores):
        refuse_without("an utt2spk", "top", "per_speaker")
        rates = detection_rates(key, given, p_target, c_miss, c_fa)
    else:
        refuse_without("a trial list", "p_target", "c_miss", "c_fa")
        rates, by_speaker = identification_rates(key, given, top)
        if per_speaker:
            write_lines(per_speaker, map(tsv_line, by_speaker))
    write_lines("-", (f"{name} {value}" for name, value in rates.items()))
