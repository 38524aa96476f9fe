"""Compressed audio, and the sound of video, decoded by FFmpeg through PyAV."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import cached_property
from itertools import accumulate, groupby, islice
from typing import TYPE_CHECKING

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.io.audio.adapters import Rewindable, SideBySide, at_rate, resampled, with_channels
from speakertools.io.audio.clock import TOLERANCE_SECONDS, Jump, OnClock, Stamped, with_jumps
from speakertools.io.audio.containers import Part, declared_mp3_frames, has_media_signature
from speakertools.io.audio.decoder import (
    BLOCK_FRAMES,
    MAX_LOST_SECONDS,
    Decoder,
    NotAudioError,
    Sound,
    Warn,
    block_frames,
    damaged,
    require_rate,
    trimmed,
)
from speakertools.io.audio.decoding import SETTLING_PACKETS, Decoding, gathered, stamped
from speakertools.io.audio.demuxing import Demuxer
from speakertools.io.audio.packet_index import PacketIndex, index_packets
from speakertools.io.audio.tracks import alternative_tracks

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream

MAX_TRACKS = 64
_PREROLL_SECONDS = 1.0  # decoded before a span. MP3's bit reservoir reaches back 0.5 s at the lowest bit rate.
_MAX_SILENT_PACKETS = 100_000  # before the first sound; an edit list can hide a video's whole group of pictures
_PATIENCE_SECONDS = 6.0  # for which a jump in time must last. One false cluster of Matroska shifts up to 5 s.
_LONGEST_DELAY_SECONDS = 0.3  # of a codec: AAC's usual 2,112 samples, at 8 kHz
_BATCH_PACKETS = 1024  # between which Ctrl-C is heard
_OPUS_RATES = (8000, 12000, 16000, 24000, 48000)  # Hz; RFC 6716
# These stop at damage or skip it without a word, but know their length. Others often declare a wrong one.
_DECLARES_EXACT_LENGTH = {"ape", "avi", "tta", "wv"}


def _start_up_delay(stream: "AudioStream", first: "AudioFrame", start_seconds: float) -> float:
    """The seconds that a codec drops from a track which starts on time. At a low rate they can pass the tolerance."""
    lateness = float((stream.start_time or 0) * (stream.time_base or 0)) - start_seconds
    delay = stamped(first, start_seconds).timestamp or 0
    return delay if lateness <= TOLERANCE_SECONDS < delay <= _LONGEST_DELAY_SECONDS else 0


class MediaTrack:
    """Every read opens the file anew, so its samples do not depend on what was read before."""

    def __init__(self, part: Part, demuxer: Demuxer, track: int, declared_packets: int) -> None:
        self._part, self._track, self._declared_packets, self._warn = part, track, declared_packets, demuxer.warn
        self._lock = threading.RLock()
        self._frames: int | None = None
        stream = demuxer.tracks[track]
        self._format, self._declared_seconds = demuxer.format, demuxer.declared_seconds(track)
        # Headers can be wrong about the rate and the channels, as with HE-AAC, so the first sound decides.
        self.rate, self.channels = stream.codec_context.sample_rate, stream.codec_context.channels
        self._anchor, self._usual_seconds = (0, 0), 0.0  # a packet's number with the frames up to its end; its length
        self._has_timestamps = demuxer.has_timestamps
        self._first_frames: list[Stamped[AudioFrame]] = []
        self._start_seconds = demuxer.start_seconds  # the timestamp at which the clock shows 0
        decoding, heard = Decoding(demuxer, track), 0
        with demuxer.listening():
            for number, packet in enumerate(islice(demuxer.timed_packets(track), _MAX_SILENT_PACKETS)):
                if frames := decoding.frames(packet):
                    self._start_seconds += 0 if heard else _start_up_delay(stream, frames[0], demuxer.start_seconds)
                    self.rate, self.channels = frames[-1].rate, frames[-1].layout.nb_channels
                    count, heard = sum(frame.samples for frame in frames), heard + 1
                    self._anchor, self._usual_seconds = (number, self._anchor[1] + count), count / self.rate
                    self._first_frames += (stamped(frame, self._start_seconds) for frame in frames)
                if heard > SETTLING_PACKETS:
                    break
        if not self.channels:
            raise damaged("its packets cannot be decoded")
        require_rate(self.rate)

    def _chunks(self, index: PacketIndex | None, first: int, kept: int, size: int) -> Iterator[tuple[int, Floats]]:
        """Blocks with their rates. Decoding starts at the packet `first`, and counts from the packet `kept`."""
        demuxer = Demuxer(self._part, self._warn)
        with demuxer.listening():
            found = index.seek(demuxer, self._track, first) if index else None
        if index and found is None:
            demuxer.close()
            demuxer = Demuxer(self._part, self._warn)

        def decoded() -> Iterator["AudioFrame"]:
            decoding, count = Decoding(demuxer, self._track), first
            for packet in found or islice(demuxer.packets(self._track), first, None):
                frames, count = decoding.frames(packet), count + 1
                if count > kept:
                    yield from frames
            yield from decoding.finish(count, self._declared_packets)

        with demuxer:
            chunks = gathered(decoded(), min(size, block_frames(self.channels)))
            while True:
                with demuxer.listening():
                    chunk = next(chunks, None)
                if chunk is None:
                    return
                yield chunk

    def _uniform(self, chunks: Iterable[tuple[int, Floats]]) -> Iterator[Floats]:
        """A broadcast may change its rate or its channels on the way."""
        for rate, run in groupby(chunks, lambda chunk: chunk[0]):
            blocks = (with_channels(block, self.channels) for _, block in run)
            yield from resampled(blocks, require_rate(rate), self.rate, self.channels)

    def _from_the_start(self, stop: int | None) -> Iterator[Floats]:
        count = 0
        for block in self._uniform(self._chunks(None, 0, 0, stop or BLOCK_FRAMES)):
            count += len(block)
            yield block
        self._check_length(count)
        if self._frames is None:
            self._frames = count

    def _check_length(self, frames: int) -> None:
        seconds, is_exact = frames / self.rate, self._format in _DECLARES_EXACT_LENGTH
        if seconds < self._declared_seconds - MAX_LOST_SECONDS and (is_exact or not frames):
            raise damaged(f"{seconds:.1f} of {self._declared_seconds:.1f} s can be read")

    @cached_property
    def _index(self) -> PacketIndex | None:
        with Demuxer(self._part, self._warn) as demuxer:
            return index_packets(demuxer, self._track, self._usual_seconds, self._declared_packets)

    def _all_frames(self) -> Iterator[Stamped["AudioFrame"]]:
        with Demuxer(self._part, self._warn) as demuxer:
            decoding, packets = Decoding(demuxer, self._track), demuxer.timed_packets(self._track)
            while True:
                with demuxer.listening():
                    batch = [decoding.frames(packet) for packet in islice(packets, _BATCH_PACKETS)]
                if not batch:
                    return
                yield from (stamped(frame, self._start_seconds) for frames in batch for frame in frames)

    @cached_property
    def _jumps(self) -> list[Jump]:
        """Most tracks keep time, which the index shows. The others are decoded, since only that gives true lengths."""
        frames = self._first_frames if self._index and self._index.keeps_time else self._all_frames()
        return [jump for jump, _ in with_jumps(frames, _PATIENCE_SECONDS, self._warn) if jump]

    def jumps(self) -> list[Jump]:
        with self._lock:
            return self._jumps if self._has_timestamps else []

    @cached_property
    def _random_access(self) -> PacketIndex | Rewindable:
        # Where the timestamps jump, the steps between them are no lengths of packets.
        if self._index and (self._index.is_counted or not any(jump.position for jump in self.jumps())):
            return self._index
        return Rewindable(self._from_the_start(None), self.rate, self.channels)

    def _access(self) -> PacketIndex | Rewindable:
        with self._lock:
            return self._random_access

    def _origin(self, index: PacketIndex) -> float:
        """The index's time of frame 0, which comes after the encoder's delay."""
        return float(index.ends[self._anchor[0]]) - self._anchor[1] / self.rate

    @property
    def frames(self) -> int:
        if self._frames is None:
            if isinstance(index := self._access(), Rewindable):
                return index.frames
            self._check_length(frames := round((index.end - self._origin(index)) * self.rate))
            self._frames = frames
        return self._frames

    def blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        if start < _PREROLL_SECONDS * self.rate:
            return trimmed(self._from_the_start(stop), 0, start, stop)
        if isinstance(index := self._access(), Rewindable):
            return index.blocks(start, stop)
        origin = self._origin(index)
        before = max(0, index.packet_at(origin + start / self.rate) - 1)
        if (first := index.packet_at(index.ends[before] - _PREROLL_SECONDS) - 1) <= self._anchor[0]:
            return trimmed(self._from_the_start(stop), 0, start, stop)
        position = round((index.ends[before] - origin) * self.rate)
        stop = min(self.frames, stop or self.frames)
        return trimmed(self._uniform(self._chunks(index, first, before + 1, stop - position)), position, start, stop)


def _original_rate(stream: "AudioStream") -> int | None:
    """Opus always decodes to 48 kHz. Its header has the rate that was encoded, which bounds its band (RFC 7845)."""
    header = stream.codec_context.extradata or b""
    if not header.startswith(b"OpusHead") or not (rate := int.from_bytes(header[12:16], "little")):
        return None
    return next((known for known in _OPUS_RATES if known >= rate), None)


def open_media(part: Part, is_last: bool, warn: Warn) -> Sound:
    """Several sound tracks become the channels of one recording, since each may hold another person."""
    import av

    try:
        demuxer = Demuxer(part, warn)
    except av.FFmpegError as error:
        if has_media_signature(part.window):
            raise damaged(str(error.strerror)) from None
        raise NotAudioError("it is not readable as audio or video; check that it plays, or move it away") from None
    with demuxer:
        stored, played = zip(*_sound_tracks(part, demuxer, is_last), strict=True)
        if len(stored) == 1:
            return Sound(stored[0], played[0], {}, demuxer.picture_seconds)
        others = alternative_tracks([track for track in demuxer.tracks if track.codec_context])
    firsts = [0, *accumulate(track.channels for track in stored)]
    channels = {channel: name for place, name in others.items() for channel in range(*firsts[place : place + 2])}
    return Sound(SideBySide(stored), SideBySide(played), channels, demuxer.picture_seconds)


def _sound_tracks(part: Part, demuxer: Demuxer, is_last: bool) -> Iterator[tuple[Decoder, Decoder]]:
    """Each as it is stored, and as it is played."""
    rates = {track: _original_rate(each) for track, each in enumerate(demuxer.tracks) if each.codec_context}
    if not demuxer.tracks:
        raise NotAudioError("it has no sound track; move it away")
    if not rates:
        raise InputError("FFmpeg has no decoder for its sound; export it in another format")
    if len(rates) > MAX_TRACKS:
        raise InputError(f"it has more sound tracks than the limit of {MAX_TRACKS}; export those that you need")
    if len(rates) < len(demuxer.tracks):
        demuxer.warn("FFmpeg has no decoder for one of its sound tracks, which was left out")
    # A tag within an MP3 may only mark an insertion, so that the count is of the parts after it too.
    declared = declared_mp3_frames(part.window) if demuxer.format == "mp3" and is_last else 0
    for number, rate in rates.items():
        with Demuxer(part, demuxer.warn) if number else nullcontext(demuxer) as own:
            track = MediaTrack(part, own, number, declared)
        stored = at_rate(track, rate or track.rate)
        yield stored, OnClock(stored, track.jumps)
