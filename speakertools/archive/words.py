"""The passages of a recording, with their words and the index in which those are searched."""

import json
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from speakertools.archive.recordings import LABEL, appearances_in
from speakertools.archive.store import Store
from speakertools.errors import InputError
from speakertools.transcripts.passages import UNSPACED, Paragraph, Word, paragraphs_of

# Each of these is indexed by itself, and a word of them is searched as a phrase. Korean joins endings to its words.
_SINGLE_CHARACTER = re.compile(f"[{UNSPACED}\uac00-\ud7af]")


def _terms(text: str) -> str:
    return _SINGLE_CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFKC", text).casefold())


def as_query(text: str, is_phrase: bool) -> str:
    """Only letters, digits and marks are kept, and they are quoted. So nothing that a user types is syntax."""

    def quoted(word: str) -> str:
        kept = "".join(each if unicodedata.category(each)[0] in "LNM" else " " for each in _terms(word))
        return f'"{kept}"' if kept.strip() else ""

    if not (query := " ".join(filter(None, map(quoted, [text] if is_phrase else text.split())))):
        raise InputError(f"{text!r} holds no word to search for; give letters or digits")
    return query


def words_in(store: Store, recording: int) -> list[Word]:
    query = "SELECT json FROM passages JOIN words ON passage = id WHERE recording = ? ORDER BY id"
    return [Word(*word) for words in store.column(query, recording) for word in json.loads(words)]


def paragraphs_in(store: Store, recording: int, voice: int | None = None) -> list[Paragraph]:
    """Of everyone, or of one voice. A turn without words is one word without text."""
    query = f"""SELECT {LABEL}, start, end, json FROM passages LEFT JOIN words ON passage = passages.id
        LEFT JOIN appearances ON appearances.id = appearance LEFT JOIN voices ON voices.id = voice
        WHERE passages.recording = ? AND voice IS coalesce(?, voice) ORDER BY start, passages.id"""
    return [
        Paragraph(label, [Word(*word) for word in json.loads(words)] if words else [Word("", start, end, True)])
        for label, start, end, words in store.rows(query, recording, voice)
    ]


def add_passage(store: Store, recording: int, appearance: int | None, paragraph: Paragraph) -> None:
    values = recording, appearance, paragraph.start, paragraph.end, paragraph.text
    passage = store.run("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", *values)
    if paragraph.text:
        words = [(text, round(start, 3), round(end, 3), *map(int, rest)) for text, start, end, *rest in paragraph.words]
        store.run(
            "INSERT INTO words VALUES (?, ?)", passage, json.dumps(words, ensure_ascii=False, separators=(",", ":"))
        )
        store.run("INSERT INTO search (rowid, terms) VALUES (?, ?)", passage, _terms(paragraph.text))


def write_passages(store: Store, recording: int, words: Sequence[Word]) -> None:
    """The words go to the recording's voices as they are now. Each turn that gets none is a passage by itself."""
    store.run("DELETE FROM passages WHERE recording = ?", recording)
    turns = {each.id: each.turns(str(each.id)) for each in appearances_in(store, recording)}
    paragraphs = list(paragraphs_of(words, (turn for own in turns.values() for turn in own)))
    for paragraph in paragraphs:
        add_passage(store, recording, int(paragraph.speaker) if paragraph.speaker else None, paragraph)
    for appearance, own in turns.items():
        spans = np.array([(each.start, each.end) for each in paragraphs if each.speaker == str(appearance)]).reshape(
            -1, 2
        )
        for turn in own:
            if not ((spans[:, 0] <= turn.end) & (spans[:, 1] >= turn.start)).any():
                add_passage(store, recording, appearance, Paragraph(None, [Word("", turn.start, turn.end, True)]))
