"""From scores to log-likelihood ratios: a weighted sum of terms that say what a score is worth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from speakertools.arrays import Floats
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
    "rumble",  # that both sides share. It hardly moves a voice from its speaker, but it makes two voices alike.
    "lone_rumble",
    "novelty",  # that both sides share
    "lone_novelty",
    "novelty_gap",  # what the test has beyond that. An odd enrolment earns nothing, or it would attract every test.
    "score_by_novelty",
    "score_by_novelty_gap",
)
_COMPANY_PRIOR = 2  # speakers' worth of weight that the background has against the enrolled ones
# In dB squared: from what few recordings of one close microphone share, to where a room raises scores no further.
_COLOURING_RANGE = (0.5, 3.0)
_TAIL_SLOPE = 0.5  # past the ratios that the training speakers could support. It is above 0, to keep the order.


def _held(values: Floats, bounds: tuple[float, ...]) -> Floats:
    return np.clip(values, bounds[0], bounds[1])


@dataclass(frozen=True)
class Trials:
    """One part's scores of some pairs."""

    scores: Floats  # (tests, enrolled)
    # (enrolled): of each one's scores against the others. Without them, each counts as the only one enrolled.
    peer_sums: Floats | None = None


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

    @classmethod
    def named(
        cls, weights: Mapping[str, float], seconds_range: tuple[float, ...], ratio_range: tuple[float, ...]
    ) -> Self:
        """For embeddings of one part."""
        return cls(np.array([[weights.get(term, 0) for term in TERMS]]), seconds_range, (0, 0), ratio_range)

    @property
    def needs_quality(self) -> bool:
        return self.seconds_range[0] < self.seconds_range[1] or len(self.weights) > 1

    def adjusted(self, changes: Mapping[str, float | tuple[float, ...]]) -> Self:
        """With these added to the weights of some terms, for all parts or for each."""
        weights = self.weights.copy()
        for term, change in changes.items():
            weights[:, TERMS.index(term)] += change
        return replace(self, weights=weights)

    def terms(self, part: int, trials: Trials, pairs: Pairs) -> list[Floats | float]:
        """The value of each of TERMS."""
        present = pairs.sides(lambda side: side.seconds[:, part])[0] > 0
        scores, count = trials.scores * present, 0 if trials.peer_sums is None else max(0, int(present.sum()) - 1)
        company = count / (count + _COMPANY_PRIOR)

        def of_others(values: Floats) -> Floats:
            """Each test's mean over the other speakers, times company."""
            if not count:
                return np.zeros(())
            return np.asarray(((values * present).sum(axis=1, keepdims=True) - values) / (count + _COMPANY_PRIOR))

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
        colouring = np.clip((shared_colouring(pairs) - _COLOURING_RANGE[0]) / np.ptp(_COLOURING_RANGE), 0, 1)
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
            "peers": 0 if trials.peer_sums is None else trials.peer_sums / (count + _COMPANY_PRIOR),
            "others_excess": np.maximum(0, others - company),
            "narrowness": narrowness,
            "lone_narrowness": narrowness - of_others(narrowness),
            "narrowness_gap": abs(enrolled_narrowness - test_narrowness),
            "colouring": colouring,
            "lone_colouring": colouring - of_others(colouring),
            "rumble": rumble,
            "lone_rumble": rumble - of_others(rumble),
            "novelty": novelty,
            "lone_novelty": novelty - of_others(novelty),
            "novelty_gap": novelty_gap,
            "score_by_novelty": scores * novelty,
            "score_by_novelty_gap": scores * novelty_gap,
        }
        return [values[term] for term in TERMS]

    def _of_part(self, part: int, trials: Trials, pairs: Pairs) -> Floats:
        terms = zip(self.weights[part], self.terms(part, trials, pairs), strict=True)
        return np.asarray(sum(weight * term for weight, term in terms if weight))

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
