"""Cut the identification tasks out of LibriSpeech and speechocean762, as folders of WAV files.

A task has enroll/SPEAKER/enroll.wav, test/SPEAKER/SPEAKER-NN.wav of 5 s each, and spk2gender. No utterance feeds both
sides, and lengths count pauses. The corpora are read through libsndfile, so the clips do not depend on FFmpeg.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from speakertools.arrays import Floats
from speakertools.corpora import librispeech, speechocean
from speakertools.io.tables.text import invert, write_map

RATE, CLIP_SECONDS = 16000, 5
TASKS = ("same-3", "same-10", "cross-3", "cross-10", "ocean-10", "phone-10")
_TEST_SECONDS = 50  # of each speaker
_RESERVED_SECONDS = 20  # for enrolment, so that every enrolment length has the same tests
_LINE_HERTZ = (0, 150, 300, 700, 1200, 1800, 2500, 3200, 3500, 3800, 4000)
_LINE_TAPS, _LINE_RIPPLE_DB, _LINE_LEVEL = 129, 4, 0.05


@dataclass(frozen=True)
class Speaker:
    name: str
    sex: str
    sessions: list[list[str]]  # their files, the longest session first


def librispeech_speakers(corpora: Path, parts: tuple[str, ...]) -> list[Speaker]:
    data = librispeech.read_parts(corpora, parts)
    frames = {key: float(soundfile.info(file).frames) for key, file in data.wav.items()}
    chapters = librispeech.chapters_by_length(data, frames).items()
    return [
        Speaker(name, data.spk2gender[name], [[data.wav[key] for key in each] for each in own])
        for name, own in chapters
    ]


def speechocean_speakers(corpora: Path) -> list[Speaker]:
    data = speechocean.prepare(corpora).parts["eval"]
    return [
        Speaker(name, data.spk2gender[name], [[data.wav[key] for key in keys]])
        for name, keys in invert(data.utt2spk).items()
    ]


def _read_on(files: Iterator[str], seconds: float) -> Floats:
    """Whole files, until they hold that much."""
    audio = np.zeros(0)
    while len(audio) < seconds * RATE and (file := next(files, None)):
        audio = np.append(audio, soundfile.read(file)[0])
    return audio


def through_a_line(audio: Floats, name: str) -> Floats:
    """At 8 kHz: a band limit with ripple, soft clipping, and noise at 20 to 35 dB SNR. The name is the seed."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    ripple = 10 ** (rng.normal(0, _LINE_RIPPLE_DB, len(_LINE_HERTZ)) / 20)
    response = signal.firwin2(_LINE_TAPS, _LINE_HERTZ, [0, 0.02, *ripple[2:-2], 0.02, 0], fs=RATE // 2)
    filtered = np.convolve(signal.resample_poly(audio, 1, 2), response, "same")
    drive, snr_db = rng.uniform((0.05, 20), (0.5, 35))
    clipped = np.tanh(drive * (filtered / filtered.std() + 0.1)) / drive
    return np.asarray(_LINE_LEVEL * (clipped - clipped.mean() + rng.normal(0, 10 ** (-snr_db / 20), len(clipped))))


def save(path: Path, samples: Floats, rate: int = RATE) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples.clip(-1, 1), rate, "PCM_16" if rate == RATE else "ULAW")


def cut_task(task: str, speakers: Sequence[Speaker], folder: Path) -> None:
    kind, _, seconds = task.partition("-")
    is_across, rate = kind in ("cross", "phone"), RATE // 2 if kind == "phone" else RATE
    for speaker in speakers:
        name, first = speaker.name, iter(speaker.sessions[0])
        enrolment = _read_on(first, _RESERVED_SECONDS)
        # A speaker with one session has no tests across sessions, but is enrolled like the rest.
        sources = list(map(iter, speaker.sessions[1:3])) if is_across else [first]
        share = _TEST_SECONDS // max(1, len(sources))
        tests = [_read_on(files, share)[: share * RATE] for files in sources]
        if kind == "phone":
            enrolment = through_a_line(enrolment, name)
            tests = [through_a_line(audio, f"{name}-{number}") for number, audio in enumerate(tests)]
        save(folder / "enroll" / name / "enroll.wav", enrolment[: int(seconds) * rate], rate)
        size = CLIP_SECONDS * rate
        clips = (clip for audio in tests for clip in audio[: len(audio) // size * size].reshape(-1, size))
        for number, clip in enumerate(clips):
            save(folder / "test" / name / f"{name}-{number:02}.wav", clip, rate)
    write_map(folder / "spk2gender", {speaker.name: speaker.sex for speaker in speakers})
