"""Random recording conditions for training: a room, a microphone or a telephone, distortion, other sounds and a codec.

They are broader than those that results are measured on. No range or chance here was tuned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from speakertools.arrays import Floats
from speakertools.augment.codecs import through_codec
from speakertools.augment.sounds import Kind, Sounds, coloured_noise, levelled, log_uniform, response
from speakertools.io.audio.coding import Codec
from speakertools.vad.speech import RATE

LEVEL = 1500  # RMS on the 16-bit scale
_HERTZ = np.linspace(0, RATE / 2, 513)
_BIT_RATES: dict[Codec, tuple[int, ...]] = {
    "mp3": (16000, 24000, 32000),
    "opus": (6000, 9000, 14000),
    "aac": (12000, 20000),
}
_BABBLERS = 4


def _microphone(telephone: bool, harsh: bool, rng: "np.random.Generator") -> Floats:
    low, high = rng.uniform((100, 3100), (400, 3900)) if telephone else rng.uniform((10, 6000), (150, 14000))
    if harsh and not telephone and rng.random() < 0.3:
        low, high = log_uniform(rng, 20, 400), rng.uniform(4000, 7500)
    skirts = (1 + (low / (_HERTZ + 1)) ** (2 * rng.integers(2, 7))) * (1 + (_HERTZ / high) ** (2 * rng.integers(6, 30)))
    return np.asarray(response(_HERTZ, rng.uniform(1, 5), rng) / np.sqrt(skirts), np.float32)


@dataclass(frozen=True)
class Condition:
    """Recordings under one condition share its room, microphone and kind of noise, but not the noise's samples."""

    room: Floats | None
    microphone: Floats  # a gain for each of _HERTZ
    is_telephone: bool
    drive: float  # into a limiter, as a share of its ceiling; 0 for none
    noise: Floats  # which is looped
    snr_db: float
    codec: tuple[Codec, int] | None

    @classmethod
    def draw(
        cls, sounds: Sounds, talkers: Sequence[Floats], telephone: bool, harsh: bool, rng: "np.random.Generator"
    ) -> Self:
        """A harsh condition has one or two strong degradations. Some of the noise is babble made of `talkers`."""
        degradations = (
            set(rng.choice(["room", "noise", "music", "rumble", "codec", "other"], rng.integers(1, 3)))
            if harsh
            else set()
        )
        count = 4 * RATE
        noise, snr_db = coloured_noise(count, rng), rng.uniform(22, 45)
        if degradations & {"noise", "music"}:
            kind: Kind = "music" if "music" in degradations else "tone" if rng.random() < 0.15 else "noise"
            noise, snr_db = sounds.draw(kind, 2 * count, rng), rng.uniform(5, 22)
            if kind == "noise" and talkers and rng.random() < 0.2:
                voices = rng.integers(len(talkers), size=_BABBLERS)
                noise = levelled(np.sum([levelled(np.resize(talkers[index], count)) for index in voices], axis=0))
                snr_db = snr_db + 5
        elif "rumble" in degradations:
            gains = (1 + (np.fft.rfftfreq(count, 1 / RATE) / rng.uniform(50, 200)) ** (2 * rng.integers(2, 6))) ** -0.5
            noise, snr_db = levelled(np.fft.irfft(np.fft.rfft(noise) * gains)), rng.uniform(-5, 15)
        codec = list(_BIT_RATES)[rng.choice(len(_BIT_RATES), p=[0.45, 0.4, 0.15])]
        return cls(
            sounds.room(rng) if "room" in degradations else None,
            _microphone(telephone, harsh, rng),
            telephone,
            rng.uniform(0.05, 0.6)
            * (1 + 2 * ("other" in degradations))
            * (rng.random() < (0.5 if telephone or "other" in degradations else 0.1)),
            noise,
            snr_db,
            (codec, int(rng.choice(_BIT_RATES[codec]))) if "codec" in degradations else None,
        )

    def apply(self, samples: Floats, rng: "np.random.Generator") -> Floats:
        """As many samples, at the same times."""
        import soxr

        size = -(-(len(samples) + (0 if self.room is None else RATE // 2)) // 4096) * 4096  # a fast length for the FFT
        spectrum = np.fft.rfft(samples, size, norm="ortho") * self.microphone[np.arange(size // 2 + 1) * 1024 // size]
        if self.room is not None:
            spectrum *= np.fft.rfft(self.room, size, norm="ortho")
        sound = levelled(np.fft.irfft(spectrum, size, norm="ortho")[: len(samples)])
        if self.drive:
            sound = levelled(np.tanh(self.drive * sound))
        noise = np.resize(np.roll(self.noise, rng.integers(len(self.noise))), len(sound))
        sound = LEVEL * levelled(sound + noise * 10 ** (-self.snr_db / 20))
        rate = RATE // 2 if self.is_telephone else RATE
        sound = soxr.resample(sound, RATE, rate) if self.is_telephone else sound
        sound = through_codec(sound, rate, *self.codec) if self.codec else sound
        return np.resize(soxr.resample(sound, rate, RATE), len(samples)) if self.is_telephone else sound
