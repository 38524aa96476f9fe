"""Packets of compressed audio and video, through FFmpeg, which is never let near another file or the network."""

import re
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import IO, TYPE_CHECKING, NoReturn, Self, cast

from speakertools.io.audio.containers import Part
from speakertools.io.audio.decoder import MAX_LOST_SECONDS, NotAudioError, Warn, damaged
from speakertools.io.audio.window import Window, signals_deferred

if TYPE_CHECKING:
    from av import AudioStream, Packet
    from av.container import InputContainer

# Playlists and other formats that name further files or hosts.
_REFERRING = {"concat", "dash", "hls", "image2", "imf", "mlv", "rtp", "rtsp", "sap", "sdp", "vobsub"}
# Bare samples. FFmpeg would take them for 44.1 kHz mono on their extension alone.
_HEADERLESS = re.compile(r"[suf](8|16|24|32|64)([lb]e)?|alaw|mulaw|vidc")
# Frames end to end, with no container. A reader can start at any of them.
BARE_STREAMS = {"aac", "ac3", "amr", "dts", "eac3", "loas", "mp3"}
# Where packets have timestamps of their own. Elsewhere FFmpeg makes them up from the packets' lengths.
TIMESTAMPED = ("asf", "dhav", "flv", "live_flv", "matroska", "mov", "mpeg", "mxf", "nut", "ogg", "wtv")
# Where a short last packet is normal: streamed samples, and captures of a broadcast.
_OPEN_ENDED = {"aiff", "au", "caf", "ircam", "mp3", "mpegts", "sox", "w64", "wav"}
_LEAST_HOLE_BYTES = 256  # a quarter of a second at 8 kb/s
_SPLIT_PACKETS = 64  # at most, in a block of ASF. One that a hole cuts takes its time from the block after the hole.
_LAST_PACKET_SECONDS = 1.0  # by which a declared length may pass the last packet's start, as in a slide show
_TICKS_PER_SECOND = 1_000_000  # of a container's duration
_AVI_STREAMED_LENGTH = 1 << 30  # what FFmpeg puts in the header when it writes to a pipe
# FFmpeg reports a cut only in its log.
_CUT_MESSAGES = re.compile("Packet corrupt|File ended prematurely|partial file|read_timestamp failed")
_ERROR = 16  # FFmpeg's log level
_DTS_SIZE_RATIO = 16  # its lossless frames, the largest, are about 8 times its core's
TIMESTAMP_SLACK_SECONDS = 0.025  # Matroska rounds times to 1 ms, and Vorbis's are off by up to a block


@cache
def _safe_options() -> dict[str, str]:
    import av

    av.logging.set_level(av.logging.WARNING)
    av.logging.set_skip_repeated(False)  # or a second truncated file would go unreported
    warnings.filterwarnings("ignore", ".*'ignore_length'")  # which only the demuxer of WAV has
    formats = [name for name in av.formats_available if name not in _REFERRING and not _HEADERLESS.fullmatch(name)]
    return {"format_whitelist": ",".join(formats), "protocol_whitelist": "none"}


def _refuse_to_open(url: str, *_: object) -> NoReturn:
    raise NotAudioError("it refers to other files, which are never opened; give the recordings themselves")


def open_container(file: IO[bytes] | Window, options: Mapping[str, str]) -> "InputContainer":
    import av

    return av.open(file, "r", container_options={**_safe_options(), **options}, io_open=_refuse_to_open)


def start_seconds(container: "InputContainer") -> float:
    """The timestamp at which a player's clock shows 0: that of the stream which starts first."""
    return (container.start_time or 0) / _TICKS_PER_SECOND


class Demuxer:
    """One pass over a file. All calls into FFmpeg, decoding too, are made within `listening()`."""

    def __init__(self, part: Part, warn: Warn) -> None:
        self._log: list[tuple[int, str, str]] = []
        self._complaint = self._cut = ""
        self._lost_seconds = 0.0
        self._skipped_bytes = self._usual_skipped_bytes = 0  # before the current packet; the most before an earlier one
        self._window, self.format, self.warn = part.window, "", warn
        with self.listening():
            self._container = open_container(part.window.cut(), {} if part.samples is None else {"ignore_length": "1"})
            self.format = self._container.format.name
            self._duration_is_a_guess = any("Estimating duration" in text for *_, text in self._log)
        self.tracks: list[AudioStream] = list(self._container.streams.audio)
        self.has_timestamps = self.format.startswith((*TIMESTAMPED, "avi"))
        self.start_seconds = start_seconds(self._container)
        has_picture = self.has_timestamps and self._container.streams.video
        self.picture_seconds = (self._container.duration or 0) / _TICKS_PER_SECOND if has_picture else 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Otherwise FFmpeg's buffers wait for the garbage collector, since a container and its streams are a cycle."""
        self._container.close()

    @contextmanager
    def listening(self) -> Iterator[None]:
        """FFmpeg's log is kept from the terminal, and read for signs of damage."""
        import av

        with signals_deferred(), av.logging.Capture() as self._log:
            try:
                yield
            finally:
                self._read_log()

    def _read_log(self) -> bool:
        """Whether the demuxer has reported an error since the last call."""
        errors = [text for level, source, text in self._log if source == self.format and level <= _ERROR]
        self._complaint = errors[0].strip() if errors else self._complaint
        if any(_CUT_MESSAGES.search(text) for *_, text in self._log):
            self._complaint = self._complaint or "a packet is cut"
            self._cut = "" if self.format in _OPEN_ENDED else "it ends within a packet"
        self._log.clear()
        return bool(errors)

    def _has_skipped(self) -> bool:
        return self._skipped_bytes > max(_LEAST_HOLE_BYTES, 2 * self._usual_skipped_bytes)

    def _demux_watching_bytes(self, stream: "AudioStream") -> Iterator["Packet[AudioStream]"]:
        """FFmpeg passes over damage in ASF without a word. `_skipped_bytes` is the longest run before each packet."""
        reached, seconds = 0, 0.0
        for packet in self._container.demux():
            if packet.pos is not None:
                self._skipped_bytes = max(self._skipped_bytes, packet.pos - reached if reached else 0)
                reached = packet.pos + packet.size
            if packet.pts is not None and packet.stream is not None:
                seconds = max(seconds, float((packet.pts - (packet.stream.start_time or 0)) * packet.time_base))
            if packet.stream is stream and packet.size:
                yield cast("Packet[AudioStream]", packet)
                self._usual_skipped_bytes, self._skipped_bytes = max(self._usual_skipped_bytes, self._skipped_bytes), 0
        self._skipped_bytes = self._window.size - reached
        declared = 0 if self._duration_is_a_guess else (self._container.duration or 0) / _TICKS_PER_SECOND
        if self._has_skipped() and reached and seconds < declared - _LAST_PACKET_SECONDS:
            raise damaged(f"{seconds:.1f} of {declared:.1f} s can be read")

    def packets(self, track: int) -> Iterator["Packet[AudioStream]"]:
        """A track's packets from the current position. FFmpeg would skip damage and stop at a cut; here both raise."""
        import av

        stream = self.tracks[track]
        if self.format.startswith(("mov", "matroska")):  # these can skip the video's bytes
            for other in self._container.streams:
                other.discard = av.stream.Discard.default if other is stream else av.stream.Discard.all
        demux = self._demux_watching_bytes if self.format == "asf" else self._container.demux
        previous, ends_in_error = None, False
        unchecked: deque[Packet[AudioStream]] = deque(maxlen=_SPLIT_PACKETS)
        try:
            for packet in demux(stream):
                ends_in_error = bool(self._log) and self._read_log()
                if not packet.size:  # the last is empty, and would flush the codec
                    continue
                unchecked.append(packet)
                if previous is not None and (self._complaint or self.format in ("dts", "flac")):
                    self._check_continuity(previous, packet)
                elif self._has_skipped():
                    for pair in pairwise(unchecked):
                        self._check_continuity(*pair)
                    unchecked = deque([packet], _SPLIT_PACKETS)
                yield (previous := packet)
        except av.FFmpegError as error:
            raise damaged(str(error.strerror)) from None
        if self._cut or (ends_in_error and self.format not in _OPEN_ENDED):
            raise damaged(self._cut or self._complaint)
        if previous is not None and self.format == "aac":
            self._check_end_of_aac(previous)

    def _check_end_of_aac(self, last: "Packet[AudioStream]") -> None:
        """Its offsets count only the bytes that were frames, so what is left over was skipped."""
        end, has_tag = (last.pos or 0) + last.size, self._window.at(self._window.size - 32, 8) == b"APETAGEX"
        if not has_tag and (skipped := self._window.size - end) > last.size:
            self.lose(skipped / end * float((last.pts or 0) * last.time_base))

    def _check_continuity(self, previous: "Packet[AudioStream]", packet: "Packet[AudioStream]") -> None:
        """A jump in time is a pause of the recorder, unless FFmpeg complained or skipped. Two formats never pause."""
        if self.format == "flac" and previous.pts is None:  # its parser found no frame where one was due
            raise damaged(f"at byte {previous.pos}")
        if previous.pts is None or packet.pts is None or not (previous.duration or self._has_skipped()):
            return
        missing = packet.pts - previous.pts - (duration := previous.duration or 0)
        if self.format == "dts" and previous.size > _DTS_SIZE_RATIO * packet.size:  # its parser keeps damage in a frame
            missing = duration * previous.size // packet.size
        if missing > 0 and (seconds := float(missing * packet.time_base)) > TIMESTAMP_SLACK_SECONDS:
            self.lose(seconds, tolerated=self.format != "flac")

    def suspect(self) -> None:
        """A packet did not decode, so from here on a jump in time counts as a loss."""
        self._complaint = self._complaint or "a packet cannot be decoded"

    def codec_complained(self) -> bool:
        """Ask after each packet. PyAV raises nothing if a packet gave some frames before its error."""
        complained = any(level <= _ERROR for level, *_ in self._log)
        self._log.clear()
        return complained

    def bytes_from(self, packet: "Packet[AudioStream]") -> bytes:
        """The packet and a little of what follows it in the file."""
        return self._window.at(packet.pos or 0, 2 * packet.size)

    def lose(self, seconds: float, tolerated: bool = True) -> None:
        """Count sound that is missing or cannot be decoded."""
        self._lost_seconds += seconds
        if self._lost_seconds > MAX_LOST_SECONDS or not tolerated:
            raise damaged(f"{self._lost_seconds:.2f} s or more of it are lost")
        self.warn("a moment of it is damaged, and the rest was read")

    def declared_seconds(self, track: int) -> float:
        stream = self.tracks[track]
        is_unknown = self._duration_is_a_guess or (self.format == "avi" and stream.frames == _AVI_STREAMED_LENGTH)
        ticks = len(stream.index_entries) if self.has_empty_chunks(track) else stream.duration or 0
        return 0 if is_unknown else float(ticks * (stream.time_base or 0))

    def has_empty_chunks(self, track: int) -> bool:
        """AVI has no timestamps. A pause is one empty chunk for each missing frame, and FFmpeg passes over those."""
        stream = self.tracks[track]
        if (
            self.format != "avi"
            or (stream.time_base or 0) * stream.codec_context.rate != stream.codec_context.frame_size
        ):
            return False
        return 0 < len(stream.index_entries) < stream.frames

    def timed_packets(self, track: int) -> Iterator["Packet[AudioStream]"]:
        """As `packets` from the file's start. FFmpeg guesses AVI's timestamps from sizes, so there we count chunks."""
        if self.format != "avi":
            yield from self.packets(track)
            return
        stream, is_counted = self.tracks[track], self.has_empty_chunks(track)
        empty, chunks = b"%02dwb\0\0\0\0" % stream.index, stream.start_time or 0
        for number, packet in enumerate(self.packets(track)):
            header = (packet.pos or 0) - len(empty)
            while is_counted and self._window.at(header := header - len(empty), len(empty)) == empty:
                chunks += 1
            packet.pts, chunks = chunks if is_counted or not number else None, chunks + 1
            yield packet

    def seek(self, track: int, key: int) -> bool:
        """Go to, or before, a byte of a bare stream or a timestamp of another. Not all formats can."""
        import av

        try:
            self._container.seek(key, stream=self.tracks[track], unsupported_byte_offset=self.format in BARE_STREAMS)
        except av.FFmpegError:
            return False
        return True

    def key_of(self, packet: "Packet[AudioStream]") -> int | None:
        return packet.pos if self.format in BARE_STREAMS else packet.pts
