"""The speech detector: from samples to spans of speech, by a network that decides every 20 ms."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakertools.arrays import Floats, Ints
from speakertools.features.mfcc import triangles
from speakertools.optimiser import Weights
from speakertools.vad import convolution
from speakertools.vad.speech import FRAME_SHIFT, RATE, runs_of

SHIFT, _LENGTH = 320, 512  # samples: 20 and 32 ms
_WINDOW = np.hanning(_LENGTH).astype(np.float32)
# Narrow filters over the telephone band resolve the harmonics, which glide in a voice and not in a tone or a piano.
NARROW_FILTERS = 56
_NARROW_HZ, _BROAD_EDGES_HZ = (100, 3800), (4600, 5500, 6500, 7600)
_WARP_HZ = 1000  # the filters are evenly spaced in log(f + this)
_SHAPE_RANGE, _LEVEL_RANGE = 11.5, 14.0  # nepers of power: 50 and 60 dB
_PEAK_REACH_FRAMES = 35  # a frame's level is taken against the loudest within 0.7 s, so that gain plays no part
_SILENT_POWER = 1e-3  # in the filters, of samples that hardly leave 0 on the 16-bit scale
DIM = NARROW_FILTERS + len(_BROAD_EDGES_HZ) + 1
CONTEXT_SAMPLES = (_PEAK_REACH_FRAMES + convolution.REACH_FRAMES + 1) * SHIFT  # on each side, that a decision rests on


@cache
def _filters() -> Floats:
    narrow = np.geomspace(_NARROW_HZ[0] + _WARP_HZ, _NARROW_HZ[1] + _WARP_HZ, NARROW_FILTERS + 2) - _WARP_HZ
    return triangles(np.fft.rfftfreq(_LENGTH, 1 / RATE), np.append(narrow, _BROAD_EDGES_HZ)).astype(np.float32)


def filter_powers(samples: Floats) -> Floats:
    """(frames, filters). Frame t is centred on the samples from t to t + 1 shifts."""
    count, margin = -(-len(samples) // SHIFT), (_LENGTH - SHIFT) // 2
    padded = np.pad(samples, (margin, count * SHIFT - len(samples) + margin), "symmetric")
    frames = sliding_window_view(padded, _LENGTH)[::SHIFT]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * _WINDOW
    return np.asarray(np.square(np.abs(np.fft.rfft(frames, norm="forward"))) @ _filters())


def network_input(powers: Floats) -> Floats:
    """(frames, ..., filters) to (frames, ..., DIM): each frame's spectral shape, and its level among its neighbours."""
    totals = powers[..., :NARROW_FILTERS].sum(axis=-1, keepdims=True) + 1e-12
    shapes = np.log(np.clip(powers / totals, np.exp(-_SHAPE_RANGE), np.exp(2), dtype=np.float32))
    levels = np.log(totals)
    around = np.pad(levels, [(_PEAK_REACH_FRAMES,) * 2] + [(0, 0)] * (levels.ndim - 1), "edge")
    below_peak = np.maximum(
        levels - sliding_window_view(around, 2 * _PEAK_REACH_FRAMES + 1, 0).max(axis=-1), -_LEVEL_RANGE
    )
    # Both are centred on their ranges, and brought to about unit variance.
    return np.concatenate([(shapes + _SHAPE_RANGE / 2) / 2.5, (below_peak + _LEVEL_RANGE / 4) / 2], axis=-1)


@dataclass(frozen=True)
class NetworkDetector:
    """A run of frames over `staying` is speech if enough of them are also over `starting`. Both are logits.

    The defaults were set on background speakers, noises and music that the network had not heard.
    """

    weights: Weights
    starting: float = 1.0
    staying: float = 0.0
    starting_frames: int = 3
    # A recording of one word gives the network little context, and a noise few chances to pass for speech.
    short_frames: int = 50  # 1 s
    short_allowance: float = 1.0  # added to the logits of a recording that is shorter

    def is_same(self, other: "NetworkDetector") -> bool:
        return all(np.array_equal(array, other.weights[name]) for name, array in self.weights.items())

    def frame_logits(self, samples: Floats) -> Floats:
        powers = filter_powers(samples)
        found = convolution.logits(self.weights, network_input(powers)[:, None])[:, 0]
        return np.where(powers.sum(axis=1) > _SILENT_POWER, found, -np.inf)

    def spans(self, samples: Floats) -> Ints:
        return self.spans_and_logits(samples)[0]

    def spans_and_logits(self, samples: Floats) -> tuple[Ints, Floats]:
        """The logits are for each 10 ms."""
        if len(samples) < _LENGTH:
            return np.zeros((0, 2), int), np.full(len(samples) // FRAME_SHIFT, -np.inf)
        found = self.frame_logits(samples)
        found = found + self.short_allowance * (len(found) < self.short_frames)
        runs, sure = runs_of(found > self.staying), np.append(0, np.cumsum(found > self.starting))
        runs = runs[sure[runs[:, 1]] - sure[runs[:, 0]] >= self.starting_frames]
        return np.minimum(runs * SHIFT, len(samples) // FRAME_SHIFT * FRAME_SHIFT), found.repeat(SHIFT // FRAME_SHIFT)
