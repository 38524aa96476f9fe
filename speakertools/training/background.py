"""Train a background model, which is the built-in encoder and its back end, from data directories."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np

from speakertools.arrays import Floats, numbered, seeded
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.doubt import Caution
from speakertools.backend.training import (
    CURVE_TERMS,
    FAULT_TERMS,
    LENGTH_TERMS,
    NOVELTY_TERMS,
    PLAIN_TERMS,
    RUMBLE_TERMS,
    fit_calibration,
)
from speakertools.corpora.sounds import Sounds
from speakertools.encoders.builtin.encoder import BUILTIN, BandModel, BuiltinEncoder, View
from speakertools.encoders.builtin.settings import BANDS, COMMON_DIRECTIONS, VIEWS, Scales
from speakertools.encoders.builtin.statistics import Extractor, Statistics
from speakertools.errors import InputError
from speakertools.features.detection import SpeechDetector
from speakertools.io.spool import Spool
from speakertools.io.tables.table import progress
from speakertools.parallel import ordered_map
from speakertools.store.background import Background
from speakertools.training import estimation
from speakertools.training.calibration_set import calibration_set
from speakertools.training.fault_set import fault_sets, fit_fault_models
from speakertools.training.pieces import PIECE_SECONDS, training_pieces
from speakertools.training.sessions import Session, choose_held_out
from speakertools.transforms.vector import unit

log = logging.getLogger(__name__)
_COHORT, _COHORT_TOP = 480, 100  # pieces: as many as fit a model file of 15 MB, and the nearest of them
_TALKERS = 200  # whose speech makes babble
_MIN_PIECES = 50
_BLOCK_PIECES = 256
_CONDITIONS_PER_SPEAKER = 7  # that is held out
_EPISODES_PER_SPEAKER = 400  # with a tenth as many, the weights of rare conditions depend on the seed
# Narrowness chooses the band, so it is no term.
_CALIBRATION_TERMS = (*PLAIN_TERMS, *CURVE_TERMS, *LENGTH_TERMS, *FAULT_TERMS, *RUMBLE_TERMS, *NOVELTY_TERMS)
# Added to each band's weights. Held-out speakers needed these under rooms and sounds that training had not met.
_MARGINS = {
    "offset": (-1.6, -1.2),  # a name takes more
    "company": (0.85, 0.9),  # above all while few are enrolled, when nothing shows what a stranger shares with them
    "lone_colouring": (0.0, -1.0),  # a room that one speaker shares with the test
    "novelty": (-0.3, 0.0),  # a noise that all share
    "lone_novelty": (0.3, 0.0),
    "novelty_gap": (0.6, 0.0),  # a noise in the test alone, which lowers the true speaker's score
    "lone_clarity": (-4.0, 0.0),  # it cannot be fitted, since no background speakers share a studio
}
# From the same speakers, under codecs and filters. The wide band still tells voices apart where all share a fault.
_CAUTIONS = Caution(1.0, 3.0, 0.62, others_share=2.0), Caution(0.8, 1.8, 0.6)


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

    def statistics(self, extractor: Extractor, count: int) -> Statistics:
        """Of the first pieces."""
        every_second = slice(None, None, 2)
        whole = extractor([self.frames(0)], every_second)[np.zeros(count, int)]
        for at in range(0, count, _BLOCK_PIECES):
            part = extractor([self.frames(index) for index in range(at, min(at + _BLOCK_PIECES, count))], every_second)
            for target, array in zip(vars(whole).values(), vars(part).values(), strict=True):
                target[at : at + _BLOCK_PIECES] = array
        return whole


def _train_band(
    name: str, pieces: Pieces, sessions: Sequence[Session], steps: int, seed: int
) -> tuple[BandModel, Floats]:
    """The model and its cohort, from the pieces of `sessions`, which are the first ones that were cut."""
    labels = [(index, speed) for index, speed in pieces.labels if index < len(sessions)]
    if len(labels) < _MIN_PIECES:
        raise InputError(
            f"the data gives {len(labels)} pieces of {PIECE_SECONDS} s, fewer than {_MIN_PIECES}; give more speech"
        )
    rng = seeded(seed, "background")
    speakers = numbered((sessions[index].source, sessions[index].speaker, speed) for index, speed in labels)
    cohort = rng.permutation(len(labels))[:_COHORT]

    def fitted(scales: Scales) -> tuple[View, Floats]:
        extractor = estimation.estimate_extractor(BANDS[name], scales, pieces.frames, speakers, steps, rng)
        stats = pieces.statistics(extractor, len(labels))
        projection = estimation.estimate_projection(
            extractor, stats, speakers, numbered(labels), COMMON_DIRECTIONS[name], rng
        )
        return View(extractor, projection), projection(stats[cohort])

    views, vectors = zip(*map(fitted, VIEWS), strict=True)
    return BandModel(views), unit(np.hstack(vectors))


def _assembled(bands: Sequence[tuple[BandModel, Floats]]) -> Background:
    models, cohorts = zip(*bands, strict=True)
    top = min(_COHORT_TOP, min(map(len, cohorts)) // 2)
    return Background(
        BuiltinEncoder(dict(zip(BANDS, models, strict=True))), CosineBackend(BUILTIN, None, cohorts, top).with_floor()
    )


def train_background(
    sessions: Sequence[Session],
    detector: SpeechDetector,
    sounds: Sounds,
    held_out: int,
    steps: int,
    seed: int,
    threads: int,
) -> Background:
    """Scores of speakers whom a model has seen are too good to calibrate on.

    So it is trained without the held-out speakers, calibrated on them, and then trained again with them.
    """
    apart = choose_held_out(sessions, held_out)
    sessions = sorted(sessions, key=lambda session: (session.source, session.speaker) in apart)
    first_apart = sum((session.source, session.speaker) not in apart for session in sessions)
    log.info("%d sessions; %d speakers are held out for calibration", len(sessions), len(apart))
    talkers = [session.samples(PIECE_SECONDS) for session in sessions[: min(_TALKERS, first_apart)]]
    with ExitStack() as spools:
        pieces = {name: Pieces(spools.enter_context(Spool())) for name in BANDS}
        cut = ordered_map(
            lambda session: list(training_pieces(session, detector, sounds, talkers, seed)), sessions, threads
        )
        for index, own_pieces in enumerate(progress(cut, len(sessions), "session")):
            for name, speed, frames in own_pieces:
                pieces[name].add(index, speed, frames)

        def trained(own: Sequence[Session]) -> Background:
            return _assembled(
                list(ordered_map(lambda name: _train_band(name, pieces[name], own, steps, seed), BANDS, threads))
            )

        without, whole = trained(sessions[:first_apart]), trained(sessions)
    seen, unseen, conditions = sessions[:first_apart], sessions[first_apart:], _CONDITIONS_PER_SPEAKER * len(apart)
    rows, labels = calibration_set(unseen, detector, sounds, conditions, without.encoder, seed, threads)
    # A fault model reads directions of the embedding, which the two encoders do not share. So each gets its own.
    found = fault_sets(seen, detector, sounds, [without.encoder, whole.encoder], seed, threads)
    faults, final_faults = (
        fit_fault_models(each.backend, own, seed) for each, own in zip((without, whole), found, strict=True)
    )
    rng, episodes = seeded(seed, "calibration"), _EPISODES_PER_SPEAKER * len(apart)
    calibration = fit_calibration(without.backend, rows, labels, _CALIBRATION_TERMS, rng, None, episodes, faults)
    calibration = replace(calibration.adjusted(_MARGINS), fault_models=final_faults, cautions=_CAUTIONS)
    return replace(whole, backend=replace(whole.backend, calibration=calibration))
