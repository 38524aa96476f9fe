import h5py
import numpy as np
import pytest
from helpers import frames, literal_log_likelihood, literal_scores, load, random_gmm, sample, save, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.decomposition import PCA

from speakertools.errors import InputError
from speakertools.models.gmm import Gmm
from speakertools.models.scoring import GmmBank
from speakertools.transforms.dynamic_mllr import Adaptation, AdaptiveScorer
from speakertools.transforms.eigenspace import estimate_eigenspace
from speakertools.transforms.emc import EmcExtractor
from speakertools.transforms.mllr import MllrEstimator, aligned_stats


def planted(dim, seed=0, size=0.15):
    return np.eye(dim, dim + 1) + np.random.default_rng(seed).normal(0, size, (dim, dim + 1))


def moved(gmm, transform):
    return Gmm(gmm.weights, gmm.means @ transform[:, :-1].T + transform[:, -1], gmm.variances)


def literal_equations(gmm, data, posteriors, prior=0.0):
    """G_i and k_i, one Gaussian at a time."""
    grams, targets = np.zeros((gmm.dim, gmm.dim + 1, gmm.dim + 1)), np.zeros((gmm.dim, gmm.dim + 1))
    for m in range(gmm.size):
        xi, extra = np.append(gmm.means[m], 1), prior * gmm.weights[m]
        for i in range(gmm.dim):
            grams[i] += (posteriors[:, m].sum() + extra) / gmm.variances[m, i] * np.outer(xi, xi)
            targets[i] += (posteriors[:, m] @ data[:, i] + extra * gmm.means[m, i]) / gmm.variances[m, i] * xi
    return grams, targets


def solve(grams, targets):
    return np.linalg.solve(grams, targets[..., None])[..., 0]


@pytest.mark.parametrize("offset", [0, 10_000])
def test_mllr_recovers_a_planted_transform(sh, offset):
    gmm, truth = random_gmm(30, 4), planted(4)
    data, labels = sample(moved(gmm, truth), 40_000)
    shifted = Gmm(gmm.weights, gmm.means + offset, gmm.variances)
    save("ubm.ark", ubm=shifted.to_matrix())
    save("feats.ark", u1=data[:100] + offset, u2=data[100:] + offset)
    save("ali.ark", u2=labels[100:], u1=labels[:100])
    write("spk2utt", "s u1 u2\n")
    sh("sid-mllr --spk2utt=spk2utt --ali=ark:ali.ark ubm.ark ark:feats.ark ark:w.ark")
    found = load("w.ark")["s"].astype(float)
    np.testing.assert_allclose(found[:, :-1], truth[:, :-1], atol=0.01)
    np.testing.assert_allclose(moved(shifted, found).means - offset, moved(gmm, truth).means, atol=0.06)


@pytest.mark.parametrize("prior", [0, 50])
def test_mllr_and_its_gain_match_the_literal_equations(prior):
    gmm = random_gmm(12, 3)
    data, labels = sample(moved(gmm, planted(3)), 200)
    found, gain = MllrEstimator(gmm, prior).estimate(aligned_stats(gmm, data, labels))
    np.testing.assert_allclose(found, solve(*literal_equations(gmm, data, np.eye(12)[labels], prior)), atol=1e-6)
    change = literal_scores(moved(gmm, found), data) - literal_scores(gmm, data)
    assert gain == pytest.approx(change[range(200), labels].mean())


def test_singular_statistics_give_the_smallest_change_from_the_identity():
    raw = random_gmm(2, 2)
    gmm = raw.scaling.apply(raw)  # changes are measured in the model's scaled coordinates
    data, labels = sample(moved(gmm, planted(2)), 100)
    grams, targets = literal_equations(gmm, data, np.eye(2)[labels])
    identity = np.eye(2, 3)
    expected = [identity[i] + np.linalg.pinv(grams[i], 1e-9) @ (targets[i] - grams[i] @ identity[i]) for i in range(2)]
    np.testing.assert_allclose(MllrEstimator(gmm).estimate(aligned_stats(gmm, data, labels))[0], expected, atol=1e-4)


def test_the_eigenspace_is_scikit_learns_pca_with_fixed_signs():
    transforms = np.array([planted(3, seed) for seed in range(9)])
    space, coordinates = estimate_eigenspace(transforms)
    reference = PCA(8).fit(transforms.reshape(9, -1))
    np.testing.assert_allclose(space.eigenvalues, reference.explained_variance_)
    np.testing.assert_allclose(space.basis.reshape(8, -1), reference.components_, atol=1e-9)
    np.testing.assert_allclose(space.mean + np.tensordot(coordinates, space.basis, 1), transforms, atol=1e-9)
    with pytest.raises(InputError, match="9 transforms give 8 directions, not 9"):
        estimate_eigenspace(transforms, 9)


def test_the_likelihood_metric_gives_directions_that_are_orthonormal_in_it():
    gmm, transforms = random_gmm(20, 3), np.array([planted(3, seed) for seed in range(30)])
    space, _ = estimate_eigenspace(transforms, 5, gmm)
    grams, _ = literal_equations(gmm, np.zeros((0, 3)), np.zeros((0, 20)), prior=1)
    np.testing.assert_allclose(np.einsum("aij,ijk,bik->ab", space.basis, grams, space.basis), np.eye(5), atol=1e-9)
    whitened = np.einsum("sij,ijk->sik", transforms, np.linalg.cholesky(grams)).reshape(30, -1)
    np.testing.assert_allclose(space.eigenvalues, PCA(5).fit(whitened).explained_variance_)


@given(st.integers(0, 99), st.integers(1, 300), st.booleans())
def test_emcs_match_equation_3_frame_by_frame(seed, count, weighted):
    gmm = random_gmm(6, 4, seed)
    space, _ = estimate_eigenspace(np.array([planted(4, seed + index) for index in range(7)]), 5)
    data, labels = sample(gmm, count, seed)
    expected = np.zeros((count, 5))
    for t, (frame, m) in enumerate(zip(data, labels, strict=True)):
        xi = np.append(gmm.means[m], 1)
        for j in range(5):
            expected[t, j] = ((frame - space.mean @ xi) / (gmm.variances[m] if weighted else 1)) @ (space.basis[j] @ xi)
    np.testing.assert_allclose(EmcExtractor(gmm, space, weighted)(data, labels), expected, atol=2e-4)


def test_the_commands_chain_in_pipes_and_refuse_what_does_not_belong(sh):
    gmm = random_gmm(10, 3)
    save("ubm.ark", ubm=gmm.to_matrix())
    save("other.ark", ubm=random_gmm(10, 3, seed=1).to_matrix())
    save("feats.ark", **{f"s{seed}": sample(moved(gmm, planted(3, seed)), 300)[0] for seed in range(5)})
    sh("""
        sid-copy ark:feats.ark ark:- | sid-mllr ubm.ark ark:- ark:- | sid-eigen --model=ubm.ark ark:- eigen.h5
        sid-emc --dim=2 ubm.ark eigen.h5 ark:feats.ark ark:alone.ark
        sid-align ubm.ark ark:feats.ark ark:- | sid-emc --dim=2 --ali=ark:- ubm.ark eigen.h5 ark:feats.ark ark:given.ark
        cmp alone.ark given.ark
    """)
    with h5py.File("eigen.h5") as file:
        assert [file[name].shape for name in ("mean", "basis", "eigenvalues")] == [(3, 4), (4, 3, 4), (4,)]
        assert file.attrs["format_version"] == 1
    sh.fails("sid-emc other.ark eigen.h5 ark:feats.ark ark:out", "eigen.h5", "another model")
    sh.fails("sid-emc --dim=9 ubm.ark eigen.h5 ark:feats.ark ark:out", "9 directions", "has 4")
    save("ali.ark", s0=np.full(300, 10, np.int32))
    sh.fails("sid-mllr --ali=ark:ali.ark ubm.ark ark:feats.ark ark:out", "s0", "10 Gaussians", "transition ids")
    save("ali.ark", s0=np.zeros(299, np.int32))
    sh.fails("sid-mllr --ali=ark:ali.ark ubm.ark ark:feats.ark ark:out", "s0", "300 frames", "299")
    save("wide.ark", w=frames(9, 4))
    sh.fails("sid-align ubm.ark ark:wide.ark ark:out", "wide.ark", "key w", "is 4", "has 3")


adaptations = st.builds(
    Adaptation, st.integers(1, 300), st.sampled_from([0, 30]), st.integers(1, 2), variances=st.booleans()
)


@given(adaptations, st.integers(0, 99), st.lists(st.integers(2, 16), min_size=1, max_size=4), st.integers(1, 12))
def test_adaptation_never_lowers_a_blocks_likelihood(options, seed, sizes, dim):
    gmms = [random_gmm(size, dim, seed + index, spread=1.5) for index, size in enumerate(sizes)]
    block = sample(gmms[0], options.period, seed)[0] + 0.5
    assert (AdaptiveScorer(gmms, options).mean_scores(block) >= GmmBank(gmms).mean_scores(block) - 1e-3).all()


@pytest.mark.parametrize("prior", [0, 40])
@pytest.mark.parametrize("carry_over", [False, True])
def test_dynamic_scores_match_a_literal_loop_that_drops_the_partial_block(prior, carry_over):
    gmms, data = [random_gmm(size, 2, size, spread=1) for size in (6, 9)], 1.5 * frames(350, 2)
    expected = []
    for gmm in gmms:
        total = 0
        for block in np.split(data[:300], 3):
            adapted = moved(
                gmm, solve(*literal_equations(gmm, block, softmax(literal_scores(gmm, block), axis=1), prior))
            )
            total += literal_log_likelihood(adapted, block).sum()
            gmm = adapted if carry_over else gmm
        expected.append(total / 300)
    scorer = AdaptiveScorer(gmms, Adaptation(100, prior, carry_over=carry_over))
    np.testing.assert_allclose(scorer.mean_scores(data), expected, atol=1e-4)
    with pytest.raises(InputError, match="99 frames"):
        scorer.mean_scores(data[:99])


def test_a_shared_transform_matches_mllr_of_all_models_as_one():
    gmms, data = [random_gmm(4, 2, seed, spread=1) for seed in range(3)], 1.5 * frames(200, 2)
    pooled = Gmm.from_matrix(np.vstack([gmm.to_matrix() for gmm in gmms]) * [1 / 3, 1, 1, 1, 1])
    transform = solve(*literal_equations(pooled, data, softmax(literal_scores(pooled, data), axis=1), 25))
    expected = [literal_log_likelihood(moved(gmm, transform), data).mean() for gmm in gmms]
    np.testing.assert_allclose(
        AdaptiveScorer(gmms, Adaptation(200, 25, shared=True)).mean_scores(data), expected, atol=1e-4
    )


@pytest.mark.parametrize("option", ["none", "variances", "classes"])
def test_dynamic_adaptation_recovers_a_planted_channel(option):
    grid = np.array([(x, y) for x in (-48, -32, 32, 48) for y in (-16, 0, 16)], float)
    gmm = Gmm(np.full(12, 1 / 12), grid, np.ones((12, 2)))
    means = moved(gmm, planted(2, size=0.02)).means + np.array([0.8, -1])
    if option == "classes":
        means[:6] += [0, 2]
        means[:6, 1] *= 1.12
    channel = Gmm(gmm.weights, means, gmm.variances * ([2.5, 0.4] if option == "variances" else 1))
    data = sample(channel, 5000)[0]
    truth = literal_log_likelihood(channel, data).mean()
    full = Adaptation(5000, classes=1 + (option == "classes"), variances=option == "variances")
    assert AdaptiveScorer([gmm], full).mean_scores(data)[0] == pytest.approx(truth, abs=0.01)
    plainer = GmmBank([gmm]) if option == "none" else AdaptiveScorer([gmm], Adaptation(5000))
    assert plainer.mean_scores(data)[0] < truth - 0.1
