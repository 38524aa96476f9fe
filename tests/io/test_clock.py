"""Times follow the clock that a player shows, and a file's default sound track is the one that is heard."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import require_program
from helpers import babble, ffmpeg, load, wav, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from speakertools.io.audio.array import ArrayDecoder
from speakertools.io.audio.clock import Jump, OnClock, Stamped, with_jumps
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.live import live_blocks
from speakertools.io.data.recordings import Clip, Segment, cut_clip

SOUND = babble(16)
PICTURE = "-f lavfi -i color=s=32x32:r=25:d=30"
# The sound starts at 5 s, and 4 s are missing once 8 s of it have played.
LATE_WITH_A_GAP = "-itsoffset 5 -i talk.wav -af \"asetpts='PTS+gte(T,13)*4/TB'\""
VIDEOS = {
    "aac.mp4": "-c:v mpeg4 -c:a aac",
    "alac.mp4": "-c:v mpeg4 -c:a alac",
    "opus.mp4": "-c:v mpeg4 -c:a libopus",
    "opus.mkv": "-c:v mpeg4 -c:a libopus",
    "vorbis.mkv": "-c:v mpeg4 -c:a libvorbis",
    "pcm.mkv": "-c:v mpeg4 -c:a pcm_s16le",
    "offset.mkv": "-c:v mpeg4 -c:a flac -output_ts_offset 1000",
    "aac.ts": "-c:v mpeg2video -c:a aac -ar 44100",
    "mp2.mpg": "-c:v mpeg2video -c:a mp2",
    "aac.flv": "-c:v flv1 -c:a aac",
    "mp3.avi": "-c:v mpeg4 -c:a libmp3lame",
    "wma.wmv": "-c:v wmv2 -c:a wmav2",
    "opus.ogv": "-c:v libtheora -c:a libopus",
}


@pytest.fixture(autouse=True)
def talk(sh):
    require_program("ffmpeg", "ffmpeg")
    wav("talk.wav", SOUND)


def read(name, channel="auto"):
    return Clip(AudioFile(name), channel).samples(16000) / 32768


def read_live(name):
    return np.concatenate(list(live_blocks(io.BytesIO(Path(name).read_bytes()), "auto", 16000))) / 32768


def time_of(second, samples):
    """When that second of SOUND is heard."""
    return correlate(samples, SOUND[second * 16000 :][:16000], "valid").argmax() / 16000


@pytest.mark.parametrize("name", VIDEOS)
def test_a_late_start_and_a_gap_are_silence_in_the_whole_and_in_segments(name):
    ffmpeg(f"{PICTURE} {LATE_WITH_A_GAP} {VIDEOS[name]} {name}")
    whole = read(name)
    assert [time_of(second, whole) for second in (1, 12)] == pytest.approx([6, 21], abs=0.04)
    assert not whole[8000 : 4 * 16000].any()
    assert Clip(AudioFile(name)).seconds == pytest.approx(len(whole) / 16000, abs=0.005)
    for start, end, second in ((3, 8, 1), (15, 23, 12), (20, 24, 12), (10, 16, 6)):
        part = cut_clip(AudioFile(name), Segment("a", start, end)).samples(16000)
        assert len(part) == pytest.approx((end - start) * 16000, abs=1)
        assert start + time_of(second, part) == pytest.approx(time_of(second, whole), abs=0.005)
    stored = np.concatenate(list(Clip(AudioFile(name)).gapless_blocks(16000)))
    assert len(stored) / 16000 == pytest.approx(16, abs=0.15)


@pytest.mark.parametrize("name", VIDEOS)
def test_a_codecs_start_up_delay_is_no_late_start(name):
    ffmpeg(f"{PICTURE} -i talk.wav {VIDEOS[name]} {name}")
    np.testing.assert_array_equal(read(name) * 32768, np.concatenate(list(Clip(AudioFile(name)).gapless_blocks(16000))))


def test_a_long_start_up_delay_at_a_low_rate_is_none_either():
    ffmpeg("-i talk.wav -ar 8000 low.wma")
    assert len(read("low.wma")) == sum(map(len, Clip(AudioFile("low.wma")).gapless_blocks(16000)))


def test_large_packets_in_avi_are_no_gaps():
    wav("noise.wav", np.random.default_rng(0).uniform(-0.5, 0.5, 160_000))
    ffmpeg(f"{PICTURE} -i noise.wav -c:v mpeg4 -c:a aac -b:a 96k noise.avi")
    assert [len(each("noise.avi")) / 16000 for each in (read, read_live)] == pytest.approx([10, 10], abs=0.15)


@pytest.mark.parametrize("name", ["opus.mkv", "aac.ts", "aac.flv"])
def test_live_audio_follows_the_clock(name):
    ffmpeg(f"{PICTURE} {LATE_WITH_A_GAP} {VIDEOS[name]} {name}")
    assert [time_of(second, read_live(name)) for second in (1, 12)] == pytest.approx([6, 21], abs=0.04)


@pytest.mark.parametrize("codec", ["aac", "pcm_s16le"])
@pytest.mark.parametrize("speed", [0.97, 1.03])
def test_sound_that_drifts_from_its_timestamps_is_kept_near_them(codec, speed):
    ffmpeg(f"-i talk.wav -c:a {codec} even.mkv; ffmpeg -v error -itsscale {speed} -i even.mkv -c copy drift.mkv")
    expected = time_of(14, read("even.mkv")) * speed
    part = cut_clip(AudioFile("drift.mkv"), Segment("a", 12, -1)).samples(16000)
    found = [time_of(14, read("drift.mkv")), 12 + time_of(14, part), time_of(14, read_live("drift.mkv"))]
    assert found == pytest.approx([expected] * 3, abs=0.13)


def test_timestamps_that_start_again_lose_no_sound():
    ffmpeg("-i talk.wav -c:a aac part.ts; cat part.ts part.ts >joined.ts")
    assert len(read("joined.ts")) == 2 * len(read("part.ts"))


def test_tracks_that_start_at_different_times_stay_in_step():
    ffmpeg("-i talk.wav -itsoffset 3 -i talk.wav -map 0 -map 1 -c:a flac two.mka")
    assert [time_of(1, read("two.mka", channel)) for channel in (0, 1)] == [1, 4]


def test_a_false_timestamp_costs_neither_memory_nor_time(sh):
    ffmpeg("-i talk.wav -af \"asetpts='PTS+gte(T,8)*1e6/TB'\" -c:a libopus false.mkv")
    assert time_of(12, read("false.mkv")) == time_of(12, read_live("false.mkv")) == pytest.approx(12, abs=0.01)
    assert "taken as false" in sh("sid-wav false.mkv >/dev/null").stderr
    assert sh.peak_megabytes("sid-diarize --html=page.html false.mkv") < 400


def jumps_of(offsets):
    """Of packets of 0.02 s whose timestamps are off by these seconds."""
    packets = (Stamped(number, 0.02, 0.02 * number + offset) for number, offset in enumerate(offsets))
    jumps, items = zip(*with_jumps(packets, 6, lambda _: None), strict=True)
    assert list(items) == list(range(len(offsets)))
    return [(round(jump.position, 2), round(jump.seconds, 2)) for jump in jumps if jump]


def test_only_a_lasting_change_moves_the_clock():
    assert jumps_of([0] * 100 + [500] * 50 + [0] * 400) == []
    assert jumps_of([*np.random.default_rng(0).uniform(-0.3, 0.3, 1000), 0]) == []
    assert jumps_of([2] * 10 + [5] * 10 + [4.7] * 400) == [(0, 2), (0.2, 2.7)]
    assert sum(seconds for _, seconds in jumps_of([-0.02 * number for number in range(5000)])) > -6.1  # all alike


@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(-30, 50)), max_size=6), st.integers(0, 500), st.integers(1, 500)
)
def test_any_span_on_the_clock_is_that_of_a_literal_splice(steps, start, length):
    samples, rate = np.arange(1, 401, dtype=np.int16), 1000
    expected, jumps, position = [], [], 0
    for kept, frames in steps:
        if position + kept + max(0, -frames) < len(samples):
            expected += [*samples[position : position + kept], *[0] * frames]
            jumps.append(Jump((position + kept) / rate, frames / rate))
            position += kept + max(0, -frames)
    expected += list(samples[position:])
    played = OnClock(ArrayDecoder(samples, rate), lambda: jumps)
    assert played.frames == len(expected)
    assert [value for block in played.blocks(start, start + length) for value in block[:, 0]] == expected[start:][
        :length
    ]


def test_commands_that_write_times_agree_with_the_same_sound_as_wav(sh, voices):
    speech = np.concatenate(voices[0][:5])[: 16 * 16000]
    wav("talk.wav", speech)
    ffmpeg(f"{PICTURE} {LATE_WITH_A_GAP} {VIDEOS['pcm.mkv']} talk.mkv; mkdir plain")
    sh("sid-wav talk.mkv >plain/talk.wav")
    assert soundfile.info("plain/talk.wav").duration == pytest.approx(25, abs=0.01)
    for command in ("sid-diarize {}", "echo a {} | sid-vad scp:- -"):
        assert sh(command.format("talk.mkv")).stdout == sh(command.format("plain/talk.wav")).stdout
    sh("printf 'a talk.mkv\\nb plain/talk.wav\\n' | sid-feats scp:- ark:feats")
    np.testing.assert_allclose(*load("feats").values(), atol=1e-3)
    assert json.loads(sh("sid-diarize --format=jsonl talk.mkv").stdout.splitlines()[0])["start"] > 4.8
    sh("mkdir -p people/Ann; cp talk.wav people/Ann; sid-enroll people new.h5; cp talk.mkv people/Ann")
    assert "0 new recordings, 2 already known" in sh("sid-enroll people new.h5").stderr
    assert float(sh("sid-identify --window=3 new.h5 talk.mkv").stdout.split()[3]) > 4.8


@pytest.mark.parametrize(
    ("name", "marks", "default", "said"),
    [
        ("a.mkv", "-metadata:s:a:0 language=eng -metadata:s:a:1 language=deu", 0, "deu (--channel=1)"),
        ("a.mp4", "-metadata:s:a:0 language=fra -metadata:s:a:1 language=eng", 1, "fra (--channel=0)"),
        ("a.mkv", "-disposition:a:1 comment", 0, "commentary (--channel=1)"),
        ("a.mkv", "-metadata:s:a:0 title='Director Commentary'", 1, "commentary (--channel=0)"),
        ("a.mkv", "-disposition:a:1 visual_impaired -metadata:s:a language=eng", 0, "eng description (--channel=1)"),
    ],
)
def test_only_the_default_track_is_heard_and_the_others_are_named(caplog, name, marks, default, said):
    sounds = [SOUND, babble(16, seed=1)]
    wav("other.wav", sounds[1])
    flags = f"-disposition:a:{default} default -disposition:a:{1 - default} 0"
    ffmpeg(f"-i talk.wav -i other.wav -map 0 -map 1 -c:a alac {flags} {marks} {name}")
    for channel in ("auto", "mix"):
        np.testing.assert_array_equal(read(name, channel), sounds[default])
    assert said in caplog.text
    np.testing.assert_array_equal(read(name, 1 - default), sounds[1 - default])
    np.testing.assert_array_equal(read_live(name), sounds[default])


def test_a_dubbing_is_no_further_speaker(sh, voices):
    first, second = (np.concatenate(takes[:3]) for takes in voices[:2])
    wav("talk.wav", first)
    wav("other.wav", np.pad(second, (len(first), 0)))
    tracks = "-i talk.wav -i other.wav -map 0 -map 1 -c:a flac -metadata:s:a:0 language=eng -metadata:s:a:1 language"
    ffmpeg(f"{tracks}=deu dubbed.mkv; ffmpeg -v error {tracks}=eng microphones.mkv")
    assert {line.split()[7] for line in sh("sid-diarize dubbed.mkv").stdout.splitlines()} == {"speaker-1"}
    assert {line.split()[2] for line in sh("sid-diarize microphones.mkv").stdout.splitlines()} == {"1", "2"}


@pytest.mark.parametrize("gains", [(1, -1), (-0.8, 1), (1, 1, -1, -1), (0, 1, -1)])
def test_an_inverted_channel_cancels_nothing(gains):
    wav("wired.wav", np.outer(SOUND, gains) + 0.01, subtype="FLOAT")
    for found in (read_live("wired.wav"), read("wired.wav", "mix")):
        assert found.std() == pytest.approx(np.abs(gains).mean() * SOUND.std(), rel=0.02)


def test_live_stereo_with_an_inverted_channel_is_named(here):
    speech = soundfile.read("clips/Dan.FLAC")[0]
    write("expected", here("sid-wav clips/Dan.FLAC | sid-identify --window=3 speakers.h5 -").stdout)
    wav("wired.wav", np.outer(speech, [1, -1]))
    found = here("cat wired.wav | sid-identify --window=3 speakers.h5 -").stdout
    assert " Dan " in found
    assert found == Path("expected").read_text()
