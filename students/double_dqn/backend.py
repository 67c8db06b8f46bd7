"""What the student asks of a back end."""

from typing import Protocol

import numpy as np

from students.double_dqn.replay import UNSCALED, Replay, Scaling
from students.networks.backend import Network


class Backend(Protocol):
    @property
    def online(self) -> Network: ...

    @property
    def target(self) -> Network: ...

    def train(self, replay: Replay, batches: np.ndarray, scaling: Scaling = UNSCALED) -> None:
        """Make one update for each row of replay slots."""
        ...
