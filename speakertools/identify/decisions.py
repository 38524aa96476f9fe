"""From log-likelihood ratios to names and probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError

UNKNOWN = "unknown"
NO_SPEECH = "no-speech"
UNKNOWN_PRIOR = 0.5


@dataclass(frozen=True)
class Answer:
    speaker: str  # a name, UNKNOWN or NO_SPEECH
    probability: float  # that this answer is right; 0 with NO_SPEECH, where none is estimated


@dataclass(frozen=True)
class Evidence:
    log_ratios: Floats  # per speaker, against a stranger from the background
    ordinary: Floats  # per speaker: the ratio of a score one deviation above the cohort's. Most wrong ones are lower.

    @property
    def stranger_log_ratio(self) -> float:
        """0, unless the wrong speakers score high too.

        Then all these voices share something that the background lacks, such as a room, and a stranger would as well.
        """
        excess = np.delete(self.log_ratios - self.ordinary, self.log_ratios.argmax())
        return max(0, float(np.median(excess))) * len(excess) / (len(excess) + 1) if len(excess) else 0


def rank(names: Sequence[str], found: Evidence | None, unknown_prior: float, top: int) -> list[Answer]:
    """The likeliest answers. Enrolled speakers share their prior, so the more there are, the better a match must be."""
    if not 0 <= unknown_prior < 1:
        raise InputError(f"a prior of {unknown_prior} is not possible; give one from 0 to below 1")
    if found is None or not np.isfinite(found.log_ratios).any():
        return [Answer(NO_SPEECH, 0.0)]
    evidence = found.log_ratios + np.log((1 - unknown_prior) / len(names))
    if unknown_prior:
        evidence = np.append(evidence, np.log(unknown_prior) + found.stranger_log_ratio)
        names = [*names, UNKNOWN]
    odds = np.exp(evidence - evidence.max())
    return [
        Answer(names[index], float(odds[index] / odds.sum())) for index in np.argsort(-evidence, kind="stable")[:top]
    ]
