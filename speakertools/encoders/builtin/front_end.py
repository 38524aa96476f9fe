"""The built-in encoder's features: many cepstra on two frequency scales, their deltas, and pitch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakertools.arrays import Floats, Ints, Mask
from speakertools.features.mfcc import Filterbank, MfccOptions, dct_matrix, log_filter_blocks, mel_filters, triangles
from speakertools.features.pitch import pitch_and_voicing
from speakertools.vad.speech import MIN_SPEECH_FRAMES, RATE, Speech

MEL, LINEAR = 0, 1
_PITCH_FEATURES = 2


@dataclass(frozen=True)
class Analysis:
    """What bands can share, so that their spectrum and pitch are computed once. A model file holds every value."""

    rate: int = RATE  # Hz
    low_freq: int = 150  # Hz, from which loudness and pitch are measured: above hum and rumble. 0 takes all.
    context_frames: int = 9  # that deltas span
    # A frame is used if it is within `loudness_range` of the loud ones, and `above_quiet` of the way up to those from
    # the quiet ones. That is looser than the papers' rule, because weak sounds help on short audio.
    loudness_range: float = 9.0  # nepers of power: 39 dB
    quiet_range: float = 14.0  # the quiet frames count as no further down than this: 61 dB
    above_quiet: float = 0.15


@dataclass(frozen=True)
class FrontEnd:
    analysis: Analysis
    filters: int
    low_freq: int  # Hz
    high_freq: int
    cepstra: tuple[int, ...]  # how many are kept: static, and then for each order of delta
    floor_range: float  # nepers below the speech's mean filter output, at which an empty filter is held; 0 for none

    @property
    def dim(self) -> int:
        return sum(self.cepstra) + _PITCH_FEATURES


@lru_cache
def _filters(front_ends: tuple[FrontEnd, ...]) -> tuple[MfccOptions, Filterbank]:
    """Side by side: each band's mel and linear filters, and last one that measures loudness."""
    analysis, columns = front_ends[0].analysis, []
    options = MfccOptions(analysis.rate)
    hertz = np.fft.rfftfreq(options.fft_size, 1 / analysis.rate)
    for band in front_ends:
        columns.append(
            mel_filters(
                MfccOptions(analysis.rate, num_mel_bins=band.filters, low_freq=band.low_freq, high_freq=band.high_freq)
            )
        )
        columns.append(triangles(hertz, np.linspace(band.low_freq, band.high_freq, band.filters + 2)))
    emphasis = np.abs(1 - options.preemphasis_coefficient * np.exp(2j * np.pi * hertz / analysis.rate)) ** 2
    loudness = (hertz >= analysis.low_freq) / emphasis / options.fft_size
    return options, Filterbank(np.column_stack([*columns, loudness]), options.fft_size)


def _usable_frames(levels: Floats, marks: Mask, analysis: Analysis) -> Ints:
    """Frames beside digital silence are out, since their deltas are huge."""
    reach = analysis.context_frames // 2
    live = sliding_window_view(np.pad(levels, reach, "edge"), analysis.context_frames).min(axis=1) > 0
    if not (live & marks).any():
        return np.zeros(0, int)
    quiet, loud = (
        np.sort(each)[int(share * len(each))] for each, share in ((levels[live], 0.05), (levels[live & marks], 0.95))
    )
    quiet = np.clip(quiet, loud - analysis.quiet_range, loud - analysis.loudness_range / 3)
    least = max(loud - analysis.loudness_range, quiet + analysis.above_quiet * (loud - quiet))
    return np.flatnonzero(live & marks & (levels >= least))


def _neighbours(times: Ints, marks: Mask, context: int) -> Ints:
    """(context, T): the frames around each, which stay within its span so that no other sound enters the deltas."""
    numbers = np.arange(len(marks))
    firsts = np.maximum.accumulate(np.where(marks, 0, numbers + 1))
    lasts = np.minimum.accumulate(np.where(marks, len(marks) - 1, numbers - 1)[::-1])[::-1]
    return np.asarray(np.clip(times + np.arange(context)[:, None] - context // 2, firsts[times], lasts[times]))


def _cepstral_features(outputs: Floats, around: Ints, band: FrontEnd) -> list[Floats]:
    """Static cepstra and each order of delta, from (frames, 2 filters) log outputs."""
    middle = len(around) // 2
    outputs = outputs.reshape(len(outputs), 2, -1)
    if band.floor_range:
        powers, floor = np.exp(outputs), float(np.exp(-band.floor_range)) / band.filters
        powers += np.einsum("tsf->ts", powers)[around[middle]].mean(axis=0)[:, None] * floor
        outputs = np.log(powers, out=powers)
    to_cepstra = dct_matrix(band.filters, band.cepstra[0]).astype(np.float32)
    cepstra = (outputs.reshape(-1, band.filters) @ to_cepstra).reshape(len(outputs), 2, -1)
    cepstra[..., 0] -= cepstra[around[middle], :, 0].mean(axis=0)  # so that gain does not matter
    # A cosine transform over time gives deltas that, unlike Kaldi's, are uncorrelated.
    weights = dct_matrix(len(around), len(band.cepstra)).T.astype(np.float32)
    weights[0] = 0
    weights[0, middle - 1 : middle + 2] = 0.25, 0.5, 0.25
    orders = np.tensordot(weights, cepstra[around], 1)
    return [order[..., :count] for order, count in zip(orders, band.cepstra, strict=True)]


def _features_of_one_analysis(speech: Speech, front_ends: tuple[FrontEnd, ...]) -> list[Floats] | None:
    import soxr

    analysis, (options, filters) = front_ends[0].analysis, _filters(front_ends)
    if (marks := speech.frame_marks()).sum() < MIN_SPEECH_FRAMES:
        return None
    samples = speech.samples if analysis.rate == RATE else soxr.resample(speech.samples, RATE, analysis.rate)
    outputs, log_energy = map(np.concatenate, zip(*log_filter_blocks([samples], options, filters), strict=True))
    marks = np.resize(marks, len(outputs))
    times = _usable_frames(outputs[:, -1] if analysis.low_freq else log_energy, marks, analysis)
    if len(times) < MIN_SPEECH_FRAMES // 2:
        return None
    around = _neighbours(times, marks, analysis.context_frames)
    pitch = pitch_and_voicing(samples, analysis.rate, len(outputs), analysis.low_freq)[times, None].repeat(2, axis=1)
    by_band = np.split(outputs, np.cumsum([2 * band.filters for band in front_ends]), axis=1)
    return [
        np.concatenate([*_cepstral_features(each, around, band), pitch], axis=2)
        for each, band in zip(by_band, front_ends, strict=False)
    ]


def band_features(speech: Speech, front_ends: Sequence[FrontEnd]) -> list[Floats] | None:
    """For each band, (T, 2, dim) on the MEL and the LINEAR scale. `None` if there is too little speech."""
    shared = len({band.analysis for band in front_ends}) == 1
    features = []
    for group in [tuple(front_ends)] if shared else [(band,) for band in front_ends]:
        if (found := _features_of_one_analysis(speech, group)) is None:
            return None
        features += found
    return features
