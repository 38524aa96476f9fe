"""Viterbi training of phone HMMs from a flat start."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.models import em
from speakertools.models.align import PhoneAligner, Utterance, too_short
from speakertools.models.gmm import Gmm, Scaling
from speakertools.models.hmm import SILENCE, PhoneHmm
from speakertools.models.scoring import members_by_label

STATES_PER_PHONE = 3
MAX_STATES = 1 << 16
_FRAMES_PER_GAUSSIAN = 20  # a state grows only while it has this many for each, and needs as many to be updated


@dataclass(frozen=True)
class HmmStats:
    gaussians: em.GmmStats  # of the stacked Gaussians, each state's rows in that state's coordinates
    visits: Floats  # per state: how often it was entered

    def __add__(self, other: "HmmStats") -> "HmmStats":
        return HmmStats(self.gaussians + other.gaussians, self.visits + other.visits)


def flat_start(phones: list[str], states_per_phone: int, data: Scaling) -> PhoneHmm:
    """Every state is the one Gaussian of all the data."""
    count = len(phones) * states_per_phone
    gmm = Gmm(np.ones(1), data.centre[None], data.deviation[None] ** 2)
    return PhoneHmm(phones, [gmm] * count, np.full(count, 0.5), np.full(count, 1 / count))


def require_alignable(utterance: Utterance) -> None:
    """Refuse before training what a later pass could not align."""
    if utterance.states is None:
        phones = sum(min(map(len, options)) for options in utterance.words or [])
        if len(utterance.frames) < STATES_PER_PHONE * max(1, phones):
            raise too_short()


def spread_evenly(hmm: PhoneHmm, utterance: Utterance) -> Utterance:
    """The first alignment: silence, each word's first pronunciation and silence, with equal time for each state."""
    if utterance.words is None:
        return utterance
    phones = [SILENCE, *(phone for options in utterance.words for phone in options[0]), SILENCE]
    width = hmm.states_per_phone
    states = (np.array([hmm.phones.index(phone) for phone in phones])[:, None] * width + np.arange(width)).ravel()
    count = len(utterance.frames)
    return Utterance(utterance.frames, states=states[np.arange(count) * len(states) // count])


def gather_stats(aligner: PhoneAligner, aligned: Sequence[tuple[Floats, Ints]]) -> HmmStats:
    """The statistics of utterances, given as frames and their states."""
    hmm, frames, paths = aligner.hmm, np.vstack([frames for frames, _ in aligned]), [path for _, path in aligned]
    moments, log_likelihood = np.zeros((hmm.offsets[-1], 1 + 2 * hmm.dim)), 0.0
    for state, places in members_by_label(np.concatenate(paths)):
        stats = em.accumulate(aligner.by_state[state], frames[places])
        moments[hmm.offsets[state] : hmm.offsets[state + 1]] = stats.moments
        log_likelihood += stats.log_likelihood
    entered = np.concatenate([path[np.diff(path, prepend=-1) != 0] for path in paths])
    return HmmStats(em.GmmStats(moments, log_likelihood), np.bincount(entered, minlength=len(hmm.gmms)).astype(float))


def update_hmm(hmm: PhoneHmm, stats: HmmStats, num_gauss: int = 0) -> PhoneHmm:
    """One update, and then splitting toward `num_gauss` Gaussians in all."""
    # Posteriors within a state sum to whole frames; rounding removes the trace of the order of summing.
    frames = np.add.reduceat(stats.gaussians.counts, hmm.offsets[:-1]).round()
    floor = em.VARIANCE_FLOOR * hmm.stacked.scaling.deviation**2
    share = frames**0.25  # rare states need nearly as many Gaussians as common ones
    sizes = np.minimum(np.round(num_gauss * share / share.sum()), frames // _FRAMES_PER_GAUSSIAN).astype(int)
    gmms = []
    for gmm, moments, count, size in zip(
        hmm.gmms, np.split(stats.gaussians.moments, hmm.offsets[1:-1]), frames, sizes, strict=True
    ):
        trained = em.update(gmm, em.GmmStats(moments, 0), floor) if count >= _FRAMES_PER_GAUSSIAN else gmm
        gmms.append(em.split(trained, size))
    self_loops = np.clip((frames - stats.visits + 1) / (frames + 2), 0.05, 0.99)
    return PhoneHmm(hmm.phones, gmms, self_loops, (frames + 1) / (frames + 1).sum())


def growth(num_states: int, num_gauss: int, num_iters: int) -> list[int]:
    """The size after each pass: single Gaussians while the alignments settle, and no splitting in the last passes."""
    first, last = num_iters // 4, max(num_iters - 3, num_iters // 2)
    sizes = np.interp(np.arange(num_iters), [first - 1, last - 1], [min(num_states, num_gauss), num_gauss])
    return [int(size) if first <= index < last else 0 for index, size in enumerate(sizes)]
