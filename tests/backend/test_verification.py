"""PLDA, AS-norm, detection costs, the forms of lists and vectors, and the verification recipe."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import require_program
from helpers import frames, load, save, scores_in, tsv, wav, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.isotonic import IsotonicRegression

from speakertools.backend.plda import Plda, estimate_plda
from speakertools.evaluation.detection import Costs, Detection, resampled_detections
from speakertools.transforms.vector import unit


def planted(speakers, dim, seed=0):
    """Vectors, their speakers, and the true within and between covariances."""
    rng = np.random.default_rng(seed)
    noise, voice = rng.standard_normal((2, dim, dim)) / dim**0.5 + np.eye(dim)
    labels = np.arange(speakers).repeat(rng.integers(1, 8, speakers))
    vectors = (
        3 + (rng.standard_normal((speakers, dim)) @ voice)[labels] + rng.standard_normal((len(labels), dim)) @ noise
    )
    return vectors.astype("f4"), labels, noise.T @ noise, voice.T @ voice


def covariances(plda):
    back = np.linalg.inv(plda.transform)
    return back @ back.T, back * plda.psi @ back.T


def test_training_recovers_a_planted_model():
    vectors, labels, *truth = planted(20_000, 4)
    plda = estimate_plda(vectors, labels)
    np.testing.assert_allclose(covariances(plda), truth, atol=0.08)
    np.testing.assert_allclose(plda.mean, 3, atol=0.05)


@given(st.integers(1, 5), st.integers(0, 100))
def test_a_score_is_the_ratio_of_two_joint_densities(count, seed):
    rng = np.random.default_rng(seed)
    plda = Plda(np.zeros(3), np.eye(3), rng.uniform(0.1, 4, 3))
    enrolment, test = rng.standard_normal((count, 3)), rng.standard_normal((1, 3))
    # At the length that the model expects, so that its scaling does nothing.
    enrolment, test = (
        each / np.mean(each.mean(axis=0) ** 2 / (plda.psi + 1 / len(each))) ** 0.5 for each in (enrolment, test)
    )

    def one_speaker(rows):
        covariance = np.eye(rows.size) + np.kron(np.ones((len(rows),) * 2), np.diag(plda.psi))
        return multivariate_normal.logpdf(rows.ravel(), cov=covariance)

    expected = one_speaker(np.vstack([enrolment, test])) - one_speaker(enrolment) - one_speaker(test)
    assert plda.log_ratios(enrolment.mean(axis=0)[None], np.array([count]), test).item() == pytest.approx(expected)


@pytest.fixture
def tables(sh):
    vectors, labels, *_ = planted(90, 12)
    keys = [f"s{label:02}-{row:03}" for row, label in enumerate(labels)]
    save("all.ark", **dict(zip(keys, vectors, strict=True)))
    write("utt2spk", "".join(f"{key} {key[:3]}\n" for key in keys))
    write("trials", "".join(f"s{label:02} {key}\n" for label in range(8) for key in keys[:40:3]))
    sh("sid-data invert utt2spk spk2utt")
    return sh


KALDI_SCORES = """
    prepared() {
        ivector-subtract-global-mean mean.vec ark:$1 ark:- | transform-vec lda.mat ark:- ark:- |
            ivector-normalize-length ark:- ark:-
    }
    ivector-mean ark:spk2utt ark:all.ark ark:means.ark ark,t:num_utts
    ivector-plda-scoring --num-utts=ark:num_utts plda ark:<(prepared means.ark) ark:<(prepared all.ark) trials -
"""


def test_we_score_with_kaldis_plda_as_kaldi_does(tables):
    require_program("ivector-compute-plda", "Kaldi")
    tables("""
        ivector-mean ark:all.ark mean.vec
        ivector-compute-lda --dim=8 'ark:ivector-subtract-global-mean ark:all.ark ark:- |' ark:utt2spk lda.mat
        ivector-subtract-global-mean ark:all.ark ark:- | transform-vec lda.mat ark:- ark:- |
            ivector-normalize-length ark:- ark:- | ivector-compute-plda ark:spk2utt ark:- plda
        ivector-copy-plda --binary=false plda plda.txt; ivector-compute-plda ark:spk2utt ark:all.ark raw.plda
    """)
    theirs, ours = (
        scores_in(tables(KALDI_SCORES).stdout),
        "sid-vector-score --trials=trials --centre=mean.vec --transform=lda.mat",
    )
    for rest in (
        "--backend=plda --spk2utt=spk2utt ark:all.ark",
        "--backend=plda.txt --num-utts=num_utts ark:means.ark",
    ):
        assert scores_in(tables(f"{ours} {rest} ark:all.ark -").stdout) == pytest.approx(theirs, abs=1e-3)
    theirs = scores_in(tables("ivector-plda-scoring raw.plda ark:means.ark ark:all.ark trials -").stdout)
    everything = scores_in(tables("sid-vector-score --backend=raw.plda ark:means.ark ark:all.ark -").stdout)
    assert {pair: everything[pair] for pair in theirs} == pytest.approx(theirs, abs=1e-3)
    tables.fails("sid-vector-score --backend=raw.plda --length-norm ark:means.ark ark:all.ark out", "times as long")


def test_kaldi_scores_with_our_plda_and_trains_the_same(tables):
    require_program("ivector-compute-plda", "Kaldi")
    tables(
        "sid-backend-train --type=plda --lda-dim=8 --write-plda=plda --write-transform=lda.mat ark:all.ark "
        "utt2spk plda.h5"
    )
    write("mean.vec", "[ " + "0 " * 12 + "]\n")
    ours = scores_in(
        tables("sid-vector-score --backend=plda.h5 --spk2utt=spk2utt --trials=trials ark:all.ark ark:all.ark -").stdout
    )
    assert scores_in(tables(KALDI_SCORES).stdout) == pytest.approx(ours, abs=1e-3)
    tables(
        "transform-vec lda.mat ark:all.ark ark:- | ivector-normalize-length ark:- ark:- | "
        "ivector-compute-plda --num-em-iters=50 ark:spk2utt ark:- plda"
    )
    assert scores_in(tables(KALDI_SCORES).stdout) == pytest.approx(ours, abs=0.1, rel=0.02)


def test_too_few_speakers_or_recordings_are_named(tables):
    tables("sid-copy ark:all.ark ark,scp:a.ark,a.scp; grep ^s0 a.scp >few.scp; sort -u -t- -k1,1 a.scp >single.scp")
    tables.fails("sid-backend-train --type=plda scp:few.scp utt2spk plda.h5", "10 speaker", "12 dimensions", "up to 9")
    tables.fails("sid-backend-train --type=plda scp:single.scp utt2spk plda.h5", "more of each speaker")
    tables.fails("sid-backend-train --lda-dim=3 ark:all.ark utt2spk plda.h5", "--type=plda")


def test_as_norm_matches_its_definition(sh):
    vectors = frames(60, 8)
    save("cohort.ark", **{f"c{row}": vector for row, vector in enumerate(vectors[3:])})
    save("vectors.ark", a=vectors[0], b=vectors[1], c=vectors[2])
    write("trials", "b c\na b\n")
    units = unit(vectors - vectors[3:].mean(axis=0))
    nearest = np.sort(units[:3] @ units[3:].T)[:, -10:]
    normed = (units[:3] @ units[:3].T - nearest.mean(axis=1)) / nearest.std(axis=1)
    for trials in ("--trials=trials", ""):
        script = (
            f"sid-vector-score --centre=ark:cohort.ark --cohort=ark:cohort.ark --cohort-top=10 {trials} "
            "ark:vectors.ark ark:vectors.ark -"
        )
        found = scores_in(sh(script).stdout)
        assert [found["b", "c"], found["a", "b"]] == pytest.approx((normed + normed.T)[[1, 0], [2, 1]] / 2, abs=1e-4)


@given(st.integers(0, 1000), st.sampled_from([0.01, 0.05, 0.6]), st.sampled_from([1, 10]))
def test_cllr_and_the_actual_dcf_match_their_literal_forms(seed, prior, c_miss):
    is_target = np.arange(200) < 60
    scores = np.round(np.random.default_rng(seed).normal(4 * is_target - 2, 2), 1)
    detection, (targets, others) = Detection.of(scores, is_target), (scores[is_target], scores[~is_target])
    cllr = np.mean([np.log2(1 + np.exp(-s)) for s in targets]) + np.mean([np.log2(1 + np.exp(s)) for s in others])
    assert detection.cllr == pytest.approx(cllr / 2)
    accepted = c_miss * prior * np.exp(scores) >= 1 - prior
    cost = c_miss * prior * np.mean(~accepted[is_target]) + (1 - prior) * np.mean(accepted[~is_target])
    assert detection.actual_dcf(Costs(prior, c_miss)) == pytest.approx(cost / min(c_miss * prior, 1 - prior), abs=1e-9)
    weights = np.where(is_target, 1 / 60, 1 / 140)
    best = IsotonicRegression().fit_transform(scores, is_target, sample_weight=weights)
    assert detection.min_cllr == pytest.approx(-weights @ np.log2(np.where(is_target, best, 1 - best)) / 2, abs=1e-9)


def test_intervals_over_speakers_cover_the_true_cost():
    rng, covered = np.random.default_rng(0), 0
    pairs = np.vstack([np.arange(30).repeat(20)[:, None] * [1, 1], np.argwhere(~np.eye(30, dtype=bool))])
    is_target = pairs[:, 0] == pairs[:, 1]

    def scores(ease):
        return np.where(is_target, 2 + ease[pairs[:, 0]], -2) + rng.standard_normal(len(pairs))

    truth = np.mean([Detection.of(scores(rng.standard_normal(30)), is_target).cllr for _ in range(200)])
    for _ in range(40):
        draws = [each.cllr for each in resampled_detections(scores(rng.standard_normal(30)), is_target, pairs, 100)]
        covered += np.percentile(draws, 2.5) < truth < np.percentile(draws, 97.5)
    assert covered >= 33


def test_sid_eval_takes_voxcelebs_list_and_several_priors_and_draws(sh):
    save(
        "vectors.ark", **{"id1-v-1": np.array([1.0, 0]), "id1-w-1": np.array([1.0, 0.2]), "id2-x-1": np.array([0.0, 1])}
    )
    write("list", "1 id1/v/1.wav id1/w/1.wav\r\n0 id1/v/1.wav id2/x/1.wav\r\n1 id1/v/1.wav id1/w/1.wav\r\n")
    printed = sh(
        "sid-vector-score --trials=list ark:vectors.ark ark:vectors.ark - | "
        "sid-eval --p-target=0.01,0.5 --det=det.png list -"
    )
    found = dict(map(str.split, printed.stdout.splitlines()))
    assert [found[name] for name in ("eer", "min_dcf_0.01", "act_dcf_0.01", "trials")] == [
        "0.00",
        "0.0000",
        "1.0000",
        "2",
    ]
    assert Path("det.png").read_bytes().startswith(b"\x89PNG")
    write("both", "1 a 0\n0 b 1\n")
    sh.fails("sid-eval both list", "first or the last field")


class Trap:
    def __reduce__(self):
        return open, ("ran", "w")


def test_vectors_are_read_in_every_form_and_never_unpickled(sh):
    vectors = dict(zip("ab", frames(2, 4).astype("f2").astype("f4"), strict=True))
    rows = np.array(list(vectors.values()))
    save("plain.ark", **vectors)
    save("rows.ark", **{key: vector[None] for key, vector in vectors.items()})
    np.savez_compressed("each.npz", **vectors)
    np.savez("pair.npz", embeddings=rows.astype(">f8"), ids=list(vectors))
    np.save("all.npy", np.asfortranarray(rows, "f2"))
    np.save("a.npy", rows[0])
    np.save("b.npy", rows[None, 1:])
    write("files.scp", "a a.npy\nb b.npy\n")
    sh.fails("sid-vector-score all.npy all.npy out", "no keys", "all.keys")
    write("all.keys", "a\nb\n")
    expected = sh("sid-vector-score ark:plain.ark ark:plain.ark -").stdout
    for table in ("ark:rows.ark", "each.npz", "pair.npz", "ark:all.npy", "scp:files.scp"):
        assert sh(f"sid-vector-score {table} {table} -").stdout == expected
    sh("sid-copy each.npz ark:copy.ark")
    np.testing.assert_array_equal(load("copy.ark")["b"], rows[1])
    np.save("a.npy", np.array([Trap()]))
    np.savez("trap.npz", a=np.array([Trap()]))
    write("b.npy", pickle.dumps(Trap()))
    write("cut.npz", Path("each.npz").read_bytes()[:-30])
    for table, phrase in (
        ("scp:files.scp", "pickled"),
        ("trap.npz", "pickled"),
        ("b.npy", "no .npy"),
        ("cut.npz", "damaged"),
    ):
        sh.fails(f"sid-vector-score {table} ark:plain.ark out", phrase)


def test_the_recipe_on_a_miniature_of_voxceleb1_and_on_a_users_folders(sh, speech):
    files = []
    for number, speaker in enumerate(sorted(speech.glob("corpora/data_aishell/wav/*/*"))):
        for take, file in enumerate(sorted(speaker.iterdir())[:6]):
            files.append(f"id{10001 + number}/video-{take // 2}_x/{take:05}.wav")
            wav(f"corpora/voxceleb1/wav/{files[-1]}", soundfile.read(file)[0])
    pairs = [(first, second) for first in files[:24] for second in files[:24] if first < second]
    write("corpora/voxceleb1/veri_test2.txt", "".join(f"{int(a[:7] == b[:7])} {a} {b}\n" for a, b in pairs))
    sh("sid-recipe verification work; work/run.sh --corpus voxceleb1 --corpora corpora --ubm-gauss 48")
    rows, exp = tsv("work/exp/voxceleb1/results/verification.tsv"), Path("work/exp/voxceleb1")
    assert len(rows) == 7
    assert {row["trials"] for row in rows} == {str(len(pairs))}
    assert min(float(row["eer"]) for row in rows) < 10
    direct = sh(f"sid-eval {exp}/data/eval_trials.txt {exp}/scores/builtin/plda/ratios.txt").stdout.split()
    assert float(rows[5]["cllr"]) == pytest.approx(float(direct[direct.index("cllr") + 1]), abs=1e-3)
    speakers = [
        set(Path(exp, "data", part, "utt2spk").read_text().split()[1::2]) for part in ("background", "dev", "eval")
    ]
    assert [len(each) for each in (*speakers, set.union(*speakers))] == [14, 4, 4, 22]
    assert (exp / "results/verification.png").exists()

    sh(f"work/run.sh --background-data {speech}/background --eval-data {speech}/eval --encoders builtin --stop-stage 0")
    assert Path("work/exp/own/data/eval_trials.txt").read_text().count(" target") > 100
    assert (
        "both the background" in sh.run(f"work/run.sh --background-data {speech}/eval --eval-data {speech}/eval").stderr
    )
