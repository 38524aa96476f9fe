from collections.abc import Iterator

import click

from speakertools.backend.embeddings import Embeddings
from speakertools.backend.grouping import group_recordings, require_clusterable
from speakertools.cli import options
from speakertools.cli.command import arguments, command, log, option, refuse_without
from speakertools.identify import NO_SPEECH
from speakertools.identify.comparing import Comparer
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.inputs import Inputs
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.tsv import tsv_line
from speakertools.pipelines.vectors import Vectors, as_embeddings


@command("sid-cluster", "sid-cluster clips")
@option("--quality", None, "The table from sid-embed --write-quality. The input is then its vectors.", metavar="R")
@options.system
@options.segments
@options.channel
@options.skip_bad
@options.threads
@arguments("<file|folder|scp:wav.scp>...")
def main(
    file_folder_scp_wav_scp: tuple[str, ...],
    quality: str | None,
    encoder: str | None,
    backend: str | None,
    background: str | None,
    segments: str | None,
    channel: Channel,
    skip_bad: bool,
    num_threads: int,
) -> Tally:
    """Group recordings of one speaker each by voice. It prints TSV with the columns file and group.

    Groups count from 1. A recording in which nobody speaks has the group 'no-speech'.
    """
    comparer, keys = Comparer(encoder, backend, background), []
    found: Iterator[tuple[str, Embeddings | None]]
    if quality:
        refuse_without("audio, which --quality replaces", "segments", "channel", "skip_bad")
        if len(file_folder_scp_wav_scp) > 1:
            raise click.UsageError("with --quality, give one table of vectors")
        table = Vectors(file_folder_scp_wav_scp[0], quality).read(sizes := comparer.encoder.part_sizes)
        require_clusterable(table.size or 0)
        found, tally = ((key, as_embeddings([row], sizes).compact()) for key, row in table), table.tally
    else:
        inputs = Inputs(file_folder_scp_wav_scp, segments, channel, skip_bad)
        if not inputs.has_tables:
            refuse_without("an scp: input", "segments")
        require_clusterable(inputs.listed)
        found, tally = inputs.map(lambda _, clip: comparer.embed(clip), num_threads), inputs.tally

    def rows() -> Iterator[Embeddings | None]:
        for key, row in found:
            keys.append(key)
            yield row

    groups = group_recordings(rows(), comparer.backend)
    lines = ([key, str(group or NO_SPEECH)] for key, group in zip(keys, groups, strict=True))
    write_lines("-", map(tsv_line, [["file", "group"], *lines]))
    log.info("%d group(s)", len(set(groups) - {None}))
    return tally
