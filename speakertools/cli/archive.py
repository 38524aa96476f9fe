import os
from collections.abc import Iterable

import click

from speakertools.archive import Archive
from speakertools.archive.exporting import FORMATS
from speakertools.cli import options
from speakertools.cli.command import arguments, command, group, log, option, refuse_without
from speakertools.cli.printing import shown
from speakertools.errors import InputError, some
from speakertools.io.audio.decoder import Channel
from speakertools.io.tables.text import read_lines, write_lines
from speakertools.io.tables.tsv import tsv_line

main = group(
    "sid-archive",
    "Keep who says what in many recordings, in one file. Name each voice once, and find it everywhere.",
    "sid-archive add shows.db podcast.mp3",
)


def _print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    write_lines("-", map(tsv_line, [header, *rows]))


@command("add", "sid-archive add shows.db podcast.mp3 clips", main)
@option("--speakers", None, "A database from sid-enroll, whose names go to voices that have none.", metavar="FILE")
@option("--list", None, "Also add the files and folders in this file, which has one on each line.", metavar="FILE")
@option("--dry-run", False, "Print the files that would be heard, and change nothing.")
@options.encoder
@options.channel_option("takes channels that may be different people one by one")
@option("--skip-bad", False, "End with success even if some files cannot be used. The others are added in any case.")
@options.threads
@arguments("<archive>")
@click.argument("sources", metavar="<file|folder>...", nargs=-1, type=click.Path(readable=False))
def add(
    archive: str,
    sources: tuple[str, ...],
    speakers: str | None,
    list: str | None,
    dry_run: bool,
    encoder: str | None,
    channel: Channel,
    skip_bad: bool,
    num_threads: int,
) -> None:
    """Add recordings to an archive, which is made if it is not there.

    Each is heard once, however often it is added, moved or renamed. Its voices are linked with those of the others.
    A transcript beside it, such as talk.srt beside talk.m4a, is taken too, also if it comes later.
    """
    if not sources and not list:
        raise click.UsageError("give files or folders after the archive, or --list")
    listed = [line for _, line in read_lines(list)] if list else []
    added = Archive(archive, encoder=encoder).add(
        [*sources, *listed], speakers=speakers, channel=channel, dry_run=dry_run, threads=num_threads
    )
    if dry_run:
        write_lines("-", map(os.path.abspath, added.new))
    counts = len(added.new), added.known, added.transcripts, len(added.problems)
    log.info("%d new recordings, %d already known, %d new transcripts, %d failed", *counts)
    if added.problems and not (skip_bad and (added.new or added.known)):
        files = some([*map(str, added.problems)])
        raise InputError(f"something is wrong with {files}, as said above; mend that and add again, or give --skip-bad")


@command("voices", "sid-archive voices shows.db", main)
@arguments("<archive>")
def voices(archive: str) -> None:
    """Print each voice's id, name, number of recordings and seconds of talk, as TSV. Those that recur come first."""
    rows = (
        [each.voice, each.name or "", str(each.recordings), f"{each.seconds:.1f}"] for each in Archive(archive).voices()
    )
    _print_table(["voice", "name", "recordings", "seconds"], rows)


@command("recordings", "sid-archive recordings shows.db", main)
@arguments("<archive>")
def recordings(archive: str) -> None:
    """Print each recording's length and number of voices, whether it has words and whether it is corrected, as TSV."""
    rows = (
        [file, f"{seconds:.1f}", str(count), *("yes" if each else "no" for each in flags)]
        for file, seconds, count, *flags in Archive(archive).recordings()
    )
    _print_table(["file", "seconds", "voices", "words", "corrected"], rows)


@command("name", "sid-archive name shows.db voice-1 'Dan Ode'", main)
@arguments("<archive>", "<voice>", "<name>")
def name_voice(archive: str, voice: str, name: str) -> None:
    """Name a voice in all recordings. If another voice has that name, the two become one. '' takes a name away."""
    Archive(archive).name(voice, name)


@command("find", "sid-archive find shows.db 'Dan Ode' --words=hello\nsid-archive find shows.db --like=clip.wav", main)
@option("--like", None, "Only the voice that speaks in this recording.", metavar="CLIP")
@option("--words", None, "Only passages with all these words, in any case and order.", metavar="TEXT")
@option("--phrase", False, "The words must follow each other.")
@options.encoder
@options.channel
@arguments("<archive>")
@click.argument("name", metavar="[<name|voice>]", required=False)
def find(
    archive: str,
    name: str | None,
    like: str | None,
    words: str | None,
    phrase: bool,
    encoder: str | None,
    channel: Channel,
) -> None:
    """Print the passages of a person, of the voice in a clip, or with some words, as TSV. These can be combined.

    The probability is that of the speaker being the one in the clip.
    """
    refuse_without("--words", *("phrase",) * (words is None))
    refuse_without("--like", *("channel", "encoder", "precision") * (like is None))
    found = Archive(archive, encoder=encoder).find(name, like=like, words=words, phrase=phrase, channel=channel)
    rows = (
        [each.file, f"{each.start:.2f}", f"{each.end:.2f}", each.speaker or "", shown(each.probability), each.text]
        for each in found
    )
    _print_table(["file", "start", "end", "speaker", "probability", "text"], rows)
    if not found:
        log.info("no passage was found")


@command(
    "export",
    "sid-archive export --format=summary shows.db\nsid-archive export --format=html --output=pages shows.db",
    main,
)
@option("--format", "rttm", "What to write.", FORMATS)
@option("--speaker", None, "Only this name or voice.", metavar="NAME")
@option("--recording", None, "Only this recording.", metavar="FILE")
@option("--output", None, "A folder for the files. Without it, all goes to standard output.", metavar="FOLDER")
@option("--skip-bad", False, "Go on without a recording whose audio is needed and is gone.")
@arguments("<archive>")
def export(
    archive: str, format: str, speaker: str | None, recording: str | None, output: str | None, skip_bad: bool
) -> None:
    """Write turns, transcripts, talk times, pages, audio or a speaker database.

    text and markdown are transcripts to read, and srt and vtt are subtitles. summary is the talk time of each person in
    each recording, for a spreadsheet. html is a page for each recording, on which it can be corrected, and an index.
    audio is a folder of WAV files for each person. speakers is a database of the named voices, as from sid-enroll.
    """
    Archive(archive).export(format, output, speaker=speaker, recordings=recording, skip_bad=skip_bad)
    if output:
        log.info("wrote %s", os.path.join(output, "index.html" if format == "html" else ""))


@command("correct", "printf '0\\t4\\tDan Ode\\n' >fixed.txt; sid-archive correct shows.db podcast.mp3 fixed.txt", main)
@options.encoder
@arguments("<archive>", "<recording>", "<labels>")
def correct(archive: str, recording: str, labels: str, encoder: str | None) -> None:
    """Replace all turns of a recording by those of a label file, from its page or from Audacity, or of RTTM.

    A new name in the place of an id such as voice-3 names that voice everywhere. No later command undoes a correction.
    """
    Archive(archive, encoder=encoder).correct(recording, labels)


@command(
    "split",
    "printf '0\\t2\\tDan Ode\\n' >dan.txt; sid-archive correct shows.db clips/Dan.wav dan.txt\n"
    "sid-archive split shows.db 'Dan Ode' clips/Dan.wav",
    main,
)
@arguments("<archive>", "<voice>", "<recording>...")
def split(archive: str, voice: str, recording: tuple[str, ...]) -> None:
    """Make a new voice of what this one says in these recordings, and print its id."""
    write_lines("-", [Archive(archive).split(voice, recording)])


@command("merge", "sid-archive merge all.db shows.db\nsid-archive merge all.db voice-2 voice-1", main)
@arguments("<archive>", "<other-archive|voice>...")
def merge(archive: str, other_archive_voice: tuple[str, ...]) -> None:
    """Add other archives to this one or, given two voices, make the first a part of the second."""
    if len(given := other_archive_voice) == 2 and not any(map(os.path.isfile, given)):
        Archive(archive).merge_voices(*given)
    else:
        Archive(archive).merge(given)


@command("remove", "sid-archive remove shows.db podcast.mp3", main)
@arguments("<archive>", "<recording|voice>...")
def remove(archive: str, recording_voice: tuple[str, ...]) -> None:
    """Delete recordings, or people with their voiceprints, turns and words. The archive keeps no trace of them."""
    Archive(archive).remove(recording_voice)
