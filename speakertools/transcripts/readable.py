"""Passages as a transcript to read, and as subtitles."""

import re
from collections.abc import Iterable, Iterator
from html import escape

from speakertools.io.data.turns import clock_time
from speakertools.io.names import escaped
from speakertools.transcripts.passages import Paragraph, Word, text_of
from speakertools.transcripts.subtitles import srt_text

_MARKDOWN = re.compile(r"[\\`*_\[\]<>&~|$#!]")
_NOBODY = "?"
_CUE_CHARACTERS = 84  # two lines, as subtitles usually have them


def text_lines(title: str, paragraphs: Iterable[Paragraph]) -> Iterator[str]:
    yield from (escaped(title), "")
    for each in paragraphs:
        yield from (
            f"[{clock_time(int(each.start))}] {escaped(each.speaker or _NOBODY)}: {escaped(each.text)}".rstrip(),
            "",
        )


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", escaped(text))


def markdown_lines(title: str, paragraphs: Iterable[Paragraph]) -> Iterator[str]:
    yield from (f"# {_markdown(title)}", "")
    for each in paragraphs:
        speaker = _markdown(each.speaker or _NOBODY)
        yield from (f"**{speaker}** ({clock_time(int(each.start))}): {_markdown(each.text)}".rstrip(), "")


def _cues(paragraphs: Iterable[Paragraph]) -> list[Paragraph]:
    """As the transcript had them, but cut where the speaker changes, or where the words would fill the screen."""
    cues: list[Paragraph] = []
    for paragraph in paragraphs:
        words: list[Word] = []
        for word in filter(lambda each: each.text, paragraph.words):
            is_full = word.text[0] == " " and len(text_of([*words, word])) > _CUE_CHARACTERS
            if not words or word.opens_cue or is_full:
                cues.append(Paragraph(paragraph.speaker, words := []))
            words.append(word)
    return cues


def _timing(cue: Paragraph, point: str) -> str:
    def time(seconds: float) -> str:
        minutes, milliseconds = divmod(round(1000 * max(0.0, seconds)), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{point}{milliseconds % 1000:03}"

    return f"{time(cue.start)} --> {time(cue.end)}"


def srt_lines(_title: str, paragraphs: Iterable[Paragraph]) -> Iterator[str]:
    for number, cue in enumerate(_cues(paragraphs), 1):
        yield from (str(number), _timing(cue, ","), srt_text(f"{cue.speaker}: " * bool(cue.speaker) + cue.text), "")


def vtt_lines(_title: str, paragraphs: Iterable[Paragraph]) -> Iterator[str]:
    yield from ("WEBVTT", "")
    for cue in _cues(paragraphs):
        voice = f"<v {escape(escaped(cue.speaker), False)}>" if cue.speaker else ""
        yield from (_timing(cue, "."), voice + escape(escaped(cue.text), False), "")


READABLE_FORMS = {"text": text_lines, "markdown": markdown_lines}
