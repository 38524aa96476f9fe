"""LDA on tables of features or vectors: gather the statistics, and write the matrix."""

import logging
from collections.abc import Iterable
from functools import reduce
from operator import iadd

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.features.context import spliced_blocks
from speakertools.features.speech import speech_mask
from speakertools.io.tables.objects import write_matrix
from speakertools.io.tables.readers import open_lookup, read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_map
from speakertools.transforms.lda import LdaStats, estimate_lda

log = logging.getLogger(__name__)


def _total(parts: Iterable[LdaStats | None]) -> LdaStats | None:
    found = filter(None, parts)
    return reduce(iadd, found, first) if (first := next(found, None)) else None


def gather_lda(
    feats_r: str, utt2class: str, context: int, vectors: bool, vad: str | None, threads: int
) -> tuple[LdaStats, Tally]:
    classes = read_map(utt2class)

    def stats_of(key: str, frames: Floats) -> LdaStats | None:
        frames = np.atleast_2d(frames)
        speech = speech_mask(decisions(key) if decisions else None, len(frames))
        return _total(
            LdaStats.of(classes[key], block) for block in spliced_blocks(frames, context, speech) if len(block)
        )

    with open_lookup(vad, "vector") as decisions:
        table = read_features(feats_r, kind="vector" if vectors else "matrix").map(stats_of, threads)
        if not (stats := _total(part for _, part in table)):
            raise InputError(f"{vad}: it marks no frame as speech; check the audio")
    return stats, table.tally


def solve_lda(stats: LdaStats, name: str, dim: int, shrinkage: float, remove_offset: bool, binary: bool) -> None:
    matrix, variances = estimate_lda(stats, dim, shrinkage)
    write_matrix(name, (matrix if remove_offset else matrix[:, :-1]).astype(np.float32), text=not binary)
    log.info("%d classes; the kept directions have %.4g of between-class variance", len(stats.classes), variances.sum())
