"""Find passages by who speaks in them, and by their words."""

import json
from dataclasses import dataclass

from speakertools.archive.adding import encoder_for
from speakertools.archive.linking import possible_links
from speakertools.archive.recordings import LABEL, all_paths
from speakertools.archive.store import Store
from speakertools.backend.decisions import probability_of
from speakertools.backend.embeddings import embed
from speakertools.errors import InputError
from speakertools.identify.parts import Name
from speakertools.identify.several import VoiceCheck
from speakertools.io.data.recordings import Clip


@dataclass(frozen=True, slots=True)
class Passage:
    file: str
    start: float  # seconds
    end: float
    speaker: str | None  # a name, or the id of a voice. `None` for words at which nobody was heard.
    text: str  # empty without a transcript
    probability: float | None = None  # in a search by a clip: that this is its voice


def voices_like(store: Store, clip: Clip, encoder: Name) -> dict[int, float]:
    """Each voice that is likelier the clip's than not or else the best that is like it, with that probability."""
    check = VoiceCheck(store.system.detector, encoder_for(store, encoder), store.system.backend)
    if (embedding := embed(check.encoder, check.speech_of_one(clip))) is None:
        raise InputError(f"nobody speaks in {clip.name}; give a few seconds of the voice")
    with store.transaction(is_writing=False):
        links = possible_links(store, embedding)
    return {link.voice: probability_of(link.log_odds) for link in links if link.log_odds > 0 or link is links[0]}


def passages(store: Store, voices: dict[int, float | None] | None, query: str | None) -> list[Passage]:
    """In the order of the files and of time. `None` is any voice, or any words."""
    conditions = {
        "voice IN (SELECT value FROM json_each(?))": None if voices is None else json.dumps(list(voices)),
        "passages.id IN (SELECT rowid FROM search WHERE search MATCH ?)": query,
    }
    conditions = {condition: value for condition, value in conditions.items() if value is not None}
    rows = store.rows(
        f"""SELECT passages.recording, start, end, {LABEL}, text, voice FROM passages
        LEFT JOIN appearances ON appearances.id = appearance LEFT JOIN voices ON voices.id = voice
        WHERE {" AND ".join(conditions)}""",
        *conditions.values(),
    )
    paths = all_paths(store)
    places = {recording: place for place, recording in enumerate(paths)}
    rows.sort(key=lambda row: (places[row[0]], row[1]))
    return [
        Passage(paths[recording], start, end, label, text, (voices or {}).get(voice))
        for recording, start, end, label, text, voice in rows
    ]
