"""Speakers in the JSON of speech recognisers. Each segment and each word gets the field "speaker"."""

import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from speakertools.errors import InputError
from speakertools.transcripts.json_fields import (
    ALTERNATIVES,
    LABEL_KEYS,
    Fields,
    old_label_of,
    plain_key,
    text_of,
    times_of,
    unit_of,
)
from speakertools.transcripts.units import Edit, Found, Unit, label_of, share_out

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:\s*)?|[{}]', re.DOTALL)
_SPACE = re.compile(r"[\s\ufeff]*")
_WORD_LISTS = ("words", "wordsegments", "displaywords", "tokens", "items", "elements", "segs", "result")
_COPY_OF_THE_WORDS = "wordsegments"  # WhisperX lists all words again, without their segments
_SAMPLED_OBJECTS = 2000  # are enough to tell the unit of time
_DECODER = json.JSONDecoder(strict=False)  # whisper.cpp leaves control characters as they are
Bounds = tuple[float | None, float | None]  # seconds, of the nearest object around that has times


@dataclass(frozen=True)
class _Entry:
    """An object that gets a speaker."""

    units: list[Unit]  # itself, or the words within it
    old_label: str | None


@dataclass(frozen=True)
class _Member:
    key: str
    start: int  # characters into the file: of the key, of the value, and after the value
    value_start: int
    stop: int


class RecogniserJson:
    """One document, or several one after the other, as streaming recognisers write them."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._objects: list[Fields] = []  # in the order of their closing braces
        self._entries: dict[int, _Entry] = {}  # by the id of the object
        self._sequences: dict[tuple[str, ...], list[Unit]] = {}  # by the keys that lead to them
        self._words: dict[tuple[str, object], deque[Unit]] = {}  # by text and times
        try:
            documents = list(self._documents())
            self._unit = unit_of(islice(self._objects, _SAMPLED_OBJECTS))
            self._visit(documents, (), (None, None), None)
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not valid JSON ({error}); export it again") from None
        self.sequences = [units for units in self._sequences.values() if units]
        self._mark_segment_starts()

    def _documents(self) -> Iterator[Any]:
        def noted(members: list[tuple[str, Any]]) -> Fields:
            self._objects.append({plain_key(key): value for key, value in members})
            return self._objects[-1]

        decoder, at = json.JSONDecoder(object_pairs_hook=noted, strict=False), 0
        while (at := _SPACE.match(self._text, at).end()) < len(self._text):  # type: ignore[union-attr]
            document, at = decoder.raw_decode(self._text, at)
            yield document

    def _mark_segment_starts(self) -> None:
        """OpenAI's API lists words beside their segments, and without the punctuation that ends a sentence."""
        starts = {round(unit.start, 2) for unit in self._sequences.get(("segments",), [])}
        for word in self._sequences.get(("words",), []):
            word.opens_passage |= round(word.start, 2) in starts

    def _within(self, fields: Fields, path: tuple[str, ...], bounds: Bounds, old_label: str | None) -> list[Unit]:
        nested = [key for key, value in fields.items() if isinstance(value, list | dict)]
        nested.sort(key=lambda key: key == _COPY_OF_THE_WORDS)
        values = ((key, fields[key] if isinstance(fields[key], list) else [fields[key]]) for key in nested)
        return [unit for key, items in values for unit in self._visit(items, (*path, key), bounds, old_label)]

    def _visit(self, items: list[Any], path: tuple[str, ...], bounds: Bounds, inherited: str | None) -> list[Unit]:
        """The units in a list, at any depth."""
        are_words = bool(path) and path[-1] in _WORD_LISTS
        found = [
            unit for item in items if isinstance(item, list) for unit in self._visit(item, path, bounds, inherited)
        ]
        objects = [item for item in items if isinstance(item, dict)]
        all_times = [times_of(fields, self._unit) for fields in objects]
        own: list[tuple[Fields, Unit]] = []
        for fields, times, following in zip(objects, all_times, [*all_times[1:], None], strict=False):
            text, has_label = text_of(fields), not fields.keys().isdisjoint(LABEL_KEYS)
            old_label = old_label_of(fields) or inherited
            start, end = times or (0, 0)
            end = max(start, (following or (start,))[0] if end is None else end)
            if units := self._within(fields, path, (start, end) if times else bounds, old_label):
                found += units
            elif path[-1:] == (_COPY_OF_THE_WORDS,) and (twins := self._words.get((text or "", times))):
                units = [twins.popleft()]
            elif (times and (text is not None or has_label)) or (are_words and text is not None):
                units = [Unit(text or "", start, end, not (are_words and own), old_label, bool(times))]
                own.append((fields, units[0]))
                if path[-1:] == ("words",):
                    self._words.setdefault((text or "", times), deque()).append(units[0])
            if units and (times or has_label or are_words or path[-1:] == ("segments",)):
                self._note(fields, units, old_label)
        if own and not _guess_times([unit for _, unit in own], bounds):
            for fields, _ in own:
                del self._entries[id(fields)]
            return found
        self._sequences.setdefault(path, []).extend(unit for _, unit in own)
        return [*found, *(unit for _, unit in own)]

    def _note(self, fields: Fields, units: list[Unit], old_label: str | None) -> None:
        self._entries[id(fields)] = _Entry(units, old_label)
        choices = (each for key in ALTERNATIVES if isinstance(fields.get(key), list) for each in fields[key])
        for choice in choices:  # Speechmatics names the speaker there
            if isinstance(choice, dict) and (label := old_label_of(choice)):
                self._entries.setdefault(id(choice), _Entry(units, label))

    def _labelled_objects(self) -> Iterator[tuple[_Entry, int, int, list[_Member]]]:
        """Each with the characters between its braces, and its members that name a speaker."""
        remaining = iter(self._objects)
        opened: list[tuple[int, list[_Member]]] = []
        for token in _TOKEN.finditer(self._text):
            if token[0] == "{":
                opened.append((token.end(), []))
            elif token[0] == "}":
                start, members = opened.pop()
                if entry := self._entries.get(id(next(remaining))):
                    yield entry, start, token.start(), members
            elif token[2] and (key := plain_key(token[1][1:-1])) in LABEL_KEYS:
                stop = _DECODER.raw_decode(self._text, token.end())[1]
                opened[-1][1].append(_Member(key, token.start(), token.end(), stop))

    def _renamed(self, member: _Member, name: str | None) -> Edit:
        """Where the speaker is an object with an id and a name, only the name changes."""
        quoted, value = json.dumps(name, ensure_ascii=False), self._text[member.value_start : member.stop]
        if value.startswith("{") and (inner := re.search(r'"name"\s*:\s*("(?:[^"\\]|\\.)*+")', value)):
            return member.value_start + inner.start(1), member.value_start + inner.end(1), quoted
        return member.value_start, member.stop, quoted

    def _removed(self, member: _Member, body_start: int) -> Edit:
        """With the comma before it or, if it is the first, after it."""
        if before := self._text[body_start : member.start].rstrip():
            return body_start + len(before) - 1, member.stop, ""
        return member.start, _SPACE.match(self._text, self._text.index(",", member.stop) + 1).end(), ""  # type: ignore[union-attr]

    def edits(self, found: Found) -> Iterator[Edit]:
        for entry, start, stop, members in self._labelled_objects():
            name = label_of((unit for unit in entry.units if unit in found), entry.old_label, found)
            own = next((member for member in members if member.key == "speaker"), None)
            for member in members:
                is_stale = member is own and name is None and "," in self._text[start:stop]
                yield self._removed(member, start) if is_stale else self._renamed(member, name)
            if name and not own:
                body = self._text[start:stop]
                at, indent = start + len(body.rstrip()), body[: len(body) - len(body.lstrip())] or " "
                yield at, at, f',{indent}"speaker": {json.dumps(name, ensure_ascii=False)}'


def _guess_times(units: list[Unit], bounds: Bounds) -> bool:
    """Words without times share what their neighbours leave. It is false if nothing near them has a time."""
    runs = [list(run) for _, run in groupby(units, lambda unit: unit.is_timed)]
    for place, run in enumerate(runs):
        if not run[0].is_timed:
            start = runs[place - 1][-1].end if place else bounds[0]
            end = runs[place + 1][0].start if place + 1 < len(runs) else bounds[1]
            if not (known := [time for time in (start, end) if time is not None]):
                return False
            share_out(run, known[0], known[-1])
    return True
