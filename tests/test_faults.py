"""How much a shared fault raises a score: its training data and its network."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from conftest import require_program
from hypothesis import given
from hypothesis import strategies as st

from speakertools.backend.company import Company, Trials
from speakertools.backend.cosine import CosineBackend, Side
from speakertools.backend.doubt import Caution
from speakertools.backend.faults import (
    FAULT_AXES,
    INPUT_SIZE,
    fault_inputs,
    loss_and_gradients,
    shared_faults,
    train_fault_model,
)
from speakertools.backend.pairs import Pairs
from speakertools.corpora.sounds import Sounds
from speakertools.encoders.embeddings import Embeddings
from speakertools.features.acoustics import ACOUSTICS_SIZE, TEXTURE, neutral_acoustics
from speakertools.features.texture import TEXTURE_SIZE
from speakertools.identify import UNKNOWN, enroll
from speakertools.io.data.sources import read_any
from speakertools.store.backend import TrainedBackend, read_backend, write_backend
from speakertools.store.background import read_background
from speakertools.store.detector import read_detector
from speakertools.training import fault_set as training
from speakertools.training.fault_set import mean_scores
from speakertools.training.sessions import sessions_of
from speakertools.transforms.vector import unit

SOUNDS = Sounds.gather(None, None, None, 0, 2)


def test_planted_directions_of_faults_are_found_and_damped_and_those_of_voices_are_not(tmp_path):
    rng = np.random.default_rng(0)
    voices = rng.standard_normal((3000, 4, 30)) * np.r_[1, 1, 3, np.ones(27)]  # the third is wider than any fault
    moves = rng.standard_normal((3000, 1, 30)) * np.r_[2.5, 1.5, np.zeros(28)]
    vectors = (voices + moves).reshape(-1, 30).astype("f4")
    axes, squares = training.fault_axes(vectors, 3, rng)
    np.testing.assert_allclose(np.abs(axes[:2, :2]), np.eye(2), atol=0.05)
    np.testing.assert_allclose(squares, [6.25, 2.25, 0], atol=0.4)

    rows = replace(Embeddings.zeros(len(vectors), (30,)), vectors=unit(vectors))
    damped = training.with_nuisances(CosineBackend(), training.FaultSet(rows, np.zeros(3000, bool)), 0.005, 0)
    before, after = (np.diag(mean_scores(backend, rows, 0)).mean() for backend in (CosineBackend(), damped))
    assert before > 0.14 > 0.03 > after
    write_backend(path := tmp_path / "backend.h5", TrainedBackend(damped, (30,), None))
    np.testing.assert_allclose(read_backend(path).backend.directions(rows), damped.directions(rows), atol=1e-3)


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
    measures = fault_inputs(recordings(faults.repeat(4)), np.zeros((3600, FAULT_AXES), "f4")).reshape(900, 4, -1)
    model, directions = train_fault_model(np.zeros((1, FAULT_AXES)), measures, truth, faults == 0, rng), np.ones((1, 1))
    sides = (model(recordings(np.arange(4).repeat(50)), directions.repeat(200, 0)) for _ in "12")
    sides = (side.reshape(4, 50, -1).mean(axis=1) for side in sides)
    inflation, strangeness = shared_faults(*sides)
    np.testing.assert_allclose(inflation[:3, :3], np.diag(strengths), atol=0.6)
    assert strangeness[3, 3] > 3
    assert np.abs([*strangeness[0], *strangeness[3, :3]]).max() < 0.4
    assert not model(neutral_acoustics()[None], directions).any()


def test_the_shipped_model_has_a_network_for_each_band():
    model = read_background()
    rows = Embeddings.zeros(3, model.encoder.part_sizes)
    faults = model.backend.calibration.fault_vectors(rows.acoustics + 1, rows.parts())
    assert faults.shape[:2] == (3, 2)
    assert faults.any(axis=2).all()


def test_fault_models_are_trained_from_enough_speakers_only(speech, monkeypatch):
    model = read_background()
    arguments = sessions_of([read_any(speech / "background")], 16, 0), read_detector(), SOUNDS, [model.encoder], 0, 2
    assert training.fault_sets(*arguments) == [None]
    monkeypatch.setattr(training, "_MIN_SPEAKERS", 10)
    monkeypatch.setattr(training, "_CONDITIONS_PER_SPEAKER", 8)
    (found,) = training.fault_sets(*arguments)
    wide, narrow = training.fit_fault_models(model.backend, found, 0)
    vectors = narrow(found.embeddings.acoustics, found.embeddings.parts()[1])
    estimates = shared_faults(vectors[::4], vectors[1::4], by_row=True)[0, :, 0]
    assert np.corrcoef(estimates, np.diag(mean_scores(model.backend, found.embeddings, 1)))[0, 1] > 0.5
    assert np.isfinite(wide(found.embeddings.acoustics, found.embeddings.parts()[0])).all()


def test_a_sox_adds_conditions_and_leaves_the_others(speech, monkeypatch):
    require_program("sox", "sox")
    monkeypatch.setattr(training, "_MIN_SPEAKERS", 4)
    monkeypatch.setattr(training, "_CONDITIONS_PER_SPEAKER", 1)
    sessions, encoders = sessions_of([read_any(speech / "background")], 6, 0), [read_background().encoder]
    without, together = (
        training.fault_sets(sessions, read_detector(), sounds, encoders, 0, 1)[0].embeddings
        for sounds in (SOUNDS, replace(SOUNDS, sox="sox"))
    )
    np.testing.assert_array_equal(together.vectors[: len(without)], without.vectors)
    assert len(added := together[len(without) :]) > 0
    assert np.median(added.bandwidth) < 4700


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


def test_a_trace_that_a_clean_clip_shares_with_its_own_speaker_does_not_change_the_order():
    assert ratios([9.3, 9, 2], [2.1, 0.1, 0.1], [0] * 3).argmax() == 0


@given(st.integers(0, 10_000), st.integers(1, 6))
def test_caution_keeps_the_order_and_never_adds_to_unknown(seed, count):
    rng = np.random.default_rng(seed)
    before, faults = rng.normal(0, 6, (5, count)), rng.uniform(0, 4, (2, 5, count))
    rows, trials = (
        replace(Embeddings.zeros(11, (1,)), seconds=np.ones((11, 1))),
        Trials(before, faults, np.zeros(count)),
    )
    after = Caution(1, 3, 0.5)(before, trials, Company(0, trials, Pairs(rows[:count], rows[:5])))
    assert (after.argsort() == before.argsort()).all()
    for old, new, inflations in zip(before, after, faults[0], strict=True):
        share, pivot = np.clip((inflations[old.argmax()] - 1) / 4, 0, 0.5), np.log(count) - 1
        assert new == pytest.approx([each if each < pivot else pivot + (1 - share) * (each - pivot) for each in old])


def test_a_pair_is_judged_by_its_own_fault_alone():
    rows = replace(Embeddings.zeros(3, (1,)), seconds=np.ones((3, 1)))
    trials = Trials(np.array([[10.0, 8]]), np.array([[[3, 0]], [[0, 0]]]))
    found = Caution(1, 3, 0.5)(trials.scores, trials, Company(0, trials, Pairs(rows[:2], rows[2:])))
    assert found.tolist() == [[4.5, 8]]


def test_other_voices_of_one_synthesiser_are_not_the_one_that_is_enrolled(voices):
    speakers = enroll({"Ann": [(take, 16000) for take in voices[0][:3]]}, encoder="builtin")
    assert {speakers.identify((takes[3], 16000)).speaker for takes in voices[1:]} == {UNKNOWN}
