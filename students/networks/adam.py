"""Adam with a clipped gradient, compiled, on parameters that lie in one flat array."""

from typing import NamedTuple

import numpy as np

from ecorl_ma.plugins import compiled_with
from students.networks.compiling import Array, compiled

BETA1, BETA2 = 0.9, 0.999  # PyTorch's defaults


class Adam(NamedTuple):
    """The two moments and the gradient, each laid out as the parameters are."""

    mean: Array
    square: Array
    gradient: Array


class Rates(NamedTuple):
    """Adam's step size, the norm that the gradient is clipped to, and Adam's epsilon."""

    learning_rate: float
    max_grad_norm: float
    epsilon: float


@compiled_with(error_model="numpy", _nrt=False, fastmath={"reassoc", "contract"})
def gradient_norm(gradient: Array) -> float:
    """The Euclidean norm of `gradient`."""
    total = np.float32(0)
    for i in range(len(gradient)):
        total += gradient[i] * gradient[i]
    if total < np.inf:
        return np.sqrt(total)
    # A diverging network's squares overflow long before its gradient does, which can be clipped.
    wide = 0.0
    for i in range(len(gradient)):
        wide += np.float64(gradient[i]) ** 2
    return np.float32(np.sqrt(wide))  # type: ignore[return-value]


@compiled
def adam_step(
    parameters: Array,
    adam: Adam,
    rates: Rates,
    norm: float,
    number: int,
    average: Array | None = None,
    tau: float = 0.0,
) -> None:
    """Clip the gradient, whose norm is `norm`, take step `number` (from 1), and clear it.

    An `average` moves the share `tau` of its way to the new parameters. That costs nothing here,
    where the processor waits for its divisions.
    """
    clip = np.float32(min(1.0, rates.max_grad_norm / (norm + 1e-6)))
    correction = np.sqrt(1 - BETA2 ** float(number))
    step_size = np.float32(rates.learning_rate * correction / (1 - BETA1 ** float(number)))
    epsilon = np.float32(rates.epsilon * correction)
    # A dead unit's moments decay towards denormal numbers, which are slow: they stop at zero.
    zero, negligible = np.float32(0), np.float32(1e-30)
    means, squares, gradient = adam
    for i in range(len(parameters)):
        slope = clip * gradient[i]
        mean = means[i] + np.float32(1 - BETA1) * (slope - means[i])
        square = squares[i] + np.float32(1 - BETA2) * (slope * slope - squares[i])
        means[i] = mean if abs(mean) > negligible else zero
        squares[i] = square if square > negligible else zero
        parameters[i] -= step_size * mean / (np.sqrt(square) + epsilon)
        if average is not None:
            average[i] += np.float32(tau) * (parameters[i] - average[i])
        gradient[i] = zero
