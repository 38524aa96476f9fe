"""Speakers in SRT and WebVTT: a cue's text is cut wherever the speaker may change, and each fragment gets a label."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from html import escape, unescape
from itertools import groupby, pairwise

from speakertools.io.names import escaped
from speakertools.transcripts.attribution import ANOTHER_SPEAKER
from speakertools.transcripts.cues import TIME, Cue, read_cues, seconds_of
from speakertools.transcripts.old_labels import TextLabel, TextLabels, is_nameless
from speakertools.transcripts.units import Edit, Found, Unit, label_of, share_out

_BOUNDARY = re.compile(
    rf"<(?P<time>{TIME})>|<v(?P<classes>(?:\.[^\s<>]+)?)(?:[ \t](?P<voice>[^<>\r\n]*))?>|(?P<close></v>)|[\r\n]\s*|\Z"
)
_MARKUP = re.compile(r"</?[a-z][^<>\r\n]*>|\{\\[^}\r\n]*\}", re.IGNORECASE)
_HIGHLIGHT = re.compile(r"<(u|b|font)[ >]")  # of the word that is being spoken
_SRT_POSITION = re.compile(r"(?:\{\\[^}]*\})*")  # which players look for at the very start
_NO_SRT_MARKUP = str.maketrans("<>{}\\", "\u2039\u203a()/")  # SRT has no escapes
_MOMENT_SECONDS = 0.1  # a cue this short only scrolls the screen, and cues this close follow each other directly
# Of a file's cues repeat the one before, at least, if its captions roll. Pauses break the chain.
_ROLLING_SHARE = 1 / 3


@dataclass
class _Fragment:
    """Text between two places where a line, a timed word or a voice starts."""

    at: int  # where a new label goes
    line: int
    text: str
    time: float | None  # at which it is spoken, if a tag says so
    old_label: str | None
    tag: re.Match[str] | None  # the voice tag that it starts with
    label: TextLabel | None  # the label in words that it starts with
    closing: re.Match[str] | None = None  # the end of a voice span that follows it
    units: list[Unit] = field(default_factory=list)  # its own, or those that it repeats


def _lines(fragments: list[_Fragment]) -> list[list[_Fragment]]:
    return [list(line) for _, line in groupby(fragments, lambda fragment: fragment.line)]


def _words(line: list[_Fragment]) -> str:
    return "".join("".join(fragment.text for fragment in line).split())


def srt_text(text: str) -> str:
    return escaped(text).translate(_NO_SRT_MARKUP)


class Subtitles:
    def __init__(self, text: str, names: Collection[str]) -> None:
        """`names` are the speakers to be put in, so an old label with one of them is known for a label."""
        self._text, self._is_vtt = text, text.lstrip("\ufeff \t\r\n").startswith("WEBVTT")
        cues, self._counts_milliseconds = read_cues(text, self._is_vtt)
        places = [(cue.text_start, cue.text_stop) for cue in cues]
        self._labels = TextLabels(text, places, [*names, *map(srt_text, names)])
        self._cues = [(cue, fragments) for cue in cues if (fragments := self._fragments(cue))]
        self.sequences = [list(self._units())]

    def _fragments(self, cue: Cue) -> list[_Fragment]:
        fragments: list[_Fragment] = []
        at, line, time, tag, voice, old_label = cue.text_start, 0, None, None, None, None
        while at < cue.text_stop:
            starts_line = not fragments or fragments[-1].line != line
            follows_tag = self._text.startswith("<", at) and _BOUNDARY.match(self._text, at)
            label = (
                self._labels.at(at, cue.text_stop, not fragments, voice) if starts_line and not follows_tag else None
            )
            if label and (not voice or is_nameless(voice)):
                old_label = label.name
            boundary = _BOUNDARY.search(self._text, label.stop if label else at, cue.text_stop)
            assert boundary is not None  # the end is one
            raw = (
                self._text[at : label.start] + self._text[label.stop : boundary.start()]
                if label
                else self._text[at : boundary.start()]
            )
            if (words := unescape(_MARKUP.sub("", raw))).strip() or (label and boundary.start() < cue.text_stop):
                fragments.append(_Fragment(at, line, words, time, old_label, tag, label))
                time = tag = None
            if boundary["time"]:
                time = seconds_of(boundary["time"], self._counts_milliseconds)
            elif boundary["close"]:
                voice = old_label = None
                if fragments:
                    fragments[-1].closing = boundary
            elif boundary[0].startswith("<"):
                tag, voice = boundary, unescape(boundary["voice"] or "").strip() or None
                old_label = voice
            else:
                line += 1
            at = boundary.end()
        return fragments

    def _repeated_lines(self, earlier: tuple[Cue, list[_Fragment]], later: tuple[Cue, list[_Fragment]]) -> int:
        """How many of a cue's first lines are the last ones of the cue before. Words with times are always new."""
        if abs(later[0].start - earlier[0].end) > _MOMENT_SECONDS:
            return 0
        old, lines = list(map(_words, _lines(earlier[1]))), _lines(later[1])
        new = [_words(line) if all(fragment.time is None for fragment in line) else None for line in lines]
        return next((count for count in range(min(len(old), len(new), 4), 0, -1) if old[-count:] == new[:count]), 0)

    def _repeats(self) -> list[int]:
        """For each cue, the lines that only stay on the screen. Two people who both say "Hello." repeat nothing."""
        counts = [0, *(self._repeated_lines(*pair) for pair in pairwise(self._cues))]
        scrolls = sum(
            count > 0
            and (count < len(_lines(fragments)) or cue.end - cue.start < _MOMENT_SECONDS or self._highlights(cue))
            for count, (cue, fragments) in zip(counts, self._cues, strict=False)
        )
        return counts if scrolls >= _ROLLING_SHARE * (len(self._cues) - 1) else [0] * len(counts)

    def _highlights(self, cue: Cue) -> bool:
        return _HIGHLIGHT.search(self._text, cue.text_start, cue.text_stop) is not None

    def _units(self) -> Iterator[Unit]:
        before: list[list[_Fragment]] = []
        for (cue, fragments), repeats in zip(self._cues, self._repeats(), strict=False):
            lines = _lines(fragments)
            for line, original in zip(lines[:repeats], before[len(before) - repeats :], strict=False):
                for fragment in line:
                    fragment.units = list(dict.fromkeys(unit for each in original for unit in each.units))
            if repeats == len(lines) and self._highlights(cue):  # the same text, with its next word marked
                lines[-1][-1].units[-1].end = cue.end
            yield from _new_units(cue, [fragment for line in lines[repeats:] for fragment in line])
            before = lines

    def _voice_tag(self, name: str, old: re.Match[str] | None) -> str:
        return f"<v{old['classes'] if old else ''} {escape(escaped(name), False)}>"

    def _edits_of(self, fragments: list[_Fragment], found: Found) -> Iterator[Edit]:
        shown, is_open = None, False  # the name that a reader has seen last, and whether its voice span goes on
        for fragment in fragments:
            name, label = label_of(fragment.units, fragment.old_label, found), fragment.label
            if (
                label
                and label.is_single
                and name == label.name
                and name not in map(found.get, fragment.units)
                and not (fragment.tag or is_open)
            ):
                shown = name  # a real name, which a number does not replace, stays as it was written
            elif self._is_vtt or fragment.tag or is_open:
                if label:
                    yield label.start, label.stop, ""
                if fragment.tag:
                    yield *fragment.tag.span(), self._voice_tag(name, fragment.tag) if name else ""
                    shown, is_open = name, bool(name)
                elif name and (name != shown or (label and not is_open)):
                    yield fragment.at, fragment.at, "</v>" * is_open + self._voice_tag(name, None)
                    shown, is_open = name, True
            elif label or (name and name != shown):
                at = _SRT_POSITION.match(self._text, fragment.at).end()  # type: ignore[union-attr]
                start, stop = (label.start, label.stop) if label else (at, at)
                yield start, stop, f"{srt_text(name)}: " if name and name != shown else ""
                shown = name
            if fragment.closing:
                yield from [] if is_open else [(*fragment.closing.span(), "")]
                shown, is_open = None, False

    def edits(self, found: Found) -> Iterator[Edit]:
        return (edit for _, fragments in self._cues for edit in self._edits_of(fragments, found))


def _new_units(cue: Cue, fragments: list[_Fragment]) -> Iterator[Unit]:
    """A line goes on with the one above, unless a time, a label or a dash sets it apart."""
    runs: list[tuple[float, list[Unit]]] = []  # the units from each known time on
    for fragment in fragments:
        if not runs or fragment.time is not None:
            runs.append((cue.start if fragment.time is None else fragment.time, []))
        units = runs[-1][1]
        if not units or fragment.tag or fragment.label or ANOTHER_SPEAKER.match(fragment.text):
            units.append(Unit(fragment.text, 0, 0, fragment is fragments[0], fragment.old_label))
        else:
            units[-1].text += f" {fragment.text}"
        fragment.units = [units[-1]]
    for (start, units), (end, _) in pairwise([*runs, (cue.end, [])]):
        share_out(units, start, end)
        yield from units
