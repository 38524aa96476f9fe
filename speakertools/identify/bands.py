"""The settings of the wideband and the telephone model. A model file carries its own copy."""

from dataclasses import dataclass

from speakertools.arrays import Floats
from speakertools.features.voice import VoiceOptions

RATE = 16000  # audio is read at this rate for both bands


@dataclass(frozen=True)
class Band:
    voice: VoiceOptions
    aligned_cepstra: tuple[int, ...]  # the static and first-order cepstra that the UBM sees
    # A recording's mean is partly channel and partly speaker. These shares of it are removed
    # for the UBM, the statistics and the network.
    mean_shares: tuple[float, ...]
    part_weights: tuple[float, ...] = (0.55, 0.12, 0.33)  # supervector, eigen-MLLR vector, network

    def resampled(self, samples: Floats) -> Floats:
        import soxr

        return samples if self.voice.rate == RATE else soxr.resample(samples, RATE, self.voice.rate)


WIDEBAND, TELEPHONE = "wideband", "telephone"
BANDS = {
    WIDEBAND: Band(VoiceOptions(16000, 80, 20, 7600, (48, 25, 16, 10)), (11, 8), (0.5, 0.5, 0.3)),
    TELEPHONE: Band(VoiceOptions(8000, 48, 200, 3500, (24, 20, 16, 12)), (13, 4), (1.0, 0.7, 0.7)),
}
