"""Thousands of conditions, each with a few speakers, and what they do to embeddings and to strangers' scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from speakertools.arrays import Floats, Mask, seeded
from speakertools.augment.conditions import Condition
from speakertools.augment.processing import draw_processing
from speakertools.augment.sounds import Sounds
from speakertools.backend.channel.model import CHANNEL_AXES, channel_inputs
from speakertools.backend.channel.training import train_channel_model
from speakertools.backend.cosine import CosineBackend
from speakertools.backend.embeddings import Embeddings, embed
from speakertools.corpora.synthetic import stray_sentence
from speakertools.encoders.encoder import Encoder
from speakertools.io.tables.table import progress
from speakertools.parallel import ordered_map
from speakertools.training.sessions import Session
from speakertools.transforms.pca import leading_directions
from speakertools.vad.detector import SpeechDetector
from speakertools.vad.speech import RATE, Speech

_SPEAKERS = 4  # for each condition. For the same work, more conditions teach more than more speakers do.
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
    embeddings: Embeddings  # of _SPEAKERS different speakers for each condition in turn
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
        for speaker in rng.permutation(len(audio))[:_SPEAKERS]:
            whole = stray_sentence(rng) if kind == "synthetic" else audio[speaker]
            size = min(len(whole), int(RATE * rng.uniform(*_EXCERPT_SECONDS)))
            samples = degraded(whole[rng.integers(len(whole) - size + 1) :][:size], rng)
            speech = Speech(samples, detector.spans(samples))
            rows.append([row.compact() for encoder in encoders if (row := embed(encoder, [speech]))])
            if len(rows[-1]) < len(encoders):
                return None
        return [Embeddings.joined(own) for own in zip(*rows, strict=True)], kind == "plain"

    numbers = range(conditions * len(audio))
    found = [each for each in progress(ordered_map(made, numbers, threads), len(numbers), "condition") if each]
    all_rows, is_plain = zip(*found, strict=True)
    return [DegradedSet(Embeddings.joined(own), np.array(is_plain)) for own in zip(*all_rows, strict=True)]


def mean_scores(backend: CosineBackend, embeddings: Embeddings, part: int) -> Floats:
    """(conditions, conditions): the mean S-normed score of two recordings. None is compared with itself."""
    means, scaled, offsets, own = [], [], [], []
    for at in range(0, len(embeddings), _SPEAKERS * _BLOCK_CONDITIONS):
        directions = backend.directions(embeddings[at : at + _SPEAKERS * _BLOCK_CONDITIONS])
        centres, deviations = backend.statistics_of(directions)[:, part].T.reshape(2, -1, _SPEAKERS).astype("f4")
        vectors = directions[part].reshape(*centres.shape, -1)
        means.append(vectors.mean(axis=1))
        scaled.append((vectors / deviations[..., None]).mean(axis=1))
        offsets.append((centres / deviations).mean(axis=1))
        own.append(((1 - centres) / deviations).mean(axis=1))
    # Z-norm is linear in the cosine, so the mean over all pairs is a product of two means.
    scores = np.vstack(scaled) @ np.vstack(means).T - np.concatenate(offsets)[:, None]
    np.fill_diagonal(scores, (_SPEAKERS * np.diag(scores) - np.concatenate(own)) / (_SPEAKERS - 1))
    return np.asarray((scores + scores.T) / 2)


def channel_axes(directions: Floats, count: int, rng: "np.random.Generator") -> tuple[Floats, Floats]:
    """(size, count) axes along which conditions move all speakers alike, and the mean square of that move on each.

    Only products of different speakers under one condition are summed, so what a voice has of its own cancels.
    """
    grouped = directions.reshape(-1, _SPEAKERS, directions.shape[1])
    candidates, _ = leading_directions(grouped.mean(axis=1), _CANDIDATE_AXES, rng)
    coordinates = directions @ candidates
    sums = coordinates.reshape(len(grouped), _SPEAKERS, -1).sum(axis=1)
    variances, turn = np.linalg.eigh((sums.T @ sums - coordinates.T @ coordinates) / (_SPEAKERS - 1) / len(directions))
    return (candidates @ turn[:, ::-1][:, :count]).astype(np.float32), np.maximum(0, variances[::-1][:count])


def with_nuisances(backend: CosineBackend, found: DegradedSet | None, tolerance: float, seed: int) -> CosineBackend:
    """It shortens each axis on which channels have a greater mean square than `tolerance`, to about that much."""
    if found is None:
        return backend
    parts = backend.directions(found.embeddings)
    by_part = (channel_axes(part, _NUISANCE_AXES, seeded(seed, "nuisances")) for part in parts)
    return replace(
        backend, nuisances=tuple(axes * np.sqrt(1 - (1 + moves / tolerance) ** -0.5) for axes, moves in by_part)
    )


def with_channel_models(
    backend: CosineBackend, found: DegradedSet | None, seed: int, out_of_domain_scale: float = 1
) -> CosineBackend:
    """One for each part. The unit of bias is how much the mean score of a few speakers varies in plain speech."""
    if found is None:
        return backend
    models = []
    for part in range(len(found.embeddings.part_sizes)):
        is_filled = (found.embeddings.seconds[:, part] > 0).reshape(-1, _SPEAKERS).all(axis=1)
        embeddings, is_plain = found.embeddings[np.flatnonzero(is_filled.repeat(_SPEAKERS))], found.is_plain[is_filled]
        if is_plain.sum() < _MIN_PLAIN_CONDITIONS:
            return backend
        biases, rng = mean_scores(backend, embeddings, part), seeded(seed, "fit")
        usual = np.diag(biases)[is_plain]
        biases = (biases - usual.mean()) / usual.std()
        directions = np.vstack([backend.directions(block)[part] for block in backend.blocks(embeddings)])
        axes, _ = channel_axes(directions, CHANNEL_AXES, rng)
        measures = channel_inputs(embeddings.acoustics, directions @ axes).reshape(len(is_plain), _SPEAKERS, -1)
        model = train_channel_model(axes, measures, biases, is_plain, rng)
        models.append(replace(model, whitener=out_of_domain_scale * model.whitener))
    return replace(backend, channel_models=tuple(models))
