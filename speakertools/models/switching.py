"""The best sequence of choices where every change of choice has a cost, as between speakers."""

import numpy as np

from speakertools.arrays import Floats, Ints


def best_choices(gains: Floats, change_costs: Floats) -> Ints:
    """Viterbi's search through (steps, choices) gains, with one cost for any change before each step."""
    sources, totals = np.empty(gains.shape, np.int32), np.zeros(gains.shape[1])
    staying = np.arange(gains.shape[1])
    for step, (own, cost) in enumerate(zip(gains, change_costs, strict=True)):
        changed = totals[best := totals.argmax()] - cost
        sources[step], totals = np.where(changed > totals, best, staying), np.maximum(totals, changed) + own
    path = [int(totals.argmax())]
    for row in sources[:0:-1]:
        path.append(row[path[-1]])
    return np.array(path[::-1])
