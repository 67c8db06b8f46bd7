"""The learner's settings, its general defaults and its presets."""

from dataclasses import dataclass
from typing import Any

GENERAL: dict[str, Any] = {
    "preset": "default",
    "backend": "auto",
    "device": "cpu",
    "batch_size": 128,
    "updates_per_step": 0.25,
    "collect_steps": 100,
    "learning_rate": 1e-3,
    "discount": 0.99,
    "n_steps": 5,
    "tau": 0.02,
    "max_grad_norm": 5.0,
    "epsilon_steps": 10_000,
    "final_epsilon": 0.2,
    "normalize_observations": True,
    "normalize_rewards": True,
    "reward_scale": None,
    "init_gain": 2.0,
    "evaluate": "target",  # an average over recent updates, so free of their noise
    "replay_size": 500_000,
    "memory": 0,
    "remember": "observations",
    "hidden": [64, 64],
    "inventory_hidden": None,
    "head_hidden": None,
    "network": None,
}
"""For a task that brings no settings. Those at None are worked out from the run."""

# Co-Reyes et al. (2020), and their published experiments where the paper is silent.
_PAPER: dict[str, Any] = {
    "batch_size": 256,
    "updates_per_step": 1.0,
    "collect_steps": 500,
    "learning_rate": 1e-4,
    "discount": 0.99,
    "n_steps": 1,
    "tau": 1e-3,
    "epsilon_steps": 9_000,
    "final_epsilon": 0.1,
    "normalize_observations": False,
    "normalize_rewards": False,
    "reward_scale": 1.0,
    "init_gain": 1.0,
    "evaluate": "online",
    "hidden": None,
}
PRESETS = {
    "paper": _PAPER,
    "authors": _PAPER | {"batch_size": 64, "epsilon_steps": 90_000},  # their experiments throughout
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Every option of `DoubleDQN` that shapes the learning, with its value filled in."""

    preset: str
    batch_size: int
    updates_per_step: float
    collect_steps: int
    learning_rate: float
    discount: float
    n_steps: int
    tau: float
    max_grad_norm: float
    epsilon_steps: int
    final_epsilon: float
    reward_scale: float
    init_gain: float
    evaluate: str
    replay_size: int

    def epsilon(self, step: int) -> float:
        """The chance of a random action after `step` steps: linear from 1, then constant."""
        if step >= self.epsilon_steps:
            return self.final_epsilon
        return 1 - (1 - self.final_epsilon) * step / self.epsilon_steps
