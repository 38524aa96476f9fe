"""sid-copy"""

from speakertools.cli import options
from speakertools.cli.command import arguments, command
from speakertools.io.tables.readers import read_table
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import write_table


@command("sid-copy", "sid-copy scp:feats.scp ark,t:feats.txt")
@options.compress
@arguments("<table-R>", "<table-W>")
def main(table_r: str, table_w: str, compress: bool) -> Tally:
    """Copy a table of matrices, vectors or alignments: to look at it, index it or compress it."""
    table = read_table(table_r, "any")
    write_table(table_w, table, compress)
    return table.tally
