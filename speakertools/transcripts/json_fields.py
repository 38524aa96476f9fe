"""The text, the times and the speaker in one object of a recogniser's JSON, whatever it calls them."""

import math
import re
import statistics
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from speakertools.transcripts.cues import TIME, seconds_of

Fields = dict[str, Any]  # an object, with its keys as `plain_key` gives them
ALTERNATIVES = ("alternatives", "nbest")  # the first of these is the recogniser's choice
LABEL_KEYS = ("speaker", "speakerlabel", "speakername", "speakerdisplayname")
_TEXT_KEYS = (
    "punctuatedword",
    "word",
    "text",
    "content",
    "value",
    "transcript",
    "display",
    "displaytext",
    "body",
    "utf8",
)
_UNIT_SECONDS = {"ms": 1e-3, "milliseconds": 1e-3, "ticks": 1e-7, "seconds": 1.0, "sec": 1.0, "s": 1.0}  # Azure's ticks
_TIME_KEY = re.compile(
    r"(?:(?P<start>t?start|begin|offset|from|ts)|(?P<end>end(?:ts)?|stop|to)|(?P<duration>d?duration))"
    rf"(?:time|offset)?(?:in)?(?P<unit>{'|'.join(_UNIT_SECONDS)})?"
)
_NUMBER = re.compile(r"(\d+(?:\.\d+)?) ?(m?s)?")
_ISO_DURATION = re.compile(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")
_LATEST_SECONDS = 1e18
# In seconds, no word or segment is this long, and no letter takes this long. In milliseconds, nearly all do.
_LONG_ENTRY, _LONG_LETTER, _LONG_LETTER_IN_MILLISECONDS = 50, 5, 50_000


@lru_cache(maxsize=1024)
def plain_key(key: str) -> str:
    """start_time, startTime and StartTime are one."""
    return key.replace("_", "").lower()


def text_of(fields: Fields) -> str | None:
    for key in ALTERNATIVES:
        if isinstance(choices := fields.get(key), list) and choices and isinstance(choices[0], dict):
            fields = choices[0] | fields
    return next((text for key in _TEXT_KEYS if isinstance(text := fields.get(key), str)), None)


def old_label_of(fields: Fields) -> str | None:
    labels = (value.get("name") if isinstance(value := fields.get(key), dict) else value for key in LABEL_KEYS)
    return next((str(label) for label in labels if isinstance(label, str | int) and label != ""), None)


def _seconds(value: Any, unit: float) -> float | None:
    """Of a number in that unit, or of text such as "1.5s", "0:00:01.5" or "PT1.5S"."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return max(0.0, value * unit) if abs(value) < _LATEST_SECONDS else None
    if isinstance(value, dict) and value.keys() <= {"seconds", "nanos"}:  # Google's protocol buffers
        return (_seconds(value.get("seconds"), 1) or 0) + (_seconds(value.get("nanos"), 1e-9) or 0)
    if not isinstance(value, str):
        return None
    if number := _NUMBER.fullmatch(value):
        return _seconds(float(number[1]), _UNIT_SECONDS[number[2]] if number[2] else unit)
    if iso := _ISO_DURATION.fullmatch(value):
        return math.fsum(float(part or 0) * 60**power for power, part in enumerate(reversed(iso.groups())))
    return seconds_of(value) if re.fullmatch(TIME, value) else None


@lru_cache(maxsize=256)
def _time_keys(keys: tuple[str, ...]) -> list[tuple[str, str, float | None]]:
    """Each with its role and its unit, the surest last. Beside "start", NeMo's "start_offset" counts frames."""
    matches = sorted(filter(None, map(_TIME_KEY.fullmatch, keys)), key=lambda key: (bool(key["unit"]), -len(key[0])))
    roles = ("start", "end", "duration")
    return [(key[0], next(filter(key.group, roles)), _UNIT_SECONDS.get(key["unit"])) for key in matches]


def times_of(fields: Fields, unit: float) -> tuple[float, float | None] | None:
    """The start and, if it is given, the end. `unit` is in seconds, for numbers whose keys name none."""
    for key, own_unit in (("offsets", 1e-3), ("timestamps", unit)):  # whisper.cpp
        if isinstance(inner := fields.get(key), dict):
            return times_of(inner, own_unit)
    if (stamp := fields.get("timestamp")) is not None:  # Transformers writes a pair
        parts = stamp.split("-") if isinstance(stamp, str) else stamp
        if isinstance(parts, list) and (pair := times_of(dict(zip(("start", "end"), parts, strict=False)), unit)):
            return pair if len(parts) <= 2 else None
    times = {
        role: seconds
        for key, role, own_unit in _time_keys(tuple(fields))
        if (seconds := _seconds(fields[key], own_unit or unit)) is not None
    }
    if "start" not in times:  # Google leaves out a start of 0
        return (0.0, times["end"]) if "end" in times and "start" not in fields else None
    return times["start"], times.get("end", times["start"] + times["duration"] if "duration" in times else None)


def unit_of(objects: Iterable[Fields]) -> float:
    """The seconds that a bare 1 stands for. AssemblyAI's "start" counts milliseconds, and Whisper's seconds."""
    lengths, paces = [], []
    for fields in objects:
        start, end = times = times_of(fields, 1) or (0, 0)
        if (text := text_of(fields)) and end is not None and end > start and times != times_of(fields, 2):
            lengths.append(end - start)
            paces.append(lengths[-1] / len(text))
    if not lengths or statistics.median(lengths) < _LONG_ENTRY or statistics.median(paces) < _LONG_LETTER:
        return 1.0
    return _UNIT_SECONDS["ms" if statistics.median(paces) < _LONG_LETTER_IN_MILLISECONDS else "ticks"]
