"""From scores to log-likelihood ratios: a weighted sum of terms that say what a score is worth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from speakertools.arrays import Floats
from speakertools.encoders.embeddings import Embeddings, part_shares
from speakertools.features.bandwidth import FULL_BAND_HZ, TELEPHONE_BAND_HZ

# Each term is computed for each part of the embeddings.
TERMS = (
    "offset",
    "score",
    "shortness",  # the sum over both sides of 1 / sqrt(seconds)
    "shortness_squared",  # so that single words do not set the slope for sentences
    "score_by_shortness",
    "company",  # how far the next two can be trusted: 0 with one speaker enrolled, and toward 1 with many
    "score_by_company",
    "others",  # the test's mean score against the other enrolled speakers, times company
    "peers",  # this speaker's mean score against them, times company
    "others_excess",  # what `others` has above one cohort deviation
    "narrowness",  # that both sides share: 0 at the full band, and 1 on the telephone
    "lone_narrowness",  # that, less what the test shares with the other speakers too, where `others` shows its effect
    "narrowness_gap",  # between the sides
    "novelty",  # that both sides share
    "lone_novelty",
    "novelty_gap",
    "score_by_novelty",
    "score_by_novelty_gap",
)
_COMPANY_PRIOR = 2  # speakers' worth of weight that the background has against the enrolled ones
_TAIL_SLOPE = 0.5  # past the ratios that the training speakers could support. It is above 0, to keep the order.


def _held(values: Floats, bounds: tuple[float, ...]) -> Floats:
    return np.clip(values, bounds[0], bounds[1])


@dataclass(frozen=True)
class Trials:
    """One part's scores of some tests against all enrolled speakers."""

    scores: Floats  # (tests, enrolled)
    peer_sums: Floats  # (enrolled): of each one's scores against the others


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

    def lowered(self, margins: tuple[float, ...]) -> Self:
        """Each part's log-likelihood ratios, by that much."""
        return replace(self, weights=self.weights - np.outer(margins, np.array(TERMS) == "offset"))

    def terms(self, part: int, trials: Trials, enrolled: Embeddings, tests: Embeddings) -> Floats:
        """(tests, enrolled, TERMS)."""
        present = enrolled.seconds[:, part] > 0
        scores, count = trials.scores * present, max(0, present.sum() - 1)
        company = count / (count + _COMPANY_PRIOR)

        def of_others(values: Floats) -> Floats:
            """Each test's mean over the other speakers, times company."""
            return np.asarray(((values * present).sum(axis=1, keepdims=True) - values) / (count + _COMPANY_PRIOR))

        def both(enrolled_values: Floats, test_values: Floats) -> tuple[Floats, Floats]:
            return np.minimum(enrolled_values, test_values[:, None]), abs(enrolled_values - test_values[:, None])

        shortness = np.add.outer(
            *(_held(side.seconds[:, part], self.seconds_range) ** -0.5 for side in (tests, enrolled))
        )
        lost_hertz = (
            FULL_BAND_HZ - np.clip(side.bandwidth, TELEPHONE_BAND_HZ, FULL_BAND_HZ) for side in (enrolled, tests)
        )
        narrowness, narrowness_gap = both(*(hertz / (FULL_BAND_HZ - TELEPHONE_BAND_HZ) for hertz in lost_hertz))
        novelty, novelty_gap = both(
            *(_held(side.novelty[:, part], self.novelty_range) - self.novelty_range[0] for side in (enrolled, tests))
        )
        others = of_others(scores)
        values = {
            "offset": 1,
            "score": scores,
            "shortness": shortness,
            "shortness_squared": shortness**2,
            "score_by_shortness": scores * shortness,
            "company": company,
            "score_by_company": scores * company,
            "others": others,
            "peers": trials.peer_sums / (count + _COMPANY_PRIOR),
            "others_excess": np.maximum(0, others - company),
            "narrowness": narrowness,
            "lone_narrowness": narrowness - of_others(narrowness),
            "narrowness_gap": narrowness_gap,
            "novelty": novelty,
            "lone_novelty": novelty - of_others(novelty),
            "novelty_gap": novelty_gap,
            "score_by_novelty": scores * novelty,
            "score_by_novelty_gap": scores * novelty_gap,
        }
        return np.stack(np.broadcast_arrays(*(values[term] for term in TERMS)), axis=-1)

    def log_ratios(self, trials: list[Trials], enrolled: Embeddings, tests: Embeddings) -> Floats:
        """(tests, enrolled): how much likelier one speaker is than two."""
        ratios = np.zeros((len(tests), len(enrolled)))
        for part, (each, shares) in enumerate(zip(trials, part_shares(enrolled, tests), strict=True)):
            if shares.any():
                ratios += shares * (self.terms(part, each, enrolled, tests) @ self.weights[part])
        supported = _held(ratios, self.ratio_range)
        return np.asarray(supported + _TAIL_SLOPE * (ratios - supported))
