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
from speakertools.features.acoustics import BANDWIDTH, acoustics
from speakertools.features.bandwidth import MIN_WIDEBAND_HZ
from speakertools.transforms.vector import unit

BUILTIN = "builtin"
_PROBE_VALUES = 64


@dataclass(frozen=True)
class View:
    extractor: Extractor
    projection: Projection


@dataclass(frozen=True)
class BandModel:
    views: tuple[View, ...]

    @property
    def band(self) -> Band:
        return self.views[0].projection.band

    @property
    def size(self) -> int:
        return sum(view.projection.size for view in self.views)

    def __call__(self, frames: Floats) -> tuple[Floats, float]:
        """One row of unit length, and its novelty."""
        # Neighbouring frames overlap so much that two networks can take turns at them.
        seen = [
            (view.projection, view.extractor([frames], slice(turn, None, len(self.views))))
            for turn, view in enumerate(self.views)
        ]
        novelty = np.mean([projection.novelty(stats) for projection, stats in seen])
        return unit(np.hstack([projection(stats) for projection, stats in seen])), float(novelty)


@dataclass(frozen=True)
class BuiltinEncoder:
    models: dict[str, BandModel]  # by band, the widest first
    name: str = BUILTIN
    may_skip_telephone: bool = False

    def for_tests_of(self, enrolled: Embeddings) -> "BuiltinEncoder":
        """It skips the second band where the first decides every trial."""
        return replace(self, may_skip_telephone=bool((enrolled.wide_shares == 1).all()))

    @property
    def part_sizes(self) -> tuple[int, ...]:
        return tuple(model.size for model in self.models.values())

    @property
    def probe(self) -> Floats:
        """Some of the trained values, which tell this model from any other."""
        trained = (model.views[0].projection.network_lda for model in self.models.values())
        return unit(np.concatenate([unit(each[:_PROBE_VALUES, 0]) for each in trained]))

    def _features(self, speech: Speech, hertz: float, may_skip_telephone: bool) -> list[Floats | None] | None:
        """Each band's frames, with `None` for a band that the speech does not fill or that is not needed."""
        front_ends, least = [model.band.front_end for model in self.models.values()], ENOUGH_SECONDS * FRAMES_PER_SECOND
        if may_skip_telephone and hertz >= FILLED_BAND_HZ[1] and speech.frame_marks().sum() >= least:
            found = band_features(speech, front_ends[:1])
            if found and len(found[0]) >= least:
                return [found[0], None]
        lacking = int(hertz < MIN_WIDEBAND_HZ)
        found = band_features(speech, front_ends[lacking:])
        return None if found is None else [*[None] * lacking, *found]

    def _embed_stretch(self, speech: Speech, may_skip_telephone: bool) -> Embeddings | None:
        if not len(spoken := speech.spoken()):
            return None
        measured = acoustics(spoken)
        if (bands := self._features(speech, measured[BANDWIDTH], may_skip_telephone)) is None:
            return None
        parts: list[Floats] = []
        seconds, novelty = np.zeros((1, len(self.models))), np.zeros((1, len(self.models)))
        for index, (model, frames) in enumerate(zip(self.models.values(), bands, strict=True)):
            if frames is None:
                parts.append(np.zeros((1, model.size), np.float32))
                continue
            part, novelty[0, index] = model(frames)
            parts.append(part)
            seconds[0, index] = len(frames) / FRAMES_PER_SECOND
        return Embeddings.of_parts(parts, seconds, novelty, measured[None])

    def embed(self, stretches: Iterable[Speech]) -> Embeddings | None:
        remaining = iter(stretches)
        first = list(islice(remaining, 2))
        may_skip = self.may_skip_telephone and len(first) == 1  # a later stretch may be telephone speech
        rows = [row for speech in chain(first, remaining) if (row := self._embed_stretch(speech, may_skip))]
        return Embeddings.joined(rows).mean() if len(rows) > 1 else next(iter(rows), None)
