"""Audio from a pipe, decoded as it arrives."""

import logging
from collections.abc import Iterator
from itertools import groupby
from typing import IO, TYPE_CHECKING

from speakertools.arrays import Floats
from speakertools.errors import InputError, naming
from speakertools.io.audio.decoder import Channel, damaged, require_rate
from speakertools.io.audio.decoding import SETTLING_PACKETS, gathered
from speakertools.io.audio.demuxing import open_container
from speakertools.io.audio.views import resampled

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer

log = logging.getLogger(__name__)
# FFmpeg would listen for 5 s before it starts, and a recorder cannot know the length that it declares.
_OPTIONS = {"probesize": "32768", "analyzeduration": "100000", "ignore_length": "1"}
_BLOCK_FRAMES = 2048


def _frames(container: "InputContainer") -> Iterator["AudioFrame"]:
    """A stream may be joined in the middle of a packet, and must not end at one that was damaged on the way."""
    import av

    has_warned = False
    for number, packet in enumerate(container.demux(container.streams.audio[0])):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if number >= SETTLING_PACKETS and not has_warned:
                log.warning("standard input: damaged sound is left out, so later times are early by its length")
                has_warned = True


def _decoded(stream: IO[bytes]) -> Iterator[tuple[int, Floats]]:
    import av

    has_sound = False
    with av.logging.Capture() as messages:  # which keeps FFmpeg's log from the terminal
        try:
            with open_container(stream, _OPTIONS) as container:
                if len(container.streams.audio) != 1:
                    raise InputError(f"it has {len(container.streams.audio)} tracks of sound; send one")
                for block in gathered(_frames(container), _BLOCK_FRAMES):
                    has_sound = True
                    messages.clear()
                    yield block
        except av.FFmpegError as error:
            if has_sound:
                raise damaged(str(error.strerror)) from None
    if not has_sound:
        raise InputError("no sound can be read from it as it arrives; send WAV, or any format that needs no seeking")


def live_blocks(stream: IO[bytes], channel: Channel, rate: int) -> Iterator[Floats]:
    """As `AudioFile.blocks`, of a stream without a buffer. What is yet to come cannot be judged, so `auto` mixes."""

    def mono(block: Floats) -> Floats:
        if isinstance(channel, int) and channel >= block.shape[1]:
            raise InputError(f"it has {block.shape[1]} channel(s), counted from 0; give another --channel")
        return block[:, channel] if isinstance(channel, int) else block.mean(axis=1)

    with naming("standard input"):
        for own_rate, run in groupby(_decoded(stream), lambda pair: pair[0]):
            yield from resampled((mono(block) for _, block in run), require_rate(own_rate), rate)
