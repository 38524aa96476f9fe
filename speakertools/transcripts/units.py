"""What every kind of transcript comes down to: words or cues with times, and edits to its text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from speakertools.transcripts.old_labels import name_to_write

Edit = tuple[int, int, str]  # the characters from and to, and what takes their place
_LEAST_WEIGHT_SECONDS = 0.01  # of a word without length, so that it still has a say


@dataclass(eq=False)
class Unit:
    """The smallest part that has times: a word, or a cue without times for its words."""

    text: str
    start: float  # seconds
    end: float
    opens_passage: bool  # whether a cue or segment starts with it
    old_label: str | None = None
    is_timed: bool = True  # and its times are not only guessed from its neighbours'


Found = Mapping[Unit, str | None]  # the speaker of each unit, if anyone speaks near it


class Document(Protocol):
    @property
    def sequences(self) -> Sequence[Sequence[Unit]]:
        """Each is one reading of the recording, in order. A file may hold several, such as words and sentences."""

    def edits(self, found: Found) -> Iterator[Edit]: ...


def share_out(units: Sequence[Unit], start: float, end: float) -> None:
    """Give units the time between them, each by the length of its text."""
    per_character = max(0.0, end - start) / max(1, sum(len(unit.text) for unit in units))
    for unit in units:
        unit.start, unit.end = start, (start := start + per_character * len(unit.text))


def label_of(units: Iterable[Unit], old_label: str | None, found: Found) -> str | None:
    """For a stretch of text that holds these units, or repeats them: whoever says most of it."""
    seconds: Counter[str] = Counter()
    for unit in units:
        if name := found[unit]:
            seconds[name] += max(unit.end - unit.start, _LEAST_WEIGHT_SECONDS)  # type: ignore[assignment]
    return name_to_write(old_label, max(seconds, key=seconds.__getitem__, default=None))
