"""The built-in encoder. Telephone speech fills only the second of its two bands."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from speakertools.arrays import Floats
from speakertools.encoders.builtin.front_end import band_features
from speakertools.encoders.builtin.projection import Projection
from speakertools.encoders.builtin.settings import Band
from speakertools.encoders.builtin.statistics import Extractor
from speakertools.encoders.encoder import ENOUGH_SECONDS, Encoding
from speakertools.features.bandwidth import FILLED_BAND_HZ, MIN_WIDEBAND_HZ
from speakertools.transforms.vector import unit
from speakertools.vad.speech import FRAMES_PER_SECOND, Speech

BUILTIN = "builtin"
_PROBE_VALUES = 64


@dataclass(frozen=True)
class Subsystem:
    extractor: Extractor
    projection: Projection


@dataclass(frozen=True)
class BandModel:
    subsystems: tuple[Subsystem, ...]

    @property
    def band(self) -> Band:
        return self.subsystems[0].projection.band

    @property
    def size(self) -> int:
        return sum(subsystem.projection.size for subsystem in self.subsystems)

    def __call__(self, frames: Floats | None) -> tuple[Floats, float]:
        """One row of unit length, or of zeros without frames, and its out-of-domain score."""
        if frames is None:
            return np.zeros((1, self.size), np.float32), 0
        # Neighbouring frames overlap so much that two networks can take turns at them.
        seen = [
            (subsystem.projection, subsystem.extractor([frames], slice(turn, None, len(self.subsystems))))
            for turn, subsystem in enumerate(self.subsystems)
        ]
        out_of_domain = np.mean([projection.out_of_domain(stats) for projection, stats in seen])
        return unit(np.hstack([projection(stats) for projection, stats in seen])), float(out_of_domain)


@dataclass(frozen=True)
class BuiltinEncoder:
    models: dict[str, BandModel]  # by band, the widest first
    name: str = BUILTIN

    @property
    def part_sizes(self) -> tuple[int, ...]:
        return tuple(model.size for model in self.models.values())

    @property
    def probe(self) -> Floats:
        """Some of the trained values, which tell this model from any other."""
        trained = (model.subsystems[0].projection.network_lda for model in self.models.values())
        return unit(np.concatenate([unit(each[:_PROBE_VALUES, 0]) for each in trained]))

    def _features(self, speech: Speech, may_skip_telephone: bool) -> list[Floats | None] | None:
        """Each band's frames, with `None` for a band that the speech does not fill or that is not needed."""
        front_ends, least = [model.band.front_end for model in self.models.values()], ENOUGH_SECONDS * FRAMES_PER_SECOND
        if may_skip_telephone and speech.bandwidth >= FILLED_BAND_HZ[1] and speech.frame_marks().sum() >= least:
            found = band_features(speech, front_ends[:1])
            if found and len(found[0]) >= least:
                return [found[0], None]
        lacking = int(speech.bandwidth < MIN_WIDEBAND_HZ)
        found = band_features(speech, front_ends[lacking:])
        return None if found is None else [*[None] * lacking, *found]

    def encode(self, stretches: Iterable[Speech], widest_suffices: bool = False) -> Iterator[Encoding]:
        remaining = iter(stretches)
        first = list(islice(remaining, 2))
        may_skip_telephone = widest_suffices and len(first) == 1  # a later stretch may be telephone speech
        for speech in chain(first, remaining):
            if len(speech.spoken()) and (bands := self._features(speech, may_skip_telephone)):
                found = [model(frames) for model, frames in zip(self.models.values(), bands, strict=True)]
                seconds = [0 if frames is None else len(frames) / FRAMES_PER_SECOND for frames in bands]
                yield Encoding([speech], [part for part, _ in found], seconds, [score for _, score in found])
