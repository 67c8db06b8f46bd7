"""The Q-network's shape and first weights, which both back ends share."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ecorl_ma import InputError
from students.networks.encoding import Layout
from students.networks.weights import HEAD, Weights, Widths


def layer_widths(
    layout: Layout,
    hidden: Sequence[int] | None,
    inventory_hidden: Sequence[int] | None,
    head_hidden: Sequence[int] | None,
    authors: bool = False,
) -> Widths:
    """The paper's two towers on a grid, else one small MLP, unless the options say otherwise."""
    if inventory_hidden and not layout.is_grid:
        raise InputError("inventory_hidden needs a task that shows a view and an inventory")
    towers = {
        "view": hidden or (64, 64, 32),
        "inventory": inventory_hidden or (16, 16, 16),
        "body": hidden or (32, 32),
    }
    if head_hidden is None:
        head_hidden = (16, 16) if authors else (16,) if layout.is_grid else ()
    widths = {group.name: [group.width, *towers[group.name]] for group in layout.groups}
    joined = sum(tower[-1] for tower in widths.values())
    return widths | {HEAD: [joined, *head_hidden, layout.actions]}


def first_weights(widths: Widths, gain: float, rng: np.random.Generator) -> Weights:
    """Named and shaped as in PyTorch, and uniform within ±1/√inputs, as there.

    Hidden layers' weights are multiplied by `gain`: at 1, each layer shrinks the signal by √6.
    """
    weights = {}
    for name, stack in widths.items():
        for index, (inputs, outputs) in enumerate(pairwise(stack)):
            scale = 1 if name == HEAD and index == len(stack) - 2 else gain
            weight = rng.uniform(-1, 1, (outputs, inputs)) / np.sqrt(inputs)
            weights[f"{name}.{index}.weight"] = scale * weight
            weights[f"{name}.{index}.bias"] = rng.uniform(-1, 1, outputs) / np.sqrt(inputs)
    return {name: values.astype(np.float32) for name, values in weights.items()}


def authors_first_weights(widths: Widths, gain: float, rng: np.random.Generator) -> Weights:
    """As in the paper's code: each tower's last layer and the head's start close to zero."""
    weights = {}
    for name, stack in widths.items():
        for index, (inputs, outputs) in enumerate(pairwise(stack)):
            if index == len(stack) - 2:
                bound, biases = 0.003, rng.uniform(-0.003, 0.003, outputs)
            else:
                bound, biases = gain / np.sqrt(outputs), np.full(outputs, 0.1)
            weights[f"{name}.{index}.weight"] = rng.uniform(-bound, bound, (outputs, inputs))
            weights[f"{name}.{index}.bias"] = biases
    return {name: values.astype(np.float32) for name, values in weights.items()}
