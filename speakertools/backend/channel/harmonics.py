"""Whether a voice's harmonics are where nature puts them. Vocoders, frequency shifts and aliasing all move them."""

from functools import cache

import numpy as np

from speakertools.arrays import Array, Floats

_FFT = 1024  # samples at 16 kHz, so a bin is 15.6 Hz
_VOICE_BINS = slice(14, 218)  # 220 to 3,400 Hz
_POWER_FLOOR = 1e-6  # of their mean
_SMOOTH_BINS = 25  # 390 Hz, which spans a high voice's harmonics
_PERIODS = np.arange(40, 230)  # samples: pitches from 400 down to 70 Hz
_PITCH_BINS = slice(6, 96)  # 90 to 1,500 Hz, where harmonics are clearest
_BAND_EDGES = (6, 58, 110, 162, 218, 270, 360, 450)  # bins, from 90 Hz to 7 kHz
# Twice the bin of a mirror, in ranges that each hold a common rate: 4, 5.3, 6, 8 and 11 kHz among them.
_MIRROR_EDGES = (100, 190, 230, 290, 360, 430, 500, 525, 650, 760, 900)
_IS_VOICE_BAND = np.array(_BAND_EDGES[1:]) <= _VOICE_BINS.stop
# Which of the values describe the voice bands: the phase, then each band's depth, spread and step, and no mirror.
HARMONICS_IN_VOICE_BANDS = np.concatenate(
    [[True, True], _IS_VOICE_BAND, _IS_VOICE_BAND, _IS_VOICE_BAND[1:], np.zeros(len(_MIRROR_EDGES) - 1, bool)]
)
HARMONICS_SIZE = len(HARMONICS_IN_VOICE_BANDS)


@cache
def _combs() -> Array:
    """(periods, bins)"""
    turns = np.outer(_PERIODS, np.arange(_BAND_EDGES[-1])).astype("f4")
    return np.asarray(np.exp(np.float32(-2 * np.pi / _FFT) * turns * 1j))


def _ripples(powers: Floats) -> Floats:
    """The louder half of the frames in nepers, less their envelopes."""
    loudness = powers[:, _VOICE_BINS].mean(axis=1)
    levels = np.log(powers[np.argsort(loudness)[len(powers) // 2 :]] / (loudness.mean() + 1e-30) + _POWER_FLOOR)
    sums = np.cumsum(np.pad(levels, ((0, 0), (_SMOOTH_BINS // 2 + 1, _SMOOTH_BINS // 2)), "symmetric"), axis=1)
    return np.asarray(levels - (sums[:, _SMOOTH_BINS:] - sums[:, :-_SMOOTH_BINS]) / _SMOOTH_BINS)


def _series(ripples: Floats) -> Floats:
    """How each frame fits its best comb. The phase is 0 if the harmonics are whole multiples of their spacing."""
    fits = ripples[:, _PITCH_BINS] @ _combs()[:, _PITCH_BINS].T
    best = np.abs(fits).argmax(axis=1)
    peaks = fits[np.arange(len(fits)), best]
    phase = peaks.sum() / (np.abs(peaks).sum() + 1e-6)
    bands = np.add.reduceat(ripples[:, : _BAND_EDGES[-1]] * _combs()[best], _BAND_EDGES[:-1], axis=1)
    depths, steps = np.abs(bands) / np.diff(_BAND_EDGES), bands[:, 1:] * bands[:, :-1].conj()
    continuity = steps.real.sum(axis=0) / (np.abs(steps).sum(axis=0) + 1e-6)  # of the series, from band to band
    return np.concatenate([[phase.real, phase.imag], depths.mean(axis=0), depths.std(axis=0), continuity])


def _mirrors(ripples: Floats) -> Floats:
    """How far the ripples are mirror images about any one frequency: each frame's convolution with itself."""
    moving = ripples - ripples.mean(axis=0)
    convolved = np.fft.irfft((np.fft.rfft(moving, _FFT, norm="ortho") ** 2).sum(axis=0), norm="forward")
    evidence = convolved[: _MIRROR_EDGES[-1]] * len(moving) ** 0.5 / ((moving**2).sum() + 1e-6)
    return np.asarray(np.arcsinh(np.maximum.reduceat(evidence, _MIRROR_EDGES[:-1])))


def harmonics(powers: Floats) -> Floats:
    """(HARMONICS_SIZE), of (frames, 513) power spectra. Gain plays no part."""
    ripples = _ripples(powers)
    return np.concatenate([_series(ripples), _mirrors(ripples)], dtype=np.float32)
