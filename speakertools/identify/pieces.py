"""Training material for a background model: short pieces of every session, at three speeds, half of them degraded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, seeded
from speakertools.corpora.augmentation import degrade
from speakertools.corpora.splits import shuffled
from speakertools.errors import InputError
from speakertools.features.voice import voice_features
from speakertools.identify.bands import RATE, Band
from speakertools.io.data.datadir import DataDir, clips_in
from speakertools.io.data.recordings import Clip
from speakertools.io.tables.table import Tally
from speakertools.io.tables.text import invert

SPEEDS = (1.0, 0.9, 1.1)  # a changed speed makes a new speaker
PIECE_SECONDS = 4
_PIECES_PER_SESSION = 16
_SESSION_SECONDS = 160  # no more of a session is read
_MIN_FRAMES = 50
_CALIBRATION_SECONDS = (3, 10, 5, 2, 5, 20, 3, 5, 10)


@dataclass(frozen=True)
class Session:
    source: int  # which data directory; speaker ids count only within it
    speaker: str
    name: str
    data: DataDir

    def samples(self, seconds: float = _SESSION_SECONDS) -> Floats:
        parts, count = [], 0
        for _, part in clips_in(self.data, Tally(self.name)).map(lambda _, clip: clip.samples(RATE, seconds)).quietly():
            parts.append(part)
            if (count := count + len(part)) >= seconds * RATE:
                break
        return np.concatenate(parts)[: round(seconds * RATE)]


def sessions_of(sources: Sequence[DataDir], limit: int, seed: int) -> list[Session]:
    """At most `limit` sessions, by utt2session or else by speaker. Speakers come in a seeded order."""
    speakers: dict[str, list[Session]] = {}
    for source, data in enumerate(sources):
        known = data.tables.get("utt2session", {})
        labels = {key: f"{speaker} {known.get(key, speaker)}" for key, speaker in data.utt2spk.items()}
        for label, keys in invert(labels).items():
            speaker, name = label.split(maxsplit=1)
            speakers.setdefault(f"{source} {speaker}", []).append(Session(source, speaker, name, data.subset(keys)))
    return [session for speaker in shuffled(speakers, seed) for session in speakers[speaker]][:limit]


def _wideband_seconds(_: str, clip: Clip) -> float:
    if clip.audio.rate < RATE:
        raise InputError(f"{clip.audio.name} is at {clip.audio.rate} Hz; train on speech of {RATE} Hz or more")
    return clip.seconds


def choose_held_out(sessions: Sequence[Session], count: int) -> set[tuple[int, str]]:
    """In each source, up to a third of the speakers: those with most sessions, and then with most audio."""
    material: dict[int, dict[str, list[float]]] = {}
    for session in sessions:
        clips = clips_in(session.data, Tally(session.name)).map(_wideband_seconds).quietly()
        material.setdefault(session.source, {}).setdefault(session.speaker, []).append(sum(each for _, each in clips))
    chosen = set()
    for source, speakers in material.items():
        ranked = sorted(speakers.items(), key=lambda item: (len(item[1]), sum(item[1])), reverse=True)
        chosen |= {(source, speaker) for speaker, _ in ranked[: min(count, len(ranked) // 3)]}
    if len(chosen) <= len({source for source, _ in chosen}):
        raise InputError(
            "calibration needs two held-out speakers of one source; give a source of at least six speakers"
        )
    return chosen


def training_pieces(
    session: Session, samples: Floats, band: Band, talkers: Sequence[Floats], seed: int
) -> Iterator[tuple[float, Floats]]:
    """Each piece's speed and frames. Telephone pieces are all degraded, half of them mildly."""
    import soxr

    rng, rate = seeded(seed, "pieces", session.speaker, session.name), band.voice.rate
    size = PIECE_SECONDS * rate
    for speed in SPEEDS:
        audio = samples if speed * RATE == rate else soxr.resample(samples, RATE * speed, rate)
        count = min(_PIECES_PER_SESSION, 2 * (len(audio) // size))
        for index, start in enumerate(np.linspace(0, len(audio) - size, count).astype(int)):
            piece, mild = audio[start : start + size], index % 2 == 0
            if not mild or rate < RATE:
                piece = degrade(piece, rate, talkers, mild, rng)
            if (voice := voice_features(piece, band.voice)) and len(voice.frames) >= _MIN_FRAMES:
                yield speed, voice.frames.astype(np.float16)


def calibration_pieces(session: Session, samples: Floats, band: Band, seed: int) -> Iterator[Floats]:
    """Pieces of several lengths that do not overlap. Each telephone piece has a line of its own."""
    rng, rate = seeded(seed, "calibration", session.speaker, session.name), band.voice.rate
    for piece in np.split(band.resampled(samples), np.cumsum(_CALIBRATION_SECONDS) * rate)[:-1]:
        if len(piece) >= min(_CALIBRATION_SECONDS) * rate:
            piece = degrade(piece, rate, [], True, rng) if rate < RATE else piece
            if voice := voice_features(piece, band.voice):
                yield voice.frames.astype(np.float16)
