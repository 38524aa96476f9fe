"""Fit the back end of a pretrained network, as that of CAM++ in the package is fitted."""

from collections.abc import Sequence
from dataclasses import replace

from speakertools.arrays import seeded
from speakertools.augment.sounds import Sounds
from speakertools.backend.cosine import CosineBackend
from speakertools.encoders.encoder import Encoder
from speakertools.store.backend import TrainedBackend
from speakertools.training import backend, margins
from speakertools.training.calibration_set import calibration_set
from speakertools.training.degraded_set import degraded_sets, with_channel_models, with_nuisances
from speakertools.training.sessions import Session, hold_out
from speakertools.vad.detector import SpeechDetector

_CONDITIONS_PER_SPEAKER, _EPISODES_PER_SPEAKER = 2.25, 167  # that is held out: 270 and 20,000 for the package's 120
_TERMS = backend.PLAIN_TERMS + backend.LENGTH_TERMS + backend.CURVE_TERMS + backend.BAND_TERMS + backend.CHANNEL_TERMS


def train_network_backend(
    encoder: Encoder,
    sessions: Sequence[Session],
    detector: SpeechDetector,
    sounds: Sounds,
    held_out: int,
    conditions: int,
    seed: int,
    threads: int,
) -> TrainedBackend:
    """The held-out speakers calibrate it, and the rest give its nuisance projection and its channel model."""
    seen, unseen, speakers = hold_out(sessions, held_out)
    (found,) = degraded_sets(seen, detector, sounds, conditions, [encoder], seed, threads)
    projected = with_nuisances(CosineBackend(encoder.name), found, margins.CAMPPLUS_NUISANCE_TOLERANCE, seed)
    guarded = with_channel_models(projected, found, seed, margins.CAMPPLUS_OUT_OF_DOMAIN_SCALE)
    simulated, episodes = round(_CONDITIONS_PER_SPEAKER * speakers), _EPISODES_PER_SPEAKER * speakers
    rows, labels = calibration_set(unseen, detector, sounds, simulated, encoder, seed, threads)
    fitted = backend.fit_calibration(guarded, rows, labels, _TERMS, seeded(seed, "calibration"), None, episodes)
    calibrated = replace(guarded, calibration=fitted.adjusted(margins.CAMPPLUS_MARGINS))
    shrunk = replace(calibrated, shrinkages=margins.CAMPPLUS_SHRINKAGES)
    return TrainedBackend(shrunk, encoder.part_sizes, encoder.probe)
