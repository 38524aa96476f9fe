"""What a match is worth under a shared fault, whose effect is only estimated.

Doubt shrinks the evidence for a name. It adds none for `unknown`, as a lower score would.
"""

from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.company import Company, Trials

EXCESS_FACTOR = 1.5  # times the other speakers' inflation, which its estimate for one more seldom passes
_GROSS_INFLATION_RANGE = (5.0, 8.0)  # past any room's. There two trainings' estimates can differ by half.
# From what one in ten clean sessions has, to what faults had that inflated a score far more than was estimated.
_STRANGENESS_RANGE = (0.6, 0.95)
_MOST_STRANGENESS, _OTHERS_STRANGENESS_SHARE = 2.0, 0.8  # so that names are still given where all share one fault
_MOST_DOUBT = 0.97  # under 1, to keep the order
_DOUBTFUL_LOG_ODDS = -1.0  # of a name against a stranger, to which ratios are drawn


def _shrunk(ratios: Floats, share: Floats, peers: Company) -> Floats:
    return np.asarray(ratios - share * np.maximum(0, ratios - np.log(1 + peers.count) - _DOUBTFUL_LOG_ODDS))


def doubted(ratios: Floats, trials: Trials, peers: Company) -> Floats:
    """Nothing says what a match is worth under a strange or a gross fault. So it may lead, but gives no name."""
    inflation, strangeness = trials.faults[0], np.minimum(trials.faults[1], _MOST_STRANGENESS)
    lone_inflation = peers.levelled(inflation) - EXCESS_FACTOR * peers.of_others(inflation)
    lone_strangeness = peers.levelled(strangeness) - _OTHERS_STRANGENESS_SHARE * peers.of_others(strangeness)
    gross = np.interp(lone_inflation, _GROSS_INFLATION_RANGE, (0, _MOST_DOUBT))
    strange = np.interp(lone_strangeness, _STRANGENESS_RANGE, (0, _MOST_DOUBT))
    return _shrunk(ratios, np.maximum(gross, strange), peers)


@dataclass(frozen=True)
class Caution:
    """A milder fault also blurs voices, and a new one raises scores more than is estimated. So a name takes more.

    All of a test's ratios shrink alike, by the inflation of its best match, so their order stays.
    """

    start: float  # the inflation from which it grows
    end: float
    most: float  # the share of the evidence that is then taken
    others_share: float = 0  # of the other speakers' inflation, that is taken off first

    def __call__(self, ratios: Floats, trials: Trials, peers: Company) -> Floats:
        inflation = peers.of_leader(trials.faults[0] - self.others_share * peers.of_others(trials.faults[0]), ratios)
        return _shrunk(ratios, np.interp(inflation, (self.start, self.end), (0, self.most)), peers)
