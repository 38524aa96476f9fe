"""Whether the channels of a recording are one sound, or may be different people."""

from collections.abc import Iterable

import numpy as np

from speakertools.arrays import Floats


def voice_channel(blocks: Iterable[Floats], channels: int, rate: int) -> int | None:
    """The channel to use if all carry one sound, and otherwise `None`. Blocks are (samples, channels).

    One source gives channels that are correlated, with a steady level difference. Silent channels do not count.
    """
    energies, products = [], np.zeros((channels, channels))
    for block in blocks:
        energies.append(np.add.reduceat(block**2, np.arange(0, len(block), rate // 10)))
        products += block.T @ block
    if not products.any():
        return 0
    levels = 10 * np.log10(np.concatenate(energies) + 1e-3)  # (tenths of a second, channels), in dB
    peaks = levels.max(axis=0)
    live = np.flatnonzero((peaks > peaks.max() - 40) & products.diagonal().astype(bool))
    loud = levels[levels.max(axis=1) > peaks.max() - 20][:, live]
    low, high = np.percentile(loud - loud[:, :1], [5, 95], axis=0)
    correlations = products[live[0], live] / np.sqrt(products[live[0], live[0]] * products[live, live])
    if (high - low).max() > 12 or np.abs(correlations).min() < 0.2:
        return None
    return 0 if peaks[0] > peaks.max() - 10 else int(peaks.argmax())
