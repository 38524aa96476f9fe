"""Write what an archive holds, for all its people or for one."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from speakertools.archive.beside import is_beside
from speakertools.archive.index_page import write_index
from speakertools.archive.recordings import LABEL, all_paths, appearances_in, open_clip, short_names, turns_in
from speakertools.archive.store import Store
from speakertools.archive.words import paragraphs_in
from speakertools.arrays import Floats
from speakertools.errors import InputError, StreamError
from speakertools.io.audio.wav import write_wav
from speakertools.io.data.recordings import Clip
from speakertools.io.data.turns import Turn, audacity_line, merged_turns, rttm_line
from speakertools.io.names import distinct_keys, escaped
from speakertools.io.tables.table import Tally, progress
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.tsv import tsv_line
from speakertools.store.database import Recording, write_database
from speakertools.transcripts.page import write_timeline
from speakertools.transcripts.readable import READABLE_FORMS, srt_lines, vtt_lines

_SUFFIXES = {
    "rttm": ".rttm",
    "text": ".txt",
    "markdown": ".md",
    "srt": ".srt",
    "vtt": ".vtt",
    "audacity": ".labels.txt",
}
_JOINABLE = ("rttm", "text", "markdown")  # of which one file can hold several recordings
FORMATS = (*_SUFFIXES, "summary", "html", "audio", "speakers")
_UNSAFE_IN_A_FILE_NAME = re.compile(r'[/\\:*?"<>|%]|^[.-]')
_LONGEST_FILE_NAME = 200  # bytes. Most file systems allow 255.


def _file_name(text: str) -> str:
    safe = _UNSAFE_IN_A_FILE_NAME.sub(lambda match: f"%{ord(match[0]):02X}", escaped(text))
    if len(safe.encode()) > _LONGEST_FILE_NAME:
        safe = safe.encode()[: _LONGEST_FILE_NAME - 9].decode(errors="ignore") + "~" + _digest(text)[:8]
    return safe


def _digest(text: str) -> str:
    return hashlib.sha256(escaped(text).encode()).hexdigest()


@dataclass
class Export:
    store: Store
    voice: int | None
    only: list[int] | None  # recordings
    folder: Path | None
    tally: Tally

    @cached_property
    def _all_paths(self) -> dict[int, str]:
        return all_paths(self.store)

    @cached_property
    def _names(self) -> dict[int, str]:
        return short_names(self._all_paths)

    @cached_property
    def _paths(self) -> dict[int, str]:
        """Of the recordings that are asked for."""
        own = set(self.store.column("SELECT recording FROM appearances WHERE voice = ?", self.voice))
        return {
            recording: path
            for recording, path in self._all_paths.items()
            if (self.voice is None or recording in own) and (self.only is None or recording in self.only)
        }

    @cached_property
    def _keys(self) -> tuple[dict[str, str], dict[str, str]]:
        """Of recordings and of speakers, for RTTM."""
        return distinct_keys(self._names.values()), distinct_keys(self.store.column(f"SELECT {LABEL} FROM voices"))

    def _place(self, *parts: str) -> Path:
        if self.folder is None:
            raise InputError("this format needs a file for each recording or person; give their folder with --output")
        (path := self.folder.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
        return path

    def _lines(self, form: str, recording: int) -> Iterable[str]:
        if form in ("rttm", "audacity"):
            turns = turns_in(self.store, recording, self.voice)
            if form == "audacity":
                return map(audacity_line, turns)
            name, speakers = self._keys[0][self._names[recording]], self._keys[1]
            return (rttm_line(name, replace(turn, speaker=speakers[turn.speaker])) for turn in turns)
        paragraphs = paragraphs_in(self.store, recording, self.voice)
        paragraphs = [each for each in paragraphs if each.text] or paragraphs
        lines = {**READABLE_FORMS, "srt": srt_lines, "vtt": vtt_lines}[form]
        return lines(Path(self._paths[recording]).name, paragraphs)

    def _write_lines(self, form: str) -> None:
        recordings = list(self._paths)
        if form in ("srt", "vtt"):
            worded = set(self.store.column("SELECT DISTINCT recording FROM passages JOIN words ON passage = id"))
            if not (recordings := [each for each in recordings if each in worded]):
                raise InputError(
                    "there are no words to write; put a transcript beside each recording, and add it again"
                )
        if self.folder is None and (form in _JOINABLE or len(recordings) == 1):
            write_lines("-", (line for recording in recordings for line in self._lines(form, recording)))
            return
        for recording in progress(recordings, len(recordings), "recording"):
            path = self._place(_file_name(self._names[recording]) + _SUFFIXES[form])
            if path.exists() and is_beside(path, Path(self._paths[recording])):
                raise InputError(f"{path} lies beside its recording, and would be lost; give another --output")
            write_lines(path, self._lines(form, recording))

    def _talk_times(self) -> Iterator[tuple[int, int, str, float, int]]:
        """The recording, the voice, its label, its seconds and its number of turns."""
        for recording in self._paths:
            present = appearances_in(self.store, recording)
            for voice, label in {
                each.voice: each.label for each in present if self.voice in (None, each.voice)
            }.items():
                turns = merged_turns(turn for each in present if each.voice == voice for turn in each.turns())
                yield recording, voice, label, sum(turn.end - turn.start for turn in turns), len(turns)

    def _write_summary(self) -> None:
        rows = (
            [self._paths[recording], label, f"voice-{voice}", f"{seconds:.1f}", str(turns)]
            for recording, voice, label, seconds, turns in self._talk_times()
        )
        lines = map(tsv_line, [["file", "speaker", "voice", "seconds", "turns"], *rows])
        write_lines(self._place("summary.tsv") if self.folder else "-", lines)

    def _with_audio(self, write: Callable[[int, Clip], None]) -> list[int]:
        """The recordings that were written."""
        done = []
        for recording, path in progress(self._paths.items(), len(self._paths), "recording"):
            try:
                write(recording, open_clip(self.store, recording))
                done.append(recording)
            except StreamError:
                raise
            except InputError as error:
                self.tally.reject(path, error)
        return done

    def _write_pages(self) -> None:
        index = self._place("index.html")

        def page_of(recording: int) -> str:
            return f"recordings/{_file_name(self._names[recording])}.html"

        def write(recording: int, clip: Clip) -> None:
            turns, paragraphs = turns_in(self.store, recording), paragraphs_in(self.store, recording)
            write_timeline(
                self._place(page_of(recording)), clip, turns, self._names[recording], paragraphs, "../index.html"
            )

        pages = {
            recording: (self._names[recording], quote(page_of(recording))) for recording in self._with_audio(write)
        }
        times = (
            (pages[recording], label, seconds)
            for recording, _, label, seconds, _ in self._talk_times()
            if recording in pages
        )
        write_index(index, Path(self.store.path).name, list(pages.values()), list(times))

    def _write_audio(self) -> None:
        """A folder for each person, as sid-enroll takes them."""

        def speech(clip: Clip, turns: list[Turn]) -> Iterator[Floats]:
            rate = clip.audio.rate
            for turn in merged_turns(turns):
                channel = clip.channel if turn.channel is None else turn.channel
                start, stop = (min(round(time * rate), clip.audio.frames) for time in (turn.start, turn.end))
                yield from replace(clip, channel=channel, start=start, stop=stop).blocks(rate) if stop > start else ()

        def write(recording: int, clip: Clip) -> None:
            turns = turns_in(self.store, recording, self.voice)
            shared = clip.audio.single_channel(clip.channel, 0, None)  # which takes a pass over a file in stereo
            clip = replace(clip, channel="mix" if shared is None else shared)
            for speaker in dict.fromkeys(turn.speaker for turn in turns):
                path = self._place(_file_name(speaker), f"{_file_name(self._names[recording])}.wav")
                if self.store.value("SELECT 1 FROM files WHERE path = ?", os.fsencode(path.absolute())):
                    raise StreamError(f"{path} is a recording of the archive, and would be lost; give another --output")
                write_wav(path, speech(clip, [turn for turn in turns if turn.speaker == speaker]), clip.audio.rate)

        self._place()
        self._with_audio(write)

    def _write_speakers(self) -> None:
        """Each appearance of a named voice is a recording, which labels cut from a long one."""
        query = """SELECT recording, name, digest, turns, vector, quality FROM appearances
            JOIN voices ON voices.id = voice JOIN recordings ON recordings.id = recording
            WHERE name NOT NULL AND vector NOT NULL AND voice = coalesce(?, voice)"""
        if not (rows := [row[1:] for row in self.store.rows(query, self.voice) if row[0] in self._paths]):
            raise InputError("no voice here has a name; give some with 'sid-archive name'")
        recordings = [
            Recording(name, _digest(digest + turns.hex()), _digest(digest)) for name, digest, turns, *_ in rows
        ]
        database = self.store.system.with_more(self.store.embeddings([row[-2:] for row in rows]), recordings)
        write_database(self._place("speakers.h5"), database)

    def write(self, form: str) -> None:
        others = {
            "summary": self._write_summary,
            "html": self._write_pages,
            "audio": self._write_audio,
            "speakers": self._write_speakers,
        }
        if form not in FORMATS:
            raise InputError(f"there is no format {form}; give one of {', '.join(FORMATS)}")
        others[form]() if form in others else self._write_lines(form)
