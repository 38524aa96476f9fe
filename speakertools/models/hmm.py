"""Phone HMMs: left-to-right states, each with a GMM."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.models.gmm import Gmm, stack

SILENCE = "<sil>"
UNKNOWN = "<unk>"  # one phone for any word that the lexicon lacks


@dataclass(frozen=True)
class PhoneHmm:
    """State s belongs to phone s // states_per_phone. A model from Kaldi's pdf alignments has a 'phone' per pdf."""

    phones: list[str]
    gmms: list[Gmm]  # per state
    self_loops: Floats  # per state: the probability of staying
    occupancy: Floats  # per state: its share of the training frames

    @property
    def states_per_phone(self) -> int:
        return len(self.gmms) // len(self.phones)

    @property
    def dim(self) -> int:
        return self.gmms[0].dim

    @cached_property
    def offsets(self) -> Ints:
        """Where each state's Gaussians start among the stacked ones, and where the last ends."""
        return np.cumsum([0, *(gmm.size for gmm in self.gmms)])

    @cached_property
    def stacked(self) -> Gmm:
        return stack(self.gmms, self.occupancy)

    def phone_spans(self, alignment: Ints) -> list[tuple[str, int, int]]:
        """Each phone of an alignment, with its first frame and its number of frames."""
        states = np.searchsorted(self.offsets, alignment, side="right") - 1
        starts = np.flatnonzero((np.diff(states, prepend=-1) != 0) & (states % self.states_per_phone == 0))
        spans = zip(starts.tolist(), np.diff(starts, append=len(states)).tolist(), strict=True)
        return [(self.phones[states[start] // self.states_per_phone], start, count) for start, count in spans]


AcousticModel: TypeAlias = Gmm | PhoneHmm


def gaussians_of(model: AcousticModel) -> Gmm:
    """What an alignment indexes, and what MLLR adapts."""
    return model if isinstance(model, Gmm) else model.stacked
