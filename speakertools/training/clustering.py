"""Fit the model that decides which clusters of a recording merge, on recordings whose turns are known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Ints, Mask, numbered
from speakertools.diarization.clustering import Search, blocks_of
from speakertools.diarization.clusters import Clusters, Evidence, members_of, renumbered
from speakertools.diarization.merging import MergeModel, merge_terms
from speakertools.evaluation.fusion import train_fusion
from speakertools.io.data.turns import Turn
from speakertools.vad.speech import FRAMES_PER_SECOND

_LEAST_SHARE = 0.4  # of a cluster that its main speaker fills. One with less is noise, which may join any other.
# An example counts more if its clusters are large, since an error then costs more, and if few others are left.
_SIZE_POWER, _COUNT_POWER = 0.3, -0.7


@dataclass(frozen=True)
class Labelled:
    evidence: Evidence
    shares: Floats  # (subsegments, speakers): how much of each subsegment each one truly speaks in

    @classmethod
    def of(cls, evidence: Evidence, turns: Sequence[Turn]) -> "Labelled":
        times = np.array([(turn.start, turn.end) for turn in turns]) * FRAMES_PER_SECOND
        starts, stops = evidence.layout.starts[:, None], evidence.layout.stops[:, None]
        shared = (np.minimum(stops, times[:, 1]) - np.maximum(starts, times[:, 0])).clip(0) / (stops - starts)
        return cls(evidence, shared @ members_of(numbered(turn.speaker for turn in turns)).T)

    def __getitem__(self, rows: Ints) -> "Labelled":
        return Labelled(self.evidence[rows], self.shares[rows])

    def are_one(self, clusters: Clusters) -> Mask:
        members = members_of(clusters.labels) * self.evidence.weights
        spoken = members @ self.shares
        speakers, is_noise = spoken.argmax(axis=1), spoken.max(axis=1) <= _LEAST_SHARE * members.sum(axis=1)
        return np.asarray((speakers[:, None] == speakers) | is_noise | is_noise[:, None])


def _examples(recording: Labelled, usual_length: float, model: MergeModel | None) -> Floats:
    """Of each cluster that the search meets and its nearest other: the terms, whether they are one, and a weight.

    Without a model, the search follows the truth.
    """
    found: dict[frozenset[bytes], Floats] = {}

    def log_odds(clusters: Clusters) -> Floats:
        are_one, terms, sizes = recording.are_one(clusters), merge_terms(clusters), clusters.sizes
        nearness = model.log_odds(clusters) if model else clusters.normalised_cosines + 2
        np.fill_diagonal(nearness, -np.inf)
        keys = [members.tobytes() for members in members_of(clusters.labels)]
        for own, other in enumerate(nearness.argmax(axis=1)):
            if size := min(sizes[own], sizes[other]):
                row = np.append(
                    terms[own, other], [are_one[own, other], size**_SIZE_POWER * len(sizes) ** _COUNT_POWER]
                )
                found.setdefault(frozenset((keys[own], keys[other])), row)
        return nearness if model else np.where(are_one, nearness, -np.inf)

    Search(recording.evidence, usual_length, log_odds).best_labels()
    return np.array(list(found.values()))


def _fitted(all_examples: list[Floats], usual_length: float) -> MergeModel:
    """A recording counts as the root of its number of examples, which are much alike."""
    rows = np.vstack(used := [each for each in all_examples if len(each)])
    weights = rows[:, -1] * np.concatenate([np.full(len(each), len(each) ** -0.5) for each in used])
    prior = float(np.average(are_one := rows[:, -2] == 1, weights=weights))
    *slopes, offset = train_fusion(rows[:, 1:-2], are_one, prior, weights).tolist()
    return MergeModel(usual_length, (offset + float(np.log(prior / (1 - prior))), *slopes))


def _true_length(recording: Labelled) -> float:
    labels = renumbered(recording.shares.argmax(axis=1))
    return Clusters.of(recording.evidence, labels, recording.evidence.products(labels), 0).recording_length


def fit_merging(recordings: Sequence[Labelled]) -> MergeModel:
    """By logistic regression, on the choices of a search that follows the truth and of one that follows a first fit."""
    distinct = (each[np.unique(each.evidence.originals())] for each in recordings)
    blocks = [each[rows] for each in distinct for rows in blocks_of(each.evidence)]
    blocks = [each for each in blocks if each.evidence.is_clear.any()]
    length = float(np.median(list(map(_true_length, blocks))))
    examples = [_examples(each, length, None) for each in blocks]
    first = _fitted(examples, length)
    return _fitted(examples + [_examples(each, length, first) for each in blocks], length)
