"""Train a background model from data directories."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np

from speakertools.arrays import Floats, seeded
from speakertools.errors import InputError
from speakertools.identify import estimation
from speakertools.identify.background import Background
from speakertools.identify.bands import BANDS, Band
from speakertools.identify.estimation import numbered
from speakertools.identify.extractor import Extractor, Statistics
from speakertools.identify.model import BandModel
from speakertools.identify.pieces import PIECE_SECONDS, Session, calibration_pieces, choose_held_out, training_pieces
from speakertools.io.spool import Spool
from speakertools.io.tables.table import progress
from speakertools.parallel import ordered_map

log = logging.getLogger(__name__)
_COHORT = 300
_TALKERS = 200
_MIN_PIECES = 50


@dataclass
class Pieces:
    """Frames on disk, with each piece's session and speed."""

    spool: Spool
    labels: list[tuple[int, float]] = field(default_factory=list)

    def add(self, session: int, speed: float, frames: Floats) -> None:
        self.spool.add(str(len(self.labels)), frames)
        self.labels.append((session, speed))

    def frames(self, index: int) -> Floats:
        return self.spool[str(index)]

    def statistics(self, extractor: Extractor) -> Statistics:
        count = len(self.labels)
        whole = extractor([self.frames(0)])[np.zeros(count, int)]
        for at in range(0, count, 256):
            part = extractor([self.frames(index) for index in range(at, min(at + 256, count))], network_stride=2)
            for target, array in zip(vars(whole).values(), vars(part).values(), strict=True):
                target[at : at + 256] = array
        return whole


def _train_band(
    band: Band, training: Pieces, trials: Pieces, sessions: Sequence[Session], seen: int, steps: int, seed: int
) -> BandModel:
    """The first `seen` training pieces are of speakers who are not held out."""
    if seen < _MIN_PIECES or not trials.labels:
        raise InputError(
            f"the data gives {seen} pieces of {PIECE_SECONDS} s, fewer than {_MIN_PIECES}; give more speech"
        )
    rng = seeded(seed, "background")
    speakers = numbered((sessions[index].source, sessions[index].speaker, speed) for index, speed in training.labels)
    extractor = estimation.estimate_extractor(band, training.frames, speakers[:seen], steps, rng)
    stats = training.statistics(extractor)

    def fitted(count: int) -> BandModel:
        embedder = estimation.estimate_embedder(
            extractor, stats[:count], speakers[:count], numbered(training.labels[:count]), rng
        )
        return BandModel(extractor, embedder, embedder(stats[rng.permutation(count)[:_COHORT]]), np.zeros(4))

    # Scores of speakers whom the model has seen are too good to calibrate on. So it is fitted without
    # the held-out speakers, calibrated on them, and then fitted again with them.
    model = fitted(seen)
    profiles = model.profiles([model.voiceprint(trials.frames(index)) for index in range(len(trials.labels))])
    origins = [sessions[index] for index, _ in trials.labels]
    people, sources = (
        numbered((each.source, each.speaker) for each in origins),
        numbered(each.source for each in origins),
    )
    calibration = estimation.estimate_calibration(profiles, people, numbered(trials.labels), sources)
    log.info("%d Hz: %d pieces, calibration %s", band.voice.rate, len(speakers), calibration.round(2))
    return replace(fitted(len(speakers)), calibration=calibration)


def train_background(sessions: Sequence[Session], held_out: int, steps: int, seed: int, threads: int) -> Background:
    apart = choose_held_out(sessions, held_out)
    sessions = sorted(sessions, key=lambda session: (session.source, session.speaker) in apart)
    first_apart = sum((session.source, session.speaker) not in apart for session in sessions)
    log.info("%d sessions; %d speakers are held out for calibration", len(sessions), len(apart))
    voices = [session.samples(PIECE_SECONDS) for session in sessions[: min(_TALKERS, first_apart)]]
    talkers = {name: [band.resampled(voice) for voice in voices] for name, band in BANDS.items()}

    def cut(index: int) -> dict[str, tuple[list[tuple[float, Floats]], list[Floats]]]:
        session = sessions[index]
        samples = session.samples()
        return {
            name: (
                list(training_pieces(session, samples, band, talkers[name], seed)),
                list(calibration_pieces(session, samples, band, seed)) if index >= first_apart else [],
            )
            for name, band in BANDS.items()
        }

    with ExitStack() as spools:
        training, trials = ({name: Pieces(spools.enter_context(Spool())) for name in BANDS} for _ in range(2))
        for index, found in enumerate(
            progress(ordered_map(cut, range(len(sessions)), threads), len(sessions), "session")
        ):
            for name, (pieces, tests) in found.items():
                for speed, frames in pieces:
                    training[name].add(index, speed, frames)
                for frames in tests:
                    trials[name].add(index, 1, frames)

        def train(name: str) -> BandModel:
            seen = sum(index < first_apart for index, _ in training[name].labels)
            return _train_band(BANDS[name], training[name], trials[name], sessions, seen, steps, seed)

        return dict(zip(BANDS, ordered_map(train, BANDS, threads), strict=True))
