import click

from speakertools.cli import options
from speakertools.cli.command import arguments, command, group, log, option
from speakertools.cli.printing import shown
from speakertools.identify import merge, merge_databases, recordings, remove, remove_recordings, rename
from speakertools.io.audio.decoder import Channel
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.tsv import tsv_line
from speakertools.store.database import read_database

main = group("sid-speakers", "Look after a database.", "sid-speakers list speakers.h5")


@command("list", "sid-speakers list speakers.h5", main)
@arguments("<speakers.h5>")
def list_speakers(speakers_h5: str) -> None:
    """Print each speaker's number of recordings and seconds of speech that fill each band, as TSV."""
    rows = (
        [name, str(count), f"{wide:.1f}", f"{whole:.1f}"]
        for name, count, wide, whole in read_database(speakers_h5).summary()
    )
    write_lines("-", map(tsv_line, [["speaker", "recordings", "wideband_s", "telephone_s"], *rows]))


@command("recordings", "sid-speakers recordings --files=people speakers.h5", main)
@option("--files", None, "The enrolled folder or data directory, to show each one's file.", metavar="DIR")
@options.channel
@arguments("<speakers.h5>")
def list_recordings(speakers_h5: str, files: str | None, channel: Channel) -> None:
    """Print each recording with its seconds of speech and its fit, as TSV.

    The fit is the probability that one person speaks in it and in the speaker's other recordings. sounds_like names
    another speaker whom it fits better. A row without an id stands for all that a speaker had in format version 1.
    """
    rows = (
        [
            (own := each.recording).id,
            own.speaker,
            f"{each.seconds:.1f}",
            shown(each.fit),
            each.sounds_like or "",
            *[each.file or ""] * bool(files),
        ]
        for each in recordings(speakers_h5, files, channel=channel)
    )
    write_lines(
        "-", map(tsv_line, [["id", "speaker", "seconds", "fit", "sounds_like", *["file"] * bool(files)], *rows])
    )


@command("rename", "cp speakers.h5 ours.h5; sid-speakers rename ours.h5 Cy Cyrus", main)
@arguments("<speakers.h5>", "<name>", "<new-name>")
def rename_speaker(speakers_h5: str, name: str, new_name: str) -> None:
    """Give a speaker another name. Rename their folder too, if you enrol from it again."""
    rename(speakers_h5, name, new_name)


@command(
    "merge", "cp speakers.h5 all.h5; sid-speakers merge all.h5 calibrated.h5\nsid-speakers merge all.h5 Bo Ann", main
)
@arguments("<speakers.h5>", "<other.h5|name>...")
def merge_speakers(speakers_h5: str, other_h5_name: tuple[str, ...]) -> None:
    """Add another database to this one or, given two names, move all recordings of the first to the second."""
    match other_h5_name:
        case (other,):
            merge_databases(speakers_h5, other)
        case (name, into):
            merge(speakers_h5, name, into)
        case _:
            raise click.UsageError("give one other database, or two names")


@command("remove-recording", "sid-speakers remove-recording speakers.h5 people/Bo/interview.wav", main)
@options.channel
@arguments("<speakers.h5>", "<id|file>...")
def remove_single_recordings(speakers_h5: str, id_file: tuple[str, ...], channel: Channel) -> None:
    """Remove recordings, by their ids from 'sid-speakers recordings' or by their audio files."""
    remove_recordings(speakers_h5, id_file, channel=channel)


@command("remove", "sid-speakers remove speakers.h5 Dan", main)
@arguments("<speakers.h5>", "<name>...")
def remove_speakers(speakers_h5: str, name: tuple[str, ...]) -> None:
    """Remove speakers, with all that is stored of them."""
    remove(speakers_h5, name)
    log.info("removed %d speaker(s)", len(set(name)))
