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
    rewards: np.ndarray,
    values: np.ndarray,
    terminated: np.ndarray,
    cut_short: np.ndarray,
    last_values: np.ndarray,
    discount: float,
    gae_lambda: float,
) -> np.ndarray:
    """Equation 11 of Schulman et al. (2017) for arrays [step, world].

    `last_values` are those of the states that the steps which were `cut_short` led to, in order.
    """
    advantages, left = np.empty_like(rewards), len(last_values)
    for step in range(len(rewards) - 1, -1, -1):
        for world in range(rewards.shape[1] - 1, -1, -1):
            ended, cut = terminated[step, world], cut_short[step, world]
            left -= cut
            next_value = last_values[left] if cut else values[step + 1, world]
            future = np.float32(0) if ended else np.float32(discount) * next_value
            advantages[step, world] = rewards[step, world] + future - values[step, world]
            if not (ended or cut):
                advantages[step, world] += discount * gae_lambda * advantages[step + 1, world]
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
        last_values = critic(self.next_frames[used][cut_short]).ravel()

        rewards = self.rewards[used] * (settings.reward_scale * factor)
        rates = settings.discount, settings.gae_lambda
        advantages = generalized_advantages(
            rewards, values, terminated, cut_short, last_values, *rates
        )
        return Samples(
            rows(self.frames),
            rows(self.masks),
            rows(self.actions),
            rows(self.log_probabilities),
            advantages.ravel().astype(np.float32),
            (advantages + values).ravel().astype(np.float32),
        )
