"""The transcript that lies beside a recording."""

import logging
import os
from pathlib import Path

import numpy as np

from speakertools.archive.recordings import as_stored, checksum_of, stamp_of, turns_in
from speakertools.archive.store import Store
from speakertools.archive.words import write_passages
from speakertools.errors import InputError
from speakertools.io.data.turns import Turn
from speakertools.io.names import composed
from speakertools.transcripts.passages import Word
from speakertools.transcripts.transcript import Transcript

log = logging.getLogger(__name__)
_SUFFIXES = (".json", ".vtt", ".srt")  # the first that is there is taken. JSON may have a time for each word.


class Neighbours:
    """Lists each folder once."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[tuple[str, str], Path]] = {}

    def transcripts_of(self, recording: Path) -> list[Path]:
        """For talk.m4a, those are talk.srt and talk.m4a.srt."""
        if (folder := recording.parent) not in self._folders:
            files = (folder / name for name in os.listdir(folder) if name.lower().endswith(_SUFFIXES))
            self._folders[folder] = {
                (composed(file.stem), file.suffix.lower()): file for file in files if file.is_file()
            }
        wanted = ((composed(stem), suffix) for suffix in _SUFFIXES for stem in (recording.name, recording.stem))
        return [file for key in wanted if (file := self._folders[folder].get(key))]


def is_beside(file: Path, recording: Path) -> bool:
    return file.resolve().parent == recording.resolve().parent and file.stem in (recording.stem, recording.name)


def stamp_of_all(transcripts: list[Path]) -> str:
    return " ".join(f"{file.suffix} {stamp_of(file)}" for file in transcripts)


def _first_readable(transcripts: list[Path]) -> Transcript | None:
    """Other programs also leave JSON beside a recording, so only subtitles that cannot be read are an error."""
    for file in transcripts:
        try:
            return Transcript(file)
        except InputError as error:
            if file.suffix.lower() != ".json":
                raise
            log.warning("passed over as no transcript: %s", error)
    return None


def _within(words: list[Word], turns: list[Turn]) -> list[Word]:
    """Where a person was removed, only the words that lie mostly in the others' turns are kept."""
    starts, ends = np.array([(turn.start, turn.end) for turn in turns]).reshape(-1, 2).T

    def is_kept(word: Word) -> bool:
        shared = np.minimum(ends, word.end) - np.maximum(starts, word.start)
        return bool((shared >= 0).any() and 2 * shared.clip(0).sum() >= word.end - word.start)

    return list(filter(is_kept, words))


def take_transcript(store: Store, file: Path, transcripts: list[Path]) -> bool:
    """Within a transaction. It says whether there were new words. Without a transcript, earlier words stay."""
    stamp, checksum = stamp_of_all(transcripts), " ".join(map(checksum_of, transcripts))
    query = "SELECT id, seconds, is_redacted, transcript_checksum FROM recordings JOIN files ON recording = id"
    if not (rows := store.rows(f"{query} WHERE path = ?", as_stored(file))):  # another writer has removed it
        return False
    recording, seconds, is_redacted, known_checksum = rows[0]
    if transcript := None if checksum == known_checksum else _first_readable(transcripts):
        transcript.require_within(seconds)
        turns = turns_in(store, recording)
        write_passages(
            store, recording, _within(transcript.words(None), turns) if is_redacted else transcript.words(turns)
        )
    store.run("UPDATE recordings SET transcript_checksum = ? WHERE id = ?", checksum, recording)
    store.run("UPDATE files SET transcript_stamp = ? WHERE path = ?", stamp, as_stored(file))
    return transcript is not None
