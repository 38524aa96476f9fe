"""Code samples with a lossy codec, in memory."""

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import numpy as np

from speakertools.arrays import Floats
from speakertools.io.audio.decoder import FULL_SCALE

if TYPE_CHECKING:
    import av

Codec = Literal["mp3", "opus", "aac", "mp2", "g723", "g726", "sbc", "realaudio", "adpcm", "one-bit"]
_ENCODERS = {  # each with a container
    "mp3": ("libmp3lame", "mp3"),
    "opus": ("libopus", "ogg"),
    "aac": ("aac", "mp4"),
    "mp2": ("mp2", "matroska"),
    "g723": ("g723_1", "wav"),
    "g726": ("g726", "wav"),
    "sbc": ("sbc", "sbc"),
    "realaudio": ("real_144", "rm"),
    "adpcm": ("adpcm_ima_wav", "wav"),
    "one-bit": ("dfpwm", "wav"),
}


def as_frame(samples: Floats, rate: int, start: int = 0) -> "av.AudioFrame":
    import av

    frame = av.AudioFrame.from_ndarray(np.asarray(samples[None] / FULL_SCALE, np.float32), "fltp", "mono")
    frame.rate, frame.pts = rate, start
    return frame


def encoded(blocks: Iterable[Floats], rate: int, codec: Codec, bits_per_second: int, quickly: bool = False) -> bytes:
    """A whole file of one channel. `quickly` trades a little quality for several times the speed."""
    import av

    encoder, form = _ENCODERS[codec]
    options = {"compression_level": "7" if codec == "mp3" else "2"} if quickly else {}
    options |= {"aac_coder": "fast"} if quickly and codec == "aac" else {}
    file = io.BytesIO()
    with av.open(file, "w", form) as container:
        stream = container.add_stream(encoder, rate, options, layout="mono", bit_rate=bits_per_second)
        assert isinstance(stream, av.AudioStream)
        done = 0
        for block in filter(len, blocks):
            container.mux(stream.encode(as_frame(block, rate, done)))
            done += len(block)
        container.mux(stream.encode(None))
    return file.getvalue()
