"""An archive's recordings, with their files and the turns of each voice that appears in them."""

import hashlib
import os
from collections import Counter
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import cast

import numpy as np

from speakertools.archive.store import Store, blobs_of
from speakertools.diarization.voices import Voice
from speakertools.errors import InputError, some
from speakertools.io.audio.file import AudioFile
from speakertools.io.data.recordings import Clip
from speakertools.io.data.turns import Turn
from speakertools.io.files import open_file
from speakertools.io.names import composed
from speakertools.vad.speech import FRAMES_PER_SECOND

# In SQL, of a row of `voices`: its name or, without one, its id.
LABEL = "coalesce(voices.name, 'voice-' || voices.id)"


@dataclass(frozen=True)
class Appearance:
    """One voice in one recording."""

    id: int
    voice: int
    label: str
    heard: Voice  # without its embedding

    def turns(self, speaker: str | None = None) -> list[Turn]:
        times = (self.heard.turns / FRAMES_PER_SECOND).tolist()
        return [Turn(speaker or self.label, start, end, None, self.heard.channel) for start, end in times]


def as_stored(path: Path | str) -> bytes:
    """As bytes, since a file's name need not be UTF-8."""
    return os.fsencode(os.path.abspath(path))


def stamp_of(path: Path | str) -> str:
    """It changes whenever the file does. A copy that keeps its times still has another time of its last change."""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def checksum_of(path: Path | str) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(cast("BufferedReader", file), "sha256").hexdigest()


@dataclass(frozen=True)
class File:
    path: Path
    stamp: str  # from before it was read
    checksum: str

    def is_unchanged(self) -> bool:
        return self.path.is_file() and (stamp_of(self.path) == self.stamp or checksum_of(self.path) == self.checksum)


def all_paths(store: Store) -> dict[int, str]:
    """By recording, in the order of the paths. Of several copies, it is the one that was added first."""
    first = "SELECT path FROM files WHERE recording = recordings.id ORDER BY files.rowid LIMIT 1"
    rows = store.rows(f"SELECT id, ({first}) AS path FROM recordings ORDER BY path")
    return {recording: os.fsdecode(path) for recording, path in rows}


def short_names(paths: dict[int, str]) -> dict[int, str]:
    """Each file's name without folder and extension, and with its recording's number where two would share it."""
    stems = {recording: composed(Path(path).stem) for recording, path in paths.items()}
    uses = Counter(stem.casefold() for stem in stems.values())
    return {each: stem if uses[stem.casefold()] == 1 else f"{stem}~{each}" for each, stem in stems.items()}


def matching_recordings(store: Store, given: Path | str) -> list[int]:
    """By a path, or by the name of a file with or without its extension. The file itself may be gone."""
    if exact := store.column("SELECT recording FROM files WHERE path = ?", as_stored(given)):
        return exact
    if os.path.isfile(given):
        return store.column("SELECT DISTINCT recording FROM files WHERE checksum = ?", checksum_of(given))
    paths, wanted = all_paths(store), composed(os.fspath(given))
    names = short_names(paths)
    return [
        each
        for each, path in paths.items()
        if wanted in (names[each], *map(composed, (Path(path).name, Path(path).stem)))
    ]


def recording_of(store: Store, given: Path | str) -> int:
    if not (found := matching_recordings(store, given)):
        raise InputError(f"{store.path} has no recording {given}; see 'sid-archive recordings'")
    if len(found) > 1:
        paths = all_paths(store)
        raise InputError(f"{given} may be any of {some([paths[each] for each in found])}; give its whole path")
    return found[0]


def files_of(store: Store, recording: int) -> list[File]:
    rows = store.rows("SELECT path, stamp, checksum FROM files WHERE recording = ? ORDER BY rowid", recording)
    return [File(Path(os.fsdecode(path)), stamp, checksum) for path, stamp, checksum in rows]


def open_clip(store: Store, recording: int) -> Clip:
    """The archive holds no audio, so one of the recording's files must still be as it was."""
    files = files_of(store, recording)
    if file := next(filter(File.is_unchanged, files), None):
        return Clip(AudioFile(file.path), store.value("SELECT channel FROM recordings WHERE id = ?", recording))
    raise InputError(f"{files[0].path} has moved or changed; run 'sid-archive add' on its present place")


def add_appearance(store: Store, recording: int, voice: int, heard: Voice) -> int:
    turns = heard.turns.astype("<i4").tobytes()
    values = recording, voice, heard.seconds, heard.channel, turns, *blobs_of(heard.embedding)
    return store.run("INSERT INTO appearances VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *values)


def appearances_in(store: Store, recording: int) -> list[Appearance]:
    query = f"""SELECT appearances.id, voice, {LABEL}, channel, turns FROM appearances JOIN voices ON voices.id = voice
        WHERE recording = ? ORDER BY appearances.id"""
    return [
        Appearance(number, voice, label, Voice(channel, spans := np.frombuffer(turns, "<i4").reshape(-1, 2), spans))
        for number, voice, label, channel, turns in store.rows(query, recording)
    ]


def turns_in(store: Store, recording: int, voice: int | None = None) -> list[Turn]:
    """Of everyone, or of one voice."""
    own = (each for each in appearances_in(store, recording) if voice in (None, each.voice))
    return sorted((turn for each in own for turn in each.turns()), key=lambda turn: turn.start)
