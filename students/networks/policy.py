"""A frozen network as a policy."""

import copy
from typing import Any

import numpy as np

from students.networks.backend import Network, not_finite
from students.networks.encoding import Encoder, Layout, checked_masks
from students.networks.normalization import ObservationNormalizer


class GreedyPolicy:
    """Acts on a frozen copy of a network, with a memory of its own for each row.

    Args:
        network: Its outputs give the best action, by `layout.rule`.
        layout: The frames that the networks read.
        normalizer: The frozen statistics through which they read them.
        reward_scale: What rewards were multiplied by in training.
        discount: The discount that the values were learned with.
        critic: Gives a frame's value as its one output. Without it, `network` gives Q-values.
    """

    def __init__(
        self,
        network: Network,
        layout: Layout,
        normalizer: ObservationNormalizer,
        *,
        reward_scale: float,
        discount: float,
        critic: Network | None = None,
    ):
        self.network, self.layout, self.normalizer = network, layout, normalizer
        self._critic, self._reward_scale, self.discount = critic, reward_scale, discount
        self._rows = -1

    def act(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        layout = self.layout
        if len(starts) != self._rows:
            self._rows, self._encoder = len(starts), Encoder(layout, len(starts))
        if layout.remembers:
            self._encoder.forget(np.asarray(starts, bool))
        if masks is not None:
            masks = checked_masks(masks, (self._rows, layout.rule.mask_size))
        frames = self.normalizer.normalize(self._encoder.encode(observations))
        actions = layout.rule.for_task(self._choose(frames, masks))
        self._encoder.remember(actions)
        return actions

    def _choose(self, frames: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        if self.layout.rule.single:
            return self.network.best(frames, masks)
        return self.layout.rule.best(self._outputs(frames), masks)

    def _outputs(self, frames: np.ndarray) -> np.ndarray:
        if not np.isfinite(outputs := self.network.values(frames)).all():
            raise not_finite("outputs")
        return outputs

    def values(
        self,
        observations: Any,
        *,
        masks: np.ndarray | None,
        starts: np.ndarray,
        actions: Any = None,
    ) -> np.ndarray:
        """Each step's value in the task's units: the critic's, or the best allowed Q-value."""
        taken = None if actions is None else np.asarray(actions, self.layout.rule.space.dtype)
        encoder = Encoder(self.layout, len(starts))
        frames = encoder.encode_episodes(observations, np.asarray(starts, bool), taken)
        self.normalizer.normalize(frames)
        if self._critic is not None:
            return self._critic.values(frames)[:, 0] / self._reward_scale
        q = self.network.values(frames)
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
        logits = self._outputs(frames)
        noisy = logits + self._rng.gumbel(size=logits.shape)  # its maximum is a softmax draw
        return self.layout.rule.best(noisy, masks)
