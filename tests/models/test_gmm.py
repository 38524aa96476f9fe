import numpy as np
import pytest
from helpers import frames, literal_log_likelihood, literal_scores, load, random_gmm, sample, save, scores_in, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from sklearn.mixture import GaussianMixture

from speakertools.arrays import seeded
from speakertools.errors import InputError
from speakertools.models import em
from speakertools.models.gmm import Gaussians, Gmm
from speakertools.models.scoring import GmmBank, RatioScorer


def as_sklearn(gmm, **options):
    start = {"weights_init": gmm.weights, "means_init": gmm.means, "precisions_init": 1 / gmm.variances}
    mixture = GaussianMixture(gmm.size, covariance_type="diag", reg_covar=0, **start, **options)
    mixture.weights_, mixture.means_, mixture.precisions_cholesky_ = gmm.weights, gmm.means, gmm.variances**-0.5
    return mixture


@given(st.integers(0, 999), st.integers(1, 24), st.integers(1, 8), st.integers(24, 700))
def test_em_never_lowers_the_likelihood(seed, size, dim, count):
    data = sample(random_gmm(5, dim, seed), count, seed)[0]
    history = []
    gmm = em.train_gmm([data[:10], data[10:]], size, 12, seeded(seed), report=history.append)
    assert len(history) == 12
    assert np.diff([*history, literal_log_likelihood(gmm, data).mean()]).min() > -1e-4


@given(st.lists(st.integers(1, 300), min_size=1, max_size=8), st.integers(1, 600))
def test_likelihoods_match_scikit_learn(sizes, count):
    gmms = [random_gmm(size, 5, seed) for seed, size in enumerate(sizes)]
    data = 3 * frames(count, 5)
    expected = np.array([as_sklearn(gmm).score_samples(data.astype(float)) for gmm in gmms])
    np.testing.assert_allclose(GmmBank(gmms).frame_scores(data), expected, rtol=1e-5, atol=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_update_from_summed_statistics_matches_scikit_learn():
    gmm = random_gmm(4, 3, spread=1)
    data = sample(random_gmm(4, 3, seed=1, spread=1), 2000)[0]
    stats = em.accumulate(Gaussians(gmm), data[:700]) + em.accumulate(Gaussians(gmm), data[700:])
    ours, theirs = em.update(gmm, stats, np.zeros(3)), as_sklearn(gmm, max_iter=1).fit(data.astype(float))
    for mine, reference in zip(vars(ours).values(), (theirs.weights_, theirs.means_, theirs.covariances_), strict=True):
        np.testing.assert_allclose(mine, reference, atol=1e-4)


def test_64_gaussians_on_300_frames_stay_above_the_relative_floor():
    data = frames(300, 22) * np.geomspace(1e-4, 1e4, 22).astype(np.float32)
    gmm = em.train_gmm([data], 64, 20, seeded(0))
    assert (gmm.variances >= 0.00999 * data.var(axis=0)).all()
    assert np.isfinite(GmmBank([gmm]).mean_scores(data * 3)).all()


def test_fewer_frames_than_gaussians_names_both_numbers():
    with pytest.raises(InputError, match="5 frames cannot train 8 Gaussians"):
        em.train_gmm([frames(5)], 8, 5, seeded(0))


@pytest.mark.parametrize("change", ["offset", "constant column"])
def test_awkward_features_give_the_scores_of_plain_ones(sh, change):
    plain = {name: np.round(256 * sample(random_gmm(3, 4, seed), 400)[0]) / 256 for seed, name in enumerate("abc")}
    save("plain.ark", **plain)
    alter = (lambda x: x + 10_000) if change == "offset" else (lambda x: np.pad(x, ((0, 0), (0, 1)), constant_values=7))
    save("awkward.ark", **{name: alter(data) for name, data in plain.items()})
    script = "sid-gmm-train --per-key --num-gauss=3 ark:{0}.ark ark:- | sid-score ark:- ark:{0}.ark -"
    expected, found = (
        np.array(list(scores_in(sh(script.format(name)).stdout).values())) for name in ("plain", "awkward")
    )
    np.testing.assert_allclose(found - found[0], expected - expected[0], atol=0.01, rtol=2e-3)


def test_models_far_apart_are_scored_exactly():
    near = random_gmm(2, 3)
    far = Gmm(near.weights, near.means + 1e5, near.variances)
    data = sample(near, 50)[0]
    assert GmmBank([near, far]).mean_scores(data)[0] == pytest.approx(
        literal_log_likelihood(near, data).mean(), abs=1e-4
    )


def test_map_adaptation_matches_its_formula(sh):
    ubm, data = random_gmm(4, 3), 2 * frames(200) + 1
    save("ubm.ark", ubm=ubm.to_matrix())
    save("feats.ark", a=data)
    sh("sid-gmm-train --ubm=ubm.ark --relevance=5 --per-key ark:feats.ark ark:map.ark")
    posteriors = softmax(literal_scores(ubm, data), axis=1)
    expected = (posteriors.T @ data + 5 * ubm.means) / (posteriors.sum(axis=0)[:, None] + 5)
    np.testing.assert_allclose(Gmm.from_matrix(load("map.ark")["a"]).means, expected, atol=1e-4)


@pytest.mark.parametrize("top", [2, 8])
def test_likelihood_ratios_use_the_gaussians_that_the_ubm_selects(top):
    ubm, data = random_gmm(8, 3, spread=1), frames(300)
    speakers = [Gmm(ubm.weights, ubm.means + 0.3 * frames(8, seed=seed), ubm.variances) for seed in range(3)]
    chosen = np.argsort(literal_scores(ubm, data), axis=1)[:, -top:]
    totals = [
        logsumexp(np.take_along_axis(literal_scores(g, data), chosen, 1), axis=1).mean() for g in [*speakers, ubm]
    ]
    np.testing.assert_allclose(
        RatioScorer(speakers, ubm, top).mean_scores(data), np.subtract(totals[:3], totals[3]), atol=1e-5
    )
    with pytest.raises(InputError, match="not adapted from this UBM"):
        RatioScorer([random_gmm(8, 3, seed=5)], ubm, top)


def test_a_speaker_model_depends_on_neither_order_nor_threads(sh):
    table = {f"u{index}": frames(90, seed=index) for index in range(6)}
    save("forward.ark", **table)
    save("backward.ark", **dict(reversed(table.items())))
    write("spk2utt", "a u0 u2 u4\nb u1 u3 u5\n")
    sh("""
        sid-gmm-train --num-gauss=4 --spk2utt=spk2utt ark:forward.ark ark:one.ark
        sid-gmm-train --num_gauss=4 --spk2utt=ark:spk2utt --num-threads=2 ark:backward.ark ark:two.ark
    """)
    one, two = load("one.ark"), load("two.ark")
    assert all(np.array_equal(one[name], two[name]) for name in "ab")


def test_trials_are_scored_as_listed_and_none_goes_missing(sh):
    save("models.ark", **{name: random_gmm(2, 3, seed).to_matrix() for seed, name in enumerate("ab")})
    save("tests.ark", x=frames(20), y=frames(30, seed=1), z=frames(9))
    write("trials", "b x target\na y nontarget\nb y nontarget\n")
    everything = scores_in(sh("sid-score ark:models.ark ark:tests.ark -").stdout)
    listed = scores_in(sh("sid-score --trials=trials ark:models.ark ark:tests.ark -").stdout)
    assert listed == pytest.approx({pair: everything[pair] for pair in [("b", "x"), ("a", "y"), ("b", "y")]}, abs=1e-5)
    write("trials", "a x\na gone\n")
    sh.fails("sid-score --trials=trials ark:models.ark ark:tests.ark out", "gone", "trials")
    write("trials", "nobody x\n")
    sh.fails("sid-score --trials=trials ark:models.ark ark:tests.ark out", "nobody", "models.ark")


@pytest.mark.parametrize("outlier", [0, 30, 1000])
def test_a_bank_of_any_sizes_is_exact_far_from_all_its_models_too(outlier):
    gmms = [random_gmm(size, 6, seed) for seed, size in enumerate([3, 1, 700, 8, 8, 2, 600])]
    gmms.append(Gmm(np.ones(1), np.zeros((1, 6)), np.full((1, 6), 0.01)))
    data = np.vstack([3 * frames(40, 6), outlier + frames(3, 6), np.zeros((1, 6), "f4")])
    expected, bank = np.array([literal_log_likelihood(gmm, data) for gmm in gmms]), GmmBank(gmms)
    np.testing.assert_allclose(bank.frame_scores(data), expected, rtol=2e-5, atol=1e-3)
    np.testing.assert_allclose(bank.frame_scores(data, np.array([5, 0])), expected[[5, 0]], rtol=2e-5, atol=1e-3)


def test_models_that_train_together_equal_those_that_train_alone():
    def sets():
        return [em.TrainingSet([frames(count, seed=count)], 4, seeded(count)) for count in (50, 300, 77)]

    for together, alone in zip(em.train_gmms(sets(), 8), sets(), strict=True):
        np.testing.assert_array_equal(together.to_matrix(), em.train_gmms([alone], 8)[0].to_matrix())
