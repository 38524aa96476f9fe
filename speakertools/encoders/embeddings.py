"""Embeddings, with what a back end must know of the speech behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.models.scoring import members_by_label
from speakertools.transforms.vector import unit

ENOUGH_SECONDS = 2.5  # of wideband speech, which is then worth about as much as 10 s on the telephone
FILLED_BAND_HZ = (5600, 6200)  # between what a low-pass at 5 kHz leaves, and what most clean background speech fills
_LONG = 2048  # values in a vector


@dataclass(frozen=True)
class Embeddings:
    """One row for each recording or speaker.

    A vector has one part for each band that its encoder models, the widest first. A part that the audio does not fill
    is zeros, and has 0 seconds. The others have one length, which makes the whole 1.
    """

    vectors: Floats  # (rows, size)
    part_sizes: tuple[int, ...]
    seconds: Floats  # (rows, parts) of speech
    novelty: Floats  # (rows, parts): how unlike the encoder's training speech it is; 0 where that is not measured
    bandwidth: Floats  # (rows), in Hz

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice | Ints | list[int]) -> "Embeddings":
        return Embeddings(
            self.vectors[rows], self.part_sizes, self.seconds[rows], self.novelty[rows], self.bandwidth[rows]
        )

    @classmethod
    def of_parts(cls, parts: Sequence[Floats], seconds: Floats, novelty: Floats, bandwidth: Floats) -> Self:
        """From each part's (rows, size) vectors, of any length."""
        return cls(
            unit(np.hstack([unit(part) for part in parts])),
            tuple(part.shape[1] for part in parts),
            seconds,
            novelty,
            bandwidth,
        )

    @classmethod
    def empty(cls, part_sizes: tuple[int, ...]) -> Self:
        none = np.zeros((0, len(part_sizes)))
        return cls(np.zeros((0, sum(part_sizes)), np.float16), part_sizes, none, none, np.zeros(0))

    @classmethod
    def joined(cls, all_rows: Sequence["Embeddings"]) -> Self:
        vectors, seconds, novelty, bandwidth = (
            np.concatenate([getattr(rows, name) for rows in all_rows])
            for name in ("vectors", "seconds", "novelty", "bandwidth")
        )
        return cls(vectors, all_rows[0].part_sizes, seconds, novelty, bandwidth)

    @property
    def slices(self) -> list[slice]:
        ends = np.cumsum(self.part_sizes).tolist()
        return [slice(end - size, end) for end, size in zip(ends, self.part_sizes, strict=True)]

    def parts(self) -> list[Floats]:
        """Each as float32 rows of unit length, or of zeros."""
        return [unit(self.vectors[:, part].astype(np.float32, copy=False)) for part in self.slices]

    @property
    def wide_shares(self) -> Floats:
        """(rows): 1 if the first part has enough speech or all of it, and toward 0 for a moment beside more."""
        wanted = np.clip(self.seconds.max(axis=1), 1e-20, ENOUGH_SECONDS)
        return np.asarray(np.minimum(1, self.seconds[:, 0] / wanted) ** 2)

    @property
    def quality(self) -> Floats:
        """(rows, 2 parts + 1): all but the vectors, as a table holds it."""
        return np.column_stack([self.seconds, self.novelty, self.bandwidth]).astype(np.float32)

    @classmethod
    def of_quality(cls, vectors: Floats, part_sizes: tuple[int, ...], quality: Floats) -> Self:
        count, quality = len(part_sizes), quality.astype(float)
        return cls(vectors, part_sizes, quality[:, :count], quality[:, count:-1], quality[:, -1])

    def mean(self) -> "Embeddings":
        """One row. Noise in an embedding falls with the root of its length, so that is each row's weight."""
        weights = np.sqrt(self.seconds)
        shares = weights / np.maximum(weights.sum(axis=0), 1e-20)
        parts = [share.astype(np.float32)[None] @ part for share, part in zip(shares.T, self.parts(), strict=True)]
        novelty = (shares * self.novelty).sum(axis=0, keepdims=True)
        return Embeddings.of_parts(
            parts, self.seconds.sum(axis=0, keepdims=True), novelty, shares.T[-1:] @ self.bandwidth
        )

    def means(self, groups: Ints) -> "Embeddings":
        """The mean of each of the groups 0, 1, 2..., in the vectors' own precision."""
        members = [rows for _, rows in members_by_label(groups)]
        firsts = np.array([rows[0] for rows in members], int)
        if len(members) == len(self):  # spares a copy of a large database
            return self if (firsts == np.arange(len(self))).all() else self[firsts]
        result = self[firsts]
        for group, rows in enumerate(members):
            if len(rows) > 1:
                mean = self[rows].mean()
                for name in ("vectors", "seconds", "novelty", "bandwidth"):
                    getattr(result, name)[group] = getattr(mean, name)[0]
        return result

    def compact(self) -> "Embeddings":
        """Half precision moves a cosine of long vectors by about 1e-5, and halves a database."""
        return replace(self, vectors=self.vectors.astype(np.float16 if self.vectors.shape[1] > _LONG else np.float32))


def part_shares(enrolled: Embeddings, tests: Embeddings) -> list[Floats]:
    """For each part, (tests, enrolled): how much of a trial it decides.

    The wider band decides alone, unless one side has little speech in it, or both sides leave its top empty. A shared
    empty band would count as a match.
    """
    if len(enrolled.part_sizes) == 1:
        return [np.ones((len(tests), len(enrolled)))]
    filled = np.interp(np.maximum.outer(tests.bandwidth, enrolled.bandwidth), FILLED_BAND_HZ, (0, 1))
    wide = np.outer(tests.wide_shares, enrolled.wide_shares) * filled
    return [wide, 1 - wide]
