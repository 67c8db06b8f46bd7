"""The first weights of the actor and the critic, which both back ends share."""

from itertools import pairwise

import numpy as np

from students.networks.actions import ActionRule
from students.networks.weights import HEAD, Weights, Widths

FIRST_LOG_STD = -0.5
"""Of each number in a `Box` action, whose bounds are at −1 and 1."""


def first_weights(
    actor: Widths, critic: Widths, rule: ActionRule, rng: np.random.Generator
) -> tuple[Weights, Weights]:
    # A small gain makes the first policy nearly the same everywhere.
    weights = orthogonal_weights(actor, 0.01, rng)
    weights[f"{HEAD}.0.weight"] *= rule.learned[:, None]
    return weights, orthogonal_weights(critic, 1, rng)


def orthogonal_weights(widths: Widths, output_gain: float, rng: np.random.Generator) -> Weights:
    """Orthogonal matrices and zero biases, with the gains of the paper's code."""
    weights = {}
    for name, stack in widths.items():
        for index, (inputs, outputs) in enumerate(pairwise(stack)):
            gain = output_gain if name == HEAD else np.sqrt(2)
            left, _, right = np.linalg.svd(rng.normal(size=(outputs, inputs)), full_matrices=False)
            weights[f"{name}.{index}.weight"] = (gain * left @ right).astype(np.float32)
            weights[f"{name}.{index}.bias"] = np.zeros(outputs, np.float32)
    return weights
