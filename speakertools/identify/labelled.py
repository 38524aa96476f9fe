"""Enrol from labelled stretches of long recordings. All that one person says alone in one of them is one recording."""

import hashlib
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError, naming, some
from speakertools.features.detection import RATE, runs_of
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.inputs import Inputs
from speakertools.io.data.recordings import MAX_OVERSHOOT_SECONDS, Clip
from speakertools.io.data.turns import ANY_RECORDING, Turn, read_labels, turns_for
from speakertools.io.names import as_key, escaped

log = logging.getLogger(__name__)
# What diarizers call a voice before anyone has named it. In the next recording it would be someone else.
_PLACEHOLDER = re.compile(r"unknown|no-speech|(unknown|speaker|spk)[-_ ]?\d+", re.IGNORECASE)
_TICKS_PER_SECOND = 100
_KNOWN_BY_SECONDS = 30  # with its length, this much of a recording's start tells it from others


@dataclass(frozen=True)
class Stretches:
    speaker: str
    clips: list[Clip]
    origin: str  # a digest of the whole recording

    def blocks(self, rate: int) -> Iterator[Floats]:
        return (block for clip in self.clips for block in clip.blocks(rate))


def require_within(clip: Clip, turns: list[Turn], labels: Path | str) -> None:
    if (end := max(turn.end for turn in turns)) > clip.seconds + MAX_OVERSHOOT_SECONDS:
        raise InputError(
            f"{labels} goes on to {end:g} s, and the audio ends at {clip.seconds:g} s; give its own labels"
        )


def _of_channel(clip: Clip, turns: list[Turn]) -> Iterator[tuple[str, Clip]]:
    ticks = int(clip.seconds * _TICKS_PER_SECOND)

    def marks(own: list[Turn]) -> Floats:
        speaking = np.zeros(ticks, np.int32)
        for turn in own:
            speaking[round(turn.start * _TICKS_PER_SECOND) : round(turn.end * _TICKS_PER_SECOND)] += 1
        return speaking  # type: ignore[return-value]

    everyone = marks(turns)
    for name in dict.fromkeys(turn.speaker for turn in turns):
        own = marks([turn for turn in turns if turn.speaker == name])
        for start, stop in (runs_of((own > 0) & (own == everyone)) * clip.audio.rate // _TICKS_PER_SECOND).tolist():
            yield name, replace(clip, start=start, stop=stop)


def _stretches(clip: Clip, turns: list[Turn]) -> Iterator[Stretches]:
    channels = {turn.channel for turn in turns}
    if len(channels) > 1 and None not in channels and clip.audio.single_channel(clip.channel, 0, None) is None:
        sides = [
            (replace(clip, channel=each or 0), [turn for turn in turns if turn.channel == each]) for each in channels
        ]
    else:
        sides = [(replace(clip, channel=clip.audio.chosen_channel(clip.channel, 0, None)), turns)]
    start = replace(clip, channel="mix").samples(RATE, _KNOWN_BY_SECONDS)
    origin = hashlib.sha256(start.tobytes() + str(clip.audio.frames).encode()).hexdigest()
    clips: dict[str, list[Clip]] = {turn.speaker: [] for turn in turns}
    for name, part in (pair for side in sides for pair in _of_channel(*side)):
        clips[name].append(part)
    return (Stretches(name, own, origin) for name, own in clips.items() if not _PLACEHOLDER.fullmatch(name))


def labelled_stretches(source: Path | str, labels: Path | str, channel: Channel) -> dict[str, Stretches]:
    """Under keys that messages can show. `source` is a file, a folder or a table of audio."""
    turns, inputs = read_labels(labels), Inputs([str(source)], None, channel, False)
    if ANY_RECORDING in turns and len(inputs.files) != 1:
        raise InputError(f"{labels} names no recording, so it serves one file; give that file, or use RTTM")
    names = {turn.speaker for own in turns.values() for turn in own}
    if (unnamed := sorted(filter(_PLACEHOLDER.fullmatch, names))) and len(unnamed) == len(names):
        raise InputError(f"{labels} holds only {some(unnamed)}, which are no names; put people's names in their place")
    if unnamed:
        log.info("not enrolled, since they have no names: %s", some(unnamed, 20))
    ids = inputs.short_names()

    def cut(key: str, clip: Clip) -> list[Stretches]:
        own = turns_for(as_key(escaped(ids.get(key, key))), turns, labels)
        require_within(clip, own, labels)
        with naming(key):
            return list(_stretches(clip, own))

    return {f"'{each.speaker}' in {key}": each for key, own in inputs.map(cut, 1) for each in own}
