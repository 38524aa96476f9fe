"""What every decoder gives, and the errors that all of them raise."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.errors import InputError

FULL_SCALE = 32768  # samples are on the 16-bit scale, as in Kaldi
RATES = range(1000, 768_001)  # Hz
BLOCK_FRAMES = 1 << 18  # 16 s at 16 kHz: enough to hide Python's cost per block
_BLOCK_VALUES = 1 << 21  # 8 MB of float32, which bounds a block of many channels
MAX_LOST_SECONDS = 0.25  # of a lossy recording. Less is a click, such as splices and broadcasts leave.
_LARGEST_FLOAT_SAMPLE = 1e6  # times full scale; past it, squares of sums overflow float32
Channel = int | Literal["auto", "mix"]
Warn = Callable[[str], None]  # takes what may be wrong about a file that can be read


class Decoder(Protocol):
    """A recording's samples. A frame is one sample of every channel. Several threads may read at once."""

    @property
    def rate(self) -> int: ...

    @property
    def channels(self) -> int: ...

    @property
    def frames(self) -> int:
        """The true length, whatever the file declares."""

    def blocks(self, start: int, stop: int | None) -> Iterator[Floats]:
        """Float32 (frames, channels), up to `stop` or the end, whichever is first."""


@dataclass(frozen=True)
class Sound:
    """All the channels of a file, read in two ways."""

    stored: Decoder  # its samples end to end, by which a recording is known
    played: Decoder  # the same on the clock that a player shows, which all times refer to
    alternatives: dict[int, str] = field(default_factory=dict)  # channels of a dubbing or the like, and what each is
    picture_seconds: float = 0.0  # the length of a video, whose sound may end earlier


class NotAudioError(InputError):
    """The file is no recording at all, as opposed to a damaged one."""


def truncated(detail: str) -> InputError:
    return InputError(f"the audio is truncated ({detail}); copy or export it again")


def damaged(detail: str) -> InputError:
    return InputError(f"the audio is damaged or truncated ({detail}); copy or export it again")


def block_frames(channels: int) -> int:
    return min(BLOCK_FRAMES, _BLOCK_VALUES // channels)


def require_rate(rate: int) -> int:
    if rate not in RATES:
        raise InputError(f"its rate of {rate} Hz is outside {RATES[0]} to {RATES[-1]}; resample it")
    return rate


def require_sane(block: Floats) -> None:
    """For float samples at a full scale of 1."""
    if block.size and not float(max(block.max(), -block.min())) < _LARGEST_FLOAT_SAMPLE:
        raise InputError("it holds NaN, infinite or huge samples; export it again")


def on_16_bit_scale(values: Array) -> Floats:
    """Float32, from floats at a full scale of 1 or from integers at that of their type."""
    if values.dtype.kind == "f":
        require_sane(values)
        return values.astype(np.float32) * np.float32(FULL_SCALE)
    half_range = 1 << (8 * values.itemsize - 1)
    return (values.astype(np.float32) - half_range * (values.dtype.kind == "u")) * np.float32(FULL_SCALE / half_range)


def trimmed(blocks: Iterable[Floats], position: int, start: int, stop: int | None) -> Iterator[Floats]:
    """The frames from `start` to `stop` of blocks that begin at frame `position`. No block after them is read."""
    for block in blocks:
        wanted = block[max(0, start - position) : None if stop is None else max(0, stop - position)]
        if len(wanted):
            yield wanted
        position += len(block)
        if stop is not None and position >= stop:
            return
