"""A vocoder that speaks one pitch period at a time, as the oldest speech codecs and many synthesisers do."""

import numpy as np

from speakertools.arrays import Floats
from speakertools.augment.effects import with_gains
from speakertools.augment.sounds import log_uniform
from speakertools.augment.speech_analysis import inverse_filters, log_areas, smooth_pitch
from speakertools.features.framing import frames_of
from speakertools.vad.speech import FRAMES_PER_SECOND, RATE

_UNVOICED_SECONDS = 0.01  # of hiss, in place of a period


def _periods(samples: Floats, rate: int, least_voicing: float) -> tuple[list[int], list[bool]]:
    """The edges of the periods, in samples at `rate`, and whether each is voiced."""
    pitch, voicing = smooth_pitch(samples)
    lengths = np.where(voicing > least_voicing, 1 / pitch, _UNVOICED_SECONDS) * rate
    edges, is_voiced = [0], []
    while edges[-1] < len(samples) * rate // RATE:
        frame = edges[-1] * FRAMES_PER_SECOND // rate
        edges.append(edges[-1] + round(lengths[frame]))
        is_voiced.append(voicing[frame] > least_voicing)
    return edges, is_voiced


def pulse_vocoded(samples: Floats, settings: "np.random.Generator", rng: "np.random.Generator") -> Floats:
    """Every voice gets the same pulse, through a few rounded poles that glide from frame to frame."""
    import soxr
    from scipy.signal import lfilter

    rate, emphasis = int(settings.choice([8000, 11025, RATE], p=[0.6, 0.15, 0.25])), [1, -settings.uniform(0.8, 0.98)]
    shift, length = (int(rate * settings.uniform(*seconds)) for seconds in ((0.01, 0.03), (0.016, 0.035)))
    lifted = lfilter(emphasis, 1, soxr.resample(samples, RATE, rate))
    frames = frames_of(np.pad(lifted, (length // 2, length + 2 * shift)), length, shift)
    powers = np.abs(np.fft.rfft(frames * np.hamming(length), 2 * length)) ** 2
    areas = log_areas(powers, rate // 1000 + int(settings.integers(0, 5)))
    steps = log_uniform(settings, 0.05, 0.4) * np.linspace(0.5, 1.7, areas.shape[1])
    tracks = np.column_stack(
        [frames.std(axis=1), steps * np.round(areas / steps + settings.normal(0, 0.2, len(steps)))]
    )
    edges, is_voiced = _periods(samples, rate, settings.uniform(0.05, 0.35))
    glided = np.column_stack([np.interp(edges[:-1], np.arange(len(tracks)) * shift, each) for each in tracks.T])
    # An impulse, with its phases perhaps scattered
    phases = settings.choice([0, 1]) * np.cumsum(np.cumsum(settings.normal(0, 0.3, 17)))
    pulse, breath = np.pad(np.fft.irfft(np.exp(1j * phases)), (0, rate // 10)), log_uniform(settings, 0.02, 0.4)
    made, state = [], np.zeros(len(steps))
    for size, voiced, gain, inverse in zip(
        np.diff(edges), is_voiced, glided[:, 0], inverse_filters(glided[:, 1:]), strict=True
    ):
        hiss = rng.standard_normal(size) / size**0.5
        period, state = lfilter([1], inverse, pulse[:size] + breath * hiss if voiced else hiss, zi=state)
        made.append(period * gain * (size / (period @ period)) ** 0.5)
    sound, bass = soxr.resample(lfilter([1], emphasis, np.concatenate(made)), rate, RATE), settings.uniform(60, 300)
    order = settings.choice([4, 8, 12])
    return with_gains(np.resize(sound, len(samples)), lambda hertz: (1 + (bass / hertz) ** order) ** -0.5)
