"""What the student asks of a back end."""

from typing import Protocol

import numpy as np

from students.networks.backend import Network
from students.ppo.rollout import Samples


class Backend(Protocol):
    @property
    def actor(self) -> Network:
        """Gives a logit for each value of an action's parts, or the mean of each number."""
        ...

    @property
    def critic(self) -> Network:
        """Gives one value."""
        ...

    @property
    def log_std(self) -> np.ndarray:
        """The log of the deviation of each number in a `Box` action; empty for other actions."""
        ...

    def load_log_std(self, log_std: np.ndarray) -> None: ...

    def sample(
        self,
        frames: np.ndarray,
        masks: np.ndarray,
        draws: np.ndarray,
        actions: np.ndarray,
        log_probabilities: np.ndarray,
    ) -> None:
        """Fill the last two arrays: in each row, the action at that row's draws.

        Each part of an action has a draw: from [0, 1), or for a `Box` from the standard normal.
        """
        ...

    def train(self, samples: Samples, orders: np.ndarray, normalize: bool = False) -> None:
        """An epoch for each row of `orders`: an update for each minibatch of samples in that order.

        With `normalize`, each minibatch's advantages get mean 0 and deviation 1.
        """
        ...
