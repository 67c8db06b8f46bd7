"""How `ppo`, `double-dqn` and SB3's PPO learn standard envs with no options, at equal steps.

It takes about an hour of one core, most of it SB3's, and needs `gymnasium[box2d,mujoco]`.
"""

import argparse

import gymnasium
import numpy as np

import ecorl_ma
from students import PPO

STEPS = {
    "CartPole-v1": 61_440,
    "Acrobot-v1": 61_440,
    "LunarLander-v3": 61_440,
    "Pendulum-v1": 61_440,
    "InvertedPendulum-v5": 30_720,
    # These two are kept out of all tuning.
    "FrozenLake-v1": 30_720,
    "Reacher-v5": 30_720,
}
WORLDS = {"sb3-ppo": 1, "ppo": PPO.default_worlds, "double-dqn": 1}


def final_return(env: str, student: str, seed: int, steps: int, worlds: int) -> float:
    unused = ecorl_ma.Knob("unused", 0, 1, 1)
    task = ecorl_ma.GymTask(env, knobs=[unused], apply=lambda *_: None, success=0, score="return")
    run = ecorl_ma.Run(task, "none", student, seed, steps, worlds, episodic=True, eval_every=0)
    run.train()
    return run.evaluate()


def cell(env: str, student: str, seeds: range) -> str:
    """The mean over the seeds, then the lowest and the highest."""
    discrete = isinstance(gymnasium.make(env).action_space, gymnasium.spaces.Discrete)
    if student == "double-dqn" and not discrete:
        return ""
    returns = [final_return(env, student, seed, STEPS[env], WORLDS[student]) for seed in seeds]
    digits = 0 if np.abs(returns).max() >= 50 else 2
    mean, low, high = (f"{f(returns):.{digits}f}" for f in (np.mean, min, max))
    return f"{mean} ({low} to {high})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", nargs="+", choices=WORLDS, default=list(WORLDS))
    parser.add_argument("--envs", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + 5)
    print("| Env | Steps |", " | ".join(f"`{student}`" for student in options.students), "|")
    print("|---" * (2 + len(options.students)) + "|")
    for env in options.envs:
        cells = [cell(env, student, seeds) for student in options.students]
        print("|", " | ".join([env, f"{STEPS[env]:,}", *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
