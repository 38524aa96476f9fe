import click

from speakertools.cli.command import arguments, command, option
from speakertools.io.data.scores import read_scores, write_pairs
from speakertools.pipelines.scores import normalised


@command(
    "sid-norm",
    "sid-embed scp:strangers/wav.scp ark:cohort.ark\n"
    "sid-vector-score ark:embeddings.ark ark:embeddings.ark cosines.txt\n"
    "sid-vector-score ark:cohort.ark ark:embeddings.ark - | sid-norm --test-cohort=- cosines.txt normed.txt",
)
@option("--model-cohort", None, "Scores of the same models on a cohort's tests, for Z-norm.", metavar="FILE")
@option("--test-cohort", None, "Scores of a cohort's models on the same tests, for T-norm.", metavar="FILE")
@option("--top", None, "Use only each side's N highest cohort scores (adaptive).  [default: all]", int, low=2)
@arguments("<scores>", "<new-scores>")
def main(scores: str, new_scores: str, model_cohort: str | None, test_cohort: str | None, top: int | None) -> None:
    """Normalise scores against a cohort of other speakers. With both cohort options this is S-norm."""
    if not model_cohort and not test_cohort:
        raise click.UsageError("give --model-cohort, --test-cohort or both")
    given = read_scores(scores)
    by_model, by_test = (read_scores(name) if name else None for name in (model_cohort, test_cohort))
    write_pairs(new_scores, normalised(given, by_model, by_test, top))
