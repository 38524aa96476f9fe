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
_INVERTED_CORRELATION = -0.5  # below this, the plain mean of two channels has under a third of the turned one's power
_POLARITY_SECONDS = 2.0  # the memory of that correlation: longer than a pause between words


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


def mixed(blocks: Iterable[Floats], rate: int) -> Iterator[Floats]:
    """The mean of the channels. One that is wired the wrong way round would cancel another, so it is turned first."""
    products = np.zeros((0, 0))  # (channels, channels), summed over the last few seconds
    for block in filter(len, blocks):
        centred = block - block.mean(axis=0)
        past = products * math.exp(-len(block) / rate / _POLARITY_SECONDS) if len(products) == block.shape[1] else 0
        products = past + (centred.T @ centred).astype(float)
        loudest = (powers := products.diagonal()).argmax()
        is_inverted = products[loudest] < _INVERTED_CORRELATION * np.sqrt(powers * powers[loudest])
        yield (np.where(is_inverted == is_inverted[0], block, -block) if is_inverted.any() else block).mean(axis=1)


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


class SomeChannels:
    def __init__(self, decoder: Decoder, channels: Sequence[int]) -> None:
        if max(channels) >= decoder.channels:
            remedy = "--channel counts from 0, so leave it out for this file"
            raise InputError(f"it has {decoder.channels} channel(s), so no channel {max(channels)}; {remedy}")
        self._decoder = decoder
        is_range = list(channels) == list(range(channels[0], channels[-1] + 1))  # which needs no copy
        self._columns = slice(channels[0], channels[-1] + 1) if is_range else list(channels)
        self.rate, self.channels = decoder.rate, len(channels)

    @property
    def frames(self) -> int:
        return self._decoder.frames

    def blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        return (block[:, self._columns] for block in self._decoder.blocks(start, stop))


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
