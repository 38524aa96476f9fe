import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from conftest import Shell
from helpers import frames, load, random_gmm, sample, save, write
from hypothesis import given
from hypothesis import strategies as st

from speakertools.corpora.synthetic import TRUTH
from speakertools.models.graphs import phone_loop, transcript_graph
from speakertools.models.hmm import SILENCE, UNKNOWN, PhoneHmm
from speakertools.models.viterbi import best_paths
from speakertools.store.models import read_model

PHONES = [SILENCE, "a", "b"]
pronunciations = st.lists(st.lists(st.sampled_from("ab"), min_size=1, max_size=2).map(tuple), min_size=1, max_size=2)


def tiny_hmm(width, rng):
    count = len(PHONES) * width
    return PhoneHmm(PHONES, [random_gmm(1, 1)] * count, rng.uniform(0.2, 0.8, count), np.ones(count))


def brute_force(hmm, sequences, scores):
    """Try every phone sequence with every way to share out the frames."""
    best, width, length = (-math.inf, None), hmm.states_per_phone, scores.shape[1]
    for phones, prior in sequences:
        states = [PHONES.index(phone) * width + offset for phone in phones for offset in range(width)]
        for cuts in itertools.combinations(range(1, length), len(states) - 1) if states else []:
            durations = np.diff([0, *cuts, length])
            path, loops = np.repeat(states, durations), hmm.self_loops[states]
            total = (
                prior + scores[path, range(length)].sum() + ((durations - 1) * np.log(loops) + np.log(1 - loops)).sum()
            )
            best = max(best, (total, path.tolist()), key=lambda pair: pair[0])
    return best[1]


def spoken_forms(words):
    silences = [[(), (SILENCE,)]]
    for parts in itertools.product(
        *itertools.chain.from_iterable([*silences, options] for options in words), *silences
    ):
        yield sum(parts, ()), 0.0


@given(
    st.lists(st.tuples(st.lists(pronunciations, max_size=2), st.integers(1, 8)), min_size=1, max_size=4),
    st.integers(1, 2),
    st.integers(0, 99),
)
def test_forced_viterbi_matches_brute_force(utterances, width, seed):
    rng = np.random.default_rng(seed)
    hmm = tiny_hmm(width, rng)
    graphs = [transcript_graph(hmm, {phone: PHONES.index(phone) for phone in PHONES}, words) for words, _ in utterances]
    scores = [rng.normal(0, 2, (len(hmm.gmms), length)).astype(np.float32) for _, length in utterances]
    paths = best_paths(
        graphs, [own[graph.used_states] for graph, own in zip(graphs, scores, strict=True)], hmm.self_loops
    )
    for (words, _), matrix, path in zip(utterances, scores, paths, strict=True):
        assert (None if path is None else path.tolist()) == brute_force(hmm, spoken_forms(words), matrix)


@given(st.integers(1, 5), st.integers(1, 2), st.integers(0, 99))
def test_phone_loop_matches_brute_force(length, width, seed):
    rng = np.random.default_rng(seed)
    hmm = tiny_hmm(width, rng)
    scores = rng.normal(0, 2, (len(hmm.gmms), length)).astype(np.float32)
    sequences = [
        (phones, -n * math.log(3)) for n in range(1, length + 1) for phones in itertools.product(PHONES, repeat=n)
    ]
    (path,) = best_paths([phone_loop(hmm)], [scores], hmm.self_loops)
    assert (None if path is None else path.tolist()) == brute_force(hmm, sequences, scores)


@pytest.fixture(scope="module")
def trained(speech):
    shell = Shell(speech)
    supervision = "--text=background/text --lexicon=lexicon.txt"
    shell(f"""
        sid-hmm-train {supervision} --num-gauss=400 --num-iters=12 scp:feats.scp si.h5 2>train.log
        sid-align {supervision} --write-ctm=forced.ctm si.h5 scp:feats.scp ark:forced.ark
        sid-align --write-ctm=decoded.ctm si.h5 scp:feats.scp ark:decoded.ark
    """)
    return speech


def read_ctm(path):
    phones = {}
    for key, _, start, duration, phone in map(str.split, Path(path).read_text().splitlines()):
        phones.setdefault(key, []).append((float(start), float(duration), SILENCE if phone == "sil" else phone))
    return phones


def frame_accuracy(found, truth):
    def labels(phones):  # MFCCs hardly show the tone
        return [phone.rstrip("1234") for _, duration, phone in phones for _ in range(round(100 * duration))]

    return np.mean([a == b for key in found for a, b in zip(labels(found[key]), labels(truth[key])[1:], strict=False)])


def test_forced_alignment_finds_the_true_boundaries(trained):
    found, truth = read_ctm(trained / "forced.ctm"), read_ctm(trained / "corpora" / TRUTH)
    errors = []
    for key, phones in found.items():
        ours, true = ([start for start, _, phone in each if phone != SILENCE] for each in (phones, truth[key]))
        if len(ours) == len(true):  # not where an unknown word stands for several phones
            errors += list(np.abs(np.add(ours, 0.01) - true))  # a frame's centre is about 10 ms after its start
    assert len(errors) > 2000
    assert np.median(errors) < 0.021
    assert np.mean(np.array(errors) < 0.041) > 0.9
    assert any(phone == UNKNOWN for phones in found.values() for _, _, phone in phones)


def test_decoding_recognises_the_phones_without_a_transcript(trained):
    assert frame_accuracy(read_ctm(trained / "decoded.ctm"), read_ctm(trained / "corpora" / TRUTH)) > 0.75


def test_training_raises_the_likelihood(trained):
    values = [float(line.split()[-3]) for line in (trained / "train.log").read_text().splitlines() if " pass " in line]
    assert len(values) == 12
    assert values[-1] > values[0] + 5


def test_statistics_of_two_jobs_sum_to_those_of_one(trained, sh):
    sh(f"""
        supervision="--text={trained}/background/text --lexicon={trained}/lexicon.txt"
        acc() {{ sid-acc $supervision {trained}/si.h5 "scp:$1 {trained}/feats.scp |" "$2"; }}
        acc cat all.h5; acc "head -n 30" first.h5; acc "tail -n +31" rest.h5
        sid-update {trained}/si.h5 all.h5 one.h5
        sid-update {trained}/si.h5 first.h5 rest.h5 two.h5
    """)
    assert np.array_equal(read_model("one.h5").stacked.to_matrix(), read_model("two.h5").stacked.to_matrix())
    sh.fails("sid-update one.h5 all.h5 three.h5", "all.h5", "another model")


def test_bad_supervision_is_named(trained, sh):
    word = (trained / "lexicon.txt").read_text().split()[0]
    save("feats.ark", short=frames(4, 26))
    command = f"sid-align --text=text --lexicon={trained}/lexicon.txt {trained}/si.h5 ark:feats.ark ark:out"
    write("text", f"short {word} {word}\n")
    sh.fails(command, "feats.ark", "short", "too few frames")
    write("text", f"other {word}\n")
    sh.fails(command, "text has no line for short")
    write("text", "short ENGLISH WORDS\n")
    sh.fails(command, "not in the lexicon")


def test_a_model_trains_on_pdf_alignments_and_then_decodes(sh):
    voices = random_gmm(4, 3, spread=6)
    pdfs = np.repeat(np.random.default_rng(0).integers(4, size=200), 8).astype(np.int32)
    save("feats.ark", a=(voices.means[pdfs] + frames(1600)).astype(np.float32))
    write("pdfs.txt", "a " + " ".join(map(str, pdfs)) + "\n")
    sh("""
        sid-hmm-train --pdf-ali=ark:pdfs.txt --num-gauss=8 --num-iters=6 ark:feats.ark si.h5
        sid-align si.h5 ark:feats.ark ark:decoded.ark
        sid-align --pdf-ali=ark:pdfs.txt si.h5 ark:feats.ark ark:given.ark
    """)
    offsets = read_model("si.h5").offsets
    assert offsets[-1] == 8
    for name, agreement in (("given.ark", 1), ("decoded.ark", 0.99)):
        assert np.mean(np.searchsorted(offsets, load(name)["a"], "right") - 1 == pdfs) >= agreement


def test_a_single_gmm_picks_its_best_gaussian(sh):
    gmm = random_gmm(5, 8, spread=8)
    data, labels = sample(gmm, 300)
    save("ubm.ark", ubm=gmm.to_matrix())
    save("feats.ark", a=data)
    assert sh("sid-align ubm.ark ark:feats.ark ark,t:-").stdout.split() == ["a", *map(str, labels)]
