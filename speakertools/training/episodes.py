"""Many small identification tasks among labelled embeddings, whose trials a calibration is fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.backend.calibration import TERMS, Calibration
from speakertools.backend.channel.model import shared_channel
from speakertools.backend.cosine import CosineBackend, neutral_statistics
from speakertools.backend.embeddings import Embeddings
from speakertools.backend.in_set import Trials
from speakertools.backend.pairs import Pairs
from speakertools.evaluation.normalisation import symmetric_norm
from speakertools.models.scoring import members_by_label

IMPOSTOR, OTHER_SESSION, SAME_SESSION = range(3)  # the kinds of trial
_TESTS_PER_EPISODE = 24
_ENROLLED_COUNTS = (1, 1, 2, 3, 5, 10, 20)
_PLAIN_SHARE = 0.3  # of episodes, at least, whose tests are as they were recorded
# How many rows make each enrolment and each test, with their shares of the episodes. Several stand for longer audio.
_LENGTHS = {(1, 1): 0.6, (2, 1): 0.15, (6, 1): 0.05, (2, 2): 0.1, (6, 6): 0.1}
# The chances that an enrolment's row is under the tests' condition, as it was recorded, or under any condition
_WAYS = ((1, 0, 0), (0, 1, 0), (0.25, 0.55, 0.2))
_OTHER_TRIALS_SHARE = 0.05  # a part learns a little from the trials that another decides, in case it has few of its own


@dataclass(frozen=True)
class Labels:
    """One number for each row of some embeddings."""

    speakers: Ints
    sessions: Ints
    excerpts: Ints  # rows with one number were made of the same speech, so they are never compared
    conditions: Ints  # rows with one number share a room, a noise or a codec; 0 is the speech as it was recorded
    sources: Ints  # corpora. Impostors come from the speaker's own, since those of another are too easy.


@dataclass(frozen=True)
class Outcomes:
    """One row for each trial."""

    terms: Floats  # (trials, parts, TERMS)
    shares: Floats  # (trials, parts): how much each part learns from it
    kinds: Ints
    enrolled_counts: Ints


def _enrolment(rows: Ints, conditions: Ints, wanted: int, ways: Ints, rng: "np.random.Generator") -> Ints:
    """Some of one speaker's rows. At most half of those under a condition are taken, which leaves some to test."""
    masks = conditions[rows] == wanted, conditions[rows] == 0, np.ones(len(rows), bool)
    choices = [rows[mask] if mask.any() else rows for mask in masks]
    counts = np.minimum(np.bincount(ways, minlength=len(masks)), [max(1, len(each) // 2) for each in choices])
    return np.unique(np.concatenate([rng.permutation(own)[:count] for own, count in zip(choices, counts, strict=True)]))


def _tests(rows: Ints, speakers: Ints, size: int, rng: "np.random.Generator") -> list[Ints]:
    """Groups of up to `size` rows of one speaker."""
    own_rows = (rng.permutation(rows[members]) for _, members in members_by_label(speakers[rows]))
    groups = [own[at : at + size] for own in own_rows for at in range(0, len(own), size)]
    return [groups[index] for index in rng.permutation(len(groups))[: _TESTS_PER_EPISODE // 2]]


def _episodes(labels: Labels, total: int, rng: "np.random.Generator") -> Iterator[tuple[list[Ints], list[Ints]]]:
    """Each enrolled speaker's rows, and each test's. The tests share a condition."""
    own = dict(members_by_label(labels.speakers))
    place_of = labels.conditions * (labels.sources.max() + 1) + labels.sources
    places, plain = dict(members_by_label(place_of)), np.flatnonzero(labels.conditions == 0)
    for _ in range(total):
        anchor = rng.choice(plain) if rng.random() < _PLAIN_SHARE else rng.integers(len(labels.speakers))
        condition, rows = labels.conditions[anchor], places[place_of[anchor]]
        speakers = rng.permutation(np.unique(labels.speakers[rows]))[: rng.choice(_ENROLLED_COUNTS)]
        chances, (count, size) = rng.choice(_WAYS), rng.choice(list(_LENGTHS), p=list(_LENGTHS.values()))
        enrolled = [
            _enrolment(own[speaker], labels.conditions, condition, rng.choice(len(chances), count, p=chances), rng)
            for speaker in speakers.tolist()
        ]
        free = rows[~np.isin(labels.excerpts[rows], labels.excerpts[np.concatenate(enrolled)])]
        is_known = np.isin(labels.speakers[free], speakers)
        size = min(size, max(1, len(rows) // len(np.unique(labels.speakers[rows])) // 2))  # or strangers' are longer
        sides = (free[side] for side in (is_known, ~is_known) if side.any())
        if tests := [test for side in sides for test in _tests(side, labels.speakers, size, rng)]:
            yield enrolled, tests


def _owners(groups: list[Ints]) -> Ints:
    return np.repeat(np.arange(len(groups)), list(map(len, groups)))


class _Scores:
    """S-normed scores between the means of any rows, from the rows' cosines with each other and with the cohort."""

    def __init__(self, backend: CosineBackend, embeddings: Embeddings, in_cohort: list[Mask] | None) -> None:
        self._backend, self._seconds, self._in_cohort = backend, embeddings.seconds, in_cohort
        self._directions = backend.directions(embeddings)
        self._to_cohorts = [part @ cohort.T for part, cohort in zip(self._directions, backend.cohorts, strict=False)]

    def _side(self, part: int, groups: list[Ints]) -> tuple[Floats, Floats]:
        rows, is_own = np.concatenate(groups), _owners(groups) == np.arange(len(groups))[:, None]
        weights = (is_own * np.sqrt(self._seconds[rows, part])).astype(np.float32)
        sums = weights @ self._directions[part][rows]
        lengths = np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-20)
        if not self._to_cohorts:
            return sums / lengths, neutral_statistics(len(groups))
        to_cohort = weights @ self._to_cohorts[part][rows] / lengths
        if self._in_cohort is not None:  # a speaker's own recordings would make the cohort seem closer than it will be
            to_cohort[self._in_cohort[part][[group[0] for group in groups]]] = -1
        return sums / lengths, self._backend.statistics_of_scores(part, to_cohort)

    def trials(self, groups: list[Ints], acoustics: Floats, count: int) -> Iterator[Trials]:
        """Each part's, where the first `count` groups are enrolled and the rest are tests."""
        sides = [self._side(part, groups) for part in range(len(self._directions))]
        channels = self._backend.channel_vectors(acoustics, [vectors for vectors, _ in sides])
        for part, (vectors, statistics) in enumerate(sides):
            scores = symmetric_norm(vectors @ vectors[:count].T, statistics[:count], statistics[:, None])
            present = vectors[:count].any(axis=1)
            in_set_sums = (scores[:count] * (np.outer(present, present) & ~np.eye(count, dtype=bool))).sum(axis=1)
            yield Trials(scores[count:], *shared_channel(channels[:count, part], channels[count:, part]), in_set_sums)


def _kinds(labels: Labels, enrolled: list[Ints], tests: list[Ints]) -> Ints:
    """(tests, enrolled)"""
    firsts = [rows[0] for rows in tests]
    is_target = labels.speakers[firsts, None] == labels.speakers[[rows[0] for rows in enrolled]]
    same_session = np.array([np.isin(labels.sessions[firsts], labels.sessions[rows]) for rows in enrolled]).T
    return np.select([~is_target, same_session], [IMPOSTOR, SAME_SESSION], OTHER_SESSION)


def play(
    backend: CosineBackend,
    calibration: Calibration,
    embeddings: Embeddings,
    labels: Labels,
    episodes: int,
    rng: "np.random.Generator",
    in_cohort: list[Mask] | None,
) -> Outcomes:
    scores = _Scores(backend, embeddings, in_cohort)
    quality = embeddings.without_vectors()
    parts = embeddings.part_sizes
    played = []
    for enrolled, tests in _episodes(labels, episodes, rng):
        groups, count = [*enrolled, *tests], len(enrolled)
        sides = quality[np.concatenate(groups)].means(_owners(groups))
        pairs, kinds = Pairs(sides[:count], sides[count:]), _kinds(labels, enrolled, tests).ravel()
        trials = enumerate(scores.trials(groups, sides.acoustics, count))
        by_part = (calibration.terms(part, each, pairs, pairs.cohort(part, each)) for part, each in trials)
        terms = np.stack([np.stack(np.broadcast_arrays(*values), -1) for values in by_part], 2)
        is_filled = (pairs.tests.seconds[:, None] > 0) & (pairs.enrolled.seconds > 0)
        shares = np.maximum(np.stack(pairs.part_shares(), axis=2), _OTHER_TRIALS_SHARE * is_filled)
        terms, shares = terms.reshape(-1, len(parts), len(TERMS)).astype(np.float32), shares.reshape(-1, len(parts))
        played.append((terms, shares, kinds, np.full(len(kinds), count)))
    return Outcomes(*map(np.concatenate, zip(*played, strict=True)))
