"""Thousands of conditions, each with a few speakers, and what they do to embeddings and to strangers' scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from speakertools.arrays import Floats, Mask, seeded
from speakertools.augment.conditions import Condition
from speakertools.augment.processing import draw_processing
from speakertools.augment.sounds import Sounds
from speakertools.backend.channel.model import CHANNEL_AXES, ChannelModel, channel_inputs
from speakertools.backend.channel.training import train_channel_model
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.embeddings import Embeddings, embed
from speakertools.corpora.synthetic import stray_sentence
from speakertools.encoders.encoder import Encoder
from speakertools.io.tables.table import progress
from speakertools.parallel import forked_map, ordered_map
from speakertools.training.sessions import Session
from speakertools.transforms.pca import leading_directions
from speakertools.vad.detector import SpeechDetector
from speakertools.vad.speech import RATE, Speech

SPEAKERS_PER_CONDITION = 4  # for the same work, more conditions teach more than more speakers do.
_SESSION_SECONDS, _EXCERPT_SECONDS = 25, (1.5, 6.0)
# With their shares of the conditions. Artificial voices have as much in common as voices through one bad codec.
_KINDS = {"plain": 0.11, "condition": 0.19, "processing": 0.68, "synthetic": 0.02}
_TELEPHONE_SHARE = 0.3  # of the second kind
# With fewer, a model has no channel models. After 16, one clean clip in five of a new voice was out of domain.
_MIN_SPEAKERS, _MIN_PLAIN_CONDITIONS = 50, 5
_BLOCK_CONDITIONS = 256
_SEED_NAME = "inflation"  # as when the package's models were trained. Another name would draw other conditions.
_CANDIDATE_AXES, _NUISANCE_AXES = 160, 100  # past the second, channels move CAM++ by too little to matter


@dataclass(frozen=True)
class DegradedSet:
    embeddings: Embeddings  # of SPEAKERS_PER_CONDITION different speakers for each condition in turn
    is_plain: Mask  # (conditions): real speech as it was recorded


def _degradation(kind: str, sounds: Sounds, rng: "np.random.Generator") -> Callable[..., Floats]:
    if kind == "condition":
        telephone = rng.random() < _TELEPHONE_SHARE
        return Condition.draw(sounds, [], telephone, not telephone or rng.random() < 0.5, rng).apply
    return draw_processing(sounds, rng).apply if kind == "processing" else lambda samples, _: samples


def degraded_sets(
    sessions: Sequence[Session],
    detector: SpeechDetector,
    sounds: Sounds,
    conditions: int,
    encoders: Sequence[Encoder],
    seed: int,
    threads: int,
) -> Sequence[DegradedSet | None]:
    """One for each encoder, of the same audio, with that many `conditions` for each speaker."""
    firsts = list({(session.source, session.speaker): session for session in reversed(sessions)}.values())
    read = ordered_map(lambda session: session.samples(_SESSION_SECONDS), firsts, threads)
    if len(audio := [samples for samples in read if len(detector.spans(samples))]) < _MIN_SPEAKERS:
        return [None] * len(encoders)

    def made(number: int) -> tuple[list[Embeddings], bool] | None:
        rng = seeded(seed, _SEED_NAME, str(number))
        kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
        degraded, rows = _degradation(kind, sounds, rng), []
        for speaker in rng.permutation(len(audio))[:SPEAKERS_PER_CONDITION]:
            whole = stray_sentence(rng) if kind == "synthetic" else audio[speaker]
            size = min(len(whole), int(RATE * rng.uniform(*_EXCERPT_SECONDS)))
            samples = degraded(whole[rng.integers(len(whole) - size + 1) :][:size], rng)
            speech = Speech(samples, detector.spans(samples))
            rows.append([row.compact() for encoder in encoders if (row := embed(encoder, [speech]))])
            if len(rows[-1]) < len(encoders):
                return None
        return [Embeddings.joined(own) for own in zip(*rows, strict=True)], kind == "plain"

    numbers = range(conditions * len(audio))
    found = [each for each in progress(forked_map(made, numbers, threads), len(numbers), "condition") if each]
    all_rows, is_plain = zip(*found, strict=True)
    return [DegradedSet(Embeddings.joined(own), np.array(is_plain)) for own in zip(*all_rows, strict=True)]


def mean_scores(backend: CosineBackend, embeddings: Embeddings, part: int) -> Floats:
    """(conditions, conditions): the mean S-normed score of two recordings. None is compared with itself."""
    means, scaled, offsets, own = [], [], [], []
    for at in range(0, len(embeddings), SPEAKERS_PER_CONDITION * _BLOCK_CONDITIONS):
        directions = backend.directions(embeddings[at : at + SPEAKERS_PER_CONDITION * _BLOCK_CONDITIONS])
        centres, deviations = (
            backend.statistics_of(directions)[:, part].T.reshape(2, -1, SPEAKERS_PER_CONDITION).astype("f4")
        )
        vectors = directions[part].reshape(*centres.shape, -1)
        means.append(vectors.mean(axis=1))
        scaled.append((vectors / deviations[..., None]).mean(axis=1))
        offsets.append((centres / deviations).mean(axis=1))
        own.append(((1 - centres) / deviations).mean(axis=1))
    # Z-norm is linear in the cosine, so the mean over all pairs is a product of two means.
    scores = np.vstack(scaled) @ np.vstack(means).T - np.concatenate(offsets)[:, None]
    np.fill_diagonal(
        scores, (SPEAKERS_PER_CONDITION * np.diag(scores) - np.concatenate(own)) / (SPEAKERS_PER_CONDITION - 1)
    )
    return np.asarray((scores + scores.T) / 2)


def channel_axes(directions: Floats, count: int, rng: "np.random.Generator") -> tuple[Floats, Floats]:
    """(size, count) axes along which conditions move all speakers alike, and the mean square of that move on each.

    Only products of different speakers under one condition are summed, so what a voice has of its own cancels.
    """
    grouped = directions.reshape(-1, SPEAKERS_PER_CONDITION, directions.shape[1])
    candidates, _ = leading_directions(grouped.mean(axis=1), _CANDIDATE_AXES, rng)
    coordinates = directions @ candidates
    sums = coordinates.reshape(len(grouped), SPEAKERS_PER_CONDITION, -1).sum(axis=1)
    variances, turn = np.linalg.eigh(
        (sums.T @ sums - coordinates.T @ coordinates) / (SPEAKERS_PER_CONDITION - 1) / len(directions)
    )
    return (candidates @ turn[:, ::-1][:, :count]).astype(np.float32), np.maximum(0, variances[::-1][:count])


def nuisance_axes(directions: Floats, tolerance: float, seed: int) -> Floats:
    """They shorten each axis on which channels have a greater mean square than `tolerance`, to about that much."""
    axes, moves = channel_axes(directions, _NUISANCE_AXES, seeded(seed, "nuisances"))
    return np.asarray(axes * np.sqrt(1 - (1 + moves / tolerance) ** -0.5), np.float32)


def _is_filled(found: DegradedSet, part: int) -> Mask:
    return np.asarray((found.embeddings.seconds[:, part] > 0).reshape(-1, SPEAKERS_PER_CONDITION).all(axis=1))


def _filled_biases(backend: CosineBackend, found: DegradedSet, part: int) -> tuple[DegradedSet, Floats] | None:
    """Of the conditions that fill this part. The unit is how much a few speakers' mean score varies in plain speech."""
    is_filled = _is_filled(found, part)
    own = DegradedSet(
        found.embeddings[np.flatnonzero(is_filled.repeat(SPEAKERS_PER_CONDITION))], found.is_plain[is_filled]
    )
    if own.is_plain.sum() < _MIN_PLAIN_CONDITIONS:
        return None
    usual = np.diag(biases := mean_scores(backend, own.embeddings, part))[own.is_plain]
    return own, (biases - usual.mean()) / usual.std()


def _fitted(
    found: DegradedSet, biases: Floats, axes: Floats, directions: Floats, rng: "np.random.Generator"
) -> ChannelModel:
    measures = channel_inputs(found.embeddings.acoustics, directions @ axes).reshape(
        len(biases), SPEAKERS_PER_CONDITION, -1
    )
    return train_channel_model(axes, measures, biases, found.is_plain, rng)


def with_channel_models(backend: CosineBackend, found: DegradedSet | None, seed: int) -> CosineBackend:
    """One for each part."""
    models = []
    for part in range(len(found.embeddings.part_sizes) if found else 0):
        if not (filled := found and _filled_biases(backend, found, part)):
            return backend
        (own, biases), rng = filled, seeded(seed, "fit")
        directions = np.vstack([backend.directions(block)[part] for block in backend.blocks(own.embeddings)])
        models.append(_fitted(own, biases, channel_axes(directions, CHANNEL_AXES, rng)[0], directions, rng))
    return replace(backend, channel_models=tuple(models))


def acoustic_channel_model(backend: CosineBackend, found: DegradedSet | None, seed: int) -> ChannelModel | None:
    """One that reads no embedding, and so serves any encoder. It learns from the built-in encoder and its back end.

    The truth for two conditions is their bias in the widest band that both fill, so a plain telephone is harmless.
    """
    wide, narrow = (found and _filled_biases(backend, found, part) for part in (0, 1))
    if not (wide and narrow):
        return None
    own, biases = narrow
    is_wide = _is_filled(own, 0)
    biases[np.ix_(is_wide, is_wide)] = wide[1]
    no_axes = np.zeros((1, CHANNEL_AXES), np.float32)
    return _fitted(own, biases, no_axes, np.zeros((len(own.embeddings), 1), np.float32), seeded(seed, "fit"))
