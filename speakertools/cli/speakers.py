"""sid-speakers"""

from speakertools.cli.command import arguments, command, group, log
from speakertools.identify import remove
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.tsv import tsv_line
from speakertools.store.database import read_database

main = group("sid-speakers", "List or remove the speakers of a database.", "sid-speakers list speakers.h5")


@command("list", "sid-speakers list speakers.h5", main)
@arguments("<speakers.h5>")
def list_speakers(speakers_h5: str) -> None:
    """Print each speaker's number of recordings and seconds of speech that fill each band, as TSV."""
    rows = (
        [name, str(count), f"{wide:.1f}", f"{whole:.1f}"]
        for name, count, wide, whole in read_database(speakers_h5).summary()
    )
    write_lines("-", map(tsv_line, [["speaker", "recordings", "wideband_s", "telephone_s"], *rows]))


@command("remove", "sid-speakers remove speakers.h5 Dan", main)
@arguments("<speakers.h5>", "<name>...")
def remove_speakers(speakers_h5: str, name: tuple[str, ...]) -> None:
    """Remove speakers, with all that is stored of them."""
    remove(speakers_h5, name)
    log.info("removed %d speaker(s)", len(set(name)))
