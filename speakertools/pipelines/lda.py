"""LDA on tables of features or vectors: gather the statistics, and write the matrix."""

import logging
from collections.abc import Iterable
from functools import reduce
from operator import iadd

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError
from speakertools.features.context import spliced_blocks
from speakertools.io.tables.objects import write_matrix
from speakertools.io.tables.readers import open_lookup, read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_map
from speakertools.models.gmm import Gaussians, Gmm
from speakertools.transforms.lda import LdaStats, estimate_lda, estimate_whitening
from speakertools.vad.energy import speech_mask

log = logging.getLogger(__name__)
# Classes hardly differ if they miss both. Telephone speech without its means gave a third of each, whatever the labels.
_LEAST_RATIO = 0.1  # of the best direction
_LEAST_OVER_CHANCE = 10  # neighbouring frames are alike, so chance alone gives a few times its figure


def _total(parts: Iterable[LdaStats | None]) -> LdaStats | None:
    found = filter(None, parts)
    return reduce(iadd, found, first) if (first := next(found, None)) else None


def gather_lda(
    feats_r: str, utt2class: str, context: int, vectors: bool, vad: str | None, sounds: Gmm | None, threads: int
) -> tuple[LdaStats, Tally]:
    """With `sounds`, each class is split by the Gaussian that fits a frame best before it is spliced."""
    classes, gaussians = read_map(utt2class), Gaussians(sounds) if sounds else None

    def stats_of_block(label: str, block: Floats) -> LdaStats:
        if gaussians is None:
            return LdaStats.of(label, block)
        middle = np.split(block, 2 * context + 1, axis=1)[context]
        return LdaStats.of_sounds(label, block, gaussians.posteriors(middle).argmax(axis=0))

    def stats_of(key: str, frames: Floats) -> LdaStats | None:
        frames = np.atleast_2d(frames)
        blocks = spliced_blocks(frames, context, speech_mask(decisions(key) if decisions else None, len(frames)))
        return _total(stats_of_block(classes[key], block) for block in blocks if len(block))

    with open_lookup(vad, "vector") as decisions:
        table_of_features = read_features(feats_r, sounds.dim if sounds else None, "vector" if vectors else "matrix")
        table = table_of_features.map(stats_of, threads)
        if not (stats := _total(part for _, part in table)):
            raise InputError(f"{vad}: it marks no frame as speech; check the audio")
    return stats, table.tally


def _report_separation(stats: LdaStats, variances: Floats) -> None:
    """With classes that do not differ, the ratios of all directions add up to `chance` for independent frames."""
    chance = (len(stats.classes) - 1) * len(stats.within) / stats.count
    log.info(
        "%d classes; between-class over within-class variance is %.3g in the best direction, and %.3g summed over the "
        "%d kept (chance gives %.3g over all)",
        *(len(stats.classes), variances[0], variances.sum(), len(variances), chance),
    )
    if variances[0] < _LEAST_RATIO and variances.sum() < _LEAST_OVER_CHANCE * chance:
        log.warning(
            "the classes hardly differ in their means, so this LDA is close to a random projection; "
            "if each utterance's mean was removed, give --sounds or features that keep it"
        )


def solve_lda(stats: LdaStats, name: str, dim: int | None, shrinkage: float, remove_offset: bool, binary: bool) -> None:
    """Without `dim` it only whitens, and that always removes the offset."""
    if dim is None:
        matrix = estimate_whitening(stats, shrinkage)
    else:
        matrix, variances = estimate_lda(stats, dim, shrinkage)
        matrix = matrix if remove_offset else matrix[:, :-1]
        _report_separation(stats, variances)
    write_matrix(name, matrix.astype(np.float32), text=not binary)
