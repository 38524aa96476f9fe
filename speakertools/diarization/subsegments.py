"""Cut tracks into subsegments that are short enough to hold one speaker."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speakertools.arrays import Floats, Ints, Mask
from speakertools.vad.speech import FRAME_SHIFT, MIN_SPEECH_FRAMES, Speech, runs_of

# In frames of 10 ms. They were chosen on simulated conversations of background speakers.
_SHORTEST_CUT, _LONGEST_SUBSEGMENT = 50, 180
_DIP = 9  # over which the level is averaged to find a gap between words
_LEAST_ALONE = 25  # of a subsegment, for the rest, where another speaks too, to stay out of its embedding
_MARGIN = 15  # of audio that an encoder gets on each side


@dataclass(frozen=True)
class Subsegment:
    start: int  # frames
    stop: int
    channel: int
    track: int
    heard: Ints  # (spans, 2): the frames that are embedded
    is_mixed: bool  # whether those hold another speaker too

    def mean_of(self, values: Floats) -> float:
        """Over the frames that are embedded, of one value for each frame of the channel."""
        return float(np.concatenate([values[start:stop] for start, stop in self.heard]).mean())


class Layout:
    """How subsegments, in the order of their starts, lie to each other."""

    def __init__(self, subsegments: Sequence[Subsegment]) -> None:
        self.subsegments = subsegments
        columns = np.array([(each.start, each.stop, each.channel, each.track, each.is_mixed) for each in subsegments]).T
        self.starts, self.stops, self.channels, self._tracks = columns[:4]
        self.is_mixed = columns[4] == 1

    def __getitem__(self, rows: Ints) -> "Layout":
        return Layout([self.subsegments[row] for row in rows])

    @cached_property
    def chains(self) -> tuple[Ints, Floats]:
        """The subsegments track by track, and the frames since the last on each one's track: infinite for the first."""
        order = np.lexsort((self._tracks, self.channels))
        is_first = (np.diff(self._tracks[order]) != 0) | (np.diff(self.channels[order]) != 0)
        return order, np.append(np.inf, np.where(is_first, np.inf, self.starts[order][1:] - self.stops[order][:-1]))

    @cached_property
    def _overlaps(self) -> Ints:
        """(2, pairs) of subsegments that share a moment, each pair both ways."""
        ends = np.asarray(np.searchsorted(self.starts, self.stops)).tolist()
        pairs = np.array([(first, second) for first, end in enumerate(ends) for second in range(first + 1, end)], int)
        return np.hstack([pairs.reshape(-1, 2).T, pairs.reshape(-1, 2).T[::-1]])

    @cached_property
    def interruptions(self) -> Ints:
        """(2, pairs): a mixed subsegment, and one of its channel that it falls into: an unmixed or an earlier one."""
        (own, other), mixed, channels = self._overlaps, self.is_mixed[self._overlaps], self.channels[self._overlaps]
        return self._overlaps[:, mixed[0] & (~mixed[1] | (other < own)) & (channels[0] == channels[1])]

    def frames_by_channel(self, labels: Ints) -> Floats:
        """(clusters, channels)."""
        found = np.zeros((labels.max() + 1, self.channels.max() + 1))
        np.add.at(found, (labels, self.channels), self.stops - self.starts)
        return found

    def exchanges(self, labels: Ints) -> tuple[Floats, Floats]:
        """(clusters, clusters): how often one follows the other, and how often on one track without a pause."""
        order, gaps = self.chains
        in_time, on_tracks = (np.array([each[:-1], each[1:]]) for each in (labels, labels[order]))
        return _pair_sums(labels, in_time, 1), _pair_sums(labels, on_tracks, (gaps[1:] == 0) * 1.0)

    def shared_frames(self, labels: Ints) -> Floats:
        """(clusters, clusters): in how many both speak."""
        shared = self.stops[self._overlaps].min(axis=0) - self.starts[self._overlaps].max(axis=0)
        return _pair_sums(labels, labels[self._overlaps], shared / 2)


def _pair_sums(labels: Ints, pairs: Ints, values: Floats | float) -> Floats:
    sums = np.zeros((labels.max() + 1,) * 2)
    np.add.at(sums, tuple(pairs), values)
    return sums + sums.T


def smoothed(values: Floats, frames: int) -> Floats:
    """The mean of an odd number of frames around each."""
    return np.convolve(
        np.pad(values, frames // 2 + 1, "edge" if len(values) else "constant"), np.ones(frames) / frames, "valid"
    )[1:-1]


def _cut_at_dips(start: int, stop: int, dips: Floats) -> Iterator[tuple[int, int]]:
    """A change of speaker that the tracks do not show is likeliest where it is quiet."""
    while stop - start > _LONGEST_SUBSEGMENT:
        first, last = start + _SHORTEST_CUT, min(start + _LONGEST_SUBSEGMENT, stop - _SHORTEST_CUT)
        yield start, (start := first + int(dips[first:last].argmin()))
    yield start, stop


def subsegments_of(tracks: Mask, levels: Floats, channel: int) -> list[Subsegment]:
    """`levels` has each frame's power in dB."""
    counts, subsegments = tracks.sum(axis=1, dtype=np.int8), []
    dips = smoothed(levels, _DIP)
    for track, own in enumerate(tracks.T):
        for first, last in (runs := runs_of(own))[np.diff(runs)[:, 0] >= MIN_SPEECH_FRAMES].tolist():
            for start, stop in _cut_at_dips(first, last, dips):
                alone = counts[start:stop] == 1
                is_mixed = bool(alone.sum() < min(_LEAST_ALONE, stop - start))
                subsegments.append(Subsegment(start, stop, channel, track, runs_of(alone | is_mixed) + start, is_mixed))
    return subsegments


def excerpts(blocks: Iterable[Floats], wanted: Iterable[tuple[int, Ints]]) -> Iterator[Speech]:
    """The speech of each set of spans, in one pass. Each comes with a frame at or before its start, in order."""
    remaining, held, offset = iter(blocks), np.zeros(0, np.float32), 0
    for start, spans in wanted:
        first, last = (max(0, start - _MARGIN) * FRAME_SHIFT), (spans.max(initial=start) + _MARGIN) * FRAME_SHIFT
        while True:
            passed = min(len(held), first - offset)
            held, offset = held[passed:], offset + passed
            if offset + len(held) >= last or (block := next(remaining, None)) is None:
                break
            held = np.concatenate([held, block])
        yield Speech(held[: last - first], spans * FRAME_SHIFT - first)
