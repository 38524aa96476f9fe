"""The measures in which a fault shows, against signals whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from speakertools.arrays import seeded
from speakertools.corpora.synthetic import stray_sentence
from speakertools.features.acoustics import ACOUSTICS_SIZE, HARMONICS, TEXTURE, acoustics
from speakertools.features.texture import texture

SENTENCE = stray_sentence(seeded(0))
HISS = np.random.default_rng(0).standard_normal(96000, np.float32)


@given(st.integers(1, len(SENTENCE)), st.floats(0.01, 10))
def test_they_are_defined_for_any_length_and_ignore_gain(count, gain):
    found = acoustics(SENTENCE[:count])
    assert found.shape == (ACOUSTICS_SIZE,)
    assert np.isfinite([found, acoustics(0 * SENTENCE[:count])]).all()
    if count >= 1600:  # the least that is taken for speech
        places = slice(TEXTURE.start, None)
        np.testing.assert_allclose(acoustics(np.float32(gain) * SENTENCE[:count])[places], found[places], atol=0.02)


def test_the_texture_of_noise_has_the_peakiness_and_kurtosis_of_theory():
    found = texture(HISS)
    peakiness = found[:210].reshape(10, -1)[2:4, -6:]  # of the widest bands, in weak frames and in loud ones
    assert peakiness.mean() == pytest.approx(np.euler_gamma - 0.05, abs=0.03)  # less the bias of 10 free values
    np.testing.assert_allclose(np.exp(found[-3:-1]) - 0.1, 3, atol=0.05)


def test_a_ripple_that_comes_and_goes_shows_in_its_own_group_of_cepstra():
    # An echo after 62 samples has 12.35 ripples in the 102 bins of the voice bands, so it is in cepstrum 25.
    echoed = lfilter(np.r_[1, np.zeros(61), 0.9], 1, HISS).astype(np.float32) / 1.35
    switched = np.where(np.arange(len(HISS)) // 4096 % 2, HISS, echoed)
    rises = (texture(switched) - texture(HISS))[333:361].reshape(2, 14).mean(axis=0)
    assert rises.argmax() == 10  # cepstra 22 to 27
    assert rises[10] > 0.3 > np.abs(rises[:8]).max()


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
