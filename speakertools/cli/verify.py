import click

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.cli.printing import shown
from speakertools.identify.comparing import SAME_PRIOR, Comparer
from speakertools.identify.trials import score_trials
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.recordings import clips_of_files
from speakertools.io.data.scores import write_pairs
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.tsv import tsv_line


@command(
    "sid-verify",
    "sid-verify clips/Ann.wav clips/Bo.wav\n"
    "echo '0 Ann.wav Bo.wav' >pairs.txt; sid-verify --trials=pairs.txt clips >pair_scores.txt",
)
@option(
    "--trials", None, "Score these pairs, in Kaldi's or VoxCeleb's form. Their labels are not used.", metavar="FILE"
)
@option("--prior", SAME_PRIOR, "How likely it is one person, before they are heard.", low=1e-9, high=1 - 1e-9)
@options.system
@options.channel
@options.skip_bad
@options.threads
@arguments("<file|folder|scp:wav.scp>...")
def main(
    file_folder_scp_wav_scp: tuple[str, ...],
    trials: str | None,
    prior: float,
    encoder: str | None,
    backend: str | None,
    background: str | None,
    channel: Channel,
    skip_bad: bool,
    num_threads: int,
) -> Tally | None:
    """Say whether one person speaks in two files. It prints TSV, with the answer and the probability that it is so.

    With --trials, give one folder or table, whose paths or keys the list holds. It prints 'first second score' lines of
    log-likelihood ratios, for sid-eval. A pair with a skipped recording gets 0, which says nothing either way.
    """
    if len(given := file_folder_scp_wav_scp) != (1 if trials else 2):
        raise click.UsageError("give two files, or --trials and one folder or table")
    refuse_without(*(("an answer, which --trials replaces", "prior") if trials else ("--trials", "skip_bad")))
    comparer = Comparer(encoder, backend, background)
    if trials:
        scores, tally = score_trials(comparer, trials, given[0], channel, skip_bad, num_threads)
        write_pairs("-", scores)
        return tally
    clips = clips_of_files(given, Tally("", offers_skip=False), channel)
    first, second = (embedding for _, embedding in clips.map(lambda _, clip: comparer.embed(clip), num_threads))
    verdict = comparer.verdict(first, second, prior)
    rows = ["first", "second", "answer", "p_same"], [*given, verdict.answer, shown(verdict.p_same)]
    write_lines("-", map(tsv_line, rows))
    return None
