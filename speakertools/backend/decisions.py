"""From scores to names and probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError

UNKNOWN = "unknown"
NO_SPEECH = "no-speech"
UNKNOWN_PRIOR = 0.5  # with nothing known of the user's audio, a stranger is as likely as not
LEAST_PROBABILITY = 0.5  # of a name that is given


@dataclass(frozen=True)
class Answer:
    """`speaker` is a name, UNKNOWN or NO_SPEECH.

    `probability` is that of the answer being right. It is 0 with NO_SPEECH, where none is estimated, and `None` for
    an encoder without a trained back end.
    """

    speaker: str
    probability: float | None


def require_prior(unknown_prior: float, is_calibrated: bool) -> None:
    if not 0 <= unknown_prior < 1:
        raise InputError(f"a prior of {unknown_prior} is not possible; give one from 0 to below 1")
    if unknown_prior and not is_calibrated:
        remedy = "give --closed-set (in Python, unknown_prior=0), or enrol with a --backend from sid-backend-train"
        raise InputError(f"this encoder has no trained back end, so it cannot tell a stranger; {remedy}")


def probability_of(log_odds: float) -> float:
    return float(np.exp(-np.logaddexp(0, -log_odds)))


def _evidence(scores: Floats, unknown_prior: float) -> Floats:
    """Log posteriors but for a constant: of each name, and last of a stranger if there can be one."""
    of_names = scores + np.log((1 - unknown_prior) / len(scores))
    return np.append(of_names, np.log(unknown_prior)) if unknown_prior else of_names


def log_odds(scores: Floats, index: int, unknown_prior: float) -> float:
    """Of one name against all other answers."""
    evidence = _evidence(scores, unknown_prior)
    return float(evidence[index] - np.logaddexp.reduce(np.delete(evidence, index)))


def rank(
    names: Sequence[str], scores: Floats | None, is_calibrated: bool, unknown_prior: float, top: int
) -> list[Answer]:
    """The answer, and then the likeliest others.

    Enrolled speakers share their prior, so the more there are, the better a match must be. Unless strangers are ruled
    out, a name that is more probably wrong than right gives way to UNKNOWN.
    """
    if scores is None:
        return [Answer(NO_SPEECH, 0.0)]
    evidence, names = _evidence(scores, unknown_prior), [*names, UNKNOWN]
    odds = np.exp(evidence - evidence.max())
    probabilities = odds / odds.sum()
    if unknown_prior and probabilities.max() < LEAST_PROBABILITY:
        evidence[-1] = np.inf
    best = np.argsort(-evidence, kind="stable")[:top]
    return [Answer(names[index], float(probabilities[index]) if is_calibrated else None) for index in best]
