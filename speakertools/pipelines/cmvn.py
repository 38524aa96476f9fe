"""Statistics for mean and variance normalisation, over tables."""

from collections.abc import Callable
from functools import reduce
from operator import add

from speakertools.arrays import Floats
from speakertools.features.cmvn import apply_cmvn, cmvn_stats
from speakertools.io.tables.objects import read_matrix, write_matrix
from speakertools.io.tables.readers import is_table, read_features, read_table
from speakertools.io.tables.specifiers import is_specifier
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import Map
from speakertools.io.tables.writers import write_table


def write_cmvn_stats(feats_r: str, groups: Map[list[str]] | None, target: str) -> Tally:
    """One entry for each group or key. A plain file gets the sum of all."""
    table = read_features(feats_r).map(lambda _, frames: cmvn_stats(frames))
    if is_specifier(target):
        write_table(target, table.grouped(groups).map(lambda _, parts: reduce(add, parts.values())))
    else:
        write_matrix(target, reduce(add, (stats for _, stats in table)))
    return table.tally


def normaliser(source: str, utt2spk: Map[str] | None, norm_vars: bool) -> Callable[[str, Floats], Floats]:
    """By a table of statistics, or by a plain file with those of all."""
    if not is_table(source):
        whole = read_matrix(source)
        return lambda _, frames: apply_cmvn(frames, whole, norm_vars)
    name = source if utt2spk else f"{source} (for speakers' statistics, give --utt2spk)"
    stats = Map(name, read_table(source, "matrix"))
    return lambda key, frames: apply_cmvn(frames, stats[utt2spk[key] if utt2spk else key], norm_vars)
