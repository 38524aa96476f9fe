"""Figures, each drawn from one result table."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.evaluation.detection import Detection
from speakertools.io.tables.streams import open_output
from speakertools.io.tables.tsv import read_tsv
from speakertools.report import paper
from speakertools.report.det import det_rows, draw_det
from speakertools.report.tables import Rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# So that a system has one colour in all figures. The first three are in the order that the DET plot has them in.
_COLOURS = {"mfcc": "C0", "emc": "C1", "joint": "C2", "best_mfcc": "C3", "builtin": "C4", "campplus": "C5"}


def _column(rows: Rows, name: str) -> Floats:
    return np.array([row.get(name) or "nan" for row in rows], float)


def _by(rows: Rows, name: str) -> dict[str, Rows]:
    groups: dict[str, Rows] = {}
    for row in rows:
        groups.setdefault(row[name], []).append(row)
    return groups


def _band(axes: "Axes", x: Floats, rows: Rows, name: str, label: str, colour: str | None = None) -> None:
    """Our figures with their intervals, and the paper's dotted in the same colour."""
    (line,) = axes.plot(x, _column(rows, name), "o-", label=label, color=colour)
    axes.fill_between(
        x, _column(rows, f"{name}_low"), _column(rows, f"{name}_high"), color=line.get_color(), alpha=0.13, lw=0
    )
    theirs = _column(rows, f"paper_{name}")
    axes.plot(x[~np.isnan(theirs)], theirs[~np.isnan(theirs)], ":", color=line.get_color())


def _error_by_enrolment(axes: "Axes", rows: Rows) -> None:
    encoders = _by(rows, "encoder") if "encoder" in rows[0] else {}
    rows = next(iter(encoders.values()), rows)  # the paper's systems stand in every encoder's rows
    seconds = _column(rows, "enroll_s")
    for name, label in {"mfcc": "MFCC", "best_mfcc": "best MFCC", "emc": "EMC", "joint": "joint"}.items():
        if f"{name}_error" in rows[0]:
            _band(axes, seconds, rows, f"{name}_error", label, _COLOURS[name])
    for encoder, own in encoders.items():
        _band(axes, seconds, own, "best_error", f"default system, {encoder}", _COLOURS.get(encoder, "C7"))
    if "paper_joint_error" in rows[0]:
        axes.plot([], [], "k:", label="the paper, on its own corpus")
    axes.set(xlabel="Enrolment speech (s)", ylabel="Error (%), with 95% intervals", xticks=seconds, ylim=0)


def _f_ratios(features: str) -> Callable[["Axes", Rows], None]:
    def draw(axes: "Axes", rows: Rows) -> None:
        for kind, points in _by(_by(rows, "features")[features], "utterance_mean").items():
            axes.semilogy(
                _column(points, "dimension"), _column(points, "f_ratio"), ".-", label=f"utterance mean {kind}"
            )
        axes.axhline(paper.MEAN_F_RATIO[features], color="k", linestyle=":", label="the paper's mean")
        axes.set(xlabel=f"{features} dimension", ylabel="F-ratio")
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]

    return draw


def _spectrum(axes: "Axes", rows: Rows) -> None:
    axes.semilogy(_column(rows, "direction"), _column(rows, "eigenvalue"), ".-")
    axes.set(xlabel="Direction", ylabel="Eigenvalue")


def _speakers(axes: "Axes", rows: Rows) -> None:
    for (sex, points), marker in zip(sorted(_by(rows, "sex").items()), "o^s", strict=False):
        label = {"f": "female", "m": "male"}.get(sex, "sex not known")
        axes.scatter(_column(points, "first"), _column(points, "second"), s=18, marker=marker, label=label)
    axes.set(xlabel="First direction", ylabel="Second direction")


def _alpha(axes: "Axes", rows: Rows) -> None:
    for seconds, points in _by(rows, "enroll_s").items():
        axes.plot(_column(points, "alpha"), _column(points, "error"), ".-", label=f"{seconds} s of enrolment")
    axes.set(xlabel="Alpha (0 is MFCC alone, 1 is EMC alone)", ylabel="Error (%)", ylim=0)


def _period(axes: "Axes", rows: Rows) -> None:
    periods = sorted(_by(rows, "period_s"), key=lambda period: int(period) or np.inf)
    for seconds, points in _by(rows, "test_s").items():
        points = sorted(points, key=lambda row: periods.index(row["period_s"]))
        _band(
            axes,
            np.array([periods.index(row["period_s"]) for row in points], float),
            points,
            "accuracy",
            f"{seconds} s tests",
        )
    axes.plot([], [], "k:", label="the paper, on SPIDRE")
    axes.set_xticks(range(len(periods)), [period if int(period) else "none" for period in periods])
    axes.set(xlabel="Adaptation period (s)", ylabel="Accuracy (%), with 95% intervals")


def _context(axes: "Axes", rows: Rows) -> None:
    for context, points in _by(rows, "context").items():
        _band(
            axes, _column(points, "num_gauss"), points, "accuracy", "no LDA" if context == "none" else f"n = {context}"
        )
    axes.plot([], [], "k:", label="the paper, on SPIDRE")
    axes.set(xlabel="Gaussians", ylabel="Accuracy (%), with 95% intervals")


# name: its table, its title and how to draw it
FIGURES: dict[str, tuple[str, str, Callable[["Axes", Rows], None]]] = {
    "improved": ("improved", "Whitened EMCs beside the MFCC baselines", _error_by_enrolment),
    "best": ("best", "The default system beside the paper's three", _error_by_enrolment),
    "joint": ("joint", "Error against enrolment length", _error_by_enrolment),
    "alpha": ("alpha", "The effect of alpha", _alpha),
    "fratio-mfcc": ("fratio-by-dimension", "F-ratios of MFCCs", _f_ratios("MFCC")),
    "fratio-emc": ("fratio-by-dimension", "F-ratios of EMCs", _f_ratios("EMC")),
    "eigenvalues": ("eigenvalues", "Eigenvalues of the background transforms", _spectrum),
    "eigen-speakers": ("eigen-speakers", "Background transforms in the first two directions", _speakers),
    "mllr": ("mllr", "Accuracy against adaptation period", _period),
    "lda": ("lda", "Accuracy with LDA on spliced frames", _context),
    "det": ("det", "Detection errors, with each test's scores standardised", draw_det),
    "verification": ("verification-det", "Detection errors", draw_det),
}


def _image(draw: Callable[["Axes", Rows], None], rows: Rows, title: str, form: str = "png") -> bytes:
    import textwrap

    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    axes = figure.subplots()
    draw(axes, rows)
    figure.suptitle(title, parse_math=False)
    source = "; ".join(rows[0][name] for name in ("corpus", "sessions", "caveat") if name in rows[0])
    axes.set_title(textwrap.fill(source, 90), fontsize=8.5, color="0.35", parse_math=False)
    axes.grid(alpha=0.3)
    if axes.get_legend_handles_labels()[0] and not axes.get_legend():
        axes.legend(fontsize=8.5)
    figure.savefig(image := io.BytesIO(), format=form, dpi=130)
    return image.getvalue()


def draw_figures(folder: Path) -> dict[str, bytes]:
    """PNG images of all figures whose tables are in the folder."""
    return {
        name: _image(draw, rows, title)
        for name, (table, title, draw) in FIGURES.items()
        if (folder / f"{table}.tsv").exists() and (rows := read_tsv(folder / f"{table}.tsv"))
    }


def write_det(path: Path, name: str, detection: Detection) -> None:
    if (form := path.suffix.lower()[1:]) not in ("png", "pdf", "svg"):
        raise InputError(f"{path}: a plot cannot be written in this format; end the name in .png, .pdf or .svg")
    rows = [{column: str(value) for column, value in row.items()} for row in det_rows("", detection)]
    with open_output(path) as stream:
        stream.write(_image(draw_det, rows, f"Detection errors of {name}", form))
