from speakertools.cli.command import arguments, command
from speakertools.io.names import escaped
from speakertools.io.tables.text import write_lines
from speakertools.pipelines.describing import describe


@command("sid-info", "sid-info speakers.h5\nsid-info scp:feats.scp si.h5 data")
@arguments("<table|file|data-dir>...")
def main(table_file_data_dir: tuple[str, ...]) -> None:
    """Say what a table, model, database, recording or data directory holds, as 'name value' lines.

    It is read to its end, so damage shows. The commands in an scp file are run only if you write 'scp:' before it.
    """
    for number, name in enumerate(table_file_data_dir):
        facts = ({"name": name} if len(table_file_data_dir) > 1 else {}) | describe(name)
        write_lines("-", [*[""] * bool(number), *(escaped(f"{key} {value}") for key, value in facts.items())])
