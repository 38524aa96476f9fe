"""sid-pool"""

import numpy as np

from speakertools.cli.command import arguments, command, option
from speakertools.errors import InputError
from speakertools.evaluation.fusion import POOLINGS, pool
from speakertools.io.data.scores import Scores, read_scores, rows_of, write_scores
from speakertools.io.tables.text import read_map


@command(
    "sid-pool",
    "sid-gmm-train --per-key --num-gauss=2 scp:feats.scp ark:- |\n"
    "  sid-score ark:- scp:feats.scp - | sid-pool utt2spk - speaker_scores.txt",
)
@option("--method", "max", "How the scores of a speaker's models are joined.", POOLINGS)
@arguments("<model2spk>", "<scores>", "<pooled>")
def main(model2spk: str, scores: str, pooled: str, method: str) -> None:
    """Join the scores of each speaker's several models into one."""
    given, speaker_of = read_scores(scores), read_map(model2spk)
    speakers, owners = np.unique([speaker_of[model] for model in given.models], return_inverse=True)
    pairs, groups = np.unique(given.rows * len(speakers) + owners[given.columns], return_inverse=True)
    rows, columns = np.divmod(pairs, len(speakers))
    result = Scores(pooled, speakers.tolist(), given.tests, rows, columns, pool(given.values, groups, method))
    if len(short := np.flatnonzero(np.bincount(groups) != np.bincount(owners)[columns])):
        raise InputError(f"{scores}: '{result.pair(short[0])}' is scored on only some of its models; score it on all")
    write_scores(pooled, rows_of(result))
