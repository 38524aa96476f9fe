"""sid-vector-score"""

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.identify.parts import choose_backend
from speakertools.io.tables.objects import read_matrix
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_groups
from speakertools.pipelines.vectors import Vectors, centring, score_vectors


@command("sid-vector-score", "sid-vector-score --spk2utt=spk2utt ark:vectors.ark ark:vectors.ark vector_scores.txt")
@option("--spk2utt", None, "Average each speaker's enrolment vectors, at unit length.", metavar="FILE")
@options.trials
@option("--centre", None, "Subtract the mean of these vectors, which come from other speakers.", metavar="R")
@option("--transform", None, "Then apply this matrix, as from sid-lda --vectors.", metavar="FILE")
@option(
    "--backend",
    None,
    "Write log-likelihood ratios by builtin, campplus or a file from sid-backend-train.",
    metavar="NAME",
)
@options.background
@option("--enroll-quality", None, "For --backend: the table from sid-embed --write-quality.", metavar="R")
@option("--test-quality", None, "The same for the tests.", metavar="R")
@arguments("<enroll-R>", "<test-R>", "<scores>")
def main(
    enroll_r: str,
    test_r: str,
    scores: str,
    spk2utt: str | None,
    trials: str | None,
    centre: str | None,
    transform: str | None,
    backend: str | None,
    background: str | None,
    enroll_quality: str | None,
    test_quality: str | None,
) -> Tally:
    """Write 'model test cosine' lines for vectors from sid-vector or sid-embed, x-vectors or any other embeddings.

    With --backend it writes the scores of sid-identify. Those depend on all the enrolled speakers.
    """
    if trained := choose_backend(backend, background):
        refuse_without("plain cosines, which --backend replaces", "centre", "transform")
    else:
        refuse_without("--backend", "enroll_quality", "test_quality")
    prepare = centring(centre, read_matrix(transform) if transform else None)
    sides = Vectors(enroll_r, enroll_quality), Vectors(test_r, test_quality)
    return score_vectors(*sides, scores, read_groups(spk2utt) if spk2utt else None, trials, trained, prepare)
