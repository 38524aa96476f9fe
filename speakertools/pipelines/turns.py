"""Score turns against a reference."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from speakertools.arrays import numbered
from speakertools.errors import InputError, some
from speakertools.evaluation.diarization import DiarizationErrors, Spans, diarization_errors
from speakertools.io.data.turns import Turn, parse_rttm, parse_unscored, read_uem
from speakertools.io.tables.text import read_lines

log = logging.getLogger(__name__)
Recordings = dict[str, list[Turn]]


def read_rttm(name: str) -> Recordings:
    return parse_rttm(name, read_lines(name))


def _spans(turns: Sequence[Turn]) -> Spans:
    times = np.array([(turn.start, turn.end) for turn in turns]).reshape(-1, 2)
    return Spans(times, numbered(turn.speaker for turn in turns))


@dataclass(frozen=True)
class Reference:
    turns: Recordings
    unscored: Mapping[str, list[tuple[float, float]]] = field(default_factory=dict)  # its NOSCORE spans

    @classmethod
    def of_lines(cls, name: str, lines: list[tuple[int, str]]) -> "Reference":
        unscored = parse_unscored(name, lines)
        return cls({recording: [] for recording in unscored} | parse_rttm(name, lines), unscored)


def errors_by_recording(
    truth: Reference, found: Recordings, collar: float, uem: str | None = None, skip_overlap: bool = False
) -> dict[str, DiarizationErrors]:
    """With a UEM file, its recordings are scored, and may be without speech. Otherwise the reference's are."""
    reference, scored = truth.turns, read_uem(uem) if uem else {}
    if uem and (unlisted := sorted(reference.keys() - scored.keys())):
        raise InputError(f"{uem} has no line for {some(unlisted)}; list every recording of the reference")
    if strangers := sorted(found.keys() - (scored or reference).keys()):
        remedy = "use the same ids in both files, or list recordings without speech in a --uem file"
        raise InputError(f"the reference has no recording {some(strangers)}; {remedy}")
    if silent := sorted(reference.keys() - found.keys()):
        log.warning("no turns were given for %s, so all their speech counts as missed", some(silent))
    return {
        name: diarization_errors(
            _spans(reference.get(name, [])),
            _spans(found.get(name, [])),
            collar,
            np.array(scored[name]) if uem else None,
            np.array(truth.unscored.get(name, [])).reshape(-1, 2),
            skip_overlap,
        )
        for name in sorted(scored or reference)
    }


def total_of(errors: dict[str, DiarizationErrors]) -> DiarizationErrors:
    if not (total := sum(errors.values(), DiarizationErrors())).speech:
        raise InputError("the reference has no speech to score; check it, the collar and the UEM file")
    return total


def diarization_rates(errors: DiarizationErrors) -> dict[str, str]:
    parts = {
        "der": errors.wrong,
        "missed": errors.missed,
        "false_alarm": errors.false_alarm,
        "confusion": errors.confusion,
    }
    rates = {name: f"{100 * seconds / errors.speech:.2f}" if errors.speech else "" for name, seconds in parts.items()}
    return rates | {"speech_seconds": f"{errors.speech:.2f}"}
