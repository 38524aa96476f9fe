"""From score files to other scores, and to error rates."""

from collections.abc import Sequence

import numpy as np

from speakertools.arrays import Floats
from speakertools.errors import InputError, naming, some
from speakertools.evaluation.detection import Costs, Detection
from speakertools.evaluation.fusion import pool, standardised_by_test, train_fusion
from speakertools.evaluation.identification import Trials, ranks
from speakertools.evaluation.normalisation import cohort_statistics, standardise
from speakertools.io.data.scores import Scores, as_trials, closed_set, read_systems
from speakertools.io.tables.text import Map

_LEAST_MODELS = 3  # two standardised scores are always -1 and 1


def _statistics(cohort: list[str], own: list[str], scores: Floats, top: int | None, name: str) -> Floats:
    if shared := sorted(set(cohort) & set(own)):
        raise InputError(f"{name}: {some(shared)} are in both the cohort and the trials; use other speakers as cohort")
    if len(cohort) < 2:
        raise InputError(f"{name}: a cohort of one has no spread; use more")
    return cohort_statistics(scores, top)


def normalised(given: Scores, by_model: Scores | None, by_test: Scores | None, top: int | None) -> Scores:
    """Z-norm by the models' scores on a cohort, T-norm by the tests', or with both S-norm."""
    sides = []
    if by_model:
        found = _statistics(
            by_model.tests, given.tests, by_model.matrix(by_model.tests, given.models).T, top, by_model.name
        )
        sides.append(standardise(given.values, found[given.columns]))
    if by_test:
        found = _statistics(
            by_test.models, given.models, by_test.matrix(given.tests, by_test.models), top, by_test.name
        )
        sides.append(standardise(given.values, found[given.rows]))
    return given.with_values(np.mean(sides, axis=0))


def pooled(given: Scores, speaker_of: Map[str], method: str) -> Scores:
    """One score for each speaker, from those of the speaker's models."""
    speakers, owners = np.unique([speaker_of[model] for model in given.models], return_inverse=True)
    pairs, groups = np.unique(given.rows * len(speakers) + owners[given.columns], return_inverse=True)
    rows, columns = np.divmod(pairs, len(speakers))
    result = Scores(given.name, speakers.tolist(), given.tests, rows, columns, pool(given.values, groups, method))
    if len(short := np.flatnonzero(np.bincount(groups) != np.bincount(owners)[columns])):
        raise InputError(
            f"{given.name}: '{result.pair(short[0])}' is scored on only some of its models; score it on all"
        )
    return result


def fused(names: Sequence[str], weights: Sequence[float], offset: float, standardise_first: bool) -> Scores:
    if len(weights) != len(names):
        raise InputError(f"{len(names)} inputs need {len(names)} weights; give them by --weights or by --fusion")
    trials, values = read_systems(names)
    if standardise_first:
        if (counts := np.bincount(trials.rows)).min() < _LEAST_MODELS:
            found = f"'{trials.tests[counts.argmin()]}' has {counts.min()} score(s), too few to standardise"
            raise InputError(f"{names[0]}: {found}; score each test on {_LEAST_MODELS} models or more")
        values = np.column_stack([standardised_by_test(column, trials.rows) for column in values.T])
    return trials.with_values(values @ np.array(weights) + offset)


def fusion_weights(truth: Map[str] | Scores, systems: Sequence[Scores], p_target: float) -> Floats:
    """One for each system, and an offset."""
    trials = as_trials(truth, systems[0])
    with naming(truth.name):
        return train_fusion(
            np.column_stack([each.values_for(trials) for each in systems]), trials.values == 1, p_target
        )


def detection_of(truth: Scores, given: Scores) -> Detection:
    values = given.values_for(truth)
    with naming(truth.name):
        return Detection.of(values, truth.values == 1)


def detection_rates(truth: Scores, detection: Detection, all_costs: Sequence[Costs]) -> dict[str, str]:
    """With several priors, each cost's name ends in its own."""
    costs = {f"_{each.p_target:g}" * (len(all_costs) > 1): each for each in all_costs}
    return {
        "eer": f"{100 * detection.equal_error_rate:.2f}",
        **{f"min_dcf{ending}": f"{detection.min_dcf(each):.4f}" for ending, each in costs.items()},
        "trials": str(len(truth.values)),
        "targets": f"{truth.values.sum():.0f}",
        **{f"act_dcf{ending}": f"{detection.actual_dcf(each):.4f}" for ending, each in costs.items()},
        "cllr": f"{detection.cllr:.4f}",
        "min_cllr": f"{detection.min_cllr:.4f}",
    }


def identification_rates(utt2spk: Map[str], given: Scores, top: int | None) -> tuple[dict[str, str], list[list[str]]]:
    """The rates of all trials, and a table of each speaker's."""
    models, true_models, matrix = closed_set(utt2spk, given)
    places = ranks(matrix, true_models)
    error = Trials(true_models).rate(places > 1)
    rates = {"error": f"{error.value:.2f}", "error_low": f"{error.low:.2f}", "error_high": f"{error.high:.2f}"}
    rates |= {f"top{top}_accuracy": f"{100 * (places <= top).mean():.2f}"} if top else {}
    rates |= {"errors": str((places > 1).sum()), "trials": str(len(places)), "speakers": str(len(models))}
    counts = zip(models, np.bincount(true_models), np.bincount(true_models, places > 1), strict=False)
    rows = [
        [model, str(count), f"{wrong:.0f}", f"{100 * wrong / count:.2f}"] for model, count, wrong in counts if count
    ]
    return rates, [["speaker", "trials", "errors", "error"], *rows]
