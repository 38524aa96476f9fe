"""The digests by which a database knows a recording: today's, and those that earlier releases took of other samples."""

import hashlib
import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError, naming
from speakertools.io.audio.adapters import resampled
from speakertools.io.audio.channels import MAX_COMPARED, compare
from speakertools.io.audio.decoder import FULL_SCALE, MAX_LOST_SECONDS, block_frames
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.pcm import open_sound
from speakertools.io.audio.window import signals_deferred
from speakertools.io.data.recordings import Clip
from speakertools.store.database import Database
from speakertools.vad.speech import RATE

_LOSSY_CODINGS = ("MPEG", "OPUS", "VORBIS")
_KNOWN_BY_SECONDS = 30  # with its length, this much of a long recording's start tells it from others


class Digest:
    """Of a recording's samples at RATE."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self.seconds = 0.0

    def __str__(self) -> str:
        return self._hash.hexdigest()

    def passing(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            self._hash.update(block.tobytes())
            self.seconds += len(block) / RATE
            yield block

    @classmethod
    def of(cls, blocks: Iterable[Floats]) -> "Digest":
        deque((digest := cls()).passing(blocks), maxlen=0)
        return digest


def _mean_of_all_tracks(audio: AudioFile, start: int, stop: int | None) -> Iterator[Floats]:
    return resampled((block.mean(axis=1) for block in audio.sound.stored.blocks(start, stop)), audio.rate, RATE)


def origin_of(audio: AudioFile) -> str:
    """Of a long recording that labels cut. Databases hold it, so it can never be computed in another way."""
    frames = audio.sound.stored.frames
    stop = _KNOWN_BY_SECONDS * audio.rate
    start = b"".join(block.tobytes() for block in _mean_of_all_tracks(audio, 0, stop if stop < frames else None))
    return hashlib.sha256(start + str(frames).encode()).hexdigest()


def _digest_of_all_tracks(clip: Clip) -> str | None:
    """Format 2 was first written from all tracks, dubbed ones too, and mixed them without turning an inverted one."""
    audio = clip.audio
    if clip.channel == "mix" and audio.channels > 1:
        with naming(audio.name):
            return str(Digest.of(_mean_of_all_tracks(audio, clip.start, clip.stop)))
    if clip.channel == "auto" and audio.sound.alternatives and audio.channels <= MAX_COMPARED:
        with naming(audio.name):
            channel = compare(audio.sound.stored, 0, None).voice_channel()
        if channel is not None:
            return str(Digest.of(audio.blocks(channel, RATE, clip.start, clip.stop, on_clock=False)))
    return None


def _digest_by_libsndfile(clip: Clip) -> str | None:
    """Format 1 had the samples of MP3 and Ogg from libsndfile, and they are not FFmpeg's.

    `None` for any other file, or if libsndfile read only a part, so that the rest is new.
    """
    import soundfile

    if clip.audio.window is None or (sound := open_sound(clip.audio.window.cut(), by_callbacks=True)) is None:
        return None
    with sound, suppress(soundfile.LibsndfileError, InputError):
        if not sound.subtype.startswith(_LOSSY_CODINGS):
            return None
        channel = clip.audio.chosen_channel(clip.channel, clip.start, clip.stop)
        channel = channel if clip.audio.picked_channel is None else clip.audio.picked_channel
        if channel != "mix" and channel >= sound.channels:
            return None
        sound.seekable = lambda: False  # or soundfile seeks after every read, which changes an MP3's samples

        def blocks() -> Iterator[Floats]:
            left = math.inf if clip.stop is None else clip.stop - clip.start
            with signals_deferred():
                if clip.start:
                    sound.seek(clip.start)
            while left > 0:
                with signals_deferred():
                    block = sound.read(int(min(left, block_frames(sound.channels))), "float32", True) * np.float32(
                        FULL_SCALE
                    )
                left = left - len(block) if len(block) else 0
                yield block.mean(axis=1) if channel == "mix" else block[:, channel]

        digest = Digest.of(resampled(blocks(), sound.samplerate, RATE))
        frames = (clip.audio.sound.stored.frames if clip.stop is None else clip.stop) - clip.start
        return str(digest) if digest.seconds > frames / clip.audio.rate - MAX_LOST_SECONDS else None
    return None


def known_digest(clip: Clip, database: Database, digest: str | None = None) -> str | None:
    """The digest that the database has for this recording, if any. `digest` is today's, where the caller has it."""
    if (digest := digest or str(Digest.of(clip.gapless_blocks(RATE)))) in database.owners:
        return digest
    if database.earlier and (first := _digest_by_libsndfile(clip)) in database.earlier:
        return first
    return former if database.owners and (former := _digest_of_all_tracks(clip)) in database.owners else None
