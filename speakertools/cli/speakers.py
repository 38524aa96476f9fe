"""sid-speakers"""

from collections import Counter

from speakertools.cli.command import arguments, command, group, log
from speakertools.identify import remove
from speakertools.identify.bands import BANDS
from speakertools.identify.database import read_database
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.tsv import tsv_line

main = group("sid-speakers", "List or remove the speakers of a database.", "sid-speakers list speakers.h5")


@command("list", "sid-speakers list speakers.h5", main)
@arguments("<speakers.h5>")
def list_speakers(speakers_h5: str) -> None:
    """Print each speaker's number of recordings and seconds of speech in each band, as TSV."""
    database = read_database(speakers_h5)
    frames = [dict(zip(roster.names, roster.profiles.frames, strict=True)) for roster in database.rosters.values()]
    rows = (
        [name, str(count), *(f"{band.get(name, 0) / 100:.1f}" for band in frames)]
        for name, count in sorted(Counter(database.recordings.values()).items())
    )
    write_lines("-", map(tsv_line, [["speaker", "recordings", *(f"{band}_s" for band in BANDS)], *rows]))


@command("remove", "sid-speakers remove speakers.h5 Dan", main)
@arguments("<speakers.h5>", "<name>...")
def remove_speakers(speakers_h5: str, name: tuple[str, ...]) -> None:
    """Remove speakers, with all that is stored of them."""
    remove(speakers_h5, name)
    log.info("removed %d speaker(s)", len(set(name)))
