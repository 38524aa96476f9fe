"""Data directories keep all their tables, and are checked and written by the rules of Kaldi's scripts."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import babble, frames, load, save, wav, write

FILES = {
    "wav.scp": "r1 r1.wav\nr2 r2.wav\n",
    "segments": "a-1 r1 0 1\na-2 r1 1 2\nb-1 r2 0 2\n",
    "utt2spk": "a-1 a\na-2 a\nb-1 b\n",
    "spk2utt": "a a-1 a-2\nb b-1\n",
    "text": "a-1 one\na-2 two\nb-1 three\n",
    "utt2dur": "a-1 1\na-2 1.0\nb-1 2\n",
    "spk2gender": "a f\nb m\n",
    "cmvn.scp": "a cmvn.ark:2\nb cmvn.ark:99\n",
    "reco2dur": "r1 2\nr2 2\n",
    "reco2file_and_channel": "r1 sw1 A\nr2 sw2 B\n",
    "frame_shift": "0.01\n",
}


@pytest.fixture
def data(sh):
    for name, text in FILES.items():
        write(f"data/{name}", text)
    wav("r1.wav", babble(2))
    wav("r2.wav", babble(2, seed=1))
    return sh


def test_every_table_is_carried_along(data):
    write("data/stm", "a reference")
    assert "Kaldi would refuse" not in data("sid-data check data").stderr
    assert "not copied, since they are no tables that we know: stm" in data("sid-data fix data fixed").stderr
    data("sid-data copy data copy; sid-data split --nj=2 data split")
    for name, text in FILES.items():
        parts = [Path("split", job, name).read_text() for job in "12"]
        assert parts == [text] * 2 if name == "frame_shift" else "".join(parts) == text
        assert name == "wav.scp" or Path("fixed", name).read_text() == Path("copy", name).read_text() == text


@pytest.mark.parametrize("name", ["text", "utt2dur", "spk2gender", "cmvn.scp", "reco2dur", "reco2file_and_channel"])
def test_a_partial_table_is_a_problem_that_fix_removes(data, name):
    write(f"data/{name}", "".join(FILES[name].splitlines(keepends=True)[:-1]))
    assert f"data/{name} has no line for" in data.fails("sid-data check data", "1 problem").stderr
    data("sid-data fix data fixed; sid-data check fixed; sid-data copy data copy")
    assert Path("fixed/utt2spk").read_text() == "a-1 a\na-2 a\n"
    assert Path("copy/utt2spk").read_text() == FILES["utt2spk"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("utt2dur", "b-1 2", "b-1 0.0"),
        ("reco2dur", "r2 2", "r2 long"),
        ("text", "three", "<s> three"),
        ("reco2file_and_channel", "B", "2"),
    ],
)
def test_values_that_kaldi_refuses_are_problems(data, name, old, new):
    write(f"data/{name}", FILES[name].replace(old, new))
    assert "is not possible" in data.fails("sid-data check data", "1 problem").stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("text", "b-1 three\na-1 one\na-2 two\n"),
        ("utt2spk", FILES["utt2spk"].replace("\n", "\r\n")),
        ("wav.scp", FILES["wav.scp"] + "r3 r1.wav\n"),
        ("spk2gender", "a F\nb M\n"),
        ("segments", FILES["segments"].replace("0 2", "0 -1")),
    ],
)
def test_forms_that_only_kaldi_refuses_are_named_and_mended(data, name, text):
    write(f"data/{name}", text)
    assert "Kaldi would refuse" in data("sid-data check data").stderr
    assert "Kaldi would refuse" not in data("sid-data fix data fixed; sid-data check fixed").stderr


def test_a_directory_with_features_only(data):
    data("sid-feats --segments=data/segments scp:data/wav.scp ark,scp:feats.ark,data/feats.scp")
    data("rm data/{wav.scp,segments,reco2*}; sid-data check data; sid-data fix data fixed; sid-data split data split")
    assert list(load("scp:split/2/feats.scp")) == ["b-1"]
    data.fails("sid-enroll fixed speakers.h5", "features only")
    save("feats.ark", other=frames(1))
    data.fails("sid-data check data", "problem(s)")


def test_segments_are_written_with_four_fields_and_true_ends_and_give_the_same_features(data):
    wav("r1.wav", np.column_stack([babble(2), babble(2, seed=2)]))
    write("data/wav.scp", "r1 r1.wav\nr2 cat r1.wav |\n")
    write("data/segments", "a-1 r1 0 1 0\na-2 r1 1 -1 1\nb-1 r2 0.5 -1 1\n")
    wav("people/c/1.wav", babble(1.5, seed=3))
    data("sid-data copy data people copy; sid-data fix data fixed; sid-data split --nj=1 data split")
    assert Path("copy/segments").read_text() == "a-1 r1-A 0 1\na-2 r1-B 1 2\nb-1 r2-B 0.5 2\nc-1 c-1 0 1.5\n"
    assert Path("fixed/reco2file_and_channel").read_text() == "r1-A sw1 A\nr1-B sw1 B\nr2-B sw2 B\n"
    # Our own pipes are read without being run. A space more makes them run, as they do for Kaldi.
    shutil.copytree("fixed", "run")
    write("run/wav.scp", Path("fixed/wav.scp").read_text().replace("sid-wav ", "sid-wav  "))
    found = []
    for folder in ("data", "fixed", "split/1", "run"):
        data(f"sid-feats --segments={folder}/segments scp:{folder}/wav.scp ark:out.ark")
        found.append(np.vstack(list(load("out.ark").values())))
    assert all(np.array_equal(found[0], each) for each in found[1:])


@pytest.mark.parametrize("form", ["bytes", "flac", "pipe", "channel"])
def test_a_copy_of_evaluation_audio_in_the_background_is_refused(sh, form):
    for side, seed in (("background/x", 0), ("eval/y", 1)):
        wav(f"{side}/1.wav", np.r_[np.zeros(16000), babble(1, seed=seed)])  # they start alike
    sh("sid-data disjoint background eval")
    samples = soundfile.read("eval/y/1.wav")[0]
    if form in ("bytes", "pipe"):
        shutil.copy("eval/y/1.wav", "background/x/copy.wav")
    else:
        wav("background/x/copy.flac", samples if form == "flac" else np.column_stack([babble(2), samples]))
    sh("sid-data copy background data")
    if form == "pipe":
        sh("sed -i.bak 's/ \\(.*\\)/ cat \\1 |/' data/wav.scp")
    sh.fails("sid-data disjoint data eval", "x-copy", "y-1", "share audio")
