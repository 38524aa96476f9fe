"""The speech detector, on synthetic voices and on sounds that its training did not generate."""

from pathlib import Path

import numpy as np
import pytest
from helpers import load, wav, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from speakertools.identify import NO_SPEECH, Speakers
from speakertools.store.detector import SHIPPED, read_detector
from speakertools.vad import convolution
from speakertools.vad.detector import detected_speech
from speakertools.vad.speech import merged, speech_spans, within

TIME = np.arange(6 * 16000) / 16000
NOISE = np.random.default_rng(0).standard_normal(len(TIME))
NOTES = 220 * 2 ** (np.array([0, 4, 7, 12, 7, 4, 2, 5])[(4 * TIME).astype(int) % 8] / 12)
SOUNDS = {
    "silence": 0 * TIME,
    "hiss": 0.05 * NOISE,
    "rumble": lfilter([0.002], [1, -0.99], NOISE),
    "hum": 0.1 * np.sign(np.sin(2 * np.pi * 50 * TIME)),
    "beep": 0.3 * np.sin(2 * np.pi * 1000 * TIME),
    "ringing": 0.1 * (np.sin(2 * np.pi * 440 * TIME) + np.sin(2 * np.pi * 480 * TIME)) * (TIME % 4 < 2),
    "busy": 0.3 * np.sin(2 * np.pi * 425 * TIME) * (TIME % 1 < 0.5),
    "sweep": 0.3 * np.sin(2 * np.pi * (100 + 300 * TIME) * TIME),
    "melody": 0.1 * sum(np.sin(2 * np.pi * n * NOTES * TIME) / n for n in range(1, 8)) * np.exp(-8 * (TIME % 0.25)),
}


@pytest.fixture(scope="module")
def speakers(home):
    return Speakers.open(home / "speakers.h5")


@pytest.mark.parametrize("name", SOUNDS)
def test_a_sound_alone_is_no_speech_and_beside_speech_changes_nothing(speakers, voices, name):
    sound, voice = SOUNDS[name], voices[3][3]
    assert speakers.identify((sound, 16000), unknown_prior=0).speaker == NO_SPEECH
    both = (np.concatenate([sound, voice, sound[:16000]]), 16000)
    assert speakers.identify(both).speaker == "Dan"
    assert speakers.embed(both) @ speakers.embed((voice, 16000)) > (
        0.9 if name == "melody" else 0.97
    )  # 0.2 s of it passes for an echo


def test_sid_vad_writes_segments_and_frame_decisions_that_kaldis_tools_take(sh, voices):
    voice = voices[0][0][: len(voices[0][0]) // 160 * 160]
    wav("a.wav", np.concatenate([SOUNDS["ringing"], voice, SOUNDS["melody"]]))
    wav("b.wav", SOUNDS["hiss"])
    write("wav.scp", "a a.wav\nb b.wav\n")
    assert "b holds no speech" in sh("sid-vad --write-vad=ark:vad.ark scp:wav.scp segments").stderr
    lines = [line.split() for line in Path("segments").read_text().splitlines()]
    spans = np.array([fields[2:] for fields in lines], float)
    assert {fields[1] for fields in lines} == {"a"}
    assert 5.95 <= spans.min() < spans.max() <= 6.15 + len(voice) / 16000  # an echo could last that long
    assert np.diff(spans).sum() > 0.6 * len(voice) / 16000
    assert load("vad.ark")["a"].sum() == pytest.approx(100 * np.diff(spans).sum(), abs=len(spans))
    sh("sid-feats --segments=segments scp:wav.scp ark:parts")
    sh("sid-feats scp:wav.scp ark:- | sid-cut --vad=ark:vad.ark ark,p:- ark:speech")
    write("part", "part a 5 -1\n")
    assert np.array(sh("sid-vad --segments=part scp:wav.scp -").stdout.split()[2], float) == pytest.approx(
        spans.min(), abs=0.03
    )
    for name, speech in {"spans": "segments", "frames": "ark:vad.ark"}.items():
        assert "skipped b: it holds no speech" in sh(f"sid-embed --speech={speech} scp:wav.scp ark:{name}").stderr
    assert list(load("frames")) == ["a"]
    assert load("frames")["a"] @ load("spans")["a"] > 0.999
    write("other.scp", "b a.wav\n")
    sh.fails("sid-embed --speech=vad.ark scp:other.scp ark:out", "key b", "decisions for its")
    write("wav.scp", "a a.wav\nc gone.wav\n")
    sh.fails("set +o pipefail; sid-vad scp:wav.scp - | sid-embed --speech=- 'scp:head -1 wav.scp |' ark:out", "failed")


def test_stretches_leave_no_trace_in_the_spans(voices):
    samples, detector = (32768 * np.concatenate(voices[0] + voices[1])).astype(np.float32), read_detector()
    streamed, count = speech_spans(detected_speech(np.array_split(samples, 77), detector))
    assert count == len(samples) > 60 * 16000
    np.testing.assert_array_equal(streamed, detector.spans(samples))


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 9))), st.integers(0, 30), st.integers(1, 30))
def test_spans_merge_and_cut_as_marks_do(spans_given, start, count):
    marks = np.zeros(70, bool)
    for first, length in spans_given:
        marks[first : first + length] = True
    found = np.zeros(count, int)
    for first, stop in within(
        merged(np.array([(at, at + size) for at, size in spans_given], int).reshape(-1, 2)), start, count
    ):
        found[first:stop] += 1
    np.testing.assert_array_equal(found, marks[start : start + count])


def test_the_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(0, 0.3, shape) for name, shape in convolution.shapes(3, 4).items()}
    batch, truth, importance = rng.standard_normal((40, 2, 3)), rng.integers(2, size=(40, 2)), rng.random((40, 2))
    loss, gradients = convolution.loss_and_gradients(weights, batch, truth, importance)
    for name, gradient in gradients.items():
        step = 1e-7 * rng.standard_normal(gradient.shape)
        moved = convolution.loss_and_gradients({**weights, name: weights[name] + step}, batch, truth, importance)[0]
        assert moved - loss == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_the_recipe_trains_a_detector_that_finds_speech(sh, speech, voices):
    wav("sounds/noise/hiss.wav", SOUNDS["hiss"])
    sh("sid-recipe detector work")
    sh(f"work/run.sh --data {speech}/background --sounds sounds --scenes 150 --steps 150 --nj 1")
    trained = read_detector("work/exp/default/model/detector.h5")
    voice, hiss = (trained.frame_logits((32768 * each).astype(np.float32)) for each in (voices[0][0], SOUNDS["hiss"]))
    assert np.median(voice) > 0 > np.median(hiss)
    assert SHIPPED.stat().st_size < 1e6
