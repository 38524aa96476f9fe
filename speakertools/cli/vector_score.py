from dataclasses import replace

from speakertools.backend.cosine import CosineBackend
from speakertools.backend.plda import PldaBackend
from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without, was_given
from speakertools.errors import InputError
from speakertools.identify.parts import choose_backend
from speakertools.io.tables.objects import read_matrix
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import read_groups, read_map
from speakertools.pipelines.vector_scoring import ByCosine, ByPlda, VectorScoring, with_cohort
from speakertools.pipelines.vectors import Vectors, centring


@command("sid-vector-score", "sid-vector-score --spk2utt=spk2utt ark:vectors.ark ark:vectors.ark vector_scores.txt")
@option("--spk2utt", None, "Enrol each speaker with several vectors.", metavar="FILE")
@options.trials
@option("--centre", None, "Subtract the mean of these vectors of other speakers, or Kaldi's mean.vec.", metavar="R")
@option("--transform", None, "Then apply this matrix, as from sid-lda --vectors.", metavar="FILE")
@option("--cohort", None, "Normalise cosines by these vectors of other speakers (AS-norm).", metavar="R")
@option("--cohort-top", 300, "The nearest of them that count.", low=2)
@option("--backend", None, "builtin, campplus, a file from sid-backend-train, or Kaldi's plda file.", metavar="NAME")
@options.background
@option("--enroll-quality", None, "For a cosine back end: the table from sid-embed --write-quality.", metavar="R")
@option("--test-quality", None, "The same for the tests.", metavar="R")
@option("--length-norm", False, "For Kaldi's plda: do as ivector-normalize-length. --centre and --transform imply it.")
@option("--num-utts", None, "For PLDA: how many vectors each enrolled one is the mean of.", metavar="FILE")
@arguments("<enroll-R>", "<test-R>", "<scores>")
def main(
    enroll_r: str,
    test_r: str,
    scores: str,
    spk2utt: str | None,
    trials: str | None,
    centre: str | None,
    transform: str | None,
    cohort: str | None,
    cohort_top: int,
    backend: str | None,
    background: str | None,
    enroll_quality: str | None,
    test_quality: str | None,
    length_norm: bool,
    num_utts: str | None,
) -> Tally:
    """Write 'model test cosine' lines for vectors from sid-vector or sid-embed, x-vectors or any other embeddings.

    With --backend it writes log-likelihood ratios. Those of a cosine back end are sid-identify's, which depend on all
    the enrolled speakers, unless there are --trials.
    """
    trained = choose_backend(backend, background)
    is_plda = isinstance(trained, PldaBackend)
    is_kaldis = isinstance(trained, PldaBackend) and trained.projection is None
    for is_allowed, needed, parameters in (
        (not trained or is_kaldis, "plain cosines or Kaldi's plda", ("centre", "transform")),
        (not trained, "plain cosines, which --backend replaces", ("cohort",)),
        (cohort, "--cohort", ("cohort_top",)),
        (trained and not is_plda, "a cosine --backend", ("enroll_quality", "test_quality")),
        (is_kaldis, "Kaldi's plda file", ("length_norm",)),
        (is_plda and not spk2utt, "PLDA on vectors that are means already", ("num_utts",)),
    ):
        refuse_without(needed, *(() if is_allowed else parameters))
    prepare = centring(centre, read_matrix(transform) if transform else None)
    method: ByCosine | ByPlda
    if isinstance(trained, PldaBackend):
        if is_kaldis:
            trained = replace(
                trained, normalises_length=length_norm if was_given("length_norm") else bool(centre or transform)
            )
        method = ByPlda(trained, read_map(num_utts) if num_utts else None)
    elif trained:
        if (own := trained.backend.calibration) and own.needs_quality and not (enroll_quality and test_quality):
            raise InputError(
                "this back end weighs each side's length; give --enroll-quality and --test-quality from sid-embed"
            )
        method = ByCosine(trained.backend, trained.part_sizes)
    else:
        method = with_cohort(cohort, cohort_top, prepare) if cohort else ByCosine(CosineBackend())
    sides = Vectors(enroll_r, enroll_quality), Vectors(test_r, test_quality)
    scoring = VectorScoring(method, *sides, read_groups(spk2utt) if spk2utt else None, prepare)  # type: ignore[misc]
    return scoring.write_trials(trials, scores) if trials else scoring.write_all(scores)
