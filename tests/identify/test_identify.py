"""sid-enroll and sid-identify on synthetic voices.

These are all alike to a model of real speech, so most tests use a background model that is trained on them.
"""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import NAMES, acoustics, answers, tsv, wav, write
from scipy.signal import butter, lfilter, resample_poly

from speakertools.arrays import seeded
from speakertools.augment.handset import Handset
from speakertools.backend.channel.measures import COLOURING, RUMBLE
from speakertools.features.bandwidth import bandwidth
from speakertools.features.pitch import pitch_and_voicing
from speakertools.identify import NO_SPEECH, UNKNOWN, Speakers, enroll, remove
from speakertools.models.network import loss_and_gradients
from speakertools.store import background


def test_clips_get_their_speakers_names_in_every_format(here):
    rows = answers(here, "speakers.h5 clips")
    assert list(rows[0]) == ["file", "speaker", "probability"]
    assert {row["file"]: row["speaker"] for row in rows} == {f"clips/{name}.FLAC": name for name in NAMES}
    write("wav.scp", "key clips/Dan.FLAC\n")
    ranked = list(
        map(json.loads, here("sid-identify --top=9 --format=jsonl speakers.h5 scp:wav.scp").stdout.splitlines())
    )
    assert (ranked[0]["file"], ranked[0]["speaker"], len(ranked)) == ("key", "Dan", 5)
    assert sum(row["probability"] for row in ranked) == pytest.approx(1)
    assert Speakers.open("speakers.h5").identify("clips/Dan.FLAC").probability == pytest.approx(
        ranked[0]["probability"]
    )
    assert not list(Path().rglob("ran"))
    assert Path("speakers.h5").stat().st_mode & 0o077 == 0


def test_a_stranger_is_unknown_unless_the_set_is_closed(here):
    here("sid-speakers remove speakers.h5 Dan 张三")
    assert answers(here, "speakers.h5 clips/Dan.FLAC")[0]["speaker"] == UNKNOWN
    assert answers(here, "--closed-set speakers.h5 clips/Dan.FLAC")[0]["speaker"] in NAMES[::2]
    here.fails("sid-speakers remove speakers.h5 Dan", "no speaker Dan")
    remove("speakers.h5", NAMES[::2])
    here.fails("sid-identify speakers.h5 clips", "no speakers")
    assert enroll("people", "speakers.h5").names == sorted(NAMES)


def test_audio_without_speech_gets_no_name(here):
    rng, time = np.random.default_rng(0), np.arange(48_000) / 16000
    sounds = {
        "empty": np.zeros(0),
        "click": np.ones(100),
        "silence": np.zeros(48_000),
        "hiss": rng.normal(0, 0.05, 48_000),
        "rumble": lfilter([0.002], [1, -0.99], rng.standard_normal(48_000)),
        "hum": 0.1 * np.sign(np.sin(2 * np.pi * 50 * time)),
        "tone": 0.3 * np.sin(2 * np.pi * 440 * time),
        "busy": 0.3 * np.sin(2 * np.pi * 425 * time) * (time % 1 < 0.5),
        "sweep": 0.3 * np.sin(2 * np.pi * (100 + 600 * time) * time),
    }
    for name, samples in sounds.items():
        wav(f"noises/{name}.wav", samples)
    found = {row["file"]: row["speaker"] for row in answers(here, "--closed-set speakers.h5 noises")}
    assert found == {f"noises/{name}.wav": NO_SPEECH for name in sounds}
    shutil.copy("noises/hiss.wav", "people/Dan")
    here.fails("sid-enroll people speakers.h5", "hiss.wav", "no speech")
    assert "failed 1" in here("sid-enroll --skip-bad people speakers.h5").stderr


def test_colouring_is_shared_by_one_room_and_not_by_one_voice(voices):
    rng = np.random.default_rng(0)
    rooms = rng.standard_normal((2, 4000)) * np.exp(-np.arange(4000) / 500)
    first, second, other = (np.concatenate(each) for each in (voices[0][:2], voices[0][2:4], voices[1][:2]))

    def shared(*recordings):
        return np.multiply(*(acoustics(each.astype(np.float32))[COLOURING] for each in recordings)).mean()

    assert shared(np.convolve(first, rooms[0]), np.convolve(other, rooms[0])) > 3
    assert shared(np.convolve(first, rooms[0]), np.convolve(second, rooms[1])) < 2
    assert shared(first, second) < 0.7


def test_rumble_is_its_level_against_the_voice(voices):
    samples = voices[0][0]
    hum = np.sin(2 * np.pi * 60 * np.arange(len(samples)) / 16000) * 2**0.5 * samples.std()
    assert acoustics(32768 * samples)[RUMBLE] == 0
    assert acoustics(32768 * (samples + hum / 10**0.7))[RUMBLE] == pytest.approx(0.5, abs=0.25)  # -14 dB


def test_bandwidth_is_judged_by_the_spectrum(voices):
    samples = (32768 * voices[0][0]).astype(np.float32)
    call = Handset.draw("a", 0).transmit(resample_poly(samples, 1, 2), seeded(0))
    assert bandwidth(samples) > 7000
    assert bandwidth(lfilter(*butter(2, 2000, fs=16000), samples)) > 5000
    assert 5000 < bandwidth(lfilter(*butter(12, 5000, fs=16000), samples)) < 6200
    for upsampled in (
        resample_poly(call, 2, 1),
        np.repeat(call, 2),
        np.interp(np.arange(2 * len(call)) / 2, range(len(call)), call),
    ):
        assert bandwidth(upsampled.astype(np.float32)) == 4000


def test_enrolment_and_test_may_differ_in_rate(here, voices):
    for name, takes in zip(NAMES, voices, strict=False):
        narrow = resample_poly(takes[3], 1, 2)
        wav(f"tests/{name}/8.wav", narrow, 8000)
        wav(f"tests/{name}/44 from 8.wav", resample_poly(narrow, 441, 80), 44100)
        wav(f"tests/{name}/48.wav", np.column_stack([resample_poly(takes[3], 3, 1)] * 2), 48000)
    wav("callers/Eve/call.wav", resample_poly(np.concatenate(voices[4][:3]), 1, 2), 8000)
    wav("tests/Eve/wide.wav", voices[4][3])
    here("sid-enroll callers speakers.h5; sid-speakers list speakers.h5 >list.tsv")
    assert [row["speaker"] for row in tsv("list.tsv") if row["wideband_s"] == "0.0"] == ["Eve"]
    rows = answers(here, "--closed-set speakers.h5 tests")
    assert [row["speaker"] for row in rows] == [Path(row["file"]).parent.name for row in rows]


def ratios(database):
    speakers = Speakers.open(database)
    return dict(zip(speakers.names, speakers.log_ratios("clips/Dan.FLAC"), strict=True))


def test_enrolling_in_steps_equals_enrolling_at_once_and_counts_nothing_twice(here):
    for step, names in enumerate((NAMES[:2], NAMES[2:])):
        for name in names:
            shutil.copytree(f"people/{name}", f"step{step}/{name}")
    Path("step1/Dan/take 2.wav").unlink()
    wav("people/Dan/a copy.flac", *soundfile.read("people/Dan/take 0.wav", dtype="int16"))
    here("sid-enroll --config=enroll.conf step0 steps.h5; sid-enroll step1 steps.h5")
    assert "1 new recordings, 12 already known" in here("sid-enroll people steps.h5").stderr
    assert ratios("steps.h5") == pytest.approx(ratios("speakers.h5"), abs=0.02)
    assert here("sid-speakers list steps.h5").stdout == here("sid-speakers list speakers.h5").stdout
    shutil.copy("people/Dan/take 0.wav", "step0/Ann Lee/wrong.wav")
    here.fails("sid-enroll step0 steps.h5", "wrong.wav", "same audio", "Dan")


def test_concurrent_and_interrupted_enrolments_lose_nothing(here):
    for index, name in enumerate(NAMES):
        shutil.copytree(f"people/{name}", f"{index}/{name}")
    processes = [
        here.start(f"exec sid-enroll --config=enroll.conf {index} shared.h5", stderr=subprocess.DEVNULL)
        for index in range(4)
    ]
    assert [process.wait() for process in processes] == [0] * 4
    assert ratios("shared.h5") == pytest.approx(ratios("speakers.h5"), abs=1e-3)
    here("sid-speakers remove shared.h5 Dan; cp shared.h5 before.h5")
    here.fails("ulimit -f 2000; sid-enroll 3 shared.h5", "cannot write shared.h5")
    here("cmp shared.h5 before.h5")


def test_a_database_outlives_the_shipped_model(here, monkeypatch):
    speakers = enroll("people", "shipped.h5")
    assert [speakers.identify(f"clips/{name}.FLAC", unknown_prior=0).speaker for name in NAMES] == NAMES
    before = ratios("shipped.h5")
    assert background.SHIPPED.stat().st_size < 15e6
    monkeypatch.setattr(background, "SHIPPED", Path("synthetic.h5"))
    for name in ("shipped.h5", "new.h5"):
        enroll("people", name)
    assert ratios("shipped.h5") == before != ratios("new.h5")
    here.fails("sid-enroll --background=synthetic.h5 people shipped.h5", "another background model")


def test_windows_say_who_speaks_when(here, voices):
    turns = [np.concatenate(voices[index][4:6]) for index in (0, 3, 0)]
    wav("a meeting.wav", np.concatenate([turns[0], turns[1], np.zeros(80_000), turns[2]]))
    rows = [
        line.split()
        for line in here("sid-identify --closed-set --window=2 speakers.h5 'a meeting.wav'").stdout.splitlines()
    ]
    assert {(len(row), *row[:3]) for row in rows} == {(10, "SPEAKER", "a_meeting", "1")}
    truth = np.repeat(["Ann_Lee", "Dan", "", "Ann_Lee"], [len(turns[0]), len(turns[1]), 80_000, len(turns[2])])[::160]
    found = np.full_like(truth, "")
    for row in rows:
        found[round(100 * float(row[3])) : round(100 * (float(row[3]) + float(row[4])))] = row[7]
    assert np.mean(found == truth) > 0.88
    assert np.mean(found[truth == ""] == "") > 0.98


def test_mistakes_are_named(here, voices):
    write("clips/memo.m4a", b"\0\0\0\x20ftypM4A " + bytes(100))
    here.fails("sid-identify speakers.h5 clips", "memo.m4a", "damaged", "--skip-bad")
    here.fails("sid-identify clips speakers.h5", "clips is a folder", "argument order")
    here.fails("sid-speakers remove speakers.h5 -bob", "put -- before")
    assert len(answers(here, "--skip-bad speakers.h5 clips")) == 4
    wav("call.wav", np.column_stack([voices[0][3][:40_000], voices[3][3][:40_000]]))
    here.fails("sid-identify speakers.h5 call.wav", "call.wav", "--channel")
    assert answers(here, "--closed-set true --channel=1 speakers.h5 call.wav")[0]["speaker"] == "Dan"
    here.fails("sid-identify speakers.h5 'touch ran |'", "no file or folder")
    here.fails("sid-identify call.wav speakers.h5", "call.wav", "argument order")
    here.fails("sid-enroll people call.wav", "call.wav", "no speaker database")
    shutil.move("people/Dan", "people/Unknown")
    here.fails("sid-enroll people speakers.h5", "'Unknown'", "rename")


@pytest.mark.parametrize("hertz", [80, 150, 330])
def test_pitch_finds_a_planted_fundamental(hertz):
    time = np.arange(16000) / 16000
    samples = sum(np.sin(2 * np.pi * n * hertz * time) for n in range(1, 9)).astype(np.float32)
    assert 150 * np.exp(np.median(pitch_and_voicing(1000 * samples, 16000, 98)[:, 0])) == pytest.approx(hertz, rel=0.02)


def test_the_networks_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    net = {
        name: rng.standard_normal(shape)
        for name, shape in {"weights": (3, 6), "bias": 6, "neck": (6, 4), "head": (4, 3)}.items()
    }
    batch, speakers = rng.standard_normal((5, 7, 3)), np.array([0, 1, 2, 0, 1])
    loss, gradients = loss_and_gradients(net, batch, speakers, 0.1)
    for name, gradient in gradients.items():
        step = 1e-7 * rng.standard_normal(gradient.shape)
        moved = loss_and_gradients({**net, name: net[name] + step}, batch, speakers, 0.1)[0]
        assert moved - loss == pytest.approx((gradient * step).sum(), rel=1e-3)
