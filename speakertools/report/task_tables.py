"""The tables of the verification and diarization recipes."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from speakertools.arrays import numbered, seeded
from speakertools.evaluation.detection import Costs, Detection, resampled_detections
from speakertools.evaluation.identification import Interval
from speakertools.io.data.scores import parse_trials, read_scores
from speakertools.io.tables.text import read_lines, read_map
from speakertools.pipelines.scores import detection_of
from speakertools.pipelines.turns import Recordings, Reference, errors_by_recording, read_rttm, total_of
from speakertools.report.det import det_rows
from speakertools.report.systems import job_files
from speakertools.report.tables import Row

_RESAMPLES = 500
_TITLES = {"eigen": "Eigen-MLLR vector", "builtin": "Built-in", "campplus": "CAM++"}
_TITLES |= {"cosine": "cosine", "asnorm": "AS-norm", "plda": "PLDA", "own": "its own back end"}
_TITLES |= {"detector": "speech detector", "network": "segmentation network"}


def _title(system: Path) -> str:
    """Of a directory such as campplus/asnorm."""
    return ", ".join(_TITLES.get(part, part) for part in system.parts[-2:])


def verification_tables(trials: Path, utt2spk: Path, systems: Sequence[Path], costs: Costs) -> dict[str, list[Row]]:
    truth, speaker_of = parse_trials(trials, read_lines(trials)), read_map(utt2spk)
    numbers = numbered(speaker_of[key] for key in (*truth.models, *truth.tests))
    speakers = np.column_stack([numbers[truth.columns], numbers[len(truth.models) + truth.rows]])
    measures: dict[str, Callable[[Detection], float]] = {
        "eer": lambda each: 100 * each.equal_error_rate,
        "min_dcf": lambda each: each.min_dcf(costs),
        "act_dcf": lambda each: each.actual_dcf(costs),
        "cllr": lambda each: each.cllr,
    }
    rows: list[Row] = []
    curves: list[Row] = []
    for system in systems:
        detection = detection_of(truth, scores := read_scores(system / "ratios.txt"))
        draws = resampled_detections(scores.values_for(truth), truth.values == 1, speakers, _RESAMPLES)
        bounds = np.percentile(
            [[measure(each) for measure in measures.values()] for each in draws], [2.5, 97.5], axis=0
        )
        figures = {
            name: Interval(measure(detection), bounds[0, place], bounds[1, place], 2 if name == "eer" else 3)
            for place, (name, measure) in enumerate(measures.items())
        }
        rows.append(
            {
                "system": _title(system),
                **figures,
                "min_cllr": f"{detection.min_cllr:.3f}",
                "p_target": costs.p_target,
                "trials": len(truth.values),
            }
        )
        curves += det_rows(_title(system), detection)
    return {"verification": rows, "verification-det": curves}


def _speaker_count(turns: Recordings, name: str) -> int:
    return len({turn.speaker for turn in turns.get(name, [])})


def diarization_rows(data: Path, systems: Sequence[Path], collar: float, prefix: str = "") -> Iterator[Row]:
    """Of the recordings whose names start with the prefix."""
    rttm, uem = data / "rttm.txt", data / "uem.txt"
    reference = Reference.of_lines(str(rttm), list(read_lines(rttm)))
    for system in systems:
        found = {name: own for file in job_files(system, "*.rttm") for name, own in read_rttm(str(file)).items()}
        errors = errors_by_recording(reference, found, collar, str(uem) if uem.exists() else None)
        if not (errors := {name: own for name, own in errors.items() if name.startswith(prefix)}) and prefix:
            return
        total = total_of(errors)
        seconds = np.array([(each.wrong, each.speech) for each in errors.values()])
        drawn = seeded(0, "bootstrap").integers(len(seconds), size=(_RESAMPLES, len(seconds)))
        wrong, speech = seconds[drawn].sum(axis=1).T
        rate = 100 * total.wrong / total.speech
        low, high = np.percentile(100 * wrong[speech > 0] / speech[speech > 0], [2.5, 97.5])
        yield {
            "system": _title(system),
            "der": Interval(rate, low, high) if len(errors) > 1 else f"{rate:.1f}",
            **{
                name: f"{100 * vars(total)[name] / total.speech:.1f}" for name in ("missed", "false_alarm", "confusion")
            },
            "right_counts": sum(
                _speaker_count(reference.turns, name) == _speaker_count(found, name) for name in errors
            ),
            "recordings": len(errors),
            "collar_s": collar,
        }


def diarization_rows_by_kind(data: Path, systems: Sequence[Path], collar: float) -> Iterator[Row]:
    """For what `sid-data converse` makes."""
    for prefix, kind in {"talk": "simulated turns", "call": "telephone calls", "pattern": "real turns"}.items():
        yield from ({"kind": kind, **row} for row in diarization_rows(data, systems, collar, prefix))
