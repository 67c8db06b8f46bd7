"""Action masks, in the form that sb3-contrib's MaskablePPO takes.

A mask is a flat int8 array with 1 for each allowed value, counted from the space's `start`. The
parts of a `MultiDiscrete` action follow one another, and a `MultiBinary` bit is a part of two.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces


def part_sizes(space: Space) -> list[int]:
    """The number of values in each part of an action; empty if the space cannot be masked."""
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    return [2] * spaces.flatdim(space) if isinstance(space, spaces.MultiBinary) else []


def mask_size(space: Space) -> int:
    """The length of a mask on an action space; 0 if it cannot be masked.

    Args:
        space: The action space.
    """
    return sum(part_sizes(space))


def stack_masks(masks: Sequence[np.ndarray | None]) -> np.ndarray | None:
    """A new batch, in which a row without a mask allows everything; None if no row has one."""
    for some in masks:
        if some is not None:
            return np.array([np.ones_like(some) if m is None else m for m in masks], np.int8)
    return None


def allows(space: Space, mask: np.ndarray, action: Any) -> bool:
    """Whether `mask` allows every part of `action`."""
    if isinstance(space, spaces.Discrete):
        return bool(mask[action - space.start])
    sizes = np.array(part_sizes(space))
    places = np.ravel(np.asarray(action, np.int64) - getattr(space, "start", 0))
    return bool(mask[sizes.cumsum() - sizes + places].all())


def sample_allowed(space: Space, mask: np.ndarray | None) -> Any:
    """Draw an action uniformly from those that a mask allows, with the space's own generator.

    Args:
        space: The action space.
        mask: As in `info["action_mask"]`; None allows every action.
    """
    if mask is None or isinstance(space, spaces.Discrete):
        return space.sample(mask)
    parts = np.split(mask * space.np_random.random(len(mask)), np.cumsum(part_sizes(space))[:-1])
    places = np.reshape([part.argmax() for part in parts], space.shape or ())
    return (places + getattr(space, "start", 0)).astype(space.dtype)
