"""The error tables of the eigen-MLLR paper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Mask
from speakertools.errors import InputError
from speakertools.evaluation.fusion import joint_scores
from speakertools.evaluation.identification import best_setting, cross_validate
from speakertools.report import paper
from speakertools.report.systems import Cell, System
from speakertools.report.tables import Row

ALPHAS = [step / 10 for step in range(11)]


def _both(choices: Sequence[object]) -> str:
    return "/".join(map(str, choices))


def _rows_with_choice(cells: Mapping[int, Cell], setting: str, paper_errors: Mapping[int, float]) -> Iterator[Row]:
    trials = next(iter(cells.values())).trials
    choices, held_out = cross_validate(trials, {value: cell.wrong for value, cell in cells.items()})
    for value, cell in cells.items():
        yield {
            setting: value,
            "error": trials.rate(cell.wrong),
            "paper_error": paper_errors.get(value),
            "trials": len(cell.wrong),
            f"cv_{setting}": _both(choices),
            "cv_error": trials.rate(held_out),
        }


def size_table(system: System, paper_errors: Mapping[int, Mapping[int, float]]) -> list[Row]:
    return [
        {"enroll_s": seconds, "dim": system.dim, **row}
        for seconds, cells in system.cells.items()
        for row in _rows_with_choice(cells, "num_gauss", paper_errors.get(seconds, {}))
    ]


def dimension_table(systems: list[System]) -> list[Row]:
    cells = {system.dim: cell for system in systems for by_size in system.cells.values() for cell in by_size.values()}
    return list(_rows_with_choice(cells, "dim", paper.ERROR_BY_DIM))


@dataclass(frozen=True)
class Joint:
    """The paper's protocol: the best size of each system, and then the best alpha for the two."""

    mfcc_gauss: int
    emc_gauss: int
    alpha: float
    mfcc: Cell
    emc: Cell
    by_alpha: dict[float, Cell]

    @property
    def joint(self) -> Cell:
        return self.by_alpha[self.alpha]


def choose_joint(mfcc: Mapping[int, Cell], emc: Mapping[int, Cell], among: Mask | slice = slice(None)) -> Joint:
    sizes = [best_setting({size: cell.wrong for size, cell in cells.items()}, among) for cells in (mfcc, emc)]
    first, second = mfcc[sizes[0]], emc[sizes[1]]
    by_alpha = {
        alpha: Cell(first.speakers, first.trials, joint_scores(first.scores, second.scores, alpha)) for alpha in ALPHAS
    }
    alpha = best_setting({alpha: cell.wrong for alpha, cell in by_alpha.items()}, among)
    return Joint(sizes[0], sizes[1], alpha, first, second, by_alpha)


def joint_row(seconds: int, mfcc: System, emc: System) -> Row:
    best = choose_joint(mfcc.cells[seconds], emc.cells[seconds])
    trials = best.mfcc.trials
    halves = trials.halves()
    chosen = [choose_joint(mfcc.cells[seconds], emc.cells[seconds], half) for half in halves]
    held_out = {
        name: np.where(halves[1], getattr(chosen[0], name).wrong, getattr(chosen[1], name).wrong)
        for name in ("mfcc", "emc", "joint")
    }
    return {
        "enroll_s": seconds,
        **{f"{name}_error": trials.rate(getattr(best, name).wrong) for name in held_out},
        "reduction": trials.reduction(best.mfcc.wrong, best.joint.wrong),
        "alpha": best.alpha,
        "mfcc_gauss": best.mfcc_gauss,
        "emc_gauss": best.emc_gauss,
        "emc_dim": emc.dim,
        "trials": len(trials.truth),
        "speakers": len(best.mfcc.speakers),
        **{f"cv_{name}_error": trials.rate(wrong) for name, wrong in held_out.items()},
        "cv_reduction": trials.reduction(held_out["mfcc"], held_out["joint"]),
        **{
            f"cv_{name}": _both([getattr(each, name) for each in chosen])
            for name in ("alpha", "mfcc_gauss", "emc_gauss")
        },
    }


def paper_row(seconds: int) -> Row:
    if seconds not in paper.JOINT_ERROR_AND_ALPHA:
        return {}
    mfcc, emc = (min(errors[seconds].values()) for errors in (paper.MFCC_ERROR, paper.EMC_ERROR))
    joint, alpha = paper.JOINT_ERROR_AND_ALPHA[seconds]
    errors = {"paper_mfcc_error": mfcc, "paper_emc_error": emc, "paper_joint_error": joint}
    return {**errors, "paper_reduction": round(100 * (1 - joint / mfcc)), "paper_alpha": alpha}


def joint_tables(mfcc: System, emc: System) -> dict[str, list[Row]]:
    """The joint table, and what the report's figures need."""
    best = {seconds: choose_joint(mfcc.cells[seconds], emc.cells[seconds]) for seconds in mfcc.cells}
    shortest = best[min(best)]
    named = {"MFCC": shortest.mfcc, "EMC": shortest.emc, "joint": shortest.joint}
    return {
        "joint": [{**joint_row(seconds, mfcc, emc), **paper_row(seconds)} for seconds in best],
        "alpha": [
            {"enroll_s": seconds, "alpha": alpha, "error": 100 * float(cell.wrong.mean())}
            for seconds, joint in best.items()
            for alpha, cell in joint.by_alpha.items()
        ],
        "det": [row for name, cell in named.items() for row in cell.detection_curve(f"{name}, {min(best)} s")],
        "confusions": [{"system": f"joint, {min(best)} s", **row} for row in shortest.joint.confusions()],
    }


def variant_table(mfcc: System, variants: list[System]) -> list[Row]:
    columns = ("mfcc_error", "emc_error", "joint_error", "alpha", "reduction", "cv_reduction", "trials")
    rows: list[Row] = []
    for seconds in mfcc.cells:
        for index, variant in enumerate(variants):
            row = joint_row(seconds, mfcc, variant)
            name = variant.path.name if index else "equation 3"
            rows.append({"enroll_s": seconds, "variant": name, **{column: row[column] for column in columns}})
    return rows


def best_table(mfcc: System, emc: System, default: System) -> list[Row]:
    """The paper's systems have their best settings on these trials. The default system has no settings to choose."""
    rows: list[Row] = []
    for seconds in mfcc.cells:
        chosen, (best,) = choose_joint(mfcc.cells[seconds], emc.cells[seconds]), default.cells[seconds].values()
        trials = chosen.joint.trials
        if not np.array_equal(best.trials.truth, trials.truth):
            raise InputError(f"{default.path} has other trials than {mfcc.path}; use a frame shift of 10 ms")
        cells = {"mfcc": chosen.mfcc, "emc": chosen.emc, "joint": chosen.joint, "best": best}
        errors = {f"{name}_error": trials.rate(cell.wrong) for name, cell in cells.items()}
        reduction = trials.reduction(chosen.joint.wrong, best.wrong)
        rows.append(
            {
                "enroll_s": seconds,
                "encoder": default.path.name,
                **errors,
                "reduction_from_joint": reduction,
                "trials": len(trials.truth),
            }
        )
    return rows
