"""What the built-in encoder is trained on: short excerpts of every session, at three speeds, many of them degraded."""

from collections.abc import Iterator, Sequence

import numpy as np

from speakertools.arrays import Floats, seeded
from speakertools.augment.conditions import Condition
from speakertools.augment.sounds import Sounds
from speakertools.encoders.builtin.front_end import band_features
from speakertools.encoders.builtin.settings import BANDS, TELEPHONE, WIDEBAND
from speakertools.training.sessions import Session
from speakertools.vad.detector import SpeechDetector, detected_speech
from speakertools.vad.speech import RATE, Speech, speech_spans, within

SPEEDS = (1.0, 0.9, 1.1)  # a changed speed makes a new speaker
EXCERPT_SECONDS = 4
_EXCERPTS_PER_SESSION, _OVERLAP = 32, 4  # at each speed; and how many of them may share a moment
_MIN_FRAMES = 50
_SEED_NAME = "pieces"  # as when the package's model was trained. Another name would draw other conditions.
# Of the telephone band's excerpts, which pass through a line. The rest are the wideband excerpts.
_OWN_LINE_SHARE = 0.75
_HARSH_LINE_SHARE = 0.25


def training_excerpts(
    session: Session, detector: SpeechDetector, sounds: Sounds, talkers: Sequence[Floats], seed: int
) -> Iterator[tuple[str, float, Floats]]:
    """Each excerpt's band, speed and frames. Every second wideband excerpt is as it was recorded."""
    import soxr

    rng, size = seeded(seed, _SEED_NAME, session.speaker, session.name), EXCERPT_SECONDS * RATE
    samples = session.samples()
    spans, _ = speech_spans(detected_speech([samples], detector))  # what it finds while the speech is clean
    for speed in SPEEDS:
        audio = samples if speed == 1 else soxr.resample(samples, RATE * speed, RATE)
        count = min(_EXCERPTS_PER_SESSION, _OVERLAP * (len(audio) // size))
        for index, start in enumerate(np.linspace(0, len(audio) - size, count).astype(int)):
            excerpt, marked = audio[start : start + size], within((spans / speed).astype(int), start, size)
            wide = Condition.draw(sounds, talkers, False, True, rng).apply(excerpt, rng) if index % 2 else excerpt
            versions = [(wide, [WIDEBAND, TELEPHONE])]
            if rng.random() < _OWN_LINE_SHARE:
                line = Condition.draw(sounds, talkers, True, rng.random() < _HARSH_LINE_SHARE, rng)
                versions = [(wide, [WIDEBAND]), (line.apply(excerpt, rng), [TELEPHONE])]
            for version, bands in versions:
                found = band_features(Speech(version, marked), [BANDS[band].front_end for band in bands]) or []
                for band, frames in zip(bands, found, strict=False):
                    if len(frames) >= _MIN_FRAMES:
                        yield band, speed, frames.astype(np.float16)
