"""sid-norm"""

import click
import numpy as np

from speakertools.arrays import Floats
from speakertools.cli.command import arguments, command, option
from speakertools.errors import InputError, some
from speakertools.evaluation.normalisation import cohort_statistics, standardise
from speakertools.io.data.scores import read_scores, rows_of, write_scores


def _statistics(cohort: list[str], own: list[str], scores: Floats, top: int | None, name: str) -> Floats:
    if shared := sorted(set(cohort) & set(own)):
        raise InputError(f"{name}: {some(shared)} are in both the cohort and the trials; use other speakers as cohort")
    if len(cohort) < 2:
        raise InputError(f"{name}: a cohort of one has no spread; use more")
    return cohort_statistics(scores, top)


@command(
    "sid-norm",
    "sid-embed scp:strangers/wav.scp ark:cohort.ark\n"
    "sid-vector-score ark:embeddings.ark ark:embeddings.ark cosines.txt\n"
    "sid-vector-score ark:cohort.ark ark:embeddings.ark - | sid-norm --test-cohort=- cosines.txt normed.txt",
)
@option("--model-cohort", None, "Scores of the same models on a cohort's tests, for Z-norm.", metavar="FILE")
@option("--test-cohort", None, "Scores of a cohort's models on the same tests, for T-norm.", metavar="FILE")
@option("--top", None, "Use only each side's N highest cohort scores (adaptive).  [default: all]", int, low=2)
@arguments("<scores>", "<normalised>")
def main(scores: str, normalised: str, model_cohort: str | None, test_cohort: str | None, top: int | None) -> None:
    """Normalise scores against a cohort of other speakers. With both cohort options this is S-norm."""
    given, sides = read_scores(scores), []
    if model_cohort:
        cohort = read_scores(model_cohort)
        found = _statistics(cohort.tests, given.tests, cohort.matrix(cohort.tests, given.models).T, top, model_cohort)
        sides.append(standardise(given.values, found[given.columns]))
    if test_cohort:
        cohort = read_scores(test_cohort)
        found = _statistics(cohort.models, given.models, cohort.matrix(given.tests, cohort.models), top, test_cohort)
        sides.append(standardise(given.values, found[given.rows]))
    if not sides:
        raise click.UsageError("give --model-cohort, --test-cohort or both")
    write_scores(normalised, rows_of(given.with_values(np.mean(sides, axis=0))))
