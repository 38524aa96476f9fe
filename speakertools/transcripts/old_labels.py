"""The speakers that a transcript names already, as opposed to text that only looks like a speaker's label."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from speakertools.io.names import as_key, composed, is_placeholder

# What recognisers write before anyone has named a voice. The short forms count only where a label is certain.
_NUMBERED = re.compile(r"(unknown|unidentified)([-_ ]?(speaker|\d+))?|(speaker|spk)([-_ ]?\d+|[-_ ][a-z?])", re.I)
_SHORT = re.compile(r"[a-z]?\d+|[a-z]|uu|guest-\d+|none|null", re.I)
# Before a label: markup, a position code, and the dash or arrows with which subtitles mark another speaker.
_LEAD = re.compile(r"(?:[ \t]|</?[a-z][^<>\r\n]*>|\{\\[^}\r\n]*\}|[-\u2013\u2014](?= )|>>|&gt;&gt;)*", re.I)
_BRACKETED = re.compile(r"(?:\[([^\]\r\n]{1,80})\]|\(([^)\r\n]{1,80})\))(:?)\s*")
_COLON = re.compile(r":(?:\s+|\Z|(?=</))|\uff1a\s*")
_LINE_START = re.compile(r"[^\r\n]{0,100}")  # a label ends within this
_NAME_WORDS = 6  # at most, as in "Dr. Ann van Lee", before any "(she/her)"
_UNLABELLED_SHARE = 0.2  # of a file's cues, at most, for a single word that starts only one of them to be a label
# The words with which a spoken or written line most often starts, where a colon follows.
_HEADINGS = re.compile(
    r"(note|nb|p\.?s\.?|warning|attention|important|reminder|remember|tip|hint|example|question|answer|q|a"
    r"|step|chapter|part|item|rule|agenda|topic|subject|title|source|summary|update|first|second|third|next|finally"
    r"|listen|look|wait|well|so|ok|okay|yes|no|now|today|again|problem|solution|result|fact|quote|time|date|music)"
    r"( \w{1,5})?",
    re.I,
)


def is_nameless(label: str) -> bool:
    return is_placeholder(label) or bool(_NUMBERED.fullmatch(label) or _SHORT.fullmatch(label))


def name_to_write(old: str | None, new: str | None) -> str | None:
    """A real name gives way only to another real name. A number from another diarizer never stays."""
    return old if old and not is_nameless(old) and (new is None or is_placeholder(new)) else new


def _spelling(name: str) -> str:
    return as_key(composed(name)).casefold()


@dataclass(frozen=True)
class TextLabel:
    start: int
    stop: int  # after the spaces that follow it
    name: str
    is_single: bool = True  # and not several, as from labelling twice


class TextLabels:
    """Finds labels such as "Ann: " and "[SPEAKER_00]: " in a file's cues.

    "Note: " looks the same as "Ann: ". So a plain word is a label only if it is one of today's speakers, or if most of
    the file's cues start in that way, as Zoom's and our own do.
    """

    def __init__(self, text: str, cues: Sequence[tuple[int, int]], names: Collection[str]) -> None:
        self._text, self._names = text, set(map(_spelling, names))
        starts = [self._possible(self._after_lead(start, stop), stop) for start, stop in cues]
        counts = Counter(label.name for label in starts if label)
        is_tagged = [text.startswith(("<v ", "<v."), start) for start, _ in cues]
        bare = sum(not label and not tagged for label, tagged in zip(starts, is_tagged, strict=True))
        self._recurring = {name for name, count in counts.items() if count > 1}
        has_a_name = self._recurring or any(map(self._is_certain, counts))
        has_a_name = has_a_name or (not bare and all(name[0] == name[0].upper() for name in counts))
        self._is_custom = counts.total() > bare and bool(has_a_name or any(is_tagged))
        self._is_nearly_always = bare <= _UNLABELLED_SHARE * len(cues)
        # Where voice tags do the naming, a label in the text as well would be in most cues too.
        self._is_custom_in_tags = self._is_custom and 2 * counts.total() > len(cues) and bool(has_a_name)

    def _after_lead(self, at: int, stop: int) -> int:
        return _LEAD.match(self._text, at, stop).end()  # type: ignore[union-attr]

    def _is_certain(self, name: str) -> bool:
        return _spelling(name) in self._names or bool(_NUMBERED.fullmatch(name))

    def _before_colons(self, at: int, stop: int) -> list[TextLabel]:
        reach = _LINE_START.match(self._text, at, stop).end()  # type: ignore[union-attr]
        colons = (
            _COLON.match(self._text, place, stop) for place in range(at + 1, reach) if self._text[place] in ":\uff1a"
        )
        return [TextLabel(at, colon.end(), self._text[at : colon.start()].strip()) for colon in colons if colon]

    def _possible(self, at: int, stop: int) -> TextLabel | None:
        label = next(iter(self._before_colons(at, stop)), None)
        if not label or re.search(r"[<>\[\]!?\":]", label.name) or _HEADINGS.fullmatch(label.name):
            return None
        words = label.name.partition(" (")[0].split()
        if not 0 < len(words) <= _NAME_WORDS or words[0][0].isdigit():
            return None
        return None if len(words) > 1 and words[0][0].isupper() and words[-1].islower() else label  # as in "He said"

    def _certain(self, at: int, stop: int) -> TextLabel | None:
        if bracketed := _BRACKETED.match(self._text, at, stop):
            name = bracketed[1] or bracketed[2]
            if self._is_certain(name) or (bracketed[1] and bracketed[3] and not _HEADINGS.fullmatch(name)):
                return TextLabel(at, bracketed.end(), name)
        return next((label for label in self._before_colons(at, stop) if self._is_certain(label.name)), None)

    def _customary(self, at: int, stop: int, opens_cue: bool) -> TextLabel | None:
        if not self._is_custom or not (label := self._possible(at, stop)):
            return None
        is_like_a_name = not label.name[0].islower() if " " in label.name else self._is_nearly_always
        return label if label.name in self._recurring or (opens_cue and is_like_a_name) else None

    def at(self, start: int, stop: int, opens_cue: bool, voice: str | None) -> TextLabel | None:
        """At the start of a line, which may lie in a voice tag."""
        at = self._after_lead(start, stop)
        label = self._certain(at, stop) or self._customary(at, stop, opens_cue)
        if label and voice and not self._is_custom_in_tags and not self._repeats(label.name, voice):
            return None  # someone is being addressed
        while label and (further := self._certain(label.stop, stop)) and self._repeats(further.name, label.name):
            label = TextLabel(at, further.stop, further.name if is_nameless(label.name) else label.name, False)
        return label

    @staticmethod
    def _repeats(name: str, first: str) -> bool:
        """Whether a second label can only be left over from an earlier labelling."""
        return is_nameless(name) or is_nameless(first) or _spelling(name) == _spelling(first)
