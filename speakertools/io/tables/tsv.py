"""Tab-separated tables, in which users' names stay text."""

import re
from collections.abc import Iterable
from pathlib import Path

from speakertools.io.names import escaped
from speakertools.io.tables.text import read_lines

# A spreadsheet would run these. Numbers and telephone numbers with a sign are left alone.
_FORMULA = re.compile(r"""[=@"]|[+-].*[(|!]""")


def tsv_line(cells: Iterable[str]) -> str:
    """Control characters become escapes such as \\t, and a formula gets a leading apostrophe."""
    return "\t".join(f"'{cell}" if _FORMULA.match(cell) else cell for cell in map(escaped, cells))


def read_tsv(path: Path) -> list[dict[str, str]]:
    rows = [line.split("\t") for _, line in read_lines(path, strip=False)]
    rows = [[cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell for cell in row] for row in rows]
    return [dict(zip(rows[0], [*row, *[""] * len(rows[0])], strict=False)) for row in rows[1:]]
