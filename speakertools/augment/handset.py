"""Simulated telephone handsets: a band limit, a frequency response, soft clipping and line noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from speakertools.arrays import Floats, seeded

RATE = 8000
_TAPS = 129
_LEVEL = 2000.0  # RMS on the 16-bit scale: about -24 dB, a usual line level


@dataclass(frozen=True)
class Handset:
    taps: Floats
    drive: float  # the signal's RMS as a share of the level at which it saturates
    asymmetry: float
    snr_db: float

    @classmethod
    def draw(cls, name: str, seed: int) -> Self:
        """The same name and seed always give the same handset."""
        rng = seeded(seed, "handset", name)
        hertz = np.fft.rfftfreq(512, 1 / RATE)
        low, high = rng.uniform(200, 400), rng.uniform(3100, 3500)
        band = (hertz / low) ** 4 / np.sqrt(1 + (hertz / low) ** 8) / np.sqrt(1 + (hertz / high) ** 48)
        # A slope and a few broad resonances, as cosines over the band that weaken with their order.
        orders = np.arange(1, 9)
        response_db = np.cos(np.pi * np.outer(hertz / hertz[-1], orders)) @ rng.normal(0, 3.5 / np.sqrt(orders))
        taps = np.roll(np.fft.irfft(band * 10 ** (response_db / 20)), _TAPS // 2)[:_TAPS] * np.hamming(_TAPS)
        return cls(taps.astype(np.float32), rng.uniform(0.05, 0.45), rng.uniform(-0.1, 0.1), rng.uniform(22, 38))

    def transmit(self, samples: Floats, rng: "np.random.Generator") -> Floats:
        """Samples at 8 kHz as they arrive, on the 16-bit scale. `rng` draws this call's noise."""
        line = np.convolve(samples, self.taps)[_TAPS // 2 :][: len(samples)]
        if not line.any():
            return line
        line = np.tanh(line * (self.drive / float(line.std() or 1)) + self.asymmetry)
        line -= line.mean()
        noise = rng.standard_normal(len(line), np.float32) * 10 ** (-self.snr_db / 20)
        return np.asarray((line / float(line.std() or 1) + noise) * _LEVEL)
