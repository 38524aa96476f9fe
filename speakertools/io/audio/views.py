"""Decoders made of other decoders: at another rate, one after another, side by side, or able to go back."""

import math
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.io.audio.decoder import Decoder, block_frames, trimmed

_FILTER_SECONDS = 0.1  # read before and after a span, so that the resampling filter is full at its ends
_MEMORY_BYTES = 1 << 24


def resampled(blocks: Iterable[Floats], old_rate: int, rate: int, channels: int = 1) -> Iterator[Floats]:
    if rate == old_rate:
        yield from blocks
        return
    import soxr

    resampler = soxr.ResampleStream(old_rate, rate, channels)
    empty = None
    for block in blocks:
        empty = np.zeros_like(block[:0])
        yield resampler.resample_chunk(np.ascontiguousarray(block))
    if empty is not None:
        yield resampler.resample_chunk(empty, last=True)


def with_channels(block: Floats, channels: int) -> Floats:
    """Where a recording's layout changes on the way, every channel gets the mix, so that no voice is lost."""
    return block if block.shape[1] == channels else block.mean(axis=1, keepdims=True).repeat(channels, axis=1)


class Resampled:
    def __init__(self, decoder: Decoder, rate: int) -> None:
        self._decoder = decoder
        self.rate, self.channels = rate, decoder.channels

    @property
    def frames(self) -> int:
        return int(self._decoder.frames * self.rate / self._decoder.rate + 0.5)

    def blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        old_rate = self._decoder.rate
        ticks = math.gcd(old_rate, self.rate)  # per second, at which both rates have a sample
        first = max(0, math.floor((start / self.rate - _FILTER_SECONDS) * ticks))
        last = None if stop is None else math.ceil((stop / self.rate + _FILTER_SECONDS) * old_rate)
        blocks = resampled(self._decoder.blocks(first * old_rate // ticks, last), old_rate, self.rate, self.channels)
        return trimmed(blocks, first * self.rate // ticks, start, stop)


def at_rate(decoder: Decoder, rate: int) -> Decoder:
    return decoder if decoder.rate == rate else Resampled(decoder, rate)


class InSequence:
    """Joined files, at the highest of their rates."""

    def __init__(self, parts: Sequence[Decoder]) -> None:
        self.rate, self.channels = max(part.rate for part in parts), max(part.channels for part in parts)
        self._parts = [at_rate(part, self.rate) for part in parts]

    @property
    def frames(self) -> int:
        return sum(part.frames for part in self._parts)

    def blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        wanted = math.inf if stop is None else stop - start
        for part in self._parts:
            if start and start >= part.frames:
                start -= part.frames
            elif wanted > 0:
                for block in part.blocks(start, None if stop is None else start + int(wanted)):
                    wanted -= len(block)
                    yield with_channels(block, self.channels)
                start = 0


class SideBySide:
    """The tracks of one file, as the channels of one recording. Silence follows the shorter ones."""

    def __init__(self, tracks: Sequence[Decoder]) -> None:
        self.rate, self.channels = max(track.rate for track in tracks), sum(track.channels for track in tracks)
        self._tracks = [at_rate(track, self.rate) for track in tracks]

    @property
    def frames(self) -> int:
        return max(track.frames for track in self._tracks)

    def blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        sources = [track.blocks(start, stop) for track in self._tracks]
        held = [np.zeros((0, track.channels), np.float32) for track in self._tracks]
        while True:
            held = [rest if len(rest) else next(source, rest) for rest, source in zip(held, sources, strict=True)]
            if not (count := min(filter(None, map(len, held)), default=0)):
                return
            yield np.hstack([rest[:count] if len(rest) else np.zeros((count, rest.shape[1]), "f4") for rest in held])
            held = [rest[count:] for rest in held]


class OneChannel:
    def __init__(self, decoder: Decoder, channel: int) -> None:
        if channel >= decoder.channels:
            remedy = "--channel counts from 0, so leave it out for this file"
            raise InputError(f"it has {decoder.channels} channel(s), so no channel {channel}; {remedy}")
        self._decoder, self._channel = decoder, channel
        self.rate, self.channels = decoder.rate, 1

    @property
    def frames(self) -> int:
        return self._decoder.frames

    def blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        return (block[:, self._channel, None] for block in self._decoder.blocks(start, stop))


class Rewindable:
    """For a decoder that cannot seek. It is read once, as far as anyone asks, and the samples wait in TMPDIR."""

    def __init__(self, blocks: Iterator[Floats], rate: int, channels: int, frames: int | None = None) -> None:
        self.rate, self.channels = rate, channels
        self._unread, self._frames = blocks, frames
        self._error: InputError | None = None
        self._store = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._store.close)
        self._stored, self._frame_bytes = 0, 4 * self.channels
        self._lock = threading.Lock()

    def _read_to(self, stop: float) -> int:
        """How many frames are stored."""
        with self._lock:
            self._store.seek(self._stored * self._frame_bytes)
            try:
                while self._stored < stop and (block := next(self._unread, None)) is not None:
                    self._store.write(block.tobytes())
                    self._stored += len(block)
            except InputError as error:
                self._error = error
            if self._error and self._stored < stop:  # for every reader, and not only the first
                raise self._error
            return self._stored

    @property
    def frames(self) -> int:
        return self._read_to(math.inf) if self._frames is None else self._frames

    def blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        while True:
            end = min(start + block_frames(self.channels), math.inf if stop is None else stop)
            if (count := int(min(end, self._read_to(end))) - start) <= 0:
                return
            with self._lock:
                self._store.seek(start * self._frame_bytes)
                data = self._store.read(count * self._frame_bytes)
            yield np.frombuffer(data, np.float32).reshape(count, self.channels)
            start += count
