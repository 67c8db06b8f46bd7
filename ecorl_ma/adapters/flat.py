"""Observations as one vector, in the order of `gymnasium.spaces.flatten`."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ecorl_ma.core.student import Policy


def flatten_batch(space: Space, batch: Any) -> np.ndarray:
    """Flatten each observation of a batch into a row; much faster than one at a time."""
    match space:
        case spaces.Dict():
            return np.hstack([flatten_batch(part, batch[key]) for key, part in space.items()])
        case spaces.Tuple():
            return np.hstack([flatten_batch(*pair) for pair in zip(space, batch, strict=True)])
        case spaces.Box() | spaces.MultiBinary():
            return np.reshape(batch, (len(batch), -1))
    return np.array([spaces.flatten(space, observation) for observation in batch])


@dataclass
class FlatPolicy:
    """Lets a policy that learned on flat observations play on those of `space`."""

    policy: Policy
    space: Space

    def act(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        return self.policy.act(flatten_batch(self.space, observations), masks=masks, starts=starts)

    @property
    def discount(self) -> float | None:
        return getattr(self.policy, "discount", None)

    @property
    def sampling(self) -> Callable[[np.random.Generator], Policy]:
        """An AttributeError if the policy has no `sampling`, as for `values`."""
        method = self.policy.sampling  # type: ignore[attr-defined]
        return lambda rng: FlatPolicy(method(rng), self.space)

    @property
    def values(self) -> Callable[..., np.ndarray]:
        """An AttributeError if the policy has no `values`, so that this one has none either."""
        method = self.policy.values  # type: ignore[attr-defined]

        @functools.wraps(method)
        def values(observations: Any, **keywords: Any) -> np.ndarray:
            return method(flatten_batch(self.space, observations), **keywords)

        return values
