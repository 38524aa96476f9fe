"""Compressed audio and video, against the ffmpeg program: read to the end if whole, and an error if not."""

import gc
import os
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from conftest import require_program
from helpers import babble, ffmpeg, load, wav, write
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate

from speakertools.errors import InputError
from speakertools.io.audio.decoding import Decoding
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.window import Window
from speakertools.io.data.recordings import Clip, Segment, cut_clip

VIDEO = "-f lavfi -i testsrc=s=32x32:r=5 -shortest -c:v mpeg4 -g 10"
ANY_RATE, DVD_RATES = (8000, 16000, 22050, 44100, 48000), (32000, 48000)
# Each kind's muxer, options and rates.
KINDS = {
    "a.mp3": ("mp3", "-q:a 5", ANY_RATE),
    "cbr.mp3": ("mp3", "-b:a 64k -write_id3v1 1 -metadata title=x", ANY_RATE),
    "a.mp2": ("mp2", "-b:a 96k", DVD_RATES),
    "a.aac": ("adts", "-c:a aac", ANY_RATE),
    "a.m4a": ("ipod", "-c:a aac", ANY_RATE),
    "fast.m4a": ("ipod", "-c:a aac -movflags faststart", ANY_RATE),
    "fragments.mp4": ("mp4", "-c:a aac -movflags empty_moov -frag_duration 500000", ANY_RATE),
    "alac.m4a": ("ipod", "-c:a alac", ANY_RATE),
    "alac.caf": ("caf", "-c:a alac", ANY_RATE),
    "a.ogg": ("ogg", "-c:a libvorbis", ANY_RATE),
    "a.opus": ("ogg", "-c:a libopus", (8000, 16000, 48000)),
    "a.spx": ("ogg", "-c:a libspeex", (8000, 16000)),
    "a.oga": ("ogg", "-c:a flac", ANY_RATE),
    "a.flac": ("flac", "", ANY_RATE),
    "a.webm": ("webm", "-c:a libopus", (16000, 48000)),
    "vorbis.webm": ("webm", "-c:a libvorbis", ANY_RATE),
    "pcm.mka": ("matroska", "-c:a pcm_s24le", ANY_RATE),
    "a.wma": ("asf", "-c:a wmav2", (16000, 44100)),
    "a.ac3": ("ac3", "", DVD_RATES),
    "a.eac3": ("eac3", "", DVD_RATES),
    "a.wv": ("wv", "", ANY_RATE),
    "a.flv": ("flv", "-c:a aac", ANY_RATE),
    "a.ts": ("mpegts", "-c:a aac", ANY_RATE),
    "a.nut": ("nut", "-c:a libvorbis", ANY_RATE),
    "a.voc": ("voc", "-c:a pcm_s16le", ANY_RATE),
    "a.swf": ("swf", "-c:a libmp3lame", (22050, 44100)),
    "a.thd": ("truehd", "-strict -2", (48000,)),
    "a.rm": ("rm", "-c:a ac3", DVD_RATES),
    "a.wav": ("wav", "-c:a pcm_f32le", ANY_RATE),
    "mp3.wav": ("wav", "-c:a libmp3lame", ANY_RATE),
    "adpcm.wav": ("wav", "-c:a adpcm_ms", ANY_RATE),
    "a.rf64": ("wav", "-rf64 always", ANY_RATE),
    "a.w64": ("w64", "", ANY_RATE),
    "a.aiff": ("aiff", "", ANY_RATE),
    "video.mp4": ("mp4", f"{VIDEO} -c:a aac", ANY_RATE),
    "video.mov": ("mov", f"{VIDEO} -c:a pcm_s16be -movflags faststart", ANY_RATE),
    "video.mkv": ("matroska", f"{VIDEO} -c:a aac", ANY_RATE),
    "video.avi": ("avi", f"{VIDEO} -c:a libmp3lame", ANY_RATE),
}
NEED_TO_SEEK = ("a.m4a", "fast.m4a", "alac.m4a", "alac.caf", "video.mp4", "video.mov")
UNCHECKED = ("a.nut", "a.voc", "a.swf", "a.thd", "a.rm")  # they are decoded, but not searched for damage
CHECKED = [name for name in KINDS if name not in UNCHECKED]
JOINABLE = ("a.mp3", "cbr.mp3", "a.ogg", "a.opus", "a.flac", "a.webm", "a.m4a", "a.wav")


@pytest.fixture(autouse=True)
def needs_ffmpeg():
    require_program("ffmpeg", "ffmpeg")


def encode(name, source="source.wav", rate=None, channels=1, piped=False, target=None):
    muxer, options, rates = KINDS[name]
    target, channels = target or name, 2 if muxer == "truehd" else channels
    ffmpeg(f"-i {source} {options} -ar {rate or rates[-1]} -ac {channels} -f {muxer} {'- >' * piped}{target}")
    return Path(target).read_bytes()


def read(entry, channel="mix"):
    return Clip(AudioFile(entry), channel).samples(16000) / 32768


def seconds_by_ffmpeg(name):
    return len(ffmpeg(f"-i {name} -vn -ar 8000 -ac 1 -f s16le -")) / 16000


@pytest.mark.parametrize("name", KINDS)
@settings(max_examples=4)
@given(data=st.data())
def test_any_file_is_as_long_as_ffmpeg_says_and_no_cut_copy_passes_for_whole(sh, name, data):
    wav("source.wav", babble(data.draw(st.floats(3, 7))))
    ways = ["file", "remuxed", "cut by ffmpeg"] + ["piped"] * (name not in NEED_TO_SEEK)
    way, rate = data.draw(st.sampled_from(ways)), data.draw(st.sampled_from(KINDS[name][2]))
    encode(name, rate=rate, channels=data.draw(st.integers(1, 2)), piped=way == "piped", target="made")
    if way == "cut by ffmpeg":
        ffmpeg(f"-ss {data.draw(st.floats(0.1, 1)):.2f} -i made -t 1.9 -c copy -f {KINDS[name][0]} cut; mv cut made")
    elif way == "remuxed" and name not in ("a.spx", "a.wv", "video.avi"):
        ffmpeg("-i made -c copy -f matroska remuxed; mv remuxed made")
    expected = seconds_by_ffmpeg("source.wav" if way == "piped" else "made")
    whole = read("made")
    assert len(whole) / 16000 == pytest.approx(expected, abs=0.3 if way == "piped" else 0.1)
    assert len(read("cat made |")) == len(whole)
    assert Clip(AudioFile("made")).seconds == pytest.approx(len(whole) / 16000, abs=0.005)

    content = Path("made").read_bytes()
    write("short", content[: int(len(content) * data.draw(st.floats(0.3, 0.9))) | 1])
    try:
        rest = read("short")
    except InputError as error:
        assert str(error).startswith("short: ")
    else:
        # A file without a length can end anywhere. Any other may only have lost what follows its sound.
        has_no_length = way == "piped" or name in ("a.mp2", "a.aac", "a.ac3", "a.eac3", "a.ts")
        assert has_no_length or name in UNCHECKED or len(rest) == len(whole)


@pytest.mark.parametrize("name", CHECKED)
def test_a_copy_of_three_quarters_is_an_error(sh, caplog, name):
    wav("source.wav", babble(5))
    content = encode(name)
    write("short", content[: len(content) * 3 // 4 + 1])
    if name == "a.mp2":  # it declares no length, and captures of a stream end just so
        assert len(read("short")) > 3 * 16000
        assert "may have been cut short" in caplog.text
        return
    for whole_or_part in (read, lambda entry: cut_clip(AudioFile(entry), Segment("a", 1, 2))):
        with pytest.raises(InputError, match=r"short: .*truncated"):
            whole_or_part("short")


# Samples that are stored as they are can have any value, so a hole among them is silence or noise of the same length.
PLAIN_SAMPLES = ("a.wav", "adpcm.wav", "a.rf64", "a.w64", "a.aiff", "video.mov")


@pytest.mark.parametrize("name", [name for name in CHECKED if name not in PLAIN_SAMPLES])
def test_a_hole_in_the_middle_is_an_error(sh, name):
    wav("source.wav", babble(10))
    content = encode(name)
    start, size = len(content) // 2, len(content) // 10
    for filling in (bytes(size), np.random.default_rng(0).bytes(size)):
        write("holed", content[:start] + filling + content[start + size :])
        with pytest.raises(InputError, match=r"holed: .*(damaged|truncated)"):
            read("holed")


@pytest.mark.parametrize("name", ["a.nut", "a.wma"])
def test_a_pause_of_the_recorder_is_no_hole(sh, caplog, name):
    wav("source.wav", babble(8))
    ffmpeg(f"-i source.wav -af \"asetpts='PTS+gte(T,4)*3/TB'\" {KINDS[name][1]} -f {KINDS[name][0]} paused")
    assert len(read("paused")) / 16000 == pytest.approx(8 + 3, abs=0.2)
    assert "a moment" not in caplog.text


@pytest.mark.parametrize("name", ["a.wma", "video.avi"])
def test_a_file_joined_to_itself_is_twice_as_long(sh, name):
    wav("source.wav", babble(4))
    write("joined", encode(name) * 2)
    assert len(read("joined")) == pytest.approx(2 * len(read(name)), abs=3000)


def test_vbr_without_a_xing_tag_is_not_cut_at_its_estimated_length(sh):
    wav("source.wav", np.concatenate([babble(1), babble(9) / 1000]))
    encode("a.mp3", piped=True)
    assert len(read("a.mp3")) / 16000 == pytest.approx(10, abs=0.1)


def test_streams_that_were_entered_late_or_have_no_end_mark_are_read(sh, caplog):
    wav("source.wav", babble(6))
    write("late.mp3", encode("cbr.mp3", piped=True)[8001:])
    assert len(read("late.mp3")) / 16000 == pytest.approx(5, abs=0.15)
    content = encode("a.opus")
    write("live.opus", content[: content.rindex(b"OggS")])
    assert len(read("live.opus")) / 16000 == pytest.approx(seconds_by_ffmpeg("live.opus"), abs=0.02)
    assert "live.opus: it has no end mark" in caplog.text


@pytest.mark.parametrize(
    ("first", "second"), [*zip(JOINABLE, JOINABLE, strict=True), ("a.ogg", "a.opus"), ("a.flac", "a.mp3")]
)
def test_joined_files_give_both_parts_even_in_other_rates_and_layouts(sh, first, second):
    sounds = babble(2), babble(3, seed=1)
    wav("1.wav", sounds[0])
    wav("2.wav", sounds[1])
    write("joined", encode(first, "1.wav", 16000) + encode(second, "2.wav", 48000, channels=2))
    found = read("joined", "auto")
    assert len(found) / 16000 == pytest.approx(5, abs=0.1)
    for sound in sounds:
        assert correlate(found, sound).max() > 0.55 * sound @ sound  # ffmpeg makes stereo 3 dB quieter
    late = cut_clip(AudioFile("joined"), Segment("a", 3.5, 4.5)).samples(16000) / 32768
    assert np.corrcoef(late, found[56000:72000])[0, 1] > 0.95


def test_lossless_formats_give_the_very_samples(sh):
    wav("source.wav", sound := babble(2))
    for name in ("a.flac", "a.oga", "alac.m4a", "a.wv", "pcm.mka", "video.mov"):
        encode(name, rate=16000)
        np.testing.assert_array_equal(read(name)[:30000], sound[:30000])


def test_opus_keeps_the_rate_that_was_encoded(sh):
    wav("source.wav", babble(2))
    encode("a.opus", rate=8000)
    write("wav.scp", "a a.opus\n")
    sh.fails("sid-feats scp:wav.scp ark:out", "8000 Hz")


@pytest.mark.parametrize(
    "name", ["a.mp3", "a.aac", "a.m4a", "a.ogg", "a.opus", "a.flac", "a.webm", "a.ts", "video.mkv"]
)
def test_a_segment_is_that_of_the_whole_and_decodes_little_else(sh, monkeypatch, name):
    wav("source.wav", babble(60))
    encode(name, rate=16000)
    packets, decode = [], Decoding.frames
    monkeypatch.setattr(Decoding, "frames", lambda self, packet: packets.append(1) or decode(self, packet))
    whole, total = read(name), len(packets)
    audio = AudioFile(name)
    for start in (55.3, 2.5, 30):
        packets.clear()
        found = cut_clip(audio, Segment("a", start, start + 2)).samples(16000) / 32768
        expected = whole[round(start * 16000) :][:32000]
        # AAC fills some bands with random noise, which differs with where decoding starts.
        assert np.linalg.norm(found - expected) < (0.3 if "aac" in KINDS[name][1] else 0.01) * np.linalg.norm(expected)
        assert len(packets) < total / 10


def test_several_tracks_are_channels(sh):
    wav("1.wav", babble(3))
    wav("2.wav", babble(4, seed=1))
    ffmpeg("-i 1.wav -i 2.wav -map 0 -map 1 -c:a flac two.mka")
    ffmpeg("-i 1.wav -map 0 -map 0 -c:a:0 flac -c:a:1 libopus one.mka")
    with pytest.raises(InputError, match="2 channels differ"):
        read("two.mka", "auto")
    np.testing.assert_array_equal(read("two.mka", 1), babble(4, seed=1))
    np.testing.assert_array_equal(read("one.mka", "auto")[:48000], babble(3))


def test_files_without_sound_are_named(sh):
    ffmpeg("-f lavfi -i testsrc=s=32x32:d=1 -c:v mpeg4 mute.mp4")
    write("page.mp3", "<html>Not found</html>" * 100)
    write("empty.wav", "")
    for name, message in [("mute.mp4", "no sound track"), ("page.mp3", "not readable"), ("empty.wav", "is empty")]:
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            read(name)


def test_a_playlist_opens_no_other_file_and_no_connection(sh):
    wav("source.wav", babble(2))
    encode("a.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        port = server.getsockname()[1]
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
        lists = [hls.format(place) for place in ("a.ts", Path("a.ts").absolute(), f"http://127.0.0.1:{port}/a.ts")]
        for text in [*lists, "ffconcat version 1.0\nfile source.wav\n"]:
            for name in ("list.m3u8", "list.mp3", "list.avi"):
                write(name, text)
                with pytest.raises(InputError, match="not readable as audio"):
                    read(name)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert seconds_by_ffmpeg("list.m3u8") == 2  # so ffmpeg itself would have followed it
    os.rename("a.ts", "concat:source.wav")
    assert len(read(Path("concat:source.wav"))) != 32000


def test_ctrl_c_within_ffmpeg_is_not_taken_for_the_end_of_the_file(sh, monkeypatch):
    wav("source.wav", babble(20))
    encode("a.flac")
    audio, read_bytes = AudioFile("a.flac"), Window.read
    monkeypatch.setattr(Window, "read", lambda *arguments: signal.raise_signal(signal.SIGINT) or read_bytes(*arguments))
    with pytest.raises(KeyboardInterrupt):
        Clip(audio).samples(16000)


@pytest.mark.parametrize("name", ["a.opus", "a.mp3", "a.m4a", "a.flac"])
def test_a_file_that_was_read_leaves_nothing_for_the_garbage_collector(sh, name):
    wav("source.wav", babble(6))
    encode(name)
    read(name)
    gc.collect()
    gc.disable()
    try:
        read(name)
        cut_clip(AudioFile(name), Segment("a", 4, 5)).samples(16000)
        assert not gc.collect()
    finally:
        gc.enable()


def test_an_hour_of_m4a_needs_little_memory(sh):
    wav("source.wav", babble(30))
    encode("a.m4a", rate=16000)
    ffmpeg("-stream_loop 119 -i a.m4a -c copy long.m4a")
    write("wav.scp", "a long.m4a\n")
    assert sh.peak_megabytes("sid-feats scp:wav.scp ark:out.ark") < 200
    assert len(load("out.ark")["a"]) / 100 == pytest.approx(3600, rel=0.005)
