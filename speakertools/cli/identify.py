"""sid-identify"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click
import numpy as np

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.errors import InputError
from speakertools.identify import Speakers
from speakertools.identify.decisions import UNKNOWN_PRIOR
from speakertools.io.audio.file import Channel
from speakertools.io.data.folders import as_key, audio_files
from speakertools.io.data.recordings import Clip, clips_of_files, read_clips
from speakertools.io.tables.specifiers import is_specifier
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.tsv import tsv_line


def _files(name: str) -> list[str]:
    if not Path(name).exists():
        raise InputError(f"there is no file or folder {name}; check the path")
    if not Path(name).is_dir():
        return [name]
    if not (files := audio_files(Path(name))):
        raise InputError(f"{name} holds no audio files; check the path")
    return [str(file) for file in files]


def _table(name: str, files: list[str] | None, segments: str | None, channel: Channel, skip_bad: bool) -> Table[Clip]:
    if files is None:
        table = read_clips(name, segments, channel)
        table.tally.permissive |= skip_bad
        return table
    return clips_of_files(files, skip_bad, channel)


@command(
    "sid-identify", "sid-identify speakers.h5 clips\nsid-identify --window=3 speakers.h5 meeting.wav >meeting.rttm"
)
@option("--closed-set", False, "Always give an enrolled name, and never 'unknown'.")
@option(
    "--unknown-prior", UNKNOWN_PRIOR, "The share of recordings that you expect from strangers.", low=0, high=0.999999
)
@option("--top", 1, "Answers per file, best first.", low=1)
@option(
    "--format", "tsv", "scores writes every speaker's log-likelihood ratio, for sid-eval.", ("tsv", "jsonl", "scores")
)
@option("--window", None, "Say who speaks when, from windows of this many seconds: as RTTM, or jsonl.", float, 1, 60)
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
    format: str,
    window: float | None,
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
    prior = 0 if closed_set else unknown_prior
    speakers = Speakers.open(speakers_h5)
    inputs = {
        name: None if is_specifier(name) and not Path(name).exists() else _files(name)
        for name in file_folder_scp_wav_scp
    }
    if all(inputs.values()):
        refuse_without("an scp: input", "segments")
    # RTTM knows a recording by its name without folder and extension, so that serves unless two would share it.
    files = [file for each in inputs.values() for file in each or []]
    stems = Counter(Path(file).stem for file in files)
    short_names = {file: Path(file).stem for file in files if stems[Path(file).stem] == 1}

    def lines(key: str, clip: Clip) -> Iterator[str]:
        if window:
            for turn in speakers.timeline(clip, window, unknown_prior=prior):
                times = f"{turn.start:.2f} {turn.end - turn.start:.2f}"
                rttm = f"SPEAKER {as_key(short_names.get(key, key))} 1 {times} <NA> <NA> {as_key(turn.speaker)}"
                yield (
                    json.dumps({"file": key, **asdict(turn)})
                    if format == "jsonl"
                    else f"{rttm} {turn.probability:.4f} <NA>"
                )
        elif format == "scores":
            if (ratios := speakers.log_ratios(clip)) is None or not np.isfinite(ratios).all():
                raise InputError("it holds too little speech to score; remove it")
            yield from (
                f"{as_key(name)} {as_key(key)} {ratio:.6g}" for name, ratio in zip(speakers.names, ratios, strict=True)
            )
        else:
            for answer in speakers.rank(clip, top, unknown_prior=prior):
                cells = [key, answer.speaker, f"{answer.probability:.4f}"]
                yield json.dumps({"file": key, **asdict(answer)}) if format == "jsonl" else tsv_line(cells)

    header = ["file\tspeaker\tprobability"] if format == "tsv" and not window else []
    total = Tally("")
    for name, listed in inputs.items():
        table = _table(name, listed, segments, channel, skip_bad).map(lambda *item: list(lines(*item)), num_threads)
        for _, found in table.maybe_empty():
            click.echo("".join(f"{line}\n" for line in header + found).encode(errors="backslashreplace"), nl=False)
            header = []
        total.done, total.failed = total.done + table.tally.done, total.failed + table.tally.failed
    total.require_some()
    return total
