"""Held-out speech to calibrate on: excerpts of many lengths, as recorded and under conditions that speakers share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, numbered, seeded
from speakertools.augment.conditions import Condition
from speakertools.augment.processing import Processing, draw_processing
from speakertools.augment.sounds import Sounds
from speakertools.backend.embeddings import Embeddings, embed
from speakertools.encoders.encoder import Encoder
from speakertools.errors import InputError
from speakertools.io.tables.table import progress
from speakertools.parallel import ordered_map
from speakertools.training.episodes import Labels
from speakertools.training.sessions import Session
from speakertools.vad.detector import SpeechDetector
from speakertools.vad.speech import RATE, Speech

_EXCERPT_SECONDS = (5, 10, 3, 0.7, 5, 2, 5, 1.2, 3, 10, 0.5, 5, 20)  # cut one after another from each session
_SPEAKERS_PER_CONDITION, _EXCERPTS_PER_SPEAKER = 12, 4
_LONGEST_DEGRADED_SECONDS = 10
_PROCESSING_SHARE = 0.4  # of conditions, which are of kinds that the built-in encoder has not met
_TELEPHONE_SHARE = 0.3  # of the others
_OWN_LINES_SHARE = 0.6  # of those, in which every excerpt is a call on a line of its own


@dataclass(frozen=True)
class _Excerpt:
    number: int
    session: Session
    samples: Floats


def _cut(sessions: Sequence[Session], threads: int) -> list[_Excerpt]:
    excerpts: list[_Excerpt] = []
    ends = (np.cumsum(_EXCERPT_SECONDS) * RATE).astype(int)
    for session, samples in zip(
        sessions, ordered_map(lambda each: each.samples(ends[-1] / RATE), sessions, threads), strict=True
    ):
        for part in np.split(samples, ends[ends <= len(samples)])[:-1]:
            excerpts.append(_Excerpt(len(excerpts), session, part))
    return excerpts


def _versions(
    excerpts: list[_Excerpt], sounds: Sounds, count: int, seed: int
) -> Iterator[tuple[_Excerpt, int, Condition | Processing | None]]:
    """Each excerpt with the number of its condition."""
    yield from ((excerpt, 0, None) for excerpt in excerpts)
    speakers: dict[int, dict[str, list[_Excerpt]]] = {}
    for excerpt in excerpts:
        if len(excerpt.samples) <= _LONGEST_DEGRADED_SECONDS * RATE:
            speakers.setdefault(excerpt.session.source, {}).setdefault(excerpt.session.speaker, []).append(excerpt)
    sources = [list(each.values()) for each in speakers.values() if len(each) > 1]
    chances = np.array([sum(map(len, source)) for source in sources], float)
    for number in range(1, count + 1 if sources else 0):
        rng = seeded(seed, "condition", str(number))
        source = sources[rng.choice(len(sources), p=chances / chances.sum())]
        is_processed, telephone = rng.random(2) < (_PROCESSING_SHARE, _TELEPHONE_SHARE)
        own_lines = telephone and not is_processed and rng.random() < _OWN_LINES_SHARE
        harsh = not telephone or rng.random() < 0.3
        shared = draw_processing(sounds, rng) if is_processed else Condition.draw(sounds, [], telephone, harsh, rng)
        for speaker in rng.permutation(len(source))[:_SPEAKERS_PER_CONDITION]:
            for index in rng.permutation(len(source[speaker]))[:_EXCERPTS_PER_SPEAKER]:
                yield (
                    source[speaker][index],
                    number,
                    Condition.draw(sounds, [], True, False, rng) if own_lines else shared,
                )


def calibration_set(
    sessions: Sequence[Session],
    detector: SpeechDetector,
    sounds: Sounds,
    conditions: int,
    encoder: Encoder,
    seed: int,
    threads: int,
) -> tuple[Embeddings, Labels]:
    """A row for each excerpt under each of its conditions, unless no speech is found in it."""

    def made(version: tuple[_Excerpt, int, Condition | Processing | None]) -> tuple[_Excerpt, int, Embeddings | None]:
        excerpt, number, condition = version
        rng = seeded(seed, "calibration", str(number), str(excerpt.number))
        samples = condition.apply(excerpt.samples, rng) if condition else excerpt.samples
        return excerpt, number, embed(encoder, [Speech(samples, detector.spans(samples))])

    versions = _versions(_cut(sessions, threads), sounds, conditions, seed)
    found = progress(ordered_map(made, versions, threads), unit="excerpt")
    rows = [(excerpt, number, row.compact()) for excerpt, number, row in found if row]
    origins = [excerpt.session for excerpt, _, _ in rows]
    labels = Labels(
        numbered((each.source, each.speaker) for each in origins),
        numbered((each.source, each.speaker, each.name) for each in origins),
        np.array([excerpt.number for excerpt, _, _ in rows], int),
        np.array([number for _, number, _ in rows], int),
        numbered(each.source for each in origins),
    )
    if len(set(labels.speakers)) < 2:
        raise InputError("the held-out speakers have too little speech to calibrate on; give 10 s or more of each")
    return Embeddings.joined([row for _, _, row in rows]), labels
