"""The settings of a PPO student, and its general defaults."""

from dataclasses import dataclass
from typing import Any

ADAM_EPSILON = 1e-5  # as in Stable-Baselines3 and the paper's code

GENERAL: dict[str, Any] = {
    "rollout_steps": None,
    "epochs": 10,
    "batch_size": 256,
    "learning_rate": 1e-3,
    "discount": 0.99,
    "gae_lambda": 0.9,
    "clip_range": 0.2,
    "entropy_weight": None,
    "value_weight": 0.5,
    "max_grad_norm": 0.5,
    "normalize_advantages": True,
    "normalize_observations": True,
    "normalize_rewards": True,
    "reward_scale": None,
    "memory": 0,
    "remember": "observations",
    "hidden": None,
    "backend": "auto",
    "device": "cpu",
}
"""For a task that brings no settings. Those at None are worked out from the run."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `PPO` that shape the learning, filled in. Its docstring describes them."""

    rollout_steps: int
    epochs: int
    batch_size: int
    learning_rate: float
    discount: float
    gae_lambda: float
    clip_range: float
    entropy_weight: float
    value_weight: float
    max_grad_norm: float
    normalize_advantages: bool
    reward_scale: float
