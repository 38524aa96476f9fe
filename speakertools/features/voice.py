"""The default system's front end: many cepstra on two frequency scales, their movement, and pitch."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakertools.arrays import Floats, Ints
from speakertools.features.mfcc import MfccOptions, dct_matrix, log_filter_blocks, mel_filters, triangles
from speakertools.features.pitch import pitch_and_voicing

MEL, LINEAR = 0, 1
_CONTEXT = 9  # frames
_MOVEMENTS = dct_matrix(_CONTEXT, 4).T[1:].astype(np.float32)  # like deltas of orders 1 to 3, but uncorrelated
_MIN_SPEECH_FRAMES = 30
# Steady noise, hum and tones stay under 0.19. Speech is above 0.35, and above 0.27 in white noise at 5 dB.
_MIN_VARIATION = 0.25
# The share of the band within 30 dB of a frame's peak: under 0.13 for changing tones, and over 0.25 for speech.
_MIN_BREADTH = 0.17


@dataclass(frozen=True)
class VoiceOptions:
    rate: int
    filters: int
    low_freq: int
    high_freq: int
    cepstra: tuple[int, ...]  # how many are kept: static, and then for each order of movement

    @property
    def dim(self) -> int:
        return sum(self.cepstra) + 2


@dataclass(frozen=True)
class Voice:
    """The frames of a stretch of audio that are loud enough to use."""

    frames: Floats  # (T, 2, dim), on the MEL and the LINEAR scale
    times: Ints  # (T): each one's number among all the frames


@lru_cache
def _tables(options: VoiceOptions) -> tuple[MfccOptions, Floats, Floats]:
    mfcc = MfccOptions(
        options.rate, num_mel_bins=options.filters, low_freq=options.low_freq, high_freq=options.high_freq
    )
    edges = np.linspace(options.low_freq, options.high_freq, options.filters + 2)
    filters = np.hstack([mel_filters(mfcc), triangles(np.fft.rfftfreq(mfcc.fft_size, 1 / options.rate), edges)])
    return mfcc, filters.astype(np.float32), dct_matrix(options.filters, options.cepstra[0]).astype(np.float32)


def _usable_frames(log_energy: Floats) -> Ints:
    """Looser than `detect_speech`, because weak sounds help on short audio. Frames beside digital silence are out."""
    live = sliding_window_view(np.pad(log_energy, _CONTEXT // 2, "edge"), _CONTEXT).min(axis=1) > 0
    if not live.any():
        return np.zeros(0, int)
    quiet, loud = np.sort(log_energy[live])[(np.array([0.05, 0.95]) * live.sum()).astype(int)]
    quiet = max(quiet, loud - 14)
    return np.flatnonzero(live & (log_energy >= max(loud - 9, quiet + 0.15 * (loud - quiet))))


def _keeps_changing(cepstra: Floats, filters: int) -> bool:
    """Speech keeps changing its spectral shape: c1 to c8, averaged over 80 ms, stray far from their median."""
    shapes = sum(cepstra[offset : len(cepstra) - 7 + offset, 1:9] for offset in range(8)) / np.float32(8)
    distances = np.linalg.norm(shapes - np.median(shapes, axis=0), axis=1)
    return bool(np.median(distances) > _MIN_VARIATION * np.sqrt(filters))


def voice_features(samples: Floats, options: VoiceOptions) -> Voice | None:
    """Features of some seconds of samples at the options' rate, or `None` if they hold no speech."""
    mfcc, filters, to_cepstra = _tables(options)
    if not (blocks := list(log_filter_blocks([samples], mfcc, filters))):
        return None
    outputs, log_energy = map(np.concatenate, zip(*blocks, strict=True))
    if len(times := _usable_frames(log_energy)) < _MIN_SPEECH_FRAMES:
        return None
    spectra = outputs[times, options.filters :]
    if np.median((spectra > spectra.max(axis=1, keepdims=True) - 6.9).mean(axis=1)) < _MIN_BREADTH:
        return None
    cepstra = (outputs.reshape(-1, options.filters) @ to_cepstra).reshape(len(outputs), 2, -1)
    cepstra[..., 0] -= cepstra[times, :, 0].mean(axis=0)  # so that gain does not matter
    middle = _CONTEXT // 2
    around = cepstra[np.clip(times + np.arange(-middle, middle + 1)[:, None], 0, len(cepstra) - 1)]
    static = (around[middle - 1] + 2 * around[middle] + around[middle + 1]) / 4
    if not _keeps_changing(static[:, MEL], options.filters):
        return None
    movements = np.tensordot(_MOVEMENTS, around, 1)
    kept = [movement[..., :count] for movement, count in zip(movements, options.cepstra[1:], strict=True)]
    pitch = pitch_and_voicing(samples, options.rate, len(cepstra))[times, None].repeat(2, axis=1)
    return Voice(np.concatenate([static, *kept, pitch], axis=2), times)
