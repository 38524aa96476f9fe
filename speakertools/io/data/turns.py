"""Who speaks when, in NIST's RTTM and in Audacity's labels; and NIST's UEM, which says what is scored."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from speakertools.errors import InputError, some
from speakertools.io.names import composed, escaped, is_visible, with_spaces
from speakertools.io.tables.text import Lines, parse_float, read_lines

ANY_RECORDING = ""  # Audacity's labels name none
_MAX_SECONDS = 1e7
_OTHER_RTTM_TYPES = re.compile(
    r"A/P|CB|EDIT|FILLER|IP|LEXEME|NON-LEX|NON-SPEECH|NO_RT_METADATA|NOSCORE|SEGMENT|SPKR-INFO|SU", re.IGNORECASE
)
# But not a spreadsheet's #N/A, #NV or #VALUE!, in the place of a time.
_COMMENT = re.compile(r";|#(?!(N/[A-Z]|NV|[^\sa-z]+[!?])\s)")
_RTTM_END = re.compile(r"<NA>|[-+]?[0-9]*\.?[0-9]+(e[-+]?[0-9]+)?", re.IGNORECASE)  # the two fields after the name


@dataclass(frozen=True)
class Turn:
    speaker: str
    start: float  # seconds
    end: float
    probability: float | None = None  # of the name being right
    channel: int | None = None  # from 0, where it matters


def merged_turns(turns: Iterable[Turn]) -> list[Turn]:
    """In the order of time, with each speaker's own turns as one where they overlap or touch."""
    merged: list[Turn] = []
    latest: dict[str, int] = {}
    for turn in sorted(turns, key=lambda turn: turn.start):
        if (place := latest.get(turn.speaker)) is not None and turn.start <= merged[place].end:
            merged[place] = replace(merged[place], end=max(turn.end, merged[place].end))
        else:
            latest[turn.speaker] = len(merged)
            merged.append(turn)
    return merged


def talk_times(turns: Iterable[Turn]) -> dict[str, float]:
    """Each speaker's seconds, the longest first. Nobody talks twice at once."""
    seconds: Counter[str] = Counter()
    for turn in merged_turns(turns):
        seconds[turn.speaker] += turn.end - turn.start  # type: ignore[assignment]
    return dict(seconds.most_common())


def clock_time(seconds: float, decimals: int = 0) -> str:
    """As a player shows it: 2:03, or 1:02:03 from an hour on."""
    whole, fraction = divmod(round(seconds * 10**decimals), 10**decimals)
    minutes, rest = divmod(whole, 60)
    time = f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    return f"{time}.{fraction:0{decimals}}" if decimals else time


def rttm_line(recording: str, turn: Turn) -> str:
    """Ids hold no spaces. RTTM counts channels from 1."""
    shown = "<NA>" if turn.probability is None else f"{turn.probability:.4f}"
    times = f"{turn.start:.2f} {turn.end - turn.start:.2f}"
    return f"SPEAKER {recording} {(turn.channel or 0) + 1} {times} <NA> <NA> {turn.speaker} {shown} <NA>"


def audacity_line(turn: Turn) -> str:
    return f"{turn.start:.6f}\t{turn.end:.6f}\t{escaped(turn.speaker)}"


def _seconds(text: str, place: str) -> float:
    if not 0 <= (value := parse_float(text, place)) <= _MAX_SECONDS:
        raise InputError(f"{place}: {text} is no time; give seconds from 0 to {_MAX_SECONDS:g}")
    return value


def _name(text: str, place: str) -> str:
    if not text or text == "<NA>" or not is_visible(text):
        raise InputError(f"{place}: the speaker's name is missing or holds invisible characters; type it anew")
    return composed(text)


def is_rttm(lines: list[tuple[int, str]]) -> bool:
    fields = next((line.split() for _, line in lines if not _COMMENT.match(line)), [])
    return len(fields) > 3 and (fields[0].upper() == "SPEAKER" or bool(_OTHER_RTTM_TYPES.fullmatch(fields[0])))


def _fields(lines: Lines, name: Path | str) -> Iterator[tuple[str, list[str]]]:
    """Without comments, which NIST's files also have at the end of a line."""
    kept = ((number, line.split()) for number, line in lines if not _COMMENT.match(line))
    return ((f"{name}, line {number}", list(takewhile(lambda each: each[:2] != ";;", own))) for number, own in kept)


def parse_rttm(name: Path | str, lines: Lines) -> dict[str, list[Turn]]:
    """By recording. A name may hold spaces, as people type it, if the two fields after it are there."""
    turns: dict[str, list[Turn]] = {}
    for place, fields in _fields(lines, name):
        if _OTHER_RTTM_TYPES.fullmatch(fields[0]):
            continue
        stop = max(8, len(fields) - 2)
        if fields[0].upper() != "SPEAKER" or len(fields) < 8 or not all(map(_RTTM_END.fullmatch, fields[stop:])):
            form = "SPEAKER recording 1 start length <NA> <NA> name <NA> <NA>"
            raise InputError(f"{place}: expected '{form}', found {' '.join(fields)[:60]!r}")
        if stop > 8 and "<NA>" in fields[7:stop]:
            raise InputError(f"{place}: it has {len(fields)} fields; write the recording's id without spaces")
        start, length = _seconds(fields[3], place), _seconds(fields[4], place)
        channel = max(0, int(fields[2]) - 1) if fields[2].isdecimal() else None
        turn = Turn(_name(" ".join(fields[7:stop]), place), start, start + length, None, channel)
        turns.setdefault(composed(fields[1]), []).append(turn)
    return turns


def parse_unscored(name: Path | str, lines: Lines) -> dict[str, list[tuple[float, float]]]:
    """The NOSCORE spans of an RTTM file, by recording."""
    spans: dict[str, list[tuple[float, float]]] = {}
    for place, fields in _fields(lines, name):
        if fields[0].upper() == "NOSCORE":
            if len(fields) < 5:
                raise InputError(f"{place}: expected 'NOSCORE recording 1 start length', found {' '.join(fields)!r}")
            start, length = _seconds(fields[3], place), _seconds(fields[4], place)
            spans.setdefault(composed(fields[1]), []).append((start, start + length))
    return spans


def unscored_line(recording: str, start: float, end: float) -> str:
    return f"NOSCORE {recording} 1 {start:.2f} {end - start:.2f} <NA> <NA> <NA> <NA> <NA>"


def with_spaced_names(turns: Collection[Turn]) -> list[Turn]:
    """Turns from RTTM, which writes a name's spaces as underscores, for people to read."""
    names = with_spaces({turn.speaker for turn in turns})
    return [replace(turn, speaker=names[turn.speaker]) for turn in turns]


def _parse_audacity(name: Path | str, lines: Lines) -> Iterator[Turn]:
    for place, fields in _fields(lines, name):
        if fields[0] == "\\":  # the frequencies of the label above
            continue
        if len(fields) < 2:
            raise InputError(f"{place}: expected 'start end name' or RTTM, found {fields[0][:60]!r}")
        start, end = (_seconds(field.replace(",", "."), place) for field in fields[:2])  # it follows the locale
        if end < start:
            raise InputError(f"{place}: it ends before it starts; write 'start end name', in seconds")
        if end > start:  # and is no point label
            yield Turn(_name(" ".join(fields[2:]), place), start, end)


def read_labels(name: Path | str) -> dict[str, list[Turn]]:
    """RTTM or Audacity's labels, by recording."""
    lines = list(read_lines(name))
    turns = parse_rttm(name, lines) if is_rttm(lines) else {ANY_RECORDING: list(_parse_audacity(name, lines))}
    if not any(turns.values()):
        raise InputError(f"{name} holds no turns; give RTTM or Audacity's labels")
    return turns


def turns_for(recording: str, labels: dict[str, list[Turn]], name: Path | str) -> list[Turn]:
    if (turns := labels.get(composed(recording), labels.get(ANY_RECORDING))) is None:
        remedy = "give the audio that it was made for, under that name"
        raise InputError(f"{name} has no turns of {recording}, only of {some(list(labels))}; {remedy}")
    return turns


def read_uem(name: Path | str) -> dict[str, list[tuple[float, float]]]:
    spans: dict[str, list[tuple[float, float]]] = {}
    for place, fields in _fields(read_lines(name), name):
        if len(fields) != 4 or (start := _seconds(fields[2], place)) > (end := _seconds(fields[3], place)):
            raise InputError(f"{place}: expected 'recording channel start end', found {' '.join(fields)[:60]!r}")
        spans.setdefault(composed(fields[0]), []).append((start, end))
    return spans
