"""Comparisons with real Kaldi, in both directions."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import require_program
from helpers import babble, frames, load, random_gmm, sample, save, scores_in, wav, write
from scipy.signal import resample_poly

from speakertools.features.mfcc import WINDOW_TYPES
from speakertools.io.tables.objects import read_matrix
from speakertools.models.gmm import Gmm
from speakertools.store.models import read_gmm


@pytest.fixture(autouse=True)
def kaldi():
    require_program("compute-mfcc-feats", "Kaldi")


def assert_close(ours, theirs, atol):
    ours, theirs = load(ours), load(theirs)
    assert list(ours) == list(theirs)
    for key in ours:
        assert ours[key].shape == theirs[key].shape
        np.testing.assert_allclose(ours[key], theirs[key], atol=atol, rtol=0)


@pytest.mark.parametrize(
    ("rate", "options"),
    [
        (16000, ""),
        (8000, "--use-energy=false --low-freq=20 --high-freq=3700 --num-ceps=23 --snip-edges=false"),
        (44100, ""),
        (44100, "--snip-edges=false --high-freq=-400"),
        (16000, "--use-energy=false --num-mel-bins=40 --num-ceps=40 --low-freq=20 --high-freq=-400"),
        (16000, "--htk-compat --use-energy=false --cepstral-lifter=0 --round-to-power-of-two=false"),
        (16000, "--htk-compat --raw-energy=false --energy-floor=1e6 --remove-dc-offset=false --subtract-mean"),
        (16000, "--vtln-warp=0.9 --frame-length=20 --frame-shift=7.5 --preemphasis-coefficient=0"),
        (16000, "--vtln-map=ark:warps --utt2spk=ark:utt2spk"),
        *((16000, f"--window-type={window}") for window in WINDOW_TYPES[1:]),
    ],
)
def test_mfccs(sh, speech, rate, options):
    voice = soundfile.read(next(speech.rglob("*W0001.wav")))[0]
    voice = resample_poly(voice, rate // 100, 160)
    wav("voice.wav", voice + babble(len(voice) / rate, rate) / 4 + 0.01, rate)
    wav("long.wav", babble(20, rate), rate)
    wav("short.wav", babble(0.031, rate), rate)
    write("wav.scp", "long long.wav\nshort short.wav\nvoice cat voice.wav |\n")
    write("utt2spk", "long a\nshort a\nvoice b\n")
    write("warps", "a 1.1\nb 0.85\n")
    write("mfcc.conf", "\n".join([f"--sample-frequency={rate}  # a comment", *options.split(), ""]))
    sh("compute-mfcc-feats --config=mfcc.conf --dither=0 scp:wav.scp ark:theirs")
    sh("sid-feats --config=mfcc.conf scp:wav.scp ark:ours")
    assert_close("ours", "theirs", 5e-3)


@pytest.mark.parametrize(
    "options",
    ["", "--num-mel-bins=80", "--num-mel-bins=80 --window-type=hamming", "--use-energy", "--use-energy --htk-compat"],
)
def test_filterbanks(sh, speech, options):
    voice = soundfile.read(next(speech.rglob("*W0001.wav")))[0]
    wav("voice.wav", voice + babble(len(voice) / 16000) / 4)
    write("wav.scp", "voice voice.wav\n")
    sh(f"compute-fbank-feats {options} --dither=0 scp:wav.scp ark:theirs")
    sh(f"sid-feats --front-end=fbank {options} scp:wav.scp ark:ours")
    assert_close("ours", "theirs", 2e-3)


def test_segments_wav_archives_and_digital_silence(sh):
    wav("a.wav", np.column_stack([np.zeros(48000), babble(3)]))
    write("wav.scp", "call a.wav\n")
    write("segments", "one call 0.25 1.5 1\nthree call 2 3.2 0\ntwo call 1 -1 1\n")
    sh("""
        extract-segments scp:wav.scp segments ark,scp:cut.ark,cut.scp
        compute-mfcc-feats --dither=0 ark:cut.ark ark:theirs
        sid-feats --segments=segments scp:wav.scp ark:ours
        sid-feats ark:cut.ark ark:archived; sid-feats scp:cut.scp ark:indexed
    """)
    for name in ("ours", "archived", "indexed"):
        assert_close(name, "theirs", 5e-3)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("--delta-order=2", "add-deltas ark:in ark:theirs"),
        ("--delta-order=3 --delta-window=3", "add-deltas --delta-order=3 --delta-window=3 ark:in ark:theirs"),
        ("--cmn", "compute-cmvn-stats ark:in ark:cmvn; apply-cmvn ark:cmvn ark:in ark:theirs"),
        ("--context=3", "splice-feats --left-context=3 --right-context=3 ark:in ark:theirs"),
        ("--columns=2,0-1", "select-feats 2,0-1 ark:in ark:theirs"),
    ],
)
def test_deltas_means_and_splicing(sh, ours, theirs):
    save("in", a=frames(50) + 4, b=frames(1), c=frames(3, seed=1))
    sh(f"sid-transform {ours} ark:in ark:ours; {theirs}")
    assert_close("ours", "theirs", 1e-5)


def test_lda_up_to_sign_and_applied_by_either_side(sh):
    centres = frames(6, 4, seed=9) * [3, 2, 1, 0.5]
    table = {f"c{label}": (frames(400, 4, label) + centres[label]).astype(np.float32) for label in range(6)}
    save("in", **table)
    write("utt2class", "".join(f"{key} {key}\n" for key in table))
    write("ali", "".join(f"{key} {f'{2 * label + 1} ' * 400}\n" for label, key in enumerate(table)))
    init_mono(sh, phones=6, dim=12)
    splice = "splice-feats --left-context=1 --right-context=1 ark:in ark:-"
    sh(f"""
        ali-to-post ark:ali ark:post; {splice} | acc-lda mono.mdl ark:- ark:post lda.acc
        est-lda --dim=3 --remove-offset theirs.mat lda.acc
        sid-lda --context=1 --dim=3 --remove-offset ark:in utt2class ours.mat
        {splice} | transform-feats ours.mat ark:- ark:theirs; sid-transform --context=1 ours.mat ark:in ark:ours
    """)
    assert_close("ours", "theirs", 1e-4)
    ours, theirs = read_matrix("ours.mat"), read_matrix("theirs.mat")
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=1, keepdims=True)), theirs, atol=1e-3)


def init_mono(sh, phones, dim):
    """A Kaldi model of one-state phones. Transition id 2p + 1 is the self-loop of pdf p."""
    state = "<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State>"
    listed = " ".join(map(str, range(1, phones + 1)))
    write(
        "topo", f"<Topology> <TopologyEntry> <ForPhones> {listed} </ForPhones> {state} </TopologyEntry> </Topology>\n"
    )
    sh(f"gmm-init-mono topo {dim} mono.mdl tree")


@pytest.mark.parametrize("binary", ["true", "false"])
def test_diag_gmms_likelihoods_and_best_gaussians(sh, binary):
    save("in", a=sample(random_gmm(6, 4), 900)[0], b=frames(30, 4))
    sh(f"""
        gmm-global-init-from-feats --binary={binary} --num-gauss=8 --num-iters=4 ark:in theirs.dubm
        sid-gmm-train --num-gauss=8 ark:in ark:ubm.ark; sid-gmm-copy --binary={binary} ubm.ark ours.dubm
    """)
    for model in ("theirs.dubm", "ours.dubm"):
        sh(f"gmm-global-get-frame-likes {model} ark:in ark:likes")
        scores = scores_in(sh(f"sid-gmm-copy {model} ark:- | sid-score ark:- ark:in -").stdout)
        assert scores == pytest.approx(
            {("global", key): likes.mean() for key, likes in load("likes").items()}, abs=1e-4
        )
        selected = sh(f"gmm-gselect --n=1 {model} ark:in ark,t:-").stdout.replace(";", "").split()
        assert sh(f"sid-align {model} ark:in ark,t:-").stdout.split() == selected
    np.testing.assert_allclose(read_gmm("ours.dubm").to_matrix(), read_gmm("ubm.ark").to_matrix(), rtol=1e-5)


def test_single_class_mllr_and_a_model_from_kaldis_alignments(sh):
    gmm = random_gmm(10, 3)
    data, pdfs = sample(Gmm(gmm.weights, gmm.means * 1.1 + 0.5, gmm.variances), 3000)
    save("in", a=data)
    save("ali", a=2 * pdfs + 1)
    save("ubm.ark", ubm=gmm.to_matrix())
    init_mono(sh, phones=10, dim=3)
    states = ""
    for pdf in range(10):
        save("state.ark", state=Gmm(np.ones(1), gmm.means[[pdf]], gmm.variances[[pdf]]).to_matrix())
        states += sh("sid-gmm-copy --binary=false state.ark -").stdout
    write("final.mdl", sh("gmm-copy --binary=false mono.mdl -").stdout.partition("<DiagGMM>")[0] + states)
    text = sh("""
        gmm-make-regtree --max-leaves=1 final.mdl regtree; ali-to-post ark:ali ark:post
        gmm-est-regtree-mllr --mllr-use-regtree=false --mllr-min-count=1 final.mdl ark:in ark:post regtree ark,t:-
        ali-to-pdf final.mdl ark:ali ark:pdfs
        sid-mllr --ali=ark:pdfs ubm.ark ark:in ark:ours
        sid-hmm-train --pdf-ali=ark:pdfs --num-gauss=10 --num-iters=2 ark:in si.h5; sid-gmm-copy si.h5 stacked.dubm
    """).stdout
    theirs = np.array(text.partition("[")[2].partition("]")[0].split(), float).reshape(3, 4)
    np.testing.assert_allclose(load("ours")["a"], theirs, atol=1e-4)
    np.testing.assert_allclose(
        read_gmm("stacked.dubm").means, [data[pdfs == pdf].mean(axis=0) for pdf in range(10)], atol=1e-4
    )
    sh.fails("sid-align final.mdl ark:in ark:out", "final.mdl", "unsupported Kaldi object", "--pdf-ali")


@pytest.mark.parametrize(
    ("program", "table"),
    [
        ("copy-feats", {"a": frames(20), "b/1": frames(1)}),
        ("copy-feats", {"a": frames(20).astype(float)}),
        ("copy-vector", {"a": frames(1)[0], "b": np.zeros(0, np.float32)}),
        ("copy-vector", {"a": frames(1)[0].astype(float)}),
        (
            "copy-int-vector",
            {"a": np.array([4, 4, 7], np.int32), "b": np.array([-1], np.int32), "c": np.zeros(0, np.int32)},
        ),
    ],
)
@pytest.mark.parametrize("form", ["", ",t"])
def test_tables_both_ways_through_files_offsets_and_pipes(sh, program, table, form):
    save("in", **table)
    sh(f"""
        sid-copy ark:in ark,scp{form}:ours,ours.scp
        {program} scp:ours.scp ark,scp{form}:theirs,theirs.scp
        sid-copy "ark:{program} ark:ours ark{form}:- |" "ark{form}:| {program} ark:- ark:piped"
    """)
    for name in ("theirs", "scp:theirs.scp", "piped"):
        assert_close(name, "in", 1e-6)


def test_kaldis_double_matrices(sh):
    save("in", a=frames(20))
    sh("compute-cmvn-stats ark:in ark:stats; sid-copy ark:stats ark:copy; cmp stats copy")
    assert load("stats")["a"].dtype == np.float64


@pytest.mark.parametrize("method", [2, 3, 5])
def test_compressed_matrices_and_ranges(sh, method):
    save("in", a=frames(40, 5), b=frames(3, 5))
    sh(f"""
        copy-feats --compress --compression-method={method} ark:in ark,scp:packed,packed.scp
        copy-feats ark:packed ark:theirs
        sid-copy --compress ark:in ark:- | copy-feats ark:- ark:back
        sed 's/$/[1:2,2:4]/' packed.scp >ranges.scp; head -n 1 packed.scp | sed 's/^a/c/; s/$/[30:41]/' >>ranges.scp
        copy-feats scp:ranges.scp ark:ranged
    """)
    assert_close("packed", "theirs", 1e-5)
    assert_close("back", "in", 0.03)
    assert_close("scp:ranges.scp", "ranged", 1e-5)


def test_kaldi_takes_our_data_directories_and_scores(sh):
    for index, name in enumerate(["1", "13", "1_2", "张 三"]):
        for take in range(2):
            wav(f"people/{name}/take {take}.wav", babble(1, seed=2 * index + take))
    sh("""
        sid-data copy people data
        export LC_ALL=C; sort -c data/utt2spk; sort -c -k2 data/utt2spk; sort -c data/spk2utt; sort -c data/wav.scp
        compute-mfcc-feats scp,s,cs:data/wav.scp ark:feats
        compute-cmvn-stats --spk2utt=ark:data/spk2utt ark,s,cs:feats ark:cmvn
        apply-cmvn --utt2spk=ark:data/utt2spk ark,s,cs:cmvn ark:feats ark:normalised
    """)
    assert len(load("normalised")) == 8
    rng = np.random.default_rng(0)
    write("trials", "".join(f"m t{index} {'non' * (index % 2)}target\n" for index in range(2000)))
    save("tests", **{f"t{index}": rng.normal(index % 2, 1, (1, 1)).astype(np.float32) for index in range(2000)})
    save("model", m=np.array([[1, -3, 1]], np.float32))
    sh("sid-score --trials=trials ark:model ark:tests scores")
    theirs = sh("paste -d' ' scores trials | cut -d' ' -f3,6 | compute-eer -").stdout
    assert float(sh("sid-eval trials scores").stdout.split()[1]) == pytest.approx(float(theirs), abs=0.15)
    assert Path("scores").read_text().startswith("m t0 -")


@pytest.mark.parametrize("norm_vars", ["false", "true"])
def test_cmvn_by_speaker_by_utterance_and_over_all(sh, norm_vars):
    save("feats.ark", a1=frames(50) + 30, b1=frames(7, seed=1) * 3, a2=frames(20, seed=2))
    write("utt2spk", "a1 a\na2 a\nb1 b\n")
    write("spk2utt", "a a1 a2\nb b1\n")
    for stats, groups, owners in (
        ("ark:{}", "--spk2utt=ark:spk2utt", "--utt2spk=ark:utt2spk"),
        ("ark:{}", "", ""),
        ("{}", "", ""),
    ):
        ours, theirs = stats.format("our.stats"), stats.format("their.stats")
        sh(f"""
            sid-cmvn-stats {groups} ark:feats.ark {ours}; compute-cmvn-stats {groups} ark:feats.ark {theirs}
            apply-cmvn --norm-vars={norm_vars} {owners} {theirs} ark:feats.ark ark:expected
            apply-cmvn --norm-vars={norm_vars} {owners} {ours} ark:feats.ark ark:theirs
            sid-cmvn --norm-vars={norm_vars} {owners} --write-num-frames=ark,t:counts {theirs} ark:feats.ark ark:ours
        """)
        assert_close("ours", "expected", 1e-4)
        assert_close("theirs", "expected", 1e-4)
    assert Path("counts").read_text().split() == sh("feat-to-len ark:feats.ark ark,t:-").stdout.split()


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--center=true --cmn-window=300",
        "--norm-vars=true --cmn-window=31 --min-cmn-window=10",
        "--norm-vars=true --center=true --cmn-window=75",
        "--cmn-window=20",
    ],
)
def test_sliding_cmn(sh, options):
    save("feats.ark", **{f"u{count}": frames(count, seed=count) + 20 for count in (1, 2, 50, 101, 300, 1000)})
    sh(f"apply-cmvn-sliding {options} ark:feats.ark ark:theirs; sid-cmvn --sliding {options} ark:feats.ark ark:ours")
    assert_close("ours", "theirs", 1e-4)
