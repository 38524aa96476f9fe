"""From packets to samples, and what to make of a packet that does not decode."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from speakertools.arrays import Floats
from speakertools.io.audio.clock import Stamped
from speakertools.io.audio.decoder import damaged, on_16_bit_scale, truncated
from speakertools.io.audio.demuxing import BARE_STREAMS, Demuxer

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet

SETTLING_PACKETS = 3  # at a stream's start, which may lack their past, or be trimmed as the encoder's delay
_XING_SLACK_FRAMES = 2  # encoders differ in whether they count the tag's own frame
_SYNC_BYTES = (b"\xff", b"\x0b", b"\x7f", b"\x56")  # that start a frame of MPEG audio, AC-3, DTS and LOAS
_TAGS = (b"ID3", b"TAG", b"APETAGEX")


def _as_samples(frame: "AudioFrame") -> Floats:
    values = frame.to_ndarray()
    return on_16_bit_scale(values.T if frame.format.is_planar else values.reshape(frame.samples, -1))


def silence(like: "AudioFrame", seconds: float) -> "AudioFrame":
    import av

    frame = av.AudioFrame("s16", like.layout, max(1, round(seconds * like.rate)))
    frame.rate = like.rate
    frame.planes[0].update(bytes(frame.planes[0].buffer_size))
    return frame


def stamped(frame: "AudioFrame", start_seconds: float) -> Stamped["AudioFrame"]:
    time = None if frame.pts is None or frame.time_base is None else float(frame.pts * frame.time_base) - start_seconds
    return Stamped(frame, frame.samples / frame.rate, time)


def _flac_checksum(data: bytes) -> int:
    """CRC-16 with the polynomial 0x8005 (RFC 9639, 9.3). It is 0 over a whole frame, which ends in its own."""
    checksum = 0
    for byte in data:
        checksum ^= byte << 8
        for _ in range(8):
            checksum = checksum << 1 ^ (0x18005 if checksum & 0x8000 else 0)
    return checksum


def gathered(frames: Iterable["AudioFrame"], size: int) -> Iterator[tuple[int, Floats]]:
    """Blocks of about `size`, each with its rate. Frames hold some 20 ms, and FFmpeg joins them faster than numpy."""
    import av

    for (rate, *_), run in groupby(frames, lambda frame: (frame.rate, frame.format.name, frame.layout.name)):
        queue = av.AudioFifo()
        for frame in run:
            frame.pts = None
            queue.write(frame)
            if queue.samples >= size and (block := queue.read()):
                yield rate, _as_samples(block)
        if block := queue.read():
            yield rate, _as_samples(block)


class Decoding:
    """One run of a track's codec."""

    def __init__(self, demuxer: Demuxer, track: int) -> None:
        self._demuxer, self._codec = demuxer, demuxer.tracks[track].codec_context
        self._name = self._codec.codec.canonical_name
        self._declared_seconds = demuxer.declared_seconds(track)
        self._codec.thread_count = 1
        if self._name == "flac":
            self._codec.options = {"err_detect": "crccheck+explode"}
        self._sound: AudioFrame | None = None  # the last that was decoded
        self._last: Packet[AudioStream] | None = None  # and its packet
        self._sound_seconds = self._sound_bytes = 0.0
        self._failed_sizes: list[int] = []  # of the packets since then
        self._failed_head = b""

    def frames(self, packet: "Packet[AudioStream]") -> list["AudioFrame"]:
        import av

        try:
            # The MP3 decoder would skip the zeros that a failed download leaves in place of sound.
            if self._demuxer.format == "mp3" and self._sound is not None and memoryview(packet)[0] != 0xFF:
                return self._fail(packet)
            frames = self._codec.decode(packet)
        except av.FFmpegError as error:
            self._demuxer.codec_complained()
            if not self._codec.codec.lossy and not self._name.startswith("pcm_"):
                raise damaged(str(error.strerror)) from None
            return self._fail(packet)
        # Bytes that are no frame may follow a FLAC file's last sample, but not take the place of any.
        if self._demuxer.codec_complained() and self._name == "flac" and not self._reaches_the_end(frames):
            raise damaged("a FLAC frame cannot be decoded")
        if frames:
            self._sound_bytes += packet.size
            self._sound_seconds += frames[0].samples * len(frames) / frames[0].rate
            if self._failed_sizes:
                frames = self._mended(frames)
            self._sound, self._last = frames[-1], packet
        return frames

    def _reaches_the_end(self, frames: list["AudioFrame"]) -> bool:
        """Whether the declared length is complete with these further frames."""
        last = self._last
        reached = float(((last.pts or 0) + (last.duration or 0)) * last.time_base) if last else 0
        return 0 < self._declared_seconds <= reached + sum(frame.samples / frame.rate for frame in frames) + 1e-6

    def _fail(self, packet: "Packet[AudioStream]") -> list["AudioFrame"]:
        if self._name.startswith("amr") and self._sound is not None:  # FFmpeg lacks the frames that code a pause
            return [silence(self._sound, self._sound.samples / self._sound.rate)]
        self._demuxer.suspect()
        self._failed_head = bytes(packet)[:8]
        self._failed_sizes.append(0 if self._failed_head.startswith(_TAGS) else packet.size)
        return []

    def _count_loss(self, sizes: list[int]) -> None:
        if sum(sizes):
            self._demuxer.lose(sum(sizes) * self._sound_seconds / self._sound_bytes)

    def _mended(self, frames: list["AudioFrame"]) -> list["AudioFrame"]:
        """Silence takes the place of failed packets, so that later times stay true."""
        sizes, self._failed_sizes = self._failed_sizes, []
        if self._sound is None:
            self._count_loss(sizes[SETTLING_PACKETS:])
            return frames
        self._count_loss(sizes)
        return [silence(self._sound, len(sizes) * frames[0].samples / frames[0].rate), *frames]

    def _ends_within_a_frame(self) -> bool:
        import av

        if self._failed_sizes:
            return self._failed_head.startswith(_SYNC_BYTES)
        if self._last is None or self._demuxer.format not in ("mp3", "ac3", "eac3"):
            return False
        # These codecs decode what there is of a frame. Given twice, a cut frame runs on into its copy.
        parsed = av.CodecContext.create(self._codec.name, "r").parse(bytes(self._last) * 3)
        return not parsed or parsed[0].size > self._last.size

    def finish(self, packets: int, declared_packets: int) -> list["AudioFrame"]:
        """The frames that the codec still holds at the end of the file."""
        import av

        if packets < declared_packets - _XING_SLACK_FRAMES:
            raise truncated(f"{packets} of {declared_packets} MP3 frames")
        if self._failed_sizes and self._sound is None:
            raise damaged("its packets cannot be decoded")
        self._count_loss(self._failed_sizes[:-1])  # the last may be a tag, or padding
        # Cutting a FLAC file without coding it anew leaves the old length in its header, but ends on a whole frame.
        if (
            self._demuxer.format == "flac"
            and self._last
            and self._last.pts is not None
            and not self._reaches_the_end([])
        ):
            if _flac_checksum(self._demuxer.bytes_from(self._last)):
                raise truncated("it ends within a frame")
            if self._declared_seconds:
                self._demuxer.warn(
                    f"it declares {self._declared_seconds:.1f} s and holds less, so it may have been cut short"
                )
        if self._demuxer.format in BARE_STREAMS and self._ends_within_a_frame():
            if self._demuxer.format != "mp3":
                raise truncated("it ends within a frame")
            self._demuxer.warn("it ends within a frame, as a capture of a stream does, so it may have been cut short")
        try:
            return self._codec.decode(None)
        except av.FFmpegError as error:
            raise damaged(str(error.strerror)) from None
