"""The steps around the clustering, and sid-diarize on conversations of real voices."""

import json
import os
import pty
import re
import subprocess
import termios
import time
from itertools import pairwise
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import soundfile
from conftest import Shell, require_program, require_test_data
from helpers import ffmpeg, tsv, wav, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

from benchmarks import tasks
from speakertools.diarization.naming import name_voices
from speakertools.diarization.subsegments import excerpts, subsegments_of
from speakertools.diarization.voices import Voice
from speakertools.diarization.windows import join_turns
from speakertools.identify import Speakers, cluster, diarize, find, talk_times, verify
from speakertools.io.data.turns import Turn, read_labels
from speakertools.models.linkage import average_linkage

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
@pytest.mark.parametrize(("bleed_db", "gain_db"), [(-10, 0), (-12, -12), (-20, 0), (-30, 6)])
def test_a_call_is_one_run_whatever_bleeds_across(talk, sh, encoder, bleed_db, gain_db):
    sides = np.column_stack([voice_of(talk, number, 24) for number in (0, 1)])
    sides *= (np.arange(len(sides)) // 96000 % 2)[:, None] == [0, 1]
    bleed, gain = 10 ** (bleed_db / 20), 10 ** (gain_db / 20)
    wav("call.wav", (sides / sides.std(axis=0) / 40) @ [[1, bleed], [bleed, 1]] * [1, gain])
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


def in_turns(talk, script):
    """Each (voice, seconds) in turn, at one level, with short pauses."""
    used, parts = [0.5] * 3, []
    for who, seconds in script:
        voice = voice_of(talk, who, 40)
        parts += [voice[round(16000 * used[who]) :][: round(16000 * seconds)] / voice.std() / 30, np.zeros(4800)]
        used[who] += seconds
    return np.concatenate(parts) + np.random.default_rng(0).normal(0, 1e-4, sum(map(len, parts)))


@pytest.mark.parametrize("encoder", ENCODERS)
def test_short_telephone_calls_have_two_speakers(talk, sh, encoder):
    write("count.awk", "{ if (!seen[$2, $8]++) counts[$2]++ } END { for (call in counts) print counts[call] }")
    counts = sh(f"""
        sid-data converse --sizes=1 --seconds=40 --calls=2 {talk}/voices talks
        sid-diarize --encoder={encoder} talks/call*.wav | tee found.rttm | awk -f count.awk
    """)
    assert counts.stdout.split() == ["2", "2"]
    assert rates(sh("cat talks/call*.rttm | sid-eval --collar=0.25 - found.rttm"))["confusion"] < 10


def test_a_brief_guest_and_a_quiet_one_are_found(talk):
    assert len(talk_times(diarize((in_turns(talk, [(0, 6), (1, 6), (2, 1.8), (0, 6), (1, 6)]), 16000)))) == 3
    samples = in_turns(talk, [(0, 6), (1, 6), (0, 6)])
    samples[100_800:196_800] /= 10
    assert sorted(talk_times(diarize((samples, 16000))).values()) == pytest.approx([6, 12], rel=0.25)


def test_exclusive_turns_cover_the_same_time_once(talk, sh):
    both, one = (diarize(talk / "talks/talk0-3.wav", exclusive=each) for each in (False, True))
    assert any(first.end > second.start for first, second in pairwise(both))
    assert all(first.end <= second.start for first, second in pairwise(one))
    covered = talk_times(Turn("any", turn.start, turn.end) for turn in both)["any"]
    assert sum(talk_times(one).values()) == pytest.approx(covered)
    assert len(sh(f"sid-diarize --exclusive {talk}/talks").stdout.splitlines()) == len(one)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_second_voice_in_an_enrolment_gets_no_name(talk, sh, encoder):
    wav("mostly/Ann/a.wav", in_turns(talk, [(0, 14), (1, 3), (0, 14)]))
    wav("half/Ann/a.wav", in_turns(talk, [(0, 10), (1, 10)]))
    assert "mostly/Ann/a.wav: several people" in sh(f"sid-enroll --encoder={encoder} mostly ann.h5").stderr
    answers = [Speakers.open("ann.h5").identify((voice_of(talk, who, 40)[-160_000:], 16000)) for who in (0, 1)]
    assert [answer.speaker for answer in answers] == ["Ann", "unknown"]
    sh.fails(f"sid-enroll --encoder={encoder} half half.h5", "half/Ann/a.wav", "--labels")
    sh(f"sid-enroll --encoder={encoder} --one-voice half half.h5; sid-enroll half half.h5")


@pytest.mark.parametrize("encoder", ENCODERS)
def test_commands_for_one_voice_point_a_conversation_to_diarization(talk, sh, encoder):
    wav("two.wav", in_turns(talk, [(0, 5), (1, 5)] * 3))
    wav("one.wav", voice_of(talk, 0, 40))
    for command in f"sid-identify {talk}/{encoder}.h5", "sid-verify", "sid-cluster":
        (warning,) = re.findall(".*sid-diarize", sh(f"{command} --encoder={encoder} one.wav two.wav").stderr)
        assert "two.wav: several people" in warning


def test_a_terminal_gets_text_and_a_pipe_rttm_and_the_networks_are_offered_once(talk, sh):
    ours, theirs = pty.openpty()
    for name in "ab":
        wav(f"{name}.wav", in_turns(talk, [(0, 5), (1, 5)] * 2))
    assert sh.start("sid-diarize a.wav", stdout=theirs).wait() == 0
    shown = os.read(ours, 4096).decode()
    assert re.match(r"a.wav: 2 speakers\s+0:00.\d to 0:0\d.\d  speaker-1\s.*Talk time: speaker-", shown, re.DOTALL)
    piped = sh("SID_MODELS=nowhere sid-diarize a.wav b.wav")
    assert piped.stdout.startswith("SPEAKER a 1 ")
    assert piped.stderr.count("sid-model get") == 1
    assert "sid-model" not in sh("sid-diarize a.wav; SID_MODELS=nowhere sid-diarize --encoder=builtin a.wav").stderr


def test_each_voices_embedding_is_written_and_scores_as_its_speaker(talk, sh):
    wav("a talk.wav", in_turns(talk, [(1, 5), (0, 5)] * 2))
    sh("sid-diarize --write-embeddings=ark:voices.ark --write-quality=ark:quality.ark 'a talk.wav'")
    voices, speakers = dict(kaldiio.load_ark("voices.ark")), Speakers.open(talk / "campplus.h5")
    assert list(voices) == list(dict(kaldiio.load_ark("quality.ark"))) == ["a_talk-speaker-1", "a_talk-speaker-2"]
    people = np.array([speakers.embed(file) for file in sorted(talk.glob("people/*/*"))])
    assert (np.array(list(voices.values())) @ people.T).argmax(axis=1).tolist() == [1, 0]
    sh.fails("sid-diarize --write-embeddings=ark:- 'a talk.wav'", "standard output")
    sh.fails(f"sid-diarize --speakers={talk}/builtin.h5 --background=x.h5 'a talk.wav'", "sid-enroll")


def test_the_segmentation_network_in_8_bits_finds_the_float_ones_speech(talk, sh):
    sh(f"sid-diarize {talk}/talks >fast.rttm; sid-diarize --precision=float {talk}/talks >float.rttm")
    assert rates(sh("sid-eval --collar=0.25 float.rttm fast.rttm"))["der"] < 3
    assert "kind prepared segmentation network" in sh('for file in "$SID_CACHE"/*.h5; do sid-info "$file"; done').stdout


def test_the_recipe_scores_simulated_conversations_and_a_users_folder(talk, sh):
    sh(f"sid-recipe diarization work; work/run.sh --data {talk}/talks")
    row, _, _ = tsv("work/exp/own/results/diarization.tsv")  # CAM++ runs with and without the segmentation network
    direct = rates(
        sh(f"sid-diarize --encoder=builtin {talk}/talks | tee found | sid-eval --collar=0.25 {talk}/talks/*.rttm -")
    )
    is_right = len(talk_times(read_labels("found")["talk0-3"])) == 3
    assert (float(row["der"]), row["right_counts"]) == (pytest.approx(direct["der"], abs=0.06), str(int(is_right)))
    write("real.rttm", "".join(f"SPEAKER a 1 {50 + 3 * at} 3.5 <NA> <NA> {at % 2} <NA> <NA>\n" for at in range(9)))
    sh("SID_MODELS=nowhere work/run.sh --sizes 2,1 --seconds 20 --calls 2 --turns real.rttm")
    kinds = {row["kind"]: row["recordings"] for row in tsv("work/exp/synthetic/results/diarization-kinds.tsv")}
    assert kinds == {"simulated turns": "2", "telephone calls": "2", "real turns": "1"}
    (filled,) = read_labels("work/exp/synthetic/conversations/audio/pattern0-2.rttm").values()
    assert [(turn.start, turn.end) for turn in filled] == [(3 * at, min(20, 3 * at + 3.5)) for at in range(7)]
    assert "simulated conversations of synthetic" in Path("work/exp/synthetic/results/report.html").read_text()
    sh.fails(f"sid-data prepare-diarization {talk}/voices data", "no RTTM file has turns")
