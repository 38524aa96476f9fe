"""The in-set cohort: the enrolled speakers other than the one in question. What they all share is nobody's voice."""

from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Mask

PRIOR_SPEAKERS = 2  # the weight that the background has against the in-set cohort
_LEVELLING = 2  # a speaker who has half of the greatest channel bias is given all of it


@dataclass(frozen=True)
class Trials:
    """Some pairs, as one part of their embeddings has them. Each array is (tests, enrolled)."""

    scores: Floats  # normalised cosines
    bias: Floats  # how far a channel that both sides share raises the score
    out_of_domain: Floats  # how unlike all harmless channels both sides are, in the same way
    # (enrolled): the sum of each one's scores against the rest. Without it, each counts as the only one enrolled.
    in_set_sums: Floats | None = None

    def turned(self) -> "Trials":
        """With the tests enrolled, each alone."""
        return Trials(self.scores.T, self.bias.T, self.out_of_domain.T)


class InSetCohort:
    def __init__(self, trials: Trials, present: Mask) -> None:
        """`present` says which enrolled speakers have this part."""
        self.present = present
        self.count = 0 if trials.in_set_sums is None else max(0, int(present.sum()) - 1)
        self.weight = self.count / (self.count + PRIOR_SPEAKERS)

    def mean(self, values: Floats) -> Floats:
        """For each test and speaker, the mean over the rest of the speakers, times the cohort's weight."""
        if not self.count:
            return np.zeros(())
        return np.asarray(((values * self.present).sum(axis=1, keepdims=True) - values) / (self.count + PRIOR_SPEAKERS))

    def levelled(self, shared: Floats, slack: float = 0) -> Floats:
        """All who share much of a test's channel, or are within `slack` of that, get the most that any shares.

        A clip shares most with its own speaker, so a penalty would otherwise hand it to the runner-up.
        """
        if not self.count:
            return shared
        raised = np.maximum(_LEVELLING * shared, np.maximum(0, shared) + slack)
        return np.asarray(np.minimum(raised, (shared * self.present).max(axis=1, keepdims=True)))

    def of_leader(self, values: Floats, ratios: Floats) -> Floats:
        """Each test's value for the speaker with its highest ratio."""
        if not self.count:
            return values
        return np.take_along_axis(values, np.where(self.present, ratios, -np.inf).argmax(axis=1)[:, None], axis=1)
