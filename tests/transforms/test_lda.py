import numpy as np
import pytest
from helpers import frames, load, save, write
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from speakertools.features.context import add_deltas
from speakertools.io.tables.objects import read_matrix
from speakertools.io.tables.text import read_map
from speakertools.models.gmm import Gmm
from speakertools.store.models import write_model
from speakertools.transforms.fourier import fourier_features


def classes(count=7, dim=5, offset=0):
    rng = np.random.default_rng(0)
    mixing, centres = rng.standard_normal((dim, dim)), rng.standard_normal((count, dim))
    table = {
        f"c{label}-{index}": (
            (frames(150 + 40 * label, dim, 10 * label + index) + centres[label]) @ mixing + offset
        ).astype(np.float32)
        for label in range(count)
        for index in range(2)
    }
    write("utt2class", "".join(f"{key} {key[:2]}\n" for key in table))
    return table


def stacked(table):
    return np.vstack(list(table.values())).astype(float), np.repeat(
        [key[:2] for key in table], list(map(len, table.values()))
    )


def within_covariance(table):
    data, labels = stacked(table)
    centred = np.vstack([data[labels == label] - data[labels == label].mean(axis=0) for label in set(labels)])
    return centred.T @ centred / len(centred)


@pytest.mark.parametrize("offset", [0, 10_000])
def test_lda_matches_scikit_learns_subspace_and_whitens_the_classes(sh, offset):
    save("feats.ark", **(table := classes(offset=offset)))
    sh("sid-lda --dim=3 --remove-offset ark:feats.ark utt2class lda.mat")
    sh("sid-transform lda.mat ark:feats.ark ark:out.ark")
    reference = LinearDiscriminantAnalysis(solver="svd").fit(*stacked(table))
    assert subspace_angles(read_matrix("lda.mat")[:, :-1].T, reference.scalings_[:, :3]).max() < 1e-4
    np.testing.assert_allclose(within_covariance(load("out.ark")), np.eye(3), atol=1e-3)
    np.testing.assert_allclose(stacked(load("out.ark"))[0].mean(axis=0), 0, atol=0.02)


def test_spliced_deltas_and_a_constant_column_are_safe(sh):
    table = {key: np.pad(add_deltas(data, 2), ((0, 0), (0, 1)), constant_values=3) for key, data in classes().items()}
    speech = {key: np.pad(np.ones(len(data) - 20, np.float32), 10) for key, data in table.items()}
    save("feats.ark", **table)
    save("vad.ark", **speech)
    sh("""
        sid-lda --context=3 --dim=6 --vad=ark:vad.ark ark:feats.ark utt2class lda.mat
        sid-transform --context=3 lda.mat ark:feats.ark ark:- | sid-cut --vad=ark:vad.ark ark:- ark:out.ark
    """)
    np.testing.assert_allclose(within_covariance(load("out.ark")), np.eye(6), atol=1e-3)
    assert np.abs(read_matrix("lda.mat")).max() < 100


def test_jobs_sum_to_the_same_transform(sh):
    table = classes()
    for job in "01":
        save(f"{job}.ark", **{key: data for key, data in table.items() if key.endswith(job)})
    sh("""
        sid-lda --context=1 --dim=4 "ark:cat 0.ark 1.ark |" utt2class whole.mat
        for job in 0 1; do sid-lda-acc --context=1 ark:$job.ark utt2class $job.h5; done
        sid-lda-sum --dim=4 1.h5 0.h5 summed.mat
    """)
    np.testing.assert_allclose(read_matrix("summed.mat"), read_matrix("whole.mat"), atol=1e-6)


def test_impossible_requests_give_both_numbers(sh):
    save("feats.ark", **classes())
    sh.fails("sid-lda --context=1 --dim=9 ark:feats.ark utt2class lda.mat", "9 dimensions", "7 classes allow at most 6")
    sh.fails("sid-lda --dim=6 ark:feats.ark utt2class lda.mat", "6 dimensions", "span only 5")
    sh("sid-lda --context=1 --dim=2 ark:feats.ark utt2class lda.mat")
    sh.fails("sid-transform lda.mat ark:feats.ark ark:out", "is 5", "15 columns", "--context")
    write("utt2class", "c0-0 c0\n")
    sh.fails("sid-lda --dim=2 ark:feats.ark utt2class other.mat", "utt2class has no line for c0-1")


def test_fourier_features_approach_the_gaussian_kernel():
    data = frames(20)
    features = fourier_features(data, 8000, 2.0, 0)
    np.testing.assert_allclose(features @ features.T, rbf_kernel(data, gamma=1 / 8), atol=0.05)


def test_the_non_linear_discriminant_separates_rings_that_the_linear_cannot(sh):
    circle = frames(1000, 2) / np.linalg.norm(frames(1000, 2), axis=1, keepdims=True)
    save("linear.ark", c0=circle + 0.1 * frames(1000, 2, 1), c1=2 * circle + 0.1 * frames(1000, 2, 2))
    write("utt2class", "c0 c0\nc1 c1\n")
    sh("sid-fourier --num-features=50 ark:linear.ark ark:kernel.ark")
    gaps = {}
    for name in ("linear", "kernel"):
        sh(f"sid-lda --dim=1 ark:{name}.ark utt2class m; sid-transform m ark:{name}.ark ark:out.ark")
        gaps[name] = abs(np.subtract(*(data.mean() for data in load("out.ark").values())))
    assert gaps["linear"] < 0.5 < 5 < gaps["kernel"]


def test_whitening_gives_unit_covariance_and_unit_length_follows_it(sh):
    save("feats", **classes(offset=3))
    sh("""
        sid-lda --whiten ark:feats utt2class white.mat
        sid-transform white.mat ark:feats ark:white
        sid-transform --unit-length white.mat ark:feats ark:- | tee unit | sid-cut --mean ark:- ark:means
    """)
    white = stacked(load("white"))[0]
    np.testing.assert_allclose(white.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(np.cov(white.T, bias=True), np.eye(5), atol=1e-4)
    np.testing.assert_allclose(stacked(load("unit"))[0], normalize(white), atol=1e-5)
    np.testing.assert_allclose(load("means")["c3-1"], load("unit")["c3-1"].mean(axis=0), atol=1e-6)
    sh.fails("sid-lda --whiten --dim=3 ark:feats utt2class white.mat", "--dim")


def test_classes_without_their_means_get_a_warning_and_sounds_restore_them(sh):
    """In the first column all have the same two sounds. In the second, each class moves its sounds apart."""
    rng, table, sounds = np.random.default_rng(0), {}, np.resize([-1, 1], 600)
    for label, shift in enumerate(np.linspace(-3, 3, 6)):
        table[f"c{label}-0"] = (rng.standard_normal((600, 4)) + np.outer(sounds, [9, shift, 0, 0])).astype(np.float32)
    save("feats", **table)
    write("utt2class", "".join(f"{key} {key[:2]}\n" for key in table))
    assert (
        "hardly differ" in sh("sid-transform --cmn ark:feats ark:cmn; sid-lda --dim=2 ark:cmn utt2class a.mat").stderr
    )
    write_model("sounds.ubm", Gmm(np.full(2, 0.5), np.outer([-1, 1], [9.0, 0, 0, 0]), np.ones((2, 4)) * [1, 9, 1, 1]))
    assert "hardly" not in sh("sid-lda --dim=2 --sounds=sounds.ubm ark:cmn utt2class b.mat").stderr
    values, labels = stacked(load("cmn"))
    theirs = LinearDiscriminantAnalysis(n_components=2).fit(values, np.char.add(labels, np.tile(sounds, 6).astype(str)))
    assert subspace_angles(read_matrix("b.mat").T, theirs.scalings_[:, :2]).max() < 1e-3
    save("feats", **classes())
    assert "hardly" not in sh("sid-lda --dim=2 ark:feats utt2class c.mat").stderr


def test_shuffled_labels_are_the_same_labels_for_other_keys(sh):
    write("labels", "".join(f"u{number:02} s{number // 5}\n" for number in range(50)))
    sh("sid-data shuffle labels a; sid-data shuffle labels b; cmp a b; sid-data shuffle --seed=1 labels c; ! cmp a c")
    before, after = read_map("labels"), read_map("a")
    assert sorted(after.values()) == sorted(before.values())
    assert sum(after[key] == label for key, label in before.items()) < 15
