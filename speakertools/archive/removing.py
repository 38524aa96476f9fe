"""Delete recordings and people, so that the file holds no trace of them."""

from pathlib import Path

from speakertools.archive.recordings import matching_recordings, recording_of
from speakertools.archive.store import Store
from speakertools.archive.voices import matching_voice, refresh
from speakertools.errors import InputError


def _voices_and_recordings(store: Store, names: list[Path | str]) -> tuple[set[int], set[int]]:
    voices, recordings = set(), set()
    for name in names:
        voice, is_recording = matching_voice(store, str(name)), bool(matching_recordings(store, name))
        if voice and is_recording:
            raise InputError(f"{name} is both a voice and a recording; write voice-{voice}, or the whole path")
        if voice:
            voices.add(voice)
        elif is_recording:
            recordings.add(recording_of(store, name))
        else:
            raise InputError(f"{store.path} has no recording or voice {name}; see 'sid-archive voices'")
    return voices, recordings


def remove(store: Store, names: list[Path | str]) -> None:
    with store.transaction():
        voices, recordings = _voices_and_recordings(store, names)
        for voice in voices:
            own = "SELECT recording FROM appearances WHERE voice = ?"
            store.run(f"UPDATE recordings SET is_corrected = 1, is_redacted = 1 WHERE id IN ({own})", voice)
            store.run("DELETE FROM voices WHERE id = ?", voice)
        for recording in recordings:
            others = store.column("SELECT voice FROM appearances WHERE recording = ?", recording)
            store.run("DELETE FROM recordings WHERE id = ?", recording)
            refresh(store, others)
        store.run("INSERT INTO search (search) VALUES ('optimize')")  # or the index keeps deleted words
    store.run("VACUUM")  # which drops what pages still hold of rows that have moved to others
