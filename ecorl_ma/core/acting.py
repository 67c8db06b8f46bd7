"""Asking a policy for actions outside its own training: checked, and with some made random."""

import copy
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from ecorl_ma.core.masks import sample_allowed
from ecorl_ma.core.student import Policy
from ecorl_ma.support.errors import PluginError


class Move(NamedTuple):
    """One step of a batch of trials."""

    playing: np.ndarray
    """Whether each row took the step."""
    observations: Any
    masks: np.ndarray | None
    actions: np.ndarray


def can_sample(policy: Policy) -> bool:
    """Whether `policy`, or that of one of its agents, has `sampling`."""
    members = getattr(policy, "members", None) or {None: policy}
    return any(hasattr(member, "sampling") for member in members.values())


def sampled(policy: Any, rng: np.random.Generator) -> Policy:
    """`policy` as it draws its actions in training, if it does."""
    return policy.sampling(rng) if hasattr(policy, "sampling") else policy


def checked_actions(chosen: Any, space: Space, rows: int) -> np.ndarray:
    """Compiled worlds do not check bounds, so a policy's actions are checked here."""
    actions = np.asarray(chosen)
    if actions.shape != (rows, *(space.shape or ())):
        raise PluginError(f"act() returned shape {actions.shape} for {rows} observations")
    if not isinstance(space, spaces.Discrete):
        if actions.dtype.kind not in "iubf" or not np.isfinite(actions).all():
            raise PluginError("act() returned actions that are not finite numbers")
        return actions
    whole = actions.dtype.kind in "iub"
    # As unsigned numbers the negative ones are huge, so one maximum checks both ends.
    if not whole or (actions.astype(np.int64) - space.start).view(np.uint64).max() >= space.n:
        raise PluginError(f"act() returned {np.unique(actions)}, not all actions in {space}")
    return actions.astype(np.int64, copy=False)


class Exploration:
    """Replaces actions by random allowed ones, with the draws made up front for speed."""

    def __init__(
        self,
        space: Space,
        shape: tuple[int, int],
        epsilon: float | np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._explores = rng.random(shape) < epsilon
        self._sampler = None
        if isinstance(space, spaces.Discrete):
            self._start = space.start
            self._draws = rng.random(shape)
            self._unmasked = space.start + (self._draws * space.n).astype(np.int64)
        else:
            self._sampler = copy.deepcopy(space)
            self._sampler.seed(int(rng.integers(2**32)))

    def __call__(self, step: int, actions: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        explores = self._explores[step]
        if self._sampler is not None:
            chosen = list(actions)
            for row in np.flatnonzero(explores):
                chosen[row] = sample_allowed(self._sampler, None if masks is None else masks[row])
            return np.array(chosen)
        if masks is None:
            return np.where(explores, self._unmasked[step], actions)
        allowed_so_far = masks.cumsum(axis=1)
        rank = self._draws[step] * allowed_so_far[:, -1]
        random_actions = self._start + (allowed_so_far > rank[:, None]).argmax(axis=1)
        return np.where(explores, random_actions, actions)
