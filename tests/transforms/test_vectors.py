import numpy as np
import pytest
from helpers import frames, load, random_gmm, sample, save, scores_in, write
from sklearn.metrics.pairwise import cosine_similarity

from speakertools.models.gmm import Gmm
from speakertools.store.eigenspace import write_eigenspace
from speakertools.transforms.eigenspace import Eigenspace


def test_vectors_match_the_literal_posterior_mean_and_recover_planted_coordinates(sh):
    gmm = random_gmm(12, 3)
    space = Eigenspace(np.eye(3, 4) + 0.05, frames(6, 4).reshape(2, 3, 4).astype(float), np.array([0.04, 0.01]))
    basis, planted = space.basis * np.sqrt(space.eigenvalues)[:, None, None], np.array([1.5, -0.7])
    xi = np.column_stack([gmm.means, np.ones(12)])
    data, labels = sample(
        Gmm(gmm.weights, xi @ (space.mean + np.tensordot(planted, basis, 1)).T, gmm.variances), 20_000
    )
    save("ubm.ark", ubm=gmm.to_matrix())
    save("feats.ark", long=data, short=data[:20])
    save("ali.ark", long=labels, short=labels[:20])
    write_eigenspace("eigen.h5", space, gmm)
    sh("sid-vector --ali=ark:ali.ark ubm.ark eigen.h5 ark:feats.ark ark:vectors.ark")
    precision, evidence = np.eye(2), np.zeros(2)
    for frame, m in zip(data[:20], labels, strict=False):
        shifts = (basis @ xi[m]).T
        precision += 0.3 * shifts.T / gmm.variances[m] @ shifts
        evidence += 0.3 * shifts.T / gmm.variances[m] @ (frame - space.mean @ xi[m])
    np.testing.assert_allclose(load("vectors.ark")["short"], np.linalg.solve(precision, evidence), atol=1e-4)
    np.testing.assert_allclose(load("vectors.ark")["long"], planted, atol=0.03)


def test_any_embeddings_score_by_cosine(sh):
    vectors = frames(9, 5) + 2
    save("enroll.ark", a1=vectors[0], b1=vectors[1], a2=vectors[2])
    write("test.txt", "t [ " + " ".join(map(str, vectors[3])) + " ]\n")
    save("others.ark", **{f"o{index}": vector for index, vector in enumerate(vectors[4:])})
    write("spk2utt", "a a1 a2\nb b1\n")
    found = scores_in(
        sh("sid-vector-score --spk2utt=spk2utt --centre=ark:others.ark ark:enroll.ark ark:test.txt -").stdout
    )
    centred = vectors - vectors[4:].mean(axis=0)
    units = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    expected = cosine_similarity([units[0] + units[2], units[1]], units[3:4]).ravel()
    assert [found["a", "t"], found["b", "t"]] == pytest.approx(expected, abs=1e-6)
    save("short.ark", t=vectors[0, :4])
    sh.fails("sid-vector-score ark:enroll.ark ark:short.ark out", "short.ark", "dimension is 4")


def test_lda_on_vectors_removes_a_nuisance_direction(sh):
    centres = np.array([[0, 1, 0], [0, -1, 0], [0, 0, 1]])
    table = {
        f"{n % 3}-{n}": (centres[n % 3] + noise * [30, 0.1, 0.1]).astype(np.float32)
        for n, noise in enumerate(frames(90))
    }
    save("vectors.ark", **table)
    write("utt2spk", "".join(f"{key} {key[0]}\n" for key in table))
    sh("sid-data invert utt2spk spk2utt; sid-lda --vectors --dim=2 --remove-offset ark:vectors.ark utt2spk lda.mat")
    script = "sid-vector-score --spk2utt=spk2utt {} ark:vectors.ark ark:vectors.ark - | sid-eval utt2spk -"
    plain, projected = (float(sh(script.format(option)).stdout.split()[1]) for option in ("", "--transform=lda.mat"))
    assert projected == 0 < 30 < plain


@pytest.mark.parametrize("top", [3, 6])
def test_s_norm_matches_its_definition(sh, top):
    scores = frames(8, 8).astype(float)  # models x tests; the first two of each are the trials, the rest the cohort

    def written(name, models, tests):
        write(name, "".join(f"m{m} t{t} {scores[m, t]}\n" for m in models for t in tests))

    written("trials", range(2), range(2))
    written("z", range(2), range(2, 8))
    written("t", range(2, 8), range(2))
    found = scores_in(sh(f"sid-norm --model-cohort=z --test-cohort=t --top={top} trials -").stdout)
    for m, t in np.ndindex(2, 2):
        sides = [np.sort(cohort)[-top:] for cohort in (scores[m, 2:], scores[2:, t])]
        assert found[f"m{m}", f"t{t}"] == pytest.approx(np.mean([(scores[m, t] - s.mean()) / s.std() for s in sides]))
    sh.fails("sid-norm --model-cohort=trials trials out", "both the cohort and the trials")
