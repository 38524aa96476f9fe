from pathlib import Path

import numpy as np
import pytest
from helpers import save, scores_in, tsv, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import zscore
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

from speakertools.evaluation.detection import Costs, Detection
from speakertools.evaluation.fusion import train_fusion
from speakertools.evaluation.identification import Trials, cross_validate

SCORES = "a x 3\nb x 2\nc x 1\na y 3\nb y 2\nc y 1\na z 5\nb z 0\nc z 5\n"


def test_identification_errors_count_ties_and_top_n(sh):
    write("scores", SCORES)
    write("utt2spk", "x a\ny b\nz a\n")
    found = dict(map(str.split, sh("sid-eval --top=2 --per-speaker=by.tsv utt2spk - <scores").stdout.splitlines()))
    assert [found[name] for name in ("error", "top2_accuracy", "errors", "trials")] == ["66.67", "100.00", "2", "3"]
    assert [list(row.values()) for row in tsv("by.tsv")] == [["a", "2", "1", "50.00"], ["b", "1", "1", "100.00"]]


@pytest.mark.parametrize(
    ("truth", "scores", "phrase"),
    [
        ("x a\ny b\nz a\nw a\n", SCORES, "no scores for w"),
        ("x a\ny b\n", SCORES, "no line for z"),
        ("x a\ny b\nz d\n", SCORES, "no model for the speaker(s) d"),
        ("x a\ny b\nz a\n", SCORES.replace("b y 2\n", ""), "'b y'"),
        ("x a\ny b\nz a\n", SCORES + "a x 3\n", "twice"),
        ("x a\ny b\nz a\n", SCORES.replace("0", "nan"), "line 8"),
        ("a x target\nb w nontarget\n", SCORES, "'b w'"),
        ("a x target\n", SCORES, "one kind"),
        ("x a\n", "", "empty"),
    ],
)
def test_no_error_rate_comes_from_incomplete_scores(sh, truth, scores, phrase):
    write("truth", truth)
    write("scores", scores)
    assert sh.fails("sid-eval truth scores", phrase).stdout == ""


@given(st.integers(0, 99), st.floats(0.01, 0.9))
def test_detection_rates_match_scikit_learn(seed, prior):
    is_target = np.arange(300) < 100
    scores = np.round(np.random.default_rng(seed).normal(is_target, 1), 1)
    false_alarms, hits, _ = roc_curve(is_target, scores, drop_intermediate=False)
    detection = Detection.of(scores, is_target)
    np.testing.assert_allclose(detection.curve, [1 - hits[::-1], false_alarms[::-1]], atol=1e-12)
    rate = detection.equal_error_rate
    assert np.minimum(1 - hits, false_alarms).max() - 1e-9 <= rate <= np.maximum(1 - hits, false_alarms).min() + 1e-9
    costs = [prior * np.mean(scores[:100] < t) + (1 - prior) * np.mean(scores[100:] >= t) for t in [*scores, np.inf]]
    assert detection.min_dcf(Costs(prior)) == pytest.approx(min(costs) / min(prior, 1 - prior))


def test_trained_fusion_matches_scikit_learn():
    is_target = np.arange(3000) < 500
    scores = np.random.default_rng(0).normal(np.outer(is_target, [1, 40]) - np.array([0, 300]), [1, 30])
    reference = LogisticRegression(C=1e9, class_weight="balanced", solver="newton-cholesky").fit(scores, is_target)
    np.testing.assert_allclose(train_fusion(scores, is_target), [*reference.coef_[0], *reference.intercept_], rtol=1e-3)


def test_calibration_recovers_true_likelihood_ratios(sh):
    values = np.random.default_rng(0).normal(2 * (np.arange(20_000) % 2))
    write("scores", "".join(f"m t{index} {10 * value + 7}\n" for index, value in enumerate(values)))
    write("trials", "".join(f"m t{index} {'target' if index % 2 else 'nontarget'}\n" for index in range(20_000)))
    ratios = scores_in(sh("sid-fuse-train --p-target=0.2 trials scores f; sid-fuse --fusion=f scores -").stdout)
    np.testing.assert_allclose(list(ratios.values()), 2 * values - 2, atol=0.3)


def test_fusion_and_pooling_match_pairs_by_name(sh):
    write("one", "a x 1\nb x 2\nc x 6\n")
    write("two", "c x 10\nb x 20\na x 30\n")
    write("model2spk", "a s\nb s\nc t\n")
    assert sh("sid-fuse --weights=0.5,0.1 one two -").stdout == "a x 3.5\nb x 3\nc x 4\n"
    assert sh("sid-pool model2spk two -").stdout == "s x 30\nt x 10\n"
    assert sh("sid-pool --method=mean model2spk two -").stdout == "s x 25\nt x 10\n"
    write("short", "a x 1\nb x 2\n")
    sh.fails("sid-fuse one short out", "short has no score", "c x")
    sh.fails("sid-fuse short one out", "short has no score", "c x")


def test_intervals_cover_the_truth_when_speakers_differ():
    rng, truth, covered = np.random.default_rng(0), np.repeat(np.arange(60), 20), 0
    for _ in range(100):
        rate = Trials(truth).rate(rng.random(1200) < rng.beta(0.5, 1.5, 60)[truth])
        covered += rate.low <= 25 <= rate.high
    assert 88 <= covered <= 99  # an interval over trials covers about half of the time


def test_cross_validation_never_judges_a_setting_where_it_was_chosen():
    trials = Trials(np.repeat(np.arange(10), 3))
    first, second = trials.halves()
    assert not set(trials.truth[first]) & set(trials.truth[second])
    choices, wrong = cross_validate(trials, {"fits first": second, "fits second": first})
    assert choices == ["fits first", "fits second"]
    assert wrong.all()


def test_f_ratios_follow_equation_7(sh):
    save("feats.ark", a=np.array([[0, 1], [2, 3]], np.float32), b=np.array([[4, 0], [10, 4]], np.float32))
    sh("sid-fratio ark:feats.ark ratios")
    assert Path("ratios").read_text() == "1 1.8\n2 0\n"


def test_standardised_fusion_ignores_each_systems_scale_and_each_tests_offset(sh):
    values = np.random.default_rng(0).standard_normal((2, 3, 4))
    for name, matrix in (("a", values[0]), ("b", 50 * values[1] + np.arange(3)[:, None])):
        write(name, "".join(f"m{model} t{test} {score}\n" for (test, model), score in np.ndenumerate(matrix)))
    found = sorted(map(str.split, sh("sid-fuse --standardise --weights=0.3,0.7 a b -").stdout.splitlines()))
    expected = np.tensordot([0.3, 0.7], zscore(values, axis=2), 1)
    np.testing.assert_allclose([float(fields[2]) for fields in found], expected.T.ravel(), atol=1e-4)
    sh("grep 'm[01]' a >few")
    sh.fails("sid-fuse --standardise few few -", "few", "too few")
