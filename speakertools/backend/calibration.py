"""From scores to log-likelihood ratios: a weighted sum of terms that say what a score is worth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.company import COMPANY_PRIOR, Company, Trials
from speakertools.backend.doubt import EXCESS_FACTOR, Caution, doubted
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
    "steadiness",  # from 0 to 1. Longer speech gives a less noisy vector, which spreads strangers' scores too.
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
    "score_by_inflation",  # that of the best match, which keeps the order. A fault also blurs voices.
    "rumble",  # that both sides share. It hardly moves a voice from its speaker, but it makes two voices alike.
    "lone_rumble",
    "novelty",  # that both sides share
    "lone_novelty",
    "novelty_gap",  # what the test has beyond that. An odd enrolment earns nothing, or it would attract every test.
    "score_by_novelty",
    "score_by_novelty_gap",
    "lone_clarity",  # the test's, less as company grows. Any two voices from a studio score higher than usual.
)
# In dB squared: from what few recordings of one close microphone share, to where a room raises scores no further.
_COLOURING_RANGE = (0.5, 3.0)
_CLARITY_RANGE = (0.5, 1.5)  # of novelty below the usual: from a common quiet room to the clearest that training had
_USUAL_INFLATION = 1.5  # that one clean session shows. It helps to tell the speaker, so only what is past it counts.
_INFLATION_SLACK = 2.5  # that a clean clip can seem to share with its own speaker, and with no other
_MOST_BLUR_INFLATION = 3  # up to which a score's weight falls. Past it, `doubted` and the cautions take over.
_HALF_NOISE_SECONDS = 8  # of speech, at which half of a vector is taken to be noise. A guess; no other was tried.
_TAIL_SLOPE = 0.5  # past the ratios that the training speakers could support. It is above 0, to keep the order.


def _held(values: Floats, bounds: tuple[float, ...]) -> Floats:
    return np.clip(values, bounds[0], bounds[1])


def _steadiness(seconds: Floats) -> Floats:
    """A vector's cosine with that of endless speech, if its noise has a variance that falls as 1 / seconds."""
    return np.sqrt(seconds / (seconds + _HALF_NOISE_SECONDS))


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
    cautions: tuple[Caution, ...] = ()  # likewise

    @property
    def needs_quality(self) -> bool:
        return self.seconds_range[0] < self.seconds_range[1] or len(self.weights) > 1

    def adjusted(self, changes: Mapping[str, float | tuple[float, ...]]) -> Self:
        """With these added to the weights of some terms, for all parts or for each."""
        weights = self.weights.copy()
        for term, change in changes.items():
            weights[:, TERMS.index(term)] += change
        return replace(self, weights=weights)

    def fault_vectors(self, acoustics: Floats, directions: list[Floats]) -> Floats:
        """(rows, parts, size), for `shared_faults`."""
        vectors = [model(acoustics, part) for model, part in zip(self.fault_models, directions, strict=False)]
        return np.stack(vectors, axis=1) if vectors else np.zeros((len(acoustics), len(self.weights), 0), np.float32)

    def terms(self, part: int, trials: Trials, pairs: Pairs, peers: Company) -> list[Floats | float]:
        """The value of each of TERMS."""
        scores, company, of_others = trials.scores * peers.present, peers.weight, peers.of_others
        shortness = np.add(*pairs.sides(lambda side: _held(side.seconds[:, part], self.seconds_range) ** -0.5))
        steadiness = np.multiply(
            *pairs.sides(lambda side: _steadiness(side.seconds[:, part].clip(self.seconds_range[0])))
        )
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
        inflation = np.maximum(0, peers.levelled(trials.faults[0], _INFLATION_SLACK) - _USUAL_INFLATION)
        others_inflation = of_others(np.maximum(0, peers.levelled(trials.faults[0]) - _USUAL_INFLATION))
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
            "steadiness": steadiness,
            "company": company,
            "score_by_company": scores * company,
            "others": others,
            "peers": 0 if trials.peer_sums is None else trials.peer_sums / (peers.count + COMPANY_PRIOR),
            "others_excess": np.maximum(0, others - company),
            "narrowness": narrowness,
            "lone_narrowness": narrowness - of_others(narrowness),
            "narrowness_gap": abs(enrolled_narrowness - test_narrowness),
            "colouring": colouring,
            "lone_colouring": colouring - of_others(colouring),
            "comb": comb,
            "lone_comb": comb - of_others(comb),
            "inflation": inflation,
            "lone_inflation": inflation - others_inflation,
            "inflation_excess": np.maximum(0, inflation - EXCESS_FACTOR * others_inflation),
            "score_by_inflation": scores * peers.of_leader(trials.faults[0].clip(0, _MOST_BLUR_INFLATION), scores),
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
        peers = Company(part, trials, pairs)
        terms = zip(self.weights[part], self.terms(part, trials, pairs, peers), strict=True)
        ratios = sum(weight * term for weight, term in terms if weight)
        ratios = doubted(np.asarray(ratios), trials, peers)
        return self.cautions[part](ratios, trials, peers) if self.cautions else ratios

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
