"""A source-filter synthesiser of Mandarin syllables with tones. It is artificial, with known phone boundaries."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakertools.arrays import Floats

RATE = 16000
HOP = 160
PAUSE = "sil"
_FFT = 512
_HERTZ = np.fft.rfftfreq(_FFT, 1 / RATE).astype(np.float32)

# A sound is: F1, F2, F3 (Hz), voicing, noise, and the noise's centre (Hz).
_SOUNDS = {
    "a": (820, 1250, 2650, 1.0, 0, 3000),
    "o": (520, 850, 2600, 0.9, 0, 3000),
    "e": (520, 1300, 2550, 0.9, 0, 3000),
    "i": (290, 2250, 3000, 0.7, 0, 3000),
    "u": (330, 680, 2500, 0.7, 0, 3000),
    "v": (290, 1900, 2350, 0.7, 0, 3000),
    "m": (260, 1000, 2300, 0.3, 0, 3000),
    "n": (270, 1600, 2650, 0.3, 0, 3000),
    "g": (280, 2000, 2500, 0.25, 0, 3000),  # the velar nasal
    "l": (360, 1250, 2900, 0.45, 0, 3000),
    "f": (400, 1100, 2400, 0, 0.05, 6500),
    "s": (350, 1500, 2700, 0, 0.25, 6000),
    "x": (300, 2100, 2900, 0, 0.25, 4300),
    "S": (350, 1700, 2100, 0, 0.25, 2900),
    "h": (550, 1400, 2500, 0, 0.12, 1500),
    "P": (350, 900, 2300, 0, 0.15, 900),  # bursts
    "T": (350, 1700, 2700, 0, 0.15, 3800),
    "K": (330, 1900, 2400, 0, 0.15, 2000),
    "_": (400, 1500, 2500, 0.01, 0, 3000),  # closure
    " ": (400, 1500, 2500, 0, 0, 3000),
}
# Each phone as its sounds, in equal parts.
INITIALS = {
    "m": "m",
    "n": "n",
    "l": "l",
    "f": "f",
    "s": "s",
    "x": "x",
    "sh": "S",
    "h": "h",
    "b": "_P",
    "d": "_T",
    "g": "_K",
    "t": "_Th",
    "k": "_Kh",
    "z": "_s",
    "j": "_x",
    "zh": "_S",
}
FINALS = {
    "a": "a",
    "e": "e",
    "i": "i",
    "u": "u",
    "v": "v",
    "ai": "ai",
    "ao": "ao",
    "ou": "ou",
    "uo": "uo",
    "ia": "ia",
    "an": "aan",
    "ing": "iig",
}
TONES = {"1": (5, 5, 5), "2": (3, 3.4, 5), "3": (2, 1, 2.5), "4": (5, 3.5, 1)}  # on Chao's scale of 1 to 5


@dataclass(frozen=True)
class Voice:
    formants: dict[str, Floats]  # per sound: five resonances, after the tract's length and the speaker's habits
    tract: float  # above 1 is a shorter tract
    formant_width: float
    pitch: float  # Hz
    pitch_range: float  # octaves per step of Chao's scale
    tilt: float  # of the glottal source
    breath: float
    tempo: float

    @classmethod
    def draw(cls, sex: str, rng: "np.random.Generator") -> Self:
        def around(centre: float, spread: float) -> float:
            return float(centre * np.exp(rng.normal(0, spread)))

        tract = around(1.12 if sex == "f" else 0.97, 0.035)
        shape = tract * np.exp(rng.normal(0, 0.04, 5))
        formants = {
            name: shape * np.array([*sound[:3], 3550, 4500]) * np.exp(rng.normal(0, 0.03, 5))
            for name, sound in _SOUNDS.items()
        }
        pitch = around(210 if sex == "f" else 120, 0.12)
        return cls(
            formants,
            tract,
            around(1, 0.15),
            pitch,
            around(0.15, 0.2),
            around(1, 0.12),
            around(0.06, 0.4),
            around(1, 0.08),
        )


def _smooth(tracks: Floats) -> Floats:
    """Neighbouring sounds blend over about 30 ms."""
    padded = np.pad(tracks, ((1, 1), (0, 0)), "edge")
    return np.asarray(0.25 * padded[:-2] + 0.5 * padded[1:-1] + 0.25 * padded[2:], np.float32)


def _plan(phones: list[str], voice: Voice, rng: "np.random.Generator") -> tuple[Floats, list[int]]:
    """Per frame: five formants, voicing, noise, its centre and the tone. Also each phone's number of frames."""
    rows, lengths = [], []
    for phone in phones:
        sounds = " " if phone == PAUSE else INITIALS.get(phone) or FINALS[phone[:-1]]
        count = max(
            5, round((20 if phone == PAUSE else 8 if phone in INITIALS else 17) * voice.tempo * rng.uniform(0.75, 1.3))
        )
        slip, effort = np.exp(rng.normal(0, 0.03, 5)), np.exp(rng.normal(0, 0.2))
        targets = np.array(
            [
                [*voice.formants[name] * slip, *np.multiply(_SOUNDS[name][3:], [effort, effort, voice.tract])]
                for name in sounds
            ]
        )
        tone = np.interp(np.linspace(0, 2, count), range(3), TONES.get(phone[-1], (3, 3, 3)))
        rows.append(np.column_stack([targets[np.arange(count) * len(sounds) // count], tone]))
        lengths.append(count)
    tracks = _smooth(np.vstack(rows))
    tracks[:, :5] = _smooth(_smooth(tracks[:, :5]))  # the tongue is slower than the larynx
    return tracks, lengths


def _spectra(signal: Floats) -> Floats:
    """One spectrum per hop, of a Hann window two hops long and centred on that hop."""
    frames = sliding_window_view(np.pad(signal.astype(np.float32), HOP // 2), 2 * HOP)[::HOP]
    windowed = frames * np.hanning(2 * HOP + 1)[:-1].astype(np.float32)
    return np.fft.rfft(np.pad(windowed, ((0, 0), (96, 96))), norm="ortho")  # type: ignore[return-value]


def speak(phones: list[str], voice: Voice, rng: "np.random.Generator") -> tuple[Floats, list[int]]:
    """Samples on the 16-bit scale, and each phone's length in hops."""
    tracks, lengths = _plan(phones, voice, rng)
    count = len(tracks)
    pitch = voice.pitch * 2 ** (
        voice.pitch_range * (tracks[:, 8] - 3) + rng.normal(0, 0.07) + rng.normal(0, 0.01, count)
    )
    pulses = np.diff(np.floor(np.cumsum(np.repeat(pitch, HOP) / RATE)), prepend=0) * np.sqrt(RATE / voice.pitch)
    noise = _spectra(rng.standard_normal(count * HOP, np.float32))

    tract = np.ones((count, len(_HERTZ)), np.float32)
    for formant in tracks[:, :5].T[:, :, None]:
        ratio = _HERTZ / formant
        tract *= (1 - ratio**2) ** 2 + (ratio * voice.formant_width * (60 / formant + 0.05)) ** 2
    # The rise stands for the resonances above the fifth. Loudness changes the source's tilt between utterances.
    source = (1 + (_HERTZ / 300) ** 2) ** (-0.5 * voice.tilt * float(np.exp(rng.normal(0, 0.06)))) * (
        1 + (_HERTZ / 2900) ** 6
    )
    voiced = tracks[:, 5:6] * source / np.sqrt(tract)
    hiss = 2 * tracks[:, 6:7] / (1 + ((_HERTZ - tracks[:, 7:8]) / 700) ** 2)
    spectra = voiced * _spectra(pulses - pulses.mean()) + (voice.breath * voiced + hiss) * noise
    quarters = np.pad(np.fft.irfft(spectra, norm="ortho"), ((0, 0), (0, 4 * HOP - _FFT))).reshape(count, 4, HOP)
    added = np.zeros((count + 3, HOP))
    for offset in range(4):
        added[offset : offset + count] += quarters[:, offset]
    samples = added.ravel()[96 + HOP // 2 :][: count * HOP]
    room = rng.standard_normal(len(samples)) * 10 ** (-rng.uniform(30, 40) / 20)
    return (samples / samples.std() + room) * rng.uniform(1500, 2500), lengths
