from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.io.tables.objects import write_matrix
from speakertools.io.tables.readers import is_table, read_lone_object, read_table
from speakertools.io.tables.specifiers import is_specifier
from speakertools.io.tables.table import Tally
from speakertools.io.tables.writers import write_table


@command("sid-copy", "sid-copy scp:feats.scp ark,t:feats.txt\nsid-copy --binary=false lda.mat -")
@options.compress
@options.num_frames
@option("--binary", True, "Write an object without a key in binary.")
@arguments("<table-R>", "<table-W>")
def main(table_r: str, table_w: str, compress: bool, write_num_frames: str | None, binary: bool) -> Tally | None:
    """Copy a table of matrices, vectors or alignments: to look at it, index it or compress it.

    A plain file name stands for one object without a key, such as an LDA matrix. In a table, its key is that name.
    """
    if is_table(table_r) or is_specifier(table_w):
        refuse_without("a plain file name as the output", "binary")
    if is_table(table_r):
        table = read_table(table_r, "any")
        write_table(table_w, table, compress, write_num_frames)
        return table.tally
    refuse_without("a table as the input", "write_num_frames")
    key, array = read_lone_object(table_r)
    if is_specifier(table_w):
        write_table(table_w, [(key, array)], compress)
    else:
        write_matrix(table_w, array, not binary, compress)
    return None
