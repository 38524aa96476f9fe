"""Audio from a pipe, decoded as it arrives."""

from collections.abc import Iterator
from itertools import groupby
from typing import IO

from speakertools.arrays import Floats
from speakertools.errors import InputError, naming
from speakertools.io.audio.decoder import damaged, require_rate
from speakertools.io.audio.decoding import gathered
from speakertools.io.audio.demuxing import open_container
from speakertools.io.audio.file import Channel
from speakertools.io.audio.views import resampled

# FFmpeg would listen for 5 s before it starts, and a recorder cannot know the length that it declares.
_OPTIONS = {"probesize": "32768", "analyzeduration": "100000", "ignore_length": "1"}
_BLOCK_FRAMES = 2048


def _decoded(stream: IO[bytes]) -> Iterator[tuple[int, Floats]]:
    import av

    remedy = "send WAV, or any format that can be played without seeking"
    try:
        container = open_container(stream, _OPTIONS)
    except av.FFmpegError:
        raise InputError(f"it is no audio that can be read as it arrives; {remedy}") from None
    with container:
        if len(container.streams.audio) != 1:
            raise InputError(f"it has {len(container.streams.audio)} tracks of sound; send one")
        try:
            has_sound = False
            for block in gathered(container.decode(audio=0), _BLOCK_FRAMES):
                has_sound = True
                yield block
        except av.FFmpegError as error:
            raise damaged(str(error.strerror)) from None
        if not has_sound:
            raise InputError(f"no sound could be read from it; {remedy}")


def live_blocks(stream: IO[bytes], channel: Channel, rate: int) -> Iterator[Floats]:
    """As `AudioFile.blocks`, of a stream without a buffer. What is yet to come cannot be judged, so `auto` mixes."""

    def mono(block: Floats) -> Floats:
        if isinstance(channel, int) and channel >= block.shape[1]:
            raise InputError(f"it has {block.shape[1]} channel(s), counted from 0; give another --channel")
        return block[:, channel] if isinstance(channel, int) else block.mean(axis=1)

    with naming("standard input"):
        for own_rate, run in groupby(_decoded(stream), lambda pair: pair[0]):
            yield from resampled((mono(block) for _, block in run), require_rate(own_rate), rate)
