"""Whose each word or cue is.

Neither a recogniser's times nor a diarizer's are exact, so a word at the edge of a turn often lies in the next one.
But speakers seldom change within a sentence. Each sentence therefore gets the speakers that leave the least of its time
unexplained, where every change of speaker within it costs some seconds too.
"""

import heapq
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from speakertools.io.data.turns import Turn
from speakertools.models.switching import best_choices
from speakertools.transcripts.units import Unit

NEAR_SECONDS = 1.0  # recognisers' times are often off by half of this
# What a change of speaker costs within a sentence: about three words. Without punctuation a sentence may have ended
# anywhere, so there it is about one word. A pause between the two words is taken off.
_CHANGE_SECONDS, _UNPUNCTUATED_CHANGE_SECONDS = 1.0, 0.5
_GUESSED_TIME_WEIGHT = 0.1  # of a word without times, so that its sentence decides unless it stands alone
_NESTING_SLACK_SECONDS = 0.25  # the usual collar, by which a reply may outlast the turn that it falls into
SENTENCE_END = re.compile(r"[.?!\u2026\u3002\uff1f\uff01\u061f\u0964][\"'\u201d\u2019\u00bb)\u300d]*\s*\Z")
ANOTHER_SPEAKER = re.compile(r"\s*([-\u2013\u2014](?!\d)|>>)")  # how subtitles mark one
Span = tuple[float, float]


def _turns_near(spans: Sequence[Span], turns: Sequence[Turn]) -> list[list[Turn]]:
    """In one sweep over both, so that a long turn or a long cue costs no more than the pairs that it is in."""
    reaches = [(turn.start - NEAR_SECONDS, turn.end + NEAR_SECONDS) for turn in turns]
    events = sorted((*span, side, place) for side, own in enumerate((spans, reaches)) for place, span in enumerate(own))
    near: list[list[Turn]] = [[] for _ in spans]
    running: tuple[list[tuple[float, int]], ...] = ([], [])  # heaps of the ends of spans, and of turns
    for start, end, side, place in events:
        others = running[1 - side]
        while others and others[0][0] < start:
            heapq.heappop(others)
        for _, other in others:
            near[other if side else place].append(turns[place if side else other])
        heapq.heappush(running[side], (end, place))
    return near


def _overlap(span: Span, turn: Turn) -> float:
    """In seconds, or minus the distance."""
    return min(span[1], turn.end) - max(span[0], turn.start)


def _support(unit: Unit, near: list[Turn]) -> dict[str, float]:
    """For each speaker: the seconds shared with the unit or else minus the distance, counted from the farthest."""
    shared: dict[str, float] = {}
    for turn in near:
        own, before = _overlap((unit.start, unit.end), turn), shared.get(turn.speaker, -NEAR_SECONDS)
        shared[turn.speaker] = own + before if min(own, before) > 0 else max(own, before)
    weight = 1 if unit.is_timed else _GUESSED_TIME_WEIGHT
    return {name: weight * (seconds + NEAR_SECONDS) for name, seconds in shared.items()}


def _change_cost(before: Unit, after: Unit, is_punctuated: bool) -> float:
    """0 where a sentence starts."""
    if SENTENCE_END.search(before.text) or ANOTHER_SPEAKER.match(after.text) or before.old_label != after.old_label:
        return 0
    if after.opens_passage and (not is_punctuated or after.text.lstrip()[:1].isupper()):
        return 0
    return max(
        0.0, (_CHANGE_SECONDS if is_punctuated else _UNPUNCTUATED_CHANGE_SECONDS) - abs(after.start - before.end)
    )


def _interjector(sentence: Span, near: list[Turn]) -> str | None:
    """The speaker of a turn that lies within another's and holds most of the sentence. Time alone favours the other."""
    start, end = sentence
    holding = [
        turn for turn in near if 2 * _overlap(sentence, turn) > end - start or turn.start < start <= end < turn.end
    ]
    if len(holding) < 2:
        return None
    inner, *outer = sorted(holding, key=lambda turn: turn.end - turn.start)
    slack = _NESTING_SLACK_SECONDS
    is_nested = any(turn.start - slack <= inner.start and inner.end <= turn.end + slack for turn in outer)
    return inner.speaker if is_nested else None


def _best_path(supports: Sequence[dict[str, float]], change_costs: Sequence[float]) -> Sequence[str | None]:
    """A speaker who is not near a unit has no support from it."""
    names = list(dict.fromkeys(name for support in supports for name in support))
    if len(names) < 2:
        return [next(iter(names), None)] * len(supports)
    gains = np.array([[support.get(name, 0.0) for name in names] for support in supports])
    return [names[choice] for choice in best_choices(gains, np.array(change_costs))]


def speakers_of(units: Sequence[Unit], turns: Sequence[Turn]) -> Iterator[str | None]:
    """For each unit, or `None` if nobody speaks near its sentence. No speaker's own turns may overlap."""
    is_punctuated = any(SENTENCE_END.search(unit.text) for unit in units)
    costs = [0.0, *(_change_cost(before, after, is_punctuated) for before, after in pairwise(units))]
    sentences = list(pairwise([*(place for place, cost in enumerate(costs) if not cost), len(units)]))
    spans = [(units[first].start, max(unit.end for unit in units[first:stop])) for first, stop in sentences]
    supports = list(map(_support, units, _turns_near([(unit.start, unit.end) for unit in units], turns)))
    for (first, stop), span, near in zip(sentences, spans, _turns_near(spans, turns), strict=True):
        if name := _interjector(span, near):
            yield from [name] * (stop - first)
        else:
            yield from _best_path(supports[first:stop], costs[first:stop])
