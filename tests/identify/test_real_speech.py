"""Both encoders on real speech, sounds and the real network, which are not in the repository.

$SID_TEST_DATA is a folder with corpora/LibriSpeech, sounds/test, models/campplus.onnx, and in tools/ the reference
scripts that cut the tasks.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import require_program, require_test_data
from helpers import pipe_scores, tsv
from scipy.signal import fftconvolve, resample_poly

from benchmarks import conditions, tasks
from benchmarks.answers import System, by_speaker
from speakertools.identify import NO_SPEECH, UNKNOWN, Speakers, enroll
from speakertools.store.detector import read_detector

ENCODERS = ["builtin", "campplus"]
HARSH = ["aac-12k", "mp3-8k", "tinny", "comb", "aliased", "shifted", "denoised", "speex-4k", "wavelets"]


@pytest.fixture(scope="module")
def data():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SID_MODELS", str(require_test_data() / "models"))
        yield require_test_data()


@pytest.fixture(scope="module")
def readers(data):
    return sorted(tasks.librispeech_speakers(data / "corpora", ("test-clean",)), key=lambda each: each.name)[:8]


@pytest.fixture(scope="module")
def task(readers, tmp_path_factory):
    tasks.cut_task("same-10", readers, folder := tmp_path_factory.mktemp("task"))
    for clip in folder.glob("test/*/*-0[3-9].wav"):
        clip.unlink()
    return folder


@pytest.fixture(scope="module", params=ENCODERS)
def system(data, request):
    return System(request.param)


def assert_same_audio(ours, theirs):
    names = sorted(path.relative_to(theirs) for path in theirs.rglob("*.*"))
    assert names
    for name in names:
        np.testing.assert_allclose(soundfile.read(ours / name)[0], soundfile.read(theirs / name)[0], atol=1e-4)


@pytest.mark.parametrize("name", ["same-3", "cross-10", "phone-10"])
def test_our_tasks_are_those_of_the_reference_script(sh, data, readers, name):
    os.makedirs("corpora/LibriSpeech/few")
    for reader in readers[:3]:
        os.symlink(data / "corpora/LibriSpeech/test-clean" / reader.name, f"corpora/LibriSpeech/few/{reader.name}")
    sh(f"python {data}/tools/make_task.py {name.replace('-', ' ')} theirs --corpora corpora --parts few")
    tasks.cut_task(name, readers[:3], Path("ours"))
    assert_same_audio(Path("ours"), Path("theirs"))


def test_our_conditions_are_those_of_the_reference_script(sh, data, readers):
    require_program("ffmpeg", "ffmpeg")
    tasks.cut_task("same-3", readers[:3], Path("task"))
    sh(f"rm task/test/*/*-0[1-9].wav; python {data}/tools/make_conditions.py task theirs")
    for name in conditions.CONDITIONS:
        conditions.write_condition(
            Path("task"), Path("ours", name), name, conditions.SoundFiles.of(data / "sounds/test")
        )
    assert_same_audio(Path("ours"), Path("theirs"))


@pytest.mark.parametrize("name", conditions.CONDITIONS)
def test_a_shared_nuisance_is_not_a_shared_voice(sh, data, task, system, name):
    require_program("ffmpeg", "ffmpeg")
    conditions.write_condition(task, Path(), name, conditions.SoundFiles.of(data / "sounds/test"))
    found = {way: system.outcomes(by_speaker(Path(way)), by_speaker(Path("test"))) for way in conditions.WAYS}
    for outcomes in found.values():  # of 24 clips, half by strangers
        wrong = [each.probability for each in outcomes if each.is_wrong_name]
        assert len(wrong) <= 3
        assert sum(probability >= 0.9 for probability in wrong) <= 1
    assert sum(each.is_right for each in found["clean"] if each.truth != UNKNOWN) >= (
        11 if system.name == "campplus" else 6
    )


@pytest.mark.parametrize("name", HARSH)
def test_a_harsh_channel_does_not_draw_everyone_to_the_speaker_who_has_it(sh, task, system, name):
    require_program("ffmpeg", "ffmpeg")
    conditions.write_condition(task, Path(), name, conditions.SoundFiles([], [], []))
    outcomes = system.outcomes(by_speaker(Path("shared")), by_speaker(Path("test")))
    wrong = [each.probability for each in outcomes if each.is_wrong_name]
    assert len(wrong) <= (3 if system.name == "campplus" else 2)  # of 24
    assert max(wrong, default=0) < 0.9


@pytest.mark.parametrize("name", HARSH)
def test_the_recording_that_was_enrolled_gets_its_name_under_any_degradation(sh, task, system, name):
    require_program("ffmpeg", "ffmpeg")
    shutil.copytree(task, "task", ignore=shutil.ignore_patterns("*-0[1-9].wav"))
    conditions.write_condition(Path("task"), Path(), name, conditions.SoundFiles([], [], []))
    for speaker, files in by_speaker(Path("all")).items():
        assert system.outcomes({speaker: files}, {speaker: files})[0].is_right


def test_long_recordings_of_strangers_do_not_pass_for_one_voice(sh, data, system):
    """Less noise in both vectors raises the scores of all similar voices, and not only those of the same one."""
    for reader in tasks.librispeech_speakers(data / "corpora", ("test-other",)):
        speech = np.concatenate([soundfile.read(file)[0] for file in reader.sessions[0]])
        for side, half in zip(("enroll", "test"), np.array_split(speech[: 60 * 16000], 2), strict=True):
            tasks.save(Path(side, reader.name, "long.wav"), half)
    enrolment, tests = by_speaker(Path("enroll")), by_speaker(Path("test"))
    found = [each for name, files in enrolment.items() for each in system.outcomes({name: files}, tests)]
    assert np.mean([each.is_right for each in found if each.truth != UNKNOWN]) > 0.9
    assert np.mean([each.is_wrong_name for each in found]) < 0.01


def test_a_moment_of_wideband_does_not_spoil_a_telephone_enrolment(sh, task, system):
    enrolment, tests = by_speaker(task / "enroll"), by_speaker(task / "test")
    for name, (file,) in enrolment.items():
        tasks.save(Path(f"mixed/{name}/1.wav"), resample_poly(soundfile.read(file)[0], 1, 2), 8000)
        tasks.save(
            Path(f"mixed/{name}/2.wav"),
            max(soundfile.read(tests[name].pop())[0][:72000].reshape(-1, 12000), key=np.std),
        )
    mixed = by_speaker(Path("mixed"))
    before, after = (
        sum(each.is_right for each in system.outcomes({name: own[:count] for name, own in mixed.items()}, tests, 0))
        for count in (1, 2)
    )
    assert after >= before >= 14


@pytest.mark.parametrize("encoder", ENCODERS)
def test_gain_and_the_small_commands_change_nothing(sh, task, data, encoder):
    shutil.copytree(task / "enroll", "people")
    os.mkdir("clips")
    for clip in sorted(task.glob("test/*/*-00.wav"))[:4]:
        shutil.copy(clip, "clips")
    whole, piped = pipe_scores(sh, f"--encoder={encoder}", f"--backend={encoder}")
    assert piped == pytest.approx(whole, abs=0.01)
    speakers, samples = Speakers.open("new.h5"), soundfile.read(clip)[0]
    assert speakers.embed((samples, 16000)) @ speakers.embed((samples / 100, 16000)) > 0.999
    assert speakers.identify(((samples * 327.68).round().astype(np.int16), 16000)).speaker == clip.parent.name
    (outcome,) = System(encoder).outcomes(by_speaker(Path("people")), {"": [clip]})
    assert outcome.probability == pytest.approx(speakers.identify(clip).probability, abs=1e-3)


def test_campplus_is_the_default_where_it_is_installed_and_is_missed_where_not(sh, task, data):
    assert "sid-model get" not in sh(f"sid-enroll {task}/enroll speakers.h5").stderr
    sh(f"sid-identify speakers.h5 {task}/test >answers.tsv")
    assert all(row["speaker"] == Path(row["file"]).parent.name for row in tsv("answers.tsv"))
    sh.fails(f"SID_MODELS=nowhere sid-identify speakers.h5 {task}/test", "speakers.h5", "sid-model get")
    sh(f"SID_MODELS=nowhere sid-identify --encoder={data}/models/campplus.onnx speakers.h5 {task}/enroll")
    sh.fails(f"sid-enroll --encoder={data}/models/segmentation.onnx {task}/enroll other.h5", "no speaker encoder")


def test_recorded_noise_and_music_get_no_name(task, data):
    speakers = enroll(task / "enroll", encoder="builtin")
    sounds = conditions.SoundFiles.of(data / "sounds/test")
    found = [speakers.identify(file).speaker for file in sounds.noise + sounds.music]
    assert set(found) <= {NO_SPEECH, UNKNOWN}
    assert found.count(NO_SPEECH) >= 0.85 * len(found)


def test_speech_from_the_back_of_a_hall_is_speech(task):
    rng, found = np.random.default_rng(0), []
    for clip in sorted(task.glob("test/*/*-00.wav")):
        hall = np.append(1, 0.06 * rng.standard_normal(24000) * np.exp(-6.9 * np.arange(24000) / 24000))  # 1.5 s, 8 dB
        distant = fftconvolve(soundfile.read(clip)[0] * 32768, hall)[:80000].astype(np.float32)
        found.append(np.diff(read_detector().spans(distant)).sum() / len(distant))
    assert min(found) > 0.2
    assert np.mean(found) > 0.6
