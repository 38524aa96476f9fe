"""Find the cues of SRT and WebVTT, and read their times however they are spelt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from speakertools.errors import InputError

# [hours:]minutes:seconds[.fraction]. Some programs put a colon before the milliseconds, or spaces after the colons.
TIME = r"-?\d{1,7}(?:(?:: ?\d{1,2}){2}:\d{3}|(?:: ?\d{1,2}){1,2}(?:[,.] ?\d{1,9})?)"
_LINE = re.compile(r"([^\r\n]*)(?:\r\r\n|\r\n|\r|\n|\Z)")
_TIMING = re.compile(rf"[ \t\ufeff]*({TIME})[ \t]*-->[ \t]*({TIME})(?![\d:;])")
_TIMING_IN_SECONDS = re.compile(r"[ \t\ufeff]*(\d+[,.]\d+)[ \t]*-->[ \t]*(\d+[,.]\d+)\s*\Z")
_LIKE_A_TIMING = re.compile(r"[ \t]*\d+:[\d:,.; ]*[-\u2013\u2014]+ ?(>|&gt;)")
_FULL_TIME = re.compile(r"[ \t]*\d+:\d+[:,.]\d")  # which no one writes in a sentence about the time of day
_UNPADDED = re.compile(r"\d+:(\d:\d+|\d+:\d)(\.\d{1,3})?")
_OTHER_BLOCK = re.compile(r"(NOTE|STYLE|REGION)(\s|\Z)")


@dataclass(frozen=True)
class Cue:
    start: float  # seconds
    end: float
    text_start: int  # characters into the file, without blank space on either side
    text_stop: int


def seconds_of(time: str, counts_milliseconds: bool = False) -> float:
    """`counts_milliseconds` says that what follows the point is a whole number of them, and no decimal fraction."""
    fields = time.replace(" ", "").lstrip("-").replace(",", ".").split(":")
    whole, _, fraction = ".".join(fields[2:]).partition(".") if len(fields) == 4 else fields[-1].partition(".")
    seconds = sum(int(field) * 60**power for power, field in enumerate(reversed([*fields[:-1][:2], whole])))
    part = int(fraction or 0) / (1000 if counts_milliseconds else 10 ** len(fraction))
    return 0.0 if time.startswith("-") else float(seconds + part)


def _timings(lines: list[re.Match[str]], is_vtt: bool) -> Iterator[tuple[int, re.Match[str]]]:
    """Each line of times, with its place. In a cue's text, "10:30 --> 11:00" is text, and so is any arrow in a note."""
    pattern = _TIMING if any(_TIMING.match(line[1]) for line in lines) else _TIMING_IN_SECONDS
    place_in_block, has_times, is_note = 0, False, False
    for number, line in enumerate(line[1] for line in lines):
        if not line.strip():
            place_in_block, has_times, is_note = 0, False, False
            continue
        is_note |= is_vtt and not place_in_block and bool(_OTHER_BLOCK.match(line))
        is_due = (place_in_block < 2 and not has_times) or _FULL_TIME.match(line) or lines[number - 1][1].isdecimal()
        if is_due and (timing := pattern.match(line)):
            has_times = True
            yield number, timing
        elif is_due and not is_note and _LIKE_A_TIMING.match(line):
            raise InputError(f"line {number + 1}: these are no times; write them like '00:01:02,500 --> 00:01:04,000'")
        place_in_block += 1


def _text_lines(following: list[re.Match[str]], is_last: bool, is_vtt: bool) -> list[re.Match[str]]:
    """Of the lines between two lines of times. The last of them may be the next cue's number or name."""
    if following and not is_last:
        stands_apart = is_vtt and len(following) > 2 and not following[-2][1].strip() and following[0][1].strip()
        following = following[: -1 if stands_apart or following[-1][1].strip("\ufeff \t").isdecimal() else None]
    if is_vtt:  # an empty line ends a cue, but YouTube's line of one space does not
        following = following[: next((place for place, line in enumerate(following) if not line[1]), None)]
    return [line for line in following if line[1].strip()]


def read_cues(text: str, is_vtt: bool) -> tuple[list[Cue], bool]:
    """The cues that have text, and whether the file's times count milliseconds.

    Teams pads no field, so that it writes 5.090 s as 0:0:5.90. A field of one digit gives such a file away.
    """
    lines = list(_LINE.finditer(text))
    timings = list(_timings(lines, is_vtt))
    times = [time for _, timing in timings for time in timing.groups()]
    counts_milliseconds = (
        is_vtt and any(map(_UNPADDED.fullmatch, times)) and not any(re.search(r"\.(0\d|\d{4})", time) for time in times)
    )
    cues = []
    for (number, timing), stop in zip(timings, [*(number for number, _ in timings[1:]), None], strict=False):
        if own := _text_lines(lines[number + 1 : stop], stop is None, is_vtt):
            start, end = (seconds_of(time, counts_milliseconds) for time in timing.groups())
            text_start = own[0].end(1) - len(own[0][1].lstrip())
            cues.append(Cue(start, max(start, end), text_start, own[-1].start() + len(own[-1][1].rstrip())))
    return _as_spoken(cues), counts_milliseconds


def _as_spoken(cues: list[Cue]) -> list[Cue]:
    """Where most cues stay on the screen for over a quarter of the next, each was spoken only until that starts."""
    lingers = [
        one.start < other.start and 4 * (one.end - other.start) > other.end - other.start
        for one, other in pairwise(cues)
    ]
    if sum(lingers) < max(2, len(cues) / 2):
        return cues
    cut = (
        replace(one, end=other.start) if own else one for (one, other), own in zip(pairwise(cues), lingers, strict=True)
    )
    return [*cut, cues[-1]]
