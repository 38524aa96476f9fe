"""Who speaks when: join the answers of overlapping windows into turns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from speakertools.identify.decisions import NO_SPEECH

_LONGEST_PAUSE_SECONDS = 0.5  # within one turn


@dataclass(frozen=True)
class Turn:
    speaker: str  # a name or UNKNOWN
    start: float  # seconds
    end: float
    probability: float  # the mean over the turn


def join_turns(pieces: Iterable[Turn]) -> Iterator[Turn]:
    turn = None
    for piece in pieces:
        if piece.speaker == NO_SPEECH:
            continue
        if turn and turn.speaker == piece.speaker and piece.start - turn.end <= _LONGEST_PAUSE_SECONDS:
            share = (piece.end - piece.start) / (piece.end - turn.start)
            turn = replace(
                turn, end=piece.end, probability=turn.probability + share * (piece.probability - turn.probability)
            )
        else:
            if turn:
                yield turn
            turn = piece
    if turn:
        yield turn
