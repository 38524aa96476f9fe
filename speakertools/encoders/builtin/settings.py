"""The settings of new wideband and telephone models. A model file carries its own copy of all of them.

They were chosen on background speakers who were left out of training: LibriSpeech dev-other, and adults of
speechocean762 train.
"""

from dataclasses import dataclass

from speakertools.encoders.builtin.front_end import LINEAR, MEL, Analysis, FrontEnd
from speakertools.transforms.vector import STATS_SCALE


@dataclass(frozen=True)
class Band:
    front_end: FrontEnd
    aligned_cepstra: tuple[int, ...]  # the static cepstra and first deltas that the UBM sees
    # A recording's mean is partly channel and partly speaker. These shares of it are removed
    # for the UBM, the statistics and the network.
    mean_shares: tuple[float, ...]
    # Supervector, eigen-MLLR vector, network. The first is best on clean speech, and the others mind noise less.
    part_weights: tuple[float, ...]
    relevance: float = 2.0  # frames, of the supervector's MAP estimate
    stats_scale: float = STATS_SCALE  # of the eigen-MLLR vector


@dataclass(frozen=True)
class Scales:
    """The frequency scales of one subsystem of a band."""

    statistics: int
    network: int


# Two subsystems err on different clips. One network, or one supervector, on both scales at once gains nothing.
SUBSYSTEMS = (Scales(MEL, LINEAR), Scales(LINEAR, MEL))
WIDEBAND, TELEPHONE = "wideband", "telephone"
BANDS = {
    WIDEBAND: Band(
        FrontEnd(Analysis(), 80, 20, 7600, (48, 25, 16, 10), 11.0), (11, 8), (0.5, 0.5, 0.3), (0.45, 0.08, 0.47)
    ),
    TELEPHONE: Band(
        FrontEnd(Analysis(), 48, 200, 3500, (24, 20, 16, 12), 11.0), (13, 4), (1.0, 0.7, 0.7), (0.4, 0.08, 0.52)
    ),
}
COMMON_DIRECTIONS = {WIDEBAND: 6, TELEPHONE: 3}  # that a nuisance projection shortens in each subsystem's embedding
