"""Fit a back end on background speakers, by playing through many small identification tasks."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.backend.calibration import TERMS, Calibration
from speakertools.backend.company import Trials
from speakertools.backend.cosine import CosineBackend, neutral_statistics
from speakertools.backend.faults import FaultModel, shared_faults
from speakertools.backend.pairs import Pairs
from speakertools.encoders.embeddings import Embeddings
from speakertools.errors import InputError
from speakertools.evaluation.fusion import train_fusion
from speakertools.evaluation.normalisation import symmetric_norm
from speakertools.models.scoring import members_by_label

MIN_SPEAKERS = 10
_EPISODES, _TESTS_PER_EPISODE = 3000, 24
_ENROLLED_COUNTS = (1, 1, 2, 3, 5, 10, 20)
_SEVERAL_RECORDINGS_SHARE = 0.2  # of episodes, in which speakers enrol on two
_TARGET_PRIOR = 0.05  # where the fit is best: about one true speaker among those that a test is compared with
_PENALTY = 1e-6  # on squared weights of standardised terms, with many speakers; few speakers get more
_MAX_COHORT, _COHORT_TOP_SHARE, _MIN_COHORT_TOP = 2000, 0.2, 20
_SECONDS_PERCENTILES, _NOVELTY_PERCENTILE = (1, 99), 95  # past these, the terms are not extrapolated
# Of speech as it was recorded. Below this, novelty tells more of the voice than of its conditions.
_USUAL_NOVELTY_PERCENTILE = 75
_MAX_CALIBRATION_ROWS = 20_000
_FEW_TRIALS = 100  # of one kind, which then count for less than the other kind
_MANY_SPEAKERS = 50
_BAND_SPREAD_HZ = 2000  # half of what the telephone lacks
_OTHER_TRIALS_SHARE = 0.05
PLAIN_TERMS = ("offset", "score", "shortness", "score_by_shortness", "company", "others", "peers")
CURVE_TERMS = ("shortness_squared", "score_by_company")  # which need many speakers
BAND_TERMS = ("narrowness", "lone_narrowness", "narrowness_gap")
FAULT_TERMS = ("colouring", "lone_colouring", "comb", "lone_comb", "inflation", "lone_inflation", "inflation_excess")
RUMBLE_TERMS = ("rumble", "lone_rumble")
NOVELTY_TERMS = ("novelty", "lone_novelty", "novelty_gap", "score_by_novelty", "score_by_novelty_gap")


@dataclass(frozen=True)
class Labels:
    """One number for each row of some embeddings."""

    speakers: Ints
    sessions: Ints
    excerpts: Ints  # rows with one number were made of the same speech, so they are never compared
    conditions: Ints  # rows with one number share a room, a noise or a codec; 0 is the speech as it was recorded
    sources: Ints  # corpora. Impostors come from the speaker's own, since those of another are too easy.


def _episodes(labels: Labels, total: int, rng: "np.random.Generator") -> Iterator[tuple[list[Ints], Ints]]:
    """Each enrolled speaker's rows, and the tests' rows.

    The tests share a condition. The speakers enrol all under it, all as recorded, or in a mix with others.
    """
    own = dict(members_by_label(labels.speakers))
    places = dict(members_by_label(labels.conditions * (labels.sources.max() + 1) + labels.sources))
    plain = np.flatnonzero(labels.conditions == 0)
    for _ in range(total):
        anchor = rng.choice(plain) if rng.random() < 0.3 else rng.integers(len(labels.speakers))
        condition = labels.conditions[anchor]
        rows = places[condition * (labels.sources.max() + 1) + labels.sources[anchor]]
        speakers = rng.permutation(np.unique(labels.speakers[rows]))[: rng.choice(_ENROLLED_COUNTS)]
        chances = [(1, 0, 0), (0, 1, 0), (0.25, 0.55, 0.2)][rng.integers(3)]
        count, enrolled = 1 + (rng.random() < _SEVERAL_RECORDINGS_SHARE), []
        for speaker in speakers.tolist():
            kinds = labels.conditions[own[speaker]]
            choices = [
                own[speaker][mask] if mask.any() else own[speaker]
                for mask in (kinds == condition, kinds == 0, kinds >= 0)
            ]
            enrolled.append(np.unique([rng.choice(choices[way]) for way in rng.choice(3, count, p=chances)]))
        free = rows[~np.isin(labels.excerpts[rows], labels.excerpts[np.concatenate(enrolled)])]
        is_known = np.isin(labels.speakers[free], speakers)
        yield (
            enrolled,
            np.concatenate([rng.permutation(free[side])[: _TESTS_PER_EPISODE // 2] for side in (is_known, ~is_known)]),
        )


class _Scores:
    """S-normed scores between the means of any rows, from the rows' cosines with each other and with the cohort."""

    def __init__(
        self,
        backend: CosineBackend,
        embeddings: Embeddings,
        in_cohort: list[Mask] | None,
        fault_models: tuple[FaultModel, ...],
    ) -> None:
        self._backend, self._seconds, self._in_cohort = backend, embeddings.seconds, in_cohort
        self._directions, self._fault_models = backend.directions(embeddings), fault_models
        self._to_cohorts = [part @ cohort.T for part, cohort in zip(self._directions, backend.cohorts, strict=False)]

    def _side(self, part: int, groups: list[Ints]) -> tuple[Floats, Floats]:
        rows = np.concatenate(groups)
        owners = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        weights = ((owners == np.arange(len(groups))[:, None]) * np.sqrt(self._seconds[rows, part])).astype(np.float32)
        sums = weights @ self._directions[part][rows]
        lengths = np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-20)
        if not self._to_cohorts:
            return sums / lengths, neutral_statistics(len(groups))
        to_cohort = weights @ self._to_cohorts[part][rows] / lengths
        if self._in_cohort is not None:  # a speaker's own recordings would make the cohort seem closer than it will be
            to_cohort[self._in_cohort[part][[group[0] for group in groups]]] = -1
        return sums / lengths, self._backend.statistics_of_scores(part, to_cohort)

    def trials(self, part: int, enrolled: list[Ints], tests: Ints, pairs: Pairs) -> Trials:
        vectors, statistics = self._side(part, [*enrolled, *tests[:, None]])
        count, acoustics = len(enrolled), np.vstack([pairs.enrolled.acoustics, pairs.tests.acoustics])
        faults = self._fault_models[part](acoustics, vectors) if self._fault_models else vectors[:, :0]
        scores = symmetric_norm(vectors @ vectors[:count].T, statistics[:count], statistics[:, None])
        present = vectors[:count].any(axis=1)
        peer_sums = (scores[:count] * (np.outer(present, present) & ~np.eye(count, dtype=bool))).sum(axis=1)
        return Trials(scores[count:], shared_faults(faults[:count], faults[count:]), peer_sums)


def _ratio_range(labels: Labels) -> tuple[float, float]:
    """A ratio is supported up to about the number of pairs of speakers, and down to one in their number."""
    count = len(np.unique(labels.speakers))
    return -float(np.log(count)), float(np.log(count * (count - 1) / 2))


def fit_calibration(
    backend: CosineBackend,
    embeddings: Embeddings,
    labels: Labels,
    terms: Collection[str],
    rng: "np.random.Generator",
    in_cohort: list[Mask] | None = None,
    episodes: int = _EPISODES,
    fault_models: tuple[FaultModel, ...] = (),
) -> Calibration:
    """`in_cohort` says, for each part, which of the cohort's members are each row's own speaker."""
    parts, present = len(embeddings.part_sizes), embeddings.seconds > 0
    seconds_range = tuple(np.percentile(embeddings.seconds[present], _SECONDS_PERCENTILES).tolist())
    usual = np.percentile(embeddings.novelty[present & (labels.conditions == 0)[:, None]], _USUAL_NOVELTY_PERCENTILE)
    novelty_range = float(usual), float(max(usual, np.percentile(embeddings.novelty[present], _NOVELTY_PERCENTILE)))
    unfitted = np.zeros((parts, len(TERMS)))
    calibration = Calibration(unfitted, seconds_range, novelty_range, _ratio_range(labels), fault_models)
    scores, quality = _Scores(backend, embeddings, in_cohort, fault_models), embeddings.without_vectors()
    all_terms, all_shares, kinds = [], [], []
    for enrolled, tests in _episodes(labels, episodes, rng):
        if not len(tests):
            continue
        speakers = quality[np.concatenate(enrolled)].means(
            np.repeat(np.arange(len(enrolled)), list(map(len, enrolled)))
        )
        pairs = Pairs(speakers, quality[tests])
        trials = [scores.trials(part, enrolled, tests, pairs) for part in range(parts)]
        by_part = [np.stack(np.broadcast_arrays(*calibration.terms(*each, pairs)), -1) for each in enumerate(trials)]
        all_terms.append(np.stack(by_part, axis=2).reshape(-1, parts, len(TERMS)).astype(np.float32))
        # A part also learns a little from the trials that another decides, in case it has few of its own.
        shares = np.stack(pairs.part_shares(), axis=2)
        all_shares.append(np.maximum(shares, _OTHER_TRIALS_SHARE * (present[tests, None] & (speakers.seconds > 0))))
        is_target = labels.speakers[tests, None] == labels.speakers[[rows[0] for rows in enrolled]]
        same_session = np.array([np.isin(labels.sessions[tests], labels.sessions[rows]) for rows in enrolled]).T
        kinds.append(
            np.stack([is_target * (1 + same_session), np.full(is_target.shape, len(enrolled))], axis=-1).reshape(-1, 2)
        )
    values, (kind, sizes) = np.concatenate(all_terms), np.concatenate(kinds).T
    shares = np.concatenate([each.reshape(-1, parts) for each in all_shares])
    # Small sets have fewer impostor trials, and another session has fewer target trials. Neither must count less.
    importance = np.where(kind == 0, 1 / np.maximum(1, sizes - 0.5), 1 / (np.bincount(kind)[kind] + _FEW_TRIALS))
    used = [TERMS.index(term) for term in terms if term != "offset"]
    penalty = _PENALTY * max(1, _MANY_SPEAKERS / len(np.unique(labels.speakers))) ** 3
    for part in range(parts):
        rows = np.flatnonzero(shares[:, part])
        if len(set(kind[rows] > 0)) == 2:
            inputs, weights = values[rows, part][:, used].astype(float), (importance * shares[:, part])[rows]
            fitted = train_fusion(inputs, kind[rows] > 0, _TARGET_PRIOR, weights, penalty)
            calibration.weights[part, [*used, TERMS.index("offset")]] = fitted
    return calibration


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
    calibration = fit_calibration(backend, embeddings[rows], labels, terms, rng, in_cohort)
    if calibration.weights[:, TERMS.index("score")].sum() <= 0:
        raise InputError("the vectors do not tell these speakers apart; check that utt2spk belongs to them")
    return replace(backend, calibration=calibration)
