"""Batches of observations: arrays with a row each, perhaps nested in dicts and tuples."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np


def stack(observations: Sequence[Any], join: Callable[[Any], np.ndarray] = np.array) -> Any:
    """A new batch with a row for each of `observations`."""
    first = observations[0]
    if isinstance(first, Mapping):
        return {key: stack([each[key] for each in observations], join) for key in first}
    if isinstance(first, tuple):
        return tuple(stack(parts, join) for parts in zip(*observations, strict=True))
    return join(observations)


def concatenate(batches: Sequence[Any]) -> Any:
    """One batch with the rows of all `batches`."""
    return stack(batches, np.concatenate)


def take(batch: Any, index: Any) -> Any:
    """Index a batch of observations, which may be a nested dict or tuple of arrays.

    Args:
        batch: The batch.
        index: Any NumPy index. It is applied to each array.
    """
    if isinstance(batch, Mapping):
        return {key: take(part, index) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(take(part, index) for part in batch)
    return batch[index]


def put(batch: Any, index: Any, values: Any) -> None:
    """The reverse of `take`."""
    if isinstance(batch, np.ndarray):
        batch[index] = values
    else:
        for key in batch if isinstance(batch, dict) else range(len(batch)):
            put(batch[key], index, values[key])


def copied(observation: Any) -> Any:
    """A copy of one observation, far quicker than `copy.deepcopy`."""
    if isinstance(observation, dict):
        return {key: copied(part) for key, part in observation.items()}
    if isinstance(observation, tuple):
        return tuple(map(copied, observation))
    if isinstance(observation, list):
        return list(map(copied, observation))
    return observation.copy() if isinstance(observation, np.ndarray) else observation
