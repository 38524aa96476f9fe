"""One sound on several channels is read. Two people on two channels are never taken for one."""

import numpy as np
import pytest
from helpers import babble, load, wav, write
from scipy.signal import fftconvolve

from speakertools.errors import InputError
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.pcm import PcmDecoder
from speakertools.io.data.recordings import Clip, Segment, cut_clip

ANN, BO = babble(8), babble(8, seed=1)
TURN = np.arange(len(ANN)) // 32000 % 2
HISS = np.random.default_rng(2).normal(0, 0.003, len(ANN))


def in_a_room(sound, seed, delay=0):
    echoes = np.random.default_rng(seed).standard_normal(8000) * np.logspace(0, -3, 8000)
    response = np.r_[np.zeros(delay), 1, 1.5 * echoes / np.linalg.norm(echoes)]
    return fftconvolve(sound, response)[: len(sound)] / 2


def chosen(*channels):
    wav("a.wav", np.column_stack(channels), subtype="FLOAT")
    found = Clip(AudioFile("a.wav")).samples(16000) / 32768
    return next(index for index, channel in enumerate(channels) if np.allclose(found, channel, atol=1e-6))


@pytest.mark.parametrize(
    ("channels", "expected"),
    [
        ((ANN, ANN / 2), 0),
        ((ANN / 10, ANN), 1),
        ((ANN, -ANN), 0),
        ((ANN, np.roll(ANN, 20)), 0),
        ((ANN, np.roll(ANN, 480) + HISS), 0),
        ((in_a_room(ANN, 0), in_a_room(ANN, 1, delay=50)), 0),
        ((ANN, in_a_room(ANN, 1, delay=150) / 3), 0),
        ((0 * ANN, ANN), 1),
        ((0 * ANN + 0.05, ANN + 0.05), 1),
        ((HISS + 0.05, ANN + 0.05), 1),
        ((0.05 * np.sin(np.arange(len(ANN)) * np.pi / 160), ANN), 1),
        ((0 * ANN, 0 * ANN, ANN, 0 * ANN, 0 * ANN, 0 * ANN), 2),
        ((0 * ANN, 0 * ANN), 0),
    ],
)
def test_one_sound_is_read_from_the_channel_that_has_it(sh, channels, expected):
    assert chosen(*channels) == expected


@pytest.mark.parametrize(
    "channels",
    [
        (ANN, BO),
        (ANN + 0.05, BO + 0.05),
        (ANN * TURN + 0.05, BO * (1 - TURN) + 0.05),
        (ANN * TURN, BO * (1 - TURN) / 20),
        (ANN * TURN + BO * (1 - TURN) / 4, BO * (1 - TURN) + ANN * TURN / 4),
        (ANN, ANN, BO),
    ],
)
def test_two_people_are_refused(sh, channels):
    with pytest.raises(InputError, match="channels differ and may be different people"):
        chosen(*channels)


def test_a_short_remark_on_the_other_channel_is_noticed(sh):
    remark = np.zeros(90 * 16000)
    remark[40 * 16000 : 42 * 16000] = 1
    ann, bo = babble(90) * (1 - remark), babble(90, seed=1) * remark
    with pytest.raises(InputError, match="different people"):
        chosen(ann + bo / 10, bo + ann / 10)


def test_a_segment_is_judged_by_excerpts_of_the_whole(sh, monkeypatch):
    ann, turn = babble(600), np.arange(600 * 16000) // 320_000 % 2
    wav("one.wav", np.column_stack([ann, ann / 2]))
    wav("call.wav", np.column_stack([ann * turn, ann[::-1] * (1 - turn)]))
    with pytest.raises(InputError, match="different people"):
        cut_clip(AudioFile("call.wav"), Segment("a", 22, 25)).samples(16000)
    sizes, blocks = [], PcmDecoder.blocks
    monkeypatch.setattr(
        PcmDecoder, "blocks", lambda self, start, stop: sizes.append(stop - start) or blocks(self, start, stop)
    )
    np.testing.assert_array_equal(
        cut_clip(AudioFile("one.wav"), Segment("a", 22, 25)).samples(16000) / 32768, ann[352_000:400_000]
    )
    assert sum(sizes) < len(ann) / 5


def test_a_chosen_channel_or_the_mix_and_mono_files_in_the_batch(sh):
    wav("two.wav", np.column_stack([ANN, BO]))
    wav("mono.wav", BO)
    np.testing.assert_array_equal(Clip(AudioFile("two.wav"), "mix").samples(16000) / 32768, (ANN + BO) / 2)
    write("wav.scp", "call two.wav\nmemo mono.wav\n")
    for front_end in ("kaldi", "psf"):
        sh.fails(f"sid-feats --front-end={front_end} scp:wav.scp ark:out", "key call", "different people", "--channel")
    sh.fails("sid-feats --channel=1 scp:wav.scp ark:out", "key memo", "mono.wav", "no channel 1")
    assert "skipped memo" in sh("sid-feats --channel=1 scp,p:wav.scp ark:right.ark").stderr
    sh("sid-feats scp,p:wav.scp ark:memo.ark")
    np.testing.assert_array_equal(load("right.ark")["call"], load("memo.ark")["memo"])
