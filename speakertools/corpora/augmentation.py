"""Random rooms, microphones and noise for training. It is broader than the handsets that experiments are tested on."""

from collections.abc import Sequence

import numpy as np

from speakertools.arrays import Array, Floats

_POINTS = 513  # of a frequency response


def _level(samples: Floats) -> Floats:
    return samples / (float(samples.std()) + 1e-9)


def _response(hertz: Floats, spread_db: float, rng: "np.random.Generator") -> Floats:
    """A smooth gain curve with a tilt."""
    knots = int(rng.integers(4, 14))
    axis = (hertz / hertz[-1]) ** rng.uniform(0.5, 1)
    ripple = np.interp(axis, np.linspace(0, 1, knots), rng.normal(0, spread_db, knots))
    return np.asarray(10 ** ((ripple + rng.normal(0, spread_db) * (2 * axis - 1)) / 20))


def _room(rate: int, rng: "np.random.Generator") -> Floats:
    seconds = np.arange(rate // 2) / rate
    echo = rng.standard_normal(len(seconds)) * np.exp(-6.9 * seconds / rng.uniform(0.1, 0.6))  # 6.9 is 60 dB
    echo *= 10 ** (-rng.uniform(0, 18) / 20) / np.linalg.norm(echo)
    echo[0] = 1
    return np.asarray(echo, np.float32)


def degrade(samples: Floats, rate: int, talkers: Sequence[Floats], mild: bool, rng: "np.random.Generator") -> Floats:
    """At 8 kHz the microphone is a telephone. Some of the noise is babble made of `talkers`."""
    count, telephone = len(samples), rate == 8000
    hertz = np.linspace(0, rate / 2, _POINTS)

    def per_bin(gains: Floats) -> Floats:
        return np.asarray(gains.astype(np.float32)[np.arange(count // 2 + 1) * (2 * _POINTS - 2) // count])

    def spectrum_of(signal: Floats) -> Array:
        return np.fft.rfft(signal, count, norm="ortho")

    def signal_of(spectrum: Array) -> Floats:
        return _level(np.fft.irfft(spectrum, count, norm="ortho"))

    spectrum = spectrum_of(samples)
    if rng.random() < (0.175 if mild else 0.35):
        spectrum = spectrum * spectrum_of(_room(rate, rng))
    low, high = rng.uniform((100, 3100), (400, 3900)) if telephone else rng.uniform((10, 5000), (150, 14000))
    skirts = (1 + (low / (hertz + 1)) ** (2 * rng.integers(2, 7))) * (1 + (hertz / high) ** (2 * rng.integers(6, 24)))
    microphone = per_bin(_response(hertz, rng.uniform(1, 5), rng) / np.sqrt(skirts))
    speech = signal_of(spectrum * microphone)
    if rng.random() < (0.5 if telephone else 0.1):
        speech = _level(np.tanh(rng.uniform(0.05, 0.6) * speech))
    if rng.random() < 0.2 and talkers:
        voices = [_level(np.resize(talkers[index], count)) for index in rng.integers(len(talkers), size=4)]
        noise: Array = spectrum_of(np.sum(voices, axis=0)) * microphone
    else:
        colour = per_bin(_response(hertz, 3, rng) * (hertz + 100) ** -rng.uniform(-0.2, 1))
        noise = (rng.random(2 * len(colour), np.float32) - 0.5).view(np.complex64) * colour
    snr_db = rng.uniform(22 if mild else 12, 40)
    return np.asarray(1500 * (speech + signal_of(noise) * 10 ** (-snr_db / 20)), np.float32)
