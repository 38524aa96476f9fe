"""Back ends on planted embeddings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import campplus_without_projection

from speakertools.arrays import seeded
from speakertools.backend.channel.measures import ACOUSTICS_SIZE
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.decisions import UNKNOWN, rank
from speakertools.backend.embeddings import Embeddings
from speakertools.backend.pairs import Pairs
from speakertools.backend.protocol import Side
from speakertools.store.background import read_background
from speakertools.training.backend import train_backend
from speakertools.training.episodes import Labels, _episodes
from speakertools.transforms.pca import leading_directions
from speakertools.transforms.vector import unit

CAMPPLUS = campplus_without_projection()


def embeddings(vectors, seconds=5.0, hertz=8000.0):
    column = np.ones((len(vectors), 1))
    return Embeddings.of_parts(
        [np.asarray(vectors, np.float32)],
        column * np.reshape(seconds, (-1, 1)),
        0 * column,
        np.pad(hertz * column, ((0, 0), (0, ACOUSTICS_SIZE - 1))),
    )


def scores(backend, speakers, tests):
    return backend.enrol(speakers, backend.side_statistics(speakers)).scores(tests)


def planted(count, takes, rng, shared=0.0, noise=0.7):
    """Speakers in 192 dimensions, and their takes, which all have the same `shared` direction."""
    voices = rng.standard_normal((count, 1, 192)) + shared
    return voices + noise * rng.standard_normal((count, takes, 192))


def test_s_norm_and_the_in_set_sum_match_their_definitions():
    rng = np.random.default_rng(0)
    speakers, tests, cohort = (unit(rng.standard_normal((count, 20)) + 0.3) for count in (6, 3, 30))
    backend = CosineBackend(cohorts=(cohort.astype("f4"),), cohort_top=10)
    (found,) = backend.enrol(embeddings(speakers), backend.side_statistics(embeddings(speakers))).trials(
        embeddings(tests)
    )

    def s_norm(first, second):
        nearest = [np.sort(cohort @ side)[-10:] for side in (first, second)]
        return np.mean([(first @ second - each.mean()) / each.std() for each in nearest])

    np.testing.assert_allclose(found.scores, [[s_norm(test, each) for each in speakers] for test in tests], atol=1e-4)
    sums = [sum(s_norm(own, other) for other in np.delete(speakers, index, 0)) for index, own in enumerate(speakers)]
    np.testing.assert_allclose(found.in_set_sums, sums, atol=1e-3)


@pytest.mark.parametrize("count", [1, 2, 10, 3000, 10_000])
def test_campplus_names_its_own_and_no_strangers_with_any_number_enrolled(count):
    takes = planted(count + 50, 2, np.random.default_rng(0), shared=0.3, noise=0.5)
    names, own = [str(number) for number in range(count)], min(count, 50)
    found = scores(CAMPPLUS, embeddings(takes[:count, 0], 10), embeddings(takes[count - own :, 1]))
    answers = [rank(names, row, True, 0.5, 1)[0] for row in found]
    given = [answer.speaker for answer in answers]
    assert given[own:] == [UNKNOWN] * 50
    assert all(answer in (name, UNKNOWN) for answer, name in zip(given, names[-own:], strict=False))
    # Among 10,000, a name takes a ratio that is past what 120 speakers can calibrate, so the weakest matches get none.
    assert given[:own].count(UNKNOWN) <= (0 if count < 10_000 else 5)
    assert min(answer.probability for answer in answers) > (0.9 if count < 100 else 0.5)


def test_a_match_must_stand_out_where_everyone_sounds_alike():
    takes = planted(60, 2, np.random.default_rng(0), shared=1.1, noise=0.45)  # strangers' cosines are about 0.5
    found = scores(CAMPPLUS, embeddings(takes[:20, 0], 10), embeddings(takes[:, 1]))
    names = [str(number) for number in range(20)]
    assert [rank(names, row, True, 0.5, 1)[0].speaker for row in found] == names + [UNKNOWN] * 40


def test_a_match_must_be_better_among_more_speakers():
    def answer(count):
        return rank([f"s{index}" for index in range(count)], np.array([4] + [-20] * (count - 1)), True, 0.5, 1)[0]

    assert (answer(10).speaker, answer(1000).speaker) == ("s0", UNKNOWN)
    assert answer(10).probability == pytest.approx(np.exp(4) / (np.exp(4) + 10))


def test_a_name_that_is_more_probably_wrong_than_right_is_not_given():
    ratios = np.log([4, 3.5, 0.5])  # against 3 for a stranger
    first, second = rank("abc", ratios, True, 0.5, 2)
    assert (first.speaker, second.speaker) == (UNKNOWN, "a")
    assert (first.probability, second.probability) == pytest.approx((3 / 11, 4 / 11))
    assert rank("abc", ratios, True, 0, 1)[0].speaker == "a"


def test_a_pair_scores_as_it_would_with_one_speaker_enrolled():
    rng, backend = np.random.default_rng(0), read_background().backend
    quality = np.column_stack([rng.uniform(1, 9, (6, 2)), rng.uniform(0, 2, (6, 2)), rng.uniform(5000, 8000, 6)])
    quality = np.column_stack([quality, rng.uniform(0, 1.5, (6, ACOUSTICS_SIZE - 1))])
    vectors, sizes = np.hstack([cohort[:6] for cohort in backend.cohorts]), tuple(c.shape[1] for c in backend.cohorts)
    side = Side.of(rows := Embeddings.of_quality(vectors, sizes, quality), backend)
    alone = np.column_stack([scores(backend, rows[[row]], rows) for row in range(6)])
    np.testing.assert_allclose(backend.compare(side, side), alone, atol=1e-3)
    np.testing.assert_allclose(backend.compare(side, side, mutually=True), (alone + alone.T) / 2, atol=1e-3)
    np.testing.assert_allclose(backend.compare(side[:3], side[3:], by_row=True)[:, 0], np.diag(alone, -3), atol=1e-3)
    others = Embeddings.joined([rows[np.delete(np.arange(6), row)].mean() for row in range(6)])
    np.testing.assert_allclose(rows.means_of_others().vectors, others.vectors, atol=1e-5)
    np.testing.assert_allclose(rows.means_of_others().quality, others.quality, rtol=1e-4)


@given(st.floats(0.1, 100), st.floats(0.1, 100), st.floats(4000, 8000), st.floats(4000, 8000))
def test_a_higher_cosine_never_lowers_the_ratio(enrolled_seconds, test_seconds, enrolled_hertz, test_hertz):
    angles, plane = np.linspace(np.pi / 2, 0, 10), np.eye(2, 192)
    tests = embeddings(np.column_stack([np.cos(angles), np.sin(angles)]) @ plane, test_seconds, test_hertz)
    assert (np.diff(scores(CAMPPLUS, embeddings(plane[:1], enrolled_seconds, enrolled_hertz), tests)[:, 0]) > 0).all()


@given(st.lists(st.floats(0.1, 100), min_size=1, max_size=6))
def test_a_speaker_is_the_mean_weighted_by_the_roots_of_the_lengths(seconds):
    vectors = unit(np.random.default_rng(0).standard_normal((len(seconds), 8)))
    mean = embeddings(vectors, seconds).mean()
    np.testing.assert_allclose(mean.vectors[0], unit(np.sqrt(seconds) @ vectors), atol=1e-5)
    assert mean.seconds[0, 0] == pytest.approx(sum(seconds))


@given(st.integers(0, 10_000))
def test_an_episode_never_tests_on_speech_that_it_enrols(seed):
    excerpts, conditions = np.tile(np.arange(96), 3), np.arange(3).repeat(96)
    labels = Labels(excerpts // 12, excerpts // 6, excerpts, conditions, excerpts // 48)
    for enrolled, tests in _episodes(labels, 10, np.random.default_rng(seed)):
        enrolled_rows, test_rows = np.concatenate(enrolled), np.concatenate(tests)
        assert not set(excerpts[enrolled_rows]) & set(excerpts[test_rows])
        assert all(len(set(labels.speakers[rows])) == 1 for rows in enrolled + tests)
        assert len(set(conditions[test_rows])) == len(set(labels.sources[np.append(enrolled_rows, test_rows)])) == 1


def test_training_gives_probabilities_that_hold_on_new_speakers():
    rng = np.random.default_rng(0)

    def recordings(count):
        seconds = rng.uniform(1, 10, (count, 4, 1))
        vectors = planted(count, 1, rng, shared=1.0, noise=0) + 4 * rng.standard_normal((count, 4, 192)) / np.sqrt(
            seconds
        )
        return embeddings(vectors.reshape(-1, 192), seconds)

    speakers = np.arange(100).repeat(4)
    backend = train_backend("trained", recordings(100), speakers, speakers, seeded(0))
    found = []
    for _ in range(200):
        rows = recordings(6)
        for row, truth in zip(scores(backend, rows[0:12:4], rows[1::4]), [*"abc", *[UNKNOWN] * 3], strict=True):
            (answer,) = rank("abc", row, True, 0.5, 1)
            found.append((answer.probability, answer.speaker == truth))
    stated, right = np.array(found).T
    for band in (stated < 0.9, stated >= 0.9):
        assert band.sum() > 100
        assert right[band].mean() == pytest.approx(stated[band].mean(), abs=0.07)


def test_leading_directions_match_an_exact_decomposition():
    rng = np.random.default_rng(0)
    data = (rng.standard_normal((500, 80)) * 0.8 ** np.arange(80)).astype(np.float32)
    axes, variances = leading_directions(data, 5, rng)
    _, singular, directions = np.linalg.svd(data, full_matrices=False)
    np.testing.assert_allclose(variances, singular[:5] ** 2 / 500, rtol=1e-3)
    np.testing.assert_allclose(abs(directions[:5] @ axes), np.eye(5), atol=1e-2)


@pytest.mark.parametrize(
    ("seconds", "hertz", "least", "most"),
    [
        ((8, 8), 8000, 1, 1),
        ((0.5, 0.5), 8000, 1, 1),
        ((5, 600), 8000, 1, 1),
        ((0.6, 8), 8000, 0, 0.1),
        ((8, 8), 5400, 0, 0),
    ],
)
def test_the_wide_band_decides_only_if_it_is_filled_and_long_enough(seconds, hertz, least, most):
    def row(seconds):
        return Embeddings(
            np.ones((1, 2)),
            (1, 1),
            np.array([seconds], float),
            np.zeros((1, 2)),
            np.full((1, ACOUSTICS_SIZE), hertz),
        )

    for sides in ((row(seconds), row((4, 4))), (row((4, 4)), row(seconds))):
        assert least <= Pairs(*sides).part_shares()[0].item() <= most
