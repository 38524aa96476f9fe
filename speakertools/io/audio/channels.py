"""Whether the channels of a recording are one sound, or may be different people.

One sound reaches two microphones with other delays, gains and echoes. So the channels correlate at some lag, and
rise and fall together. Two people take turns, so one channel is loud while the other is not.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakertools.arrays import Floats, Mask
from speakertools.io.audio.adapters import resampled
from speakertools.io.audio.decoder import Decoder

MAX_COMPARED = 64  # channels; the work grows with their square
_RATE = 8000  # Hz
_FRAME, _SHIFT = 2048, 1024  # samples: 256 ms, long enough to hold most of a room's echo
_BAND = slice(38, 922)  # bins of 150 to 3,600 Hz, which leaves out DC offsets, hum and rumble
_TAPER = np.hanning(_FRAME).astype(np.float32)[:, None]
_STRETCH_FRAMES = 32  # 4 s, within which a speaker hardly moves
_SURVEY_EXCERPTS, _EXCERPT_SECONDS = 24, 4
_SILENT_DB = -20.0  # far below the rounding noise of 16 bits
# These were set on background speech in simulated and measured rooms, between what one sound and two people gave.
_DEAD_DB = 40  # a channel this far below the loudest holds only leakage
_STEADY_DB = 5  # a channel whose level varies less holds only hiss or hum
_LOUD_DB, _ABOVE_NOISE_DB = 15, 8  # a loud frame is near its channel's peak, and clear of its noise
_DECAY_DB = 3  # per frame: levels are let fall no faster, so that a dry channel compares with an echoing one
_MIN_CORRELATION = 0.12
_MAX_SPREAD_DB = 12  # of the difference between two channels' levels, from its 5th to its 95th percentile
_MAX_EXCURSION_DB, _EXCURSION_FRAMES = 12, 8  # from the usual difference, for a second: a short remark by another
_PREFER_FIRST_DB = 10  # the first channel is used unless another is this much louder


@dataclass(frozen=True)
class Comparison:
    """Comparisons of several spans add."""

    levels: Floats  # (frames, channels), in dB
    matched: Floats  # (channels, channels): each stretch's largest cross-correlation at any lag, summed
    possible: Floats  # (channels, channels): what that would be for copies of one signal
    is_complete: bool = False  # whether it covers the whole recording

    def __add__(self, other: "Comparison") -> "Comparison":
        levels = np.concatenate([self.levels, other.levels])
        return Comparison(levels, self.matched + other.matched, self.possible + other.possible)

    def voice_channel(self) -> int | None:
        """The channel to use if all carry one sound, and otherwise `None`."""
        if not len(self.levels):
            return 0
        peaks, floors = self.levels.max(axis=0), np.percentile(self.levels, 5, axis=0)
        live = peaks > max(peaks.max() - _DEAD_DB, _SILENT_DB)
        if (varying := live & (peaks - floors > _STEADY_DB)).any():
            live = varying
        if not live.any():
            return 0
        first, loudest = int(live.argmax()), int(np.where(live, peaks, -np.inf).argmax())
        chosen = 0 if first == 0 and peaks[0] > peaks[loudest] - _PREFER_FIRST_DB else loudest
        loud = self.levels >= np.minimum(peaks, np.maximum(peaks - _LOUD_DB, floors + _ABOVE_NOISE_DB))
        live[chosen] = False
        others = np.flatnonzero(live).tolist()
        return (
            chosen if all(self._are_one(chosen, other, loud[:, chosen] | loud[:, other]) for other in others) else None
        )

    def _are_one(self, first: int, second: int, loud: Mask) -> bool:
        if self.matched[first, second] < _MIN_CORRELATION * self.possible[first, second]:
            return False
        decay = _DECAY_DB * np.arange(len(self.levels))[:, None]
        held = np.maximum.accumulate(self.levels[:, [first, second]] + decay) - decay
        differences = held[loud, 1] - held[loud, 0]
        low, usual, high = np.percentile(differences, [5, 50, 95])
        runs = sliding_window_view(differences, min(_EXCURSION_FRAMES, len(differences)))
        return bool(high - low <= _MAX_SPREAD_DB and abs(np.median(runs, axis=1) - usual).max() <= _MAX_EXCURSION_DB)


def _stretches(blocks: Iterable[Floats], channels: int) -> Iterator[Floats]:
    """(frames, samples, channels)."""
    size = (_STRETCH_FRAMES - 1) * _SHIFT + _FRAME
    held = np.zeros((0, channels), np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= size + _FRAME:
            yield sliding_window_view(held[:size], _FRAME, axis=0)[::_SHIFT].mT
            held = held[_STRETCH_FRAMES * _SHIFT :]
    if len(held):
        held = np.pad(held, ((0, max(0, _FRAME - len(held))), (0, 0)), "symmetric")
        yield sliding_window_view(held, _FRAME, axis=0)[::_SHIFT].mT


def compare(decoder: Decoder, start: int, stop: int | None) -> Comparison:
    count = decoder.channels
    levels, matched, possible = [np.zeros((0, count), np.float32)], np.zeros((count, count)), np.zeros((count, count))
    for frames in _stretches(resampled(decoder.blocks(start, stop), decoder.rate, _RATE, count), count):
        centred = frames - frames.mean(axis=1, keepdims=True)
        spectra = np.fft.rfft(centred * _TAPER, axis=1, norm="forward")[:, _BAND]  # (frames, bins, channels)
        powers = (spectra.real**2 + spectra.imag**2).sum(axis=1)
        levels.append(10 * np.log10(np.maximum(powers, 10 ** (_SILENT_DB / 10))))
        by_bin = spectra.transpose(1, 0, 2)
        # The transform of one side of the cross-spectrum is the envelope of the cross-correlation.
        matched += abs(np.fft.fft(by_bin.conj().mT @ by_bin, _FRAME, axis=0)).max(axis=0)
        amplitudes = np.sqrt(powers.sum(axis=0, dtype=float))
        possible += np.outer(amplitudes, amplitudes)
    return Comparison(np.concatenate(levels), matched, possible)


def survey(decoder: Decoder) -> Comparison:
    """A short recording whole, and a long one in excerpts, so that reading a segment never decodes all of it."""
    length = _EXCERPT_SECONDS * decoder.rate
    if decoder.frames <= _SURVEY_EXCERPTS * length:
        return replace(compare(decoder, 0, None), is_complete=True)
    starts = np.linspace(0, decoder.frames - length, _SURVEY_EXCERPTS).astype(int).tolist()
    first, *others = (compare(decoder, start, start + length) for start in starts)
    return sum(others, first)
