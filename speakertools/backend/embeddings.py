"""Embeddings, with what a back end must know of the speech behind them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from speakertools.arrays import Floats, Ints
from speakertools.backend.channel.measures import ACOUSTICS_SIZE, BANDWIDTH, measure_channel, neutral_acoustics
from speakertools.encoders.encoder import ENOUGH_SECONDS, Encoder, Encoding
from speakertools.models.scoring import members_by_label
from speakertools.transforms.vector import unit
from speakertools.vad.speech import Speech

_LONG = 2048  # values in a vector
_ARRAYS = ("vectors", "seconds", "out_of_domain", "acoustics")


def quality_size(parts: int) -> int:
    return 2 * parts + ACOUSTICS_SIZE


@dataclass(frozen=True)
class Embeddings:
    """One row for each recording or speaker.

    A vector has one part for each band that its encoder models, the widest first. A part that the audio does not fill
    is zeros, and has 0 seconds. The others have one length, which makes the whole 1.
    """

    vectors: Floats  # (rows, size)
    part_sizes: tuple[int, ...]
    seconds: Floats  # (rows, parts) of speech
    out_of_domain: Floats  # (rows, parts): how unlike the encoder's training speech it is; 0 where that is not measured
    acoustics: Floats  # (rows, ACOUSTICS_SIZE): the measures of the channel

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice | Ints | list[int]) -> "Embeddings":
        return replace(self, **{name: getattr(self, name)[rows] for name in _ARRAYS})

    def __setitem__(self, row: int, one: "Embeddings") -> None:
        for name in _ARRAYS:
            getattr(self, name)[row] = getattr(one, name)[0]

    @classmethod
    def of_parts(cls, parts: Sequence[Floats], seconds: Floats, out_of_domain: Floats, acoustics: Floats) -> Self:
        """From each part's (rows, size) vectors, of any length."""
        vectors, sizes = unit(np.hstack([unit(part) for part in parts])), tuple(part.shape[1] for part in parts)
        return cls(vectors, sizes, seconds, out_of_domain, acoustics)

    @classmethod
    def zeros(cls, rows: int, part_sizes: tuple[int, ...], dtype: DTypeLike = np.float16) -> Self:
        vectors = np.zeros((rows, sum(part_sizes)), dtype)
        return cls.of_quality(vectors, part_sizes, np.zeros((rows, quality_size(len(part_sizes)))))

    @classmethod
    def joined(cls, all_rows: Sequence["Embeddings"]) -> Self:
        arrays = {name: np.concatenate([getattr(rows, name) for rows in all_rows]) for name in _ARRAYS}
        return cls(part_sizes=all_rows[0].part_sizes, **arrays)

    @property
    def slices(self) -> list[slice]:
        ends = np.cumsum(self.part_sizes).tolist()
        return [slice(end - size, end) for end, size in zip(ends, self.part_sizes, strict=True)]

    def parts(self) -> list[Floats]:
        """Each as float32 rows of unit length, or of zeros."""
        return [unit(self.vectors[:, part].astype(np.float32, copy=False)) for part in self.slices]

    @property
    def bandwidth(self) -> Floats:
        return self.acoustics[:, BANDWIDTH]

    @property
    def wide_shares(self) -> Floats:
        """(rows): 1 if the first part has enough speech or all of it, and toward 0 for a moment beside more."""
        wanted = np.clip(self.seconds.max(axis=1), 1e-20, ENOUGH_SECONDS)
        return np.asarray(np.minimum(1, self.seconds[:, 0] / wanted) ** 2)

    @property
    def quality(self) -> Floats:
        """(rows, quality_size): all but the vectors, as a table holds it."""
        return np.column_stack([self.seconds, self.out_of_domain, self.acoustics]).astype(np.float32)

    @classmethod
    def of_quality(cls, vectors: Floats, part_sizes: tuple[int, ...], quality: Floats) -> Self:
        count = len(part_sizes)
        seconds, out_of_domain, acoustics = np.split(quality, [count, 2 * count], axis=1)
        return cls(
            vectors, part_sizes, seconds.astype(float), out_of_domain.astype(float), acoustics.astype(np.float32)
        )

    def _means(self, add: Callable[[Floats], Floats]) -> "Embeddings":
        """`add` sums rows. Noise in an embedding falls with the root of its length, so that is each row's weight."""
        weights = np.sqrt(self.seconds)
        totals = np.maximum(add(weights), 1e-20)
        parts = [add(own[:, None] * part) for own, part in zip(weights.T.astype("f4"), self.parts(), strict=True)]
        acoustics = (add(weights[:, -1:] * self.acoustics) / totals[:, -1:]).astype(np.float32)
        return Embeddings.of_parts(parts, add(self.seconds), add(weights * self.out_of_domain) / totals, acoustics)

    def mean(self) -> "Embeddings":
        """One row."""
        return self._means(lambda rows: rows.sum(axis=0, keepdims=True))

    def means_of_others(self) -> "Embeddings":
        """For each row, the mean of all the other rows."""
        return self._means(lambda rows: rows.sum(axis=0) - rows)

    def means(self, groups: Ints) -> "Embeddings":
        """The mean of each of the groups 0, 1, 2..., in the vectors' own precision."""
        members = [rows for _, rows in members_by_label(groups)]
        firsts = np.array([rows[0] for rows in members], int)
        if len(members) == len(self):  # spares a copy of a large database
            return self if (firsts == np.arange(len(self))).all() else self[firsts]
        result = self[firsts]
        for group, rows in enumerate(members):
            if len(rows) > 1:
                result[group] = self[rows].mean()
        return result

    def without_vectors(self) -> "Embeddings":
        """Light rows, for a calibration."""
        return replace(self, vectors=np.ones((len(self), len(self.part_sizes))), part_sizes=(1,) * len(self.part_sizes))

    def compact(self) -> "Embeddings":
        """Half precision moves a cosine of long vectors by about 1e-5, and halves a database."""
        return replace(self, vectors=self.vectors.astype(np.float16 if self.vectors.shape[1] > _LONG else np.float32))


def _row(encoding: Encoding, acoustics: Floats) -> Embeddings:
    seconds, out_of_domain = (np.array([values], float) for values in (encoding.seconds, encoding.out_of_domain))
    return Embeddings.of_parts(encoding.parts, seconds, out_of_domain, acoustics[None])


def embed_without_channel(encoder: Encoder, stretch: Speech) -> Embeddings | None:
    """For comparisons within one recording."""
    return next((_row(encoding, neutral_acoustics()) for encoding in encoder.encode([stretch])), None)


def embed(encoder: Encoder, stretches: Iterable[Speech], widest_suffices: bool = False) -> Embeddings | None:
    """One row for a whole recording, with its channel measured beside the encoder. `None` if it holds no speech."""
    rows = [_row(each, measure_channel(each.speech)) for each in encoder.encode(stretches, widest_suffices)]
    return Embeddings.joined(rows).mean() if len(rows) > 1 else next(iter(rows), None)
