"""Give each frame a state and a Gaussian, by forced alignment or by decoding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.errors import InputError
from speakertools.models.gmm import Gaussians, Gmm
from speakertools.models.graphs import Graph, phone_loop, transcript_graph
from speakertools.models.hmm import AcousticModel, PhoneHmm
from speakertools.models.lexicon import Pronunciation
from speakertools.models.scoring import GmmBank, members_by_label
from speakertools.models.viterbi import best_paths

MAX_ALIGNMENT_CELLS = 1 << 28  # frames x graph nodes, at a few bytes each: about four minutes of speech
_DECODE_CELLS = 1 << 23  # frames x states; longer audio is decoded in chunks


@dataclass(frozen=True)
class Utterance:
    """Frames, and what is known of them: each word's pronunciations, each frame's state, or nothing."""

    frames: Floats
    words: Sequence[list[Pronunciation]] | None = None
    states: Ints | None = None


def batch_frames(model: AcousticModel) -> int:
    """How many frames to align at once: many for speed, within about 100 MB of state scores."""
    return 1 if isinstance(model, Gmm) else min(150_000, (1 << 24) // len(model.gmms))


def check_indices(indices: Ints, frames: int, size: int, what: str) -> Ints:
    if len(indices) != frames:
        raise InputError(f"it has {frames} frames but its alignment has {len(indices)}; align these same features")
    if indices.min() < 0 or indices.max() >= size:
        found = f"its alignment runs from {indices.min()} to {indices.max()} but the model has {size} {what}"
        raise InputError(f"{found}; use an alignment from this model, and not Kaldi's transition ids")
    return indices


class PhoneAligner:
    def __init__(self, hmm: PhoneHmm) -> None:
        self.hmm = hmm
        self._bank = GmmBank(hmm.gmms)
        self._bank.frame_scores(hmm.gmms[0].means)  # loads its kernel, which each process would otherwise do
        self._loop = phone_loop(hmm)
        self._phone_ids = {phone: index for index, phone in enumerate(hmm.phones)}
        # In float64, so that a frame's result does not depend on the frames that share its batch.
        self.by_state = [Gaussians(gmm, exact=True) for gmm in hmm.gmms]

    def _chunks(self, utterance: Utterance) -> list[tuple[Graph, Floats]]:
        count = len(utterance.frames)
        if utterance.words is None:
            parts = -(-count * len(self.hmm.gmms) // _DECODE_CELLS)
            return [(self._loop, frames) for frames in np.array_split(utterance.frames, parts)]
        graph = transcript_graph(self.hmm, self._phone_ids, utterance.words)
        if count * len(graph.states) > MAX_ALIGNMENT_CELLS:
            size = f"{count} frames x {len(graph.states)} states is past the limit of {MAX_ALIGNMENT_CELLS}"
            raise InputError(f"{size} for forced alignment; cut the recording into segments")
        return [(graph, utterance.frames)]

    def _paths(self, chunks: list[tuple[Graph, Floats]]) -> list[Ints | None]:
        scores = [self._bank.frame_scores(frames, graph.used_states) for graph, frames in chunks]
        return best_paths([graph for graph, _ in chunks], scores, self.hmm.self_loops)

    def states(self, utterances: Sequence[Utterance]) -> list[Ints | InputError]:
        results: dict[int, Ints | InputError] = {}
        whole: dict[int, tuple[Graph, Floats]] = {}
        for index, utterance in enumerate(utterances):
            try:
                if utterance.states is not None:
                    results[index] = check_indices(
                        utterance.states, len(utterance.frames), len(self.hmm.gmms), "states"
                    )
                elif len(chunks := self._chunks(utterance)) == 1:
                    whole[index] = chunks[0]
                else:
                    results[index] = np.concatenate([_found(self._paths([chunk])[0]) for chunk in chunks])
            except InputError as error:
                results[index] = error
        for index, path in zip(whole, self._paths(list(whole.values())), strict=True):
            results[index] = too_short() if path is None else path
        return [results[index] for index in range(len(utterances))]

    def gaussians(self, utterances: Sequence[Utterance]) -> list[Ints | InputError]:
        """Each frame's best Gaussian within its state, as an index into the stacked Gaussians."""
        results = self.states(utterances)
        aligned = {index: path for index, path in enumerate(results) if not isinstance(path, InputError)}
        if aligned:
            frames = np.vstack([utterances[index].frames for index in aligned])
            best = np.empty(len(frames), np.int32)
            for state, places in members_by_label(np.concatenate(list(aligned.values()))):
                best[places] = self.hmm.offsets[state] + self.by_state[state].best(frames[places])
            ends = np.cumsum([len(path) for path in aligned.values()])
            for index, part in zip(aligned, np.split(best, ends[:-1]), strict=True):
                results[index] = part
        return results


def too_short() -> InputError:
    return InputError(
        "it has too few frames for its phones; check its transcript, or read with the 'p' flag to skip it"
    )


def _found(path: Ints | None) -> Ints:
    if path is None:
        raise too_short()
    return path


class MixtureAligner:
    """A single GMM has no phones, so each frame takes its best Gaussian."""

    def __init__(self, gmm: Gmm) -> None:
        self._gaussians = Gaussians(gmm)

    def gaussians(self, utterances: Sequence[Utterance]) -> list[Ints | InputError]:
        return [self._gaussians.best(utterance.frames) for utterance in utterances]


def aligner_for(model: AcousticModel) -> PhoneAligner | MixtureAligner:
    return MixtureAligner(model) if isinstance(model, Gmm) else PhoneAligner(model)
