"""sid: lists the commands by task, and runs any of them. Only the one that runs is imported, so the list is quick."""

import difflib
import importlib
import sys
from typing import cast

import click
from click.shell_completion import CompletionItem

from speakertools import __version__

COMMANDS = {
    "Everyday jobs": {
        "enroll": "Learn people's voices, and keep them in a speaker database.",
        "identify": "Say who is speaking in each recording, or in live audio.",
        "diarize": "Say who spoke when, and put names into subtitles.",
        "archive": "Keep many recordings, name each voice once, and find it everywhere.",
        "verify": "Say whether one person speaks in two recordings.",
        "cluster": "Group recordings by voice.",
        "speakers": "List, rename, merge or remove the speakers of a database.",
        "model": "Download the more accurate networks, or remove them.",
        "info": "Say what any file holds.",
    },
    "Data": {
        "recipe": "Write a recipe into a folder, to run an experiment there.",
        "data": "Prepare, check and split corpora and Kaldi data directories.",
        "wav": "Print any recording as WAV.",
        "copy": "Copy a table, to look at it, index it or compress it.",
        "cut": "Join, trim and window features.",
        "cut-audio": "Cut audio as 'cut' cuts its features.",
        "handset": "Pass audio through simulated telephones.",
    },
    "Features": {
        "feats": "Compute MFCCs or filterbanks.",
        "vad": "Find the speech in recordings.",
        "embed": "Compute one embedding for each recording.",
        "cmvn-stats": "Gather the means and variances of features.",
        "cmvn": "Normalise the means and variances of features.",
        "transform": "Add deltas to features, splice them, or apply a matrix.",
        "emc": "Compute eigen-MLLR coefficients for each frame.",
        "vector": "Compute one eigen-MLLR vector for each recording.",
        "fourier": "Append random Fourier features.",
    },
    "Models": {
        "align": "Give each frame a Gaussian of a model.",
        "mllr": "Estimate an MLLR transform for each speaker.",
        "eigen": "Find the principal components of MLLR transforms.",
        "gmm-copy": "Convert a GMM between a table and Kaldi's file.",
    },
    "Scoring": {
        "score": "Score features against speakers' GMMs.",
        "vector-score": "Score embeddings by cosine, a trained back end or PLDA.",
        "norm": "Normalise scores against a cohort.",
        "pool": "Join the scores of each speaker's models.",
        "fuse": "Add up the scores of several systems.",
        "eval": "Measure identification, verification or diarization errors.",
        "fratio": "Measure how well each dimension tells speakers apart.",
        "report": "Make and show result tables.",
    },
    "Training": {
        "gmm-train": "Train a GMM on all the input, or one for each speaker.",
        "hmm-train": "Train a phone model.",
        "acc": "Gather one job's statistics for a GMM or a phone model.",
        "update": "Update a model from those statistics.",
        "lda": "Estimate LDA.",
        "lda-acc": "Gather one job's statistics for LDA.",
        "lda-sum": "Estimate LDA from those statistics.",
        "fuse-train": "Learn weights that turn scores into log-likelihood ratios.",
        "backend-train": "Train a back end on your own speakers' embeddings.",
        "background": "Train the built-in encoder anew.",
        "vad-train": "Train a speech detector.",
    },
}
SUMMARIES = {name: summary for group in COMMANDS.values() for name, summary in group.items()}


def _load(name: str) -> click.Command:
    return cast(click.Command, importlib.import_module(f"speakertools.cli.{name.replace('-', '_')}").main)


class _Commands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in SUMMARIES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for task, summaries in COMMANDS.items():
            formatter.write("".join([f"\n{task}:\n", *(f"  {name:<15}{text}\n" for name, text in summaries.items())]))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return [CompletionItem(name, help=text) for name, text in SUMMARIES.items() if name.startswith(incomplete)]


@click.group("sid", _Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="speakertools", message="%(prog)s %(version)s")
def commands() -> None:
    """Speaker identification. 'sid identify ...' runs 'sid-identify ...', and 'sid identify --help' explains it."""


def main() -> None:
    name, *arguments = sys.argv[1:] or ["help"]
    if name == "help":
        name, arguments = (arguments[0], [*arguments[1:], "--help"]) if arguments else ("--help", [])
    if name in SUMMARIES:
        sys.argv[1:] = arguments
        _load(name)()
    elif name.startswith("-"):  # which is also the way of a shell that completes a word, since it gives no arguments
        commands([name, *arguments], "sid")
    else:
        near = " or ".join(f"'sid {each}'" for each in difflib.get_close_matches(name.lower(), SUMMARIES, 2))
        click.echo(
            f"sid: error: there is no command {name!r}; {f'try {near}, or ' * bool(near)}see sid --help", err=True
        )
        sys.exit(2)
