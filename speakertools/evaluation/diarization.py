"""The diarization error rate of NIST's Rich Transcription evaluations, computed exactly between all boundaries."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from speakertools.arrays import Floats, Ints


@dataclass(frozen=True)
class Spans:
    times: Floats  # (spans, 2) in seconds
    labels: Ints

    def activity(self, boundaries: Floats) -> Any:
        """A sparse (intervals, labels) matrix: 1 where a label has a span, however many of its own overlap there."""
        from scipy.sparse import csr_array

        firsts, lasts = np.searchsorted(boundaries, self.times).T
        lengths = lasts - firsts
        rows = np.arange(lengths.sum()) + np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths)
        shape = max(0, len(boundaries) - 1), self.labels.max(initial=-1) + 1
        return csr_array((np.ones(len(rows)), (rows, self.labels.repeat(lengths))), shape).minimum(1)


@dataclass(frozen=True)
class DiarizationErrors:
    """In seconds, of which two people speaking at once make two. Those of several recordings add."""

    speech: float = 0.0
    missed: float = 0.0
    false_alarm: float = 0.0
    confusion: float = 0.0

    def __add__(self, other: "DiarizationErrors") -> "DiarizationErrors":
        return DiarizationErrors(*(own + vars(other)[name] for name, own in vars(self).items()))

    @property
    def wrong(self) -> float:
        return self.missed + self.false_alarm + self.confusion


def diarization_errors(
    reference: Spans,
    found: Spans,
    collar: float,
    scored: Floats | None = None,
    unscored: Floats | None = None,
    skip_overlap: bool = False,
) -> DiarizationErrors:
    """Under the best one-to-one mapping of speakers.

    Left out are `collar` seconds on each side of every reference boundary, all outside the `scored` spans, all within
    the `unscored` ones, and with `skip_overlap` all in which the reference has several speakers.
    """
    from scipy.optimize import linear_sum_assignment

    collars = reference.times[np.diff(reference.times)[:, 0] > 0].reshape(-1, 1) + np.array([-collar, collar])
    left_out = collars if unscored is None else np.concatenate([collars, unscored])
    boundaries = np.unique(
        np.concatenate([reference.times, found.times, left_out, *([] if scored is None else [scored])])
    )

    def covers(times: Floats) -> Any:
        return Spans(times, np.zeros(len(times), int)).activity(boundaries).sum(axis=1) > 0

    truth, answer = reference.activity(boundaries), found.activity(boundaries)
    seconds = np.diff(boundaries) * ~covers(left_out) * (True if scored is None else covers(scored))
    seconds *= truth.sum(axis=1) <= 1 if skip_overlap else 1
    rows, columns = linear_sum_assignment((truth.T @ answer.multiply(seconds[:, None])).toarray(), maximize=True)
    right, true, given = truth[:, rows].minimum(answer[:, columns]).sum(axis=1), truth.sum(axis=1), answer.sum(axis=1)
    parts = true, np.maximum(true - given, 0), np.maximum(given - true, 0), np.minimum(true, given) - right
    return DiarizationErrors(*(float(seconds @ part) for part in parts))
