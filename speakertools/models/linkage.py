"""Average-linkage clustering, in the memory of one matrix of scores.

SciPy's takes twice as many float64 values as there are pairs, which is four times this matrix in half precision.
"""

import numpy as np

from speakertools.arrays import Floats, Ints


def _merges(scores: Floats) -> list[tuple[float, int, int]]:
    """By a chain of nearest neighbours, which takes quadratic time. A group keeps the row of one of its members."""
    sizes, chain = np.ones(len(scores), np.float32), [0]
    merges: list[tuple[float, int, int]] = []
    np.fill_diagonal(scores, -np.inf)
    while len(merges) < len(scores) - 1:
        chain = chain or [int(sizes.argmax())]
        row = np.where(sizes > 0, scores[last := chain[-1]].astype(np.float32), -np.inf)
        if len(chain) == 1 or row[chain[-2]] < row.max():
            chain.append(int(row.argmax()))
            continue
        other, chain = chain[-2], chain[:-2]
        merges.append((float(row[other]), last, other))
        total = sizes[last] + sizes[other]
        scores[last] = scores[:, last] = (sizes[last] * scores[last] + sizes[other] * scores[other]) / total
        sizes[last], sizes[other] = total, 0
    return merges


def average_linkage(scores: Floats, least_score: float = -np.inf, least_groups: int = 1) -> Ints:
    """Each row's group, from 0. Groups merge while their mean score is above the least. `scores` is overwritten.

    It must be symmetric. Half precision will do.
    """
    parents = list(range(len(scores)))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    best_first = sorted(_merges(scores), key=lambda merge: -merge[0])
    for score, first, second in best_first[: max(0, len(scores) - least_groups)]:
        if score > least_score:
            parents[root(second)] = root(first)
    return np.unique([root(row) for row in range(len(scores))], return_inverse=True)[1]
