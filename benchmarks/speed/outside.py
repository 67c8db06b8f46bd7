"""What a whole run on someone else's env costs, over the env alone."""

import time
from collections.abc import Iterator
from pathlib import Path

import gymnasium
from timing import Measurement, timer

import ecorl_ma

DOORKEY = Path(__file__).parents[2] / "examples" / "doorkey.toml"
TURNS = 10


def rows(rounds: int) -> Iterator[Measurement]:
    ecorl_ma.Run(DOORKEY, "none", steps=1024).train()  # loads the kernels
    for teacher in ("auto", "none"):
        run, bare = _in_turns(teacher)
        measure = f"A DoorKey run under `{teacher}`, with validation, over the bare env's steps"
        yield Measurement(measure, f"{run:.1f} s against {bare:.1f} s", f"{run / bare:.2f}")


def _in_turns(teacher: str) -> tuple[float, float]:
    """The seconds of the run, and of as many random steps in a stock env."""
    started = time.process_time()
    run = ecorl_ma.Run(DOORKEY, teacher)  # makes the first validation
    opening = time.process_time() - started
    env, steps = gymnasium.make("minigrid:MiniGrid-DoorKey-8x8-v0"), run.steps // TURNS
    env.reset(seed=0)

    def play() -> None:
        for action in env.np_random.integers(env.action_space.n, size=steps):
            if any(env.step(action)[2:4]):
                env.reset()

    ours, theirs = timer(lambda: run.train(steps), 1), timer(play, 1)
    times = [(ours(), theirs()) for _ in range(TURNS)]
    return opening + sum(turn[0] for turn in times), sum(turn[1] for turn in times)
