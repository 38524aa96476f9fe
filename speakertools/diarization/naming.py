"""Names for the voices of a recording: those of enrolled speakers, or numbers."""

from itertools import count

import numpy as np

from speakertools.arrays import Floats
from speakertools.backend.decisions import UNKNOWN, Answer, rank
from speakertools.diarization.pipeline import Voice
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


def named_turns(voices: list[Voice], answers: list[Answer], enrolled: list[str] | None) -> list[Turn]:
    """A voice without a name is speaker-1 and so on or, where people are enrolled, unknown-1."""
    numbered = (f"{'speaker' if enrolled is None else UNKNOWN}-{number}" for number in count(1))
    labels, turns = (label for label in numbered if label not in (enrolled or ())), []
    for voice, answer in zip(voices, answers, strict=True):
        name = next(labels) if answer.speaker == UNKNOWN else answer.speaker
        times = (voice.turns / FRAMES_PER_SECOND).tolist()
        turns += [Turn(name, start, end, answer.probability, voice.channel) for start, end in times]
    return sorted(turns, key=lambda turn: turn.start)
