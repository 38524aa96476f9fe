"""A transcript file with the speakers put in. Only labels change, so all else stays byte for byte."""

import codecs
import logging
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from speakertools.errors import InputError, naming
from speakertools.io.data.turns import Turn, merged_turns
from speakertools.io.files import open_file
from speakertools.io.tables.streams import open_output
from speakertools.transcripts.attribution import speakers_of
from speakertools.transcripts.passages import Word, words_of
from speakertools.transcripts.recognisers import RecogniserJson
from speakertools.transcripts.subtitles import Subtitles
from speakertools.transcripts.units import Document, Found

log = logging.getLogger(__name__)
MAX_TRANSCRIPT_BYTES = 1 << 28
_OVERRUN_SECONDS = 10  # by which a cue may start after the end, as credits and a recogniser's last inventions do
# The longer marks first, since that of UTF-32 starts like that of UTF-16. The mark itself stays in the text.
_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Transcript:
    def __init__(self, path: Path | str) -> None:
        """It is checked at once, so that an error shows before any long work."""
        self._path = path
        with open_file(path) as file:
            if len(data := file.read(MAX_TRANSCRIPT_BYTES + 1)) > MAX_TRANSCRIPT_BYTES:
                raise InputError(f"{path} is past the limit of {MAX_TRANSCRIPT_BYTES} bytes; check the path")
        encoding = next((name for mark, name in _ENCODINGS.items() if data.startswith(mark)), "utf-8")
        self._codec = encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass"
        try:
            self._text = data.decode(*self._codec)
        except UnicodeDecodeError:
            raise InputError(f"{path} is not the {encoding} that it says it is; save it again") from None
        self._json: Document | None = None
        if self._text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
            with naming(path):
                self._json = RecogniserJson(self._text)
        if not (starts := [unit.start for units in self._document(()).sequences for unit in units]):
            remedy = "save it as UTF-8" if "\0" in self._text else "give SRT, WebVTT or a speech recogniser's JSON"
            raise InputError(f"{path} holds no text with times; {remedy}")
        self._last_start = max(starts)

    def _document(self, names: Collection[str]) -> Document:
        with naming(self._path):
            return self._json or Subtitles(self._text, names)

    def require_within(self, seconds: float) -> None:
        if self._last_start > seconds + _OVERRUN_SECONDS:
            times = f"goes on to {self._last_start:.0f} s, and the recording ends at {seconds:.0f} s"
            raise InputError(f"{self._path} {times}; give the transcript of this recording")

    def _attributed(self, turns: Iterable[Turn]) -> tuple[Document, Found]:
        turns = merged_turns(turns)
        document = self._document({turn.speaker for turn in turns})
        found = {
            unit: name for own in document.sequences for unit, name in zip(own, speakers_of(own, turns), strict=True)
        }
        if 2 * (missed := list(found.values()).count(None)) > len(found):
            cause = f"nobody speaks during {missed} of its {len(found)} cues or words"
            raise InputError(f"{self._path}: {cause}; give the transcript of this recording")
        return document, found

    def words(self, turns: Iterable[Turn] | None) -> list[Word]:
        """Without the labels of speakers. Any turns only show whether this is their recording's transcript."""
        words = words_of((self._document(()) if turns is None else self._attributed(turns)[0]).sequences)
        if re.search("[\ud800-\udfff]", text := "".join(word.text for word in words)) or "\0" in text:
            raise InputError(f"{self._path} is not UTF-8 text, so its words cannot be read; save it as UTF-8")
        return words

    def labelled(self, turns: Iterable[Turn]) -> str:
        document, found = self._attributed(turns)
        if not all(name.isascii() for name in found.values() if name) and self._has_foreign_bytes():
            log.warning(
                "%s is not all UTF-8, but the names in it are; if they look wrong, save it as UTF-8", self._path
            )
        parts, done = [], 0
        for start, stop, new in sorted(document.edits(found), key=lambda edit: edit[:2]):
            parts += [self._text[done:start], new]
            done = stop
        return "".join([*parts, self._text[done:]])

    def _has_foreign_bytes(self) -> bool:
        return not self._json and self._text.encode(errors="replace").decode() != self._text

    def write(self, output: Path | str, labelled: str) -> None:
        """In the transcript's own encoding."""
        with open_output(output) as stream:
            stream.write(labelled.encode(*self._codec))
