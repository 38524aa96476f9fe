"""Ordinary audio, with every trap of soundfile."""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import require_program
from helpers import babble, load, wav, write
from scipy.signal import resample_poly

from speakertools.errors import InputError
from speakertools.io.audio.file import AudioFile
from speakertools.io.data.recordings import Clip

SOUND = babble(2)
LOSSLESS = [("WAV", coding) for coding in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")] + [
    (container, "PCM_16") for container in ("WAVEX", "NIST", "FLAC", "AIFF", "AU")
]
LOSSY = [("WAV", coding) for coding in ("PCM_U8", "ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610")] + [
    ("NIST", "ULAW"),
    ("OGG", "VORBIS"),
    ("OGG", "OPUS"),
    ("MP3", "MPEG_LAYER_III"),
]


def read(entry, channel="auto", rate=16000):
    return Clip(AudioFile(entry), channel).samples(rate) / 32768


@pytest.mark.parametrize(("container", "coding"), LOSSLESS + LOSSY)
def test_every_coding_is_decoded_from_a_file_and_a_pipe_and_refused_when_cut(sh, container, coding):
    wav("a.snd", SOUND, format=container, subtype=coding)
    for entry in ("a.snd", "cat a.snd |"):
        found = read(entry)[: len(SOUND)]
        if (container, coding) in LOSSLESS:
            np.testing.assert_array_equal(found, SOUND)
        else:
            assert np.corrcoef(found, SOUND)[0, 1] > 0.75
            assert found.std() == pytest.approx(SOUND.std(), rel=0.2)
    data = Path("a.snd").read_bytes()
    write("cut.snd", data[: len(data) * 3 // 4])
    for entry in ("cut.snd", "cat cut.snd |"):
        with pytest.raises(InputError, match=r"cut\.snd.*truncated"):
            read(entry)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_streamed_wav_is_read_to_its_end(sh, size):
    wav("a.wav", SOUND)
    data = Path("a.wav").read_bytes()
    write("a.wav", data[:4] + size.to_bytes(4, "little") + data[8:40] + size.to_bytes(4, "little") + data[44:])
    np.testing.assert_array_equal(read("a.wav"), SOUND)
    np.testing.assert_array_equal(read("cat a.wav |"), SOUND)


@pytest.mark.parametrize(
    "command",
    [
        "sox a.wav -t raw - | sox -V1 -t raw -r 16000 -e signed -b 16 - -t wav -",
        "ffmpeg -v error -i a.wav -f wav -",
        "ffmpeg -v error -i a.wav -f flac -",
    ],
)
def test_pipes_from_sox_and_ffmpeg(sh, command):
    require_program(command.split()[0], command.split()[0])
    wav("a.wav", SOUND)
    np.testing.assert_array_equal(read(f"{command} |"), SOUND)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_compressed_audio_has_no_seams_between_blocks(sh, name):
    wav(name, babble(20))
    np.testing.assert_allclose(read(name), soundfile.read(name)[0], atol=1e-6)


def test_formats_that_need_a_pipe_say_which(sh):
    header = b"NIST_1A\n   1024\nchannel_count -i 1\nsample_rate -i 8000\nsample_n_bytes -i 2\n"
    write("a.sph", (header + b"sample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n").ljust(2000))
    write("a.m4a", b"\0\0\0\x20ftypM4A " + bytes(100))
    with pytest.raises(InputError, match="sph2pipe"):
        read("a.sph")
    with pytest.raises(InputError, match="ffmpeg"):
        read("a.m4a")


def test_higher_rates_are_resampled_and_lower_ones_refused(sh):
    wav("16.wav", SOUND)
    wav("48.WAV", resample_poly(SOUND, 3, 1), 48000, format="WAV")
    wav("8.wav", resample_poly(SOUND, 1, 2), 8000)
    write("wav.scp", "a 16.wav\nb 48.WAV\n")
    sh("sid-feats --high-freq=7000 scp:wav.scp ark:out.ark")
    assert np.abs(np.subtract(*load("out.ark").values())).mean() < 0.1
    write("wav.scp", "a 16.wav\nphone 8.wav\n")
    sh.fails("sid-feats scp:wav.scp ark:mixed.ark", "key phone", "8000 Hz", "--sample-frequency=8000")
    sh("sid-feats --sample-frequency=8000 scp:wav.scp ark:mixed.ark")
    assert [len(matrix) for matrix in load("mixed.ark").values()] == [198, 198]


def test_stereo_is_read_only_where_it_is_one_sound(sh):
    other = babble(2, seed=1)
    for name, channels in {"same": (SOUND, SOUND / 2), "dead": (0 * SOUND, SOUND), "two": (SOUND, other)}.items():
        wav(f"{name}.wav", np.column_stack(channels))
    np.testing.assert_array_equal(read("same.wav"), SOUND)
    np.testing.assert_array_equal(read("dead.wav"), SOUND)
    np.testing.assert_array_equal(read("two.wav", 1), other)
    np.testing.assert_array_equal(read("two.wav", "mix"), (SOUND + other) / 2)
    write("wav.scp", "call two.wav\n")
    for front_end in ("kaldi", "psf"):
        sh.fails(f"sid-feats --front-end={front_end} scp:wav.scp ark:out", "key call", "different people", "--channel")
    sh.fails("sid-feats --channel=2 scp:wav.scp ark:out", "no channel 2")


def test_segments_may_end_at_minus_one_overshoot_slightly_and_name_a_channel(sh):
    wav("a.wav", np.column_stack([babble(2, seed=1), SOUND]))
    wav("tail.wav", SOUND[16000:])
    write("wav.scp", "call a.wav\ntail tail.wav\n")
    write("segments", "open call 1 -1 1\nrounded call 1.0 2.01 1\nwhole tail 0 1\n")
    sh("sid-feats --segments=segments scp:wav.scp ark:out.ark")
    found = load("out.ark")
    assert np.array_equal(found["open"], found["whole"])
    assert np.array_equal(found["rounded"], found["whole"])
    for line, phrase in [
        ("tail 0 9", "outside"),
        ("tail 5 -1", "outside"),
        ("tail 1 0.5", "no span"),
        ("gone 0 1", "gone"),
    ]:
        write("segments", f"u {line}\n")
        sh.fails("sid-feats --segments=segments scp:wav.scp ark:other", "key u", phrase)


def test_a_float_file_with_nan_is_refused(sh):
    wav("a.wav", np.append(SOUND, np.nan), subtype="FLOAT")
    with pytest.raises(InputError, match="NaN"):
        read("a.wav")


@pytest.mark.parametrize(("front_end", "minutes"), [("kaldi", 60), ("psf", 10)])
def test_long_recordings_need_little_memory(sh, front_end, minutes):
    with soundfile.SoundFile("long.wav", "w", 16000, 1) as file:
        for _ in range(30 * minutes):
            file.write(SOUND)
    write("wav.scp", "a long.wav\n")
    write("peak.py", "import os, subprocess, sys\nprint(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)")
    peak = int(sh(f"python peak.py sid-feats --front-end={front_end} scp:wav.scp ark:out.ark; rm long.wav").stdout)
    assert abs(len(load("out.ark")["a"]) - 6000 * minutes) <= 2
    assert peak / (1e6 if os.uname().sysname == "Darwin" else 1e3) < 200
