"""Put speakers into SRT, WebVTT and Whisper's JSON. Text is only inserted, so all else stays byte for byte."""

import json
import re
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path
from typing import Any

from speakertools.errors import InputError
from speakertools.io.files import open_file
from speakertools.io.names import escaped

MAX_TRANSCRIPT_BYTES = 1 << 28
SpeakerAt = Callable[[float, float], str | None]  # of a start and an end in seconds
Edit = tuple[int, int, str]  # the characters from and to, and what takes their place

_TIME = r"(?:\d+:)?\d+:\d+(?:[,.]\d+)?"
_BREAK = r"(?:\r\n|\r(?!\n)|\n)"
_TIMING = rf"[ \t]*{_TIME}[ \t]*-->"
# A cue's text ends at a blank line or, where that is missing, at the next cue.
_CUE = re.compile(
    rf"(?<![^\r\n\ufeff])[ \t]*({_TIME})[ \t]*-->[ \t]*({_TIME})[^\r\n]*{_BREAK}?"
    rf"((?:(?!(?:\d+[ \t]*{_BREAK})?{_TIMING})[^\r\n]+{_BREAK}?)*)"
)
_WORD_TIME = re.compile(rf"<({_TIME})>")
_VOICE_TAG = re.compile(r"<v((?:\.[^\s>]+)?)(?:[ \t][^>]*)?>")
_SRT_POSITION = re.compile(r"\s*(?:\{\\[^}]*\})*")  # which players look for at the very start
_NO_SRT_MARKUP = str.maketrans("<>{}\\", "\u2039\u203a()/")  # SRT has no escapes
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}]')
_JSON_SCALAR = re.compile(r'\s*:\s*("(?:[^"\\]|\\.)*+"|[-\w.]+)')


def _seconds(time: str) -> float:
    return sum(float(part) * 60**power for power, part in enumerate(reversed(time.replace(",", ".").split(":"))))


def _srt_edits(cue: re.Match[str], speaker_at: SpeakerAt) -> Iterator[Edit]:
    if speaker := speaker_at(_seconds(cue[1]), _seconds(cue[2])):
        at = cue.start(3) + len(_SRT_POSITION.match(cue[3])[0])  # type: ignore[index]
        yield at, at, f"{escaped(speaker).translate(_NO_SRT_MARKUP)}: "


def _vtt_edits(cue: re.Match[str], speaker_at: SpeakerAt) -> Iterator[Edit]:
    """A voice span for each run of one speaker's words. Voice spans that are there get the new name."""
    marks = list(_WORD_TIME.finditer(cue.string, *cue.span(3)))
    times = [_seconds(cue[1]), *(_seconds(mark[1]) for mark in marks), _seconds(cue[2])]
    tags, last = list(_VOICE_TAG.finditer(cue.string, *cue.span(3))), None
    if len(tags) == 1 and (speaker := speaker_at(times[0], times[-1])):
        yield *tags[0].span(), f"<v{tags[0][1]} {escape(escaped(speaker), False)}>"
    starts, stops = [cue.start(3), *(mark.end() for mark in marks)], [*(mark.start() for mark in marks), cue.end(3)]
    for at, stop, start, end in zip([] if tags else starts, stops, times, times[1:], strict=False):
        if cue.string[at:stop].strip() and (speaker := speaker_at(start, end)) and speaker != last:
            yield at, at, f"{'</v>' * bool(last)}<v {escape(escaped(speaker), False)}>"
            last = speaker


def _subtitle_edits(text: str, name: Path | str, speaker_at: SpeakerAt) -> Iterator[Edit]:
    cues = list(_CUE.finditer(text))
    starts = {cue.end(1) for cue in cues}
    for timing in re.finditer(r"(?<![^\r\n])[ \t]*\d[\d:,.;]*(?=[ \t]*--?>)", text):
        if timing.end() not in starts:
            line = len(text[: timing.end()].splitlines())
            raise InputError(
                f"{name}, line {line}: these are no times; write them like '00:01:02,500 --> 00:01:04,000'"
            )
    edit = _vtt_edits if text.lstrip("\ufeff \t\r\n").startswith("WEBVTT") else _srt_edits
    return (each for cue in cues if cue[3].strip() for each in edit(cue, speaker_at))


def _times_of(entry: dict[str, Any]) -> tuple[float, float] | None:
    """Of a segment or a word, as Whisper and its descendants, whisper.cpp and Transformers write them."""
    times = [entry.get("start"), entry.get("end")]
    if isinstance(offsets := entry.get("offsets"), dict):
        times = [value / 1000 if isinstance(value := offsets.get(key), int) else None for key in ("from", "to")]
    elif isinstance(stamps := entry.get("timestamp"), list) and len(stamps) == 2:
        times = [stamps[0], stamps[0] if stamps[1] is None else stamps[1]]
    start, end = times
    has_times = isinstance(start, int | float) and isinstance(end, int | float)
    return (start, end) if has_times and entry.keys() & {"text", "word"} else None  # type: ignore[return-value]


def _json_edits(text: str, name: Path | str, speaker_at: SpeakerAt) -> Iterator[Edit]:
    entries: list[dict[str, Any]] = []  # in the order of their closing braces
    try:
        json.loads(text.removeprefix("\ufeff"), object_hook=lambda entry: entries.append(entry) or entry)  # type: ignore[func-returns-value]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON ({error}); export it again") from None
    remaining, opened, old_values = iter(entries), [], {}
    for token in _JSON_TOKEN.finditer(text):
        if token[0] == "{":
            opened.append(token.end())
        elif token[0] == '"speaker"' and (value := _JSON_SCALAR.match(text, token.end())):
            old_values[opened[-1]] = value.span(1)
        elif token[0] == "}":
            start, times = opened.pop(), _times_of(next(remaining))
            if times and (speaker := speaker_at(*times)):
                body, quoted = text[start : token.start()], json.dumps(speaker, ensure_ascii=False)
                at, indent = start + len(body.rstrip()), body[: len(body) - len(body.lstrip())] or " "
                yield (*old_values[start], quoted) if start in old_values else (at, at, f',{indent}"speaker": {quoted}')


class Transcript:
    def __init__(self, path: Path | str) -> None:
        """It is checked at once, so that a fault shows before any long work."""
        self._path = path
        with open_file(path) as file:
            if len(data := file.read(MAX_TRANSCRIPT_BYTES + 1)) > MAX_TRANSCRIPT_BYTES:
                raise InputError(f"{path} is past the limit of {MAX_TRANSCRIPT_BYTES} bytes; check the path")
        try:
            self._text = data.decode()
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save the file as UTF-8") from None
        self.times: list[tuple[float, float]] = []
        self.labelled(lambda start, end: self.times.append((start, end)))
        if not self.times:
            raise InputError(f"{path} holds no text with times; give SRT, WebVTT or Whisper's JSON")

    def labelled(self, speaker_at: SpeakerAt) -> str:
        is_json = self._text.lstrip("\ufeff \t\r\n").startswith(("{", "["))
        edits = (_json_edits if is_json else _subtitle_edits)(self._text, self._path, speaker_at)
        parts, done = [], 0
        for start, stop, new in sorted(edits):
            parts += [self._text[done:start], new]
            done = stop
        return "".join([*parts, self._text[done:]])
