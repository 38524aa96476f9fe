"""Recognise the MP3 and Ogg recordings in a database of format version 1.

A recording is known by a digest of its samples. That version had them from libsndfile, whose lossy samples are not
FFmpeg's. Without this, enrolling the same folder again would count each such file twice.
"""

import hashlib
import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.io.audio.decoder import FULL_SCALE, MAX_LOST_SECONDS, block_frames
from speakertools.io.audio.pcm import open_sound
from speakertools.io.audio.views import resampled
from speakertools.io.audio.window import signals_deferred
from speakertools.io.data.recordings import Clip

_RATE = 16000  # Hz, of the samples that were hashed
_LOSSY_CODINGS = ("MPEG", "OPUS", "VORBIS")


def first_digest(clip: Clip) -> str | None:
    """`None` if the samples are the same as then, or if libsndfile read only a part, so that the rest is new."""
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

        digest, count = hashlib.sha256(), 0
        for samples in resampled(blocks(), sound.samplerate, _RATE):
            digest.update(samples.tobytes())
            count += len(samples)
        return digest.hexdigest() if count / _RATE > clip.seconds - MAX_LOST_SECONDS else None
    return None
