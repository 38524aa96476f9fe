from pathlib import Path

import numpy as np
import pytest
import python_speech_features
from helpers import babble, frames, load, save, wav, write
from hypothesis import given
from hypothesis import strategies as st

from speakertools.errors import InputError
from speakertools.features.mfcc import MfccOptions, compute_mfcc
from speakertools.vad.energy import detect_speech


@given(st.integers(1, 3000), st.lists(st.integers(0, 3000), max_size=5), st.booleans())
def test_features_do_not_depend_on_how_the_audio_arrives(length, cuts, snip_edges):
    samples = (babble(0.2)[:length] * 32768).astype(np.float32)
    options = MfccOptions(snip_edges=snip_edges)
    count = max(0, (length - 240) // 160) if snip_edges else (length + 80) // 160
    if not count:
        with pytest.raises(InputError, match="shorter than one frame"):
            compute_mfcc(np.split(samples, sorted(cuts)), options)
        return
    whole = compute_mfcc([samples], options)[0]
    assert len(whole) == count
    np.testing.assert_allclose(compute_mfcc(np.split(samples, sorted(cuts)), options)[0], whole, atol=2e-3)


@pytest.mark.parametrize(
    ("rate", "options", "theirs"),
    [
        (16000, "", {}),
        (16000, "--window-type=hamming --high-freq=-400", {"winfunc": np.hamming, "highfreq": 7600}),
        (44100, "--sample-frequency=44100", {"nfft": 2048}),
    ],
)
def test_the_psf_front_end_gives_that_packages_features(sh, rate, options, theirs):
    wav("a.wav", samples := babble(25, rate), rate)
    write("wav.scp", "a a.wav\n")
    sh(f"sid-feats --front-end=psf {options} scp:wav.scp ark:out.ark")
    np.testing.assert_allclose(
        load("out.ark")["a"], python_speech_features.mfcc(samples * 32768, rate, **theirs), atol=1e-4
    )


def test_options_that_would_do_nothing_or_harm_are_refused(sh):
    wav("a.wav", babble(1))
    write("wav.scp", "a a.wav\n")
    sh.fails("sid-feats --front-end=psf --snip-edges=false scp:wav.scp ark:out", "--snip-edges")
    sh.fails("sid-feats --high-freq=9000 scp:wav.scp ark:out", "9000", "16000")
    sh.fails("sid-feats --low-freq=nan scp:wav.scp ark:out", "finite")
    sh.fails("sid-feats --columns=1-13 scp:wav.scp ark:out", "13 columns")
    sh.fails("sid-feats wav.scp ark:out", "'scp:wav.scp'")


@pytest.mark.parametrize("front_end", ["kaldi", "psf"])
@pytest.mark.parametrize("length", [0, 399])
def test_audio_shorter_than_a_frame_is_named(sh, front_end, length):
    wav("a.wav", babble(1)[:length])
    write("wav.scp", "tiny a.wav\n")
    sh.fails(f"sid-feats --front-end={front_end} scp:wav.scp ark:out", "key tiny", "shorter than one frame")


def test_digital_silence_is_finite_and_holds_no_speech(sh):
    wav("a.wav", np.zeros(16000))
    write("wav.scp", "quiet a.wav\n")
    sh("sid-feats --write-vad=ark:vad.ark scp:wav.scp ark:out.ark")
    assert load("out.ark")["quiet"].shape == (98, 13)
    assert not load("vad.ark")["quiet"].any()
    sh.fails("sid-feats --drop-silence scp:wav.scp ark:speech.ark", "key quiet", "no speech")


@pytest.mark.parametrize("gain", [0.05, 1, 5])
def test_speech_is_found_at_any_gain(gain):
    rng = np.random.default_rng(0)
    samples = np.concatenate([rng.normal(0, level, 16000) for level in (30, 2000, 30)])
    speech = detect_speech(compute_mfcc([(gain * samples).astype(np.float32)], MfccOptions())[1])
    assert speech[100:198].all()
    assert speech.sum() <= 102


def test_config_files_follow_kaldi_and_the_command_line_wins(sh):
    wav("a.wav", babble(1))
    write("wav.scp", "a a.wav\n")
    write("mfcc.conf", "\ufeff# mine\r\n\r\n--num_ceps=10\t# fewer\r\n--cmn\r\n--delta-order = 2")
    sh("sid-feats --delta-order=1 --config=mfcc.conf scp:wav.scp ark:one.ark")
    sh("sid-feats --num-ceps=10 --delta-order=1 --cmn scp:wav.scp ark:two.ark; cmp one.ark two.ark")
    assert load("one.ark")["a"].shape == (98, 20)
    np.testing.assert_allclose(load("one.ark")["a"][:, :10].mean(axis=0), 0, atol=1e-4)
    for line in ("--no-such=1", "--num-ceps=many", "num-ceps=3", "--num-ceps"):
        write("mfcc.conf", f"--cmn\n{line}\n")
        sh.fails("sid-feats --config mfcc.conf scp:wav.scp ark:out", "mfcc.conf, line 2")


def test_cutting_counts_speech_frames(sh):
    first, second = frames(300), frames(400, seed=1)
    speech = (np.arange(300) % 3 > 0).astype(np.float32)
    save("feats.ark", **{"a/2": second, "a/1": first})
    save("vad.ark", **{"a/1": speech, "a/2": np.ones(400, np.float32)})
    write("spk2utt", "a a/1 a/2\n")
    sh(
        "sid-cut --vad=ark:vad.ark --spk2utt=spk2utt --first=5.5 --window=2 --shift=1.5 "
        "--write-utt2spk=map ark:feats.ark ark:out"
    )
    joined = np.vstack([first[speech == 1], second])
    assert Path("map").read_text() == "a-0000000 a\na-0000150 a\na-0000300 a\n"
    assert np.array_equal(list(load("out").values()), [joined[:200], joined[150:350], joined[300:500]])
    sh.fails("sid-cut --window=3.5 ark:feats.ark ark:other", "key a/1", "less than a window")


def test_a_mean_of_speech_only_needs_a_mean(sh):
    sh.fails("sid-feats --cmn-speech-only scp:wav.scp ark:out", "--cmn-speech-only has no effect without --cmn")


@pytest.mark.parametrize("offset", [0, 3, 20000])
def test_an_offset_changes_neither_the_energy_nor_the_cepstra(offset):
    samples = np.random.default_rng(0).integers(-4, 5, 4000).astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), 400)[::160]
    features, log_energy = compute_mfcc([samples + offset], MfccOptions())
    np.testing.assert_allclose(log_energy, np.log(400 * frames.var(axis=1)), atol=1e-4)
    np.testing.assert_allclose(features, compute_mfcc([samples], MfccOptions())[0], atol=5e-3)
