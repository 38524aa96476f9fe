"""The clock that a player shows, where a track's samples alone would give other times.

Sound may start after the picture, pause while the clock runs on, or drift. Each packet's timestamp says when it plays.
So silence is put in where the sound falls behind its timestamps, and a little is skipped where it runs ahead of them.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from speakertools.arrays import Floats
from speakertools.io.audio.decoder import Decoder, Warn, block_frames, trimmed

# Less than this is a codec's start-up delay or the rounding of timestamps. FFmpeg's resampler allows as much.
TOLERANCE_SECONDS = 0.1
# Of silence, beyond the length of the sound so far. It lets one person's track of a long meeting be almost empty.
MAX_SILENCE_SECONDS = 4 * 3600
# A splice overlaps by a few packets, and a recorder's clock is off by under 1%. Past these, the timestamps start anew.
_LONGEST_OVERLAP_SECONDS, _MAX_SKIPPED_SHARE = 0.5, 0.05
Item = TypeVar("Item")


@dataclass(frozen=True)
class Stamped(Generic[Item]):
    """A chunk of sound, such as a decoded packet."""

    item: Item
    seconds: float  # its length
    timestamp: float | None  # seconds from the start of the file's first stream


@dataclass(frozen=True)
class Jump:
    position: float  # seconds of sound before it
    seconds: float  # of silence to put in or, if negative, of sound to skip


class _Follower(Generic[Item]):
    """Compares each chunk's timestamp with the time at which it would play."""

    def __init__(self, warn: Warn) -> None:
        self._warn = warn
        self.waiting: deque[tuple[Item, float, float | None]] = deque()  # with its position, and timestamp less that
        self._followed = self._silence = self._skipped = 0.0

    def _lasting_lag(self) -> float:
        """How late all the waiting chunks are, or how early. One stray timestamp therefore moves nothing."""
        least = 0.0
        for _, _, offset in self.waiting:
            if offset is not None:
                if abs(lag := offset - self._followed) <= TOLERANCE_SECONDS or lag * least < 0:
                    return 0.0
                least = min(least or lag, lag, key=abs)
        return least

    def is_undecided(self) -> bool:
        """Whether the first chunk is off the clock, as are those after it so far."""
        return self.waiting[0][2] is not None and self._lasting_lag() != 0

    def release(self) -> tuple[Jump | None, Item]:
        lag = self._lasting_lag() if self.waiting[0][2] is not None else 0.0
        item, position, _ = self.waiting.popleft()
        self._followed += lag
        if lag > 0 and self._silence + lag > MAX_SILENCE_SECONDS + position:
            hours = MAX_SILENCE_SECONDS / 3600
            self._warn(
                f"its timestamps leave over {hours:g} hours of silence, so the jumps past that are taken as false"
            )
        elif lag > 0:
            self._silence += lag
            return Jump(position, lag), item
        elif position and 0 < -lag <= min(_LONGEST_OVERLAP_SECONDS, 1 + _MAX_SKIPPED_SHARE * position - self._skipped):
            self._skipped -= lag
            return Jump(position, lag), item
        return None, item


def with_jumps(chunks: Iterable[Stamped[Item]], patience: float, warn: Warn) -> Iterator[tuple[Jump | None, Item]]:
    """Each chunk, with the jump that comes before it. A jump counts once it has lasted for `patience` seconds."""
    follower, position = _Follower[Item](warn), 0.0
    for chunk in chunks:
        follower.waiting.append((chunk.item, position, None if chunk.timestamp is None else chunk.timestamp - position))
        position += chunk.seconds
        while follower.waiting and (position - follower.waiting[0][1] >= patience or not follower.is_undecided()):
            yield follower.release()
    while follower.waiting:
        yield follower.release()


class OnClock:
    """A decoder's sound at the times that a player gives it. The silence is never stored."""

    def __init__(self, stored: Decoder, find_jumps: Callable[[], Sequence[Jump]]) -> None:
        """The jumps are asked for only when they are needed, since finding them takes a pass over the file."""
        self._stored, self._find_jumps = stored, find_jumps
        self.rate, self.channels = stored.rate, stored.channels

    @cached_property
    def _runs(self) -> tuple[list[int], list[int], list[int]]:
        """Of sound between jumps: the frames at which each starts on the clock and in the file, and where it stops."""
        played, starts, stops = [0], [0], []
        for jump in self._find_jumps():
            frames = round(jump.seconds * self.rate)
            stops.append(max(starts[-1], round(jump.position * self.rate)))
            played.append(played[-1] + stops[-1] - starts[-1] + max(0, frames))
            starts.append(stops[-1] + max(0, -frames))
        return played, starts, [*stops, np.iinfo(np.int64).max]

    @property
    def frames(self) -> int:
        played, starts, _ = self._runs
        return played[-1] + max(0, self._stored.frames - starts[-1])

    def _stored_frame(self, frame: int) -> int:
        """The one that plays at this frame of the clock, or next after it."""
        played, starts, stops = self._runs
        run = bisect_right(played, frame) - 1
        return min(starts[run] + frame - played[run], stops[run])

    def _spaced(self, start: int, stop: int | None) -> Iterator[Floats]:
        played, starts, stops = self._runs
        position, size = self._stored_frame(start), block_frames(self.channels)
        # One frame more, so that a span which ends in a pause reaches the sound after it, and gets its silence.
        for block in self._stored.blocks(position, None if stop is None else self._stored_frame(stop) + 1):
            end = position + len(block)
            for run in range(bisect_right(stops, position), bisect_right(starts, end - 1)):
                first, last = max(position, starts[run]), min(end, stops[run])
                time = played[run] + first - starts[run]
                yield from (
                    np.zeros((min(size, time - at), self.channels), np.float32) for at in range(start, time, size)
                )
                yield block[first - position : last - position]
                start = time + last - first
            position = end

    def blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        if len(self._runs[0]) == 1:
            return self._stored.blocks(start, stop)
        return trimmed(self._spaced(start, stop), start, start, stop)
