"""Training material for the built-in encoder: short pieces of every session, at three speeds, many of them degraded."""

from collections.abc import Iterator, Sequence

import numpy as np

from speakertools.arrays import Floats, seeded
from speakertools.corpora.conditions import Condition
from speakertools.corpora.sounds import Sounds
from speakertools.encoders.builtin.front_end import band_features
from speakertools.encoders.builtin.settings import BANDS, TELEPHONE, WIDEBAND
from speakertools.encoders.encoder import Speech, detected_speech, speech_spans, within
from speakertools.features.detection import RATE, SpeechDetector
from speakertools.training.sessions import Session

SPEEDS = (1.0, 0.9, 1.1)  # a changed speed makes a new speaker
PIECE_SECONDS = 4
_PIECES_PER_SESSION, _OVERLAP = 32, 4  # at each speed; and how many of them may share a moment
_MIN_FRAMES = 50
_OWN_LINE_SHARE = 0.75  # of the telephone band's pieces, which pass through a line. The rest are the wideband pieces.
_HARSH_LINE_SHARE = 0.25


def training_pieces(
    session: Session, detector: SpeechDetector, sounds: Sounds, talkers: Sequence[Floats], seed: int
) -> Iterator[tuple[str, float, Floats]]:
    """Each piece's band, speed and frames. Every second wideband piece is as it was recorded."""
    import soxr

    rng, size = seeded(seed, "pieces", session.speaker, session.name), PIECE_SECONDS * RATE
    samples = session.samples()
    spans, _ = speech_spans(detected_speech([samples], detector))  # what it finds while the speech is clean
    for speed in SPEEDS:
        audio = samples if speed == 1 else soxr.resample(samples, RATE * speed, RATE)
        count = min(_PIECES_PER_SESSION, _OVERLAP * (len(audio) // size))
        for index, start in enumerate(np.linspace(0, len(audio) - size, count).astype(int)):
            piece, marked = audio[start : start + size], within((spans / speed).astype(int), start, size)
            wide = Condition.draw(sounds, talkers, False, True, rng).apply(piece, rng) if index % 2 else piece
            versions = [(wide, [WIDEBAND, TELEPHONE])]
            if rng.random() < _OWN_LINE_SHARE:
                line = Condition.draw(sounds, talkers, True, rng.random() < _HARSH_LINE_SHARE, rng)
                versions = [(wide, [WIDEBAND]), (line.apply(piece, rng), [TELEPHONE])]
            for version, bands in versions:
                found = band_features(Speech(version, marked), [BANDS[band].front_end for band in bands]) or []
                for band, frames in zip(bands, found, strict=False):
                    if len(frames) >= _MIN_FRAMES:
                        yield band, speed, frames.astype(np.float16)
