"""A transcript as passages: what one speaker says on end."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from speakertools.io.data.turns import Turn, merged_turns
from speakertools.transcripts.attribution import SENTENCE_END, speakers_of
from speakertools.transcripts.units import Unit

# Scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana and Chinese characters.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_JOINS = re.compile(f"[{UNSPACED}\u3000-\u303f\uff00-\uffef]")
_CLOSES = re.compile(r"[.,;:?!%)\]\u2026]+(\s|\Z)")
_SPECIAL_TOKEN = re.compile(r"\[_[A-Z]+_\d*\]|<\|[^|<>]*\|>")  # of Whisper
_COMPLETE_SHARE = 0.99  # of the characters of a file's fullest reading. One without punctuation has fewer.
_LONGEST_PAUSE_SECONDS = 3  # within a passage
_USUAL_SECONDS, _LONGEST_SECONDS = 30, 60  # of a passage, after which it ends with its sentence, and at once


class Word(NamedTuple):
    """A word, or a cue that has no times for its words."""

    text: str  # with the space before it, if there is one
    start: float
    end: float
    opens_cue: bool
    is_timed: bool = True
    label: int = 0  # numbers the transcript's own speakers, since a change in them is a hint


@dataclass(frozen=True)
class Paragraph:
    speaker: str | None  # `None` where nobody was heard
    words: list[Word]

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return max(word.end for word in self.words)

    @property
    def text(self) -> str:
        return text_of(self.words)


def text_of(words: Iterable[Word]) -> str:
    return "".join(word.text for word in words).strip()


def words_of(sequences: Sequence[Sequence[Unit]]) -> list[Word]:
    """The finest of a file's readings that lacks nothing."""
    cleaned = [[replace(unit, text=_SPECIAL_TOKEN.sub("", unit.text)) for unit in units] for units in sequences]
    sizes = [sum(len("".join(unit.text.split())) for unit in units) for units in cleaned]
    best = max(
        (units for units, size in zip(cleaned, sizes, strict=True) if size >= _COMPLETE_SHARE * max(sizes)), key=len
    )
    units = [unit for unit in best if unit.text.strip()]
    has_own_spaces = 2 * sum(unit.text[0].isspace() for unit in units) > len(units)  # and may split a word in two
    words: list[Word] = []
    labels: dict[str | None, int] = {None: 0}
    for unit in units:
        text = " ".join(unit.text.split())
        is_joined = _CLOSES.match(text) or (words and _JOINS.match(text) and _JOINS.match(words[-1].text[-1]))
        is_spaced = not is_joined and (not has_own_spaces or unit.text[0].isspace() or unit.opens_passage)
        label = labels.setdefault(unit.old_label, len(labels))
        words.append(Word(" " * is_spaced + text, unit.start, unit.end, unit.opens_passage, unit.is_timed, label))
    return words


def _ends_before(paragraph: Paragraph, word: Word) -> bool:
    last, seconds = paragraph.words[-1], word.start - paragraph.start
    is_long = seconds > (_USUAL_SECONDS if SENTENCE_END.search(last.text) else _LONGEST_SECONDS)
    return is_long or abs(word.start - last.end) > _LONGEST_PAUSE_SECONDS


def paragraphs_of(words: Sequence[Word], turns: Iterable[Turn]) -> Iterator[Paragraph]:
    units = [Unit(each.text, each.start, each.end, each.opens_cue, str(each.label), each.is_timed) for each in words]
    paragraph = None
    for word, speaker in zip(words, speakers_of(units, merged_turns(turns)) if words else (), strict=True):
        if paragraph and paragraph.speaker == speaker and not _ends_before(paragraph, word):
            paragraph.words.append(word)
            continue
        if paragraph:
            yield paragraph
        paragraph = Paragraph(speaker, [word])
    if paragraph:
        yield paragraph
