"""An archive's voices. Each has an id that never changes, perhaps a name, and a voiceprint of all its appearances."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass

from speakertools.archive.recordings import LABEL, appearances_in
from speakertools.archive.store import Store, blobs_of
from speakertools.errors import InputError
from speakertools.identify.naming import require_possible_names
from speakertools.io.names import as_key, composed, escaped, is_placeholder

log = logging.getLogger(__name__)
VOICE_ID = re.compile(r"(?:voice-)?([0-9]{1,15})")
_VOICEPRINT_APPEARANCES = 100  # the longest ones. More would hardly move their mean.


@dataclass(frozen=True)
class VoiceSummary:
    voice: str  # its id, such as voice-3
    name: str | None
    recordings: int
    seconds: float  # of its talk


def summaries(store: Store) -> list[VoiceSummary]:
    query = """SELECT 'voice-' || id, name, recordings, seconds FROM voices JOIN
        (SELECT voice, count(DISTINCT recording) AS recordings, sum(seconds) AS seconds FROM appearances GROUP BY voice)
        ON voice = id ORDER BY recordings DESC, seconds DESC, id"""
    return [VoiceSummary(*row) for row in store.rows(query)]


def label_of(store: Store, voice: int) -> str:
    return str(store.value(f"SELECT {LABEL} FROM voices WHERE id = ?", voice))


def name_of(store: Store, voice: int) -> str | None:
    return store.value("SELECT name FROM voices WHERE id = ?", voice)  # type: ignore[no-any-return]


def tidy(name: str) -> str:
    return " ".join(composed(name).split())


def named_voice(store: Store, name: str) -> int | None:
    """Also by the name as RTTM spells it, or in another case if only one name is spelt so."""
    if (exact := store.value("SELECT id FROM voices WHERE name = ?", name := escaped(tidy(name)))) is not None:
        return int(exact)
    named = store.rows("SELECT id, name FROM voices WHERE name IS NOT NULL")
    alike = [voice for voice, own in named if as_key(own).casefold() == as_key(name).casefold()]
    return alike[0] if len(alike) == 1 else None


def matching_voice(store: Store, given: str) -> int | None:
    """By a name or an id. The id of a voice that was merged leads to the one that it went into."""
    if (voice := named_voice(store, given)) is None and (number := VOICE_ID.fullmatch(given.strip().lower())):
        voice = store.value("SELECT coalesce(merged_into, id) FROM voices WHERE id = ?", int(number[1]))
    return voice


def voice_of(store: Store, given: str) -> int:
    if (voice := matching_voice(store, given)) is None:
        raise InputError(f"{store.path} has no voice or name {given}; see 'sid-archive voices'")
    return voice


def new_voice(store: Store, name: str | None = None, is_pinned: bool = False) -> int:
    """A pinned voice is one that the user has decided on, so that no speaker database names it."""
    return store.run("INSERT INTO voices (name, is_pinned) VALUES (?, ?)", name, is_pinned)


def refresh(store: Store, voices: Iterable[int]) -> None:
    """After their appearances have changed. A voice that has none left is deleted."""
    for voice in set(voices):
        if not (count := store.value("SELECT count(DISTINCT recording) FROM appearances WHERE voice = ?", voice)):
            store.run("DELETE FROM voices WHERE id = ? AND merged_into IS NULL", voice)
        query = (
            "SELECT vector, quality FROM appearances WHERE voice = ? AND vector NOT NULL ORDER BY seconds DESC LIMIT ?"
        )
        store.run("DELETE FROM voiceprints WHERE voice = ?", voice)
        if rows := store.rows(query, voice, _VOICEPRINT_APPEARANCES):
            blobs = rows[0] if len(rows) == 1 else blobs_of(store.embeddings(rows).mean())
            store.run("INSERT INTO voiceprints VALUES (?, ?, ?, ?)", voice, count, *blobs)


def talk_to_each_other(store: Store, first: int, second: int) -> bool:
    query = (
        "SELECT recording FROM appearances WHERE voice = ? INTERSECT SELECT recording FROM appearances WHERE voice = ?"
    )
    for recording in store.column(query, first, second):
        present = appearances_in(store, recording)
        ones, others = ([each.heard for each in present if each.voice == voice] for voice in (first, second))
        if any(one.talks_to(other) for one in ones for other in others):
            return True
    return False


def merge_voices(store: Store, voice: int, into: int) -> None:
    """The second keeps its id, and its name if it has one."""
    if voice == into:
        return
    name = name_of(store, into) or name_of(store, voice)
    store.run("UPDATE appearances SET voice = ? WHERE voice = ?", into, voice)
    store.run("UPDATE voices SET merged_into = ?, name = NULL WHERE id = ? OR merged_into = ?", into, voice, voice)
    store.run("UPDATE voices SET name = ? WHERE id = ?", name, into)
    refresh(store, [voice, into])


def checked_name(name: str) -> str:
    require_possible_names([name])
    if is_placeholder(name := tidy(name)) or name.isdecimal():
        raise InputError(f"'{name}' looks like the number of a voice, so it cannot be a name; give the person's name")
    return name


def give_name(store: Store, voice: int, name: str) -> None:
    """One name is one person, so the voice joins another that has the name. An empty name takes its own away."""
    if not name.strip():
        store.run("UPDATE voices SET name = NULL, is_pinned = 1 WHERE id = ?", voice)
    elif (other := named_voice(store, name := checked_name(name))) in (None, voice):
        store.run("UPDATE voices SET name = ? WHERE id = ?", name, voice)
    elif talk_to_each_other(store, voice, other := other or 0):
        problem = f"{label_of(store, voice)} talks to voice-{other}, which is called '{name}' already"
        raise InputError(f"{problem}; give another name or, if they are one person, run 'sid-archive merge' on the two")
    else:
        log.info("%s joins voice-%d, which has the name '%s'", label_of(store, voice), other, label_of(store, other))
        merge_voices(store, voice, other)


def split_voice(store: Store, voice: int, recordings: Iterable[int]) -> int:
    """Its appearances in these recordings become a new voice."""
    new = new_voice(store, is_pinned=True)
    for recording in recordings:
        store.run("UPDATE appearances SET voice = ? WHERE voice = ? AND recording = ?", new, voice, recording)
        store.run("UPDATE recordings SET is_corrected = 1 WHERE id = ?", recording)
    if not store.value("SELECT count(*) FROM appearances WHERE voice = ?", voice):
        raise InputError(f"{label_of(store, voice)} would have no recording left; give only those of the other person")
    refresh(store, [voice, new])
    return new
