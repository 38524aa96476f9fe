"""sid-identify"""

from contextlib import nullcontext

import click

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.identify import Speakers
from speakertools.identify.decisions import UNKNOWN_PRIOR
from speakertools.identify.printing import Printer
from speakertools.io.audio.file import Channel
from speakertools.io.data.inputs import Inputs
from speakertools.io.tables.streams import marking_failure, open_output
from speakertools.io.tables.table import Tally


@command(
    "sid-identify", "sid-identify speakers.h5 clips\nsid-identify --window=3 speakers.h5 meeting.wav >meeting.rttm"
)
@option("--closed-set", False, "Always give an enrolled name, and never 'unknown'.")
@option(
    "--unknown-prior", UNKNOWN_PRIOR, "The share of recordings that you expect from strangers.", low=0, high=0.999999
)
@option("--top", 1, "Answers per file, best first.", low=1)
@option(
    "--format",
    None,
    "scores writes every speaker's log-likelihood ratio, for sid-eval. The default is tsv, or rttm with --window.",
    ("tsv", "jsonl", "scores", "rttm"),
)
@option("--window", None, "Say who speaks when, from windows of this many seconds.", float, 1, 60)
@options.encoder
@options.segments
@options.channel
@options.skip_bad
@options.threads
@arguments("<speakers.h5>", "<file|folder|scp:wav.scp>...")
def main(
    speakers_h5: str,
    file_folder_scp_wav_scp: tuple[str, ...],
    closed_set: bool,
    unknown_prior: float,
    top: int,
    format: str | None,
    window: float | None,
    encoder: str | None,
    segments: str | None,
    channel: Channel,
    skip_bad: bool,
    num_threads: int,
) -> Tally:
    """Say who is speaking. It prints TSV with the columns file, speaker and probability.

    The speaker is 'unknown' if a stranger is likelier than any enrolled speaker, and 'no-speech' if nobody speaks.
    """
    if closed_set:
        refuse_without("an open set", "unknown_prior")
    if window and (top > 1 or format == "scores"):
        raise click.UsageError("--window gives one name for each turn, so it takes neither --top nor --format=scores")
    if format == "rttm" and not window:
        raise click.UsageError("--format=rttm needs --window")
    speakers = Speakers.open(speakers_h5, encoder=encoder)
    inputs = Inputs(file_folder_scp_wav_scp, segments, channel, skip_bad)
    if not inputs.has_tables:
        refuse_without("an scp: input", "segments")
    printer = Printer(
        speakers, inputs, format or ("rttm" if window else "tsv"), top, window, 0 if closed_set else unknown_prior
    )
    # Scores go on to other commands, which must not take a part of them for the whole.
    with open_output("-") as stream, marking_failure(stream, "-") if format == "scores" else nullcontext():
        for lines in printer.lines(num_threads):
            stream.write("".join(f"{line}\n" for line in lines).encode())
            stream.flush()
    return inputs.tally
