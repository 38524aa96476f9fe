"""The DET plot: misses against false alarms, both on the scale of a normal deviate."""

from collections.abc import Iterable, Iterator
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from speakertools.evaluation.detection import Detection
from speakertools.report.tables import Row, Rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TICKS = (0.01, 0.1, 0.5, 2, 5, 10, 20, 40, 60)  # per cent
_STEP = 0.02  # deviates, between the points that are kept
_STYLES = ("-", "--", ":", "-.")


def _deviates(per_cents: Iterable[float]) -> list[float]:
    return [NormalDist().inv_cdf(min(max(rate / 100, 1e-6), 1 - 1e-6)) for rate in per_cents]


def det_rows(system: str, detection: Detection) -> Iterator[Row]:
    misses, false_alarms = detection.curve
    grid = [NormalDist().cdf(deviate) for deviate in np.arange(-4.5, 4.5, _STEP)]
    places = np.concatenate([np.searchsorted(misses, grid), np.searchsorted(-false_alarms, np.negative(grid))])
    for index in np.unique([0, *places, *(places - 1)]).clip(0, len(misses) - 1):
        yield {"system": system, "miss": 100 * float(misses[index]), "false_alarm": 100 * float(false_alarms[index])}


def draw_det(axes: "Axes", rows: Rows) -> None:
    """Systems whose names agree up to a comma share a colour."""
    families: dict[str, list[str]] = {}
    for system in dict.fromkeys(row["system"] for row in rows):
        (members := families.setdefault(family := system.partition(",")[0], [])).append(system)
        x, y = (
            _deviates(float(row[name]) for row in rows if row["system"] == system) for name in ("false_alarm", "miss")
        )
        axes.plot(
            x, y, _STYLES[(len(members) - 1) % len(_STYLES)], color=f"C{list(families).index(family)}", label=system
        )
    places, labels = _deviates(_TICKS), [f"{tick:g}" for tick in _TICKS]
    axes.set(xticks=places, xticklabels=labels, yticks=places, yticklabels=labels)
    axes.set(xlim=(places[0], places[-1]), ylim=(places[0], places[-1]), xlabel="False alarms (%)", ylabel="Misses (%)")
    if any(families):
        axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
