import sys
from collections.abc import Iterator

import click

from speakertools.backend.decisions import UNKNOWN_PRIOR, require_prior
from speakertools.cli import options, printing
from speakertools.cli.command import arguments, command, option, refuse_without, was_given
from speakertools.errors import naming
from speakertools.identify import Speakers
from speakertools.identify.finding import Finder
from speakertools.io.audio.decoder import FULL_SCALE, Channel
from speakertools.io.audio.live import live_blocks
from speakertools.io.data.inputs import Inputs
from speakertools.io.data.recordings import STDIN, Clip
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import write_lines
from speakertools.vad.speech import RATE


@command(
    "sid-identify",
    "sid-identify speakers.h5 clips\n"
    "sid-identify --find=Ann speakers.h5 clips meeting.wav\n"
    "sid-identify --window=3 speakers.h5 meeting.wav >meeting.rttm\n"
    "sid-wav meeting.wav | sid-identify --window=3 --format=tsv speakers.h5 -",
)
@option("--closed-set", False, "Always give an enrolled name, and never 'unknown'.")
@option(
    "--unknown-prior", UNKNOWN_PRIOR, "The share of recordings that you expect from strangers.", low=0, high=0.999999
)
@option("--top", 1, "Answers per file, best first. With --find, the files to list, which by default are all.", low=1)
@option(
    "--format",
    None,
    "scores writes every speaker's log-likelihood ratio, for sid-eval. The default is tsv, or rttm with --window.",
    ("tsv", "jsonl", "scores", "rttm"),
)
@option("--window", None, "Name each window of this many seconds. From '-', live, as the audio arrives.", float, 1, 60)
@option(
    "--find", None, "Rank the recordings by whether this person speaks in them, alone or with others.", metavar="NAME"
)
@options.encoder
@options.segments
@options.channel_option(
    "refuses channels that may be different people. --find takes them one by one, and live audio is mixed"
)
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
    find: str | None,
    encoder: str | None,
    segments: str | None,
    channel: Channel,
    skip_bad: bool,
    num_threads: int,
) -> Tally | None:
    """Say who is speaking. It prints TSV with the columns file, speaker and probability.

    The speaker is 'unknown' unless a name is more probably right than wrong, and 'no-speech' if nobody speaks.
    """
    if closed_set:
        refuse_without("an open set", "unknown_prior")
    if window and (top > 1 or format == "scores"):
        raise click.UsageError("--window gives one name for each turn, so it takes neither --top nor --format=scores")
    if format == "rttm" and not window:
        raise click.UsageError("--format=rttm needs --window")
    if find and (window or format == "scores"):
        raise click.UsageError("--find ranks whole recordings, so it takes neither --window nor --format=scores")
    speakers = Speakers.open(speakers_h5, encoder=encoder)
    inputs = Inputs(file_folder_scp_wav_scp, segments, channel, skip_bad)
    if not inputs.has_tables:
        refuse_without("an scp: input", "segments")
    prior = 0 if closed_set else unknown_prior
    if format != "scores":
        require_prior(prior, speakers.backend.is_calibrated)
    columns = printing.MATCH_COLUMNS if find else printing.TURN_COLUMNS if window else printing.ANSWER_COLUMNS
    lines = printing.Lines(inputs, format or ("rttm" if window else "tsv"), speakers.names, columns)

    def describe(key: str, clip: Clip) -> Iterator[str]:
        if window:
            return printing.turn_lines(lines, key, speakers.timeline(clip, window, unknown_prior=prior), clip.segment)
        if format == "scores":
            return printing.score_lines(lines, key, speakers.names, speakers.scores(clip))
        return printing.answer_lines(lines, key, speakers.rank(clip, top, unknown_prior=prior))

    if find:
        with naming(speakers_h5):
            finder = Finder(speakers, find, prior)
        matches = sorted(
            inputs.map(lambda _, clip: finder.match(clip), num_threads), key=lambda pair: -pair[1].log_odds
        )
        listed = matches[: top if was_given("top") else None]
        write_lines("-", [*lines.header, *(printing.match_line(lines, key, match) for key, match in listed)])
    elif window and file_folder_scp_wav_scp == (STDIN,) and not sys.stdin.seekable():
        blocks = (block / FULL_SCALE for block in live_blocks(sys.stdin.buffer.raw, channel, RATE))  # type: ignore[union-attr]
        turns = speakers.follow(blocks, RATE, window, unknown_prior=prior)
        printing.print_lines(lines, [(STDIN, printing.turn_lines(lines, STDIN, turns))])
        return None
    else:
        printing.print_lines(lines, inputs.map(lambda key, clip: list(describe(key, clip)), num_threads))
    return inputs.tally
