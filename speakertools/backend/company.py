"""A test's trials against all enrolled speakers, of whom the others show what is no one's own."""

from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.pairs import Pairs

COMPANY_PRIOR = 2  # speakers' worth of weight that the background has against the enrolled ones
_LEVELLING = 2  # so from half of the most


@dataclass(frozen=True)
class Trials:
    """One part's scores of some pairs."""

    scores: Floats  # (tests, enrolled)
    faults: Floats  # (2, tests, enrolled): their inflation and their strangeness
    # (enrolled): of each one's scores against the others. Without them, each counts as the only one enrolled.
    peer_sums: Floats | None = None


class Company:
    """The other enrolled speakers who have one part."""

    def __init__(self, part: int, trials: Trials, pairs: Pairs) -> None:
        self.present = pairs.sides(lambda side: side.seconds[:, part])[0] > 0
        self.count = 0 if trials.peer_sums is None else max(0, int(self.present.sum()) - 1)
        self.weight = self.count / (self.count + COMPANY_PRIOR)

    def of_others(self, values: Floats) -> Floats:
        """Each test's mean over them, times their weight."""
        if not self.count:
            return np.zeros(())
        return np.asarray(((values * self.present).sum(axis=1, keepdims=True) - values) / (self.count + COMPANY_PRIOR))

    def levelled(self, faults: Floats, slack: float = 0) -> Floats:
        """All who have much of a test's fault, or are within `slack` of it, get the most that any has.

        A clip shares most with its own speaker, so a penalty would otherwise hand it to the runner-up.
        """
        if not self.count:
            return faults
        raised = np.maximum(_LEVELLING * faults, np.maximum(0, faults) + slack)
        return np.asarray(np.minimum(raised, (faults * self.present).max(axis=1, keepdims=True)))

    def of_leader(self, values: Floats, ratios: Floats) -> Floats:
        """Each test's value for the speaker with its highest ratio."""
        if not self.count:
            return values
        return np.take_along_axis(values, np.where(self.present, ratios, -np.inf).argmax(axis=1)[:, None], axis=1)
