"""Train a background model, which is the built-in encoder and its back end, from data directories."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np

from speakertools.arrays import Floats, numbered, seeded
from speakertools.augment.sounds import Sounds
from speakertools.backend.cosine import CosineBackend
from speakertools.encoders.builtin.encoder import BUILTIN, BandModel, BuiltinEncoder, Subsystem
from speakertools.encoders.builtin.settings import BANDS, COMMON_DIRECTIONS, SUBSYSTEMS, Scales
from speakertools.encoders.builtin.statistics import Extractor, Statistics
from speakertools.errors import InputError
from speakertools.io.spool import Spool
from speakertools.io.tables.table import progress
from speakertools.parallel import ordered_map
from speakertools.store.background import Background
from speakertools.training import estimation
from speakertools.training.backend import (
    CHANNEL_TERMS,
    CURVE_TERMS,
    LENGTH_TERMS,
    OUT_OF_DOMAIN_TERMS,
    PLAIN_TERMS,
    RUMBLE_TERMS,
    fit_calibration,
)
from speakertools.training.calibration_set import calibration_set
from speakertools.training.degraded_set import degraded_sets, with_channel_models
from speakertools.training.excerpts import EXCERPT_SECONDS, training_excerpts
from speakertools.training.margins import BUILTIN_MARGINS, BUILTIN_SHRINKAGES
from speakertools.training.sessions import Session, hold_out
from speakertools.transforms.vector import unit
from speakertools.vad.detector import SpeechDetector

log = logging.getLogger(__name__)
_COHORT, _COHORT_TOP = 480, 100  # excerpts: as many as fit a model file of 15 MB, and the nearest of them
_TALKERS = 200  # whose speech makes babble
_MIN_EXCERPTS = 50
_BLOCK_EXCERPTS = 256
_CONDITIONS_PER_SPEAKER = 7  # that is held out
_EPISODES_PER_SPEAKER = 400  # with a tenth as many, the weights of rare conditions depend on the seed
# Narrowness chooses the band, so it is no term.
_CALIBRATION_TERMS = (*PLAIN_TERMS, *CURVE_TERMS, *LENGTH_TERMS, *CHANNEL_TERMS, *RUMBLE_TERMS, *OUT_OF_DOMAIN_TERMS)


@dataclass
class Excerpts:
    """Frames on disk, with each excerpt's session and speed."""

    spool: Spool
    labels: list[tuple[int, float]] = field(default_factory=list)

    def add(self, session: int, speed: float, frames: Floats) -> None:
        self.spool.add(str(len(self.labels)), frames)
        self.labels.append((session, speed))

    def frames(self, index: int) -> Floats:
        return self.spool[str(index)]

    def statistics(self, extractor: Extractor, count: int) -> Statistics:
        """Of the first excerpts."""
        every_second = slice(None, None, 2)
        whole = extractor([self.frames(0)], every_second)[np.zeros(count, int)]
        for at in range(0, count, _BLOCK_EXCERPTS):
            part = extractor(
                [self.frames(index) for index in range(at, min(at + _BLOCK_EXCERPTS, count))], every_second
            )
            for target, array in zip(vars(whole).values(), vars(part).values(), strict=True):
                target[at : at + _BLOCK_EXCERPTS] = array
        return whole


def _train_band(
    name: str, excerpts: Excerpts, sessions: Sequence[Session], steps: int, seed: int
) -> tuple[BandModel, Floats]:
    """The model and its cohort, from the excerpts of `sessions`, which were the first to be cut."""
    labels = [(index, speed) for index, speed in excerpts.labels if index < len(sessions)]
    if len(labels) < _MIN_EXCERPTS:
        found = f"{len(labels)} excerpts of {EXCERPT_SECONDS} s"
        raise InputError(f"the data gives {found}, fewer than {_MIN_EXCERPTS}; give more speech")
    rng = seeded(seed, "background")
    speakers = numbered((sessions[index].source, sessions[index].speaker, speed) for index, speed in labels)
    cohort = rng.permutation(len(labels))[:_COHORT]

    def fitted(scales: Scales) -> tuple[Subsystem, Floats]:
        extractor = estimation.estimate_extractor(BANDS[name], scales, excerpts.frames, speakers, steps, rng)
        stats = excerpts.statistics(extractor, len(labels))
        projection = estimation.estimate_projection(
            extractor, stats, speakers, numbered(labels), COMMON_DIRECTIONS[name], rng
        )
        return Subsystem(extractor, projection), projection(stats[cohort])

    subsystems, vectors = zip(*map(fitted, SUBSYSTEMS), strict=True)
    return BandModel(subsystems), unit(np.hstack(vectors))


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
    conditions: int,
    steps: int,
    seed: int,
    threads: int,
) -> Background:
    """Scores of speakers whom a model has seen are too good to calibrate on.

    So it is trained without the held-out speakers, calibrated on them, and then trained again with them.
    """
    seen, unseen, speakers = hold_out(sessions, held_out)
    sessions = seen + unseen
    log.info("%d sessions; %d speakers are held out for calibration", len(sessions), speakers)
    talkers = [session.samples(EXCERPT_SECONDS) for session in seen[:_TALKERS]]
    with ExitStack() as spools:
        excerpts = {name: Excerpts(spools.enter_context(Spool())) for name in BANDS}
        cut = ordered_map(
            lambda session: list(training_excerpts(session, detector, sounds, talkers, seed)), sessions, threads
        )
        for index, own_excerpts in enumerate(progress(cut, len(sessions), "session")):
            for name, speed, frames in own_excerpts:
                excerpts[name].add(index, speed, frames)

        def trained(own: Sequence[Session]) -> Background:
            return _assembled(
                list(ordered_map(lambda name: _train_band(name, excerpts[name], own, steps, seed), BANDS, threads))
            )

        without, whole = trained(seen), trained(sessions)
    simulated, episodes = _CONDITIONS_PER_SPEAKER * speakers, _EPISODES_PER_SPEAKER * speakers
    rows, labels = calibration_set(unseen, detector, sounds, simulated, without.encoder, seed, threads)
    # A channel model reads directions of the embedding, which the two encoders do not share. So each gets its own.
    found = degraded_sets(seen, detector, sounds, conditions, [without.encoder, whole.encoder], seed, threads)
    tuning = with_channel_models(without.backend, found[0], seed)
    final = with_channel_models(whole.backend, found[1], seed)
    fitted = fit_calibration(tuning, rows, labels, _CALIBRATION_TERMS, seeded(seed, "calibration"), None, episodes)
    calibration = fitted.adjusted(BUILTIN_MARGINS)
    return replace(whole, backend=replace(final, calibration=calibration, shrinkages=BUILTIN_SHRINKAGES))
