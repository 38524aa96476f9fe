"""Folders and names as people have them: nothing is passed over, merged or split in silence."""

import json
import os
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import require_program
from helpers import NAMES, answers, babble, scores_in, tsv, wav, write
from hypothesis import given
from hypothesis import strategies as st

from speakertools.errors import InputError
from speakertools.identify import Speakers, enroll
from speakertools.io.names import distinct_keys
from speakertools.io.tables.text import check_key


def test_recordings_are_found_by_name_or_by_content_and_the_rest_is_counted(here):
    require_program("ffmpeg", "ffmpeg")
    forms = {"mkv": "matroska", "avi": "avi", "wv": "wv", "bwf": "wav", "rf64": "wav -rf64 always", "m4a": "ipod"}
    forms |= {"webm": "webm", "dat": "mp3", "txt": "wav", "ts": "mpegts"}
    os.mkdir("mixed")
    here("; ".join(f"ffmpeg -v error -i clips/Dan.FLAC -f {form} mixed/a.{name}" for name, form in forms.items()))
    here("cp clips/Dan.FLAC mixed/plain; ffmpeg -v error -f lavfi -i testsrc -frames 1 mixed/cover.jpg")
    for name in ("notes", "code.ts", "list.m3u8", ".DS_Store", "._a.wav"):
        write(f"mixed/{name}", "some text")
    write("mixed/more.zip", b"PK\3\4" + bytes(100))
    result = here("sid-identify --closed-set speakers.h5 mixed >answers.tsv")
    expected = {f"mixed/a.{name}" for name in forms} | {"mixed/plain"}
    assert {row["file"]: row["speaker"] for row in tsv("answers.tsv")} == dict.fromkeys(expected, "Dan")
    warning, closing = result.stderr.splitlines()
    assert "mixed/more.zip" in warning
    assert closing.endswith("done 11, failed 0, passed over 7 that are not recordings")


@pytest.mark.parametrize(
    ("script", "phrases"),
    [
        ("mkfifo people/Dan/pipe.wav", ["pipe.wav", "a pipe"]),
        ("mkfifo people/Dan/pipe", ["Dan/pipe", "a pipe"]),
        ("ln -s /nowhere people/Eve", ["people/Eve", "leads nowhere"]),
        ("ln -s loop.wav people/Dan/loop.wav", ["loop.wav", "leads nowhere"]),
        ("head -c 9999 clips/Dan.FLAC >people/Dan/cut.flac", ["cut.flac", "truncated"]),
    ],
)
def test_what_cannot_be_read_stops_both_commands_unless_it_is_skipped(here, script, phrases):
    here(script)
    for command in ("sid-enroll {} people speakers.h5", "sid-identify {} speakers.h5 people"):
        here.fails(f"timeout 60 {command.format('')}", *phrases, "--skip-bad")
        log = here(command.format("--skip-bad")).stderr
        assert phrases[0] in log
        assert "done 12, failed 1" in log


def test_skip_bad_covers_an_empty_speaker_a_loose_file_and_shared_audio(here):
    os.mkdir("people/Eve")
    here.fails("sid-enroll people speakers.h5", "people/Eve", "no recordings", "--skip-bad")
    shutil.copy("clips/Dan.FLAC", "people/loose.flac")
    shutil.copy("people/Dan/take 0.wav", "people/Ann Lee/his.wav")
    log = here("sid-enroll --config=enroll.conf --skip-bad people new.h5; sid-speakers list new.h5 >list.tsv").stderr
    assert all(word in log for word in ("people/Eve", "loose.flac", "his.wav", "done 11, failed 4"))
    counts = {row["speaker"]: row["recordings"] for row in tsv("list.tsv")}
    assert (counts["Dan"], counts["Ann Lee"]) == ("2", "3")  # nothing says whose it is
    assert "done 12, failed 3" in here("sid-enroll --skip-bad people speakers.h5").stderr  # there it is Dan's already


def test_skip_bad_covers_an_unreadable_subfolder(here, monkeypatch, caplog):
    os.mkdir("people/Dan/locked")
    iterdir = Path.iterdir

    def refuse(folder):  # since root, who may run the tests, can read anything
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", refuse)
    with pytest.raises(InputError, match=r"Dan/locked: .*Permission denied"):
        enroll("people", "speakers.h5")
    assert enroll("people", "speakers.h5", skip_bad=True).names == sorted(NAMES)
    assert "skipped people/Dan/locked" in caplog.text


def test_folders_that_link_to_each_other_are_read_once(here):
    for index in range(8):
        wav(f"maze/{index}/a.wav", babble(1, seed=index))
        for other in [*range(8), ""]:
            os.symlink(f"../{other}", f"maze/{index}/to{other}")
    assert [row["file"] for row in answers(here, "speakers.h5 maze")] == [f"maze/{index}/a.wav" for index in range(8)]
    here.fails("timeout 60 sid-enroll maze speakers.h5", "same folder as maze/1")
    here("sid-data copy --skip-bad maze data")
    assert Path("data/utt2spk").read_text() == "".join(f"{index}-a {index}\n" for index in range(8))


def test_a_mono_file_in_a_batch_with_a_channel_is_named_or_skipped(here, voices):
    wav("clips/call.wav", np.column_stack([voices[0][3][:40_000], voices[3][3][:40_000]]) + 0.05)
    here.fails("sid-identify speakers.h5 clips/call.wav", "different people")
    here.fails("sid-identify --channel=1 speakers.h5 clips", "clips/Ann Lee.FLAC", "no channel 1", "--skip-bad")
    assert [row["speaker"] for row in answers(here, "--closed-set --channel=1 --skip-bad speakers.h5 clips")] == ["Dan"]
    wav("right.wav", np.column_stack([0 * voices[3][3], voices[3][3]]) + 0.05)
    assert answers(here, "--closed-set speakers.h5 right.wav")[0]["speaker"] == "Dan"


@given(st.lists(st.text(" _%20a\t\n\x1b\udcff+é", min_size=1, max_size=5), unique=True))
def test_different_names_never_share_a_key(names):
    keys = distinct_keys(names)
    assert len(set(keys.values())) == len(names)
    for key in keys.values():
        check_key(key)


def test_names_that_would_share_a_key_are_told_apart_aloud(here):
    os.rename("people/Dan", "people/Ann_Lee")
    assert "are two speakers" in here("sid-enroll --config=enroll.conf people new.h5").stderr
    here("mkdir pair; cp 'clips/Ann Lee.FLAC' 'pair/a b.flac'; cp clips/Dan.FLAC pair/a_b.flac")
    result = here("sid-identify --format=scores new.h5 pair")
    assert len(scores_in(result.stdout)) == 8
    assert "'Ann Lee' is written as Ann%20Lee" in result.stderr
    turns = here("sid-identify --closed-set --window=9 new.h5 pair").stdout.splitlines()
    assert {(line.split()[1], line.split()[7]) for line in turns} == {("a%20b", "Ann%20Lee"), ("a_b", "Ann_Lee")}
    write("wav.scp", "key clips/Dan.FLAC\n")
    here.fails("sid-identify --format=scores new.h5 scp:wav.scp scp:./wav.scp", "two of the inputs have the id key")


@pytest.mark.parametrize("order", [("folder", "data"), ("data", "folder")])
def test_one_person_stays_one_however_the_name_arrives(here, order):
    decomposed = unicodedata.normalize("NFD", "José")
    here("mkdir folder; cp -r 'people/Ann Lee' folder; cp -r people/Dan folder/José; sid-data copy folder data")
    here("rm data/spk2utt; cp clips/Dan.FLAC folder/José")
    write("data/utt2spk", Path("data/utt2spk").read_text().replace(" José", f" {decomposed}"))
    log = here(f"sid-enroll --config=enroll.conf {order[0]} new.h5; sid-enroll {order[1]} new.h5").stderr
    assert len(Speakers.open("new.h5").names) == 2
    assert log.count("is taken to be the speaker") == 2
    here("mkdir more; cp -r clips more/José; sid-data copy more data both; sid-data check both")
    assert len(Path("both/spk2utt").read_text().splitlines()) == 2


def test_control_characters_and_formulas_stay_text(here):
    shutil.copy("clips/Dan.FLAC", "clips/a\x1b[2J\nb.flac")
    write("clips/c\x1b[2J\nd.wav", "broken")
    for options in ("", "--format=scores", "--window=3", "--format=jsonl"):
        result = here(f"sid-identify --skip-bad {options} speakers.h5 clips")
        assert "\x1b" not in result.stdout + result.stderr
        assert len(result.stderr.splitlines()) == 2
    write("utt2spk", "t =1+1\nu b\n")
    write("scores", "=1+1 t 1\nb t 0\n=1+1 u 0\nb u 1\n")
    here("sid-eval --per-speaker=speakers.tsv utt2spk scores")
    assert [row["speaker"] for row in tsv("speakers.tsv")] == ["'=1+1", "b"]


def test_partial_scores_fail_the_next_command(here):
    write("bad.wav", "broken")
    script = "set +o pipefail; sid-identify --format=scores speakers.h5 clips/Dan.FLAC bad.wav | sid-fuse - out"
    here.fails(script, "the command that wrote this table failed")


def test_turns_come_as_tsv_and_segments_keep_the_recordings_id_and_times(here):
    clip = soundfile.read("clips/Dan.FLAC")[0]
    wav("meeting.wav", np.concatenate([np.zeros(160_000), clip]))
    write("wav.scp", "meeting meeting.wav\n")
    write("segments", "part meeting 10 -1\n")
    (alone,) = answers(here, "--closed-set --window=9 --format=tsv speakers.h5 clips/Dan.FLAC")
    assert list(alone) == ["file", "speaker", "start", "end", "probability"]
    command = "sid-identify --closed-set --window=9 --segments=segments {} speakers.h5 scp:wav.scp"
    fields = here(command.format("")).stdout.split()
    assert (fields[1], fields[7]) == ("meeting", "Dan")
    assert float(fields[3]) == pytest.approx(10 + float(alone["start"]))
    turn = json.loads(here(command.format("--format=jsonl")).stdout)
    assert (turn["file"], turn["recording"], turn["offset"]) == ("part", "meeting", 10)
    here.fails("sid-identify --format=rttm speakers.h5 clips", "needs --window")
