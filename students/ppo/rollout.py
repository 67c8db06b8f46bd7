"""The steps collected between two rounds of updates, and their advantages."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ecorl_ma.plugins import compiled_with
from students.networks.encoding import Layout
from students.ppo.settings import Settings


class Samples(NamedTuple):
    """A finished rollout, with a row for each step of each world."""

    frames: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    """In the student's own numbers, with a column for each part."""
    log_probabilities: np.ndarray
    """Of each action, under the policy that took it."""
    advantages: np.ndarray
    returns: np.ndarray


@compiled_with()
def generalized_advantages(
    td_errors: np.ndarray, continues: np.ndarray, decay: float
) -> np.ndarray:
    """Equation 11 of Schulman et al. (2017) for arrays [step, world], with `decay` = γλ."""
    advantages = td_errors.copy()
    for step in range(len(advantages) - 2, -1, -1):
        for world in range(advantages.shape[1]):
            if continues[step, world]:
                advantages[step, world] += decay * advantages[step + 1, world]
    return advantages


class Rollout:
    """Arrays [step, world], of which the first `filled` steps are in use."""

    def __init__(self, steps: int, worlds: int, layout: Layout):
        shape, rule = (steps, worlds), layout.rule
        self.frames = np.zeros((*shape, layout.words), np.uint32)
        self.masks = np.ones((*shape, rule.mask_size), np.int8)
        self.draws = np.zeros((*shape, rule.parts))
        self.actions = np.zeros((*shape, rule.parts), np.float32)
        self.log_probabilities = np.zeros(shape, np.float32)
        self.rewards = np.zeros(shape)
        self.terminated, self.truncated = np.zeros(shape, bool), np.zeros(shape, bool)
        self.next_frames = np.zeros_like(self.frames)
        """The frame that a step led to. It is kept only where the next row does not hold it."""
        self.filled = 0

    @cached_property
    def steps(self) -> list[tuple[np.ndarray, ...]]:
        """Views of each step's rows, which are quicker to write to than the arrays by index."""
        acting = self.frames, self.masks, self.draws, self.actions, self.log_probabilities
        return list(zip(*acting, self.rewards, self.terminated, self.truncated, strict=True))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "steps"}

    def samples(
        self, critic: Callable[[np.ndarray], np.ndarray], settings: Settings, factor: float = 1.0
    ) -> Samples:
        """The steps with their advantages; with none `filled`, those of the last full rollout.

        `critic` gives a column of values for frames, and `factor` multiplies the scaled rewards.
        """
        used = slice(self.filled or None)

        def rows(array: np.ndarray) -> np.ndarray:
            return array[used].reshape(self.rewards[used].size, *array.shape[2:])

        terminated, truncated = self.terminated[used], self.truncated[used]
        values = critic(rows(self.frames)).reshape(terminated.shape)

        # An episode that a time limit or the rollout's end cut short still has a future.
        cut_short = truncated.copy()
        cut_short[-1] = True
        next_values = np.roll(values, -1, axis=0)
        next_values[cut_short] = critic(self.next_frames[used][cut_short])[:, 0]
        next_values[terminated] = 0

        rewards = self.rewards[used] * (settings.reward_scale * factor)
        td_errors = rewards + settings.discount * next_values - values
        decay = settings.discount * settings.gae_lambda
        advantages = generalized_advantages(td_errors, ~(terminated | truncated), decay)
        return Samples(
            rows(self.frames),
            rows(self.masks),
            rows(self.actions),
            rows(self.log_probabilities),
            advantages.ravel().astype(np.float32),
            (advantages + values).ravel().astype(np.float32),
        )
