"""What replaces SB3's own defaults."""

import math
from collections.abc import Mapping
from typing import Any

from ecorl_ma import Context, InputError
from students.sb3.pictures import policy_for
from students.settings import ROLLOUT

NAMES = {
    "DQN": "sb3-dqn",
    "DoubleDQN": "sb3-double-dqn",
    "QRDQN": "sb3-qrdqn",
    "A2C": "sb3-a2c",
    "PPO": "sb3-ppo",
    "MaskablePPO": "sb3-maskable-ppo",
    "RecurrentPPO": "sb3-recurrent-ppo",
    "SAC": "sb3-sac",
    "TD3": "sb3-td3",
}
"""Each student's, by the name of its algorithm, since sb3-contrib may not be installed."""


def name_of(algorithm: type) -> str:
    """That of the student whose algorithm this is or subclasses; empty if there is none."""
    return next((NAMES[kind.__name__] for kind in algorithm.__mro__ if kind.__name__ in NAMES), "")


def general(name: str, context: Context) -> dict[str, Any]:
    """What SB3 cannot know, or has no default for."""
    kind, memory = policy_for(context.observation_space), "Lstm" * (name == "sb3-recurrent-ppo")
    return {
        "policy": f"{kind}{memory}Policy",
        "device": "cpu",
        "reward_scale": 1 / context.reward_size,
        **({} if context.discount is None else {"gamma": context.discount}),
        **({"noise": 0.1} if name == "sb3-td3" else {}),  # or it would not explore
    }


def sparse(name: str, context: Context, given: Mapping[str, Any]) -> dict[str, Any]:
    """The preset for small tasks with a sparse reward, chosen on the tuning seeds."""
    rollout = math.ceil(ROLLOUT / context.worlds)  # SB3's rollouts count one world's steps
    # Updates keep their proportion to the rollout, also to one that is `given`.
    train_freq, n_steps = given.get("train_freq", rollout), given.get("n_steps", rollout)
    if isinstance(train_freq, tuple):
        train_freq = train_freq[0]
    train_freq, n_steps = train_freq * context.worlds, n_steps * context.worlds
    dqn = {
        "policy": "MlpPolicy",
        "train_freq": rollout,
        "gamma": 0.95 if context.discount is None else context.discount,
        "learning_rate": 1e-3,
        "batch_size": 256,
        "gradient_steps": math.ceil(train_freq / 20),
        "buffer_size": 500_000,
        "target_update_interval": 500,
        "exploration_fraction": 0.2,
        "exploration_final_eps": 0.25,
        "net_arch": [64, 64],
    }
    # Most early rollouts hold no reward, and normalising their advantages makes noise into a
    # signal. Unnormalised, a reward must be large enough to outweigh the entropy bonus.
    actor_critic = {
        "policy": "MlpPolicy",
        "n_steps": rollout,
        "normalize_advantage": False,
        "reward_scale": 10 / context.reward_size,
        "gamma": 0.9 if context.discount is None else context.discount,
        "gae_lambda": 0.8,
        "ent_coef": 0.01,
        "net_arch": [64, 64],
        "activation": "relu",
    }
    ppo = actor_critic | {
        "learning_rate": 1e-3,
        "batch_size": n_steps if n_steps % 2 else max(2, n_steps // 2),
        "n_epochs": 4,
    }
    presets: dict[str, dict[str, Any]] = {
        "sb3-dqn": dqn,
        "sb3-double-dqn": dqn,
        "sb3-qrdqn": dqn | {"policy_kwargs": {"n_quantiles": 10}},
        "sb3-a2c": actor_critic | {"learning_rate": 3e-3},
        "sb3-ppo": ppo,
        "sb3-maskable-ppo": ppo,
        "sb3-recurrent-ppo": ppo
        | {"policy": "MlpLstmPolicy", "policy_kwargs": {"lstm_hidden_size": 64}},
    }
    if name not in presets:
        raise InputError("preset=sparse is for the DQNs, the PPOs and A2C")
    return presets[name]
