"""A band's whole model: from audio to a voiceprint, and from two voiceprints to a log-likelihood ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from speakertools.arrays import Floats
from speakertools.evaluation.normalisation import cohort_statistics, standardise
from speakertools.features.voice import Voice, voice_features
from speakertools.identify.bands import Band
from speakertools.identify.embedder import Embedder
from speakertools.identify.extractor import Extractor
from speakertools.transforms.vector import unit


@dataclass(frozen=True)
class Voiceprint:
    """Embeddings of one voice, each weighted by the root of its number of frames. Voiceprints add."""

    total: Floats
    frames: int

    def __add__(self, other: "Voiceprint") -> "Voiceprint":
        return Voiceprint(self.total + other.total, self.frames + other.frames)


@dataclass(frozen=True)
class Profiles:
    """Voiceprints made ready for scoring, one per row."""

    directions: Floats  # (n, size), of unit length
    lengths: Floats  # (n): of the totals
    frames: Floats  # (n)
    cohort: Floats  # (n, 2): the mean and deviation of the best cohort scores

    def voiceprint(self, row: int) -> Voiceprint:
        return Voiceprint(self.directions[row].astype(np.float32) * float(self.lengths[row]), int(self.frames[row]))

    def take(self, rows: Sequence[int]) -> "Profiles":
        return Profiles(*(array[list(rows)] for array in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Profiles"]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def calibration_terms(enrolled: Profiles, tests: Profiles) -> Floats:
    """(tests, enrolled, 3): the S-normed cosine, how short the two sides are, and their product."""
    cosines = np.hstack(
        [  # stored rows are float16, and are widened a few at a time
            tests.directions @ enrolled.directions[at : at + 128].astype(np.float32, copy=False).T
            for at in range(0, len(enrolled.directions), 128)
        ]
    )
    scores = (standardise(cosines, enrolled.cohort) + standardise(cosines, tests.cohort[:, None])) / 2
    enrolled_shortness, test_shortness = (10 / np.sqrt(side.frames.clip(100, 2000)) for side in (enrolled, tests))
    shortness = test_shortness[:, None] + enrolled_shortness
    return np.stack([scores, shortness, scores * shortness], axis=-1)


@dataclass(frozen=True)
class BandModel:
    extractor: Extractor
    embedder: Embedder
    cohort: Floats  # (n, size): embeddings of background speech. The better half normalises each score.
    calibration: Floats  # (4): a weight for each calibration term, and an offset

    @property
    def band(self) -> Band:
        return self.extractor.views.band

    def voice(self, samples: Floats) -> Voice | None:
        """The speech in some seconds of audio at 16 kHz."""
        return voice_features(self.band.resampled(samples), self.band.voice)

    def voiceprint(self, frames: Floats) -> Voiceprint:
        return Voiceprint(self.embedder(self.extractor([frames]))[0] * len(frames) ** 0.5, len(frames))

    def profiles(self, voiceprints: Sequence[Voiceprint]) -> Profiles:
        totals = np.array([each.total for each in voiceprints], np.float32).reshape(-1, self.embedder.size)
        directions, frames = unit(totals), np.array([each.frames for each in voiceprints], float)
        cohort = cohort_statistics(directions @ self.cohort.T, len(self.cohort) // 2)
        return Profiles(directions, np.linalg.norm(totals, axis=1), frames, cohort)

    def log_ratios(self, enrolled: Profiles, tests: Profiles) -> tuple[Floats, Floats]:
        """(tests, enrolled): how much likelier one speaker is than two, and what that would be at a score of 1."""
        terms = calibration_terms(enrolled, tests)
        slope, by_shortness, by_product, offset = self.calibration
        return terms @ self.calibration[:-1] + offset, slope + (by_shortness + by_product) * terms[..., 1] + offset
