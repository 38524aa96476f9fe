"""The jobs of sid-archive, for Python."""

import os
from collections.abc import Iterable
from pathlib import Path

from speakertools.archive import correcting, search
from speakertools.archive.adding import Added, Adding, encoder_for, listed_files
from speakertools.archive.exporting import Export
from speakertools.archive.merging import merge_archive
from speakertools.archive.recordings import all_paths, recording_of
from speakertools.archive.removing import remove
from speakertools.archive.store import open_store
from speakertools.archive.voices import (
    VoiceSummary,
    give_name,
    merge_voices,
    split_voice,
    summaries,
    voice_of,
)
from speakertools.archive.words import as_query
from speakertools.encoders.onnx import is_same_network
from speakertools.errors import InputError
from speakertools.identify.audio import Audio, as_clip
from speakertools.identify.enrolment import new_database
from speakertools.identify.parts import Name
from speakertools.identify.speakers import Speakers
from speakertools.io.atomic import transaction
from speakertools.io.audio.decoder import Channel
from speakertools.io.tables.table import Tally
from speakertools.store.database import Database, read_database

Paths = Path | str | Iterable[Path | str]


def _as_list(given: Paths) -> list[Path | str]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _new_system(speakers: Name, encoder: Name) -> Database:
    system = read_database(speakers) if speakers else new_database(encoder, None, None)[0]
    if not system.backend.is_calibrated:
        remedy = "give --speakers, with a database that was enrolled with a --backend from sid-backend-train"
        raise InputError(f"{system.encoder.name} has no trained back end, so it cannot link voices; {remedy}")
    return system


class Archive:
    """One file that knows who speaks when in many recordings, and what they say. It holds no audio.

    Its methods have these parameters in common, and raise `speakertools.errors.InputError` for what cannot be used.

    voice: a name, or an id such as "voice-3".
    recording: the path of a file that was added, or its name if no other has it.
    """

    def __init__(self, path: Path | str, *, encoder: Path | str | None = None) -> None:
        """Nothing is opened yet.

        path: the file, which `add` or `merge` makes if it is not there.
        encoder: of a new archive, as for `enroll`. Later it only says where an ONNX file has moved to.
        """
        self.path, self._encoder = path, encoder

    def add(
        self,
        sources: Paths,
        *,
        speakers: Path | str | None = None,
        channel: Channel = "auto",
        dry_run: bool = False,
        threads: int = 1,
    ) -> Added:
        """Hear the recordings that are new, and take the transcripts that are new. A bad file stops no other.

        sources: files and folders.
        speakers: a speaker database, whose names go to the voices that have none. A new archive takes its encoder.
        channel: as for `diarize`.
        dry_run: only find the files that would be heard.
        threads: how many recordings are heard at once. It does not change the result.
        """
        added, enrolled = Added(), Speakers.open(speakers, encoder=self._encoder) if speakers else None
        if enrolled:
            enrolled.require_calibration()
        if not (files := listed_files(_as_list(sources), added)) or (dry_run and not os.path.exists(self.path)):
            added.new = files
            return added
        with open_store(self.path, None if dry_run else lambda: _new_system(speakers, self._encoder)) as store:
            if self._encoder:
                encoder_for(store, self._encoder)
            if enrolled and not is_same_network(enrolled.encoder.probe, store.system.encoder.probe):
                remedy = f"enrol them into a new database with --encoder={store.system.encoder.name}"
                raise InputError(f"{speakers} has another encoder than {self.path}; {remedy}")
            Adding(store, enrolled, self._encoder, channel, threads, added).add(files, dry_run)
        return added

    def voices(self) -> list[VoiceSummary]:
        """Those in the most recordings first."""
        with open_store(self.path) as store:
            return summaries(store)

    def recordings(self) -> list[tuple[str, float, int, bool, bool]]:
        """Each one's file, seconds and number of voices, whether it has words, and whether it was corrected."""
        query = """SELECT id, seconds, (SELECT count(DISTINCT voice) FROM appearances WHERE recording = recordings.id),
            EXISTS (SELECT 1 FROM passages JOIN words ON passage = passages.id WHERE recording = recordings.id),
            is_corrected FROM recordings"""
        with open_store(self.path) as store, store.transaction(is_writing=False):
            paths = all_paths(store)
            return sorted((paths[row[0]], row[1], row[2], bool(row[3]), bool(row[4])) for row in store.rows(query))

    def name(self, voice: str, name: str) -> None:
        """In all recordings. If another voice has the name, the two become one. An empty name takes the name away."""
        with open_store(self.path) as store, store.transaction():
            give_name(store, voice_of(store, voice), name)

    def merge_voices(self, voice: str, into: str) -> None:
        """The second keeps its id and any name, and the id of the first leads to it from now on."""
        with open_store(self.path) as store, store.transaction():
            merge_voices(store, voice_of(store, voice), voice_of(store, into))

    def split(self, voice: str, recordings: Paths) -> str:
        """Make a new voice of what this one says in these recordings, and return its id."""
        with open_store(self.path) as store, store.transaction():
            old, chosen = voice_of(store, voice), {recording_of(store, each): each for each in _as_list(recordings)}
            for recording, given in chosen.items():
                if not store.value("SELECT 1 FROM appearances WHERE voice = ? AND recording = ?", old, recording):
                    raise InputError(f"{voice} does not speak in {given}; see 'sid-archive find'")
            if not chosen:
                raise InputError("there is no recording to split off; give one or more")
            return f"voice-{split_voice(store, old, chosen)}"

    def find(
        self,
        voice: str | None = None,
        *,
        like: Audio | None = None,
        words: str | None = None,
        phrase: bool = False,
        channel: Channel = "auto",
    ) -> list[search.Passage]:
        """The passages that meet all the conditions, in the order of their files and times.

        like: a clip of the voice, as for `Speakers`.
        words: all of these must be in the passage. Case, accents and punctuation play no part.
        phrase: they must also follow each other in this order.
        channel: of the clip.
        """
        if voice is None and like is None and words is None:
            raise InputError("there is nothing to find; give a name, a clip with --like, or --words")
        query = None if words is None else as_query(words, phrase)
        with open_store(self.path) as store:
            voices: dict[int, float | None] | None = None if voice is None else {voice_of(store, voice): None}
            if like is not None:
                alike = search.voices_like(store, as_clip(like, channel), self._encoder)
                voices = {each: probability for each, probability in alike.items() if voices is None or each in voices}
            with store.transaction(is_writing=False):
                return search.passages(store, voices, query)

    def export(
        self,
        format: str = "rttm",
        output: Path | str | None = None,
        *,
        speaker: str | None = None,
        recordings: Paths | None = None,
        skip_bad: bool = False,
    ) -> None:
        """Write files into a folder, or one table to standard output.

        format: as for `sid-archive export`.
        output: the folder, which is made if it is not there.
        speaker: only this voice.
        recordings: only these.
        skip_bad: go on without a recording whose audio is needed and is gone.
        """
        with open_store(self.path) as store, store.transaction(is_writing=False), transaction():
            voice = None if speaker is None else voice_of(store, speaker)
            only = None if recordings is None else [recording_of(store, each) for each in _as_list(recordings)]
            Export(store, voice, only, None if output is None else Path(output), Tally("", skip_bad)).write(format)

    def correct(self, recording: Path | str, labels: Path | str) -> None:
        """Replace a recording's turns, and learn its voices anew. The audio must be there.

        labels: a file from the page or from Audacity, or RTTM.
        """
        with open_store(self.path) as store:
            correcting.correct(store, recording_of(store, recording), labels, self._encoder)

    def remove(self, names: Paths) -> None:
        """Delete recordings or voices, so that the file holds no trace of them.

        names: each is a recording or a voice. A voice goes with its name, voiceprints, turns and words.
        """
        with open_store(self.path) as store:
            remove(store, _as_list(names))

    def merge(self, others: Paths) -> None:
        """Add all that other archives hold, and link their voices with these. Each is one transaction."""
        for path in _as_list(others):
            if os.path.exists(self.path) and os.path.exists(path) and os.path.samefile(self.path, path):
                raise InputError(f"{path} is the archive itself; give others to add to it")
            with open_store(path) as other, open_store(self.path, lambda: other.system) as store:
                merge_archive(store, other)
