"""What libsndfile does not tell: whether an audio file is cut short, or only streamed."""

import re
import struct
from typing import IO

from speakertools.errors import InputError

# Programs that write WAV to a pipe cannot go back to fill in its size. sox puts in about 2^31, ffmpeg 2^32 - 1.
_PLACEHOLDER_SIZES = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))
_MAX_OGG_PAGE = 27 + 255 + 255 * 255


def truncated(detail: str) -> InputError:
    return InputError(f"the audio is truncated ({detail}); copy or convert it again")


def check_wav(file: IO[bytes], size: int) -> tuple[int, bytes] | None:
    """Refuse a truncated WAV. For a streamed one of declared size 0, give the offset and bytes that mend it."""
    at = 12
    while at + 8 <= size:
        file.seek(at)
        name, declared = struct.unpack("<4sI", file.read(8))
        at += 8
        if name == b"data":
            if declared == 0:
                return at - 4, b"\xff" * 4
            if declared > size - at + 1 and not any(declared in sizes for sizes in _PLACEHOLDER_SIZES):
                raise truncated(f"{size - at} of {declared} bytes")
            return None
        at += declared + declared % 2
    raise truncated("it ends before its samples")


def check_ogg(file: IO[bytes], size: int) -> None:
    """The last whole page must carry the end-of-stream flag."""
    file.seek(max(0, size - 2 * _MAX_OGG_PAGE))
    tail = file.read()
    at = tail.rfind(b"OggS\0")
    if 0 <= at <= len(tail) - 27 and tail[at + 5] & 4:
        body = at + 27 + tail[at + 26]
        if body + sum(tail[at + 27 : body]) <= len(tail):
            return
    raise truncated("its last Ogg page is missing")


def check_sphere(head: bytes, frames: int) -> None:
    declared = re.search(rb"sample_count -i (\d+)", head)
    if declared and frames < int(declared[1]):
        raise truncated(f"{frames} of {int(declared[1])} samples")


def mp3_declares_length(file: IO[bytes]) -> bool:
    """Without a Xing or Info tag in the first frame, an MP3's length is only an estimate."""
    file.seek(0)
    head = file.read(10)
    id3_size = sum(byte << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=False)) + 10
    file.seek(id3_size if head.startswith(b"ID3") else 0)
    return re.search(rb"Xing|Info", file.read(64)) is not None


def conversion_advice(head: bytes) -> str:
    if head.startswith(b"NIST_1A") and b"shorten" in head:
        return "this SPHERE file is shorten-coded; read it through a pipe: 'sph2pipe -f wav FILE |'"
    if not head:
        return "it is empty; check the file, or the command that makes it"
    return (
        "convert it with 'ffmpeg -i FILE OUT.wav' and move it away, or in a wav.scp write 'ffmpeg -i FILE -f wav - |'"
    )
