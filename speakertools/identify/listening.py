"""Turn a recording of any length into voiceprints, a stretch at a time."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats
from speakertools.features.bandwidth import is_telephone_band
from speakertools.identify.background import Background
from speakertools.identify.bands import BANDS, RATE, TELEPHONE, WIDEBAND
from speakertools.identify.model import Voiceprint
from speakertools.io.data.recordings import Clip

_STRETCH = 20 * RATE  # short enough for speech detection to follow a changing level
_MIN_WIDEBAND_RATE = 14_000


def stretches(blocks: Iterable[Floats], length: int, shift: int, longest: int) -> Iterator[Floats]:
    """Stretches of `length` samples. The last takes all that is left, which is less than `longest`."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= longest:
            yield held[:length]
            held = held[shift:]
    yield held


def bands_of(clip: Clip, samples: Floats) -> list[str]:
    """The bands that this audio fills, best first."""
    return [TELEPHONE] if clip.audio.rate < _MIN_WIDEBAND_RATE or is_telephone_band(samples) else list(BANDS)


@dataclass(frozen=True)
class Heard:
    voiceprints: dict[str, Voiceprint]  # by band; empty if there is no speech
    digest: str  # of the samples, so that it survives renaming and lossless conversion


def listen(background: Background, clip: Clip, needed: Callable[[list[str]], Collection[str]] = list) -> Heard:
    """`needed` picks among the bands that the audio fills."""
    digest, voiceprints = hashlib.sha256(), dict[str, Voiceprint]()
    for samples in stretches(clip.blocks(RATE), _STRETCH, _STRETCH, _STRETCH * 3 // 2):
        digest.update(samples.tobytes())
        for band in needed(bands_of(clip, samples)):
            if voice := background[band].voice(samples):
                found = background[band].voiceprint(voice.frames)
                voiceprints[band] = voiceprints[band] + found if band in voiceprints else found
    # A call with a wideband jingle before it is still a call.
    if len(voiceprints) == len(BANDS) and 2 * voiceprints[WIDEBAND].frames < voiceprints[TELEPHONE].frames:
        del voiceprints[WIDEBAND]
    return Heard(voiceprints, digest.hexdigest())
