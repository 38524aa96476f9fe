"""AdamW (Loshchilov and Hutter, 2019) with a warm-up and a linear decay, for dictionaries of arrays."""

from collections.abc import Callable

import numpy as np

from speakertools.arrays import Floats

Weights = dict[str, Floats]
_WARM_UP_STEPS = 100
_FIRST_MOMENT_SHARE, _SECOND_MOMENT_SHARE = 0.1, 0.01  # of each new gradient: Adam's 1 - beta
_EPSILON = 1e-8


def minimise(
    weights: Weights, gradients_at: Callable[[int], Weights], steps: int, peak_rate: float, decay: float
) -> None:
    """Change `weights` in place. `gradients_at(step)` draws a batch, and gives its gradients at the current weights."""
    moments = {name: (np.zeros_like(array), np.zeros_like(array)) for name, array in weights.items()}
    for step in range(steps):
        rate = peak_rate * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        for name, gradient in gradients_at(step).items():
            first, second = moments[name]
            first += _FIRST_MOMENT_SHARE * (gradient - first)
            second += _SECOND_MOMENT_SHARE * (gradient * gradient - second)
            weights[name] *= 1 - decay * rate
            weights[name] -= rate * first / (np.sqrt(second) + _EPSILON)
