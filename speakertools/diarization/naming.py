"""Names for the voices of a recording: those of enrolled speakers, or numbers."""

from dataclasses import replace
from itertools import count

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.decisions import UNKNOWN, Answer, rank
from speakertools.diarization.voices import Voice, one_at_a_time
from speakertools.io.data.turns import Turn
from speakertools.vad.speech import FRAMES_PER_SECOND


def name_voices(voices: list[Voice], scores: list[Floats | None], names: list[str], prior: float) -> list[Answer]:
    """The best match chooses first. Its name is then out for every voice that talks to it."""
    answers = [Answer(UNKNOWN, None)] * len(voices)
    scored = [(number, own) for number, own in enumerate(scores) if own is not None]
    for number, own in sorted(scored, key=lambda pair: -pair[1].max()):
        others = zip(voices, answers, strict=True)
        taken = [
            answer.speaker for other, answer in others if answer.speaker != UNKNOWN and voices[number].talks_to(other)
        ]
        if not (is_taken := np.isin(names, taken)).all():
            (answers[number],) = rank(names, np.where(is_taken, -np.inf, own), True, prior, 1)
    return answers


def numbered(answers: list[Answer], enrolled: list[str] | None) -> list[Answer]:
    """A voice without a name is speaker-1 and so on or, where people are enrolled, unknown-1."""
    numbers = (f"{'speaker' if enrolled is None else UNKNOWN}-{number}" for number in count(1))
    labels = (label for label in numbers if label not in (enrolled or ()))
    return [replace(each, speaker=next(labels)) if each.speaker == UNKNOWN else each for each in answers]


def turns_of(labelled: list[tuple[Voice, Answer]], is_exclusive: bool = False) -> list[Turn]:
    voices = [voice for voice, _ in labelled]
    turns = (
        Turn(answer.speaker, start, end, answer.probability, voice.channel)
        for voice, (_, answer) in zip(one_at_a_time(voices) if is_exclusive else voices, labelled, strict=True)
        for start, end in (voice.turns / FRAMES_PER_SECOND).tolist()
    )
    return sorted(turns, key=lambda turn: turn.start)
