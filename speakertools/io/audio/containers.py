"""What neither libsndfile nor FFmpeg tells: where a file ends, so whether it is cut short or another follows it.

Only the sizes of the outermost structures are read here. The decoders read everything else.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from speakertools.errors import InputError
from speakertools.io.audio.decoder import damaged, truncated
from speakertools.io.audio.window import Window

MAX_PARTS = 10_000
_HEAD_BYTES = 64
_ID3V2 = re.compile(rb"ID3[\x02-\x04]\0[\0\x10\x20\x40\x80\xc0][\0-\x7f]{4}")
_ID3V1_BYTES = 128
_FLAC = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_OGG = re.compile(rb"OggS\0\x02")
_MATROSKA = re.compile(rb"\x1a\x45\xdf\xa3.{1,8}\x42[\x82\x86]", re.DOTALL)
_FLV = re.compile(rb"FLV\x01[\x01\x04\x05]\0\0\0\x09")
_MP3_FRAME_COUNT = re.compile(rb"(?:(?:Xing|Info)\0\0\0[\x01\x03\x05\x07\x09\x0b\x0d\x0f]|VBRI.{10})(....)", re.DOTALL)
_ASF = bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")
_TRAILER = re.compile(rb"\0?(ID3|TAG|APETAGEX|LIST|id3 )")
_LONGEST_TRAILER_BYTES = 4096  # of unknown bytes after a WAV's samples that are taken for padding
_LONGEST_TAG_BYTES = 1 << 28  # ID3's own limit
# Programs that write to a pipe cannot go back to fill in a size. sox puts in about 2^31, and ffmpeg 0 or the most.
_PLACEHOLDERS = (range(1), range(0x7F000000, 0x80000001), range(0xFFFF0000, 1 << 32), range(1 << 62, 1 << 64))
_TRANSPORT_PACKET_BYTES = 188


@dataclass(frozen=True)
class Part:
    """One of the files that were joined. Most recordings are one."""

    window: Window
    samples: Window | None = None  # all of them, where the header counts too few
    warning: str = ""  # why it may not be whole, where that cannot be known


@dataclass(frozen=True)
class _Chunks:
    """A format of named chunks, one of which holds the samples."""

    first: int  # offset of the first chunk
    order: Literal["little", "big"]
    samples: tuple[bytes, ...] = (b"data",)
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    counts_header: bool = False  # whether a size includes the name and the size
    lead: int = 0  # bytes of the sample chunk before the samples

    def chunks(self, window: Window, at: int) -> Iterator[tuple[bytes, int, int]]:
        """Each chunk's name, and the offset and declared size of its body."""
        header_bytes = self.name_bytes + self.size_bytes
        while len(header := window.at(at, header_bytes)) == header_bytes:
            size = max(0, int.from_bytes(header[self.name_bytes :], self.order) - self.counts_header * header_bytes)
            yield header[:4], at + header_bytes, size
            at += header_bytes + size + -size % self.alignment

    def __call__(self, window: Window) -> Part:
        long_size = None
        for name, body, size in self.chunks(window, self.first):
            if name == b"ds64":  # RF64 keeps the true size here
                long_size = int.from_bytes(window.at(body + 8, 8), "little")
            elif name in self.samples:
                return self.measure(window, body, size if long_size is None else long_size, long_size is not None)
            elif not name.strip(b"\0"):
                break
        raise truncated("it ends before its samples")

    def measure(self, window: Window, body: int, size: int, is_long: bool) -> Part:
        available = window.size - body
        placeholders = (_PLACEHOLDERS[0], _PLACEHOLDERS[-1]) if is_long else _PLACEHOLDERS
        if size > available + 1 and not any(size in sizes for sizes in placeholders):
            raise truncated(f"{available} of {size} bytes")
        if size > available + 1 or size <= self.lead:
            return Part(window, window.cut(body + self.lead))
        wrapped = (available - size) >> 32 << 32 if self.size_bytes == 4 and not is_long else 0
        for true_size in dict.fromkeys((size, size + wrapped)):
            end = self._end_after(window, body + true_size + -true_size % self.alignment)
            if end is not None:
                samples = None if true_size == size else window.cut(body + self.lead, true_size - self.lead)
                return Part(window.cut(0, end), samples)
        streamed = any(size in sizes for sizes in placeholders)
        warning = "" if streamed else f"its header counts {size} of {available} bytes, and all were read"
        return Part(window, window.cut(body + self.lead), warning)

    def _end_after(self, window: Window, at: int) -> int | None:
        """Where the file ends if its samples stop at `at`, or `None` if what follows can only be more samples."""
        is_trailer = _TRAILER.match(window.at(at, _HEAD_BYTES))
        for name, body, size in self.chunks(window, at):
            if _measurer(window.cut(at)) or not re.fullmatch(rb"[ -~]{4}", name) or body + size > window.size:
                break
            at = body + size + -size % self.alignment
        if _measurer(window.cut(at)):
            return at
        left = window.size - at
        if left <= _LONGEST_TRAILER_BYTES or (left < _LONGEST_TAG_BYTES and (is_trailer or _is_zeros(window, at))):
            return window.size
        return None


def _is_zeros(window: Window, start: int) -> bool:
    return not any(chunk.strip(b"\0") for _, chunk in window.scan(start))


def _find(window: Window, start: int, *signatures: tuple[bytes, re.Pattern[bytes]]) -> int:
    """The first offset of any signature, or the window's size. Each has a literal start, which is found faster."""
    for offset, chunk in window.scan(start, _HEAD_BYTES):
        found = []
        for literal, pattern in signatures:
            at = chunk.find(literal)
            while at >= 0 and not pattern.match(chunk, at):
                at = chunk.find(literal, at + 1)
            found += [at] * (at >= 0)
        if found:
            return offset + min(found)
    return window.size


def _refuse_gap(window: Window, at: int, marker: bytes) -> None:
    """Bytes that make no sense may trail a file, but not lie within it."""
    if not _measurer(window.cut(at)) and _find(window, at, (marker, re.compile(marker))) < window.size:
        raise damaged(f"at byte {at}")


def _frames(window: Window) -> Part:
    """FLAC, MP3 and the like have no size. They end where another file starts, less the tag that may close them."""
    end = _find(window, 1, (b"ID3", _ID3V2), (b"fLaC", _FLAC), (b"OggS", _OGG))
    return Part(window.cut(0, end - _ID3V1_BYTES if window.at(end - _ID3V1_BYTES, 3) == b"TAG" else end))


def _until_repeated(literal: bytes, signature: re.Pattern[bytes]) -> Callable[[Window], Part]:
    """For formats whose cuts FFmpeg sees, but not their joins."""
    return lambda window: Part(window.cut(0, _find(window, 1, (literal, signature))))


def _ogg(window: Window) -> Part:
    first_page, last_page = 2, 4  # flags
    at, flags = 0, first_page
    while (page := window.at(at, 27 + 255)) and b"OggS".startswith(page[:4]):
        if len(page) < 27 or (end := at + 27 + page[26] + sum(page[27 : 27 + page[26]])) > window.size:
            raise truncated("its last Ogg page is cut")
        if page[5] & first_page and not flags & first_page:
            break
        at, flags = end, page[5]
    if window.at(at, 3) != b"TAG":
        _refuse_gap(window, at, b"OggS")
    if at < window.size and not flags & last_page and not _measurer(window.cut(at)):
        raise damaged(f"at byte {at}")
    # Messengers and live streams often leave the mark out.
    warning = "" if flags & last_page else "it has no end mark, so it may have been cut short"
    return Part(window.cut(0, at), warning=warning)


def _mp4(window: Window) -> Part:
    at = 0
    while len(box := window.at(at, 16)) >= 8 and (box[4:8] != b"ftyp" or not at):
        size = int.from_bytes(box[:4])
        size = {0: window.size - at, 1: int.from_bytes(box[8:])}.get(size, size)
        if at + size > window.size and box[4:8] in (b"mdat", b"moov", b"moof"):
            raise truncated(f"{window.size} of {at + size} bytes")
        if not 8 <= size <= window.size - at or not box[4:8].strip(b"\0"):
            _refuse_gap(window, at, b"moof")
            return Part(window.cut(0, at) if _measurer(window.cut(at)) else window)
        at += size
    return Part(window.cut(0, at))


def _asf(window: Window) -> Part:
    header_bytes = int.from_bytes(window.at(16, 8), "little")
    end = header_bytes + int.from_bytes(window.at(header_bytes + 16, 8), "little")
    if window.size < end < 1 << 62:
        raise truncated(f"{window.size} of {end} bytes")
    return Part(window.cut(0, _find(window, min(end, window.size) or 1, (_ASF, re.compile(re.escape(_ASF))))))


def _avi(window: Window) -> Part:
    end = 0
    for name, body, size in _Chunks(0, "little").chunks(window, 0):
        if name != b"RIFF" or size in _PLACEHOLDERS[0] or size in _PLACEHOLDERS[2]:
            break
        if end and window.at(body, 4) != b"AVIX":  # which continues a file past 1 GiB
            return Part(window.cut(0, end))
        if (end := body + size) > window.size + 1:
            raise truncated(f"{window.size} of {end} bytes")
    return Part(window)


def _transport_stream(window: Window) -> Part:
    if window.size % _TRANSPORT_PACKET_BYTES:
        raise truncated("its last packet is cut")
    return Part(window)


def _sun(window: Window) -> Part:
    body, size = (int.from_bytes(window.at(offset, 4)) for offset in (4, 8))
    return _Chunks(0, "big", alignment=1).measure(window, body, size, False)


_MEASURERS: dict[bytes, Callable[[Window], Part]] = {
    rb"(RIFF|RF64|BW64)....WAVE": _Chunks(12, "little"),
    rb"RIFX....WAVE": _Chunks(12, "big"),
    rb"riff\x2e\x91\xcf\x11": _Chunks(40, "little", name_bytes=16, size_bytes=8, alignment=8, counts_header=True),
    rb"FORM....AIF[FC]": _Chunks(12, "big", (b"SSND",), lead=8),
    rb"caff\0\x01": _Chunks(8, "big", size_bytes=8, alignment=1, lead=4),
    rb"\.snd\0": _sun,
    rb"RIFF....AVI ": _avi,
    rb"....ftyp": _mp4,
    re.escape(_ASF): _asf,
    _MATROSKA.pattern: _until_repeated(b"\x1a\x45\xdf\xa3", _MATROSKA),
    _FLV.pattern: _until_repeated(b"FLV\1", _FLV),
    _OGG.pattern: _ogg,
    _FLAC.pattern: _frames,
    _ID3V2.pattern: _frames,
}


def _measurer(window: Window) -> Callable[[Window], Part] | None:
    head = window.at(0, _HEAD_BYTES)
    signatures = _MEASURERS if head else ()  # every whole file's end is looked at
    return next((_MEASURERS[signature] for signature in signatures if re.match(signature, head, re.DOTALL)), None)


def is_mpeg_audio(window: Window) -> bool:
    """MP3 and raw AAC start with eleven set bits."""
    return window.at(0, 2) >= b"\xff\xe0"


def has_media_signature(window: Window) -> bool:
    return _measurer(window) is not None


def split_joined(window: Window) -> list[Part]:
    """The files that `cat` may have joined. One that is shorter than it declares is an error."""
    parts: list[Part] = []
    at, after_tag = 0, False
    while at < window.size:
        rest = window.cut(at)
        if _ID3V2.match(head := rest.at(0, 10)):
            has_footer = bool(head[5] & 0x10)
            at += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:]))) + 10 * has_footer
            after_tag = True
            continue
        if parts and head.startswith(b"TAG"):
            at += _ID3V1_BYTES
            continue
        measure = _measurer(rest)
        if not measure and (after_tag or is_mpeg_audio(rest)) and (not parts or rest.size > _LONGEST_TRAILER_BYTES):
            measure = _frames
        elif not measure and all(rest.at(packet * _TRANSPORT_PACKET_BYTES, 1) == b"G" for packet in range(5)):
            measure = _transport_stream
        elif not measure and parts:
            break
        parts.append(measure(rest) if measure else Part(rest))
        at, after_tag = at + max(1, parts[-1].window.size), False
        if len(parts) > MAX_PARTS:
            raise InputError(f"it joins more files than the limit of {MAX_PARTS}; give them one by one")
    if at > window.size or not parts:
        raise truncated("it ends within or right after a tag")
    return parts


def declared_mp3_frames(window: Window) -> int:
    """The count in a Xing, Info or VBRI tag, or 0. FFmpeg does not say whether its duration is this or a guess."""
    tag = _MP3_FRAME_COUNT.search(window.at(0, _HEAD_BYTES))
    return int.from_bytes(tag[1]) if tag else 0
