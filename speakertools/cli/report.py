from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from speakertools.cli.command import Command, arguments, command, group, log, option
from speakertools.errors import InputError
from speakertools.evaluation.detection import Costs
from speakertools.io.tables.streams import open_output
from speakertools.io.tables.text import write_lines
from speakertools.report import analysis_tables, emc_tables, improved_tables, paper, task_tables, telephone_tables
from speakertools.report.figures import draw_figures
from speakertools.report.findings import findings
from speakertools.report.page import render_page
from speakertools.report.systems import System
from speakertools.report.tables import CAPTIONS, FORMATS, LABELS, Row, as_latex, as_markdown, display, write_table

Tables = Mapping[str, Sequence[Row]]
main = group(
    "sid-report",
    "Make and show result tables. The recipes call the subcommands that make them, on their own directories.",
    "sid-report show --format=markdown results/joint.tsv",
)


@command("show", "sid-report show --format=markdown results/joint.tsv", main)
@option("--format", "text", "The form.", tuple(FORMATS))
@arguments("<table.tsv>")
def show(table_tsv: str, format: str) -> None:
    """Print a result table."""
    write_lines("-", FORMATS[format](display(Path(table_tsv))))


@command("page", "sid-report page results", main)
@arguments("<results>")
def page(results: str) -> None:
    """Write report.html from the tables in a folder, with each figure as PNG and each table as Markdown and LaTeX."""
    folder = Path(results)
    tables = {name: display(path) for name in CAPTIONS if (path := folder / f"{name}.tsv").exists()}
    settings = [tables.pop("settings")] if "settings" in tables else []
    if not tables:
        raise InputError(f"{results} holds no result tables; run a recipe first")
    for name, table in tables.items():
        write_lines(folder / f"{name}.md", as_markdown(table))
        write_lines(folder / f"{name}.tex", as_latex(table))
    images = draw_figures(folder)
    for name, image in images.items():
        with open_output(folder / f"{name}.png") as stream:
            stream.write(image)
    write_lines(folder / "report.html", render_page(findings(folder), list(tables.values()), images, settings))
    log.info("wrote %s", folder.absolute() / "report.html")


def maker(name: str, example: str, *inputs: str) -> Callable[[Callable[..., Tables]], Command]:
    """A subcommand that writes the tables its function returns, each labelled with the corpus."""

    def decorate(build: Callable[..., Tables]) -> Command:
        def write(folder: str, **given: Any) -> None:
            labels = {label: text for label in LABELS if (text := given.pop(label))}
            for table, rows in build(**given).items():
                if rows:
                    write_table(Path(folder) / f"{table}.tsv", rows, labels)

        write.__doc__ = f"{CAPTIONS[name]}."
        write.__dict__.update(build.__dict__)  # the function's own options
        corpus = option("--corpus", None, "The data's name, with what is synthetic or simulated.", required=True)
        model = option("--acoustic-model", None, "The acoustic model's name.")
        sessions = option("--sessions", None, "Whether enrolment and tests share a recording session.")
        caveat = option("--caveat", None, "What a reader must know of these results.")
        complete = corpus(sessions(model(caveat(arguments(*inputs, "<folder>")(write)))))
        return command(name, f"sid-report {name} --corpus=synthetic {example} results", main)(complete)

    return decorate


def _systems(*names: str) -> list[System]:
    return [System(Path(name)) for name in names]


_EMC = "exp/synthetic/hmm"
_BOTH = f"exp/synthetic/mfcc {_EMC}/emc"


@maker("mfcc", "exp/synthetic/mfcc", "<system>")
def mfcc_table(system: str) -> Tables:
    return {"mfcc": emc_tables.size_table(System(Path(system)), paper.MFCC_ERROR)}


@maker("emc", f"{_EMC}/emc", "<system>")
def emc_table(system: str) -> Tables:
    return {"emc": emc_tables.size_table(System(Path(system)), paper.EMC_ERROR)}


@maker("eigen-dim", f"{_EMC}/dim/*", "<systems>...")
def dimension_table(systems: tuple[str, ...]) -> Tables:
    return {"eigen-dim": emc_tables.dimension_table(_systems(*systems))}


@maker(
    "joint", f"{_BOTH} {_EMC}/eigen/plain exp/synthetic/data/background", "<mfcc>", "<emc>", "<eigen>", "<background>"
)
def joint_table(mfcc: str, emc: str, eigen: str, background: str) -> Tables:
    return emc_tables.joint_tables(*_systems(mfcc, emc)) | analysis_tables.eigenspace_tables(
        Path(eigen), Path(background)
    )


def _on_the_same_windows(*names: str) -> list[System]:
    return [System(Path(name), Path(names[0], "test")) for name in names]


_CONTROLS = "exp/synthetic/mfcc-floored exp/synthetic/mfcc-map"


@maker(
    "improved", f"{_BOTH} {_CONTROLS} {_EMC}/emc-whitened", "<mfcc>", "<emc>", "<floored>", "<adapted>", "<whitened>"
)
@option("--emc-gauss", None, "The size of the whitened system that is joined.  [default: its only one]", int, low=1)
@option("--alpha", 0.5, "The weight of its standardised scores.", low=0, high=1)
def improved_table(
    mfcc: str, emc: str, floored: str, adapted: str, whitened: str, emc_gauss: int | None, alpha: float
) -> Tables:
    systems = _on_the_same_windows(mfcc, emc, floored, adapted, whitened)
    return {"improved": improved_tables.improved_table(systems, emc_gauss, alpha)}


@maker("systems", f"{_BOTH} {_CONTROLS}", "<systems>...")
def systems_table(systems: tuple[str, ...]) -> Tables:
    return {"systems": improved_tables.systems_table(_on_the_same_windows(*systems))}


@maker("best", f"{_BOTH} exp/synthetic/best", "<mfcc>", "<emc>", "<default>")
@option("--encoders", None, "Their names, with spaces between them. [default: each that <default> has scores of]")
def best_table(mfcc: str, emc: str, default: str, encoders: str | None) -> Tables:
    first, second = _systems(mfcc, emc)
    names = encoders.split() if encoders else sorted(each.parent.name for each in Path(default).glob("*/scores"))
    if not names:
        raise InputError(f"{default} holds no encoder's scores; run the recipe with --tables best")
    systems = [System(Path(default, name), Path(default, "test")) for name in names]
    return {"best": [row for system in systems for row in emc_tables.best_table(first, second, system)]}


@maker("variants", f"{_BOTH} {_EMC}/weighted", "<mfcc>", "<emc>...")
def variant_table(mfcc: str, emc: tuple[str, ...]) -> Tables:
    return {"variants": emc_tables.variant_table(System(Path(mfcc)), _systems(*emc))}


@maker("cost", f"{_BOTH} {_EMC}/model/4/model {_EMC}/eigen/plain/eigen.h5", "<mfcc>", "<emc>", "<model>", "<eigen.h5>")
def cost_table(mfcc: str, emc: str, model: str, eigen_h5: str) -> Tables:
    return {"cost": analysis_tables.cost_table(System(Path(mfcc)), System(Path(emc)), model, eigen_h5)}


@maker("fratio", f"{_EMC}/fratio", "<ratios>")
@option("--cmn", True, "Whether the EMCs come from features with the mean removed.")
def fratio_table(ratios: str, cmn: bool) -> Tables:
    return analysis_tables.fratio_tables(Path(ratios), cmn)


@maker(
    "verification",
    "exp/synthetic/data/eval_trials.txt exp/synthetic/data/eval/utt2spk exp/synthetic/scores/*/*",
    "<trials>",
    "<utt2spk>",
    "<systems>...",
)
@option("--p-target", 0.01, "For the DCF: the prior of a target.", low=1e-9, high=1 - 1e-9)
def verification_table(trials: str, utt2spk: str, systems: tuple[str, ...], p_target: float) -> Tables:
    return task_tables.verification_tables(Path(trials), Path(utt2spk), list(map(Path, systems)), Costs(p_target))


def _diarization(name: str, rows: Callable[[Path, list[Path], float], Iterable[Row]]) -> None:
    @maker(name, "exp/synthetic/data exp/synthetic/turns/*/*", "<data>", "<systems>...")
    @option("--collar", 0.25, "Seconds left out on each side of a reference boundary.", low=0)
    def table(data: str, systems: tuple[str, ...], collar: float) -> Tables:
        return {name: list(rows(Path(data), list(map(Path, systems)), collar))}


_diarization("diarization", task_tables.diarization_rows)
_diarization("diarization-kinds", task_tables.diarization_rows_by_kind)


def _telephone(name: str, build: Callable[[dict[str, telephone_tables.Outcome]], Tables]) -> None:
    @maker(name, f"exp/synthetic/data/test exp/synthetic/cells/{name}/*", "<test-data>", "<cells>...")
    def table(test_data: str, cells: tuple[str, ...]) -> Tables:
        return build(telephone_tables.read_outcomes(Path(test_data), [Path(cell) for cell in cells]))


_telephone("mllr", telephone_tables.mllr_tables)
_telephone("lda", telephone_tables.lda_tables)
_telephone("extensions", telephone_tables.extension_tables)
