"""WAV as Kaldi's programs take and give it: files, archive entries, and the wav.scp pipe that picks a channel."""

import io
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.io.audio.decoder import FULL_SCALE
from speakertools.io.audio.window import signals_deferred
from speakertools.io.kinds import RECORDING
from speakertools.io.tables.binary import read_exactly
from speakertools.io.tables.streams import is_command, open_output

_MEMORY_BYTES = 1 << 26
_PICK_FROM_COMMAND = re.compile(r"(.*\|) sid-wav --channel=([0-9]{1,4}) - \|")
_PICK_FROM_FILE = re.compile(r"""sid-wav --channel=([0-9]{1,4}) -- ([\w@%+=:,./-]+|(?:'[^']*'|"'")+) \|""", re.ASCII)


def read_archived_wav(stream: IO[bytes]) -> IO[bytes]:
    """One entry of an archive of WAV files, as Kaldi's wav-copy writes it."""
    head = read_exactly(stream, 8)
    if not head.startswith(b"RIFF"):
        raise InputError("this is not an archive of WAV files; for a list of files, write 'scp:wav.scp'")
    size = int.from_bytes(head[4:], "little")
    if size >= 1 << 31:
        raise InputError(f"it declares {size} bytes, past the limit of 2 GiB in an archive; list the file in a wav.scp")
    return io.BytesIO(head + read_exactly(stream, size))


def write_wav(name: Path | str, blocks: Iterable[Floats], rate: int, coding: str = "PCM_16") -> None:
    """Write one channel on the 16-bit scale. `coding` is a libsndfile subtype, such as ULAW."""
    import soundfile

    # Completed first, so that a pipe gets the true sizes, and nothing at all after an error.
    with tempfile.SpooledTemporaryFile(_MEMORY_BYTES) as encoded:
        with soundfile.SoundFile(encoded, "w", rate, 1, coding, format="WAV") as sound:
            for block in blocks:
                with signals_deferred():
                    sound.write(np.round(block).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16))
        encoded.seek(0)
        with open_output(name, [RECORDING]) as stream:
            shutil.copyfileobj(encoded, stream)


def channel_entry(entry: str, channel: int | None) -> str:
    """A wav.scp value that gives one channel of `entry`, to Kaldi too."""
    if channel is None:
        return entry
    if is_command(entry):
        return f"{entry.rstrip()} sid-wav --channel={channel} - |"
    return f"sid-wav --channel={channel} -- {shlex.quote(entry)} |"


def split_channel_entry(entry: str) -> tuple[str, int | None]:
    """The inverse of `channel_entry`. We pick the channel ourselves, which is faster, and can seek."""
    if match := _PICK_FROM_COMMAND.fullmatch(entry):
        return match[1], int(match[2])
    if match := _PICK_FROM_FILE.fullmatch(entry):
        return shlex.split(match[2])[0], int(match[1])
    return entry, None
