from typing import Any

import click

from speakertools.cli import options
from speakertools.cli.command import arguments, command, option, refuse_without
from speakertools.features.cutting import frames_in, select_columns
from speakertools.io.data.scores import write_scores
from speakertools.io.tables.readers import of_dimension, read_features
from speakertools.io.tables.table import Tally
from speakertools.pipelines.gmm_scoring import gmm_scorer
from speakertools.pipelines.trials import TrialPlan
from speakertools.store.models import read_gmm, read_gmms
from speakertools.transforms.dynamic_mllr import Adaptation


@command("sid-score", "sid-score ark:speakers.ark scp:feats.scp scores.txt")
@options.trials
@options.columns
@option(
    "--ubm", None, "Write log-likelihood ratios against the UBM that the models were adapted from.", metavar="MODEL"
)
@option("--top", 5, "With --ubm, the Gaussians that are scored per frame.", low=1)
@option("--mllr-period", 0.0, "Adapt every model to each block of this many seconds, then score it. 0 is off.", low=0)
@option("--mllr-prior-count", 0.0, "Weight, in frames, of a prior toward the identity.", low=0)
@option("--mllr-classes", 1, "Regression classes.", low=1)
@option("--mllr-shared", False, "One transform for all models.")
@option("--mllr-variances", False, "Adapt the variances too.")
@option("--mllr-carry-over", False, "Start each block from the last block's models, not from the enrolled ones.")
@options.frame_shift
@options.threads
@arguments("<gmms-R>", "<feats-R>", "<scores>")
def main(
    gmms_r: str,
    feats_r: str,
    scores: str,
    trials: str | None,
    columns: list[range] | None,
    ubm: str | None,
    top: int,
    mllr_period: float,
    frame_shift: float,
    num_threads: int,
    **mllr: Any,
) -> Tally:
    """Write 'model test score' lines, with the mean log-likelihood per frame. <scores> may be '-'."""
    if not mllr_period:
        refuse_without("--mllr-period", *sorted(mllr))
    if not ubm:
        refuse_without("--ubm", "top")
    elif mllr_period:
        raise click.UsageError("give --ubm or --mllr-period, not both")
    gmms = read_gmms(gmms_r)
    background = read_gmm(ubm) if ubm else None
    period = frames_in(mllr_period, frame_shift)
    adaptation = Adaptation(period, **{name.removeprefix("mllr_"): value for name, value in mllr.items()})
    plan = TrialPlan(trials, list(gmms), gmms_r)
    score = gmm_scorer(gmms, gmms_r, plan, background, top, adaptation if mllr_period else None)
    features = read_features(feats_r).map(lambda _, frames: select_columns(frames, columns))
    table = plan.wanted(of_dimension(features, next(iter(gmms.values())).dim)).map(score, num_threads)
    write_scores(scores, plan.complete(table))
    return table.tally
