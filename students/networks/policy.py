"""A frozen network as a policy."""

import copy
from typing import Any

import numpy as np

from students.networks.backend import Network
from students.networks.encoding import Encoder, Layout, checked_masks


class GreedyPolicy:
    """Acts on a frozen copy of a network, with a memory of its own for each row.

    Args:
        network: Gives an output for each action; the highest allowed one is taken.
        layout: The frames that the networks read.
        first_action: The number that the task gives to its first action.
        reward_scale: What rewards were multiplied by in training.
        discount: The discount that the values were learned with.
        critic: Gives a frame's value as its one output. Without it, `network` gives Q-values.
    """

    def __init__(
        self,
        network: Network,
        layout: Layout,
        first_action: int,
        *,
        reward_scale: float,
        discount: float,
        critic: Network | None = None,
    ):
        self._network, self._critic = network, critic
        self._layout, self._first_action = layout, first_action
        self._reward_scale, self.discount = reward_scale, discount
        self._rows = -1

    def act(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        if len(starts) != self._rows:
            self._rows, self._encoder = len(starts), Encoder(self._layout, len(starts))
        if self._layout.remembers:
            self._encoder.forget(np.asarray(starts, bool))
        if masks is not None:
            masks = checked_masks(masks, (self._rows, self._layout.actions))
        actions = self._choose(self._encoder.encode(observations), masks)
        self._encoder.remember(actions)
        return actions + self._first_action

    def _choose(self, frames: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        return self._network.best(frames, masks)

    def values(
        self,
        observations: Any,
        *,
        masks: np.ndarray | None,
        starts: np.ndarray,
        actions: Any = None,
    ) -> np.ndarray:
        """Each step's value in the task's units: the critic's, or the best allowed Q-value."""
        taken = None if actions is None else np.asarray(actions, np.int64) - self._first_action
        encoder = Encoder(self._layout, len(starts))
        frames = encoder.encode_episodes(observations, np.asarray(starts, bool), taken)
        if self._critic is not None:
            return self._critic.values(frames)[:, 0] / self._reward_scale
        q = self._network.values(frames)
        allowed = q if masks is None else np.where(masks, q, -np.inf)
        return allowed.max(axis=1) / self._reward_scale


class ActorPolicy(GreedyPolicy):
    """A `GreedyPolicy` whose network gives logits, so that it can also draw its actions."""

    _rng: np.random.Generator | None = None

    def sampling(self, rng: np.random.Generator) -> "ActorPolicy":
        policy = copy.copy(self)
        policy._rng, policy._rows = rng, -1
        return policy

    def _choose(self, frames: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        if self._rng is None:
            return super()._choose(frames, masks)
        logits = self._network.values(frames)
        noisy = logits + self._rng.gumbel(size=logits.shape)  # its maximum is a softmax draw
        return (noisy if masks is None else np.where(masks, noisy, -np.inf)).argmax(axis=1)
