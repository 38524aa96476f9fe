"""What filters, processors and poor converters do to speech, mostly in ways that the built-in encoder has not met."""

from collections.abc import Callable

import numpy as np

from speakertools.arrays import Floats
from speakertools.augment.sounds import coloured_noise, levelled, log_uniform, response
from speakertools.vad.speech import RATE

# Each takes samples at an RMS of 1, and two generators: of its settings, which recordings share, and of their noise.
Effect = Callable[[Floats, "np.random.Generator", "np.random.Generator"], Floats]


def with_gains(samples: Floats, gains: Callable[[Floats], Floats]) -> Floats:
    """`gains` takes frequencies in Hz, from 1."""
    size = -(-len(samples) // 4096) * 4096  # a fast length for the FFT
    return np.fft.irfft(np.fft.rfft(samples, size) * gains(np.fft.rfftfreq(size, 1 / RATE) + 1))[: len(samples)]


def _cut(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """Without its bass, its treble or both: a tiny loudspeaker, a wall, or a codec's steep filter."""
    low, high = log_uniform(settings, 250, 1200), log_uniform(settings, 1300, 4000)
    low, high = [(low, RATE), (1, high), (low, high)][settings.choice(3, p=[0.35, 0.45, 0.2])]
    order = log_uniform(settings, 4, 60)
    return with_gains(samples, lambda hertz: ((1 + (low / hertz) ** order) * (1 + (hertz / high) ** order)) ** -0.5)


def _equalised(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """Broad hills and valleys, or a few resonances and notches."""

    def peaks(hertz: Floats) -> Floats:
        count = settings.integers(1, 4)
        octaves = np.log2(hertz[:, None] / 300) - settings.uniform(0, 4.3, count)
        shapes = np.exp(-(np.abs(octaves / settings.uniform(0.05, 0.7, count)) ** settings.choice([1, 2, 8])))
        return np.asarray(10 ** (shapes @ settings.uniform(-60, 25, count) / 20))

    is_broad, spread_db = settings.random() < 0.3, settings.uniform(6, 12)
    return with_gains(samples, lambda hertz: response(hertz, spread_db, settings) if is_broad else peaks(hertz))


def _echoed(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """A few distinct echoes, whose delays may sway."""
    times, sound = np.arange(len(samples)), samples.astype(float)
    for _echo in range(settings.integers(1, 4)):
        sway = settings.choice([0, settings.uniform(5, 40)]) * np.sin(times / RATE * settings.uniform(2, 15))
        delay = log_uniform(settings, 0.0005, 0.2) * RATE + sway
        sound += settings.uniform(0.4, 0.9) * np.interp(times - delay, times, samples, 0, 0)
    return sound


def _compressed(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """A compressor or, with a positive power, a noise gate."""
    window = np.hanning(int(log_uniform(settings, 0.003, 0.15) * RATE))
    envelope = np.sqrt(np.convolve(samples**2, window / window.sum())[len(window) // 2 :][: len(samples)])
    power = settings.choice([settings.uniform(-1, -0.6), log_uniform(settings, 0.7, 8)])
    return np.asarray(samples * np.clip(envelope, 0.02, 1 if power > 0 else None) ** power)


def _distorted(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """Clipped on one side or both, or rounded to a few bits."""
    limit, step = log_uniform(settings, 0.15, 1.5), log_uniform(settings, 0.1, 0.8)
    ways = [np.clip(samples, -limit, limit), np.maximum(samples, -limit / 2), np.round(samples / step)]
    return np.asarray(ways[settings.integers(len(ways))])


def _despiked(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """A running median, or steps that are limited, as a declicker or an overloaded delta modulator leaves them."""
    from scipy.ndimage import median_filter
    from scipy.signal import lfilter

    leak, limit = [1, -settings.uniform(0.7, 0.98)], log_uniform(settings, 0.05, 0.6)
    if settings.random() < 0.4:
        return np.asarray(median_filter(samples, int(settings.integers(2, 8))))
    return np.asarray(lfilter([1], leak, np.clip(lfilter(leak, 1, samples), -limit, limit)))


def _aliased(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """To a lower rate and back, without a filter."""
    times = np.arange(len(samples))
    kept = np.arange(0, len(samples), settings.choice([int(settings.integers(2, 7)), settings.uniform(1.3, 5)])).astype(
        int
    )
    held = kept[np.searchsorted(kept, times, "right") - 1]
    return np.asarray(samples[held] if settings.random() < 0.6 else np.interp(times, kept, samples[kept]))


def _noisy(samples: Floats, settings: "np.random.Generator", rng: "np.random.Generator") -> Floats:
    """Loud hiss, or noise that follows the signal, as that of a waveform codec does (ITU-T P.810)."""
    hiss, colour = rng.standard_normal(len(samples)), np.abs(np.fft.rfft(coloured_noise(64, settings)))
    hiss = hiss if settings.random() < 0.5 else np.convolve(hiss, np.fft.fftshift(np.fft.irfft(colour)), "same")
    noise = hiss * samples if settings.random() < 0.4 else hiss
    return samples + levelled(noise) * 10 ** (-settings.uniform(0, 20) / 20)


def _whining(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """With a buzz, or a few steady tones."""
    times, pitches = np.arange(len(samples)) / RATE, 200 * 2 ** settings.uniform(0, 5.2, settings.integers(1, 4))
    buzz, tones = times * log_uniform(settings, 50, 400) % 1 - 0.5, np.sin(2 * np.pi * np.outer(pitches, times))
    sound = buzz if settings.random() < 0.3 else tones.sum(axis=0)
    return samples + levelled(sound) * 10 ** (-settings.uniform(0, 25) / 20)


def _interrupted(samples: Floats, settings: "np.random.Generator", rng: "np.random.Generator") -> Floats:
    """Lost packets, or a level that flutters."""
    packets = np.arange(len(samples)) / (RATE * log_uniform(settings, 0.01, 0.1))
    arrived = (rng.random(int(packets[-1]) + 1) > settings.uniform(0.05, 0.3))[packets.astype(int)]
    return np.asarray(samples * (arrived if settings.random() < 0.5 else 1.2 + np.sin(2 * np.pi * packets)))


# Those that vary most come twice.
WAVEFORM_EFFECTS: tuple[Effect, ...] = (
    *(_cut, _equalised, _noisy, _aliased) * 2,
    *(_echoed, _compressed, _distorted, _despiked, _whining, _interrupted),
)
