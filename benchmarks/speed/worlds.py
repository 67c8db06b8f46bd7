"""The worlds' steps under random actions, against MiniGrid's."""

import itertools
from collections.abc import Iterator

import gymnasium
import numpy as np
from timing import Measurement, Timer, alternate, faster, microseconds, timer

import ecorl_ma
from ecorl_ma.plugins import side_by_side
from ecorl_ma.study.options import USUAL_TASK

STEPS = 50_000
WORLDS = 64
BATCH_STEPS = 16_000


def rows(rounds: int) -> Iterator[Measurement]:
    minigrid, grid, large, food, batched, training, short_lessons, vector = alternate(
        rounds,
        _minigrid(),
        _parallel(USUAL_TASK),
        _parallel(f"{USUAL_TASK},size=80"),
        _parallel("food-collector:food=25,dynamics=8"),
        _validation(),
        _training(lesson_steps=128 * WORLDS),
        _training(lesson_steps=8 * WORLDS),
        _vector(),
    )
    yield faster("A ParallelEnv step, against MiniGrid", grid, minigrid)
    yield faster("The same in the Food Collector, 25 of each", food, minigrid)
    yield faster("A batched validation step for one world, against MiniGrid", batched, minigrid)
    measure = f"A training step of {WORLDS} batched worlds, for each world, against MiniGrid"
    yield faster(measure, training, minigrid)
    measure = "The same in lessons of the default length, 8 steps in each world"
    yield faster(measure, short_lessons, minigrid)
    measure = f"A step of {WORLDS} worlds through `vector_env`, for each world, against MiniGrid"
    yield faster(measure, vector, minigrid)
    detail = f"{microseconds(large)} against {microseconds(grid)}"
    yield Measurement("A step's time at size 80, over size 8", detail, f"{large / grid:.2f}")


def _minigrid() -> Timer:
    env = gymnasium.make("minigrid:MiniGrid-Empty-8x8-v0").unwrapped
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=2000).tolist()

    def play() -> None:
        for action in actions:
            env.step(action)  # past an episode's end too, so that no reset is counted

    return timer(play, len(actions))


def _parallel(task: str) -> Timer:
    game = ecorl_ma.parallel_env(task)
    game.reset(seed=0)
    unshaped = game.teacher_action({})
    actions = np.random.default_rng(0).integers(game.action_space("student").n, size=STEPS).tolist()

    def play() -> None:
        for action in actions:
            game.step({"teacher": unshaped, "student": action})

    return timer(play, STEPS)


def _vector() -> Timer:
    """In episodes, with the default lessons and way to reset. Only real steps are counted."""
    envs = ecorl_ma.vector_env(USUAL_TASK, "uniform", WORLDS, episodic=True)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(4000, WORLDS))

    def play() -> None:
        for row in actions:
            envs.step(row)

    def seconds_each() -> float:
        before = envs.curriculum.clock
        return timer(play, 1)() / (envs.curriculum.clock - before)

    return seconds_each


def _validation() -> Timer:
    """Laying out, stepping and observing. A finished world is not counted."""
    task = ecorl_ma.parallel_env(USUAL_TASK).task
    tasks, steps = task.validation.tasks, task.validation.steps
    actions = np.random.default_rng(0).integers(task.action_space.n, size=(steps, tasks))

    def play(count: bool = False) -> int:
        trials, played = task.trials(np.arange(tasks), {}, steps), 0
        for row in actions:
            played += int(np.count_nonzero(~trials.done)) if count else 0
            trials.observations()
            trials.step(row)
        return played

    return timer(lambda: [play() for _ in range(30)], 30 * play(count=True))


class _Idle:
    """A student that steps its worlds side by side, with actions that it drew beforehand."""

    def __init__(self, context: ecorl_ma.Context) -> None:
        shape = (1009, context.worlds)
        drawn = np.random.default_rng(0).integers(context.action_space.n, size=shape)
        self._actions = itertools.cycle(list(drawn))

    def learn(self, env: gymnasium.Env, steps: int) -> None:
        worlds = side_by_side(env)
        for actions in itertools.islice(self._actions, steps // worlds.count):
            worlds.observe()
            worlds.step(actions)

    def policy(self) -> None:
        raise NotImplementedError("nothing is validated")


def _training(lesson_steps: int) -> Timer:
    """A whole `Run` in episodes, but for the learning: resets, the teacher and the lesson log."""
    steps = WORLDS * BATCH_STEPS
    options = {"lesson_steps": lesson_steps, "eval_every": 0, "episodic": True}
    run = ecorl_ma.Run(USUAL_TASK, "uniform", _Idle, 0, steps * 10**4, WORLDS, **options)
    run.train(steps // 10)
    return timer(lambda: run.train(steps), steps)
