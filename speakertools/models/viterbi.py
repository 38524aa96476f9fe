"""The exact best path through a graph. Several utterances advance together, as one long vector of nodes."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from speakertools.arrays import Floats, Ints, Mask, in_rows
from speakertools.models.graphs import START, Graph
from speakertools.models.ragged import Ragged

_BATCH_NODES = 16_000  # enough to hide numpy's cost per call, and small enough for the cache
_BATCH_CELLS = 1 << 25
_BLOCK_FRAMES = 8
_BLOCK = np.dtype(f"V{4 * _BLOCK_FRAMES}")


def best_paths(graphs: Sequence[Graph], scores: Sequence[Floats], self_loops: Floats) -> list[Ints | None]:
    """Each utterance's state per frame, or `None` if it is too short for its graph.

    Scores are (the graph's used states, frames).
    """
    paths: list[Ints | None] = [None] * len(graphs)
    for batch in _batches(graphs, scores):
        found = _search([graphs[index] for index in batch], [scores[index] for index in batch], self_loops)
        for index, path in zip(batch, found, strict=True):
            paths[index] = path
    return paths


def _batches(graphs: Sequence[Graph], scores: Sequence[Floats]) -> Iterator[list[int]]:
    """Utterances of like length, the longest first."""
    batch: list[int] = []
    nodes = 0
    for index in sorted(range(len(graphs)), key=lambda index: -scores[index].shape[1]):
        size = max(len(graphs[index].states), len(scores[index]))
        if batch and (nodes + size > _BATCH_NODES or (nodes + size) * scores[batch[0]].shape[1] > _BATCH_CELLS):
            yield batch
            batch, nodes = [], 0
        batch.append(index)
        nodes += size
    if batch:
        yield batch


def _emissions(graphs: list[Graph], scores: list[Floats], stay: Floats, length: int) -> Floats:
    """(blocks of frames, each graph's used states, _BLOCK_FRAMES). A node fetches a block at the cost of one value."""
    blocks, at = -(-length // _BLOCK_FRAMES), 0
    emissions = np.empty((blocks, sum(map(len, scores))), _BLOCK)
    padded = np.zeros((len(stay), blocks * _BLOCK_FRAMES), np.float32)
    for graph, matrix in zip(graphs, scores, strict=True):
        own = padded[: len(matrix), : matrix.shape[1]]
        with in_rows():
            np.subtract(matrix, matrix.max(axis=0), out=own)  # small sums keep float32 exact
            own += stay[graph.used_states, None]
        emissions[:, at : at + len(matrix)] = padded[: len(matrix)].view(_BLOCK).T
        at += len(matrix)
    return emissions.view(np.float32).reshape(blocks, -1, _BLOCK_FRAMES)


class _Batch:
    """Graphs side by side. The place after their nodes stands for the start."""

    def __init__(self, graphs: list[Graph], visit: Floats) -> None:
        self._node_starts = node_starts = np.cumsum([0, *(len(graph.states) for graph in graphs)])
        junction_starts = np.cumsum([0, *(len(graph.junctions) for graph in graphs)])
        self.size, self.states = int(node_starts[-1]), np.concatenate([graph.states for graph in graphs])
        self.columns = np.unique(
            self.states + np.repeat(np.arange(len(graphs)) * len(visit), np.diff(node_starts)), return_inverse=True
        )[1]
        self.entries = np.concatenate([graph.entries + at for graph, at in zip(graphs, node_starts, strict=False)])
        self.costs = visit[self.states].astype(np.float32)
        self.entry_costs = (self.costs[self.entries] + np.concatenate([graph.entry_costs for graph in graphs])).astype(
            "f4"
        )

        junctions = [junction for graph in graphs for junction in graph.junctions]
        sizes, members = np.fromiter(map(len, junctions), int), np.fromiter(chain.from_iterable(junctions), int)
        offsets = node_starts[:-1].repeat(np.diff(junction_starts)).repeat(sizes)
        order = np.argsort(-sizes, kind="stable")
        self.junctions, places = Ragged(sizes[order]), np.argsort(order)
        rows = (np.cumsum(sizes) - sizes)[order][self.junctions.owners] + self.junctions.ranks
        self.members = np.where(members == START, self.size, members + offsets)[rows]
        self.sources = places[
            np.concatenate([graph.entry_junctions + at for graph, at in zip(graphs, junction_starts, strict=False)])
        ]
        self.ends = places[junction_starts[1:] - 1]

    def forward(self, emissions: Floats, lengths: list[int]) -> tuple[Mask, Floats]:
        """For each frame, which nodes were entered, and what the junctions' members offered before it."""
        length, entries, members, sources = len(emissions) * _BLOCK_FRAMES, self.entries, self.members, self.sources
        score = np.append(np.full(self.size, -np.inf, np.float32), np.float32(0))
        all_arriving, all_emitted = np.full(self.size, -np.inf, np.float32), np.empty((self.size, _BLOCK_FRAMES), "f4")
        moved, offers = np.empty((length, self.size), bool), np.empty((length + 1, len(members)), np.float32)
        steps, best = self.junctions.steps(np.maximum, offered := np.empty(len(members), np.float32))
        entering = np.empty(len(entries), np.float32)
        # The longest utterances stand first, so those that go on are the first nodes.
        going_on = self._node_starts[np.searchsorted(np.negative(lengths), -np.arange(0, length, _BLOCK_FRAMES))]
        for block, (emission, size) in enumerate(zip(emissions, going_on.tolist(), strict=True)):
            nodes, arriving, emitted = score[:size], all_arriving[:size], all_emitted[:size]
            onward = nodes[:-1], self.costs[1:size], arriving[1:]
            emission.take(self.columns[:size], 0, emitted, "wrap")  # which skips the buffering of a bounds check
            for time, gains in enumerate(emitted.T, block * _BLOCK_FRAMES):
                offers[time] = score.take(members, None, offered, "wrap")
                for step in steps:
                    step()
                np.add(*onward)
                all_arriving[entries] = np.add(best.take(sources, None, entering, "wrap"), self.entry_costs, entering)
                np.greater(arriving, nodes, moved[time, :size])
                np.maximum(arriving, nodes, out=nodes)
                nodes += gains
                score[-1] = -np.inf
        offers[length] = score[members]
        return moved, offers

    def paths(self, lengths: list[int], moved: Mask, offers: Floats) -> Iterator[Ints | None]:
        # A memoryview gives single items several times faster than an array.
        was_moved, offered, members = moved.ravel().data, offers.data, self.members.tolist()
        rows: list[list[int]] = [[] for _ in range(self.junctions.owners.max() + 1)]
        for row, junction in enumerate(self.junctions.owners.tolist()):
            rows[junction].append(row)
        junction_of = dict(zip(self.entries.tolist(), self.sources.tolist(), strict=True))

        def best_row(junction: int, time: int) -> int:
            own = rows[junction]
            return own[0] if len(own) == 1 else max(own, key=lambda row: offered[time, row])

        for count, end in zip(lengths, self.ends.tolist(), strict=True):
            if offered[count, last := best_row(end, count)] == -np.inf:
                yield None
                continue
            node, visited, times = members[last], [], [count]
            for row_start in range((count - 1) * self.size, -1, -self.size):
                if was_moved[row_start + node]:
                    visited.append(node)
                    times.append(time := row_start // self.size)
                    node = members[best_row(junction_of[node], time)] if node in junction_of else node - 1
            yield self.states[visited[::-1]].repeat(np.diff(times[::-1]))


def _search(graphs: list[Graph], scores: list[Floats], self_loops: Floats) -> Iterator[Ints | None]:
    # A visit of d frames costs d log(stay) + log(leave / stay). The first term joins the
    # emissions and the second the way in, so the search adds nothing for staying.
    stay, visit = np.log(self_loops).astype(np.float32), np.log1p(-self_loops) - np.log(self_loops)
    batch, lengths = _Batch(graphs, visit), [matrix.shape[1] for matrix in scores]
    return batch.paths(lengths, *batch.forward(_emissions(graphs, scores, stay, max(lengths)), lengths))
