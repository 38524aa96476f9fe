"""Pass samples through a lossy codec and back, or through one of FFmpeg's filters."""

import io
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.io.audio.coding import Codec, as_frame, encoded
from speakertools.io.audio.decoder import FULL_SCALE
from speakertools.io.audio.file import AudioFile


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
    from av.filter import Graph

    graph = Graph()
    graph.threads = 1
    source = graph.add_abuffer(sample_rate=rate, format="fltp", layout="mono")
    chosen = graph.add(name, ":".join(f"{key}={value}" for key, value in options.items()))
    graph.link_nodes(source, chosen, graph.add("aformat", "fltp"), graph.add("abuffersink")).configure()
    graph.push(as_frame(np.pad(samples, (0, rate)), rate))  # some filters keep their last block to themselves
    graph.push(None)
    blocks = []
    with suppress(av.EOFError):
        while isinstance(block := graph.pull(), av.AudioFrame):
            blocks.append(block.to_ndarray()[0])
    return np.resize(np.concatenate(blocks) * FULL_SCALE, len(samples))


@dataclass(frozen=True)
class ProgramCodec:
    """A speech codec that PyAV's library lacks, and that a program has."""

    maker: str  # FFmpeg or SoX
    rate: int  # Hz
    form: str
    options: str

    def _commands(self) -> tuple[str, str]:
        """To code, and to decode. `-R` makes SoX's dither the same in every run."""
        if self.maker == "SoX":
            raw, coded = f"-t f32 -r {self.rate} -c 1 -", f"-t {self.form} -r {self.rate} -"
            return f"-R {raw} {self.options} {coded}", f"-R {coded} {raw}"
        raw, quiet = f"-f f32le -ar {self.rate}", "-nostdin -v error"
        return f"{quiet} {raw} -i - {self.options} -f {self.form} -", f"{quiet} -f {self.form} -i - {raw} -"

    def __call__(self, samples: Floats, program: str) -> Floats:
        """As many samples."""
        data = np.asarray(samples / FULL_SCALE, "<f4").tobytes()
        for arguments in self._commands():
            try:
                data = subprocess.run([program, *arguments.split()], input=data, capture_output=True, check=True).stdout
            except (OSError, subprocess.CalledProcessError):
                remedy = f"give a full {self.maker}, such as Debian's"
                raise InputError(f"{program} cannot code {self.form} with '{self.options}'; {remedy}") from None
        return np.resize(np.frombuffer(data, "<f4") * FULL_SCALE, len(samples))
