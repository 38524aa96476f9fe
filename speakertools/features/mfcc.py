"""Mel filterbanks and cepstra that match Kaldi's compute-fbank-feats and compute-mfcc-feats."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from speakertools.arrays import Array, Floats, in_rows, seeded
from speakertools.errors import InputError
from speakertools.features.framing import BLOCK_FRAMES, frames_of, mirror_edges, whole_frames

WINDOW_TYPES = ("povey", "hamming", "hanning", "sine", "blackman", "rectangular")
EPSILON = float(np.finfo(np.float32).eps)
_BAND_FILTERS = 8  # as many floats as AVX2 holds


@dataclass(frozen=True)
class MfccOptions:
    """Kaldi's options and defaults, except that there is no dither. Times in ms, frequencies in Hz."""

    sample_frequency: float = 16000.0
    frame_length: float = 25.0
    frame_shift: float = 10.0
    snip_edges: bool = True
    dither: float = 0.0
    remove_dc_offset: bool = True
    preemphasis_coefficient: float = 0.97
    window_type: str = "povey"
    blackman_coeff: float = 0.42
    round_to_power_of_two: bool = True
    num_mel_bins: int = 23
    low_freq: float = 20.0
    high_freq: float = 0.0
    vtln_warp: float = 1.0
    vtln_low: float = 100.0
    vtln_high: float = -500.0
    num_ceps: int = 13
    cepstral_lifter: float = 22.0
    use_energy: bool = True
    raw_energy: bool = True
    energy_floor: float = 0.0
    htk_compat: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.shift <= self.length or not 2 <= self.length <= 1 << 15:
            found = f"frames of {self.length} samples shifted by {self.shift} are not possible"
            raise InputError(f"{found}; keep --frame-shift within --frame-length, and that within 32768 samples")
        if not 0 <= self.low_freq < self.top_freq <= self.sample_frequency / 2:
            band = f"{self.low_freq:g} to {self.top_freq:g} Hz does not fit a rate of {self.sample_frequency:g} Hz"
            raise InputError(f"the band {band}; change --low-freq or --high-freq")
        if self.num_ceps > self.num_mel_bins:
            raise InputError(
                f"{self.num_ceps} cepstra need as many filters, not {self.num_mel_bins}; raise --num-mel-bins"
            )

    @property
    def length(self) -> int:
        return int(self.sample_frequency * 0.001 * self.frame_length)

    @property
    def shift(self) -> int:
        return int(self.sample_frequency * 0.001 * self.frame_shift)

    @property
    def fft_size(self) -> int:
        return 1 << (self.length - 1).bit_length() if self.round_to_power_of_two else self.length

    @property
    def top_freq(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq


@lru_cache(maxsize=64)
def window(options: MfccOptions, length: int) -> Floats:
    angle = 2 * np.pi * np.arange(length) / (length - 1)
    hann = 0.5 - 0.5 * np.cos(angle)
    windows = {
        "povey": hann**0.85,
        "hamming": 0.54 - 0.46 * np.cos(angle),
        "hanning": hann,
        "sine": np.sin(angle / 2),
        "blackman": options.blackman_coeff - 0.5 * np.cos(angle) + (0.5 - options.blackman_coeff) * np.cos(2 * angle),
        "rectangular": np.ones(length),
    }
    return np.asarray(windows[options.window_type])


def _mel(hertz: Floats) -> Floats:
    return np.asarray(1127 * np.log1p(hertz / 700))


def _warp(options: MfccOptions, mels: Floats) -> Floats:
    """Vocal tract length warping: f / warp between two knees, and straight lines from there to the band's ends."""
    upper = options.vtln_high + (options.sample_frequency / 2 if options.vtln_high < 0 else 0)
    knees = np.array([options.vtln_low * max(1, options.vtln_warp), upper * min(1, options.vtln_warp)])
    if not options.low_freq < options.vtln_low <= knees[0] < knees[1] <= upper < options.top_freq:
        raise InputError("the warping's knees lie outside the band; put --vtln-low and --vtln-high inside it")
    ends = options.low_freq, options.top_freq
    return _mel(
        np.interp(700 * np.expm1(mels / 1127), np.insert(ends, 1, knees), np.insert(ends, 1, knees / options.vtln_warp))
    )


def triangles(bins: Floats, edges: Floats) -> Floats:
    """(bins, filters): each filter rises from one edge to the next, and falls to the one after."""
    left, centre, right = edges[:-2], edges[1:-1], edges[2:]
    rising, falling = (bins[:, None] - left) / (centre - left), (right - bins[:, None]) / (right - centre)
    return np.asarray(np.maximum(0, np.minimum(rising, falling)))


def mel_filters(options: MfccOptions) -> Floats:
    """(FFT bins, filters): triangles that are linear in mel."""
    low, high = _mel(np.array([options.low_freq, options.top_freq]))
    edges = np.linspace(low, high, options.num_mel_bins + 2)
    if options.vtln_warp != 1:
        edges = _warp(options, edges)
    filters = triangles(_mel(np.fft.rfftfreq(options.fft_size, 1 / options.sample_frequency)), edges)
    filters[-1] = 0  # Kaldi leaves out the last bin
    if not filters.any(axis=0).all():
        raise InputError(f"{options.num_mel_bins} filters leave some without an FFT bin; lower --num-mel-bins")
    return filters


@lru_cache
def dct_matrix(num_filters: int, num_ceps: int) -> Floats:
    """(filters, cepstra): the orthonormal DCT-II. Callers share it, and must not change it."""
    matrix: Floats = np.cos(np.pi / num_filters * np.outer(np.arange(num_filters) + 0.5, np.arange(num_ceps)))
    matrix[:, 0] = np.sqrt(0.5)
    return np.asarray(matrix * np.sqrt(2 / num_filters))


class Filterbank:
    """Filters on a spectrum. Each spans few bins, so a few at a time are applied to only the bins that they span."""

    def __init__(self, filters: Floats, fft_size: int) -> None:
        """(bins, filters), for spectra that were divided by the size of the FFT."""
        self.size, self._bands = filters.shape[1], []
        # The squares of the real and imaginary parts are weighted as they are, which spares adding them.
        weights = (filters.repeat(2, axis=0) * fft_size**2).astype(np.float32)
        for at in range(0, self.size, _BAND_FILTERS):
            used = np.flatnonzero((band := weights[:, at : at + _BAND_FILTERS]).any(axis=1))
            rows = slice(used[0], used[-1] + 1)
            self._bands.append((rows, slice(at, at + _BAND_FILTERS), band[rows].copy()))

    def __call__(self, spectra: Array) -> Floats:
        """Of complex64 (frames, bins), which are overwritten."""
        squares = np.square(parts := spectra.view(np.float32), out=parts)
        outputs = np.empty((len(spectra), self.size), np.float32)
        for rows, columns, weights in self._bands:
            np.matmul(squares[:, rows], weights, out=outputs[:, columns])
        return outputs


@lru_cache(maxsize=64)
def _tables(options: MfccOptions) -> tuple[Filterbank, Floats]:
    cepstra = dct_matrix(options.num_mel_bins, options.num_ceps)
    if lifter := options.cepstral_lifter:
        cepstra = cepstra * (1 + lifter / 2 * np.sin(np.pi * np.arange(options.num_ceps) / lifter))
    return Filterbank(mel_filters(options), options.fft_size), cepstra.astype(np.float32)


@lru_cache(maxsize=16)
def _taper(options: MfccOptions) -> Floats:
    return window(options, options.length).astype(np.float32)


@lru_cache(maxsize=16)
def _buffers(_length: int, fft_size: int, _thread: int) -> tuple[Floats, Array]:
    """Each thread keeps its own. They hold nothing from one block to the next, but for the zeros of the padding."""
    return np.zeros((BLOCK_FRAMES, fft_size), np.float32), np.empty((BLOCK_FRAMES, fft_size // 2 + 1), np.complex64)


def _energies(frames: Floats, means: Floats) -> Floats:
    """About the means. Frames are centred only where float32 could not take the mean's share off afterwards."""
    offsets = frames.shape[1] * means**2
    energies = np.vecdot(frames, frames) - offsets
    if len(rows := np.flatnonzero(offsets > energies)):
        energies[rows] = np.vecdot(centred := frames[rows] - means[rows, None], centred)
    return np.asarray(energies)


def log_filter_blocks(
    blocks: Iterable[Floats], options: MfccOptions, filters: Filterbank, key: str = ""
) -> Iterator[tuple[Floats, Floats]]:
    """For each block of frames: the log outputs of `filters` on the power spectrum, and the log energies."""
    taper, length, kept = _taper(options), options.length, np.float32(1 - options.preemphasis_coefficient)
    if not options.snip_edges:
        blocks = mirror_edges(blocks, length, options.shift)
    rng = seeded(0, key) if options.dither else None
    padded, spectrum = _buffers(length, options.fft_size, threading.get_ident())
    for whole in whole_frames(blocks, length, options.shift):
        samples, shift, frames = whole, options.shift, frames_of(whole, length, options.shift)
        if rng:  # each frame gets its own noise, so they no longer overlap
            frames = frames + options.dither * rng.standard_normal(frames.shape, np.float32)
            samples, shift = frames.ravel(), length
        means = np.einsum("tn->t", frames) / length * options.remove_dc_offset
        # Pre-emphasis is linear, so it is applied once to the samples that frames share, and to their means.
        # As a difference and a remainder, it rounds little even where the samples have a large offset.
        emphasised = np.empty_like(samples)
        emphasised[0] = 0
        np.subtract(samples[1:], samples[:-1], out=emphasised[1:])
        emphasised[1:] += kept * samples[:-1]
        windowed = padded[: len(frames), :length]
        with in_rows():
            np.subtract(frames_of(emphasised, length, shift), kept * means[:, None], out=windowed)
            windowed[:, 0] = kept * (frames[:, 0] - means)  # as in Kaldi, it stands in for the sample before
            windowed *= taper
        energies = _energies(frames, means) if options.raw_energy else np.vecdot(windowed, windowed)
        # With its default scaling numpy transforms in float64, which is six times slower.
        outputs = filters(np.fft.rfft(padded[: len(frames)], norm="forward", out=spectrum[: len(frames)]))
        yield np.log(np.maximum(outputs, EPSILON)), np.log(np.maximum(energies, EPSILON))


def compute_mfcc(blocks: Iterable[Floats], options: MfccOptions, key: str = "") -> tuple[Floats, Floats]:
    """Cepstra (frames, num_ceps) and log energies (frames) of samples on the 16-bit scale. `key` seeds the dither."""
    filters, to_cepstra = _tables(options)
    parts = [(outputs @ to_cepstra, energy) for outputs, energy in log_filter_blocks(blocks, options, filters, key)]
    if not parts:
        raise too_short(options)
    features, log_energy = map(np.concatenate, zip(*parts, strict=True))
    if options.use_energy:
        features[:, 0] = np.maximum(log_energy, np.log(max(options.energy_floor, EPSILON)))
    if options.htk_compat:
        features[:, 0] *= 1 if options.use_energy else np.sqrt(2)
        features = np.roll(features, -1, axis=1)
    return features, log_energy


def compute_fbank(blocks: Iterable[Floats], options: MfccOptions, key: str = "") -> tuple[Floats, Floats]:
    """Log mel filter outputs and log energies, as `compute_mfcc` returns them. They match compute-fbank-feats."""
    parts = list(log_filter_blocks(blocks, options, _tables(options)[0], key))
    if not parts:
        raise too_short(options)
    features, log_energy = map(np.concatenate, zip(*parts, strict=True))
    if options.use_energy:
        floored = np.maximum(log_energy, np.log(max(options.energy_floor, EPSILON)), dtype=np.float32)
        features = np.insert(features, features.shape[1] * options.htk_compat, floored, axis=1)
    return features, log_energy


def too_short(options: MfccOptions) -> InputError:
    remedy = "remove it, or read with 'scp,p:' to skip it"
    return InputError(f"the audio is shorter than one frame of {options.frame_length:g} ms; {remedy}")
