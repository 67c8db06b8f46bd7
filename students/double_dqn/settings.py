"""The learner's settings, and where those that a user leaves out come from."""

from dataclasses import dataclass
from typing import Any

from ecorl_ma import Context

# Co-Reyes et al. (2020), and their published experiments where the paper is silent.
PAPER: dict[str, Any] = {
    "batch_size": 256,
    "updates_per_step": 1.0,
    "learning_rate": 1e-4,
    "discount": 0.99,
    "tau": 1e-3,
    "epsilon_steps": 9_000,
    "final_epsilon": 0.1,
    "reward_scale": 1.0,
    "init_gain": 1.0,
    "evaluate": "online",
}
# Their published experiments throughout.
AUTHORS = PAPER | {"batch_size": 64, "epsilon_steps": 90_000}
# Chosen on the tuning seeds, for the time to a result.
DEFAULT: dict[str, Any] = {
    "batch_size": 64,
    "updates_per_step": 0.25,
    "learning_rate": 5e-4,
    "discount": 0.95,
    "tau": 5e-3,
    "epsilon_steps": 30_000,
    "final_epsilon": 0.25,
    "init_gain": 2.0,
    "evaluate": "target",  # an average over recent updates, so free of their noise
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


def resolve(context: Context, preset: str, **options: Any) -> Settings:
    """Each setting from the options, else from the task, else from the preset."""
    values: dict[str, Any] = {"preset": preset, "reward_scale": 1 / context.reward_size}
    values |= {"default": DEFAULT, "paper": PAPER, "authors": AUTHORS}[preset]
    if context.discount is not None:
        values["discount"] = context.discount
    return Settings(**values | {key: value for key, value in options.items() if value is not None})
