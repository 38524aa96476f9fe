"""The built-in encoder. Telephone speech fills only the second of its two bands."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from speakertools.arrays import Floats
from speakertools.encoders.builtin.front_end import band_features
from speakertools.encoders.builtin.projection import Projection
from speakertools.encoders.builtin.settings import Band
from speakertools.encoders.builtin.statistics import Extractor
from speakertools.encoders.embeddings import ENOUGH_SECONDS, FILLED_BAND_HZ, Embeddings
from speakertools.encoders.encoder import FRAMES_PER_SECOND, Speech
from speakertools.features.bandwidth import MIN_WIDEBAND_HZ, bandwidth
from speakertools.transforms.vector import unit

BUILTIN = "builtin"
_PROBE_VALUES = 64


@dataclass(frozen=True)
class BandModel:
    extractor: Extractor
    projection: Projection

    @property
    def band(self) -> Band:
        return self.extractor.normaliser.band


@dataclass(frozen=True)
class SpeechFeatures:
    bands: list[Floats | None]  # `None` for a band that the speech does not fill
    bandwidth: float  # Hz


def features_of(speech: Speech, bands: Iterable[Band]) -> SpeechFeatures | None:
    if not len(speech.spans):
        return None
    hertz, front_ends = bandwidth(speech.spoken()), [band.front_end for band in bands]
    lacking = int(hertz < MIN_WIDEBAND_HZ)
    found = band_features(speech, front_ends[lacking:])
    return None if found is None else SpeechFeatures([*[None] * lacking, *found], hertz)


def _wideband_only(speech: Speech, band: Band) -> SpeechFeatures | None:
    """`None` unless the speech is wide and long enough for that band to decide its trials alone."""
    least = ENOUGH_SECONDS * FRAMES_PER_SECOND
    if speech.frame_marks().sum() < least or (hertz := bandwidth(speech.spoken())) < FILLED_BAND_HZ[1]:
        return None
    found = band_features(speech, [band.front_end])
    return SpeechFeatures([found[0], None], hertz) if found and len(found[0]) >= least else None


@dataclass(frozen=True)
class BuiltinEncoder:
    models: dict[str, BandModel]  # by band, the widest first
    name: str = BUILTIN
    may_skip_telephone: bool = False

    def for_tests_of(self, enrolled: Embeddings) -> "BuiltinEncoder":
        """One that gives the same scores against these speakers, and skips the second band where it can."""
        return replace(self, may_skip_telephone=bool((enrolled.wide_shares == 1).all()))

    @property
    def part_sizes(self) -> tuple[int, ...]:
        return tuple(model.projection.size for model in self.models.values())

    @property
    def probe(self) -> Floats:
        """Some of the trained values, which tell this model from any other."""
        return unit(
            np.concatenate([unit(each.projection.network_lda[:_PROBE_VALUES, 0]) for each in self.models.values()])
        )

    def embed_features(self, features: SpeechFeatures) -> Embeddings:
        parts: list[Floats] = []
        seconds, novelty = np.zeros((1, len(self.models))), np.zeros((1, len(self.models)))
        for index, (model, frames) in enumerate(zip(self.models.values(), features.bands, strict=True)):
            if frames is None:
                parts.append(np.zeros((1, model.projection.size), np.float32))
                continue
            stats = model.extractor([frames])
            parts.append(model.projection(stats))
            seconds[0, index], novelty[0, index] = len(frames) / FRAMES_PER_SECOND, model.projection.novelty(stats)[0]
        return Embeddings.of_parts(parts, seconds, novelty, np.array([features.bandwidth]))

    def embed(self, stretches: Iterable[Speech]) -> Embeddings | None:
        bands, remaining = [model.band for model in self.models.values()], iter(stretches)
        first = list(islice(remaining, 2))
        if self.may_skip_telephone and len(first) == 1 and (wide := _wideband_only(first[0], bands[0])):
            return self.embed_features(wide)
        found = (features_of(speech, bands) for speech in chain(first, remaining))
        rows = [self.embed_features(features) for features in found if features]
        return Embeddings.joined(rows).mean() if rows else None
