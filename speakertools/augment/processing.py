"""Random chains of effects, with real codecs and filters among them.

Users' recordings are degraded in ways that no encoder's training had, so the back ends are fitted under these.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from speakertools.arrays import Floats
from speakertools.augment.codecs import ProgramCodec, through_codec, through_filter
from speakertools.augment.conditions import LEVEL, Condition
from speakertools.augment.effects import WAVEFORM_EFFECTS, Effect
from speakertools.augment.pulse_vocoder import pulse_vocoded
from speakertools.augment.sounds import Sounds, levelled
from speakertools.augment.spectral_effects import SPECTRAL_EFFECTS
from speakertools.io.audio.coding import Codec
from speakertools.vad.speech import RATE

_STARVED_CODECS: tuple[tuple[int, Codec, int], ...] = (  # with samples and bits per second
    *((RATE, "mp3", 8000), (RATE, "aac", 8000), (RATE, "aac", 11000), (RATE, "opus", 5000), (RATE, "mp2", 16000)),
    *((8000, "opus", 5000), (8000, "g723", 6300), (8000, "g726", 16000), (RATE, "sbc", 28000), (RATE, "sbc", 40000)),
    *((8000, "realaudio", 8000), (8000, "mp3", 8000), (11025, "adpcm", 44100), (12000, "adpcm", 48000)),
    *((RATE, "aac", 13000), (RATE, "one-bit", RATE), (32000, "one-bit", 32000)),
)
FFMPEG_CODECS = (
    *(ProgramCodec("FFmpeg", RATE, "ogg", f"-c:a libspeex -cbr_quality {quality}") for quality in (0, 1, 2, 3, 4)),
    *(ProgramCodec("FFmpeg", 8000, "ogg", f"-c:a libspeex -cbr_quality {quality}") for quality in (0, 1, 2)),
    *(ProgramCodec("FFmpeg", 8000, "codec2", f"-c:a libcodec2 -mode {mode}") for mode in ("3200", "1600", "700C")),
    ProgramCodec("FFmpeg", 8000, "gsm", "-c:a libgsm"),
)
# Those of phones, Bluetooth headsets and old radios. The last changes voices most, so it comes most often.
SOX_CODECS = (
    *(ProgramCodec("SoX", 8000, *each) for each in (("amr-nb", "-C 0"), ("amr-nb", "-C 3"), ("cvs", ""))),
    *[ProgramCodec("SoX", 8000, "lpc", "")] * 3,
)
# FFmpeg's, with the range of each option.
_FILTERS: tuple[tuple[str, dict[str, tuple[float, float]]], ...] = (
    ("afreqshift", {"shift": (20, 300)}),
    ("afreqshift", {"shift": (-150, 150)}),
    ("afftdn", {"nr": (10, 60), "nf": (-55, -22)}),
    ("anlmdn", {"s": (0.2, 8), "r": (0.002, 0.006)}),
    ("afwtdn", {"sigma": (0.002, 0.02), "wavet": (0, 6), "levels": (2, 10), "percent": (70, 100)}),
    ("afwtdn", {"sigma": (0.01, 0.06), "wavet": (2, 6), "levels": (5, 10), "softness": (0, 2)}),
    ("aexciter", {"amount": (2, 10), "freq": (2000, 4000), "drive": (3, 10)}),
    ("agate", {"threshold": (0.02, 0.12), "ratio": (2, 12), "range": (0, 0.1), "attack": (1, 20), "release": (10, 99)}),
    ("crystalizer", {"i": (-9, 9)}),
    ("atempo", {"tempo": (0.7, 1.5)}),
    ("bass", {"g": (-20, 20), "f": (80, 400)}),
    ("aphaser", {"decay": (0.4, 0.85), "delay": (0.5, 5), "speed": (0.1, 2), "in_gain": (0.05, 0.1)}),
)
_SECOND_EFFECT_SHARE, _CONDITION_SHARE = 0.2, 0.3
_TELEPHONE_SHARE, _HARSH_SHARE = 0.4, 0.2  # of those conditions


def _coded_at(rate: int, samples: Floats, code: Callable[[Floats], Floats]) -> Floats:
    import soxr

    return np.resize(soxr.resample(code(soxr.resample(LEVEL * samples, RATE, rate)), rate, RATE), len(samples))


def _starved(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """A codec at the least rate that it takes."""
    rate, codec, bits = _STARVED_CODECS[settings.integers(len(_STARVED_CODECS))]
    return _coded_at(rate, samples, lambda resampled: through_codec(resampled, rate, codec, bits))


def _transposed(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    """Higher or lower at the same pace, as a voice changer makes it."""
    import soxr

    factor = 2 ** settings.uniform(-0.35, 0.35)
    played = np.resize(soxr.resample(LEVEL * samples, RATE * factor, RATE), 2 * len(samples))
    return through_filter(played, RATE, "atempo", {"tempo": 1 / factor})[: len(samples)]


def _program_coded(
    program: str, codecs: Sequence[ProgramCodec], samples: Floats, settings: "np.random.Generator", _: object
) -> Floats:
    codec = codecs[int(settings.integers(len(codecs)))]
    return _coded_at(codec.rate, samples, partial(codec, program=program))


def _programs(ffmpeg: str | None, sox: str | None) -> list[tuple[str, Sequence[ProgramCodec], int]]:
    """Those that are given, with their codecs, and how many of the effects each stands for."""
    known = (ffmpeg, FFMPEG_CODECS, 5), (sox, SOX_CODECS, 2)
    return [(program, codecs, weight) for program, codecs, weight in known if program]


def require_speech_codecs(ffmpeg: str | None, sox: str | None) -> None:
    """Before a long training, which needs them only at its end."""
    for program, codecs, _ in _programs(ffmpeg, sox):
        for codec in dict.fromkeys(codecs):
            codec(np.zeros(codec.rate), program)


def _filtered(samples: Floats, settings: "np.random.Generator", _: "np.random.Generator") -> Floats:
    name, ranges = _FILTERS[settings.integers(len(_FILTERS))]
    return through_filter(LEVEL * samples, RATE, name, {key: settings.uniform(*each) for key, each in ranges.items()})


_EFFECTS: tuple[Effect, ...] = (
    *WAVEFORM_EFFECTS,
    *SPECTRAL_EFFECTS,
    *[pulse_vocoded] * 4,
    *[_starved] * 4,
    *[_filtered] * 9,
    _transposed,
)


@dataclass(frozen=True)
class Processing:
    """One or two effects and perhaps a condition, in any order. Recordings under it share all the settings."""

    steps: tuple[Condition | tuple[Effect, int], ...]  # an effect has the seed of its settings

    def apply(self, samples: Floats, rng: "np.random.Generator") -> Floats:
        """As many samples."""
        for step in self.steps:
            if isinstance(step, Condition):
                samples = step.apply(samples, rng)
            else:
                samples = step[0](levelled(samples), np.random.default_rng(step[1]), rng)
        return np.round(LEVEL * levelled(samples))  # as a file has them


def draw_processing(sounds: Sounds, rng: "np.random.Generator") -> Processing:
    coded = [
        partial(_program_coded, name, codecs)
        for name, codecs, weight in _programs(sounds.ffmpeg, sounds.sox)
        for _ in range(weight)
    ]
    effects: list[Effect] = [*_EFFECTS, *coded]
    chosen = rng.integers(len(effects), size=1 + (rng.random() < _SECOND_EFFECT_SHARE))
    steps: list[Condition | tuple[Effect, int]] = [(effects[index], int(rng.integers(1 << 31))) for index in chosen]
    has_condition, telephone, harsh = rng.random(3) < (_CONDITION_SHARE, _TELEPHONE_SHARE, _HARSH_SHARE)
    if has_condition:
        steps.insert(rng.integers(len(steps) + 1), Condition.draw(sounds, [], telephone, harsh, rng))
    return Processing(tuple(steps))
