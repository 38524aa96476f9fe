"""From scores to log-likelihood ratios: a weighted sum of terms, which docs/default-system.md explains."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.channel.measures import COLOURING, RUMBLE
from speakertools.backend.channel.shrinkage import EXCESS_FACTOR
from speakertools.backend.in_set import PRIOR_SPEAKERS, InSetCohort, Trials
from speakertools.backend.pairs import Pairs
from speakertools.features.bandwidth import FULL_BAND_HZ, TELEPHONE_BAND_HZ
from speakertools.transforms.vector import products

# Each term is computed for each part of the embeddings. A lone term is the plain one less its in-set cohort's mean.
TERMS = (
    *("offset", "score"),
    *("shortness", "shortness_squared", "score_by_shortness", "steadiness"),
    *("in_set", "score_by_in_set", "test_in_set", "speaker_in_set", "test_in_set_excess"),
    *("narrowness", "lone_narrowness", "narrowness_gap"),
    *("colouring", "lone_colouring", "comb", "lone_comb"),
    *("bias", "lone_bias", "bias_excess", "score_by_bias"),
    *("rumble", "lone_rumble"),
    *(
        "out_of_domain",
        "lone_out_of_domain",
        "out_of_domain_gap",
        "score_by_out_of_domain",
        "score_by_out_of_domain_gap",
    ),
    "lone_clarity",
)
Range = tuple[float, float]
Terms = dict[str, Floats | float]
# In dB squared: from what few recordings of one close microphone share, to where a room raises scores no further.
_COLOURING_RANGE = (0.5, 3.0)
_CLARITY_RANGE = (0.5, 1.5)  # of the out-of-domain score below the usual: from a quiet room to training's clearest
_USUAL_BIAS = 1.5  # that one clean session shows. It helps to tell the speaker, so only what is past it counts.
_BIAS_SLACK = 2.5  # that a clean clip can seem to share with its own speaker, and with no other
_MOST_BLURRING_BIAS = 3  # up to which a score's weight falls. Past it, shrinkage takes over.
_HALF_NOISE_SECONDS = 8  # of speech, at which half of a vector is taken to be noise. A guess; no other was tried.
_TAIL_SLOPE = 0.5  # past the ratios that the training speakers could support. It is above 0, to keep the order.


def _length_terms(scores: Floats, seconds: tuple[Floats, Floats], bounds: Range) -> Terms:
    """A vector's noise has a variance that falls as 1 / seconds. Longer speech also spreads strangers' scores."""
    shortness = np.add(*(np.clip(each, *bounds) ** -0.5 for each in seconds))
    lengths = (each.clip(bounds[0]) for each in seconds)
    return {
        "shortness": shortness,
        "shortness_squared": shortness**2,  # so that single words do not set the slope for sentences
        "score_by_shortness": scores * shortness,
        "steadiness": np.multiply(*(np.sqrt(each / (each + _HALF_NOISE_SECONDS)) for each in lengths)),
    }


def _in_set_terms(scores: Floats, trials: Trials, cohort: InSetCohort) -> Terms:
    """What the test, or the speaker, scores against everyone else who is enrolled."""
    of_test = cohort.mean(scores)
    return {
        "in_set": cohort.weight,
        "score_by_in_set": scores * cohort.weight,
        "test_in_set": of_test,
        "speaker_in_set": 0 if trials.in_set_sums is None else trials.in_set_sums / (cohort.count + PRIOR_SPEAKERS),
        "test_in_set_excess": np.maximum(0, of_test - cohort.weight),  # what it has above one deviation
    }


def _measured_terms(pairs: Pairs, cohort: InSetCohort) -> Terms:
    """What both sides' channels share. Where the whole cohort shares it too, `test_in_set` shows its effect."""
    narrowness = pairs.sides(lambda side: np.interp(side.bandwidth, (TELEPHONE_BAND_HZ, FULL_BAND_HZ), (1, 0)))
    colourings = pairs.enrolled.acoustics[:, COLOURING], pairs.tests.acoustics[:, COLOURING]
    # 0 for two places, 2 to 6 for a live room.
    covariance = products(*colourings, pairs.by_row) / colourings[0].shape[1]
    shared = {
        "narrowness": np.minimum(*narrowness),
        "colouring": np.clip((covariance - _COLOURING_RANGE[0]) / np.ptp(_COLOURING_RANGE), 0, 1),
        "comb": np.log(
            np.maximum(1, covariance / _COLOURING_RANGE[1])
        ),  # as one strong echo or a steady buzz leaves it
        "rumble": np.minimum(*pairs.sides(lambda side: side.acoustics[:, RUMBLE])),
    }
    lone = {f"lone_{name}": values - cohort.mean(values) for name, values in shared.items()}
    return {**shared, **lone, "narrowness_gap": abs(np.subtract(*narrowness))}


def _bias_terms(scores: Floats, trials: Trials, cohort: InSetCohort) -> Terms:
    bias = np.maximum(0, cohort.levelled(trials.bias, _BIAS_SLACK) - _USUAL_BIAS)
    of_cohort = cohort.mean(np.maximum(0, cohort.levelled(trials.bias) - _USUAL_BIAS))
    return {
        "bias": bias,
        "lone_bias": bias - of_cohort,
        "bias_excess": np.maximum(0, bias - EXCESS_FACTOR * of_cohort),  # which is no error of its estimate
        # A bad channel also blurs voices. The best match's bias serves for all speakers, which keeps their order.
        "score_by_bias": scores * cohort.of_leader(trials.bias.clip(0, _MOST_BLURRING_BIAS), scores),
    }


def _out_of_domain_terms(scores: Floats, sides: tuple[Floats, Floats], bounds: Range, cohort: InSetCohort) -> Terms:
    """Of the encoder's own out-of-domain scores."""
    enrolled, test = (np.clip(each, *bounds) - bounds[0] for each in sides)
    shared = np.minimum(enrolled, test)
    gap = test - shared  # an odd enrolment earns nothing, or it would attract every test
    return {
        "out_of_domain": shared,
        "lone_out_of_domain": shared - cohort.mean(shared),
        "out_of_domain_gap": gap,
        "score_by_out_of_domain": scores * shared,
        "score_by_out_of_domain_gap": scores * gap,
        # Any two voices from a studio score higher than usual, which only other enrolled speakers would show.
        "lone_clarity": np.interp(bounds[0] - sides[1], _CLARITY_RANGE, (0, 1)) * (1 - cohort.weight),
    }


@dataclass(frozen=True)
class Calibration:
    weights: Floats  # (parts, TERMS)
    seconds_range: Range  # lengths and out-of-domain scores are held within what training saw
    out_of_domain_range: Range
    ratio_range: Range  # log-likelihood ratios, outside which they grow more slowly

    @property
    def needs_quality(self) -> bool:
        return self.seconds_range[0] < self.seconds_range[1] or len(self.weights) > 1

    def adjusted(self, changes: Mapping[str, float | tuple[float, ...]]) -> Self:
        """With these added to the weights of some terms, for all parts or for each."""
        weights = self.weights.copy()
        for term, change in changes.items():
            weights[:, TERMS.index(term)] += change
        return replace(self, weights=weights)

    def terms(self, part: int, trials: Trials, pairs: Pairs, cohort: InSetCohort) -> list[Floats | float]:
        """The value of each of TERMS."""
        scores = trials.scores * cohort.present
        seconds = pairs.sides(lambda side: side.seconds[:, part])
        out_of_domain = pairs.sides(lambda side: side.out_of_domain[:, part])
        values: Terms = {"offset": 1, "score": scores}
        values |= _length_terms(scores, seconds, self.seconds_range) | _in_set_terms(scores, trials, cohort)
        values |= _measured_terms(pairs, cohort) | _bias_terms(scores, trials, cohort)
        values |= _out_of_domain_terms(scores, out_of_domain, self.out_of_domain_range, cohort)
        return [values[term] for term in TERMS]

    def log_ratios(self, part: int, trials: Trials, pairs: Pairs, cohort: InSetCohort) -> Floats:
        """(tests, enrolled): how much likelier one speaker is than two, by this part alone."""
        terms = zip(self.weights[part], self.terms(part, trials, pairs, cohort), strict=True)
        return np.asarray(sum(weight * term for weight, term in terms if weight))

    def bounded(self, ratios: Floats) -> Floats:
        supported = np.clip(ratios, *self.ratio_range)
        return np.asarray(supported + _TAIL_SLOPE * (ratios - supported))
