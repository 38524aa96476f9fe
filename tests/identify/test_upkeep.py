"""Looking after a database. What each step leaves must score like a database that was enrolled that way."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import NAMES, ROOT, tsv, wav

from speakertools.identify import Speakers, enroll, merge, merge_databases, recordings, remove_recordings, rename


def assert_as_if_enrolled(database="speakers.h5"):
    ours, fresh = Speakers.open(database), enroll("people", background="synthetic.h5")
    assert ours.names == fresh.names
    np.testing.assert_allclose(ours.log_ratios("clips/Dan.FLAC"), fresh.log_ratios("clips/Dan.FLAC"), atol=0.01)


def test_rename_merge_and_remove_one_recording(here):
    here("sid-speakers rename speakers.h5 Dan Aaron; mv people/Dan people/Aaron")
    assert_as_if_enrolled()
    here("sid-speakers remove-recording speakers.h5 'people/Aaron/take 1.wav'; rm 'people/Aaron/take 1.wav'")
    assert_as_if_enrolled()
    assert (
        "do not sound like one" in here("sid-speakers merge speakers.h5 张三 Aaron; mv people/张三 people/Aaron").stderr
    )
    assert_as_if_enrolled()
    before = Path("speakers.h5").read_bytes()
    assert "张三".encode() not in before
    here.fails("sid-speakers rename speakers.h5 Aaron 'Ann Lee'", "merge")
    here.fails("sid-speakers rename speakers.h5 Aaron unknown", "an answer")
    here.fails("sid-speakers merge speakers.h5 Aaron Aaron", "itself")
    here.fails("sid-speakers remove-recording speakers.h5 clips/Dan.FLAC", "no single recording", "id")
    assert Path("speakers.h5").read_bytes() == before
    remove_recordings(
        "speakers.h5", [each.recording.id for each in recordings("speakers.h5") if each.recording.speaker == "Aaron"]
    )
    shutil.rmtree("people/Aaron")
    assert_as_if_enrolled()


def test_two_databases_merge_and_count_nothing_twice(here):
    files = {name: sorted(Path("people", name).iterdir()) for name in NAMES}
    enroll({name: files[name][:2] for name in NAMES[:3]}, "first.h5", background="synthetic.h5")
    enroll(
        {name: files[name][1:] for name in NAMES[:3]} | {"Dan": files["Dan"]}, "second.h5", background="synthetic.h5"
    )
    merge_databases("first.h5", "second.h5")
    assert_as_if_enrolled("first.h5")
    rename("second.h5", "Dan", "Daniel")
    here.fails("sid-speakers merge first.h5 second.h5", "'Dan'", "'Daniel'")
    enroll("people", "shipped.h5")
    here.fails("sid-speakers merge first.h5 shipped.h5", "cannot be compared")


def test_enrolment_warns_of_mix_ups_and_sync_mends_them(here, voices):
    assert "sound" not in here("sid-enroll --config=enroll.conf people clean.h5").stderr
    wav("people/Dan/odd.wav", voices[0][4])
    assert "people/Dan/odd.wav sounds like 'Ann Lee'" in here("sid-enroll people speakers.h5").stderr
    here("sid-speakers recordings --files=people speakers.h5 >list.tsv")
    worst = min(tsv("list.tsv"), key=lambda row: float(row["fit"]))
    assert (worst["file"], worst["sounds_like"]) == ("people/Dan/odd.wav", "Ann Lee")
    assert float(worst["seconds"]) == pytest.approx(len(voices[0][4]) / 16000, rel=0.3)
    here("mv people/Dan/odd.wav 'people/Ann Lee'; rm -r people/张三 'people/Dan/take 0.wav'")
    here.fails("sid-enroll people speakers.h5", "odd.wav", "--sync")
    told = here("sid-enroll --sync people speakers.h5").stderr
    assert "removed a recording of 'Dan'" in told
    assert "odd.wav moves from 'Dan' to 'Ann Lee'" in told
    assert_as_if_enrolled()
    wav("people/Daniel/a.wav", np.concatenate(voices[3][4:6]))
    assert "'Dan' and 'Daniel' sound like one person" in here("sid-enroll people speakers.h5").stderr
    merge("speakers.h5", "Daniel", "Dan")
    shutil.move("people/Daniel", "people/Dan")
    assert_as_if_enrolled()


def test_sync_loses_nothing_to_a_damaged_file_or_a_wrong_folder(here, voices):
    Path("people/Dan/take 0.wav").write_bytes(b"RIFF")
    assert "stay enrolled" in here("sid-enroll --sync --skip-bad people speakers.h5").stderr
    wav("others/Eve/a.wav", voices[4][0])
    here.fails("sid-enroll --sync others speakers.h5", "shares no speaker")
    assert len(recordings("speakers.h5")) == 12


def test_a_database_of_version_1_can_be_looked_after(sh, voices):
    shutil.copy(ROOT / "tests/version_1/speakers.h5", "old.h5")
    shutil.copy("old.h5", "copy.h5")
    first, *others = Speakers.open("old.h5").names
    before = Speakers.open("old.h5").log_ratios((voices[0][3], 16000))
    merge_databases("old.h5", "copy.h5")
    rename("old.h5", first, f"{first}!")
    np.testing.assert_allclose(Speakers.open("old.h5").log_ratios((voices[0][3], 16000)), before, atol=0.05)
    assert {each.recording.id for each in recordings("old.h5")} == {""}
    wav(f"people/{others[0]}/a.wav", voices[1][0])
    sh.fails("sid-enroll --sync people old.h5", "--force")
    sh("sid-enroll --sync --force people old.h5")
    assert [(each.recording.speaker, each.file) for each in recordings("old.h5", "people")] == [
        (others[0], f"people/{others[0]}/a.wav")
    ]
