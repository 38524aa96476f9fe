"""sid-vector-score"""

from collections.abc import Sequence

import numpy as np

from speakertools.arrays import Floats
from speakertools.cli.command import arguments, command, option
from speakertools.cli.trials import TrialPlan, trials_option
from speakertools.errors import InputError
from speakertools.io.data.scores import write_scores
from speakertools.io.tables.objects import read_matrix
from speakertools.io.tables.readers import read_features
from speakertools.io.tables.table import Table, Tally
from speakertools.io.tables.text import read_groups
from speakertools.transforms.lda import apply_transform
from speakertools.transforms.vector import unit


@command("sid-vector-score", "sid-vector-score --spk2utt=spk2utt ark:vectors.ark ark:vectors.ark vector_scores.txt")
@option("--spk2utt", None, "Average each speaker's enrolment vectors, at unit length.", metavar="FILE")
@trials_option
@option("--centre", None, "Subtract the mean of these vectors, which come from other speakers.", metavar="R")
@option("--transform", None, "Then apply this matrix, as from sid-lda --vectors.", metavar="FILE")
@arguments("<enroll-R>", "<test-R>", "<scores>")
def main(
    enroll_r: str,
    test_r: str,
    scores: str,
    spk2utt: str | None,
    trials: str | None,
    centre: str | None,
    transform: str | None,
) -> Tally:
    """Write 'model test cosine' lines for vectors from sid-vector or sid-embed, x-vectors or any other embeddings."""
    mean = (
        np.mean([vector for _, vector in read_features(centre, kind="vector")], axis=0, dtype=float) if centre else None
    )
    matrix = read_matrix(transform) if transform else None
    dim = None if mean is None else len(mean)

    def prepare(_: str, vector: Floats) -> Floats:
        nonlocal dim
        dim = len(vector)
        vector = vector if mean is None else vector - mean
        vector = vector if matrix is None else apply_transform(vector[None], matrix)[0]
        if not vector.any():
            raise InputError("it is all zeros, so it has no direction; remove it")
        return unit(vector.astype(np.float64))

    def read(rspecifier: str) -> Table[Floats]:
        return read_features(rspecifier, dim, "vector").map(prepare)

    speakers = dict(read(enroll_r).grouped(read_groups(spk2utt) if spk2utt else None))
    models = unit(np.array([np.mean(list(parts.values()), axis=0) for parts in speakers.values()]))
    plan = TrialPlan(trials, list(speakers), enroll_r)

    def score(key: str, vector: Floats) -> tuple[Sequence[str], Floats]:
        names = plan.models_for(key)
        return names, (models[plan.indices(names)] if trials else models) @ vector

    table = plan.wanted(read(test_r)).map(score)
    write_scores(scores, plan.complete(table))
    return table.tally
