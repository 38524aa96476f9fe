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

# Each as a file's suffix and ffmpeg's options.
_CODECS = {"mp3": "mp3 -b:a 24k", "opus": "opus -b:a 10k"}  # the first is ffmpeg's default for 16 kHz mono
CONDITIONS = ("clean", *_CODECS, "muffled", "beep", "ringing", "jingle", "rumble", "noise", "music", "room")
_HARSH = {
    "aac-12k": "m4a -c:a aac -b:a 12k",
    "mp3-8k": "mp3 -b:a 8k",
    "speex-8k": "spx -c:a libspeex -b:a 8k",
    "g726-16k": "wav -ar 8000 -c:a g726 -b:a 16k",
    "tinny": "wav -af highpass=800,highpass=800",
    "echo": "wav -af aecho=0.8:0.7:90:0.5",
    "comb": "wav -af aecho=0.8:0.7:3:0.8",
    "compressed": "wav -af acompressor=threshold=0.003:ratio=20:attack=1:release=30:makeup=16",
    "clipped": "wav -af volume=30dB",
    "aliased": "wav -af acrusher=samples=3:bits=16:mix=1:aa=0",
    "realaudio": "rm -ar 8000 -c:a real_144",
    "adpcm": "wav -ar 11025 -c:a adpcm_yamaha",
    "phaser": "wav -af aphaser=decay=0.7",
    "shifted": "wav -af afreqshift=shift=80",
    "sharpened": "wav -af crystalizer=8",
    "denoised": "wav -af anlmdn=s=5",
    "speex-4k": "spx -c:a libspeex -cbr_quality 0",
    "one-bit": "wav -ar 48000 -c:a dfpwm",
    "wavelets": "wav -af afwtdn=sigma=0.03",
    "excited": "wav -af aexciter=amount=6:freq=2000",
    "loudened": "wav -af apsyclip=level_in=20",
    # No training had these.
    "chorus": "wav -af chorus=0.6:0.9:25|40:0.6|0.5:0.8|1.3:2|1.5",
    "stretched": "wav -af rubberband=tempo=0.75",
    "smoothed": "wav -af adynamicsmooth=sensitivity=20:basefreq=600",
    "levelled": "wav -af speechnorm=e=40:r=0.01:f=0.01",
    "folded": "wav -af volume=20dB:precision=float,asoftclip=type=sin",
    "modulated": "wav -af aeval=val(0)*sin(2*PI*120*t)",
}
HARSH_CONDITIONS, _BY_FFMPEG = tuple(_HARSH), _CODECS | _HARSH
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
    if name in _BY_FFMPEG:
        suffix, *options = _BY_FFMPEG[name].split()
        command = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i", f"file:{source}", *options]
        subprocess.run([*command, f"file:{folder / source.stem}.{suffix}"], check=True)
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
