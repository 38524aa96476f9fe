"""Uncompressed audio, rates and segments."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import require_program
from helpers import babble, load, wav, write
from scipy.signal import resample_poly

from speakertools.errors import InputError
from speakertools.io.audio.file import AudioFile
from speakertools.io.data.recordings import Clip, Segment, cut_clip

SOUND = babble(2)
LOSSLESS = [("WAV", coding) for coding in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")] + [
    (container, "PCM_16") for container in ("WAVEX", "NIST", "FLAC", "AIFF", "AU", "RF64", "W64", "CAF")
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


def test_big_endian_wav_is_read_and_refused_when_cut(sh):
    wav("a.wav", SOUND, endian="BIG")
    np.testing.assert_array_equal(read("a.wav"), SOUND)
    write("cut.wav", Path("a.wav").read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated"):
        read("cut.wav")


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
        *(f"ffmpeg -v error -i a.wav -f {form} -" for form in ("flac", "aiff", "au", "caf", "w64", "wav -rf64 always")),
    ],
)
def test_pipes_from_sox_and_ffmpeg(sh, command):
    require_program(command.split()[0], command.split()[0])
    wav("a.wav", SOUND)
    np.testing.assert_array_equal(read(f"{command} |"), SOUND)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_compressed_audio_has_no_seams_between_blocks(sh, name):
    wav(name, babble(20))
    expected = soundfile.read(name)[0]
    np.testing.assert_allclose(read(name)[: len(expected)], expected, atol=1e-4)


def sphere(count, samples, coding="ulaw"):
    fields = f"channel_count -i 2\nsample_count -i {count}\nsample_rate -i 8000\nsample_n_bytes -i 1\n"
    return (
        f"NIST_1A\n   1024\n{fields}sample_coding -s{len(coding)} {coding}\nend_head\n".encode().ljust(1024) + samples
    )


@pytest.mark.parametrize("count", [8000, 16000])
def test_sphere_may_count_one_channel_or_both(sh, count):
    samples = np.random.default_rng(0).bytes(16000)
    write("a.sph", sphere(count, samples))
    assert len(read("a.sph", 1, 8000)) == 8000
    for size in (4000, 7000, 12000):
        write("cut.sph", sphere(count, samples[:size]))
        with pytest.raises(InputError, match="truncated"):
            read("cut.sph", 1)


def test_shorten_that_ffmpeg_cannot_decode_says_what_can(sh):
    write("a.sph", sphere(8000, bytes(1000), "ulaw,embedded-shorten-v2.00"))
    with pytest.raises(InputError, match="sph2pipe"):
        read("a.sph")


def wav_header(size, data=b""):
    fields = struct.pack(
        "<4sI8sIHHIIHH4sI", b"RIFF", (size + 36) % 2**32, b"WAVEfmt ", 16, 1, 1, 16000, 32000, 2, 16, b"data", size
    )
    return fields + data


PCM = (SOUND * 32768).astype("<i2").tobytes()


@pytest.mark.parametrize(
    ("declared", "size"),
    [
        (0x7FFFF000, 2**31 + 10**6),
        (0xFFFFFFFF, 2**32 + 10**6),
        (0, 2**32 + 10**6),
        (10**6, 2**32 + 10**6),
        (10**6, 2**33 + 10**6),
    ],
)
def test_a_wav_longer_than_its_size_field_can_say_is_read_to_its_end(sh, declared, size):
    with open("long.wav", "wb") as file:  # sparse
        file.write(wav_header(declared, PCM))
        file.seek(44 + size - len(PCM))
        file.write(PCM)
    audio = AudioFile("long.wav")
    assert audio.frames == size // 2
    np.testing.assert_array_equal(Clip(audio, start=size // 2 - len(SOUND)).samples(16000) / 32768, SOUND)
    os.remove("long.wav")


def test_samples_after_a_stale_size_are_read_and_tags_are_not(sh, caplog):
    write("crashed.wav", wav_header(1000, PCM))
    np.testing.assert_array_equal(read("crashed.wav"), SOUND)
    assert "crashed.wav: its header counts 1000 of 64000 bytes" in caplog.text
    for trailer in (b"LIST" + struct.pack("<I", 9000) + b"x" * 9000, b"TAG" + bytes(125), bytes(20_000), b"junk"):
        write("a.wav", wav_header(len(PCM), PCM) + trailer)
        np.testing.assert_array_equal(read("a.wav"), SOUND)
    write("joined.wav", 2 * wav_header(len(PCM), PCM))
    np.testing.assert_array_equal(read("joined.wav"), np.tile(SOUND, 2))


def test_segments_of_gsm_are_those_of_the_whole_in_any_order(sh):
    wav("a.wav", babble(6, 8000), 8000, subtype="GSM610")
    whole, audio = read("a.wav", rate=8000), AudioFile("a.wav")
    for start, end in [(3, 4), (0.5, 2), (1, 6)]:
        found = cut_clip(audio, Segment("a", start, end)).samples(8000) / 32768
        np.testing.assert_array_equal(found, whole[round(start * 8000) : end * 8000])


def test_sid_wav_gives_one_channel_and_nothing_after_an_error(sh):
    wav("a b.flac", np.column_stack([babble(2, seed=1), SOUND]))
    sh("sid-wav --channel=1 'a b.flac' >1.wav; cat 'a b.flac' | sid-wav --channel=1 - | cmp - 1.wav")
    np.testing.assert_array_equal(soundfile.read("1.wav")[0], SOUND)
    assert sh.fails("sid-wav 'a b.flac'", "different people").stdout == ""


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
    peak = sh.peak_megabytes(f"sid-feats --front-end={front_end} scp:wav.scp ark:out.ark")
    os.remove("long.wav")
    assert abs(len(load("out.ark")["a"]) - 6000 * minutes) <= 2
    assert peak < 200
