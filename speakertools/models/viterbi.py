"""The exact best path through a graph. Several utterances advance together, as one long vector of nodes."""

from collections.abc import Iterator, Sequence

import numpy as np

from speakertools.arrays import Floats, Ints
from speakertools.models.graphs import START, Graph

_BATCH_NODES = 12_000  # enough to hide numpy's cost per call, and small enough for the cache
_BATCH_CELLS = 1 << 24


def best_paths(graphs: Sequence[Graph], scores: Sequence[Floats], self_loops: Floats) -> list[Ints | None]:
    """Each utterance's state per frame, or `None` if it is too short for its graph. Scores are (states, frames)."""
    paths: list[Ints | None] = [None] * len(graphs)
    for batch in _batches(graphs, scores):
        found = _search([graphs[index] for index in batch], [scores[index] for index in batch], self_loops)
        for index, path in zip(batch, found, strict=True):
            paths[index] = path
    return paths


def _batches(graphs: Sequence[Graph], scores: Sequence[Floats]) -> Iterator[list[int]]:
    """Utterances of like length, because a batch runs as long as its longest."""
    batch: list[int] = []
    nodes = 0
    for index in sorted(range(len(graphs)), key=lambda index: scores[index].shape[1]):
        size = max(len(graphs[index].states), len(scores[index]))
        if batch and (nodes + size > _BATCH_NODES or (nodes + size) * scores[index].shape[1] > _BATCH_CELLS):
            yield batch
            batch, nodes = [], 0
        batch.append(index)
        nodes += size
    if batch:
        yield batch


def _search(graphs: list[Graph], scores: list[Floats], self_loops: Floats) -> Iterator[Ints | None]:
    num_states, length = len(self_loops), max(matrix.shape[1] for matrix in scores)
    # A visit of d frames costs d log(stay) + log(leave / stay). The first term joins the
    # emissions and the second the way in, so the loop below adds nothing for staying.
    stay, visit = np.log(self_loops).astype(np.float32), np.log1p(-self_loops) - np.log(self_loops)
    emissions = np.zeros((length, len(graphs), num_states), np.float32)
    for index, matrix in enumerate(scores):
        emissions[: matrix.shape[1], index] = (matrix - matrix.max(axis=0)).T + stay  # small sums keep float32 exact

    node_starts = np.cumsum([0, *(len(graph.states) for graph in graphs)])
    junction_starts = np.cumsum([0, *(len(graph.junctions) for graph in graphs)])
    size = int(node_starts[-1])
    start, nowhere = size, size + 1  # two extra places in the score vector
    states = np.concatenate([graph.states for graph in graphs])
    columns = states + np.repeat(np.arange(len(graphs)) * num_states, np.diff(node_starts))
    entries = np.concatenate([graph.entries + at for graph, at in zip(graphs, node_starts, strict=False)])
    sources = np.concatenate([graph.entry_junctions + at for graph, at in zip(graphs, junction_starts, strict=False)])
    costs = visit[states].astype(np.float32)
    entry_costs = (costs[entries] + np.concatenate([graph.entry_costs for graph in graphs])).astype(np.float32)
    junctions = [
        [start if node == START else node + at for node in junction]
        for graph, at in zip(graphs, node_starts.tolist(), strict=False)
        for junction in graph.junctions
    ]
    fan_in = max(map(len, junctions))
    members = np.array([junction + [nowhere] * (fan_in - len(junction)) for junction in junctions]).T.copy()

    score = np.full(size + 2, -np.inf, np.float32)
    score[start] = 0
    nodes, arriving, emitted = score[:size], np.full(size, -np.inf, np.float32), np.empty(size, np.float32)
    moved = np.empty((length, size), bool)
    offers = np.empty((length + 1, *members.shape), np.float32)  # what each junction saw before each frame
    for time, emission in enumerate(emissions.reshape(length, -1)):
        # 'wrap' skips the buffering that the default bounds check needs.
        best = score.take(members, out=offers[time], mode="wrap").max(axis=0)
        np.add(nodes[:-1], costs[1:], out=arriving[1:])
        arriving[entries] = best.take(sources) + entry_costs
        np.greater(arriving, nodes, out=moved[time])
        np.maximum(arriving, nodes, out=nodes)
        nodes += emission.take(columns, out=emitted, mode="wrap")
        score[start] = -np.inf
    offers[length] = score[members]

    junction_of = dict(zip(entries.tolist(), sources.tolist(), strict=True))
    was_moved = moved.data  # a memoryview gives single items several times faster than an array
    for matrix, end in zip(scores, junction_starts[1:] - 1, strict=True):
        count = matrix.shape[1]
        if not np.isfinite(offers[count, :, end].max()):
            yield None
            continue
        node = junctions[end][offers[count, :, end].argmax()]
        path = [0] * count
        for time in range(count - 1, -1, -1):
            path[time] = node
            if was_moved[time, node]:
                junction = junction_of.get(node)
                node = node - 1 if junction is None else junctions[junction][offers[time, :, junction].argmax()]
        yield states[path]
