"""The tables of the telephone paper. Each cell is a directory that the recipe's scoring step wrote."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speakertools.arrays import Mask
from speakertools.evaluation.identification import Interval, Trials
from speakertools.io.data.sources import read_data_dir
from speakertools.io.tables.text import Map
from speakertools.report import paper
from speakertools.report.systems import Cell, job_files, joined_map, read_cell
from speakertools.report.tables import Row


@dataclass(frozen=True)
class Outcome:
    cell: Cell
    mismatched: Mask  # per test: its handset is none of the speaker's training handsets

    def accuracy(self, among: Mask) -> Interval | None:
        return Trials(self.cell.trials.truth[among]).rate(self.cell.wrong[among]).complement() if among.any() else None

    def columns(self) -> Row:
        return {
            "accuracy": self.accuracy(np.ones_like(self.mismatched)),
            "matched": self.accuracy(~self.mismatched),
            "mismatched": self.accuracy(self.mismatched),
            "trials": len(self.mismatched),
            "mismatched_trials": int(self.mismatched.sum()),
        }

    def reduction_from(self, baseline: "Outcome") -> Interval | None:
        among = self.mismatched
        return Trials(self.cell.trials.truth[among]).reduction(baseline.cell.wrong[among], self.cell.wrong[among])


def read_outcomes(test: Path, folders: list[Path]) -> dict[str, Outcome]:
    data = read_data_dir(test, locate=False)
    utterance_of = Map(test, ((conversation, key) for key, conversation in data.tables["utt2conversation"].items()))
    outcomes = {}
    for folder in folders:
        windows = {window: utterance_of[talk] for window, talk in sorted(joined_map(folder, "*.windows").items())}
        truth = Map(folder, ((window, data.utt2spk[utterance]) for window, utterance in windows.items()))
        mismatched = np.array(
            [data.tables["utt2condition"][utterance] == "mismatched" for utterance in windows.values()]
        )
        outcomes[folder.name] = Outcome(read_cell(truth, job_files(folder, "*.scores")), mismatched)
    return outcomes


def mllr_tables(outcomes: dict[str, Outcome]) -> dict[str, list[Row]]:
    """Cells are named TEST-PERIOD, in seconds."""
    rows: list[Row] = []
    for name, outcome in outcomes.items():
        test, period = map(int, name.split("-"))
        rows.append(
            {
                "test_s": test,
                "period_s": period,
                **outcome.columns(),
                "paper_accuracy": paper.MLLR_ACCURACY.get(test, {}).get(period),
            }
        )
    return {"mllr": rows}


def lda_tables(outcomes: dict[str, Outcome]) -> dict[str, list[Row]]:
    """Cells are named GAUSSIANS-CONTEXT."""
    rows: list[Row] = []
    for name, outcome in sorted(outcomes.items(), key=lambda item: int(item[0].partition("-")[0])):
        size, context = name.split("-")
        rows.append(
            {
                "num_gauss": size,
                "context": context,
                **outcome.columns(),
                "paper_accuracy": paper.LDA_ACCURACY.get(int(size), {}).get(context),
            }
        )
    return {"lda": rows}


def extension_tables(outcomes: dict[str, Outcome]) -> dict[str, list[Row]]:
    """The first cell is the baseline."""
    names = list(outcomes)
    best = min(names, key=lambda name: outcomes[name].cell.wrong.sum())
    baseline = outcomes[names[0]]
    return {
        "extensions": [
            {"system": name, **outcome.columns(), "mismatched_reduction": outcome.reduction_from(baseline)}
            for name, outcome in outcomes.items()
        ],
        "det": [row for name in dict.fromkeys([names[0], best]) for row in outcomes[name].cell.detection_curve(name)],
        "confusions": [{"system": best, **row} for row in outcomes[best].cell.confusions()],
    }
