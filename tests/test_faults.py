"""How much a shared fault raises a score: its measures, its training data and its network."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import welch

from speakertools.arrays import seeded
from speakertools.backend.calibration import Trials
from speakertools.backend.cosine import CosineBackend, Side
from speakertools.backend.faults import INPUT_SIZE, loss_and_gradients, shared_faults, train_fault_model
from speakertools.backend.pairs import Pairs
from speakertools.corpora.effects import draw_processing
from speakertools.corpora.sounds import Sounds
from speakertools.corpora.synthetic import stray_sentence
from speakertools.encoders.embeddings import Embeddings
from speakertools.features.acoustics import ACOUSTICS_SIZE, TEXTURE, neutral_acoustics
from speakertools.features.texture import TEXTURE_SIZE, texture
from speakertools.identify import UNKNOWN, enroll
from speakertools.io.data.sources import read_any
from speakertools.store.background import read_background
from speakertools.store.detector import read_detector
from speakertools.training import fault_set as training
from speakertools.training.fault_set import mean_scores
from speakertools.training.sessions import sessions_of
from speakertools.transforms.vector import unit

SENTENCE = stray_sentence(seeded(0))
SOUNDS = Sounds.gather(None, None, None, 0, 2)


@given(st.integers(1, len(SENTENCE)), st.floats(0.01, 10))
def test_texture_is_defined_for_any_length_and_ignores_gain(count, gain):
    found = texture(SENTENCE[:count])
    assert found.shape == (TEXTURE_SIZE,)
    assert np.isfinite([found, texture(0 * SENTENCE[:count])]).all()
    if count >= 1600:  # the least that is taken for speech
        np.testing.assert_allclose(texture(np.float32(gain) * SENTENCE[:count]), found, atol=0.02)


def test_the_texture_of_noise_has_the_peakiness_and_kurtosis_of_theory():
    found = texture(np.random.default_rng(0).standard_normal(96000, np.float32))
    peakiness = found[:210].reshape(10, -1)[2:4, -6:]  # of the widest bands, in weak frames and in loud ones
    assert peakiness.mean() == pytest.approx(np.euler_gamma - 0.05, abs=0.03)  # less the bias of 10 free values
    np.testing.assert_allclose(np.exp(found[-3:-1]) - 0.1, 3, atol=0.05)


@settings(max_examples=40)
@given(st.integers(0, 10_000))
def test_recordings_under_one_processing_share_its_settings(seed):
    processing = draw_processing(SOUNDS, seeded(seed))
    first, second = (processing.apply(SENTENCE, seeded(take)) for take in (1, 2))
    assert first.shape == SENTENCE.shape
    assert first.std() == pytest.approx(1500, rel=1e-3)
    levels = 10 * np.log10(welch(np.array([first, second]), nperseg=32)[1] + 1e3)
    assert np.abs(levels[0] - levels[1]).mean() < 3
    assert np.abs(first / first.std() - SENTENCE / SENTENCE.std()).max() > 0.01


def test_mean_scores_match_a_loop_over_all_pairs():
    rng = np.random.default_rng(0)
    vectors, cohort = (unit(rng.standard_normal((count, 20)) + 0.3).astype("f4") for count in (12, 30))
    rows, backend = replace(Embeddings.zeros(12, (20,)), vectors=vectors), CosineBackend("", None, (cohort,), 10)
    scores, groups = backend.compare(side := Side.of(rows, backend), side), np.arange(12).reshape(3, 4)
    expected = [[np.mean([scores[i, j] for i, j in product(a, b) if i != j]) for b in groups] for a in groups]
    np.testing.assert_allclose(mean_scores(backend, rows, 0), expected, atol=1e-4)


def test_the_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    shapes = {"weights": (INPUT_SIZE, 6), "bias": (6,), "output": (6, 3)}
    net = {name: 0.2 * rng.standard_normal(shape) for name, shape in shapes.items()}
    batch, truth = rng.standard_normal((3, 4, INPUT_SIZE)), np.cov(rng.standard_normal((3, 5)))
    for name, gradient in loss_and_gradients(net, batch, truth)[1].items():
        step = 1e-6 * rng.standard_normal(shapes[name])
        up, down = (loss_and_gradients({**net, name: net[name] + way * step}, batch, truth)[0] for way in (1, -1))
        assert (up - down) / 2 == pytest.approx((gradient * step).sum(), rel=1e-4)


def test_planted_faults_count_only_where_both_sides_have_the_same():
    rng = np.random.default_rng(0)
    traces, strengths = rng.standard_normal((4, TEXTURE_SIZE)) * [[0], [1], [1], [2]], np.array([0, 2, 5])

    def recordings(faults):
        acoustics = np.zeros((*faults.shape, ACOUSTICS_SIZE), np.float32)
        acoustics[..., TEXTURE] = traces[faults] + rng.standard_normal((*faults.shape, TEXTURE_SIZE))
        return acoustics

    faults = rng.integers(3, size=900)  # the fourth is never seen
    truth = strengths[faults] * (faults == faults[:, None])
    model = train_fault_model(recordings(faults[:, None].repeat(4, 1)), truth, recordings(np.zeros(200, int)), rng)
    sides = (model(recordings(np.arange(4).repeat(50))).reshape(4, 50, -1).mean(axis=1) for _ in "12")
    inflation, strangeness = shared_faults(*sides)
    np.testing.assert_allclose(inflation[:3, :3], np.diag(strengths), atol=0.6)
    assert strangeness[3, 3] > 3
    assert np.abs([*strangeness[0], *strangeness[3, :3]]).max() < 0.4
    assert not model(neutral_acoustics()[None]).any()


def test_the_shipped_model_has_a_network_for_each_band():
    faults = read_background().backend.calibration.fault_vectors(np.ones((3, ACOUSTICS_SIZE), np.float32))
    assert faults.shape[:2] == (3, 2)
    assert faults.any(axis=2).all()


def test_fault_models_are_trained_from_enough_speakers_only(speech, monkeypatch):
    model = read_background()
    arguments = sessions_of([read_any(speech / "background")], 16, 0), read_detector(), SOUNDS, model.encoder, 0, 2
    assert training.fault_set(*arguments) is None
    monkeypatch.setattr(training, "_MIN_SPEAKERS", 10)
    monkeypatch.setattr(training, "_CONDITIONS_PER_SPEAKER", 8)
    found = training.fault_set(*arguments)
    wide, narrow = training.fit_fault_models(model.backend, found, 0)
    vectors = narrow(found.embeddings.acoustics)
    estimates = shared_faults(vectors[::4], vectors[1::4], by_row=True)[0, :, 0]
    assert np.corrcoef(estimates, np.diag(mean_scores(model.backend, found.embeddings, 1)))[0, 1] > 0.5
    assert np.isfinite(wide(found.embeddings.acoustics)).all()


def ratios(scores, inflation, strangeness):
    """Of one clean wideband clip, against as many speakers as there are scores."""
    rows, count = Embeddings.zeros(len(scores) + 1, (1, 1)), len(scores)
    rows = replace(rows, seconds=rows.seconds + 5, acoustics=np.tile(neutral_acoustics(), (count + 1, 1)))
    trials = Trials(np.array([scores], float), np.array([[inflation], [strangeness]], float), np.zeros(count))
    return read_background().backend.calibration.log_ratios([trials] * 2, Pairs(rows[1:], rows[:1]))[0]


@pytest.mark.parametrize(("inflation", "strangeness"), [(9, 0), (0, 1.5)])
def test_the_best_match_under_a_gross_or_strange_fault_leads_but_is_no_name(inflation, strangeness):
    assert ratios([20, 0, 0], [0] * 3, [0] * 3)[0] > np.log(3) + 3
    found = ratios([20, 0, 0], [inflation, 0, 0], [strangeness, 0, 0])
    assert found[1] < found[0] < np.log(3)


def test_a_fault_that_all_share_does_not_hand_a_clip_to_the_runner_up():
    assert ratios([14, 12, 8], [9, 5, 5], [1.6, 0.9, 0.9]).argmax() == 0


def test_other_voices_of_one_synthesiser_are_not_the_one_that_is_enrolled(voices):
    speakers = enroll({"Ann": [(take, 16000) for take in voices[0][:3]]}, encoder="builtin")
    assert {speakers.identify((takes[3], 16000)).speaker for takes in voices[1:]} == {UNKNOWN}
