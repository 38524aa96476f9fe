"""Train the speech detector on scenes of background speech and other sounds."""

import logging
from collections.abc import Sequence

import numpy as np

from speakertools.arrays import Floats, Mask, seeded
from speakertools.augment.scenes import FRAMES, Scenes
from speakertools.augment.sounds import Sounds
from speakertools.errors import InputError
from speakertools.io.tables.table import progress
from speakertools.optimiser import Weights, minimise
from speakertools.parallel import ordered_map
from speakertools.training.sessions import Session
from speakertools.vad import convolution
from speakertools.vad.network import DIM, NARROW_FILTERS, NetworkDetector, filter_powers, network_input

log = logging.getLogger(__name__)
_SESSION_SECONDS = 30  # of each: many voices teach more than much of one
_WIDTH = 80  # channels of each layer, which makes 110,000 weights
_BATCH_SCENES, _PEAK_RATE, _WEIGHT_DECAY = 32, 3e-3, 0.1
_EXCERPT_FRAMES, _SHORT_SHARE, _SHORT_FRAMES = 150, 0.25, (12, 50)  # short excerpts are like files of one word
_COLOUR_NEPERS, _COLOUR_TERMS = 0.6, 6  # a smooth random gain on each scene's filters
_SHIFT_FILTERS = 2  # and a shift along them, as of a higher or lower voice
_QUIET_LEVEL, _QUIET_IMPORTANCE = -0.6, 0.2  # the level feature of a frame 20 dB below its loudest neighbour
_LOG_STEPS = 500


def _batch(powers: Floats, labels: Mask, rng: "np.random.Generator") -> tuple[Floats, Floats]:
    """(T, B, DIM) features and (T, B) labels, each time with new colours, so that no scene is learnt by heart."""
    length = int(rng.integers(*_SHORT_FRAMES)) if rng.random() < _SHORT_SHARE else _EXCERPT_FRAMES
    count = _BATCH_SCENES * min(3, _EXCERPT_FRAMES // length)
    scenes = rng.integers(len(powers), size=count)
    times = np.arange(length)[:, None] + rng.integers(FRAMES - length, size=count)
    filters = np.arange(powers.shape[2])
    shifted = np.clip(filters + rng.integers(-_SHIFT_FILTERS, _SHIFT_FILTERS + 1), 0, NARROW_FILTERS - 1)
    shapes = np.cos(np.pi * np.outer(np.arange(1, _COLOUR_TERMS + 1), filters / len(filters)))
    gains = np.exp(rng.normal(0, _COLOUR_NEPERS, (count, _COLOUR_TERMS)) @ shapes).astype(np.float32)
    chosen = powers[scenes, times][..., np.where(filters < NARROW_FILTERS, shifted, filters)]
    return network_input(chosen * gains), labels[scenes, times].astype(np.float32)


def _importance(features: Floats) -> Floats:
    """Where a pause starts is a matter of taste, so quiet frames count little beside the loud ones."""
    weights = np.where(features[..., -1] > _QUIET_LEVEL, 1, _QUIET_IMPORTANCE).astype(np.float32)
    return np.asarray(weights / weights.sum())


def train_detector(
    sessions: Sequence[Session], sounds: Sounds, count: int, steps: int, seed: int, threads: int
) -> NetworkDetector:
    """`count` scenes are made once, and `steps` batches are drawn from them."""
    scenes = Scenes(list(ordered_map(lambda session: session.samples(_SESSION_SECONDS), sessions, threads)), sounds)
    if not scenes.speech:
        raise InputError("no session has a second of speech; give more")

    def scene(number: int) -> tuple[Floats, Mask]:
        samples, marks = scenes.draw(seeded(seed, "scene", str(number)))
        return filter_powers(samples), marks

    powers, labels = map(
        np.array, zip(*progress(ordered_map(scene, range(count), threads), count, "scene"), strict=True)
    )
    rng, losses = seeded(seed, "detector"), []
    weights = convolution.initial_weights(DIM, _WIDTH, rng)

    def gradients_at(step: int) -> Weights:
        features, truth = _batch(powers, labels, rng)
        loss, gradients = convolution.loss_and_gradients(weights, features, truth, _importance(features))
        losses.append(loss)
        if (step + 1) % _LOG_STEPS == 0:
            log.info("step %d: cross-entropy %.4f per frame", step + 1, np.mean(losses[-_LOG_STEPS:]))
        return gradients

    minimise(weights, gradients_at, steps, _PEAK_RATE, _WEIGHT_DECAY)
    return NetworkDetector(weights)
