"""What filters, processors and poor converters do to speech, mostly in ways that the built-in encoder has not met.

Users' recordings have faults that no training had, so probabilities are calibrated under these.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.corpora.conditions import LEVEL, Condition
from speakertools.corpora.sounds import Sounds, coloured_noise, levelled, log_uniform, response
from speakertools.encoders.encoder import FRAME_SHIFT
from speakertools.features.detection import RATE
from speakertools.features.framing import frames_of
from speakertools.features.pitch import MIDDLE_PITCH_HZ, pitch_and_voicing
from speakertools.io.audio.coding import Codec, through_codec

_STARVED_CODECS: tuple[tuple[int, Codec, int], ...] = (  # with samples and bits per second
    *((RATE, "mp3", 8000), (RATE, "aac", 8000), (RATE, "aac", 11000), (RATE, "opus", 5000), (RATE, "mp2", 16000)),
    *((8000, "opus", 5000), (8000, "g723", 6300), (8000, "g726", 16000), (RATE, "sbc", 28000), (RATE, "sbc", 40000)),
)
_SECOND_EFFECT_SHARE, _CONDITION_SHARE = 0.2, 0.35
_TELEPHONE_SHARE, _HARSH_SHARE = 0.4, 0.2  # of those conditions

# Each takes samples at an RMS of 1, and two generators: of its settings, which recordings share, and of their noise.
Process = Callable[[Floats, "np.random.Generator", "np.random.Generator"], Floats]


def _with_gains(samples: Floats, gains: Callable[[Floats], Floats]) -> Floats:
    """`gains` takes frequencies in Hz, from 1."""
    size = -(-len(samples) // 4096) * 4096  # a fast length for the FFT
    return np.fft.irfft(np.fft.rfft(samples, size) * gains(np.fft.rfftfreq(size, 1 / RATE) + 1))[: len(samples)]


def _cut(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """Without its bass, its treble or both: a tiny loudspeaker, a wall, or a codec's steep filter."""
    low, high = log_uniform(settings, 250, 1200), log_uniform(settings, 1300, 4000)
    low, high = [(low, RATE), (1, high), (low, high)][settings.choice(3, p=[0.35, 0.45, 0.2])]
    order = log_uniform(settings, 4, 60)
    return _with_gains(samples, lambda hertz: ((1 + (low / hertz) ** order) * (1 + (hertz / high) ** order)) ** -0.5)


def _equalised(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """Broad hills and valleys, or a few resonances and notches."""

    def peaks(hertz: Floats) -> Floats:
        count = settings.integers(1, 4)
        octaves = np.log2(hertz[:, None] / 300) - settings.uniform(0, 4.3, count)
        shapes = np.exp(-(np.abs(octaves / settings.uniform(0.05, 0.7, count)) ** settings.choice([1, 2, 8])))
        return np.asarray(10 ** (shapes @ settings.uniform(-60, 25, count) / 20))

    is_broad, spread_db = settings.random() < 0.3, settings.uniform(6, 12)
    return _with_gains(samples, lambda hertz: response(hertz, spread_db, settings) if is_broad else peaks(hertz))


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


def _aliased(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """To a lower rate and back, without a filter."""
    times = np.arange(len(samples))
    kept = np.arange(0, len(samples), settings.choice([2, 4, settings.uniform(1.3, 4)])).astype(int)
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


def _window(length: int) -> Floats:
    return np.sin(np.pi * (np.arange(length) + 0.5) / length)


def _spectra(samples: Floats, length: int) -> Array:
    """(frames, bins), of frames that overlap by half."""
    return np.fft.rfft(frames_of(np.pad(samples, (length // 2, length)), length, length // 2) * _window(length))


def _by_frames(samples: Floats, length: int, change: Callable[[Array], Array]) -> Floats:
    """Overlap-add of changed spectra."""
    changed = np.fft.irfft(change(_spectra(samples, length))) * _window(length)
    return np.ravel(changed[:-1, length // 2 :] + changed[1:, : length // 2])[: len(samples)]


def _suppressed(samples: Floats, settings: "np.random.Generator", rng: "np.random.Generator") -> Floats:
    """Noise and its suppression, which takes the weak parts of the speech with it."""
    noise_level, floor = 10 ** (-settings.uniform(8, 30) / 20), 10 ** (-settings.uniform(10, 50) / 20)
    length, excess = int(settings.choice([256, 512, 1024])), settings.uniform(1.5, 8)

    def subtract(spectra: Array) -> Array:
        gains = 1 - excess * noise_level**2 * length / 2 / (np.abs(spectra) ** 2 + 1e-12)
        return np.asarray(spectra * np.maximum(gains, floor))

    return _by_frames(samples + noise_level * rng.standard_normal(len(samples)), length, subtract)


def _pruned(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """Only the strongest few bands of each moment, as a transform codec without enough bits leaves them."""
    length, bands = settings.choice([128, 512, 1024]), settings.choice([16, 32, 64])
    kept, lift = int(bands * settings.uniform(0.1, 0.5)), settings.uniform(0, 2)

    def prune(spectra: Array) -> Array:
        powers = (np.abs(spectra[:, 1:]) ** 2).reshape(len(spectra), bands, -1).sum(axis=2)
        ranks = np.argsort(np.argsort(-powers * np.arange(1, bands + 1) ** lift))
        return np.asarray(spectra * np.pad((ranks < kept).repeat(length // 2 // bands, axis=1), ((0, 0), (1, 0))))

    return _by_frames(samples, length, prune)


def _rephased(samples: Floats, settings: "np.random.Generator", rng: "np.random.Generator") -> Floats:
    """With other phases: rough if they are random, and a robot's if they are all alike."""
    spread = settings.choice([0, settings.uniform(0.8, 3)])

    def rephase(spectra: Array) -> Array:
        turned = spectra * np.exp(1j * rng.normal(0, spread, spectra.shape))
        return np.asarray(turned if spread else np.abs(spectra) * (-1) ** np.arange(spectra.shape[1]))

    return _by_frames(samples, 2 * int(settings.uniform(70, 260)), rephase)


def _vocoded(samples: Floats, settings: "np.random.Generator", rng: "np.random.Generator") -> Floats:
    """Pulses and hiss through a few poles, as in digital radio, starved speech codecs and old synthesis."""
    from scipy.linalg import toeplitz

    tracks = pitch_and_voicing(np.pad(samples, (0, RATE // 10)), RATE, len(samples) // FRAME_SHIFT + 1)
    log_pitch, voicing = tracks.repeat(FRAME_SHIFT, axis=0).T
    pulses = levelled(np.diff(np.floor(np.cumsum(np.exp(log_pitch), dtype=float) * MIDDLE_PITCH_HZ / RATE), prepend=0))
    carrier = np.where(voicing > settings.uniform(0.1, 0.3), pulses - pulses.mean(), rng.standard_normal(len(pulses)))
    step = settings.choice([1, 2], p=[0.3, 0.7])  # between the lags, so 2 keeps the telephone band alone
    poles, bins = settings.integers(12, 25) // step, 256 // step + 1
    lift = np.linspace(0.1, 1, bins)
    powers = np.abs(_spectra(samples, 512)[:, :bins] * lift) ** 2 + 1e-6
    lags = np.fft.irfft(powers)[:, : poles + 1]
    predictors = np.linalg.solve(lags[:, toeplitz(np.arange(poles))], lags[:, 1:, None])[..., 0]
    inverse = np.fft.rfft(np.pad(-predictors, ((0, 0), (1, 0)), constant_values=1), 512 // step)
    gains = np.sqrt((powers * np.abs(inverse) ** 2).mean(axis=1, keepdims=True)) / inverse / lift
    filters = np.pad(gains, ((0, 0), (0, 257 - bins)))
    made = _by_frames(carrier[: len(samples)], 512, lambda spectra: spectra * filters)
    kept_below = settings.choice([1, settings.uniform(300, 1200)])  # Hz, where a better codec follows the waveform
    return samples + _with_gains(levelled(made) - samples, lambda hertz: 1 / (1 + (kept_below / hertz) ** 8))


def _reshaped(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """With sharper or flatter formants and harmonics, as the post-filter of a speech codec leaves them."""
    kept, formants, harmonics = settings.integers(12, 32), settings.uniform(-0.3, 0.4), settings.uniform(-0.9, 0.9)

    def reshape(spectra: Array) -> Array:
        cepstra = np.fft.irfft(np.log(np.abs(spectra) + 1e-3))
        lags = np.minimum(np.arange(cepstra.shape[1]), np.arange(cepstra.shape[1], 0, -1))
        changes = np.select([lags < 2, lags < kept], [0, formants], harmonics)  # the level and the tilt stay
        return np.asarray(spectra * np.exp(np.fft.rfft(cepstra * changes).real))

    return _by_frames(samples, 512, reshape)


def _interrupted(samples: Floats, settings: "np.random.Generator", rng: "np.random.Generator") -> Floats:
    """Lost packets, or a level that flutters."""
    packets = np.arange(len(samples)) / (RATE * log_uniform(settings, 0.01, 0.1))
    arrived = (rng.random(int(packets[-1]) + 1) > settings.uniform(0.05, 0.3))[packets.astype(int)]
    return np.asarray(samples * (arrived if settings.random() < 0.5 else 1.2 + np.sin(2 * np.pi * packets)))


def _starved(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """A codec at the least rate that it takes."""
    import soxr

    rate, codec, bits = _STARVED_CODECS[settings.integers(len(_STARVED_CODECS))]
    coded = through_codec(soxr.resample(LEVEL * samples, RATE, rate), rate, codec, bits)
    return np.resize(soxr.resample(coded, rate, RATE), len(samples))


_PROCESSES: tuple[Process, ...] = (
    *(_cut, _equalised, _noisy, _starved, _vocoded) * 2,  # which vary most
    *(_echoed, _compressed, _distorted, _aliased, _whining, _suppressed, _pruned, _rephased, _reshaped),
    _interrupted,
)


@dataclass(frozen=True)
class Processing:
    """One or two effects and perhaps a condition, in any order. Recordings under it share all the settings."""

    steps: tuple[Condition | tuple[Process, int], ...]  # an effect has the seed of its settings

    def apply(self, samples: Floats, rng: "np.random.Generator") -> Floats:
        """As many samples, at the same times."""
        for step in self.steps:
            if isinstance(step, Condition):
                samples = step.apply(samples, rng)
            else:
                samples = step[0](levelled(samples), np.random.default_rng(step[1]), rng)
        return np.round(LEVEL * levelled(samples))  # as a file has them


def draw_processing(sounds: Sounds, rng: "np.random.Generator") -> Processing:
    chosen = rng.integers(len(_PROCESSES), size=1 + (rng.random() < _SECOND_EFFECT_SHARE))
    steps: list[Condition | tuple[Process, int]] = [(_PROCESSES[index], int(rng.integers(1 << 31))) for index in chosen]
    has_condition, telephone, harsh = rng.random(3) < (_CONDITION_SHARE, _TELEPHONE_SHARE, _HARSH_SHARE)
    if has_condition:
        steps.insert(rng.integers(len(steps) + 1), Condition.draw(sounds, [], telephone, harsh, rng))
    return Processing(tuple(steps))
