"""Which tests meet which enrolled rows, and which band decides between them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.embeddings import Embeddings
from speakertools.backend.in_set import InSetCohort, Trials
from speakertools.features.bandwidth import FILLED_BAND_HZ


@dataclass(frozen=True)
class Pairs:
    """Every test against every enrolled row or, `by_row`, against its own only. All results broadcast to that."""

    enrolled: Embeddings
    tests: Embeddings
    by_row: bool = False

    def spread(self, enrolled: Floats, tests: Floats) -> tuple[Floats, Floats]:
        """Each side's values, on the axes that it has in a matrix of scores."""
        return enrolled[:, None] if self.by_row else enrolled[None], tests[:, None]

    def sides(self, measure: Callable[[Embeddings], Floats]) -> tuple[Floats, Floats]:
        return self.spread(measure(self.enrolled), measure(self.tests))

    def cohort(self, part: int, trials: Trials) -> InSetCohort:
        return InSetCohort(trials, self.sides(lambda side: side.seconds[:, part])[0] > 0)

    @property
    def wide_shares(self) -> Floats:
        return np.asarray(np.multiply(*self.sides(lambda side: side.wide_shares)))

    def part_shares(self) -> list[Floats]:
        """For each part, how much of a trial it decides alone.

        That is the wider band, unless one side has little speech in it, or both sides leave its top empty. A shared
        empty band would count as a match.
        """
        if len(self.enrolled.part_sizes) == 1:
            return [np.ones_like(self.wide_shares)]
        filled = np.maximum(*self.sides(lambda side: np.interp(side.bandwidth, FILLED_BAND_HZ, (0, 1))))
        return [wide := self.wide_shares * filled, 1 - wide]

    def fused(self, ratios_of: Callable[[int], Floats]) -> Floats:
        """One log-likelihood ratio from those of the parts. A part that decides nothing is not asked."""
        shares = self.part_shares()
        muffled = self.wide_shares - shares[0]
        by_part = [ratios_of(part) if (share + muffled).any() else 0 for part, share in enumerate(shares)]
        ratios = sum(share * each for share, each in zip(shares, by_part, strict=True))
        # Where both sides are muffled, the wide band cannot make a match, but it still knows enough to break one.
        return np.asarray(ratios + muffled * np.minimum(0, by_part[0] - by_part[-1]))
