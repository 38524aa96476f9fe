"""The answers of sid-identify for many ways of enrolling, with each file embedded only once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speakertools.backend.decisions import NO_SPEECH, UNKNOWN, UNKNOWN_PRIOR, rank
from speakertools.backend.embeddings import Embeddings, embed
from speakertools.identify.audio import as_clip
from speakertools.identify.parts import choose_encoder
from speakertools.parallel import ordered_map
from speakertools.store.detector import read_detector
from speakertools.vad.detector import detected_speech
from speakertools.vad.speech import RATE

Enrolment = Mapping[str, Sequence[Path]]
_THREADS = 2


@dataclass(frozen=True)
class Outcome:
    speaker: str
    truth: str  # the speaker, or UNKNOWN for one who is not enrolled
    answer: str
    probability: float

    @property
    def is_right(self) -> bool:
        return self.answer == self.truth

    @property
    def is_wrong_name(self) -> bool:
        return self.answer not in (self.truth, UNKNOWN, NO_SPEECH)


def by_speaker(folder: Path) -> dict[str, list[Path]]:
    return {speaker.name: sorted(speaker.iterdir()) for speaker in sorted(folder.iterdir())}


def per_cent(marks: Sequence[bool]) -> str:
    return f"{100 * np.mean(marks):.1f}" if marks else ""


class System:
    def __init__(self, encoder: str, background: str | None = None) -> None:
        self.name, self.detector = encoder, read_detector()
        self._encoder, self._backend = choose_encoder(encoder, background)
        self._known: dict[Path, Embeddings | None] = {}

    def _embed(self, files: Sequence[Path]) -> list[Embeddings | None]:
        def heard(file: Path) -> Embeddings | None:
            return embed(self._encoder, detected_speech(as_clip(file).blocks(RATE), self.detector))

        new = list({file.resolve() for file in files} - self._known.keys())
        self._known.update(zip(new, ordered_map(heard, new, _THREADS), strict=True))
        return [self._known[file.resolve()] for file in files]

    def outcomes(self, enrolment: Enrolment, tests: Enrolment, unknown_prior: float = UNKNOWN_PRIOR) -> list[Outcome]:
        """Recordings without speech are left out of the enrolment, as by --skip-bad."""
        files = [file for own in tests.values() for file in own]
        found = self._embed(files + [file for own in enrolment.values() for file in own])[: len(files)]
        spoken = {name: rows for name, own in enrolment.items() if (rows := list(filter(None, self._embed(own))))}
        speakers = Embeddings.joined([Embeddings.joined(rows).compact().mean() for rows in spoken.values()])
        scorer = self._backend.enrol(speakers, self._backend.side_statistics(speakers))
        scores, outcomes = iter(scorer.scores(Embeddings.joined(list(filter(None, found))))), []
        for file, embedding in zip(files, found, strict=True):
            (answer,) = rank(list(spoken), next(scores) if embedding else None, True, unknown_prior, 1)
            name = file.parent.name
            outcomes.append(
                Outcome(name, name if name in enrolment else UNKNOWN, answer.speaker, answer.probability or 0)
            )
        return outcomes
