"""Sounds that are not speech, for training: generated tones, music, noise and rooms, and recorded ones from folders.

The ranges of all random choices here are meant to be broader than what recordings hold. None was tuned.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from speakertools.arrays import Floats, seeded
from speakertools.errors import InputError
from speakertools.io.audio.file import AudioFile
from speakertools.io.data.folders import audio_files
from speakertools.io.data.recordings import Clip
from speakertools.vad.speech import RATE

Kind = Literal["tone", "music", "noise"]
_SECONDS = 8  # of a generated sound
_MAX_GENERATED = 300  # of each kind
_MAX_FILES, _MAX_FILE_SECONDS = 2000, 180  # that are read of a folder
_RECORDED_SHARE = 0.6
_MOMENTS = 30  # of which the loudest is taken
_TIMES = np.arange(_SECONDS * RATE) / RATE
_TABLE = np.arange(2048) / 2048  # one period


def levelled(samples: Floats) -> Floats:
    """At an RMS of 1."""
    return np.asarray(samples / (float(samples.std()) + 1e-9), np.float32)


def log_uniform(rng: "np.random.Generator", low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def response(hertz: Floats, spread_db: float, rng: "np.random.Generator") -> Floats:
    """A smooth gain curve with a tilt."""
    knots = int(rng.integers(4, 14))
    axis = (hertz / hertz[-1]) ** rng.uniform(0.5, 1)
    ripple = np.interp(axis, np.linspace(0, 1, knots), rng.normal(0, spread_db, knots))
    return np.asarray(10 ** ((ripple + rng.normal(0, spread_db) * (2 * axis - 1)) / 20))


def _timbre(rng: "np.random.Generator", pitch: float) -> Floats:
    """One period, with harmonics that fall off at a random slope."""
    numbers = np.arange(1, max(2, min(int(log_uniform(rng, 2, 60)), int(RATE / 2 / pitch))))
    levels = numbers ** -rng.uniform(0.3, 2.5) * rng.uniform(0.1, 1, len(numbers))
    return np.asarray(levels @ np.sin(2 * np.pi * (np.outer(numbers, _TABLE) + rng.random((len(numbers), 1)))))


def _played(timbre: Floats, hertz: Floats) -> Floats:
    return np.asarray(timbre[(np.cumsum(hertz) * (len(timbre) / RATE)).astype(int) % len(timbre)])


def _tone(rng: "np.random.Generator") -> Floats:
    """Beeps, ringing, dialling, sweeps, sirens and hum."""
    sound, period = np.zeros(len(_TIMES)), log_uniform(rng, 0.1, 4)
    beats = (_TIMES / period).astype(int)
    base = rng.choice([50, 60, 100, *(log_uniform(rng, 150, 4000) for _ in "1234567")])
    motions = [
        0 * _TIMES,
        rng.uniform(-0.7, 0.7, beats[-1] + 1)[beats],
        _TIMES / period % 1,
        np.sin(_TIMES / period * 6),
    ]
    motion = motions[rng.choice(len(motions), p=[0.5, 0.2, 0.15, 0.15])] * rng.uniform(0.1, 1.5)
    for pitch in base * np.append(1, rng.uniform(1, rng.choice([1.15, 2.2]), rng.integers(3))):
        timbre = np.sin(2 * np.pi * _TABLE) if base > 100 and rng.random() < 0.6 else _timbre(rng, 2 * pitch)
        sound += _played(timbre, pitch * 2**motion)
    return np.asarray(sound * (_TIMES / period % 1 < rng.choice([1, rng.uniform(0.2, 0.9)])))


def _music(rng: "np.random.Generator") -> Floats:
    """A few instruments that play notes and chords of one scale, and perhaps drums."""
    sound, beat = np.zeros(len(_TIMES)), int(RATE * rng.uniform(0.1, 0.5))
    scale = np.add.outer(
        12 * np.arange(-1, 2), [0, 2, int(rng.integers(3, 5)), 5, 7, 9, int(rng.integers(10, 12))]
    ).ravel()
    for _ in range(rng.integers(1, 5)):
        root, length, gain = log_uniform(rng, 60, 900), beat * int(rng.choice([1, 1, 2, 4, 8])), rng.uniform(0.3, 1)
        timbre, times = _timbre(rng, 3 * root), _TIMES[: int(length * rng.uniform(0.7, 2))]
        envelope = np.minimum(1, np.minimum(times / log_uniform(rng, 0.003, 0.2), times[::-1] / 0.03))
        envelope *= np.exp(-times * rng.choice([0, log_uniform(rng, 1, 12)]))
        vibrato = 1 + rng.choice([0, rng.uniform(0, 0.02)]) * np.sin(times * rng.uniform(25, 45))
        voices = rng.choice([1, 1, 3])
        for start in range(0, len(sound), length):
            for step in rng.choice(scale, voices * (rng.random() < 0.85)):
                note = gain * envelope * _played(timbre, root * 2 ** (step / 12) * vibrato)
                sound[start : start + len(note)] += note[: len(sound) - start]
    for _ in range(rng.integers(3)):
        pattern = np.resize(rng.random(8) < 0.5, len(sound) // beat + 1).repeat(beat)[: len(sound)]
        strokes = pattern * np.exp(-(np.arange(len(sound)) % beat) / (RATE * log_uniform(rng, 0.01, 0.15)))
        sound += coloured_noise(len(sound), rng) * strokes * rng.uniform(0.5, 3) * sound.std()
    return sound


def coloured_noise(count: int, rng: "np.random.Generator") -> Floats:
    """From hiss to rumble."""
    hertz = np.linspace(0, RATE / 2, 513)
    colour = response(hertz, rng.uniform(1, 8), rng) * (hertz + 100) ** -rng.uniform(-0.3, 1.2)
    if rng.random() < 0.25:
        colour /= np.sqrt(1 + (hertz / log_uniform(rng, 60, 600)) ** (2 * rng.integers(1, 6)))
    gains = colour.astype(np.float32)[np.arange(count // 2 + 1) * 1024 // count]
    return levelled(
        np.fft.irfft((rng.random(2 * len(gains), np.float32) - 0.5).view(np.complex64) * gains, count, norm="ortho")
    )


def _noise(rng: "np.random.Generator") -> Floats:
    """Steady, swelling, throbbing, in knocks and clicks, or calls."""
    if rng.random() < 0.3:
        return _calls(rng)
    knots, knocks = int(log_uniform(rng, 4, 100)), np.zeros(len(_TIMES), int)
    moments = rng.integers(len(_TIMES), size=knots)
    knocks[moments] = moments
    envelopes: list[Floats] = [
        np.ones(1),
        np.exp(np.interp(_TIMES, np.linspace(0, _SECONDS, knots), rng.normal(0, rng.uniform(0.3, 2), knots))),
        np.abs(np.sin(_TIMES * log_uniform(rng, 2, 90))) ** rng.uniform(0.5, 4),
        0.003 + np.exp((np.maximum.accumulate(knocks) / RATE - _TIMES) / log_uniform(rng, 0.002, 0.2)),
    ]
    return np.asarray(coloured_noise(len(_TIMES), rng) * envelopes[rng.integers(len(envelopes))])


def _calls(rng: "np.random.Generator") -> Floats:
    """Barks, cries, squeaks and sneezes: short bursts, higher or rougher than a voice, whose colour stays the same."""
    sound, at = np.zeros(len(_TIMES)), 0
    pitch, seconds, roughness = log_uniform(rng, 300, 1500), log_uniform(rng, 0.1, 1), log_uniform(rng, 0.03, 5)
    timbre, hiss = levelled(_timbre(rng, 1.5 * pitch)), coloured_noise(len(_TIMES), rng)
    while (count := int(RATE * seconds * rng.uniform(0.6, 1.6))) < len(sound) - at:
        phase = np.linspace(0, 1, count)
        bend = np.interp(phase, np.linspace(0, 1, 5), rng.normal(0, 0.15, 5)) + rng.uniform(0, 0.5) * np.sin(
            np.pi * phase
        )
        burst = _played(timbre, pitch * 2**bend) + roughness * hiss[at : at + count]
        sound[at : at + count] = burst * phase ** rng.uniform(0.1, 1) * (1 - phase) ** rng.uniform(0.3, 3)
        at += count + int(RATE * log_uniform(rng, 0.03, 1))
    return sound


def generated_room(
    rng: "np.random.Generator", decays: tuple[float, float] = (0.1, 1.2), echoes_db: tuple[float, float] = (-15, 12)
) -> Floats:
    """The direct sound, a few early reflections, and a tail whose treble dies first.

    The ranges are of the seconds in which the tail falls by 60 dB, and of its power against the direct sound's.
    """
    times, decay_seconds = _TIMES[:RATE], log_uniform(rng, *decays)  # 60 dB is a factor of e^6.9
    hiss = rng.standard_normal(len(times))
    dull = np.convolve(rng.standard_normal(len(times)), np.hanning(rng.integers(4, 16)), "same")
    echo = (levelled(dull) + hiss * np.exp(-rng.uniform(0, 7) * times / decay_seconds)) * np.exp(
        -6.9 * times / decay_seconds
    )
    echo[rng.integers(16, 640, 6)] += rng.normal(0, 0.2, 6) * np.linalg.norm(echo)
    echo *= 10 ** (rng.uniform(*echoes_db) / 20) / np.linalg.norm(echo)
    echo[0] = 1
    return np.asarray(echo, np.float32)


def _read_folder(folder: Path | str | None) -> list[Floats]:
    if folder is None:
        return []
    files = audio_files(Path(folder))
    spread = files[:: len(files) // _MAX_FILES + 1]
    sounds = [Clip(AudioFile(file), "mix").samples(RATE, _MAX_FILE_SECONDS) for file in spread]
    if not (sounds := [levelled(sound) for sound in sounds if len(sound) > 1 and sound.std() > 0]):
        raise InputError(f"{folder} holds no sounds; check the path")
    return sounds


@dataclass(frozen=True)
class Sounds:
    generated: dict[Kind, list[Floats]]
    recorded: dict[Kind, list[Floats]]
    rooms: list[Floats]  # measured impulse responses
    ffmpeg: str | None = None  # the program, for its speech codecs
    sox: str | None = None  # likewise

    @classmethod
    def gather(cls, noise: str | None, music: str | None, rooms: str | None, seed: int, count: int) -> Self:
        """From three optional folders, and up to `count` generated sounds of each kind."""
        makers: dict[Kind, Callable[[np.random.Generator], Floats]] = {"tone": _tone, "music": _music, "noise": _noise}
        rng = seeded(seed, "sounds")
        generated = {
            kind: [levelled(make(rng)) for _ in range(min(count, _MAX_GENERATED))] for kind, make in makers.items()
        }
        responses = [each[int(np.abs(each).argmax()) :][:RATE] for each in _read_folder(rooms)]
        return cls(generated, {"noise": _read_folder(noise), "music": _read_folder(music)}, responses)

    def draw(self, kind: Kind, count: int, rng: "np.random.Generator") -> Floats:
        """`count` samples at an RMS of 1. A recording is played at another speed, which makes a new sound of it."""
        import soxr

        is_recorded = bool(self.recorded.get(kind)) and rng.random() < _RECORDED_SHARE
        choices = (self.recorded if is_recorded else self.generated)[kind]
        sound, speed = choices[rng.integers(len(choices))], log_uniform(rng, 0.65, 1.5) if is_recorded else 1
        # Around a loud moment, since a recording of a bark or a knock is mostly silence.
        moments = rng.integers(len(sound), size=_MOMENTS)
        start = moments[np.abs(sound[moments]).argmax()] - int(rng.random() * count * speed)
        excerpt = sound.take(np.arange(int(count * speed) + 2) + start, mode="wrap")
        played = soxr.resample(excerpt, RATE * speed, RATE, "QQ") if is_recorded else excerpt
        return levelled(np.resize(played, count))

    def room(self, rng: "np.random.Generator") -> Floats:
        if not self.rooms or rng.random() > 1 - _RECORDED_SHARE:
            return generated_room(rng)
        measured = self.rooms[rng.integers(len(self.rooms))]
        # With its size, its decay and the talker's distance changed, since there are few.
        places = np.arange(0, len(measured) - 1, rng.uniform(0.8, 1.4)).astype(int)
        return np.asarray(
            measured[places] * np.exp(-np.arange(len(places)) / RATE * log_uniform(rng, 0.5, 20)), np.float32
        )
