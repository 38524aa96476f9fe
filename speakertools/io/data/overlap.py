"""Find audio that two data directories share, under any name and in any lossless format."""

import hashlib
import math
import os
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from speakertools.errors import InputError
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.wav import split_channel_entry
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.entries import files_named_in
from speakertools.io.tables.streams import is_command
from speakertools.io.tables.table import progress

_HEAD_FRAMES = 8192  # compared first, so that only likely copies are decoded whole
Source = tuple[str, int]  # a wav.scp entry, and one of its channels


def _digests(entry: str, stop: int | None) -> dict[Source, bytes]:
    """Of each channel's samples. Audio that cannot be read has none: the step that uses it will name it."""
    with suppress(InputError):
        audio = AudioFile(entry, warn=False)
        digests, sounds = [hashlib.sha256() for _ in range(audio.channels)], np.zeros(audio.channels, bool)
        for block in audio.sound.stored.blocks(0, stop):
            sounds |= (block != block[0]).any(axis=0)
            for digest, samples in zip(digests, block.T, strict=True):
                digest.update((samples + 0).tobytes())  # which turns -0 into 0
        # Recordings may well start alike, but two that are silent throughout are not copies for that.
        return {(entry, channel): each.digest() for channel, each in enumerate(digests) if stop or sounds[channel]}
    return {}


def _copies(first: set[str], second: set[str]) -> dict[Source, bytes]:
    """Digests of the sources that may be on both sides.

    Running every command would cost as much as the features do. So one is run only if it names a file of the same
    size as one on the other side.
    """
    sizes = {entry: {status.st_size for status in files_named_in(entry)} for entry in first | second}
    heads = []
    for own, other in ((first, second), (second, first)):
        other_sizes = {size for entry in other for size in sizes[entry]}
        entries = [entry for entry in own if not is_command(entry) or sizes[entry] & other_sizes]
        heads.append(
            {source: head for each in progress(entries) for source, head in _digests(each, _HEAD_FRAMES).items()}
        )
    common = set(heads[0].values()) & set(heads[1].values())
    likely = {entry for side in heads for (entry, _), head in side.items() if head in common}
    return {source: digest for entry in likely for source, digest in _digests(entry, None).items()}


def require_separate_audio(first: DataDir, second: DataDir) -> None:
    sides = [{key: split_channel_entry(entry) for key, entry in data.wav.items()} for data in (first, second)]
    digests: dict[str, dict[int, bytes]] = {}
    for (entry, number), digest in _copies(*({entry for entry, _ in side.values()} for side in sides)).items():
        digests.setdefault(entry, {})[number] = digest

    def spans(side: int) -> Iterator[tuple[str | bytes, int | None, float, float, str]]:
        """Each utterance under its file's name and channel, and again under the digest of each channel that it uses."""
        data = (first, second)[side]
        for utterance in data.utt2spk if data.wav else ():
            segment = data.segment(utterance)
            entry, picked = sides[side][segment.recording]
            channel = segment.channel if picked is None else picked
            span = (segment.start, math.inf if segment.end == -1 else segment.end, f"{utterance} ({entry})")
            yield (entry if is_command(entry) else os.path.realpath(entry), channel, *span)
            for number, digest in digests.get(entry, {}).items():
                if channel in (None, number):
                    yield (digest, None, *span)

    used: dict[str | bytes, list[tuple[int | None, float, float, str]]] = {}
    for source, channel, start, end, name in spans(0):
        used.setdefault(source, []).append((channel, start, end, name))
    for source, channel, start, end, name in spans(1):
        for other_channel, other_start, other_end, other in used.get(source, []):
            same_channel = channel == other_channel or None in (channel, other_channel)
            if same_channel and start < other_end and other_start < end:
                raise InputError(f"{name} and {other} share audio but must be apart; remove one")
