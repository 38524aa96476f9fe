from pathlib import Path

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.evaluation.detection import Costs
from speakertools.io.data.scores import Scores, parse_truth, read_scores
from speakertools.io.data.turns import is_rttm
from speakertools.io.tables.text import read_lines, write_lines
from speakertools.io.tables.tsv import tsv_line
from speakertools.pipelines.scores import detection_of, detection_rates, identification_rates
from speakertools.pipelines.turns import Reference, diarization_rates, errors_by_recording, read_rttm, total_of
from speakertools.report.figures import write_det

# What each kind of truth takes.
_OPTIONS = {
    "an utt2spk": ("top", "per_speaker"),
    "a trial list": ("p_target", "c_miss", "c_fa", "det"),
    "RTTM files": ("collar", "uem", "skip_overlap", "per_recording"),
}


def _refuse_all_but(kind: str) -> None:
    for other, parameters in _OPTIONS.items():
        refuse_without(other, *(() if other == kind else parameters))


@command("sid-eval", "sid-eval --top=2 utt2spk scores.txt\nsid-eval --collar=0.25 voices.rttm meeting.rttm")
@option("--top", None, "Also give how often the speaker is among the best N.", int, low=1)
@option("--per-speaker", None, "Write each speaker's trials and errors as TSV.", metavar="FILE")
@option("--p-target", "0.01", "For the DCF: the prior of a target, or several: 0.01,0.05.", options.PRIORS)
@option("--c-miss", 1.0, "For the DCF: the cost of a miss.", low=1e-9)
@option("--c-fa", 1.0, "For the DCF: the cost of a false alarm.", low=1e-9)
@option("--det", None, "Draw the DET plot, as .png, .pdf or .svg.", metavar="FILE")
@option("--collar", 0.0, "Seconds left out on each side of a reference boundary. pyannote's is twice this.", low=0)
@option("--uem", None, "Score only these spans, in NIST's UEM form.", metavar="FILE")
@option("--skip-overlap", False, "Leave out all time in which the reference has several speakers.")
@option("--per-recording", None, "Write each recording's diarization errors as TSV.", metavar="FILE")
@arguments("<truth>", "<scores|rttm>")
def main(
    truth: str,
    scores_rttm: str,
    top: int | None,
    per_speaker: str | None,
    p_target: list[float],
    c_miss: float,
    c_fa: float,
    det: str | None,
    collar: float,
    uem: str | None,
    skip_overlap: bool,
    per_recording: str | None,
) -> None:
    """Print error rates as 'name value' lines, with rates in per cent.

    If <truth> is an utt2spk: the identification error, where a tie is an error, and its 95% interval over speakers.

    If it is a trial list of Kaldi's or VoxCeleb's: the equal error rate, minDCF, the actual DCF and Cllr. The last two
    take the scores for log-likelihood ratios. Every trial must have a score.

    If it is RTTM: the diarization error rate and its three parts. Its NOSCORE spans are left out.
    """
    if is_rttm(lines := list(read_lines(truth))):
        _refuse_all_but("RTTM files")
        errors = errors_by_recording(
            Reference.of_lines(truth, lines), read_rttm(scores_rttm), collar, uem, skip_overlap
        )
        rates = diarization_rates(total_of(errors))
        if per_recording:
            rows = ([name, *diarization_rates(own).values()] for name, own in errors.items())
            write_lines(per_recording, map(tsv_line, [["recording", *rates], *rows]))
    elif isinstance(key := parse_truth(truth, lines), Scores):
        _refuse_all_but("a trial list")
        detection = detection_of(key, read_scores(scores_rttm))
        rates = detection_rates(key, detection, [Costs(prior, c_miss, c_fa) for prior in p_target])
        if det:
            write_det(Path(det), Path(scores_rttm).name, detection)
    else:
        _refuse_all_but("an utt2spk")
        rates, by_speaker = identification_rates(key, read_scores(scores_rttm), top)
        if per_speaker:
            write_lines(per_speaker, map(tsv_line, by_speaker))
    write_lines("-", (f"{name} {value}" for name, value in rates.items()))
