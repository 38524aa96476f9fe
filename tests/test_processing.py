"""The effects, codecs and filters that back ends are trained under."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import require_program
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from scipy.signal import welch

from speakertools.arrays import seeded
from speakertools.corpora import processing, spectral_effects
from speakertools.corpora.processing import draw_processing
from speakertools.corpora.pulse_vocoder import pulse_vocoded
from speakertools.corpora.sounds import Sounds, levelled
from speakertools.corpora.speech_analysis import inverse_filters, log_areas
from speakertools.corpora.synthetic import stray_sentence
from speakertools.features.framing import frames_of
from speakertools.io.audio.coding import through_ffmpeg, through_filter, through_sox

SENTENCE = stray_sentence(seeded(0))
SOUNDS = Sounds.gather(None, None, None, 0, 2)


def loudness(samples):
    return frames_of(np.ascontiguousarray(samples), 1600, 800).std(axis=1)


@settings(max_examples=60)
@given(st.integers(0, 10_000))
def test_recordings_under_one_processing_share_its_settings(seed):
    drawn = draw_processing(SOUNDS, seeded(seed))
    first, second = (drawn.apply(SENTENCE, seeded(take)) for take in (1, 2))
    assert first.shape == SENTENCE.shape
    assert first.std() == pytest.approx(1500, rel=1e-3)
    levels = 10 * np.log10(welch(np.array([first, second]), nperseg=32)[1] + 1e3)
    assert np.abs(levels[0] - levels[1]).mean() < 3
    assert np.abs(first / first.std() - SENTENCE / SENTENCE.std()).max() > 0.01


def test_linear_prediction_matches_scipy():
    frames = SENTENCE[8000:9600].reshape(4, 400) * np.hamming(400)
    for frame, inverse in zip(
        frames, inverse_filters(log_areas(np.abs(np.fft.rfft(frames, 800)) ** 2, 10)), strict=True
    ):
        lags = np.correlate(frame, frame, "full")[399:410] * np.r_[1 + 1e-5, np.ones(10)]
        np.testing.assert_allclose(inverse[1:], -solve_toeplitz(lags[:-1], lags[1:]), atol=1e-4)


@pytest.mark.parametrize(
    "effect",
    [
        *(spectral_effects._vocoded, spectral_effects._sparse, spectral_effects._band_by_band),
        *(pulse_vocoded, processing._transposed),
    ],
)
@pytest.mark.parametrize("seed", range(6))
def test_an_effect_keeps_the_syllables(effect, seed):
    made = effect(levelled(SENTENCE), seeded(seed), seeded(0))
    assert np.corrcoef(loudness(made), loudness(SENTENCE))[0, 1] > 0.6


def test_a_filter_gets_its_options():
    tone = 1000 * np.sin(2 * np.pi * 440 * np.arange(16000) / 16000)
    shifted = through_filter(tone, 16000, "afreqshift", {"shift": 80})
    assert np.abs(np.fft.rfft(shifted)).argmax() == 520
    assert shifted.std() == pytest.approx(tone.std(), rel=0.02)


@pytest.mark.parametrize(
    ("program", "rate", "form", "options"),
    [("ffmpeg", *each) for each in processing._FFMPEG_CODECS]
    + [("sox", *each) for each in dict.fromkeys(processing._SOX_CODECS)],
)
def test_each_speech_codec_of_a_program_keeps_the_syllables(program, rate, form, options):
    require_program(program, program)
    through = through_ffmpeg if program == "ffmpeg" else through_sox
    samples = 1500 * levelled(SENTENCE)[:: 16000 // rate]
    coded = through(samples, rate, program, form, options)
    np.testing.assert_array_equal(through(samples, rate, program, form, options), coded)
    assert np.corrcoef(loudness(coded), loudness(samples))[0, 1] > 0.6
    assert (coded - samples).std() > 100


def test_the_program_is_used_only_where_it_is_given():
    def uses_it(sounds):
        steps = (step for seed in range(50) for step in draw_processing(sounds, seeded(seed)).steps)
        return any(isinstance(step, tuple) and getattr(step[0], "args", ()) == ("mine",) for step in steps)

    assert uses_it(replace(SOUNDS, ffmpeg="mine"))
    assert not uses_it(SOUNDS)


@pytest.mark.parametrize("program", ["./missing", "false"])
def test_a_program_without_the_codecs_is_refused_before_any_training(sh, program):
    sh.fails(f"sid-background --ffmpeg={program} nowhere model.h5", program, "libspeex", "give a full FFmpeg")
    sh.fails(f"sid-background --sox={program} nowhere model.h5", program, "amr-nb", "give a full SoX")
