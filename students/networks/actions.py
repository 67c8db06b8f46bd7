"""How a network's outputs stand for actions.

A student keeps each action as a row of `parts` numbers of its own, which `for_task` converts.
"""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ecorl_ma import InputError
from ecorl_ma.core.masks import part_sizes

_WIDEST_RANGE = 1e6  # bounds further apart stand for none


class Choices:
    """A `Discrete`, `MultiDiscrete` or `MultiBinary` space, with an output for each of its values.

    The outputs lie as a mask does: part i has those from `edges[i]` to `edges[i + 1]`. The
    student's number for a part is the place of its value among them.
    """

    def __init__(self, space: Any):
        self.space, self.edges = space, np.cumsum([0, *part_sizes(space)])
        self.parts, self.outputs = len(self.edges) - 1, int(self.edges[-1])
        self.mask_size = self.outputs
        self.start = np.ravel(getattr(space, "start", 0)).astype(np.int64)
        self.single = isinstance(space, spaces.Discrete)
        self.learned = np.ones(self.outputs, np.float32)
        """0 for an output that stays at 0: a bit has one logit, that of being set."""
        if isinstance(space, spaces.MultiBinary):
            self.learned[::2] = 0
        self._first = int(self.start[0])

    def best(self, outputs: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        """In each part, the first allowed value of the highest output."""
        allowed = outputs if masks is None else np.where(masks, outputs, -np.inf)
        if self.single:
            return allowed.argmax(1)[:, None]
        return np.stack([part.argmax(1) for part in np.split(allowed, self.edges[1:-1], 1)], 1)

    def for_task(self, own: np.ndarray) -> np.ndarray:
        if self.single:  # in half the time
            places = own.astype(np.int64).ravel()
            return places + self._first if self._first else places
        return (own + self.start).astype(self.space.dtype).reshape(-1, *self.space.shape)

    def features(self, actions: Any) -> np.ndarray:
        """The task's `actions` as a network's inputs: each part one-hot."""
        if self.single:
            return self._one_hot[actions - self._first if self._first else actions]
        places = np.reshape(actions, (-1, self.parts)).astype(np.int64) - self.start
        return self._one_hot[places + self.edges[:-1]].sum(axis=1)

    @cached_property
    def _one_hot(self) -> np.ndarray:
        return np.eye(self.outputs, dtype=np.int8)


class Amounts:
    """A `Box`, with an output for each of its numbers, in which −1 and 1 stand for the bounds.

    The task's action is `middle + reach × output`, clipped to the bounds. A number that lacks a
    bound is the output itself.
    """

    single = False
    mask_size = 0

    def __init__(self, space: spaces.Box):
        self.space = space
        self.parts = self.outputs = spaces.flatdim(space)
        self.edges = np.zeros(0, np.int64)
        self.learned = np.ones(self.outputs, np.float32)
        self.low, self.high = (bound.ravel().astype(float) for bound in (space.low, space.high))
        bounded = (self.low < self.high) & (self.high / 2 - self.low / 2 < _WIDEST_RANGE)
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        self.middle, self.reach = (high + low) / 2, (high - low) / 2
        self.whole = space.dtype.kind != "f"

    def best(self, outputs: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        return outputs

    def for_task(self, own: np.ndarray) -> np.ndarray:
        amounts = np.minimum(np.maximum(self.middle + self.reach * own, self.low), self.high)
        amounts = amounts.round() if self.whole else amounts
        return amounts.astype(self.space.dtype).reshape(-1, *self.space.shape)

    def features(self, actions: Any) -> np.ndarray:
        """The task's `actions` as a network's inputs."""
        return (np.reshape(actions, (-1, self.parts)) - self.middle) / self.reach


ActionRule = Choices | Amounts


def action_rule(space: Space) -> ActionRule:
    if isinstance(space, spaces.Box):
        return Amounts(space)
    if not part_sizes(space):
        raise InputError(
            f"this student cannot act in {space}; it takes Box, Discrete, MultiDiscrete and "
            "MultiBinary actions"
        )
    return Choices(space)
