"""Where each packet of a track lies in time, so that a span is decoded without what comes before it.

Timestamps alone do not say: they jump where a recorder paused, start again where files were joined, and are rounded.
"""

from array import array
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.io.audio.clock import TOLERANCE_SECONDS
from speakertools.io.audio.decoding import Decoding
from speakertools.io.audio.demuxing import BARE_STREAMS, TIMESTAMP_SLACK_SECONDS, Demuxer

if TYPE_CHECKING:
    from av import AudioStream, Packet

_FIXED_FRAME_CODECS = ("aac", "ac3", "amr", "eac3", "mp2", "mp3")
# These forget their past within a second. Others, such as G.722, must be decoded from the start.
_SEEKABLE_CODECS = (
    *_FIXED_FRAME_CODECS,
    "alac",
    "ape",
    "dts",
    "flac",
    "opus",
    "pcm_",
    "tta",
    "vorbis",
    "wavpack",
    "wma",
)
_TAIL_PACKETS = 4  # which the encoder's padding may shorten, so they are decoded, after as many again to settle
_BATCH_PACKETS = 1 << 16
_NO_VALUE = -(1 << 62)


@dataclass(frozen=True)
class PacketIndex:
    ends: Floats  # seconds of audio up to each packet's end
    keys: Ints | None  # what the demuxer seeks by, if those rise
    sizes: Ints  # bytes
    end: float  # seconds, like `ends`, but less the padding
    is_counted: bool  # whether the packets' lengths are the codec's own, and not steps between timestamps
    keeps_time: bool  # whether the timestamps are known to advance as the sound does

    def packet_at(self, seconds: float) -> int:
        return int(np.searchsorted(self.ends, seconds))

    def seek(self, demuxer: Demuxer, track: int, number: int) -> Iterator["Packet[AudioStream]"] | None:
        """The packets from that number on, or `None` if FFmpeg does not find it."""
        # A second early, because some formats land late, or guess the times of the first few packets.
        if self.keys is None or not demuxer.seek(track, int(self.keys[self.packet_at(self.ends[number] - 1)])):
            return None
        packets, wanted = demuxer.packets(track), int(self.keys[number])
        for packet in packets:
            if (key := demuxer.key_of(packet)) is not None and key >= wanted:
                return chain([packet], packets) if (key, packet.size) == (wanted, self.sizes[number]) else None
        return None


def _counted_seconds(demuxer: Demuxer, track: int, durations: Floats, usual: float) -> Floats | None:
    """Each packet's length, where no timestamp is needed for it."""
    codec = demuxer.tracks[track].codec_context.codec.canonical_name
    if codec.startswith(_FIXED_FRAME_CODECS) and demuxer.format != "mp3":  # there, the rate may change
        return np.full(len(durations), usual)
    if demuxer.format.startswith("mov"):  # where a packet's duration includes any pause after it
        return durations if np.allclose(durations[1:-1], usual) else None
    is_parsed = demuxer.format in (*BARE_STREAMS, "flac") or codec == "opus"
    return durations if is_parsed and durations[:-1].all() else None


def _stamped_seconds(times: Floats, durations: Floats) -> Floats | None:
    """The steps between timestamps, if each is about its packet's duration."""
    steps = np.diff(times, append=times[-1] + durations[-1])
    return steps if (abs(steps - durations)[1:] <= TIMESTAMP_SLACK_SECONDS).all() else None


def _keeps_time(times: Floats, seconds: Floats) -> bool:
    lags = times - (np.cumsum(seconds) - seconds)
    return not np.isnan(lags).all() and float(np.nanmax(lags) - np.nanmin(lags)) <= TOLERANCE_SECONDS


def index_packets(demuxer: Demuxer, track: int, usual_seconds: float, declared_packets: int) -> PacketIndex | None:
    """`None` if only decoding can tell the packets' lengths, or if they are few. `usual_seconds` is an early one's."""
    if not demuxer.tracks[track].codec_context.codec.canonical_name.startswith(_SEEKABLE_CODECS):
        return None
    rows, packets = array("q"), demuxer.packets(track)
    tail: deque[Packet[AudioStream]] = deque(maxlen=2 * _TAIL_PACKETS)
    done = -1
    while done < len(rows):
        done = len(rows)
        with demuxer.listening():
            for packet in islice(packets, _BATCH_PACKETS):
                key = demuxer.key_of(packet)
                rows.extend((_NO_VALUE if key is None else key, packet.duration or 0, packet.size, packet.is_discard))
                tail.append(packet)
    keys, ticks, sizes, discarded = np.frombuffer(rows, np.int64).reshape(-1, 4).T
    if len(keys) < 4 * _TAIL_PACKETS:
        return None
    tick = float(demuxer.tracks[track].time_base or 0)
    times, durations = np.where(keys == _NO_VALUE, np.nan, keys * tick), ticks * tick
    counted = _counted_seconds(demuxer, track, durations, usual_seconds)
    if (seconds := _stamped_seconds(times, durations) if counted is None else counted) is None:
        return None
    # Ogg's timestamps count samples, so they cannot drift. Those of other containers can, by steps too small to notice.
    lengths = seconds if counted is not None or demuxer.format == "ogg" else usual_seconds
    keeps_time = not demuxer.has_timestamps or _keeps_time(times, np.broadcast_to(lengths, len(keys)))
    ends, decoding = np.cumsum(seconds * (1 - discarded)), Decoding(demuxer, track)
    with demuxer.listening():
        decoded = [decoding.frames(packet) for packet in tail]
        frames = [*chain(*decoded[-_TAIL_PACKETS:]), *decoding.finish(len(keys), declared_packets)]
    end = ends[-1 - _TAIL_PACKETS] + sum(frame.samples / frame.rate for frame in frames)
    keeps_time = not demuxer.has_empty_chunks(track) if demuxer.format == "avi" else keeps_time
    rising = keys[0] != _NO_VALUE and (np.diff(keys) > 0).all()
    return PacketIndex(
        ends, keys.copy() if rising else None, sizes.astype(np.int32), float(end), counted is not None, keeps_time
    )
