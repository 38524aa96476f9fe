"""Uncompressed audio and the old telephone codings, through libsndfile."""

import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from speakertools.arrays import Floats
from speakertools.io.audio.adapters import Rewindable
from speakertools.io.audio.containers import Part, is_mpeg_audio
from speakertools.io.audio.decoder import (
    FULL_SCALE,
    Decoder,
    block_frames,
    damaged,
    require_rate,
    require_sane,
    truncated,
)
from speakertools.io.audio.window import Window, signals_deferred

# libsndfile reads these too, but stops early in some files, or takes headers for samples.
_BETTER_IN_FFMPEG = re.compile(rb"OggS|fLaC|Creative Voice")
_PLAIN_CODINGS = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW")  # a fixed number of bytes for each sample
_BIG_ENDIAN = re.compile(rb"RIFX|FORM|\.snd|caff")
_SPHERE_HEADER_BYTES = 1024


def _guard_for(source: int | Window) -> AbstractContextManager[None]:
    """A descriptor is read without calls back into Python."""
    return nullcontext() if isinstance(source, int) else signals_deferred()


class PcmDecoder:
    def __init__(self, sound: Any) -> None:
        self._sound = sound
        weakref.finalize(self, sound.close)
        self._lock = threading.Lock()
        self._position = 0
        self.rate: int = require_rate(sound.samplerate)
        self.channels: int = sound.channels
        self.frames: int = sound.frames
        self.can_seek: bool = sound.seekable()
        sound.seekable = lambda: False  # otherwise soundfile seeks after every read

    def blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        import soundfile

        coding = self._sound.subtype
        dtype = "int16" if coding == "PCM_16" else "float32"  # the first is read without conversion, which is faster
        stop = self.frames if stop is None else min(stop, self.frames)
        while start < stop:
            try:
                with self._lock, _guard_for(self._sound.name):
                    if self._position != start:
                        self._sound.seek(start)
                    block = self._sound.read(min(block_frames(self.channels), stop - start), dtype, True)
                    self._position = start + len(block)
            except soundfile.LibsndfileError as error:
                raise damaged(error.error_string) from None
            if not len(block):
                raise truncated(f"{start} of {stop} samples")
            if coding in ("FLOAT", "DOUBLE"):
                require_sane(block)
            start += len(block)
            yield block.astype(np.float32) if dtype == "int16" else block * np.float32(FULL_SCALE)


def open_sound(window: Window, by_callbacks: bool = False) -> Any:
    """A `SoundFile`, or `None` if libsndfile does not know the format."""
    import soundfile

    try:
        with _guard_for(source := window if by_callbacks else window.for_libsndfile()):
            return soundfile.SoundFile(source)
    except soundfile.LibsndfileError:
        return None


def _check_sphere(head: bytes, frames: int, channels: int) -> None:
    if declared := re.search(rb"sample_count -i (\d+)", head):
        count = int(declared[1])
        # The standard counts one channel. SPIDRE and other early corpora count them all.
        if frames < count and frames != count // channels:
            raise truncated(f"{frames} of {count} samples")


def _without_header(sound: Any, head: bytes, samples: Window) -> Any:
    """The same coding, read from bare samples, whose number no size field limits."""
    import soundfile

    order = sound.endian if sound.endian != "FILE" else "BIG" if _BIG_ENDIAN.match(head) else "LITTLE"
    with signals_deferred():
        return soundfile.SoundFile(samples.cut(), "r", sound.samplerate, sound.channels, sound.subtype, order, "RAW")


def open_pcm(part: Part) -> Decoder | None:
    """`None` if the part is for FFmpeg."""
    head = part.window.at(0, _SPHERE_HEADER_BYTES)
    if _BETTER_IN_FFMPEG.match(head) or is_mpeg_audio(part.window) or (sound := open_sound(part.window)) is None:
        return None
    if sound.subtype.startswith(("MPEG", "ALAC", "VORBIS", "OPUS")) or sound.format == "FLAC":
        sound.close()
        return None
    if sound.format == "NIST":
        _check_sphere(head, sound.frames, sound.channels)
    if part.samples is not None and sound.subtype.startswith(_PLAIN_CODINGS):
        with sound as header:
            sound = _without_header(header, head, part.samples)
    elif part.samples is not None and (part.warning or not sound.frames):
        sound.close()
        return None
    decoder = PcmDecoder(sound)
    if decoder.can_seek:
        return decoder
    return Rewindable(decoder.blocks(0, None), decoder.rate, decoder.channels, decoder.frames)
