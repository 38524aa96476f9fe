"""Tables of audio: wav.scp or an archive of WAV files, cut by an optional segments file."""

from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError, StreamError
from speakertools.io.audio.decoder import Channel
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.wav import read_archived_wav
from speakertools.io.tables.readers import archive_entries
from speakertools.io.tables.specifiers import parse_read
from speakertools.io.tables.table import Table, Tally, progress
from speakertools.io.tables.text import Map, Report, fail, parse_float, read_entries, read_lists

STDIN = "-"
MAX_OVERSHOOT_SECONDS = 0.5  # as Kaldi's extract-segments: durations are often rounded up


@dataclass(frozen=True)
class Segment:
    recording: str
    start: float = 0.0
    end: float = -1.0  # seconds; -1 is the recording's end
    channel: int | None = None

    def fields(self) -> list[str]:
        times = [np.format_float_positional(time, trim="-") for time in (self.start, self.end)]
        return [self.recording, *times, *([] if self.channel is None else [str(self.channel)])]


def read_segments(name: Path | str, report: Report = fail) -> Map[Segment]:
    segments: Map[Segment] = Map(name)
    for key, fields in read_lists(name, report=report).items():
        place = f"{name}: key {key}"
        try:
            if len(fields) < 3 or fields[3:] not in ([], *([str(channel)] for channel in range(64))):
                raise InputError(f"{place}: write 'utterance recording start end' and an optional channel from 0")
            start, end = (parse_float(field, place) for field in fields[1:3])
            if start < 0 or (end <= start and end != -1):
                raise InputError(f"{place}: {start} to {end} is no span; start at 0 or later, and end later or at -1")
            segments[key] = Segment(fields[0], start, end, int(fields[3]) if fields[3:] else None)
        except InputError as error:
            report(str(error))
    return segments


@dataclass(frozen=True)
class Clip:
    """One channel of a stretch of a recording."""

    audio: AudioFile
    channel: Channel = "auto"
    start: int = 0
    stop: int | None = None
    segment: Segment | None = None  # the line of a segments file that it was cut by

    @property
    def name(self) -> str:
        """For messages."""
        return self.audio.name + (f", from {self.segment.start:g} s" if self.segment else "")

    @property
    def seconds(self) -> float:
        return ((self.audio.frames if self.stop is None else self.stop) - self.start) / self.audio.rate

    @property
    def playing_seconds(self) -> float:
        """As `seconds`, but of a whole video, whose picture may go on after its sound."""
        return max(self.seconds, 0 if self.segment else self.audio.sound.picture_seconds)

    def blocks(self, rate: int) -> Iterator[Floats]:
        return self.audio.blocks(self.channel, rate, self.start, self.stop)

    def gapless_blocks(self, rate: int) -> Iterator[Floats]:
        """For work that needs no times. A whole recording then comes without the silence of a late start or a pause."""
        if self.start or (self.stop is not None and self.stop < self.audio.frames):
            return self.blocks(rate)
        return self.audio.blocks(self.channel, rate, on_clock=False)

    def samples(self, rate: int, max_seconds: float | None = None) -> Floats:
        clip = self
        if max_seconds is not None and max_seconds < self.seconds:
            clip = replace(self, stop=self.start + round(max_seconds * self.audio.rate))
        return np.concatenate([np.zeros(0, np.float32), *clip.blocks(rate)])


def cut_clip(audio: AudioFile, segment: Segment, channel: Channel = "auto") -> Clip:
    duration = audio.frames / audio.rate
    if segment.start >= duration or segment.end > duration + MAX_OVERSHOOT_SECONDS:
        span = f"{segment.start:g} to {segment.end:g} s"
        raise InputError(f"the segment {span} lies outside the {duration:g} s of {audio.name}; correct the segments")
    stop = audio.frames if segment.end == -1 else min(audio.frames, round(segment.end * audio.rate))
    start = round(segment.start * audio.rate)
    return Clip(audio, channel if segment.channel is None else segment.channel, start, stop, segment)


def clips_of(wav: Map[str], segments: Map[Segment] | None, tally: Tally, channel: Channel = "auto") -> Table[Clip]:
    if segments is None:
        return Table(wav.items(), tally, len(wav)).map(lambda _, entry: Clip(AudioFile(entry), channel))
    open_recording = lru_cache(maxsize=4)(AudioFile)
    return Table(segments.items(), tally, len(segments)).map(
        lambda _, segment: cut_clip(open_recording(wav[segment.recording]), segment, channel)
    )


def clip_of_file(file: str, channel: Channel) -> Clip:
    """A name is never run."""
    return Clip(AudioFile(file if file == STDIN else Path(file)), channel)


def table_of_files(files: Collection[str], tally: Tally) -> Table[str]:
    """Each is its own key."""
    return Table(((file, file) for file in files), tally, len(files))


def clips_of_files(files: Collection[str], tally: Tally, channel: Channel) -> Table[Clip]:
    return table_of_files(files, tally).map(lambda _, file: clip_of_file(file, channel))


def audio_problems(wav: Map[str], segments: Map[Segment] | None) -> Iterator[tuple[str, InputError | None]]:
    """Decode every utterance, and give what is wrong with it."""
    open_recording = lru_cache(maxsize=4)(AudioFile)
    for key in progress(segments or wav):
        segment = segments[key] if segments else Segment(key)
        try:
            audio = open_recording(wav[segment.recording])
            clip = cut_clip(audio, segment, "mix") if segments else Clip(audio, "mix")
            for _ in clip.blocks(clip.audio.rate):
                pass
            if not clip.seconds:
                raise InputError(f"{audio.name} holds no samples; remove it")
            yield key, None
        except InputError as error:
            yield key, error


def read_clips(
    rspecifier: str, segments: str | None = None, channel: Channel = "auto", only: Container[str] | None = None
) -> Table[Clip]:
    """`only` spares opening the recordings with other keys."""
    specifier = parse_read(rspecifier)
    tally = Tally(rspecifier, specifier.permissive)
    if specifier.is_script:
        entries = read_entries(rspecifier)
        entries = entries if only is None else Map(rspecifier, (item for item in entries.items() if item[0] in only))
        return clips_of(entries, read_segments(segments) if segments else None, tally, channel)
    if segments:
        raise StreamError(f"{rspecifier}: segments need to find their recordings; give the audio as 'scp:wav.scp'")
    files = Table(archive_entries(specifier.source, read_archived_wav, tally), tally)
    return (files if only is None else files.only(only)).map(lambda _, file: Clip(AudioFile(file), channel))
