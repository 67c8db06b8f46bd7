"""The students' settings for the built-in tasks, chosen on the tuning seeds.

Their observations are of about unit size already, and their rewards sparse and of a known size.
"""

from typing import Any

_AS_THEY_ARE = {"normalize_observations": False, "normalize_rewards": False}
_SB3 = ("dqn", "double-dqn", "qrdqn", "a2c", "ppo", "maskable-ppo", "recurrent-ppo")

SETTINGS: dict[str, dict[str, Any]] = {
    "double-dqn": {
        **_AS_THEY_ARE,
        "batch_size": 64,
        "updates_per_step": 0.25,
        "collect_steps": 500,
        "learning_rate": 5e-4,
        "discount": 0.95,
        "n_steps": 1,
        "tau": 5e-3,
        "epsilon_steps": 30_000,
        "final_epsilon": 0.25,
        "hidden": None,  # the paper's towers on a grid
    },
    "ppo": {
        **_AS_THEY_ARE,
        "epochs": 4,
        "batch_size": 256,
        "learning_rate": 1e-3,
        "discount": 0.9,
        "gae_lambda": 0.8,
        "entropy_weight": 0.01,
        "normalize_advantages": False,
    },
    **{f"sb3-{name}": {"preset": "sparse"} for name in _SB3},
}
