"""Result tables as TSV, and as text, Markdown and LaTeX for people to read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from speakertools.errors import InputError
from speakertools.evaluation.identification import Interval
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.tsv import read_tsv, tsv_line
from speakertools.report.headings import heading

Row = Mapping[str, str | int | float | Interval | None]
Rows = list[dict[str, str]]  # as they are read back
LABELS = ("corpus", "sessions", "acoustic_model", "caveat")  # the same in every row, and shown once above the table
CAPTIONS = {
    "improved": "Error (%) of whitened EMCs and their joint system, beside the MFCC baselines",
    "systems": "Error (%) of each system, by its size and the length of enrolment",
    "mfcc": "Error (%) of MFCC speaker models",
    "eigen-dim": "Error (%) by the size of the eigenspace, with 5 s of enrolment and 4 Gaussians",
    "emc": "Error (%) of EMC speaker models",
    "joint": "Error (%) of MFCC, EMC and joint models, with equation 3 as printed",
    "variants": "Error (%) of equation 3 as printed, and of its variants",
    "cost": "Cost per frame and speaker, and measured time",
    "fratio": "F-ratios on the test speech",
    "best": "Error (%) of the default system beside the paper's three",
    "mllr": "Accuracy (%) with dynamic MLLR; period 0 is no adaptation",
    "lda": "Accuracy (%) with LDA on spliced frames",
    "extensions": "Accuracy (%) of controls and of the paper's future work, on 5 s tests",
    "verification": "Verification: equal error rate, detection costs and Cllr",
    "diarization": "Diarization error (%), with overlap scored and without the number of speakers",
    "diarization-kinds": "Diarization error (%) on each kind of simulated conversation",
    "confusions": "The commonest confusions",
    "settings": "Settings",
}
LEGEND = {
    "_low": "Brackets are 95% intervals over {units}.",
    "act_dcf": "Scores are calibrated on other speakers, but for an encoder's own back end, which is left as it comes.",
    "paper_": "The paper's figures are from its own corpus.",
    "cv_": "Cross-validated settings are chosen on each half of the speakers and applied to the other. "
    "The other choices use the test.",
    "best_mfcc": "The settings were fixed on other speakers. "
    "Those of the baselines and of equation 3 as printed are chosen on the test.",
}
_TEXT_WIDTH = 130


def write_table(path: Path, rows: Sequence[Row], labels: Mapping[str, str]) -> None:
    """An interval takes three columns: NAME, NAME_low and NAME_high."""
    flat = []
    for row in rows:
        cells: dict[str, str] = {}
        for name, value in {**row, **labels}.items():
            if isinstance(value, Interval):
                figures = {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
                cells |= {column: f"{figure:.{value.decimals + 1}f}" for column, figure in figures.items()}
            else:
                cells[name] = "" if value is None else f"{value:.5g}" if isinstance(value, float) else str(value)
        flat.append(cells)
    header = list(dict.fromkeys(name for cells in sorted(flat, key=len, reverse=True) for name in cells))
    write_lines(path, [tsv_line(header), *(tsv_line(cells.get(name, "") for name in header) for cells in flat)])


@dataclass(frozen=True)
class Display:
    """A table as people see it: intervals in one cell, and the labels and legend apart."""

    title: str
    source: str
    header: list[str]
    rows: list[list[str]]
    legend: str


def display(path: Path) -> Display:
    if not (rows := read_tsv(path)):
        raise InputError(f"{path}: the table is empty; make it again")
    columns = list(rows[0])
    bounds = {f"{name}_{end}" for name in columns for end in ("low", "high")}
    header = [name for name in columns if name not in bounds and name not in LABELS]

    def cell(row: dict[str, str], name: str) -> str:
        if row.get(f"{name}_low"):
            decimals = max(1, len(row[name].partition(".")[2]) - 1)  # the file has one more
            return "{} [{}, {}]".format(*(f"{float(row[name + end]):.{decimals}f}" for end in ("", "_low", "_high")))
        return row[name]

    grid = [list(map(heading, header)), *([cell(row, name) for name in header] for row in rows)]
    if len(rows) < len(header) - 6 and "system" not in header:  # a few wide rows read better as columns
        grid = [list(column) for column in zip(*grid, strict=True)]
    source = "; ".join(f"{heading(name)}: {rows[0][name]}" for name in LABELS if name in columns)
    legend = " ".join(text for mark, text in LEGEND.items() if any(mark in name for name in columns))
    legend = legend.format(units="recordings" if "der" in columns else "speakers")
    return Display(CAPTIONS.get(path.stem, path.stem), source, grid[0], grid[1:], legend)


def as_text(table: Display) -> list[str]:
    import textwrap

    grid = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in grid]
    return ["", table.title, table.source, "", *lines, "", *textwrap.wrap(table.legend, _TEXT_WIDTH)]


def as_markdown(table: Display) -> list[str]:
    def escape(text: str) -> str:
        # Brackets stay readable: without parentheses behind them they make no link.
        return re.sub(r"[\\`*|<>&~$#!@]|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])|(?<=:)/|(?<=www)\.", r"\\\g<0>", text)

    header, *rows = ("| " + " | ".join(map(escape, row)) + " |" for row in [table.header, *table.rows])
    return [
        f"{escape(table.title)}. {escape(table.source)}",
        "",
        header,
        "|" + "---|" * len(table.header),
        *rows,
        "",
        escape(table.legend),
    ]


def as_latex(table: Display) -> list[str]:
    words = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
    special = {letter: f"\\text{word}{{}}" for letter, word in words.items()}
    # After the \\ that ends a row, LaTeX would take [ or * as its argument.
    special |= {letter: f"\\{letter}" for letter in "#$%&_{}"} | {letter: f"{{{letter}}}" for letter in "[]*"}

    def escape(text: str) -> str:
        return "".join(special.get(letter, letter) for letter in text)

    header, *rows = (" & ".join(map(escape, row)) + r" \\" for row in [table.header, *table.rows])
    caption = escape(f"{table.title}. {table.source}. {table.legend}")
    columns = "l" + "r" * (len(table.header) - 1)
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return [r"\begin{table}", rf"\caption{{{caption}}}", *body, r"\end{table}"]


FORMATS = {"text": as_text, "markdown": as_markdown, "latex": as_latex}
