"""Pass samples through a lossy codec and back, or through one of FFmpeg's filters, in memory."""

import io
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.io.audio.decoder import FULL_SCALE
from speakertools.io.audio.file import AudioFile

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


def _frame(samples: Floats, rate: int, start: int = 0) -> "av.AudioFrame":
    import av

    frame = av.AudioFrame.from_ndarray(np.asarray(samples[None] / FULL_SCALE, np.float32), "fltp", "mono")
    frame.rate, frame.pts = rate, start
    return frame


def encoded(blocks: Iterable[Floats], rate: int, codec: Codec, bits_per_second: int, quickly: bool = False) -> bytes:
    """A whole file of one channel. `quickly` trades a little quality for several times the speed."""
    import av

    encoder, form = _ENCODERS[codec]
    options = {"compression_level": "7" if codec == "mp3" else "2", "aac_coder": "fast"} if quickly else {}
    file = io.BytesIO()
    with av.open(file, "w", form) as container:
        stream = container.add_stream(encoder, rate, options, layout="mono", bit_rate=bits_per_second)
        assert isinstance(stream, av.AudioStream)
        done = 0
        for block in filter(len, blocks):
            container.mux(stream.encode(_frame(block, rate, done)))
            done += len(block)
        container.mux(stream.encode(None))
    return file.getvalue()


def through_codec(samples: Floats, rate: int, codec: Codec, bits_per_second: int) -> Floats:
    """As many samples, at the same times."""
    import av

    with av.logging.Capture():  # an encoder at its least rate has remarks to make
        file = io.BytesIO(encoded([samples], rate, codec, bits_per_second, quickly=True))
        if codec == "sbc":  # which has no header to be known by
            with av.open(file, "r", codec) as container:
                blocks = [frame.to_ndarray()[0].astype(np.float32) for frame in container.decode(audio=0)]
        else:
            blocks = list(AudioFile(file).blocks(0, rate))
    return np.resize(np.concatenate(blocks), len(samples))


def through_filter(samples: Floats, rate: int, name: str, options: Mapping[str, float]) -> Floats:
    """As many samples."""
    import av

    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_abuffer(sample_rate=rate, format="fltp", layout="mono")
    chosen = graph.add(name, ":".join(f"{key}={value}" for key, value in options.items()))
    graph.link_nodes(source, chosen, graph.add("aformat", "fltp"), graph.add("abuffersink")).configure()
    graph.push(_frame(np.pad(samples, (0, rate)), rate))  # some filters keep their last block to themselves
    graph.push(None)
    blocks = []
    with suppress(av.EOFError):
        while isinstance(block := graph.pull(), av.AudioFrame):
            blocks.append(block.to_ndarray()[0])
    return np.resize(np.concatenate(blocks) * FULL_SCALE, len(samples))


def _piped(samples: Floats, commands: list[list[str]], complaint: str) -> Floats:
    data = np.asarray(samples / FULL_SCALE, "<f4").tobytes()
    for command in commands:
        try:
            data = subprocess.run(command, input=data, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            raise InputError(complaint) from None
    return np.resize(np.frombuffer(data, "<f4") * FULL_SCALE, len(samples))


def through_ffmpeg(samples: Floats, rate: int, ffmpeg: str, form: str, options: str) -> Floats:
    """As many samples. The program has speech codecs that PyAV's library lacks."""
    raw, common = ["-f", "f32le", "-ar", str(rate)], [ffmpeg, "-nostdin", "-v", "error"]
    ways = [*raw, "-i", "-", *options.split(), "-f", form], ["-f", form, "-i", "-", *raw]
    complaint = f"{ffmpeg} cannot code with '{options}'; give a full FFmpeg, such as Debian's"
    return _piped(samples, [[*common, *way, "-"] for way in ways], complaint)


def through_sox(samples: Floats, rate: int, sox: str, form: str, options: str) -> Floats:
    """As many samples. SoX has yet others. `-R` makes its dither the same in every run."""
    raw, coded = ["-t", "f32", "-r", str(rate), "-c", "1", "-"], ["-t", form, "-r", str(rate), "-"]
    commands = [[sox, "-R", *raw, *options.split(), *coded], [sox, "-R", *coded, *raw]]
    return _piped(samples, commands, f"{sox} cannot code {form}; give a full SoX, such as Debian's")
