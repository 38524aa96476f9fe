"""How often answers are right, beside the probability that they state."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.answers import Outcome

_EDGES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.001)
_MIN_ANSWERS = 50  # in a band that is judged


def _bands(outcomes: list[Outcome]) -> list[tuple[float, float, int]]:
    """Each band's mean probability, share of right answers and size."""
    stated, right = np.array([(each.probability, each.is_right) for each in outcomes]).T
    masks = [(stated >= low) & (stated < high) for low, high in pairwise(_EDGES)]
    return [
        (stated[mask].mean(), right[mask].mean(), int(mask.sum())) if mask.any() else (np.nan, np.nan, 0)
        for mask in masks
    ]


def band_rows(tasks: dict[str, list[Outcome]]) -> tuple[list[str], list[list[str]]]:
    header = [
        "Right (%) of answers, at",
        *(f"{low} to {min(1, high)}" for low, high in pairwise(_EDGES)),
        "Worst shortfall",
    ]
    rows = []
    for task, bands in zip(tasks, map(_bands, tasks.values()), strict=True):
        worst = max([0, *(stated - right for stated, right, count in bands if count >= _MIN_ANSWERS)])
        rows.append(
            [
                task,
                *(f"{100 * right:.0f} of {count}" if count else "" for _, right, count in bands),
                f"{100 * worst:.1f}",
            ]
        )
    return header, rows


def draw_reliability(encoders: dict[str, dict[str, list[Outcome]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((4.6 * len(encoders), 4.2), layout="constrained")
    for axes, (name, tasks) in zip(figure.subplots(1, len(encoders), squeeze=False)[0], encoders.items(), strict=True):
        axes.plot([0.5, 1], [0.5, 1], "k:", label="as stated")
        for task, outcomes in tasks.items():
            stated, right, counts = np.array(_bands(outcomes)).T
            (line,) = axes.plot(stated, right, lw=0.8, label=task)
            axes.scatter(stated, right, 6 * np.sqrt(counts), color=line.get_color(), alpha=0.6, lw=0)
        axes.set(
            title=name, xlabel="Stated probability (larger dots: more answers)", ylabel="Share right", ylim=(0, 1.05)
        )
        axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=100)
