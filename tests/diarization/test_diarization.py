"""Clustering against planted voices, and sid-diarize on conversations of real ones."""

import json
import os
import pty
import re
import subprocess
import termios
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import Shell, require_program, require_test_data
from helpers import ffmpeg, tsv, wav, write
from hypothesis import given
from hypothesis import strategies as st
from networks import campplus_without_projection
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

from benchmarks import tasks
from speakertools.diarization.clustering import NETWORK_SETTINGS, Clustering
from speakertools.diarization.naming import name_voices
from speakertools.diarization.pipeline import Voice
from speakertools.diarization.subsegments import Layout, Subsegment, excerpts, subsegments_of
from speakertools.diarization.windows import join_turns
from speakertools.identify import Speakers, cluster, diarize, find, talk_times, verify
from speakertools.io.data.turns import Turn, read_labels
from speakertools.models.linkage import average_linkage
from speakertools.pipelines.vectors import as_embeddings

ENCODERS = ["builtin", "campplus"]


@given(st.integers(1, 40), st.integers(0, 1000), st.floats(0.5, 3))
def test_average_linkage_matches_scipy(count, seed, distance):
    distances = pdist(np.random.default_rng(seed).standard_normal((count, 3)))
    expected = fcluster(linkage(distances, "average"), distance, "distance") if count > 1 else [0]
    assert adjusted_rand_score(expected, average_linkage(-squareform(distances).astype("f4"), -distance)) == 1


@given(st.integers(0, 1000))
def test_subsegments_cover_the_tracks_once_and_excerpts_are_their_audio(seed):
    rng = np.random.default_rng(seed)
    tracks = (rng.random((40, 2)) < 0.6).repeat(30, axis=0)
    subsegments = sorted(subsegments_of(tracks, rng.random(len(tracks)), 0), key=lambda subsegment: subsegment.start)
    covered, samples = np.zeros(tracks.shape, int), np.arange(160 * len(tracks), dtype="f4")
    blocks = np.split(samples, np.sort(rng.integers(len(samples), size=9)))
    for subsegment, speech in zip(
        subsegments, excerpts(blocks, ((each.start, each.heard) for each in subsegments)), strict=True
    ):
        covered[subsegment.start : subsegment.stop, subsegment.track] += 1
        frames = np.concatenate([np.arange(*span) for span in subsegment.heard])
        np.testing.assert_array_equal(speech.spoken()[::160], 160 * frames)
        assert subsegment.is_mixed or (tracks[frames].sum(axis=1) == 1).all()
    np.testing.assert_array_equal(covered, tracks)


def planted_labels(count, turns, room=0.0, **limits):
    """Turns of three subsegments. `room` is how much all voices share."""
    rng = np.random.default_rng(count)
    truth = np.concatenate([np.arange(count), rng.integers(count, size=turns - count)]).repeat(3)
    voices = rng.standard_normal((count, 192)) + room * rng.standard_normal(192)
    vectors = voices[truth] + 0.9 * (1 + room**2) ** 0.5 * rng.standard_normal((len(truth), 192))
    starts = 150 * np.arange(len(truth)) + 50 * (np.arange(len(truth)) // 3)
    subsegments = [Subsegment(at, at + 150, 0, 0, np.array([[at, at + 150]]), False) for at in starts]
    embeddings = as_embeddings([(vector, None) for vector in vectors], None)
    embeddings.seconds[:] = 1.5
    backend = campplus_without_projection()
    return truth, Clustering(Layout(subsegments), embeddings, backend, NETWORK_SETTINGS, **limits).labels()


@pytest.mark.parametrize(("count", "turns", "room"), [(1, 1, 0), (1, 60, 0), (2, 2, 0), (5, 60, 1), (30, 900, 0)])
def test_planted_voices_are_found_without_their_number(count, turns, room):
    assert adjusted_rand_score(*planted_labels(count, turns, room)) == 1


@pytest.mark.parametrize(("limits", "expected"), [({"most": 2}, 2), ({"least": 6}, 6), ({"least": 2, "most": 9}, 4)])
def test_limits_on_the_number_hold(limits, expected):
    assert len(set(planted_labels(4, 40, **limits)[1])) == expected


def test_two_voices_that_talk_to_each_other_never_share_a_name():
    voices = [Voice(None, spans := np.array([[start, start + 500]]), spans) for start in (0, 520, 9000)]
    answers = name_voices(voices, [np.array([6.0, -5]), np.array([9.0, -5]), np.array([7.0, -5])], ["a", "b"], 0.5)
    assert [answer.speaker for answer in answers] == ["unknown", "a", "a"]


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """talks/talk0-3 of three real voices, with music first. people/ has two of them, from other chapters."""
    data, folder = require_test_data(), tmp_path_factory.mktemp("talk")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SID_MODELS", str(data / "models"))
        readers = tasks.librispeech_speakers(data / "corpora", ("test-clean",))
        names = sorted(
            each.name
            for each in readers
            if len(list((data / "corpora/LibriSpeech/test-clean" / each.name).iterdir())) > 1
        )[:3]
        for name in names:
            first, second = sorted((data / "corpora/LibriSpeech/test-clean" / name).iterdir())[:2]
            for place, chapter, seconds in (("voices", first, 40), ("people", second, 20)):
                samples = np.concatenate([soundfile.read(file)[0] for file in sorted(chapter.glob("*.opus"))[:8]])
                if place == "voices" or name != names[2]:
                    wav(folder / place / f"reader {name}" / f"{name}.wav", samples[: seconds * 16000])
        Shell(folder)("sid-data converse --sizes=3 --seconds=75 voices talks")
        samples, music = (
            soundfile.read(file)[0] for file in (folder / "talks/talk0-3.wav", min(data.glob("sounds/test/music/*")))
        )
        wav(folder / "talks/talk0-3.wav", np.append(music[:96000] * samples.std() / music.std(), samples[96000:]))
        for encoder in ENCODERS:
            Shell(folder)(f"sid-enroll --encoder={encoder} people {encoder}.h5")
        yield folder


def rates(printed):
    return {name: float(value) for name, value in map(str.split, printed.stdout.splitlines())}


def voice_of(talk, number, seconds):
    return soundfile.read(sorted(talk.glob("voices/*/*.wav"))[number])[0][: round(seconds * 16000)]


@pytest.mark.parametrize(("encoder", "most"), [("builtin", 15), ("campplus", 8)])
def test_a_conversation_gets_its_turns_and_names(talk, sh, encoder, most):
    sh(f"sid-diarize --speakers={talk}/{encoder}.h5 --num-threads=2 {talk}/talks >found.rttm")
    assert rates(sh(f"sid-eval --collar=0.25 {talk}/talks/talk0-3.rttm found.rttm"))["der"] < most
    (found,), (truth,) = (read_labels(name).values() for name in ("found.rttm", talk / "talks/talk0-3.rttm"))
    expected = {
        name if (talk / "people" / name.replace("_", " ")).exists() else "unknown-1": seconds
        for name, seconds in talk_times(truth).items()
    }
    named = {name: seconds for name, seconds in talk_times(found).items() if seconds > 2 or encoder != "builtin"}
    assert named == pytest.approx(expected, rel=0.25)
    assert found[0].start > 5.5  # the music is nobody's
    same = diarize(talk / "talks/talk0-3.wav", talk / f"{encoder}.h5")
    assert [round(turn.start, 2) for turn in same] == [turn.start for turn in found]


def test_the_network_finds_overlap(talk):
    first, second = voice_of(talk, 0, 9), voice_of(talk, 1, 9)
    both = np.pad(first / first.std(), (0, 96000)) + np.pad(second / second.std(), (96000, 0))
    turns = diarize((both / 30, 16000))
    assert len(talk_times(turns)) == 2
    assert (
        sum(max(0, min(a.end, b.end) - max(a.start, b.start)) for a in turns for b in turns if a.speaker < b.speaker)
        > 1
    )


@pytest.mark.parametrize("encoder", ENCODERS)
def test_silence_music_one_speaker_and_two_seconds(talk, sh, encoder):
    wav("all/silence.wav", np.zeros(160_000))
    wav("all/empty.wav", np.zeros(0))
    wav("all/music.wav", soundfile.read(sorted(require_test_data().glob("sounds/test/music/*"))[0])[0][:320_000])
    wav("all/one.wav", voice_of(talk, 0, 40))
    wav("all/short.wav", voice_of(talk, 1, 2.5)[8000:])
    assert sh(f"sid-diarize --encoder={encoder} --format=summary all >summary.tsv").stderr.count("nobody speaks") == 3
    assert [(row["file"], row["speaker"]) for row in tsv("summary.tsv")] == [
        ("all/one.wav", "speaker-1"),
        ("all/short.wav", "speaker-1"),
    ]
    assert len(talk_times(diarize("all/one.wav", num_speakers=2, encoder="builtin"))) == 2


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_call_is_one_run_whatever_bleeds_across(talk, sh, encoder):
    sides = np.column_stack([voice_of(talk, number, 24) for number in (0, 1)])
    sides *= (np.arange(len(sides)) // 96000 % 2)[:, None] == [0, 1]
    wav("call.wav", (sides / sides.std(axis=0) / 40) @ [[1, 0.1], [0.1, 1]])
    turns = list(map(json.loads, sh(f"sid-diarize --encoder={encoder} --format=jsonl call.wav").stdout.splitlines()))
    assert {(turn["speaker"], turn["channel"]) for turn in turns} == {("speaker-1", 0), ("speaker-2", 1)}
    assert all((turn["start"] + turn["end"]) // 12 % 2 == turn["channel"] for turn in turns)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_the_subtitles_of_a_video_with_a_late_start_and_a_gap_get_their_names(talk, sh, encoder):
    require_program("ffmpeg", "ffmpeg")
    order = [0, 1, 0, 1, 1, 0, 1, 0]  # of turns of 5 s. The sound starts at 7 s, and 4 s are missing after four turns.
    turns = [voice_of(talk, who, 40)[80000 * number :][:80000] for number, who in enumerate(order)]
    wav("talk.wav", np.concatenate(turns))
    late = "-itsoffset 7 -i talk.wav -af \"asetpts='PTS+gte(T,27)*4/TB'\""
    ffmpeg(f"-f lavfi -i color=s=32x32:r=2:d=70 {late} -c:v mpeg4 -c:a aac film.mp4")
    starts = [7 + 5 * number + 4 * (number > 3) for number in range(8)]
    cues = [f"00:00:{at + 1:02},000 --> 00:00:{at + 4:02},000\nHello.\n\n" for at in starts]
    write("film.srt", "".join(cues) + "00:01:05,000 --> 00:01:09,000\nThe end\n")
    named = sh(f"sid-diarize --speakers={talk}/{encoder}.h5 --transcript=film.srt film.mp4").stdout
    names = Speakers.open(talk / f"{encoder}.h5").names
    assert re.findall("(.*): Hello", named) == [names[who] for who in order]


@pytest.mark.parametrize("encoder", ENCODERS)
def test_the_tutorial_works_on_two_microphones(talk, sh, encoder):
    sides = np.column_stack([voice_of(talk, number, 36) for number in (0, 1)])
    sides *= (np.arange(len(sides)) // 96000 % 2)[:, None] == [0, 1]
    wav("call.wav", (sides / sides.std(axis=0) / 40) @ [[1, 0.1], [0.1, 1]])
    sh(f"""
        sid-diarize --encoder={encoder} --format=audacity call.wav >labels.txt
        sed 's/speaker-1$/Ann/; s/speaker-2$/Bo/' labels.txt >names.txt
        sid-enroll --encoder={encoder} --labels=names.txt call.wav hosts.h5
    """)
    others = sorted(talk.glob("people/*/*"))
    assert [Speakers.open("hosts.h5").identify(file).speaker for file in others] == ["Ann", "Bo"]


def test_labels_that_were_renamed_enrol_their_speakers(talk, sh):
    sh(f"cp {talk}/talks/*.wav talk.wav; sid-diarize --encoder=builtin --format=audacity talk.wav >labels.txt")
    sh.fails("sid-enroll --labels=labels.txt talk.wav new.h5", "speaker-1", "names")
    write("labels.txt", Path("labels.txt").read_text().replace("speaker-1", "Ann Lee").replace("\n", "\r\n"))
    assert "speaker-2" in sh("sid-enroll --encoder=builtin --labels=labels.txt talk.wav new.h5").stderr
    first = read_labels(talk / "talks/talk0-3.rttm")["talk0-3"][0].speaker.replace("_", " ")
    found = {file.parent.name: Speakers.open("new.h5").identify(file).speaker for file in talk.glob("voices/*/*")}
    assert found == {name: "Ann Lee" if name == first else "unknown" for name in found}
    sh(
        "tail -n +2 labels.txt >fewer.txt; sid-enroll --labels=fewer.txt talk.wav new.h5; "
        "sid-speakers recordings new.h5 >list.tsv"
    )
    assert [row["speaker"] for row in tsv("list.tsv")] == ["Ann Lee"]
    sh.fails(f"sid-enroll --labels={talk}/talks/talk0-3.rttm talk.wav new.h5", "no turns of talk", "talk0-3")
    write("late.txt", "0\t999\tBo\n")
    sh.fails("sid-enroll --labels=late.txt talk.wav new.h5", "999", "ends at")


@pytest.mark.parametrize("encoder", ENCODERS)
def test_verify_cluster_and_find(talk, sh, encoder):
    for number in range(3):
        for part, samples in enumerate(np.split(voice_of(talk, number, 24), 3)):
            wav(f"pile/{number}-{part}.wav", samples)
    wav("pile/silence.wav", np.zeros(16000))
    sh(f"sid-cluster --encoder={encoder} pile >groups.tsv; sid-verify --encoder={encoder} pile/0-[01].wav >same.tsv")
    assert [row["group"] for row in tsv("groups.tsv")] == [*"111222333", "no-speech"]
    assert cluster(sorted(Path("pile").iterdir())[2:], encoder=encoder) == [1, 2, 2, 2, 3, 3, 3, None]
    assert tsv("same.tsv")[0]["answer"] == "same"
    assert float(tsv("same.tsv")[0]["p_same"]) == pytest.approx(
        verify("pile/0-1.wav", "pile/0-0.wav", encoder=encoder).p_same, abs=1e-4
    )
    other = verify("pile/0-0.wav", "pile/1-0.wav", encoder=encoder)
    assert (other.answer, verify("pile/0-0.wav", "pile/silence.wav", encoder=encoder).answer) == (
        "different",
        "no-speech",
    )
    write("trials", "1 0-0.wav 0-1.wav\n0 0-0.wav 1-0.wav\n")
    assert (
        rates(sh(f"sid-verify --encoder={encoder} --trials=trials pile | tee scores | sid-eval trials -"))["eer"] == 0
    )
    assert float(Path("scores").read_text().split()[-1]) == pytest.approx(
        np.log(other.p_same / (1 - other.p_same)), abs=0.01
    )

    speakers = Speakers.open(talk / f"{encoder}.h5")
    sh(
        f"sid-identify --find='{speakers.names[0]}' {talk}/{encoder}.h5 pile/?-0.wav pile/silence.wav "
        f"{talk}/talks >found.tsv"
    )
    assert {Path(row["file"]).stem for row in tsv("found.tsv")[:2]} == {"0-0", "talk0-3"}
    assert [float(row["probability"]) > 0.5 for row in tsv("found.tsv")] == [True, True, False, False, False]
    assert find(speakers, speakers.names[1], ["pile/0-0.wav", "pile/1-0.wav"])[0][0] == "pile/1-0.wav"


def test_clustering_takes_vectors_too_and_mistakes_are_named(talk, sh):
    write(
        "wav.scp",
        "".join(f"{number}{copy} {file}\n" for number, file in enumerate(talk.glob("voices/*/*")) for copy in "ab"),
    )
    sh(
        "sid-embed --encoder=builtin --write-quality=ark:q scp:wav.scp ark:- | "
        "sid-cluster --encoder=builtin --quality=ark:q ark:- >groups.tsv"
    )
    assert [row["group"] for row in tsv("groups.tsv")] == list("112233")
    write("trials", "0a 0b\n0a 9z\n")
    sh.fails("sid-verify --encoder=builtin --trials=trials scp:wav.scp", "9z", "lacks")
    assert sh("sid-verify --encoder=builtin --skip-bad --trials=trials scp:wav.scp").stdout.endswith("0a 9z 0\n")
    write("many.scp", "".join(f"{number} missing.wav\n" for number in range(40_001)))
    for inputs in ("scp:many.scp", "--quality=ark:q scp:many.scp", "scp:- <many.scp"):
        sh.fails(f"sid-cluster --encoder=builtin {inputs}", "limit of 40000")
    sh.fails(f"sid-identify --find=Zoe {talk}/builtin.h5 scp:wav.scp", "no speaker Zoe")
    sh.fails(f"sid-diarize --min-speakers=3 --max-speakers=2 {talk}/talks", "at least 3")
    sh.fails(f"sid-diarize --html=page.html {talk}/voices", "one file")
    sh.fails(f"sid-diarize --segmentation=$SID_MODELS/campplus.onnx {talk}/talks", "segmentation network")
    sh.fails(f"SID_MODELS=nowhere sid-diarize --segmentation=network {talk}/talks", "sid-model get")


def test_live_answers_come_before_the_audio_ends(talk, sh):
    sound = (talk / "talks/talk0-3.wav").read_bytes()
    command = ["sid-identify", "--window=3", "--format=jsonl", talk / "builtin.h5", "-"]
    with subprocess.Popen(command, env=sh.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(sound[: 32000 * 12])
        os.set_blocking(process.stdout.fileno(), False)
        early, deadline = b"", time.monotonic() + 30
        while early.count(b"\n") < 2 and time.monotonic() < deadline:
            early += process.stdout.read() or b""
        os.set_blocking(process.stdout.fileno(), True)
        assert early.count(b"\n") >= 2
        turns = list(map(json.loads, (early + process.communicate(sound[32000 * 12 :])[0]).splitlines()))
    assert process.returncode == 0
    assert turns[0]["start"] > 5.5
    expected = talk_times(Speakers.open(talk / "builtin.h5").timeline(talk / "talks/talk0-3.wav"))
    joined = join_turns(Turn(turn["speaker"], turn["start"], turn["end"]) for turn in turns)
    assert talk_times(joined) == pytest.approx(expected, rel=0.1)
    sh.fails(f"echo text | sid-identify --window=3 {talk}/builtin.h5 -", "standard input", "WAV")


def test_a_long_recording_shows_its_progress(talk, sh):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    wav("long.wav", np.tile(soundfile.read(talk / "talks/talk0-3.wav")[0], 12))  # a bar waits a second
    assert sh.start("sid-diarize --segmentation=detector long.wav >found.rttm", stderr=theirs).wait() == 0
    assert b"hearing voices" in os.read(ours, 4096)
    assert len(talk_times(read_labels("found.rttm")["long"])) == 3


def test_the_recipe_scores_simulated_conversations_and_a_users_folder(talk, sh):
    sh(f"sid-recipe diarization work; work/run.sh --data {talk}/talks")
    row, _, _ = tsv("work/exp/own/results/diarization.tsv")  # CAM++ runs with and without the segmentation network
    direct = rates(
        sh(f"sid-diarize --encoder=builtin {talk}/talks | tee found | sid-eval --collar=0.25 {talk}/talks/*.rttm -")
    )
    is_right = len(talk_times(read_labels("found")["talk0-3"])) == 3
    assert (float(row["der"]), row["right_counts"]) == (pytest.approx(direct["der"], abs=0.06), str(int(is_right)))
    sh("SID_MODELS=nowhere work/run.sh --sizes 2,1 --seconds 20")
    assert "simulated conversations of synthetic" in Path("work/exp/synthetic/results/report.html").read_text()
    sh.fails(f"sid-data prepare-diarization {talk}/voices data", "no RTTM file has turns")
