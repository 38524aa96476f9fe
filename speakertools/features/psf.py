"""The python_speech_features front end, fed in blocks and with its traps closed."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from speakertools.arrays import Floats
from speakertools.features.mfcc import EPSILON, MfccOptions, too_short, window

# That package's own defaults, where they differ from Kaldi's.
DEFAULTS = {"num_mel_bins": 26, "low_freq": 0.0, "window_type": "rectangular"}
SUPPORTED = {
    *DEFAULTS,
    *("sample_frequency", "frame_length", "frame_shift", "preemphasis_coefficient", "blackman_coeff"),
    *("high_freq", "num_ceps", "cepstral_lifter", "use_energy"),
}
_CHUNK_FRAMES = 1000


def _chunks(blocks: Iterable[Floats], options: MfccOptions, length: int, shift: int) -> Iterator[Floats]:
    """Pre-emphasised stretches whose frames, end to end, are the frames of the whole recording."""
    held, previous, total = np.zeros(0), 0.0, 0
    size = (_CHUNK_FRAMES - 1) * shift + length
    for block in filter(len, blocks):
        samples = np.concatenate([[previous], block])
        held = np.concatenate([held, samples[1:] - options.preemphasis_coefficient * samples[:-1]])
        previous, total = samples[-1], total + len(block)
        while len(held) > size:
            yield held[:size]
            held = held[_CHUNK_FRAMES * shift :]
    if total < length:
        raise too_short(options)
    yield held


def compute_psf_mfcc(blocks: Iterable[Floats], options: MfccOptions) -> tuple[Floats, Floats]:
    """Cepstra and log energies, as `compute_mfcc` returns them."""
    from python_speech_features import mfcc, sigproc

    rate, seconds, step = options.sample_frequency, options.frame_length / 1000, options.frame_shift / 1000
    length, shift = sigproc.round_half_up(seconds * rate), sigproc.round_half_up(step * rate)
    cepstra, energies = [], []
    for chunk in _chunks(blocks, options, length, shift):
        features = mfcc(
            chunk,
            rate,
            seconds,
            step,
            numcep=options.num_ceps,
            nfilt=options.num_mel_bins,
            nfft=max(512, 1 << (length - 1).bit_length()),  # its fixed 512 would drop the end of longer frames
            lowfreq=options.low_freq,
            highfreq=options.top_freq,
            preemph=0,
            ceplifter=options.cepstral_lifter,
            appendEnergy=options.use_energy,
            winfunc=partial(window, options),
        )
        cepstra.append(features.astype(np.float32))
        energies.append(np.square(sigproc.framesig(chunk, length, shift)).sum(axis=1))
    return np.concatenate(cepstra), np.log(np.maximum(np.concatenate(energies), EPSILON))
