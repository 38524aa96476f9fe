"""Add all that one archive holds to another."""

import logging

from speakertools.archive.adding import keep_file
from speakertools.archive.linking import chosen_voices
from speakertools.archive.recordings import all_paths, as_stored, files_of
from speakertools.archive.store import Store
from speakertools.archive.voices import name_of, named_voice, new_voice, refresh
from speakertools.archive.words import words_in, write_passages
from speakertools.encoders.onnx import is_same_network
from speakertools.errors import InputError

log = logging.getLogger(__name__)
_VOICES_AT_A_TIME = 500


def _linked_voices(store: Store, other: Store) -> dict[int, int]:
    """For each of the other's voices. One name is one person, and voices that were apart there stay apart."""
    voices = other.rows("SELECT id, name, is_pinned FROM voices WHERE merged_into IS NULL")
    linked = {voice: own for voice, name, _ in voices if name and (own := named_voice(store, name))}
    left, taken = [row for row in voices if row[0] not in linked], set(linked.values())
    for rows in (left[at : at + _VOICES_AT_A_TIME] for at in range(0, len(left), _VOICES_AT_A_TIME)):

        def may_join(row: int, voice: int, rows: list[tuple[int, str | None, int]] = rows) -> bool:
            _, name, is_pinned = rows[row]
            is_decided = name or is_pinned  # and a user who took a name away, or split a voice off, meant it
            return voice not in taken and not (is_decided and name_of(store, voice))

        blobs = (other.rows("SELECT vector, quality FROM voiceprints WHERE voice = ?", voice) for voice, *_ in rows)
        embeddings = [store.embeddings(own) if own else None for own in blobs]
        for row, voice in chosen_voices(store, embeddings, lambda *_: False, may_join).items():
            linked[rows[row][0]] = voice
            taken.add(voice)
    for voice, name, is_pinned in voices:
        linked[voice] = linked.get(voice) or new_voice(store)
        update = "UPDATE voices SET name = coalesce(name, ?), is_pinned = max(is_pinned, ?) WHERE id = ?"
        store.run(update, name, is_pinned, linked[voice])
    return linked


def _copy_recording(store: Store, other: Store, theirs: int, linked: dict[int, int]) -> tuple[int, list[int]]:
    """Its id here, and the voices that lost it. Where both archives have it, corrected turns are kept."""
    row = other.rows("SELECT * FROM recordings WHERE id = ?", theirs)[0][1:]
    digest, _, _, is_corrected, is_redacted, _ = row
    known = store.rows("SELECT id, is_corrected FROM recordings WHERE digest = ?", digest)
    ours = known[0][0] if known else store.run("INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?)", *row)
    is_redacted_here = store.value("SELECT is_redacted FROM recordings WHERE id = ?", ours) and known
    words, losers = words_in(store, ours) or ([] if is_redacted_here else words_in(other, theirs)), []
    if known and known[0][1] and is_corrected:
        log.warning("%s is corrected in both archives, and keeps the turns of %s", all_paths(store)[ours], store.path)
    elif not known or is_corrected:
        words = words_in(other, theirs) if is_redacted else words
        losers = store.column("SELECT voice FROM appearances WHERE recording = ?", ours)
        store.run("DELETE FROM appearances WHERE recording = ?", ours)
        store.run(
            "UPDATE recordings SET is_corrected = ?, is_redacted = ? WHERE id = ?", is_corrected, is_redacted, ours
        )
        query = "SELECT voice, seconds, channel, turns, vector, quality FROM appearances WHERE recording = ?"
        for voice, *rest in other.rows(query, theirs):
            store.run("INSERT INTO appearances VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", ours, linked[voice], *rest)
    write_passages(store, ours, words)
    return ours, losers


def _copy_files(store: Store, other: Store, theirs: int, ours: int) -> None:
    for file in files_of(other, theirs):
        before = store.value("SELECT recording FROM files WHERE path = ?", as_stored(file.path))
        if before not in (None, ours) and not file.is_unchanged():
            problem = f"{store.path} and {other.path} have different recordings at {file.path}"
            raise InputError(f"{problem}; run 'sid-archive remove' on the one that is out of date")
        if before != ours:
            keep_file(store, file, ours)
            stamp = other.value("SELECT transcript_stamp FROM files WHERE path = ?", path := as_stored(file.path))
            store.run("UPDATE files SET transcript_stamp = ? WHERE path = ?", stamp, path)


def merge_archive(store: Store, other: Store) -> None:
    if not is_same_network(store.system.encoder.probe, other.system.encoder.probe):
        problem = f"{other.path} has another encoder than {store.path}, so their voices cannot be compared"
        raise InputError(f"{problem}; add its recordings with 'sid-archive add'")
    with store.transaction(), other.transaction(is_writing=False):
        linked = _linked_voices(store, other)
        changed, places = list(linked.values()), {}
        for theirs in other.column("SELECT id FROM recordings"):
            places[theirs], losers = _copy_recording(store, other, theirs, linked)
            changed += losers
        for theirs, ours in places.items():
            _copy_files(store, other, theirs, ours)
        refresh(store, changed)
