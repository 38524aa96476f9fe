"""What denoisers, transform codecs and vocoders do to speech, frame by frame."""

from collections.abc import Callable

import numpy as np

from speakertools.arrays import Array, Floats
from speakertools.augment.effects import Effect, with_gains
from speakertools.augment.sounds import levelled, log_uniform
from speakertools.augment.speech_analysis import inverse_filters, log_areas, smooth_pitch
from speakertools.features.framing import frames_of
from speakertools.vad.speech import FRAME_SHIFT, RATE

_VOCODER_FRAME = 512  # samples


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


def _band_by_band(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """Each band's gain follows its own level, as in a multiband compressor, a de-esser or a learnt denoiser."""
    from scipy.ndimage import uniform_filter

    length, reach = int(settings.choice([128, 256, 512])), (settings.integers(1, 6), int(log_uniform(settings, 1, 30)))
    places = np.linspace(0, 3, length // 2 + 1)
    slopes = settings.uniform(-0.4, 0.8) + np.interp(places, range(4), settings.normal(0, 0.15, 4))
    knees = np.interp(places, range(4), settings.uniform(-2, 1) + settings.normal(0, 0.5, 4))  # nepers, from the median

    def follow(spectra: Array) -> Array:
        levels = np.log(np.abs(uniform_filter(np.abs(spectra) ** 2, reach)) + 1e-4)
        excess = levels - np.median(levels, axis=0) - knees
        return np.asarray(spectra * np.exp(slopes * np.where(slopes > 0, excess.clip(-8, 0), excess.clip(0))))

    return _by_frames(samples, length, follow)


def _sparse(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """Without the small coefficients of a transform that has no overlap. Its bands then alias into each other."""
    from scipy.fft import dct, idct

    length, least = int(log_uniform(settings, 4, 300)), log_uniform(settings, 0.05, 0.9)
    values = dct(np.pad(samples, (0, -len(samples) % length)).reshape(-1, length), norm="ortho")
    is_kept = np.abs(values) > least
    ways = [values * is_kept, (values - least * np.sign(values)) * is_kept, 2 * least * np.round(values / least / 2)]
    changed = values + settings.uniform(0.8, 1) * (ways[settings.integers(len(ways))] - values)
    return np.asarray(idct(changed, norm="ortho").ravel()[: len(samples)])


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

    return _by_frames(samples, 2 * int(log_uniform(settings, 60, 300)), rephase)


def _reshaped(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """With sharper or flatter formants and harmonics, as the post-filter of a speech codec leaves them."""
    kept, formants, harmonics = settings.integers(12, 32), settings.uniform(-0.3, 0.4), settings.uniform(-0.9, 0.9)

    def reshape(spectra: Array) -> Array:
        cepstra = np.fft.irfft(np.log(np.abs(spectra) + 1e-3))
        lags = np.minimum(np.arange(cepstra.shape[1]), np.arange(cepstra.shape[1], 0, -1))
        changes = np.select([lags < 2, lags < kept], [0, formants], harmonics)  # the level and the tilt stay
        return np.asarray(spectra * np.exp(np.fft.rfft(cepstra * changes).real))

    return _by_frames(samples, 512, reshape)


def _all_pole(powers: Floats, poles: int, emphasis: float) -> Array:
    """The filter of linear prediction for each of (frames, bins) power spectra."""
    lift = np.linspace(1 - emphasis, 1, powers.shape[1])
    lifted = powers * lift**2 + 1e-6
    inverse = np.fft.rfft(inverse_filters(log_areas(lifted, poles)), 2 * powers.shape[1] - 2)
    return np.asarray(np.sqrt((lifted * np.abs(inverse) ** 2).mean(axis=1, keepdims=True)) / inverse / lift)


def _quantised(filters: Array, settings: "np.random.Generator") -> Array:
    """Rounded, sent seldom and sharpened again, as a codec with few bits has them."""
    from scipy.ndimage import uniform_filter1d

    cepstra = 2 * np.fft.irfft(np.log(np.abs(filters)))[:, : filters.shape[1] - 1]  # of the minimum phase
    cepstra[:, 0] /= 2
    step, usual = log_uniform(settings, 0.03, 0.5), cepstra.mean(axis=0) * settings.uniform(0.7, 1)
    cepstra[:, 1:13] = (usual + step * np.round((cepstra - usual) / step))[:, 1:13]
    cepstra[:, 2:] *= settings.uniform(0.85, 1.35) * settings.uniform(0.97, 1) ** np.arange(cepstra.shape[1] - 2)
    cepstra = uniform_filter1d(cepstra, settings.choice([1, 2, 3], p=[0.5, 0.35, 0.15]), 0)
    return np.exp(np.fft.rfft(cepstra, 2 * cepstra.shape[1]))


def _pulses(samples: Floats, settings: "np.random.Generator", rng: "np.random.Generator") -> Floats:
    """One for each period of the voice, and hiss where it is unvoiced."""
    held = settings.integers(1, 5)  # frames
    pitch, voicing = (track[::held].repeat(held * FRAME_SHIFT)[: len(samples)] for track in smooth_pitch(samples))
    pulses = levelled(np.diff(np.floor(np.cumsum(pitch, dtype=float) / RATE), prepend=0))
    hiss = rng.standard_normal(len(samples))
    voiced = pulses - pulses.mean() + settings.choice([0, settings.uniform(0.1, 1)]) * hiss
    return np.where(voicing > settings.uniform(0.05, 0.35), voiced, hiss)


def _thinned(residual: Floats, settings: "np.random.Generator", rng: "np.random.Generator") -> Floats:
    """The lowest harmonics, and a few pulses or hiss for the rest, as a small codebook of excitations has it."""
    block = int(log_uniform(settings, 6, 60))
    blocks = np.pad(residual, (0, -len(residual) % block)).reshape(-1, block)
    peaks = (blocks * (np.abs(blocks) == np.abs(blocks).max(axis=1, keepdims=True))).ravel()[: len(residual)]
    return levelled(levelled(peaks) + settings.uniform(0, 1.5) * rng.standard_normal(len(residual)))


def _vocoded(samples: Floats, settings: "np.random.Generator", rng: "np.random.Generator") -> Floats:
    """A plain excitation through a few poles, as in digital radio, starved speech codecs and old synthesis."""
    powers, middle = np.abs(_spectra(samples, _VOCODER_FRAME)) ** 2, _VOCODER_FRAME // 4
    low = _all_pole(powers[:, : middle + 1], int(settings.integers(8, 13)), settings.uniform(0.6, 0.95))
    high = np.abs(_all_pole(powers[:, middle:], int(settings.integers(2, 9)), 0)[:, 1:])
    whiteners = 1 / np.hstack([low, high])
    residual = levelled(_by_frames(samples, _VOCODER_FRAME, lambda spectra: spectra * whiteners))
    carrier = _pulses(samples, settings, rng) if settings.random() < 0.6 else _thinned(residual, settings, rng)
    kept_below = settings.choice([1, log_uniform(settings, 200, 4000)])  # Hz, where a better codec follows the waveform
    carrier = carrier + with_gains(residual - carrier, lambda hertz: 1 / (1 + (hertz / kept_below) ** 8))
    if settings.random() < 0.3:  # the upper band takes the mirror image of the lower one's
        carrier = with_gains(carrier, lambda hertz: 2.0 * (hertz < RATE / 4)) * (np.arange(len(carrier)) % 2)
    is_wide, bass = settings.random() < 0.45, settings.uniform(1, 200)
    filters = np.hstack([_quantised(low, settings), high * is_wide * settings.uniform(0.3, 1.3)])
    made = _by_frames(carrier, _VOCODER_FRAME, lambda spectra: spectra * filters)
    treble = settings.uniform(3300, 4400) * (1 + is_wide)
    return with_gains(made, lambda hertz: (1 + (bass / hertz) ** 4 + (hertz / treble) ** 40) ** -0.5)


# Vocoders differ most, and are the hardest to tell from a voice.
SPECTRAL_EFFECTS: tuple[Effect, ...] = (
    *[_vocoded] * 4,
    *(_band_by_band, _sparse, _rephased) * 2,
    *(_suppressed, _pruned, _reshaped),
)
