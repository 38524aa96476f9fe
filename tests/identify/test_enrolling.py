"""Enrolling again loses nothing: --sync, labels that add to each other, and the channels of a call."""

import hashlib
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile
from conftest import require_program
from helpers import NAMES, ROOT, ffmpeg, wav, write

from speakertools.errors import InputError
from speakertools.identify import Speakers, enroll, merge_databases, recordings, rename
from speakertools.store.database import read_database

RATE = 16000


def seconds_in(database="speakers.h5"):
    return {name: seconds for name, _, _, seconds in read_database(database).summary()}


def untouched(shell, *failing, database="speakers.h5"):
    before = Path(database).read_bytes()
    result = shell.fails(*failing) if len(failing) > 1 else shell(*failing)
    assert Path(database).read_bytes() == before
    return result


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ("rm -r people; mkdir -p people/Dan; cp stranger.wav people/Dan", "would remove 12 of 12"),
        ("rm people/*/'take '[01].wav", "would remove 8 of 12"),
        ("rm people/Dan/*; cp stranger.wav people/Dan", "every recording of Dan"),
        ("mv people/Dan x; mv people/张三 people/Dan; mv x people/张三", "every recording of Dan, 张三"),
    ],
)
def test_a_sync_that_looks_like_a_mistake_needs_force(here, voices, change, phrase):
    wav("stranger.wav", voices[4][0])
    here(change)
    untouched(here, "sid-enroll --sync people speakers.h5", phrase, "--force")
    assert phrase in untouched(here, "sid-enroll --sync --dry-run people speakers.h5").stderr
    here("sid-enroll --sync --force people speakers.h5")
    assert sorted(each.file for each in recordings("speakers.h5", "people")) == sorted(
        map(str, Path().glob("people/*/*"))
    )


def test_a_dry_run_lists_the_changes_and_makes_none(here, voices):
    wav("people/Eve/a.wav", voices[4][0])
    here("rm 'people/Dan/take 0.wav'; mv 'people/Dan/take 1.wav' people/Eve; chmod a-w speakers.h5")
    told = untouched(here, "sid-enroll --sync --dry-run people speakers.h5").stderr
    assert "would remove a recording of 'Dan'" in told
    assert "people/Eve/take 1.wav would move from 'Dan' to 'Eve'" in told
    assert "would add people/Eve/a.wav to 'Eve'" in told
    assert enroll("people", "new.h5", dry_run=True, background="synthetic.h5").names == sorted([*NAMES, "Eve"])
    assert not list(Path().glob("*new.h5*"))
    here.fails("sid-enroll --force people speakers.h5", "--sync")


@pytest.fixture
def talk(here, voices):
    """Eve speaks for 20 s, and then Fay. It returns a function that enrols labels, and gives everyone's seconds."""
    wav("talk.wav", np.concatenate([np.concatenate(takes)[: 20 * RATE] for takes in voices[4:]]))

    def enrol(labels, **options):
        write("labels.txt", labels.replace(";", "\n"))
        enroll("talk.wav", "speakers.h5", labels="labels.txt", **options)
        return {name: seconds for name, seconds in seconds_in().items() if name not in NAMES}

    return enrol


def test_a_sync_of_the_folder_keeps_what_labels_enrolled(here, talk):
    labelled = talk("0 20 Eve; 20 40 Dan")
    with_labels = seconds_in()["Dan"]
    untouched(here, "sid-enroll --sync people speakers.h5")
    here("rm -r people/Dan; sid-enroll --sync people speakers.h5")
    assert seconds_in()["Eve"] == labelled["Eve"]
    assert 10 < seconds_in()["Dan"] < with_labels


def test_further_labels_add_to_the_first_and_count_nothing_twice(here, talk):
    whole = talk("0 20 Eve; 20 40 Fay")
    here("sid-speakers remove speakers.h5 Eve Fay")
    assert talk("0 6 Eve")["Eve"] < 6
    assert 6 < talk("14 20 Eve; 30 40 Fay")["Eve"] < 12
    assert talk("3 20 Eve; 20 35 Fay") == pytest.approx(whole, rel=0.1)
    before = Path("speakers.h5").read_bytes()
    talk("0 20.2 Eve; 20.2 40 Fay")
    talk("1 2 Eve")
    with pytest.raises(InputError, match=r"from 10 s on as a recording of 'Eve'.*--sync"):
        talk("10 14 Fay")
    assert Path("speakers.h5").read_bytes() == before


def test_a_sync_of_labels_replaces_that_recordings_own_and_says_what(here, talk):
    talk("0 6 Eve; 20 40 Fay")
    write("new.txt", "8\t20\tEve\n")
    told = here("sid-enroll --sync --labels=new.txt talk.wav speakers.h5").stderr
    assert all(phrase in told for phrase in ("removed a recording of 'Eve'", "0-6 s", "of 'Fay'", "20-40 s"))
    assert set(seconds_in()) == {*NAMES, "Eve"}
    assert 6 < seconds_in()["Eve"] < 12


def test_labels_from_a_database_without_their_times_are_known_again(here, talk, caplog):
    first = talk("0 10 Eve")
    with h5py.File("speakers.h5", "r+") as file:
        del file["recordings/stretches"]
    assert talk("0 10 Eve") == first
    assert talk("10 20 Eve")["Eve"] > first["Eve"]
    assert "may count twice" in caplog.text


def test_a_name_from_rttm_is_enrolled_with_its_spaces(here, talk):
    line = "SPEAKER talk 1 {} 20 <NA> <NA> {} <NA> <NA>"
    assert list(talk(f"{line.format(0, 'Eve_Ek')};{line.format(20, 'id_07')}")) == ["Eve Ek", "id_07"]
    here("sid-speakers remove speakers.h5 Eve_Ek")


@pytest.fixture
def first_format(sh, voices):
    """A database of format version 1, with its folder. The digests are taken again, as that version took them."""
    shutil.copy(ROOT / "tests/version_1/speakers.h5", "speakers.h5")
    with h5py.File("speakers.h5", "r+") as database:
        for row, name in enumerate(database["recording_speakers"].asstr()):
            wav(path := f"people/{name}/{row % 3}.wav", voices[row // 3][row % 3])
            samples = soundfile.read(path, dtype="float32")[0] * 32768
            database["recording_digests"][row] = hashlib.sha256(samples.tobytes()).hexdigest().encode()
    return sh


@pytest.mark.parametrize(
    "damage", ["printf RIFF >people/Bo/0.wav", "ln -sf nowhere people/Bo/0.wav", "truncate -s 99 people/Bo/*"]
)
def test_a_skipped_file_keeps_its_speech_in_a_database_of_version_1(first_format, damage):
    before = seconds_in()
    assert "stay enrolled" in first_format(f"{damage}; sid-enroll --sync --skip-bad people speakers.h5").stderr
    assert seconds_in()["Bo"] == before["Bo"]
    assert len(read_database("speakers.h5").owners) == 9
    assert [each.recording.speaker for each in recordings("speakers.h5") if not each.recording.id] == ["Bo"]


def test_a_change_that_changes_nothing_leaves_the_file_alone(first_format):
    before = Path("speakers.h5").read_bytes()
    assert "0 new recordings, 9 already known" in first_format("sid-enroll people speakers.h5").stderr
    first_format("printf RIFF >people/Bo/new.wav; sid-enroll --skip-bad people speakers.h5; cp speakers.h5 copy.h5")
    merge_databases("speakers.h5", "copy.h5")
    rename("speakers.h5", "Bo", "Bo")
    assert Path("speakers.h5").read_bytes() == before


def test_a_mix_that_was_enrolled_with_its_dubbing_is_known_again(here, voices):
    require_program("ffmpeg", "ffmpeg")
    wav("1.wav", voices[4][0])
    wav("2.wav", voices[5][0])
    Path("films/Eve").mkdir(parents=True)
    mux = "-i 1.wav -i 2.wav -map 0 -map 1 -c:a flac {} films/Eve/a.mkv"
    ffmpeg(mux.format(""))  # without marks it is read as every file once was
    here("sid-enroll --channel=mix films speakers.h5")
    ffmpeg(mux.format("-metadata:s:a:1 language=deu"))
    assert "1 already known" in untouched(here, "sid-enroll --channel=mix films speakers.h5").stderr
    here("sid-speakers remove-recording --channel=mix speakers.h5 films/Eve/a.mkv")


def call(voices, mixing, hum=0.0):
    """Ann and Bo take turns of 6 s. `mixing` says how much of each reaches each channel."""
    sides = np.column_stack([np.concatenate(takes)[: 24 * RATE] for takes in voices[:2]])
    sides *= (np.arange(len(sides)) // (6 * RATE) % 2)[:, None] == [0, 1]
    sound = sides / sides.std(axis=0) / 50 @ mixing
    sound[:, 0] += hum * np.sin(np.arange(len(sound)) * 0.4)
    wav("call.wav", sound, subtype="FLOAT")
    wav("apart.wav", sides.sum(axis=1))
    write("labels.txt", "".join(f"{6 * turn}\t{6 * turn + 6}\t{('Ann', 'Bo')[turn % 2]}\n" for turn in range(4)))


def channels_in(database):
    return {
        each.speaker: {stretch.channel for stretch in each.stretches} for each in read_database(database).recordings
    }


@pytest.mark.parametrize(
    ("mixing", "hum", "expected"),
    [
        ([[1, 0], [0, 1]], 0, {"Ann": {0}, "Bo": {1}}),
        ([[0.2, 1], [1, 0.2]], 0, {"Ann": {1}, "Bo": {0}}),
        ([[1, 0.01], [0.02, 0.1]], 0, {"Ann": {0}, "Bo": {1}}),
        ([[1, 0], [0, 0.3]], 0.03, {"Ann": {0}, "Bo": {1}}),
        ([[0, 0, 1], [0, 1, 0.1]], 0, {"Ann": {2}, "Bo": {1}}),
    ],
    ids=["call", "bleed", "quiet guest", "tone", "three channels"],
)
def test_labels_without_channels_find_each_speakers_own(sh, voices, mixing, hum, expected):
    call(voices, mixing, hum)
    sh("sid-enroll --labels=labels.txt call.wav new.h5")
    assert channels_in("new.h5") == expected


def test_a_speaker_who_changes_microphone_is_followed(sh, voices):
    call(voices, [[1, 0], [0, 1]])
    sound = soundfile.read("call.wav")[0]
    wav("call.wav", np.concatenate([sound[: 12 * RATE], sound[12 * RATE :, ::-1]]))
    write("all.rttm", "".join(f"SPEAKER call 1 {6 * at} 6 <NA> <NA> {'AB'[at % 2]} <NA> <NA>\n" for at in range(4)))
    sh("sid-enroll --labels=all.rttm call.wav new.h5; sid-enroll --labels=labels.txt apart.wav apart.h5")
    assert list(seconds_in("new.h5").values()) == pytest.approx(list(seconds_in("apart.h5").values()), rel=0.05)


def test_one_channel_never_enrols_the_speaker_of_another(sh, voices):
    call(voices, [[1, 0.1], [0.1, 1]])
    assert "'Bo' is not enrolled" in sh("sid-enroll --channel=0 --labels=labels.txt call.wav new.h5").stderr
    assert Speakers.open("new.h5").names == ["Ann"]
    assert "refuses" not in sh("sid-diarize --help").stdout
