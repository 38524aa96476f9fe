"""sid-lda, and the parts that it shares with sid-lda-acc and sid-lda-sum."""

from collections.abc import Iterable
from functools import reduce
from operator import iadd

import numpy as np

from speakertools.arrays import Floats
from speakertools.cli import options
from speakertools.cli.command import Function, arguments, command, log, option
from speakertools.errors import InputError, naming
from speakertools.features.context import spliced_blocks
from speakertools.features.speech import speech_mask
from speakertools.io.tables.objects import write_matrix
from speakertools.io.tables.readers import open_lookup, read_features
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_map
from speakertools.transforms.lda import LdaStats, estimate_lda


def gathering_options(function: Function) -> Function:
    context = option("--context", 0, "Splice this many frames on each side, before --vad drops any.", high=100)
    vectors = option("--vectors", False, "The input is one vector per key, such as embeddings.")
    return context(vectors(options.vad(options.threads(function))))


def solving_options(function: Function) -> Function:
    for decorate in (
        option("--binary", True, "Write the matrix in binary."),
        option("--remove-offset", False, "Add a last column that gives the output zero mean."),
        option("--shrinkage", 0.0, "Share of the mean variance mixed into the within-class covariance.", low=0, high=1),
        option("--dim", 39, "Output dimension, at most the number of classes minus one.", low=1),
    ):
        function = decorate(function)
    return function


def _total(parts: Iterable[LdaStats | None]) -> LdaStats | None:
    found = filter(None, parts)
    return reduce(iadd, found, first) if (first := next(found, None)) else None


def gather(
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


def solve(stats: LdaStats, name: str, dim: int, shrinkage: float, remove_offset: bool, binary: bool) -> None:
    matrix, variances = estimate_lda(stats, dim, shrinkage)
    write_matrix(name, (matrix if remove_offset else matrix[:, :-1]).astype(np.float32), text=not binary)
    log.info("%d classes; the kept directions have %.4g of between-class variance", len(stats.classes), variances.sum())


@command("sid-lda", "sid-lda --context=2 --dim=3 scp:feats.scp utt2spk lda.mat")
@gathering_options
@solving_options
@arguments("<feats-R>", "<utt2class>", "<lda.mat>")
def main(
    feats_r: str,
    utt2class: str,
    lda_mat: str,
    context: int,
    vectors: bool,
    vad: str | None,
    num_threads: int,
    dim: int,
    shrinkage: float,
    remove_offset: bool,
    binary: bool,
) -> Tally:
    """Estimate LDA on spliced frames in one pass. The output has unit within-class covariance."""
    stats, tally = gather(feats_r, utt2class, context, vectors, vad, num_threads)
    with naming(f"{feats_r} with {utt2class}"):
        solve(stats, lda_mat, dim, shrinkage, remove_offset, binary)
    return tally
