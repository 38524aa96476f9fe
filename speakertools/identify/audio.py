"""The forms in which Python callers give a recording."""

import numbers
import os
from pathlib import Path
from typing import IO, Any, TypeAlias

from numpy.typing import ArrayLike

from speakertools.errors import InputError
from speakertools.io.audio.array import ArrayDecoder
from speakertools.io.audio.decoder import Channel
from speakertools.io.audio.file import AudioFile
from speakertools.io.data.recordings import Clip

# A string is a path, and never a command.
Audio: TypeAlias = str | os.PathLike[str] | IO[bytes] | tuple[ArrayLike, int] | Clip


def is_samples_and_rate(audio: object) -> bool:
    """In either order, since soundfile and librosa give the one, and scipy and Gradio the other."""
    return (
        isinstance(audio, tuple | list)
        and len(audio) == 2
        and sum(isinstance(each, numbers.Real) for each in audio) == 1
    )


def as_clip(audio: Any, channel: Channel = "auto") -> Clip:
    if channel not in ("auto", "mix") and not (isinstance(channel, numbers.Integral) and int(channel) >= 0):
        raise InputError(f"the channel {channel!r} is not possible; give 'auto', 'mix' or a number from 0")
    if isinstance(audio, Clip):
        return audio
    if isinstance(audio, str | os.PathLike):
        return Clip(AudioFile(Path(audio)), channel)
    if is_samples_and_rate(audio):
        samples, rate = reversed(audio) if isinstance(audio[0], numbers.Real) else audio
        return Clip(AudioFile(ArrayDecoder(samples, rate)), channel)
    if hasattr(audio, "read"):
        return Clip(AudioFile(audio), channel)
    forms = "a path, a binary file object, or (samples, rate)"
    raise InputError(f"a value of the type {type(audio).__name__} is no recording; give {forms}")
