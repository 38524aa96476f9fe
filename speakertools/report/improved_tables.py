"""Whitened EMCs beside the controls that a claim for them needs."""

from collections.abc import Sequence

from speakertools.errors import InputError
from speakertools.evaluation.fusion import joint_scores
from speakertools.report import paper
from speakertools.report.emc_tables import choose_joint
from speakertools.report.systems import Cell, System
from speakertools.report.tables import Row

_CONTROL_ALPHA = 0.3  # the weight of the floored GMMs beside MAP, chosen on librispeech-dev


def _best(*systems: System, seconds: int) -> Cell:
    """Chosen on the test, which can only favour a baseline."""
    cells = [cell for system in systems for cell in system.cells[seconds].values()]
    return min(cells, key=lambda cell: cell.wrong.sum())


def _only(system: System, seconds: int, size: int | None = None) -> Cell:
    cells = system.cells[seconds]
    if size not in cells and (size is not None or len(cells) > 1):
        raise InputError(f"{system.path} has the sizes {list(cells)}; give one system of one size, or --emc-gauss")
    return cells[size] if size else next(iter(cells.values()))


def _joined(first: Cell, second: Cell, alpha: float) -> Cell:
    return Cell(first.speakers, first.trials, joint_scores(first.standard_scores, second.standard_scores, alpha))


def improved_table(systems: Sequence[System], emc_gauss: int | None, alpha: float) -> list[Row]:
    """`systems` are the paper's MFCCs and EMCs, MFCCs with a higher floor and by MAP, and the whitened EMCs."""
    mfcc, printed, floored, adapted, whitened = systems
    rows: list[Row] = []
    for seconds in mfcc.cells:
        baseline, best = _best(mfcc, seconds=seconds), _best(mfcc, floored, adapted, seconds=seconds)
        by_floor, by_map, emc = _only(floored, seconds), _only(adapted, seconds), _only(whitened, seconds, emc_gauss)
        joint = _joined(by_map, emc, alpha)
        printed_joint = choose_joint(mfcc.cells[seconds], printed.cells[seconds]).joint
        cells = {
            "mfcc": baseline,
            "floored_mfcc": by_floor,
            "map_mfcc": by_map,
            "best_mfcc": best,
            "emc": emc,
            "joint": joint,
            "joined_mfcc": _joined(by_map, by_floor, _CONTROL_ALPHA),
            "printed_joint": printed_joint,
        }
        trials = baseline.trials
        rows.append(
            {
                "enroll_s": seconds,
                **{f"{name}_error": trials.rate(cell.wrong) for name, cell in cells.items()},
                "reduction": trials.reduction(baseline.wrong, joint.wrong),
                "reduction_from_best": trials.reduction(best.wrong, joint.wrong),
                "reduction_from_joined": trials.reduction(cells["joined_mfcc"].wrong, joint.wrong),
                "alpha": alpha,
                "trials": len(trials.truth),
                "speakers": len(baseline.speakers),
                "paper_joint_error": paper.JOINT_ERROR_AND_ALPHA.get(seconds, (None,))[0],
            }
        )
    return rows


def systems_table(systems: Sequence[System]) -> list[Row]:
    """One row for each system and size, with the error at each length of enrolment."""
    rows: dict[tuple[str, int], Row] = {}
    for system in systems:
        for seconds, cells in system.cells.items():
            for size, cell in cells.items():
                row = rows.get(key := (system.path.name, size), {"system": key[0], "num_gauss": size})
                rows[key] = {**row, f"error_{seconds}s": cell.trials.rate(cell.wrong)}
    return list(rows.values())
