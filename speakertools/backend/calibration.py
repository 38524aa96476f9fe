"""From scores to log-likelihood ratios: a weighted sum of terms that say what a score is worth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.faults import FaultModel
from speakertools.backend.pairs import Pairs, products
from speakertools.features.acoustics import COLOURING, RUMBLE
from speakertools.features.bandwidth import FULL_BAND_HZ, TELEPHONE_BAND_HZ

# Each term is computed for each part of the embeddings.
TERMS = (
    "offset",
    "score",
    "shortness",  # the sum over both sides of 1 / sqrt(seconds)
    "shortness_squared",  # so that single words do not set the slope for sentences
    "score_by_shortness",
    "company",  # how far `others` and `peers` can be trusted: 0 with one speaker enrolled, toward 1 with many
    "score_by_company",
    "others",  # the test's mean score against the other enrolled speakers, times company
    "peers",  # this speaker's mean score against them, times company
    "others_excess",  # what `others` has above one cohort deviation
    "narrowness",  # that both sides share: 0 at the full band, and 1 on the telephone
    "lone_narrowness",  # that, less what the test shares with the other speakers too, where `others` shows its effect
    "narrowness_gap",  # between the sides
    "colouring",  # that both sides share: 0 for two places, and 1 for one place in a live room
    "lone_colouring",
    "comb",  # shared colouring past any room's, as one strong echo or a steady buzz leaves it
    "lone_comb",
    "inflation",  # of the score, by a fault that both sides share
    "lone_inflation",
    "inflation_excess",  # what it has well above that of the other speakers, and so is no error of its estimate
    "rumble",  # that both sides share. It hardly moves a voice from its speaker, but it makes two voices alike.
    "lone_rumble",
    "novelty",  # that both sides share
    "lone_novelty",
    "novelty_gap",  # what the test has beyond that. An odd enrolment earns nothing, or it would attract every test.
    "score_by_novelty",
    "score_by_novelty_gap",
    "lone_clarity",  # the test's, less as company grows. Any two voices from a studio score higher than usual.
)
_COMPANY_PRIOR = 2  # speakers' worth of weight that the background has against the enrolled ones
# In dB squared: from what few recordings of one close microphone share, to where a room raises scores no further.
_COLOURING_RANGE = (0.5, 3.0)
_CLARITY_RANGE = (0.5, 1.5)  # of novelty below the usual: from a common quiet room to the clearest that training had
_USUAL_INFLATION = 1.5  # that one clean session shows. It helps to tell the speaker, so only what is past it counts.
_EXCESS_FACTOR = 1.5  # times the other speakers' inflation, which its estimate for one more seldom passes
_GROSS_INFLATION_RANGE = (5.0, 8.0)  # past any room's. There two trainings' estimates can differ by half.
# From what one in ten clean sessions has, to what faults had that inflated a score far more than was estimated.
_STRANGENESS_RANGE = (0.65, 1.1)
_MOST_STRANGENESS, _OTHERS_STRANGENESS_SHARE = 2.0, 0.8  # so that names are still given where all share one fault
_LEVELLING = 2  # so from half of the most
_MOST_DOUBT = 0.95  # under 1, to keep the order
_DOUBTFUL_LOG_ODDS = -1.0  # of a name against a stranger
_TAIL_SLOPE = 0.5  # past the ratios that the training speakers could support. It is above 0, to keep the order.


def _held(values: Floats, bounds: tuple[float, ...]) -> Floats:
    return np.clip(values, bounds[0], bounds[1])


@dataclass(frozen=True)
class Trials:
    """One part's scores of some pairs."""

    scores: Floats  # (tests, enrolled)
    faults: Floats  # (2, tests, enrolled): their inflation and their strangeness
    # (enrolled): of each one's scores against the others. Without them, each counts as the only one enrolled.
    peer_sums: Floats | None = None


class _Company:
    """The other enrolled speakers who have one part."""

    def __init__(self, part: int, trials: Trials, pairs: Pairs) -> None:
        self.present = pairs.sides(lambda side: side.seconds[:, part])[0] > 0
        self.count = 0 if trials.peer_sums is None else max(0, int(self.present.sum()) - 1)
        self.weight = self.count / (self.count + _COMPANY_PRIOR)

    def of_others(self, values: Floats) -> Floats:
        """Each test's mean over them, times their weight."""
        if not self.count:
            return np.zeros(())
        return np.asarray(((values * self.present).sum(axis=1, keepdims=True) - values) / (self.count + _COMPANY_PRIOR))

    def levelled(self, faults: Floats) -> Floats:
        """All who have much of a test's fault get the most that any has.

        A clip shares most with its own speaker, so a penalty would otherwise hand it to the runner-up.
        """
        if not self.count:
            return faults
        return np.asarray(np.minimum(_LEVELLING * faults, (faults * self.present).max(axis=1, keepdims=True)))


def _doubt(trials: Trials, peers: _Company) -> Floats:
    """Nothing says what a match is worth under a strange or a gross fault. So it may lead, but gives no name."""
    inflation, strangeness = trials.faults[0], np.minimum(trials.faults[1], _MOST_STRANGENESS)
    lone_inflation = peers.levelled(inflation) - _EXCESS_FACTOR * peers.of_others(inflation)
    lone_strangeness = peers.levelled(strangeness) - _OTHERS_STRANGENESS_SHARE * peers.of_others(strangeness)
    gross = np.interp(lone_inflation, _GROSS_INFLATION_RANGE, (0, _MOST_DOUBT))
    return np.asarray(np.maximum(gross, np.interp(lone_strangeness, _STRANGENESS_RANGE, (0, _MOST_DOUBT))))


def shared_colouring(pairs: Pairs) -> Floats:
    """Covariances in dB squared. Near 0 for two places, and 2 to 6 for one live room."""
    enrolled, tests = pairs.enrolled.acoustics[:, COLOURING], pairs.tests.acoustics[:, COLOURING]
    return np.asarray(products(enrolled, tests, pairs.by_row) / tests.shape[1])


@dataclass(frozen=True)
class Calibration:
    weights: Floats  # (parts, TERMS)
    seconds_range: tuple[float, ...]  # lengths and novelty are held within what training saw
    novelty_range: tuple[float, ...]
    ratio_range: tuple[float, ...]  # log-likelihood ratios, outside which they grow more slowly
    fault_models: tuple[FaultModel, ...] = ()  # for each part, or none

    @property
    def needs_quality(self) -> bool:
        return self.seconds_range[0] < self.seconds_range[1] or len(self.weights) > 1

    def adjusted(self, changes: Mapping[str, float | tuple[float, ...]]) -> Self:
        """With these added to the weights of some terms, for all parts or for each."""
        weights = self.weights.copy()
        for term, change in changes.items():
            weights[:, TERMS.index(term)] += change
        return replace(self, weights=weights)

    def fault_vectors(self, acoustics: Floats) -> Floats:
        """(rows, parts, size), for `shared_faults`."""
        vectors = [model(acoustics) for model in self.fault_models]
        return np.stack(vectors, axis=1) if vectors else np.zeros((len(acoustics), len(self.weights), 0), np.float32)

    def terms(self, part: int, trials: Trials, pairs: Pairs) -> list[Floats | float]:
        """The value of each of TERMS."""
        peers = _Company(part, trials, pairs)
        scores, company, of_others = trials.scores * peers.present, peers.weight, peers.of_others
        shortness = np.add(*pairs.sides(lambda side: _held(side.seconds[:, part], self.seconds_range) ** -0.5))
        enrolled_narrowness, test_narrowness = pairs.sides(
            lambda side: np.interp(side.bandwidth, (TELEPHONE_BAND_HZ, FULL_BAND_HZ), (1, 0))
        )
        narrowness = np.minimum(enrolled_narrowness, test_narrowness)
        enrolled_novelty, test_novelty = pairs.sides(
            lambda side: _held(side.novelty[:, part], self.novelty_range) - self.novelty_range[0]
        )
        novelty = np.minimum(enrolled_novelty, test_novelty)
        novelty_gap = test_novelty - novelty
        clarity = np.interp(self.novelty_range[0] - pairs.tests.novelty[:, part, None], _CLARITY_RANGE, (0, 1))
        inflation = np.maximum(0, peers.levelled(trials.faults[0]) - _USUAL_INFLATION)
        ripple = shared_colouring(pairs)
        colouring = np.clip((ripple - _COLOURING_RANGE[0]) / np.ptp(_COLOURING_RANGE), 0, 1)
        comb = np.log(np.maximum(1, ripple / _COLOURING_RANGE[1]))
        rumble = np.minimum(*pairs.sides(lambda side: side.acoustics[:, RUMBLE]))
        others = of_others(scores)
        values: dict[str, Floats | float] = {
            "offset": 1,
            "score": scores,
            "shortness": shortness,
            "shortness_squared": shortness**2,
            "score_by_shortness": scores * shortness,
            "company": company,
            "score_by_company": scores * company,
            "others": others,
            "peers": 0 if trials.peer_sums is None else trials.peer_sums / (peers.count + _COMPANY_PRIOR),
            "others_excess": np.maximum(0, others - company),
            "narrowness": narrowness,
            "lone_narrowness": narrowness - of_others(narrowness),
            "narrowness_gap": abs(enrolled_narrowness - test_narrowness),
            "colouring": colouring,
            "lone_colouring": colouring - of_others(colouring),
            "comb": comb,
            "lone_comb": comb - of_others(comb),
            "inflation": inflation,
            "lone_inflation": inflation - of_others(inflation),
            "inflation_excess": np.maximum(0, inflation - _EXCESS_FACTOR * of_others(inflation)),
            "rumble": rumble,
            "lone_rumble": rumble - of_others(rumble),
            "novelty": novelty,
            "lone_novelty": novelty - of_others(novelty),
            "novelty_gap": novelty_gap,
            "score_by_novelty": scores * novelty,
            "score_by_novelty_gap": scores * novelty_gap,
            "lone_clarity": clarity * (1 - company),
        }
        return [values[term] for term in TERMS]

    def _of_part(self, part: int, trials: Trials, pairs: Pairs) -> Floats:
        terms = zip(self.weights[part], self.terms(part, trials, pairs), strict=True)
        ratios = sum(weight * term for weight, term in terms if weight)
        peers = _Company(part, trials, pairs)
        doubtful = np.log(1 + peers.count) + _DOUBTFUL_LOG_ODDS
        return np.asarray(ratios - _doubt(trials, peers) * np.maximum(0, ratios - doubtful))

    def log_ratios(self, trials: list[Trials], pairs: Pairs) -> Floats:
        """(tests, enrolled): how much likelier one speaker is than two."""
        shares = pairs.part_shares()
        muffled = pairs.wide_shares - shares[0]
        by_part = [
            self._of_part(part, each, pairs) if (shares[part] + muffled).any() else 0
            for part, each in enumerate(trials)
        ]
        ratios = sum(share * each for share, each in zip(shares, by_part, strict=True))
        # Where both sides are muffled, the wide band cannot make a match, but it still knows enough to break one.
        ratios = ratios + muffled * np.minimum(0, by_part[0] - by_part[-1])
        supported = _held(ratios, self.ratio_range)
        return np.asarray(supported + _TAIL_SLOPE * (ratios - supported))
