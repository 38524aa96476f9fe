import os

from speakertools.archive import Archive
from speakertools.archive.store import SCHEMA_VERSION
from speakertools.cli.command import arguments, command
from speakertools.io.files import head_of
from speakertools.io.kinds import SQLITE_SIGNATURE
from speakertools.io.names import escaped
from speakertools.io.tables.text import write_lines
from speakertools.pipelines.describing import Facts, describe


def _of_archive(name: str) -> Facts | None:
    if not os.path.isfile(name) or not head_of(name).startswith(SQLITE_SIGNATURE):
        return None
    counts = {"recordings": len(Archive(name).recordings()), "voices": len(Archive(name).voices())}
    return {"kind": "archive", "version": SCHEMA_VERSION, **counts}


@command("sid-info", "sid-info speakers.h5\nsid-info scp:feats.scp si.h5 data")
@arguments("<table|file|data-dir>...")
def main(table_file_data_dir: tuple[str, ...]) -> None:
    """Say what a table, model, database, archive, recording or data directory holds, as 'name value' lines.

    It is read to its end, so damage shows. The commands in an scp file are run only if you write 'scp:' before it.
    """
    for number, name in enumerate(table_file_data_dir):
        facts = ({"name": name} if len(table_file_data_dir) > 1 else {}) | (_of_archive(name) or describe(name))
        write_lines("-", [*[""] * bool(number), *(escaped(f"{key} {value}") for key, value in facts.items())])
