"""Fit the back end of a pretrained network. The package keeps its channel model and CAM++'s constants."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from speakertools.arrays import seeded
from speakertools.augment.sounds import Sounds
from speakertools.backend.calibration import TERMS
from speakertools.backend.campplus import uncalibrated_backend
from speakertools.backend.channel.model import ChannelModel
from speakertools.encoders.onnx import OnnxEncoder
from speakertools.store.backend import TrainedBackend
from speakertools.store.background import Background
from speakertools.training import backend, margins
from speakertools.training.calibration_set import calibration_set
from speakertools.training.degraded_set import acoustic_channel_model, degraded_sets
from speakertools.training.preparation import generated_nuisances
from speakertools.training.sessions import Session, hold_out
from speakertools.vad.detector import SpeechDetector

log = logging.getLogger(__name__)
_CONDITIONS_PER_SPEAKER, _EPISODES_PER_SPEAKER = 2.25, 167  # that is held out: 270 and 20,000 for the package's 120
_TERMS = backend.PLAIN_TERMS + backend.LENGTH_TERMS + backend.CURVE_TERMS + backend.BAND_TERMS + backend.CHANNEL_TERMS


def train_network_backend(
    encoder: OnnxEncoder,
    builtin: Background,
    sessions: Sequence[Session],
    detector: SpeechDetector,
    sounds: Sounds,
    held_out: int,
    conditions: int,
    seed: int,
    threads: int,
) -> tuple[TrainedBackend, ChannelModel | None]:
    """The held-out speakers calibrate it. The rest give the channel model, in which the network has no part."""
    seen, unseen, speakers = hold_out(sessions, held_out)
    (found,) = degraded_sets(seen, detector, sounds, conditions, [builtin.encoder], seed, threads)
    channel = acoustic_channel_model(builtin.backend, found, seed)
    guarded = uncalibrated_backend(encoder.name, generated_nuisances(encoder), channel)
    simulated, episodes = round(_CONDITIONS_PER_SPEAKER * speakers), _EPISODES_PER_SPEAKER * speakers
    rows, labels = calibration_set(unseen, detector, sounds, simulated, encoder, seed, threads)
    fitted = backend.fit_calibration(guarded, rows, labels, _TERMS, seeded(seed, "calibration"), None, episodes)
    calibration = fitted.adjusted(margins.NETWORK_MARGINS)
    weights = {
        term: round(weight, 2) for term, weight in zip(TERMS, calibration.weights[0].tolist(), strict=True) if weight
    }
    log.info(
        "weights %s; seconds from %.2f to %.2f; ratios from %.2f to %.2f",
        weights,
        *fitted.seconds_range,
        *fitted.ratio_range,
    )
    return TrainedBackend(replace(guarded, calibration=calibration), encoder.part_sizes, encoder.probe), channel
