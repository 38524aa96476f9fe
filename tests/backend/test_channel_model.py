"""A channel that two recordings share: how far it raises their score, and what the back end does about it."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import soundfile
from conftest import require_test_data
from helpers import DEGRADATIONS, as_speech
from hypothesis import given
from hypothesis import strategies as st

from speakertools.backend.channel.measures import ACOUSTICS_SIZE, TEXTURE, neutral_acoustics
from speakertools.backend.channel.model import CHANNEL_AXES, INPUT_SIZE, channel_inputs, shared_channel
from speakertools.backend.channel.texture import TEXTURE_SIZE
from speakertools.backend.channel.training import loss_and_gradients, train_channel_model
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.embeddings import Embeddings, embed
from speakertools.backend.in_set import Trials
from speakertools.backend.pairs import Pairs
from speakertools.backend.protocol import Side
from speakertools.identify import UNKNOWN, enroll
from speakertools.store.backend import TrainedBackend, read_backend, write_backend
from speakertools.store.background import read_background
from speakertools.training.degraded_set import channel_axes, mean_scores, nuisance_axes
from speakertools.transforms.vector import unit

SHIPPED = read_background()


def test_planted_directions_of_channels_are_found_and_projected_away_and_those_of_voices_are_not(tmp_path):
    rng = np.random.default_rng(0)
    voices = rng.standard_normal((3000, 4, 30)) * np.r_[1, 1, 3, np.ones(27)]  # the third is wider than any channel
    moves = rng.standard_normal((3000, 1, 30)) * np.r_[2.5, 1.5, np.zeros(28)]
    vectors = (voices + moves).reshape(-1, 30).astype("f4")
    axes, squares = channel_axes(vectors, 3, rng)
    np.testing.assert_allclose(np.abs(axes[:2, :2]), np.eye(2), atol=0.05)
    np.testing.assert_allclose(squares, [6.25, 2.25, 0], atol=0.4)

    rows = replace(Embeddings.zeros(len(vectors), (30,)), vectors=unit(vectors))
    projected = CosineBackend(nuisances=(nuisance_axes(rows.vectors, 0.005, 0),))
    before, after = (np.diag(mean_scores(backend, rows, 0)).mean() for backend in (CosineBackend(), projected))
    assert before > 0.14 > 0.03 > after
    write_backend(path := tmp_path / "backend.h5", TrainedBackend(projected, (30,), None))
    np.testing.assert_allclose(read_backend(path).backend.directions(rows), projected.directions(rows), atol=1e-3)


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


def test_planted_channels_count_only_where_both_sides_have_the_same():
    rng = np.random.default_rng(0)
    traces, strengths = rng.standard_normal((4, TEXTURE_SIZE)) * [[0], [1], [1], [2]], np.array([0, 2, 5])

    def recordings(channels):
        acoustics = np.zeros((*channels.shape, ACOUSTICS_SIZE), np.float32)
        acoustics[..., TEXTURE] = traces[channels] + rng.standard_normal((*channels.shape, TEXTURE_SIZE))
        return acoustics

    channels = rng.integers(3, size=900)  # the fourth is never seen
    truth = strengths[channels] * (channels == channels[:, None])
    measures = channel_inputs(recordings(channels.repeat(4)), np.zeros((3600, CHANNEL_AXES), "f4")).reshape(900, 4, -1)
    model, directions = (
        train_channel_model(np.zeros((1, CHANNEL_AXES)), measures, truth, channels == 0, rng),
        np.ones((1, 1)),
    )
    sides = (model(recordings(np.arange(4).repeat(50)), directions.repeat(200, 0)) for _ in "12")
    sides = (side.reshape(4, 50, -1).mean(axis=1) for side in sides)
    bias, out_of_domain = shared_channel(*sides)
    np.testing.assert_allclose(bias[:3, :3], np.diag(strengths), atol=0.6)
    assert out_of_domain[3, 3] > 3
    assert np.abs([*out_of_domain[0], *out_of_domain[3, :3]]).max() < 0.4
    assert not model(neutral_acoustics()[None], directions).any()


@pytest.mark.parametrize("name", ["clipping", "aliasing", "ring modulation"])
def test_the_shipped_model_finds_a_degradation_that_two_readers_share_and_not_one_that_only_one_has(name):
    readers = sorted((require_test_data() / "corpora/LibriSpeech/test-clean").iterdir())
    takes = [32768 * soundfile.read(min(reader.glob("*/*-*-*.*")), 64000)[0] for reader in readers[:8]]

    def vectors(degradation, own):
        rows = Embeddings.joined([embed(SHIPPED.encoder, [as_speech(DEGRADATIONS[degradation](take))]) for take in own])
        return SHIPPED.backend.channel_vectors(rows.acoustics, SHIPPED.backend.directions(rows))[:, -1]

    tests = vectors(name, takes[:4])
    shared, one_sided = (shared_channel(vectors(each, takes[4:]), tests)[0].mean() for each in (name, "none"))
    assert shared > 1.5 > 1 > one_sided  # one clean session shows a bias of up to 1.5


def ratios(scores, bias, out_of_domain, backend=SHIPPED.backend, in_set=True):
    """Of one clean wideband clip, against as many speakers as there are scores."""
    rows, count = Embeddings.zeros(len(scores) + 1, (1, 1)), len(scores)
    rows = replace(rows, seconds=rows.seconds + 5, acoustics=np.tile(neutral_acoustics(), (count + 1, 1)))
    trials = Trials(*np.array([[scores], [bias], [out_of_domain]], float), np.zeros(count) if in_set else None)
    return backend.decide([trials] * 2, Pairs(rows[1:], rows[:1]))[0]


@pytest.mark.parametrize(("bias", "out_of_domain"), [(9, 0), (0, 1.5)])
def test_the_best_match_under_a_gross_or_unknown_channel_leads_but_is_no_name(bias, out_of_domain):
    assert ratios([20, 0, 0], [0] * 3, [0] * 3)[0] > np.log(3) + 3
    found = ratios([20, 0, 0], [bias, 0, 0], [out_of_domain, 0, 0])
    assert found[1] < found[0] < np.log(3)


def test_a_channel_that_all_share_does_not_hand_a_clip_to_the_runner_up():
    assert ratios([14, 12, 8], [9, 5, 5], [1.6, 0.9, 0.9]).argmax() == 0


def test_a_trace_that_a_clean_clip_shares_with_its_own_speaker_does_not_change_the_order():
    assert ratios([9.3, 9, 2], [2.1, 0.1, 0.1], [0] * 3).argmax() == 0


@given(st.integers(0, 10_000), st.integers(1, 6))
def test_mild_shrinkage_keeps_the_order_and_takes_only_evidence_for_a_name(seed, count):
    rng = np.random.default_rng(seed)
    trial = rng.normal(8, 8, count), rng.uniform(0, 4, count), np.zeros(count)
    before, after = ratios(*trial, replace(SHIPPED.backend, shrinkages=())), ratios(*trial)
    assert (after.argsort() == before.argsort()).all()
    assert (after <= before + 1e-9).all()
    np.testing.assert_allclose(after[before < -1], before[before < -1])


def test_a_channel_that_one_speaker_shares_with_the_clip_makes_that_name_less_sure():
    trial = [20, 0, 0], [3, 0, 0], [0] * 3
    assert 0 < ratios(*trial)[0] < ratios(*trial, replace(SHIPPED.backend, shrinkages=()))[0] - 2


def test_a_pair_is_judged_by_its_own_channel_alone():
    beside_a_gross_one, alone = (ratios([20, 15], [bias, 0], [0, 0], in_set=False) for bias in (9, 0))
    assert beside_a_gross_one[1] == alone[1]
    assert beside_a_gross_one[0] < alone[0] - 5


def test_other_voices_of_one_synthesiser_are_not_the_one_that_is_enrolled(voices):
    speakers = enroll({"Ann": [(take, 16000) for take in voices[0][:3]]}, encoder="builtin")
    assert {speakers.identify((takes[3], 16000)).speaker for takes in voices[1:]} == {UNKNOWN}
