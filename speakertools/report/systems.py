"""Read what the recipes' jobs wrote for one system."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats, Mask
from speakertools.errors import InputError
from speakertools.evaluation.detection import Detection
from speakertools.evaluation.fusion import standardised_by_test
from speakertools.evaluation.identification import Trials
from speakertools.io.data.scores import closed_set, read_scores
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.text import Map, read_map
from speakertools.report.det import det_rows
from speakertools.report.tables import Row

_CONFUSIONS = 15


def job_files(folder: Path, pattern: str) -> list[Path]:
    if not (files := sorted(folder.glob(pattern))):
        raise InputError(f"{folder} holds no {pattern}; give a directory that a recipe wrote")
    return files


def joined_map(folder: Path, pattern: str) -> Map[str]:
    return Map(folder / pattern, (item for file in job_files(folder, pattern) for item in read_map(file).items()))


@dataclass(frozen=True)
class Cell:
    """Every test window's score against every speaker."""

    speakers: list[str]
    trials: Trials
    scores: Floats

    @cached_property
    def wrong(self) -> Mask:
        return self.trials.wrong(self.scores)

    @property
    def standard_scores(self) -> Floats:
        tests = np.arange(len(self.scores)).repeat(len(self.speakers))
        return standardised_by_test(self.scores.ravel(), tests).reshape(self.scores.shape)

    def confusions(self) -> list[Row]:
        """The commonest wrong answers."""
        others = np.where(self._is_target, -np.inf, self.scores).argmax(axis=1)
        pairs, counts = np.unique(np.column_stack([self.trials.truth, others])[self.wrong], axis=0, return_counts=True)
        tests = np.bincount(self.trials.truth)
        return [
            {
                "speaker": self.speakers[true],
                "taken_for": self.speakers[other],
                "errors": int(count),
                "trials": int(tests[true]),
            }
            for (true, other), count in sorted(zip(pairs, counts, strict=True), key=lambda item: -item[1])[:_CONFUSIONS]
        ]

    @property
    def _is_target(self) -> Mask:
        return np.asarray(self.trials.truth[:, None] == np.arange(len(self.speakers)))

    def detection_curve(self, system: str) -> Iterator[Row]:
        """Log-likelihoods have no common scale, so each test's scores are first standardised over the speakers."""
        return det_rows(system, Detection.of(self.standard_scores.ravel(), self._is_target.ravel()))


def read_cell(truth: Map[str], files: list[Path]) -> Cell:
    speakers, true_speakers, scores = closed_set(truth, read_scores(*files))
    return Cell(speakers, Trials(true_speakers), scores)


class System:
    """A directory of the eigen-MLLR recipe, with the steps enroll, test, models and scores."""

    def __init__(self, path: Path, test: Path | None = None) -> None:
        """`test` is that step, if the system shares another's."""
        self.path, self._test = path, test or path / "test"

    @cached_property
    def cells(self) -> dict[int, dict[int, Cell]]:
        """By seconds of enrolment, longest first, and by number of Gaussians."""
        truth = joined_map(self._test, "*.utt2spk")
        names = {file.name.partition(".")[0] for file in job_files(self.path / "scores", "*-*.scores")}
        cells: dict[int, dict[int, Cell]] = {}
        for seconds, size in sorted(
            (tuple(map(int, name.split("-"))) for name in names), key=lambda pair: (-pair[0], pair[1])
        ):
            cells.setdefault(seconds, {})[size] = read_cell(
                truth, job_files(self.path / "scores", f"{seconds}-{size}.*.scores")
            )
        return cells

    def windows(self) -> Iterator[Floats]:
        for file in job_files(self._test, "*.ark"):
            yield from (frames for _, frames in read_features(f"ark:{file}"))

    @cached_property
    def dim(self) -> int:
        return int(next(self.windows()).shape[1])
