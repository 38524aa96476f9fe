"""Fit a back end on background speakers, by playing through many small identification tasks."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.backend.calibration import TERMS, Calibration
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.embeddings import Embeddings
from speakertools.errors import InputError
from speakertools.evaluation.fusion import train_fusion
from speakertools.models.scoring import members_by_label
from speakertools.training.episodes import IMPOSTOR, OTHER_SESSION, Labels, Outcomes, play

MIN_SPEAKERS = 10
_EPISODES = 3000
_TARGET_PRIOR = 0.05  # where the fit is best: about one true speaker among those that a test is compared with
_PENALTY = 1e-6  # on squared weights of standardised terms, with many speakers; few speakers get more
_MAX_COHORT, _COHORT_TOP_SHARE, _MIN_COHORT_TOP = 2000, 0.2, 20
_SECONDS_PERCENTILES, _OUT_OF_DOMAIN_PERCENTILE = (1, 99), 95  # past these, the terms are not extrapolated
# Of speech as it was recorded. Below this, the score tells more of the voice than of its conditions.
_USUAL_OUT_OF_DOMAIN_PERCENTILE = 75
_MAX_CALIBRATION_ROWS = 20_000
_FEW_TRIALS = 100  # of one kind, which then count for less than the other kind
_OTHER_SESSION_WEIGHT = 2  # of its target trials against those within one, since people mostly test on another day
_MANY_SPEAKERS = 50
_BAND_SPREAD_HZ = 2000  # half of what the telephone lacks
PLAIN_TERMS = ("offset", "score", "shortness", "score_by_shortness", "in_set", "test_in_set", "speaker_in_set")
CURVE_TERMS = ("shortness_squared", "score_by_in_set")  # which need many speakers
LENGTH_TERMS = ("steadiness",)  # which needs known lengths
BAND_TERMS = ("narrowness", "lone_narrowness", "narrowness_gap")
CHANNEL_TERMS = tuple(term for term in TERMS if term.endswith(("colouring", "comb")) or "bias" in term)
RUMBLE_TERMS = ("rumble", "lone_rumble")
OUT_OF_DOMAIN_TERMS = tuple(term for term in TERMS if "out_of_domain" in term)


def _ratio_range(labels: Labels) -> tuple[float, float]:
    """A ratio is supported up to about the number of pairs of speakers, and down to one in their number."""
    count = len(np.unique(labels.speakers))
    return -float(np.log(count)), float(np.log(count * (count - 1) / 2))


def _unfitted(embeddings: Embeddings, labels: Labels) -> Calibration:
    present = embeddings.seconds > 0
    seconds_range = tuple(np.percentile(embeddings.seconds[present], _SECONDS_PERCENTILES).tolist())
    usual = np.percentile(
        embeddings.out_of_domain[present & (labels.conditions == 0)[:, None]], _USUAL_OUT_OF_DOMAIN_PERCENTILE
    )
    out_of_domain_range = (
        float(usual),
        float(max(usual, np.percentile(embeddings.out_of_domain[present], _OUT_OF_DOMAIN_PERCENTILE))),
    )
    weights = np.zeros((len(embeddings.part_sizes), len(TERMS)))
    return Calibration(weights, seconds_range, out_of_domain_range, _ratio_range(labels))


def _weights(outcomes: Outcomes, terms: Collection[str], penalty: float) -> Floats:
    """(parts, TERMS), by logistic regression."""
    kinds, is_target = outcomes.kinds, outcomes.kinds != IMPOSTOR
    # Small sets have fewer impostor trials, and another session has fewer target trials. Neither must count less.
    of_targets = np.where(kinds == OTHER_SESSION, _OTHER_SESSION_WEIGHT, 1) / (np.bincount(kinds)[kinds] + _FEW_TRIALS)
    importance = np.where(is_target, of_targets, 1 / np.maximum(1, outcomes.enrolled_counts - 0.5))
    used, weights = [TERMS.index(term) for term in terms if term != "offset"], np.zeros(outcomes.terms.shape[1:])
    for part, shares in enumerate(outcomes.shares.T):
        rows = np.flatnonzero(shares)
        if len(set(is_target[rows])) == 2:
            inputs = outcomes.terms[rows, part][:, used].astype(float)
            fitted = train_fusion(inputs, is_target[rows], _TARGET_PRIOR, (importance * shares)[rows], penalty)
            weights[part, [*used, TERMS.index("offset")]] = fitted
    return weights


def fit_calibration(
    backend: CosineBackend,
    embeddings: Embeddings,
    labels: Labels,
    terms: Collection[str],
    rng: "np.random.Generator",
    in_cohort: list[Mask] | None = None,
    episodes: int = _EPISODES,
) -> Calibration:
    """`in_cohort` says, for each part, which of the cohort's members are each row's own speaker."""
    unfitted = _unfitted(embeddings, labels)
    outcomes = play(backend, unfitted, embeddings, labels, episodes, rng, in_cohort)
    penalty = _PENALTY * max(1, _MANY_SPEAKERS / len(np.unique(labels.speakers))) ** 3
    return replace(unfitted, weights=_weights(outcomes, terms, penalty))


def train_backend(
    name: str, embeddings: Embeddings, speakers: Ints, sessions: Ints, rng: "np.random.Generator"
) -> CosineBackend:
    """A mean, a cohort and a calibration, all from a user's own speakers."""
    if (repeated := int((np.bincount(speakers) > 1).sum())) < MIN_SPEAKERS:
        raise InputError(f"{repeated} speakers have two recordings or more, and {MIN_SPEAKERS} are needed; give more")
    # Speakers take turns, so that a limit keeps as many of them as it can.
    turns = np.zeros(len(speakers), int)
    for _, rows in members_by_label(speakers):
        turns[rng.permutation(rows)] = np.arange(len(rows))
    order = np.lexsort((rng.random(len(speakers)), turns))
    present = embeddings.seconds > 0
    sums = sum(np.hstack(block.parts()).sum(axis=0, dtype=float) for block in CosineBackend().blocks(embeddings))
    backend = CosineBackend(
        name, (sums / np.maximum(1, present.sum(axis=0)).repeat(embeddings.part_sizes)).astype(np.float32)
    )
    members = [order[present[order, part]][:_MAX_COHORT] for part in range(len(embeddings.part_sizes))]
    fewest = min(len(rows) - np.bincount(speakers[rows], minlength=1).max() for rows in members)
    if fewest >= _MIN_COHORT_TOP:
        cohorts = tuple(backend.directions(embeddings[rows])[part] for part, rows in enumerate(members))
        backend = replace(backend, cohorts=cohorts, cohort_top=max(_MIN_COHORT_TOP, int(_COHORT_TOP_SHARE * fewest)))
    # Calibration needs several recordings of each, so its limit keeps whole speakers, in a random order.
    by_speaker = np.argsort(rng.random(speakers.max() + 1)[speakers], kind="stable")
    rows = np.flatnonzero(np.isin(speakers, speakers[by_speaker[:_MAX_CALIBRATION_ROWS]]))
    rows = rows[np.argsort(turns[rows], kind="stable")][:_MAX_CALIBRATION_ROWS]
    none = np.zeros(len(rows), int)
    labels = Labels(speakers[rows], sessions[rows], np.arange(len(rows)), none, none)
    in_cohort = [speakers[rows, None] == speakers[each] for each in members]
    has_both_bands = np.subtract(*np.percentile(embeddings.bandwidth, [90, 10])) > _BAND_SPREAD_HZ
    terms = [*PLAIN_TERMS, *BAND_TERMS * bool(has_both_bands and len(embeddings.part_sizes) == 1)]
    terms += CURVE_TERMS * (len(set(labels.speakers)) >= _MANY_SPEAKERS)
    terms += LENGTH_TERMS * bool(np.ptp(embeddings.seconds[present]))
    calibration = fit_calibration(backend, embeddings[rows], labels, terms, rng, in_cohort)
    if calibration.weights[:, TERMS.index("score")].sum() <= 0:
        raise InputError("the vectors do not tell these speakers apart; check that utt2spk belongs to them")
    return replace(backend, calibration=calibration)
