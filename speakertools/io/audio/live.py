"""Audio from a pipe, decoded as it arrives."""

import logging
from collections.abc import Iterator
from itertools import groupby
from typing import IO, TYPE_CHECKING

from speakertools.arrays import Floats
from speakertools.errors import InputError, naming
from speakertools.io.audio.adapters import mixed, resampled
from speakertools.io.audio.clock import with_jumps
from speakertools.io.audio.decoder import Channel, damaged, require_rate
from speakertools.io.audio.decoding import SETTLING_PACKETS, gathered, silence, stamped
from speakertools.io.audio.demuxing import TIMESTAMPED, open_container, start_seconds
from speakertools.io.audio.tracks import alternative_tracks

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

log = logging.getLogger(__name__)
# FFmpeg would listen for 5 s before it starts, and a recorder cannot know the length that it declares.
_OPTIONS = {"probesize": "32768", "analyzeduration": "100000", "ignore_length": "1"}
_BLOCK_FRAMES = 2048
_PATIENCE_SECONDS = 0.5  # for which a jump in time must last. The sound after it waits that long.


def _warn(message: str) -> None:
    log.warning("standard input: %s", message)


def _own_track(container: "InputContainer") -> "AudioStream":
    tracks = list(container.streams.audio)
    others = alternative_tracks(tracks) if tracks else {}
    if len(own := [track for place, track in enumerate(tracks) if place not in others]) != 1:
        raise InputError(f"it has {len(own)} tracks of sound; send one")
    if others:
        _warn(f"its default sound track is used, and not: {', '.join(others.values())}")
    return own[0]


def _frames(container: "InputContainer") -> Iterator["AudioFrame"]:
    """A stream may be joined in the middle of a packet, and must not end at one that was damaged on the way."""
    import av

    has_warned = False
    for number, packet in enumerate(container.demux(_own_track(container))):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if number >= SETTLING_PACKETS and not has_warned:
                _warn("damaged sound is left out, so later times are early unless the stream has timestamps")
                has_warned = True


def _on_clock(frames: Iterator["AudioFrame"], start: float) -> Iterator["AudioFrame"]:
    ahead = 0.0  # seconds that are yet to be skipped
    for jump, frame in with_jumps((stamped(frame, start) for frame in frames), _PATIENCE_SECONDS, _warn):
        ahead -= jump.seconds if jump else 0
        while ahead < 0:  # a second at a time, so that a long pause needs no memory
            yield silence(frame, seconds := min(1.0, -ahead))
            ahead += seconds
        if ahead >= frame.samples / frame.rate:
            ahead -= frame.samples / frame.rate
        else:
            yield frame


def _decoded(stream: IO[bytes]) -> Iterator[tuple[int, Floats]]:
    import av

    has_sound = False
    with av.logging.Capture() as messages:  # which keeps FFmpeg's log from the terminal
        try:
            with open_container(stream, _OPTIONS) as container:
                frames = _frames(container)
                if container.format.name.startswith(TIMESTAMPED):
                    frames = _on_clock(frames, start_seconds(container))
                for block in gathered(frames, _BLOCK_FRAMES):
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

    def picked(block: Floats, channel: int) -> Floats:
        if channel >= block.shape[1]:
            raise InputError(f"it has {block.shape[1]} channel(s), counted from 0; give another --channel")
        return block[:, channel]

    with naming("standard input"):
        for own_rate, run in groupby(_decoded(stream), lambda pair: pair[0]):
            blocks = (block for _, block in run)
            mono = (picked(block, channel) for block in blocks) if isinstance(channel, int) else mixed(blocks, own_rate)
            yield from resampled(mono, require_rate(own_rate), rate)
