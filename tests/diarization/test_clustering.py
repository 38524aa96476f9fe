"""The clustering and its fit, against planted voices."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from speakertools.diarization.clustering import MergingClusterer, SpeakerCount
from speakertools.diarization.clusters import Clusters, Evidence, renumbered
from speakertools.diarization.merging import NETWORK_MERGING
from speakertools.diarization.subsegments import Layout, Subsegment
from speakertools.diarization.voices import Voice, one_at_a_time
from speakertools.training.clustering import Labelled, fit_merging
from speakertools.transforms.vector import unit

SIZE = 192


def planted(turns, between=0.1, seed=0, unclear=()):
    """From each turn's speaker and the seconds of its subsegments. Two voices have the cosine `between`."""
    rng, subsegments, truth, at = np.random.default_rng(seed), [], [], 0
    for speaker, lengths in turns:
        for length in lengths:
            subsegments.append(Subsegment(at, stop := at + round(100 * length), 0, 0, np.array([[at, stop]]), False))
            truth, at = [*truth, speaker], stop
        at += 30
    own, shared = (unit(rng.standard_normal((count, SIZE))) for count in (max(truth) + 1, 1))
    voices = unit((1 - between) ** 0.5 * own + between**0.5 * shared)
    seconds = np.array([length for _, lengths in turns for length in lengths])
    signal = (seconds / (seconds + 1.4))[:, None]
    vectors = signal**0.5 * voices[truth] + (1 - signal) ** 0.5 * unit(rng.standard_normal((len(truth), SIZE)))
    evidence = Evidence(
        Layout(subsegments), unit(vectors).astype("f4"), seconds, seconds * 0 + 1, ~np.isin(truth, unclear)
    )
    return np.array(truth), evidence


def conversation(speakers, turns):
    order = [*range(speakers), *np.random.default_rng(turns).integers(speakers, size=turns - speakers)]
    return [(speaker, [1.5] * 3) for speaker in order]


def labels_of(evidence, *limits, model=NETWORK_MERGING):
    return MergingClusterer(model).cluster(evidence, SpeakerCount(*limits))[0]


def sums_of(evidence, labels):
    return Clusters.of(evidence, labels, evidence.products(labels), 1.0)


@pytest.mark.parametrize(
    ("speakers", "turns", "between"), [(1, 1, 0), (1, 60, 0), (2, 2, 0), (2, 12, 0.6), (5, 60, 0.5), (30, 900, 0.1)]
)
def test_planted_voices_are_found_without_their_number(speakers, turns, between):
    truth, evidence = planted(conversation(speakers, turns), between)
    assert adjusted_rand_score(truth, labels_of(evidence)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_brief_guest_and_short_replies_keep_their_own_voices(seed):
    for turns in [*conversation(2, 8), (2, [1.5]), (0, [1.5] * 3)], [(0, [1.5] * 3), (1, [0.5])] * 6:
        truth, evidence = planted(turns, seed=seed)
        assert adjusted_rand_score(truth, labels_of(evidence)) == 1


def test_a_recording_that_is_played_again_has_the_same_speakers():
    truth, evidence = planted(conversation(3, 12) * 8)
    evidence.vectors[:] = np.tile(evidence.vectors[: len(truth) // 8], (8, 1))
    assert adjusted_rand_score(truth, labels_of(evidence)) == 1


def test_what_is_not_clear_speech_is_no_speaker():
    _, evidence = planted([(2, [1.5] * 5), *conversation(2, 8)], unclear=[2])
    assert len(set(labels_of(evidence))) == 2


@pytest.mark.parametrize(("limits", "expected"), [((1, 2), 2), ((6,), 6), ((2, 9), 4), ((4, 4), 4), ((1, 1), 1)])
def test_limits_on_the_number_hold(limits, expected):
    assert len(set(labels_of(planted(conversation(4, 40))[1], *limits))) == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_given_number_splits_two_like_voices_and_buys_no_sliver(seed):
    truth, evidence = planted([*[(0, [1.5] * 3), (1, [1.5] * 3)] * 12, (2, [0.6])], 0.87, seed)
    evidence.vectors[-1] = unit(np.random.default_rng(seed).standard_normal(SIZE))
    assert adjusted_rand_score(truth[:-1], labels_of(evidence, 2, 2)[:-1]) > 0.7


@given(st.integers(0, 1000), st.floats(0, 0.9))
def test_the_normalised_cosine_finds_the_planted_one_from_subsegments_of_any_length(seed, between):
    lengths = np.random.default_rng(seed).uniform(0.3, 1.8, (2, 60))
    truth, evidence = planted([(0, lengths[0]), (1, lengths[1])], between, seed)
    assert sums_of(evidence, truth).normalised_cosines[0, 1] == pytest.approx(between, abs=0.25 * (1 - between) + 0.02)


@given(st.integers(0, 1000))
def test_merged_sums_equal_those_of_the_merged_labels(seed):
    rng, evidence = np.random.default_rng(seed), planted(conversation(3, 8), seed=seed)[1]
    labels = renumbered(rng.integers(6, size=len(evidence)))
    first, second = rng.permutation(labels.max() + 1)[:2]
    expected = sums_of(evidence, renumbered(np.where(labels == first, second, labels)))
    for name, found in vars(sums_of(evidence, labels).merged(first, second)).items():
        np.testing.assert_allclose(found, getattr(expected, name), atol=1e-4)


def test_a_fit_learns_how_close_the_voices_of_its_recordings_are():
    def recording(seed):
        return planted(conversation(1 + seed % 3, 16), 0.9, seed)

    model = fit_merging([Labelled(each, np.eye(3)[truth]) for truth, each in map(recording, range(30))])
    counts = {
        name: sum(
            len(set(labels_of(each, model=own))) == len(set(truth)) for truth, each in map(recording, range(30, 45))
        )
        for name, own in {"fitted": model, "shipped": NETWORK_MERGING}.items()
    }
    assert counts["fitted"] > counts["shipped"]


@given(st.integers(0, 1000))
def test_one_speaker_at_a_time_covers_the_same_moments_with_those_who_speak_then(seed):
    def marks(voice):
        return np.any(
            [(np.arange(900) >= start) & (np.arange(900) < stop) for start, stop in [(0, 0), *voice.turns]], 0
        )

    all_turns = [np.sort(np.random.default_rng([seed, each]).permutation(900)[:8]).reshape(-1, 2) for each in range(3)]
    voices = [Voice(None, turns, turns[::2]) for turns in all_turns]
    before, after = (np.array(list(map(marks, each))) for each in (voices, one_at_a_time(voices)))
    np.testing.assert_array_equal(after.sum(axis=0), before.any(axis=0))
    assert not (after & ~before).any()


def test_a_reply_in_a_pause_is_kept_and_one_over_speech_is_not():
    host = Voice(None, np.array([[0, 1000]]), np.array([[0, 300], [340, 1000]]))
    guest = Voice(None, np.array([[300, 340], [600, 650]]), np.array([[300, 340]]))
    assert [each.turns.tolist() for each in one_at_a_time([host, guest])] == [[[0, 300], [340, 1000]], [[300, 340]]]
