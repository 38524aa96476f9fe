"""A recording of any format, from a file, a pipe or an archive, as blocks of one channel."""

import io
import logging
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Literal

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError, naming
from speakertools.io.audio import channels
from speakertools.io.audio.adapters import InSequence, SomeChannels, mixed, resampled
from speakertools.io.audio.array import ArrayDecoder
from speakertools.io.audio.containers import Part, split_joined
from speakertools.io.audio.decoder import Channel, Sound, Warn
from speakertools.io.audio.media import open_media
from speakertools.io.audio.pcm import open_pcm
from speakertools.io.audio.wav import read_archived_wav, split_channel_entry
from speakertools.io.audio.window import Window
from speakertools.io.files import open_file
from speakertools.io.tables.streams import is_command, open_input, split_offset

log = logging.getLogger(__name__)
_MEMORY_BYTES = 1 << 26
# Formats that have no signature, or a weak one. For any other, a file's name plays no part.
_TELLING_EXTENSIONS = {".aac", ".ac3", ".g722", ".g729", ".gsm", ".mp2", ".mp3"}


def _open_part(part: Part, is_last: bool, warn: Warn) -> Sound:
    """libsndfile for what is not compressed, and FFmpeg for the rest."""
    return Sound(pcm, pcm) if (pcm := open_pcm(part)) else open_media(part, is_last, warn)


def open_sound_of(window: Window, warn: Warn) -> Sound:
    if not window.size:
        raise InputError("it is empty; check the file, or the command that makes it")
    parts = split_joined(window)
    try:
        sounds = [_open_part(part, part is parts[-1], warn) for part in parts]
    except InputError:
        if (head := window.at(0, 1024)).startswith(b"NIST_1A") and b"shorten" in head:
            remedy = "read it through a pipe in a wav.scp: 'sph2pipe -f wav FILE |'"
            raise InputError(f"FFmpeg cannot decode this shorten-coded SPHERE file; {remedy}") from None
        raise
    for part in parts:
        if part.warning:
            warn(part.warning)
    if len(sounds) == 1:
        return sounds[0]
    stored, played = InSequence([each.stored for each in sounds]), InSequence([each.played for each in sounds])
    return Sound(stored, played, max(sounds, key=lambda each: each.stored.channels).alternatives)


def _warning_once(name: str) -> Warn:
    said: set[str] = set()

    def warn(message: str) -> None:
        if message not in said:
            said.add(message)
            log.warning("%s: %s", name, message)

    return warn


def window_of(file: IO[bytes], name: str) -> Window:
    extension = os.path.splitext(name)[1].lower()
    return Window(file, f"audio{extension}" if extension in _TELLING_EXTENSIONS else "")


class AudioFile:
    """An open recording. A `str` is a wav.scp entry, which may be a command; a `Path` never is."""

    def __init__(self, source: Path | str | IO[bytes] | ArrayDecoder, warn: bool = True) -> None:
        """`warn` is false where a file is only looked at, and will be opened again to be read."""
        self.name = str(source) if isinstance(source, Path | str) else "the audio"
        self._resources = ExitStack()
        # Segments share a recording and may be read by several threads, so the last of them closes it.
        weakref.finalize(self, self._resources.close)
        self._warn: Warn = _warning_once(self.name) if warn else lambda _: None
        self._lock = threading.Lock()
        self._survey: channels.Comparison | None = None
        self.picked_channel: int | None = None
        self.window: Window | None = None
        if isinstance(source, str):
            source, self.picked_channel = split_channel_entry(source)
        if isinstance(source, ArrayDecoder):
            self.sound = Sound(source, source)
        else:
            self.window = window_of(self._open(source), str(getattr(source, "name", source)))
            with naming(self.name):
                self.sound = open_sound_of(self.window, self._warn)
                if (picked := self.picked_channel) is not None:
                    self.sound = Sound(
                        SomeChannels(self.sound.stored, [picked]), SomeChannels(self.sound.played, [picked])
                    )
        self.rate, self.channels = self.sound.stored.rate, self.sound.stored.channels
        self.own_channels = [number for number in range(self.channels) if number not in self.sound.alternatives]

    def _open(self, source: Path | str | IO[bytes]) -> IO[bytes]:
        if isinstance(source, str) and (is_command(source) or source == "-"):
            with open_input(source, share_stdin=False) as stream:
                return self._copy(stream)
        if isinstance(source, str) and split_offset(source)[1] is not None:
            with open_input(source) as stream, naming(source):
                return read_archived_wav(stream)
        if isinstance(source, Path | str):
            file = self._resources.enter_context(open_file(source))
            return file if file.seekable() else self._copy(file)
        if isinstance(source, io.TextIOBase):
            raise InputError("the file object is open as text; open it with 'rb'")
        if hasattr(source, "seekable") and source.seekable():  # a buffer that was just written stands at its end
            source.seek(0)
        return self._copy(source)

    def _copy(self, stream: IO[bytes]) -> IO[bytes]:
        """Many formats keep their index at the end, so a pipe's bytes wait in memory, or in TMPDIR if they are many."""
        copy = self._resources.enter_context(tempfile.SpooledTemporaryFile(_MEMORY_BYTES))  # noqa: SIM115
        shutil.copyfileobj(stream, copy, 1 << 20)
        return copy

    @property
    def frames(self) -> int:
        """On the clock that a player shows."""
        with naming(self.name):
            return self.sound.played.frames

    def _name_alternatives(self) -> None:
        firsts = {name: number for number, name in reversed(self.sound.alternatives.items())}
        if listed := ", ".join(f"{name} (--channel={number})" for name, number in reversed(firsts.items())):
            self._warn(f"its default sound track is used, and not: {listed}")

    def single_channel(self, channel: Channel, start: int, stop: int | None) -> int | Literal["mix"] | None:
        """What to read, or `None` if `auto` finds that the channels may be different people.

        A segment is judged with excerpts of the whole, since the other person may be silent in it.
        """
        if channel in ("auto", "mix"):
            self._name_alternatives()
        if channel != "auto":
            return channel
        if len(own := self.own_channels) == 1:
            return own[0]
        if len(own) > channels.MAX_COMPARED:
            return None
        # Without the silence of pauses, beside which hiss would stand out.
        stored = SomeChannels(self.sound.stored, own)
        if (start, stop) == (0, None):
            comparison = channels.compare(stored, 0, None)
        else:
            with self._lock:
                comparison = self._survey = self._survey or channels.survey(stored)
            if not comparison.is_complete:
                comparison += channels.compare(SomeChannels(self.sound.played, own), start, stop)
        return None if (place := comparison.voice_channel()) is None else own[place]

    def chosen_channel(self, channel: Channel, start: int, stop: int | None) -> int | Literal["mix"]:
        if (chosen := self.single_channel(channel, start, stop)) is None:
            first, second, *_ = own = self.own_channels
            remedy = f"choose with --channel={first} or --channel={second}, or join them with --channel=mix"
            raise InputError(f"its {len(own)} channels differ and may be different people; {remedy}")
        return chosen

    def blocks(
        self, channel: Channel, rate: int, start: int = 0, stop: int | None = None, on_clock: bool = True
    ) -> Iterator[Floats]:
        """One channel at `rate`, as float32 on the 16-bit scale. `start` and `stop` count the file's own frames."""
        decoder = self.sound.played if on_clock else self.sound.stored
        with naming(self.name):
            chosen = self.chosen_channel(channel, start, stop)
            wanted = self.own_channels if chosen == "mix" else [chosen]
            blocks = SomeChannels(decoder, wanted).blocks(start, stop)
            mono = mixed(blocks, self.rate) if len(wanted) > 1 else (np.ascontiguousarray(b[:, 0]) for b in blocks)
            yield from resampled(mono, self.rate, rate)
