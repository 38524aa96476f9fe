"""The measures in which a channel shows, against signals whose truth is known."""

import numpy as np
import pytest
from helpers import DEGRADATIONS, acoustics
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from speakertools.arrays import seeded
from speakertools.backend.channel.measures import HARMONICS, TEXTURE
from speakertools.corpora.synthetic import stray_sentence

SENTENCE = stray_sentence(seeded(0))
HISS = np.random.default_rng(0).standard_normal(96000, np.float32)


@given(st.integers(1600, len(SENTENCE)), st.floats(0.01, 10))  # from the least that is taken for speech
def test_they_ignore_gain_and_are_defined_for_silence(count, gain):
    found, places = acoustics(SENTENCE[:count]), slice(TEXTURE.start, None)
    np.testing.assert_allclose(acoustics(gain * SENTENCE[:count])[places], found[places], atol=0.02)
    assert np.isfinite(acoustics(np.zeros(count))).all()


def test_the_texture_tells_which_degradation_a_new_voice_went_through():
    def textures(seeds):
        sentences = [stray_sentence(seeded(seed)) for seed in seeds]
        rows = [acoustics(degraded(each))[TEXTURE] for each in sentences for degraded in DEGRADATIONS.values()]
        return rows, list(DEGRADATIONS) * len(sentences)

    classifier = make_pipeline(StandardScaler(), NearestCentroid()).fit(*textures(range(12)))
    assert classifier.score(*textures(range(12, 24))) > 0.9  # a guess is right one time in five


@pytest.mark.parametrize("pitch", [110, 160, 240])
@pytest.mark.parametrize("turns", [0, 0.25, -0.25, 0.5])
def test_the_phase_of_the_harmonics_is_their_shift_over_the_pitch(pitch, turns):
    periods = np.cumsum(pitch * (1 + 0.03 * np.sin(np.arange(len(HISS)) / 5000))) / 16000
    voice = np.sin(2 * np.pi * np.outer(np.arange(1, 30) + turns, periods)).sum(axis=0)
    real, imaginary = acoustics((voice + HISS).astype(np.float32))[HARMONICS][:2]
    assert abs(complex(real, imaginary) - np.exp(-2j * np.pi * turns)) < 0.45


@pytest.mark.parametrize(("held", "place"), [(4, 2), (3, 3), (2, 6)])  # the ranges with 4, 5.3 and 8 kHz
def test_aliasing_shows_as_a_mirror_at_its_rate(held, place):
    aliased, plain = (acoustics(each)[HARMONICS][-10:] for each in (HISS[::held].repeat(held), HISS))
    assert aliased[place] > 1.5 > 0.5 > plain.max()
    assert aliased[:place].max() < 0.5
