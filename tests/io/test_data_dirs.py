import os
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import babble, load, wav, write
from hypothesis import given
from hypothesis import strategies as st

from speakertools.corpora.splits import TrialLengths, choose_speakers, split_into_jobs, split_trials
from speakertools.errors import InputError
from speakertools.io.audio.file import AudioFile
from speakertools.io.data.datadir import DataDir
from speakertools.io.data.entries import wav_entry
from speakertools.io.data.kaldi_form import in_kaldi_order
from speakertools.io.data.overlap import require_separate_audio
from speakertools.io.data.recordings import Segment
from speakertools.io.data.sources import read_data_dir
from speakertools.io.tables.text import read_map
from speakertools.store.lexicon import read_lexicon

CLEAN = "u1 1\nu2 13\nü/3 说话人\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\n\ufeff"),
        CLEAN.replace(" ", " \t"),
        CLEAN.replace("\n", "\u00a0\n\n  "),
        "\n".join(reversed(CLEAN.splitlines())),
    ],
)
def test_maps_as_editors_save_them(sh, text):
    write("map", text)
    assert read_map("map") == {"u1": "1", "u2": "13", "ü/3": "说话人"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "line 1: this is not UTF-8"),
        (CLEAN.encode("gbk"), "line 3: this is not UTF-8"),
        ("a x\nb y\na z\n", "line 3: duplicate key a"),
        ("a x\nb\n", "line 2: b has no value"),
        ("a x y\n", "key a: expected one id"),
        ("a x\u200b\n", "key a: expected one id"),
        ("a Jos\u00e9\nb Jose\u0301\n", "two encodings"),
        ("\n", "empty"),
    ],
)
def test_bad_maps_name_the_line_or_key(sh, content, message):
    write("map", content)
    with pytest.raises(InputError, match=message):
        read_map("map")


def test_lexicons_in_their_usual_forms(sh):
    write("lexicon", ";;; comment\r\nREAD\tR IY D\r\nREAD(2)  R EH D\r\nthe 0.75 DH AH\r\n!SIL SIL")
    lexicon = read_lexicon("lexicon")
    assert lexicon.pronunciations("read") == [("R", "EH", "D"), ("R", "IY", "D")]
    assert [lexicon.pronunciations(word) for word in ("THE", "!SIL", "zzz")] == [
        [("DH", "AH")],
        [("<sil>",)],
        [("<unk>",)],
    ]


@given(st.lists(st.sampled_from(["1", "13", "1_2", "a", "a-b", "a+b", "A", "说"]), min_size=1, max_size=12))
def test_any_speaker_ids_come_out_in_kaldis_order(speakers):
    utt2spk = {f"x/{index}": speaker for index, speaker in enumerate(speakers)}
    data = in_kaldi_order(DataDir({key: f"{key}.wav" for key in utt2spk}, utt2spk))
    pairs = [(utterance.encode(), speaker.encode()) for utterance, speaker in data.utt2spk.items()]
    assert sorted(pairs) == sorted(pairs, key=lambda pair: pair[::-1])
    assert {data.wav[key][:-4]: speaker for key, speaker in data.utt2spk.items()} == utt2spk


def test_check_reports_every_problem_and_fix_keeps_the_sound_utterances(sh):
    wav("data/good.wav", babble(0.5))
    write("data/cut.wav", Path("data/good.wav").read_bytes()[:999])
    write(
        "data/wav.scp", "z good.wav\r\ngone gone.wav\r\ncut cut.wav\r\norphan good.wav\r\ntwice good.wav\r\ny good.wav"
    )
    write("data/utt2spk", "\ufeffz\t1\ny 13\ngone 1\ncut 1\nsilent 1\ntwice 1\ntwice 13\n")
    write("data/text", "y hello\nz hi\nghost boo\n")
    write("data/spk2gender", "1 F\n13 Male\n2 x\n")
    report = sh.fails("sid-data check data", "problem(s)").stderr
    assert all(
        word in report for word in ("gone.wav", "truncated", "orphan", "duplicate key twice", "silent", "ghost", "'x'")
    )
    sh("sid-data fix data fixed; sid-data check fixed")
    files = {name: Path("fixed", name).read_text() for name in ("utt2spk", "spk2utt", "text", "spk2gender", "utt2orig")}
    assert list(files.values()) == [
        "1-z 1\n13-y 13\n",
        "1 1-z\n13 13-y\n",
        "1-z hi\n13-y hello\n",
        "1 f\n13 m\n",
        "1-z z\n13-y y\n",
    ]
    sh.fails("sid-data fix fixed fixed", "both an input and an output")


def test_names_never_become_commands(sh):
    names = ['it\'s "a" b', "张 三", "$(touch ran)", "x; touch ran |", "`touch ran`", "-n"]
    for name in names:
        wav(f"people/{name}/{name}.WAV", babble(0.3), format="WAV")
        write(f"people/{name}/._{name}.wav", "a resource fork")
    sh("sid-data copy people data; sid-feats scp:data/wav.scp ark:feats.ark; sid-handset scp:data/wav.scp calls")
    assert set(read_map("data/utt2spk").values()) == {name.replace(" ", "_") for name in names}
    assert len(load("feats.ark")) == len(list(Path("calls").glob("*.wav"))) == len(names)
    for name in ("touch ran |", "a.wav:12", "a.wav "):
        wav(name, babble(0.5), format="WAV")
        assert AudioFile(wav_entry(Path(name))).frames == 8000
    assert not list(Path().rglob("ran"))


def test_folders_that_would_lose_or_merge_audio_are_refused(sh):
    wav("people/a b/1.wav", babble(0.1))
    wav("people/a b/1.flac", babble(0.1))
    sh("sid-data copy people data")
    assert len(read_data_dir(Path("data")).wav) == 2
    wav("people/a_b/1.wav", babble(0.1))
    sh.fails("sid-data copy people other", "both become a_b")
    os.rename("people/a_b/1.wav", "people/loose.wav")
    os.rmdir("people/a_b")
    sh.fails("sid-data copy people other", "loose.wav", "no speaker")


def corpus(speakers, utterances):
    utt2spk = {f"s{speaker:02}-{index}": f"s{speaker:02}" for speaker in range(speakers) for index in range(utterances)}
    sexes = {f"s{speaker:02}": "fmm"[speaker % 3] for speaker in range(speakers)}
    return DataDir({key: f"{key}.wav" for key in utt2spk}, utt2spk, spk2gender=sexes)


def test_trials_across_sessions_share_no_session(caplog):
    data = corpus(4, 9)
    sessions = {key: "only" if key < "s01" else "aaabbbbcc"[int(key[-1])] for key in data.utt2spk}
    speech, lengths = dict.fromkeys(data.utt2spk, 4.0), TrialLengths(10, 5, 15)
    with pytest.raises(InputError, match="utt2session"):
        split_trials(data, speech, lengths, True, None, 0)
    sides = split_trials(replace(data, tables={"utt2session": sessions}), speech, lengths, True, None, 0)
    assert [[key[-1] for key in side.spk2utt["s02"]] for side in sides] == [list("345"), list("0127")]
    assert sorted(sides[1].spk2utt) == ["s01", "s02", "s03"]
    assert "left out 1 speaker(s)" in caplog.text


def test_splits_are_seeded_balanced_and_apart():
    data = corpus(30, 9)
    speech = dict.fromkeys(data.utt2spk, 4.0)
    enroll, test = split_trials(data, speech, TrialLengths(10, 5, 15), False, 20, seed=0)
    assert sorted(test.spk2gender.values()) == ["f"] * 10 + ["m"] * 10
    assert {tuple(key[-1] for key in keys) for side in (enroll, test) for keys in side.spk2utt.values()} == {
        tuple("012"),
        tuple("3456"),
    }
    assert (
        split_trials(data, speech, TrialLengths(10, 5, 15), False, 20, seed=0)[1]
        == test
        != split_trials(data, speech, TrialLengths(10, 5, 15), False, 20, seed=1)[1]
    )
    with pytest.raises(InputError, match="31 speakers were asked for, but only 30"):
        choose_speakers(data.spk2utt, data.spk2gender, 31, 0)


def test_overlapping_audio_is_noticed():
    def side(key, start, end):
        return DataDir({"call": "call.wav"}, {key: "s"}, {key: Segment("call", start, end)})

    require_separate_audio(side("a", 0, 5), side("b", 5, -1))
    with pytest.raises(InputError, match=r"b .* and a .* share audio"):
        require_separate_audio(side("a", 0, 5.5), side("b", 5, -1))


@given(st.integers(1, 9), st.integers(1, 12))
def test_jobs_hold_whole_speakers_and_every_utterance_once(speakers, jobs):
    data = corpus(speakers, 3)
    parts = split_into_jobs(data, jobs)
    assert len(parts) == min(speakers, jobs)
    assert [item for part in parts for item in part.spk2utt.items()] == list(data.spk2utt.items())
