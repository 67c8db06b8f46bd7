"""A network's shape, and its weights as named arrays."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ecorl_ma import InputError

Weights = dict[str, np.ndarray]

Widths = dict[str, list[int]]
"""For each tower and last for the head: the number of inputs, then each layer's outputs.

The head reads the towers' outputs side by side. A ReLU follows every layer but the head's last
and, with `linear_towers`, each tower's last.
"""

HEAD = "head"


def count_weights(widths: Widths) -> int:
    """How many weights and biases a network of these widths has."""
    return sum((n + 1) * m for stack in widths.values() for n, m in pairwise(stack))


def check_weights(given: Mapping[str, np.ndarray], own: Weights) -> Weights:
    """`given` as arrays like those of `own`, or an error that names the first misfit."""
    for name in [*own, *given]:
        stored, needed = (np.shape(w[name]) if name in w else "absent" for w in (given, own))
        if stored != needed:
            raise InputError(
                f"these weights are for another network: {name} is {stored} in them "
                f"and {needed} in this student"
            )
        if not np.isfinite(given[name]).all():
            raise InputError(f"the weights {name} are not all finite")
    return {name: np.array(given[name], own[name].dtype) for name in own}
