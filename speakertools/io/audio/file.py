"""Audio files, read in blocks of float32 samples on the 16-bit scale."""

import io
import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError, naming
from speakertools.io.audio import containers
from speakertools.io.audio.channels import voice_channel
from speakertools.io.tables.binary import read_exactly
from speakertools.io.tables.streams import is_command, open_file, open_input, open_output, split_offset

EXTENSIONS = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".aif", ".aiff", ".aifc", ".au", ".caf", ".w64"}
# Audio that libsndfile cannot read. Folders list it too, so that it is refused by name and not passed over.
FOREIGN_EXTENSIONS = {".m4a", ".mp4", ".aac", ".webm", ".wma", ".amr", ".3gp", ".mka", ".mov", ".m4b"}
FULL_SCALE = 32768
RATES = range(1000, 768_001)
Channel = int | Literal["auto", "mix"]
_BLOCK = 1 << 18
_UNKNOWN_LENGTH = 1 << 62
_MEMORY_BYTES = 1 << 26


def _copy(stream: IO[bytes]) -> IO[bytes]:
    """libsndfile must seek, so a pipe is read to its end first."""
    copy = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
    try:
        shutil.copyfileobj(stream, copy, 1 << 20)
    except BaseException:
        copy.close()
        raise
    return copy


def _descriptor(file: IO[bytes]) -> int:
    """One that libsndfile may close. It then reads without calling Python, and guesses nothing from the name."""
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return os.dup(file.fileno())


def read_archived_wav(stream: IO[bytes]) -> IO[bytes]:
    """One entry of an archive of WAV files, as Kaldi's wav-copy writes it."""
    head = read_exactly(stream, 8)
    if not head.startswith(b"RIFF"):
        raise InputError("this is not an archive of WAV files; for a list of files, write 'scp:wav.scp'")
    size = int.from_bytes(head[4:], "little")
    if size >= 1 << 31:
        raise InputError(f"it declares {size} bytes, past the limit of 2 GiB in an archive; list the file in a wav.scp")
    return io.BytesIO(head + read_exactly(stream, size))


class AudioFile:
    """An open recording. A `str` is a wav.scp entry, which may be a command; a `Path` never is."""

    def __init__(self, source: Path | str | IO[bytes]) -> None:
        self.name = str(source) if isinstance(source, Path | str) else "the archived WAV"
        self._lock = threading.Lock()
        self._position = 0
        self._resources = ExitStack()
        # Segments share a recording and may be read by several threads, so the last of them closes it.
        weakref.finalize(self, self._resources.close)
        file = self._open(source)
        with naming(self.name):
            self._sound = self._resources.enter_context(self._decoder(file))
        self.rate: int = self._sound.samplerate
        self.channels: int = self._sound.channels
        if self.rate not in RATES:
            raise InputError(
                f"{self.name}: its rate of {self.rate} Hz is outside {RATES[0]} to {RATES[-1]}; convert it"
            )

    def _open(self, source: Path | str | IO[bytes]) -> IO[bytes]:
        if isinstance(source, str) and (is_command(source) or source == "-"):
            with open_input(source, share_stdin=False) as stream:
                return self._resources.enter_context(_copy(stream))
        if isinstance(source, str) and split_offset(source)[1] is not None:
            with open_input(source) as stream, naming(source):
                return read_archived_wav(stream)
        file = self._resources.enter_context(open_file(source)) if isinstance(source, Path | str) else source
        return file if file.seekable() else self._resources.enter_context(_copy(file))

    def _decoder(self, file: IO[bytes]) -> Any:
        import soundfile

        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        head = file.read(1024)
        if head.startswith(b"RIFF") and head[8:12] == b"WAVE" and (mend := containers.check_wav(file, size)):
            file.seek(0)
            file = self._resources.enter_context(_copy(file))
            file.seek(mend[0])
            file.write(mend[1])
        if head.startswith(b"OggS"):
            containers.check_ogg(file, size)
        mp3_is_exact = containers.mp3_declares_length(file)
        file.seek(0)
        try:
            sound = soundfile.SoundFile(_descriptor(file) if isinstance(file, io.BufferedReader) else file)
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"not readable as audio ({error.error_string}); {containers.conversion_advice(head)}"
            ) from None
        # Otherwise soundfile seeks after every read, which disturbs MP3 decoding and fails on streamed FLAC.
        sound.seekable = lambda: False
        if sound.format == "NIST":
            containers.check_sphere(head, sound.frames)
        short = re.search(r"(?:SSND|data|Data Size) *: (\d+) \(should be (\d+)\)", sound.extra_info)
        if short and sound.format not in ("WAV", "WAVEX") and int(short[2]) < int(short[1]) < 0x7F000000:
            raise containers.truncated(f"{short[2]} of {short[1]} bytes")
        self._length_is_exact = sound.frames < _UNKNOWN_LENGTH and (sound.format != "MP3" or mp3_is_exact)
        return sound

    @cached_property
    def frames(self) -> int:
        return int(self._sound.frames) if self._length_is_exact else sum(map(len, self._raw_blocks(0, None)))

    def _raw_blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        """(samples, channels)."""
        import soundfile

        coding = self._sound.subtype
        dtype = "int16" if coding == "PCM_16" else "float32"  # the first is read without conversion, which is faster
        if stop is None and self._length_is_exact:
            stop = self._sound.frames
        while stop is None or start < stop:
            try:
                with self._lock:
                    if self._position != start:
                        self._sound.seek(start)
                    block = self._sound.read(_BLOCK if stop is None else min(_BLOCK, stop - start), dtype, True)
                    self._position = start + len(block)
            except soundfile.LibsndfileError as error:
                raise InputError(f"{self.name}: {containers.truncated(f'or damaged: {error.error_string}')}") from None
            if not len(block):
                if stop is not None:
                    raise InputError(f"{self.name}: {containers.truncated(f'{start} of {stop} samples')}")
                return
            if coding in ("FLOAT", "DOUBLE") and not np.abs(block).max() < 1e6:
                raise InputError(f"{self.name}: it holds NaN, infinite or huge samples; export it again")
            start += len(block)
            yield block.astype(np.float32) if dtype == "int16" else block * np.float32(FULL_SCALE)

    @cached_property
    def _voice_channel(self) -> int | None:
        return 0 if self.channels == 1 else voice_channel(self._raw_blocks(0, None), self.channels, self.rate)

    def blocks(self, channel: Channel, rate: int, start: int = 0, stop: int | None = None) -> Iterator[Floats]:
        """One channel at `rate`. `start` and `stop` count the file's own samples."""
        chosen = self._voice_channel if channel == "auto" else channel
        if chosen is None:
            remedy = "choose with --channel=0 or --channel=1, or join them with --channel=mix"
            raise InputError(f"{self.name}: its {self.channels} channels differ and may be different people; {remedy}")
        if chosen != "mix" and chosen >= self.channels:
            raise InputError(f"{self.name}: it has {self.channels} channel(s), so no channel {chosen}; count from 0")
        raw = self._raw_blocks(start, stop)
        mono = (block.mean(axis=1) if chosen == "mix" else np.ascontiguousarray(block[:, chosen]) for block in raw)
        if rate == self.rate:
            yield from mono
            return
        import soxr

        resampler = soxr.ResampleStream(self.rate, rate, 1)
        yield from map(resampler.resample_chunk, mono)
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def write_wav(path: Path, samples: Floats, rate: int, coding: str = "PCM_16") -> None:
    """Write samples on the 16-bit scale. `coding` is a libsndfile subtype, such as ULAW."""
    import soundfile

    encoded = io.BytesIO()
    soundfile.write(
        encoded, np.round(samples).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16), rate, coding, format="WAV"
    )
    with open_output(path) as stream:
        stream.write(encoded.getbuffer())
