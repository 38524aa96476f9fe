"""Add recordings to an archive. Each is heard once, and stored in a transaction of its own."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from speakertools.archive.beside import Neighbours, stamp_of_all, take_transcript
from speakertools.archive.linking import chosen_voices, name_from
from speakertools.archive.recordings import File, add_appearance, as_stored, checksum_of, files_of, stamp_of
from speakertools.archive.store import Store
from speakertools.archive.voices import new_voice, refresh
from speakertools.archive.words import write_passages
from speakertools.diarization.clustering import SpeakerCount
from speakertools.diarization.voices import Voice
from speakertools.encoders.encoder import Encoder
from speakertools.errors import InputError, StreamError
from speakertools.identify.audio import as_clip
from speakertools.identify.parts import Name, diarizer_of, encoder_of
from speakertools.identify.speakers import Speakers
from speakertools.io.audio.decoder import Channel
from speakertools.io.data.folders import list_recordings
from speakertools.io.spool import Spool
from speakertools.io.tables.table import progress
from speakertools.parallel import forked_map

log = logging.getLogger(__name__)


@dataclass
class Added:
    """What became of the files."""

    new: list[Path] = field(default_factory=list)  # those that were heard
    known: int = 0  # as they are, or moved or copied
    transcripts: int = 0  # that were taken
    problems: dict[Path, str] = field(default_factory=dict)

    def reject(self, file: Path, problem: object) -> None:
        text = f"{problem.strerror}; check the path" if isinstance(problem, OSError) else str(problem)
        self.problems[file] = text if file.stem in text else f"{file}: {text}"
        log.warning("skipped %s", self.problems[file])


@dataclass(frozen=True)
class Heard:
    digest: str  # of the samples, which outlasts a change of the file's tags
    seconds: float
    channel: Channel
    voices: list[Voice]


def listed_files(sources: Sequence[Path | str], added: Added) -> list[Path]:
    files: dict[Path, None] = {}
    for source in map(Path, sources):
        if source.is_dir():
            listing = list_recordings(source)
            files |= dict.fromkeys(listing.files)
            if not listing.files and not listing.problems:
                added.reject(source, f"{source}: it holds no recordings; check the path")
            for path, problem in sorted(listing.problems.items()):
                added.reject(path, f"{path}: {problem}")
        elif source.is_file():
            files[source] = None
        else:
            added.reject(source, f"{source}: there is no such file or folder; check the path")
    return list(files)


def keep_file(store: Store, file: File, recording: int) -> None:
    """As a place of this recording. Places that are gone are dropped, and so is a recording that loses its last one."""
    path, others = as_stored(file.path), "SELECT path FROM files WHERE recording = ? AND path != ?"
    before = store.value("SELECT recording FROM files WHERE path = ?", path)
    is_replaced = before not in (None, recording) and not store.column(others, before, path)
    if is_replaced and store.value("SELECT is_corrected FROM recordings WHERE id = ?", before):
        remedy = "rename the new file and add the old one again, or run 'sid-archive remove' on it first"
        raise InputError(f"{file.path} has other audio than when you corrected it; {remedy}")
    for old in store.column(others, recording, path):
        if not os.path.exists(old):
            store.run("DELETE FROM files WHERE path = ?", old)
    store.run(
        """INSERT INTO files (path, recording, checksum, stamp) VALUES (?, ?, ?, ?) ON CONFLICT (path) DO UPDATE SET
        transcript_stamp = iif(recording = excluded.recording, transcript_stamp, ''),
        recording = excluded.recording, checksum = excluded.checksum, stamp = excluded.stamp""",
        *(path, recording, file.checksum, file.stamp),
    )
    if is_replaced:
        log.info("%s has changed, so it replaces its earlier recording", file.path)
        voices = store.column("SELECT voice FROM appearances WHERE recording = ?", before)
        store.run("DELETE FROM recordings WHERE id = ?", before)
        refresh(store, voices)


def keep_recording(store: Store, heard: Heard) -> int:
    """Its voices are linked with those that the archive has, but never two that talk to each other with one."""
    voices = heard.voices
    chosen = chosen_voices(store, [each.embedding for each in voices], lambda a, b: not voices[a].talks_to(voices[b]))
    values = heard.digest, heard.seconds, heard.channel
    recording = store.run("INSERT INTO recordings (digest, seconds, channel) VALUES (?, ?, ?)", *values)
    linked = [chosen.get(row) or new_voice(store) for row in range(len(voices))]
    for voice, own in zip(linked, voices, strict=True):
        add_appearance(store, recording, voice, own)
    refresh(store, linked)
    write_passages(store, recording, [])
    return recording


def encoder_for(store: Store, encoder: Name) -> Encoder:
    try:
        return encoder_of(store.system, store.path, encoder)
    except InputError as error:
        raise StreamError(f"{store.path}: {str(error).replace('a new database', 'a new archive')}") from None


@dataclass
class Adding:
    store: Store
    speakers: Speakers | None
    encoder: Name
    channel: Channel
    threads: int
    added: Added

    def _unknown(self, paths: list[Path], dry_run: bool) -> list[File]:
        """The files that must be heard. Those that only moved are noted at their new places."""
        stamps, changed = dict(self.store.rows("SELECT path, stamp FROM files")), []
        for path in progress(paths, len(paths), "file"):
            try:
                if (stamp := stamp_of(path)) == stamps.get(as_stored(path)):
                    self.added.known += 1
                else:
                    changed.append(File(path, stamp, checksum_of(path)))
            except (InputError, OSError) as error:
                self.added.reject(path, error)
        query = "SELECT recording FROM files WHERE checksum = ?"
        owners = {file: self.store.value(query, file.checksum) for file in changed}
        self.added.known += sum(map(bool, owners.values()))
        if not dry_run and any(owners.values()):
            self._move({file: recording for file, recording in owners.items() if recording})
        return [file for file, recording in owners.items() if not recording]

    def _move(self, owners: dict[File, int]) -> None:
        """In one transaction, since files may have swapped their names."""
        with self.store.transaction():
            present = {
                file: own
                for file, own in owners.items()
                if self.store.value("SELECT 1 FROM recordings WHERE id = ?", own)
            }
            recordings = set(present.values())
            for file, recording in present.items():
                before = self.store.value("SELECT recording FROM files WHERE path = ?", as_stored(file.path))
                if before != recording and before in recordings:
                    self.store.run("DELETE FROM files WHERE path = ?", as_stored(file.path))
            for file, recording in present.items():
                try:
                    keep_file(self.store, file, recording)
                except InputError as error:
                    if not files_of(self.store, recording):  # another file has taken its last place
                        raise StreamError(str(error)) from None
                    self.added.known -= 1
                    self.added.reject(file.path, error)

    def _heard(self, files: list[File]) -> Iterator[Heard | str]:
        """Or what is wrong with the file. One file gets all the threads, and several get a process each."""
        system, processes = self.store.system, 1 if len(files) == 1 else self.threads
        encoder = encoder_for(self.store, self.encoder)
        diarizer = diarizer_of(system.detector, encoder, system.backend, None, self.threads // processes)

        def hear(file: File) -> Heard | str:
            try:
                with Spool() as spool:
                    sides = diarizer.sides(clip := as_clip(file.path, self.channel), spool)
                    voices = diarizer.voices_of(sides, SpeakerCount(), embeds_from=1)
            except InputError as error:
                return str(error)
            return Heard("".join(side.digest for side in sides), clip.playing_seconds, self.channel, voices)

        return forked_map(hear, files, processes)

    def _keep(self, file: File, heard: Heard) -> None:
        with self.store.transaction():
            if known := self.store.value("SELECT id FROM recordings WHERE digest = ?", heard.digest):
                keep_file(self.store, file, known)
                self.added.known += 1
                return
            keep_file(self.store, file, recording := keep_recording(self.store, heard))
            if self.speakers:
                voices = self.store.column("SELECT voice FROM appearances WHERE recording = ?", recording)
                name_from(self.store, self.speakers, voices)
        self.added.new.append(file.path)
        if not heard.voices:
            log.warning("nobody speaks in %s", file.path)

    def _take_transcripts(self, paths: list[Path]) -> None:
        stamps, neighbours = dict(self.store.rows("SELECT path, transcript_stamp FROM files")), Neighbours()
        for path in (each for each in paths if each not in self.added.problems):
            try:
                transcripts = neighbours.transcripts_of(path)
                if transcripts and stamp_of_all(transcripts) != stamps.get(as_stored(path)):
                    with self.store.transaction():
                        self.added.transcripts += take_transcript(self.store, path, transcripts)
            except StreamError:
                raise
            except (InputError, OSError) as error:
                self.added.reject(path, error)

    def add(self, paths: list[Path], dry_run: bool) -> None:
        unknown = self._unknown(paths, dry_run)
        if dry_run:
            self.added.new = [file.path for file in unknown]
            return
        if self.speakers:
            with self.store.transaction():
                name_from(self.store, self.speakers, self.store.column("SELECT voice FROM voiceprints"))
        results = zip(unknown, self._heard(unknown) if unknown else (), strict=True)
        for file, heard in progress(results, len(unknown), "recording"):
            try:
                if isinstance(heard, str):
                    raise InputError(heard)
                self._keep(file, heard)
            except StreamError:
                raise
            except InputError as error:
                self.added.reject(file.path, error)
        self._take_transcripts(paths)
