"""Write a task again as people really record and store speech: through codecs, beside tones and music, in noise.

Each condition's folder has test/, with 5 clips of each of 20 speakers. Every second of them is enrolled, in three ways:
clean/ as recorded, all/ under the condition, and shared/ with only the first speaker under it.
"""

import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from benchmarks.tasks import RATE, save
from speakertools.arrays import Floats
from speakertools.io.data.folders import audio_files

CODECS = {"mp3": "24k", "opus": "10k"}  # the first is ffmpeg's default for 16 kHz mono
CONDITIONS = ("clean", *CODECS, "muffled", "beep", "ringing", "jingle", "rumble", "noise", "music", "room")
WAYS = ("clean", "shared", "all")
_SPEAKERS, _CLIPS = 20, 5
_STEADY_NOISES = ("fire", "helicopter", "rain", "sea")  # of ESC-10, by how their files' names start
_HEADROOM = 0.95


@dataclass(frozen=True)
class SoundFiles:
    noise: list[Path]
    music: list[Path]
    rooms: list[Path]

    @classmethod
    def of(cls, folder: Path) -> "SoundFiles":
        return cls(*(audio_files(folder / name) for name in ("noise", "music", "rooms")))


def read(path: Path) -> Floats:
    samples, rate = soundfile.read(path, always_2d=True)
    return np.asarray(samples[:, 0] if rate == RATE else signal.resample_poly(samples[:, 0], RATE, rate))


def _looped(files: list[Path], count: int, rng: np.random.Generator) -> Floats:
    sound = read(files[rng.integers(len(files))])
    return sound.take(rng.integers(len(sound)) + np.arange(count), mode="wrap")


def _sines(seconds: int, *pitches: float) -> Floats:
    return np.asarray(np.sin(2 * np.pi * np.outer(pitches, np.arange(seconds * RATE) / RATE)).mean(axis=0))


def _low_pass(samples: Floats, order: int, hertz: float) -> Floats:
    return np.asarray(signal.sosfilt(signal.butter(order, hertz, fs=RATE, output="sos"), samples))


def _under(name: str, speech: Floats, sounds: SoundFiles, rng: np.random.Generator) -> Floats:
    level, count = speech.std(), len(speech)

    def below(other: Floats, decibels: float) -> Floats:
        return np.asarray(other * level / (other.std() + 1e-9) / 10 ** (decibels / 20))

    match name:
        case "muffled":
            return _low_pass(speech, 12, 5000)
        case "beep":
            return np.insert(speech, 2 * RATE, 3 * level * _sines(1, 1000))
        case "ringing":
            return np.concatenate([*[np.pad(2 * level * _sines(2, 440, 480), (0, 2 * RATE))] * 2, speech])
        case "jingle":
            return np.append(below(_looped(sounds.music, count, rng), 0), speech)
        case "rumble":
            return speech + below(_low_pass(rng.normal(size=count), 4, 120), 0)
        case "noise":
            steady = [file for file in sounds.noise if file.name.startswith(_STEADY_NOISES)]
            return speech + below(_looped(steady or sounds.noise, count, rng), 10)
        case "music":
            return speech + below(_looped(sounds.music, count, rng), 10)
        case "room":
            return np.asarray(signal.fftconvolve(speech, read(sounds.rooms[0]))[:count])
    return speech


def _write(source: Path, way: Path, name: str, sounds: SoundFiles) -> None:
    (folder := way / source.parent.name).mkdir(parents=True, exist_ok=True)
    if name in CODECS:
        command = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i", f"file:{source}", "-b:a", CODECS[name]]
        subprocess.run([*command, f"file:{folder / source.stem}.{name}"], check=True)
        return
    rng = np.random.default_rng(zlib.crc32(f"{folder.name}/{source.name}".encode()))
    audio = _under(name, read(source), sounds, rng)
    save(folder / source.name, audio / max(1, np.abs(audio).max() / _HEADROOM))


def write_condition(task: Path, folder: Path, name: str, sounds: SoundFiles) -> None:
    for number, speaker in enumerate(sorted((task / "test").iterdir())[:_SPEAKERS]):
        for clip in sorted(speaker.iterdir())[:_CLIPS]:
            _write(clip, folder / "test", name, sounds)
        for way, is_under in zip(WAYS, (False, number == 0, True), strict=True) if number % 2 == 0 else ():
            _write(task / "enroll" / speaker.name / "enroll.wav", folder / way, name if is_under else "clean", sounds)
