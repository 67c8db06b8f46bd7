"""The PyTorch back end: the reference that the kernel is tested against."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from ecorl_ma import InputError
from students.double_dqn.replay import UNSCALED, Replay, Scaling
from students.double_dqn.settings import Settings
from students.networks.backend import not_finite
from students.networks.encoding import Layout
from students.networks.modules import TorchNetwork, best_actions, usable_device
from students.networks.normalization import normalize_features


def double_q_targets(
    rewards: Tensor, discounts: Tensor, online: Tensor, target: Tensor, masks: Tensor | None
) -> Tensor:
    """Equation 4 of van Hasselt et al. (2016), from both networks' values of the next state.

    The online network chooses the next action, and the target network says what it is worth.
    """
    chosen = best_actions(online, masks)
    return rewards + discounts * target.gather(1, chosen[:, None])[:, 0]


class TorchBackend:
    def __init__(
        self,
        layout: Layout,
        build: Callable[[], nn.Module],
        settings: Settings,
        device: str,
        seed: int,
    ):
        self._settings = settings
        place = usable_device(device)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            module = build()
        if not isinstance(module, nn.Module):
            raise InputError(f"network must return a torch.nn.Module, not {type(module).__name__}")
        # Always in evaluation mode, since dropout would draw from the global generator.
        self.online = TorchNetwork(module.to(place).eval(), layout, place)
        shape = self.online.values(np.zeros((2, layout.words), np.uint32)).shape
        if shape != (2, layout.actions):
            raise InputError(f"network gives shape {shape} for 2 rows of {layout.actions} actions")
        self.target = self.online.snapshot()
        self._adam = torch.optim.Adam(module.parameters(), lr=settings.learning_rate)

    def train(self, replay: Replay, batches: np.ndarray, scaling: Scaling = UNSCALED) -> None:
        for slots in batches:
            self._descend(self._loss(replay, slots, scaling))

    def _loss(self, replay: Replay, slots: np.ndarray, scaling: Scaling) -> Tensor:
        tensor = self.online.tensor
        steps, following = replay.steps[slots], (slots + 1) % len(replay.steps)
        for _ in range(self._settings.n_steps - 1):
            # After a random action, later rewards would not be those of the greedy policy.
            later = replay.steps[following]
            steps["reward"] += np.where(later["greedy"], steps["discount"] * later["reward"], 0)
            steps["discount"] *= np.where(later["greedy"], later["discount"], 1)
            following = (following + later["greedy"]) % len(replay.steps)
        frames, next_frames = replay.frames[slots], replay.frames[following]
        for features in (frames, next_frames) if len(scaling.shift) else ():
            normalize_features(features.view(np.float32), scaling.shift, scaling.scale)
        with torch.no_grad():
            targets = double_q_targets(
                tensor(steps["reward"]) * scaling.reward,
                tensor(steps["discount"]),
                self.online(next_frames),
                self.target(next_frames),
                tensor(replay.masks[following]) if len(replay.masks) else None,
            )
        taken = self.online(frames).gather(1, tensor(steps["action"]).long()[:, None])
        return nn.functional.mse_loss(taken[:, 0], targets)

    def _descend(self, loss: Tensor) -> None:
        online, target = self.online.module, self.target.module
        self._adam.zero_grad()
        loss.backward()
        norm = nn.utils.clip_grad_norm_(online.parameters(), self._settings.max_grad_norm)
        if not norm.isfinite():
            raise not_finite("loss")
        self._adam.step()
        with torch.no_grad():
            for follower, leader in zip(target.parameters(), online.parameters(), strict=True):
                follower.lerp_(leader, self._settings.tau)
