"""Band by band, how loud, peaked and restless speech is. Filters, codecs and noise all leave a trace here."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.features.mfcc import dct_matrix


@cache
def _group_means(edges: tuple[int, ...]) -> Floats:
    """(values, groups): a matrix that averages the values between each two edges."""
    places = np.arange(edges[-1])
    return np.array([(low <= places) * (high > places) / (high - low) for low, high in pairwise(edges)], "f4").T


_BLOCK, _FRAME = 1024, 512  # samples at 16 kHz. A block has three frames that overlap by half.
_LEAST_BLOCKS, _MOST_BLOCKS = 4, 100  # that many settle a mean
_WINDOW = np.hanning(_FRAME).astype(np.float32)
# In bins of 31 Hz. The bands widen as a mel scale's do, up to 7,700 Hz.
_EDGES = (1, 4, 7, 11, 16, 22, 29, 37, 46, 56, 67, 79, 93, 108, 122, 136, 152, 170, 190, 210, 230, 246)
_BINS = np.arange(_EDGES[-1])
# Two runs of bins, in the voice bands and above the telephone's. Each has groups of cepstra, from tilt to harmonics.
_CEPSTRA = (
    (slice(7, 109), (1, 2, 3, 5, 7, 9, 11, 13, 15, 18, 22, 28, 40, 60, 100)),
    (slice(136, 238), (1, 2, 4, 6, 9, 13, 20, 40, 100)),
)
_TO_CEPSTRA = dct_matrix(102, 100).astype(np.float32)
_VARIANCE_FLOOR = 0.01  # nepers squared, under a logarithm
_BAND_MEANS = _group_means(_EDGES)
_VOICE_BANDS = slice(2, 13)  # 220 to 3,400 Hz, which every line passes
_LIFT = ((_BINS + 16) ** 2).astype(np.float32)  # 6 dB per octave from 500 Hz, which makes speech about flat
_POWER_FLOOR = 1e-4  # of the voice bands' mean
_SPREAD_FLOOR = 0.05  # nepers, under a logarithm
_BAND_MEASURES, _CEPSTRAL_MEASURES, _WAVEFORM_MEASURES = 10, 3, 3
# Which of the values describe the voice bands: each measure's, the fine spectrum's, the first run's cepstra, and
# none of the waveform's.
IN_VOICE_BANDS = np.concatenate(
    [
        np.tile(np.isin(_EDGES[:-1], _EDGES[_VOICE_BANDS]), _BAND_MEASURES),
        _BAND_MEANS[::2, _VOICE_BANDS].any(axis=1),
        np.repeat([True, False], [_CEPSTRAL_MEASURES * (len(edges) - 1) for _, edges in _CEPSTRA]),
        np.zeros(_WAVEFORM_MEASURES, bool),
    ]
)
TEXTURE_SIZE = len(IN_VOICE_BANDS)


def _waveform_measures(frames: Floats) -> Floats:
    """Clipping lowers the kurtosis, a vocoder's pulses raise that of the differences, and a rectifier adds skew."""
    plain, differences = (each / (each.std(axis=1, keepdims=True) + 1e-9) for each in (frames, np.diff(frames)))
    kurtoses = (np.log(np.vecdot(squares := each * each, squares) / _FRAME + 0.1) for each in (plain, differences))
    return np.asarray(np.mean([*kurtoses, np.abs(np.vecdot(plain * plain, plain)) / _FRAME], axis=1))


def _cepstral_measures(fine: Floats, weak: Ints, loud: Ints) -> Iterator[Floats]:
    """How much detail of each size varies in (3, blocks, bins) log spectra. A vocoder has too few poles for some."""
    for bins, edges in _CEPSTRA:
        cepstra = fine[..., bins] @ _TO_CEPSTRA
        frames, changes = cepstra.reshape(-1, edges[-1]), (np.diff(cepstra, axis=0) ** 2).mean(axis=(0, 1))
        variances = np.array([frames[weak].var(axis=0), frames[loud].var(axis=0), changes])
        yield np.log(variances @ _group_means(edges) + _VARIANCE_FLOOR).ravel() / 2


def texture(speech: Floats) -> Floats:
    """(TEXTURE_SIZE), of samples at 16 kHz. Gain plays no part."""
    count = len(speech) // _BLOCK
    blocks = speech[: count * _BLOCK] if count >= _LEAST_BLOCKS else np.resize(speech, _LEAST_BLOCKS * _BLOCK)
    blocks = blocks.reshape(-1, _BLOCK)[:: count // _MOST_BLOCKS + 1]
    frames = np.stack([blocks[:, start : start + _FRAME] for start in (0, _FRAME // 2, _FRAME)])
    powers = np.abs(np.fft.rfft(frames * _WINDOW, norm="forward")[..., : len(_BINS)]) ** 2 * _LIFT
    band_powers = powers @ _BAND_MEANS  # (3, blocks, bands)
    usual = band_powers[..., _VOICE_BANDS].mean() + np.float32(1e-30)
    fine, levels = (np.log(each / usual + np.float32(_POWER_FLOOR)) for each in (powers, band_powers))
    level_changes, fine_changes = (np.abs(np.diff(each, axis=0)).mean(axis=(0, 1)) for each in (levels, fine))
    levels, peakiness = (each.reshape(-1, levels.shape[2]) for each in (levels, levels - fine @ _BAND_MEANS))
    loudness = levels[:, _VOICE_BANDS].mean(axis=1)
    weak, loud = np.array_split(np.argsort(loudness), 2)
    steps = np.diff(levels, prepend=levels[:, 1:2])  # from the band below
    spreads = [each.std(axis=0) for each in (levels, levels - loudness[:, None], steps, peakiness)]
    measures = [
        *(each[half].mean(axis=0) for each in (levels, peakiness) for half in (weak, loud)),
        *np.log(np.add([*spreads, level_changes], _SPREAD_FLOOR)),
        fine_changes @ _BAND_MEANS,
        fine.mean(axis=(0, 1)).reshape(-1, 2).mean(axis=1),  # 62 Hz apart, which shows a notch or a tone
        *_cepstral_measures(fine, weak, loud),
        _waveform_measures(frames.reshape(-1, _FRAME)[loud[::3]]),
    ]
    return np.concatenate(measures, dtype=np.float32)
