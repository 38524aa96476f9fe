"""Search graphs over HMM states: one for a transcript, and a free loop over the phones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.models.hmm import SILENCE, PhoneHmm
from speakertools.models.lexicon import Pronunciation

START = -1  # in a junction: the moment before the first frame
_LOG_HALF = math.log(0.5)  # silence between words is as likely as none


@dataclass(frozen=True)
class Graph:
    """Each node loops on itself and has one way in: from the node before it, or from a junction of several nodes."""

    states: Ints  # per node: its HMM state
    entries: Ints  # the nodes that are entered from a junction
    entry_junctions: Ints  # per entry: that junction
    entry_costs: Floats  # per entry: its log-probability
    junctions: list[list[int]]  # the nodes that lead into each; paths end in the last junction

    @cached_property
    def used_states(self) -> Ints:
        return np.flatnonzero(np.bincount(self.states))


def transcript_graph(hmm: PhoneHmm, phone_ids: dict[str, int], words: Sequence[list[Pronunciation]]) -> Graph:
    """The words in order, each in any of its pronunciations, with optional silence around every word."""
    width, id_of = hmm.states_per_phone, phone_ids.__getitem__
    phones: list[int] = []
    entries: list[tuple[int, int, float]] = []
    junctions: list[list[int]] = []

    def branch(options: list[Pronunciation], after: list[int], cost: float) -> list[int]:
        if after == [len(phones) * width - 1] != [START] and len(options) == 1 and not cost:  # the node before will do
            phones.extend(map(id_of, options[0]))
            return [len(phones) * width - 1]
        junctions.append(after)
        ends = []
        for option in options:
            entries.append((len(phones) * width, len(junctions) - 1, cost))
            phones.extend(map(id_of, option))
            ends.append(len(phones) * width - 1)
        return ends

    # Taking or skipping a silence costs the same, so both are charged to what follows.
    ends = [START]
    for options in words:
        ends = branch(options, ends + branch([(SILENCE,)], ends, 0), _LOG_HALF - math.log(len(options)))
    junctions.append(ends + branch([(SILENCE,)], ends, 0))
    nodes, sources, costs = map(np.array, zip(*entries, strict=True))
    return Graph((np.array(phones)[:, None] * width + np.arange(width)).ravel(), nodes, sources, costs, junctions)


def phone_loop(hmm: PhoneHmm) -> Graph:
    """Any phone after any other."""
    count, width = len(hmm.phones), hmm.states_per_phone
    entries = np.arange(count) * width
    junction = [START, *(entries + width - 1).tolist()]
    return Graph(np.arange(count * width), entries, np.zeros(count, int), np.full(count, -math.log(count)), [junction])
