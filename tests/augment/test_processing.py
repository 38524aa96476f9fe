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
from speakertools.augment import processing, spectral_effects
from speakertools.augment.codecs import through_filter
from speakertools.augment.processing import FFMPEG_CODECS, SOX_CODECS, draw_processing
from speakertools.augment.pulse_vocoder import pulse_vocoded
from speakertools.augment.sounds import Sounds, levelled
from speakertools.augment.speech_analysis import inverse_filters, log_areas
from speakertools.corpora.synthetic import stray_sentence
from speakertools.errors import InputError
from speakertools.features.framing import frames_of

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


@pytest.mark.parametrize("codec", dict.fromkeys([*FFMPEG_CODECS, *SOX_CODECS]), ids=str)
def test_each_speech_codec_of_a_program_keeps_the_syllables(codec):
    require_program(program := codec.maker.lower(), codec.maker)
    samples = 1500 * levelled(SENTENCE)[:: 16000 // codec.rate]
    coded = codec(samples, program)
    np.testing.assert_array_equal(codec(samples, program), coded)
    assert np.corrcoef(loudness(coded), loudness(samples))[0, 1] > 0.6
    assert (coded - samples).std() > 100


@pytest.mark.parametrize("program", ["ffmpeg", "sox"])
def test_a_program_is_run_only_where_it_is_given(program):
    def process(sounds):
        for seed in range(40):
            draw_processing(sounds, seeded(seed)).apply(SENTENCE[:16000], seeded(0))

    process(SOUNDS)
    with pytest.raises(InputError, match="missing cannot code"):
        process(replace(SOUNDS, **{program: "./missing"}))


@pytest.mark.parametrize("program", ["./missing", "false"])
def test_a_program_without_the_codecs_is_refused_before_any_training(sh, program):
    sh.fails(f"sid-background --ffmpeg={program} nowhere model.h5", program, "libspeex", "give a full FFmpeg")
    sh.fails(f"sid-background --sox={program} nowhere model.h5", program, "amr-nb", "give a full SoX")
