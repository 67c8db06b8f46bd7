"""DoorKey with Syllabus and SB3's PPO, beside `examples/doorkey.toml` with `auto` and `ppo`.

Syllabus is no dependency: `pip install syllabus-rl==0.7 minigrid`. It takes about ten minutes.
"""

import argparse
import inspect
import math
import time
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

import gymnasium
import torch
from gymnasium.wrappers import FlattenObservation
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv
from syllabus.core import GymnasiumSyncWrapper, TaskWrapper, make_multiprocessing_curriculum
from syllabus.curricula import OnlineLearningProgress
from syllabus.task_space import DiscreteTaskSpace

import ecorl_ma

TASK = Path(__file__).parents[1] / "examples" / "doorkey.toml"
BUDGET = tomllib.loads(TASK.read_text())["defaults"]["steps"]
STAGE, MOST_STEPS, GOAL, LEVELS = 10_240, 2 * BUDGET, 0.9, 20

Stages = Iterator[Callable[[], float]]
"""Trains for a `STAGE`, then yields the function that scores the student, and so on."""


def stock_env():
    return FlattenObservation(ImgObsWrapper(gymnasium.make("MiniGrid-DoorKey-8x8-v0")))


class Sizes(TaskWrapper):
    def change_task(self, size):
        self.task = self.unwrapped.width = self.unwrapped.height = size

    def _task_completion(self, observation, reward, terminated, truncated, info):
        return 1.0 if terminated else -1.0 if truncated else 0.0


class Progress(OnlineLearningProgress):
    def _sample_distribution(self):
        # Version 0.7 compares it with [], which raises for an array under NumPy 2.
        return list(super()._sample_distribution())


def with_syllabus(seed):
    sizes = DiscreteTaskSpace(4, [5, 6, 7, 8])
    curriculum = make_multiprocessing_curriculum(Progress(sizes, update_interval_steps=2048))

    def make_env():
        # Without change_task_on_completion, the curriculum is told of no success.
        options = {"buffer_size": 2, "change_task_on_completion": True}
        return GymnasiumSyncWrapper(Sizes(stock_env()), sizes, curriculum.components, **options)

    return PPO("MlpPolicy", DummyVecEnv([make_env] * 8), n_steps=256, seed=seed), curriculum


def theirs(seed: int) -> Stages:
    model, curriculum = with_syllabus(seed)

    def score() -> float:
        levels = DummyVecEnv([stock_env] * LEVELS)
        levels.seed(10**6 + LEVELS * seed)
        options = {"deterministic": False, "return_episode_rewards": True, "warn": False}
        returns, _ = evaluate_policy(model, levels, LEVELS, **options)
        return sum(each > 0 for each in returns) / LEVELS

    try:
        while True:
            model.learn(STAGE, reset_num_timesteps=False)
            yield score
    finally:
        curriculum.stop()


def ours(seed: int) -> Stages:
    run = ecorl_ma.Run(str(TASK), "auto", seed=seed, eval_every=0)
    while True:
        if run.finished:
            run.extend(MOST_STEPS)
        run.train(STAGE)
        yield run.evaluate


def measured(stages: Stages) -> str:
    """The score at the budget, and the steps and training time to the first that reaches `GOAL`."""
    seconds, reached, at_budget = 0.0, "", math.nan
    for step in range(STAGE, MOST_STEPS + 1, STAGE):
        started = time.process_time()
        evaluate = next(stages)
        seconds += time.process_time() - started
        score = evaluate() if step == BUDGET or not reached else math.nan
        at_budget = score if step == BUDGET else at_budget
        if score >= GOAL and not reached:
            reached = f"{GOAL} after {step:,} steps and {seconds:.1f} s"
        if reached and step >= BUDGET:
            break
    never = f"{score:.2f} after {MOST_STEPS:,} steps and {seconds:.1f} s"
    return f"{at_budget:.2f} at {BUDGET:,} steps; {reached or never}"


def lines(*texts: str) -> int:
    kept = (line.strip() for text in texts for line in text.splitlines())
    return sum(bool(line) and not line.startswith("#") for line in kept)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(5))
    seeds = parser.parse_args().seeds
    torch.set_num_threads(1)
    glue = lines(*map(inspect.getsource, (stock_env, Sizes, Progress, with_syllabus)))
    print(f"Lines of glue, without imports or validation: {glue}, and {lines(TASK.read_text())}")
    for seed in seeds:
        print(f"seed {seed}, Syllabus: {measured(theirs(seed))}", flush=True)
        print(f"seed {seed}, ecorl-ma: {measured(ours(seed))}", flush=True)


if __name__ == "__main__":
    main()
