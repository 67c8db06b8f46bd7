"""The hypercube of Portelas et al. (2019): a toy benchmark for teachers.

There is no learner. The unit cube is cut into cells, and only the one at the origin is unlocked at
first. Each episode in an unlocked cell adds to its competence, which is the reward, and a cell that
is mastered unlocks those beyond it.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field

from ecorl_ma.apps.check.simulated import IdleStudent
from ecorl_ma.core.knobs import Knob, with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.task import Task, Validation
from ecorl_ma.core.world import Transition, Trials, World, WorldTrials
from ecorl_ma.registry import Plugin
from ecorl_ma.support.options import Count, checked
from ecorl_ma.training.run import Run

CELLS = 10
MASTERED, FULL = 75, 100

Whole = Annotated[int, Field(ge=0)]


@checked
def hypercube(
    teacher: object,
    *,
    dimensions: Annotated[int, Field(ge=1, le=7)] = 2,
    irrelevant: Whole = 0,
    episodes: Count = 20_000,
    seed: Whole = 0,
) -> float:
    """Score a teacher on the hypercube of Portelas et al. (2019), which needs no training.

    Only the cell at the origin can be learned at first, and mastering a cell unlocks its
    neighbours. In each episode the teacher picks a point with the knobs x1, x2, …, from 0 (easy) to
    1. If it leaves them all at 1, their default, the point is drawn uniformly.

    Args:
        teacher: As in `compare`.
        dimensions: The cube's dimensions, each with 10 cells.
        irrelevant: The number of extra knobs that have no effect.
        episodes: The length of the run. Each episode is one step and one lesson.
        seed: The random seed.

    Returns:
        The share of the cells that are unlocked at the end.
    """
    cube = functools.partial(Hypercube, dimensions, irrelevant, seed)
    task = Plugin("task", "", "hypercube", cube, {}, None)
    run = Run(task, teacher, _Student, seed, episodes, eval_every=0, episodic=True, lesson_steps=1)
    run.train()
    assert isinstance(run.game.task, Hypercube)
    return float(run.game.task.unlocked.mean())


class Hypercube(Task):
    """The task holds the competences, so that training and probes share them."""

    endless, horizon = False, 1
    validation = Validation(steps=1, epsilon=0)
    observation_space = state_space = spaces.Box(0, 1, ())
    action_space = spaces.Discrete(1)

    def __init__(self, dimensions: int, irrelevant: int, seed: int) -> None:
        names = [f"x{number + 1}" for number in range(dimensions + irrelevant)]
        self.knobs = {name: Knob(name, 0, 1, 1, 1 / CELLS, easy="low") for name in names}
        self.competence = np.zeros([CELLS] * dimensions, np.int8)
        self.unlocked = np.zeros(self.competence.shape, bool)
        self.unlocked.flat[0] = True
        self.rng = np.random.default_rng([seed, CELLS])

    def world(self, seed: int, *, episodic: bool, reward: str) -> World:
        return _Point(self, trains=True)

    def trials(self, seeds: np.ndarray, shaping: Mapping[str, float], steps: int) -> Trials:
        return self.level_trials([Level(seed % 2**32, shaping) for seed in seeds.tolist()], "")

    def level_trials(self, levels: Sequence[Level], reward: str) -> Trials:
        points = [_Point(self, trains=False) for _ in levels]
        return WorldTrials([(p, p.reset_to(one)) for p, one in zip(points, levels, strict=True)])

    def play(self, cell: tuple[int, ...], trains: bool) -> float:
        """The competence after one more episode in `cell`, which is kept only if it `trains`."""
        competence = min(int(self.competence[cell]) + int(self.unlocked[cell]), FULL)
        if trains:
            self.competence[cell] = competence
            if competence == MASTERED:
                self.unlocked[tuple(slice(index, index + 2) for index in cell)] = True
        return competence / FULL


class _Point(World):
    def __init__(self, cube: Hypercube, trains: bool) -> None:
        self._cube, self._trains = cube, trains

    def shape(self, values: Mapping[str, float], rng: np.random.Generator | None = None) -> None:
        point = list(values.values())
        if min(point) == 1:
            point = (rng or self._cube.rng).random(len(point)).tolist()
        relevant = point[: self._cube.competence.ndim]
        self._cell = tuple(min(int(round(x * CELLS, 9)), CELLS - 1) for x in relevant)

    def reset(self) -> np.ndarray:
        return self.state()

    def reset_to(self, level: Level) -> np.ndarray:
        values = with_defaults(level.shaping, self._cube.knobs)
        self.shape(values, np.random.default_rng(level.seed))
        return self.state()

    def step(self, action: Any) -> Transition:
        reward = self._cube.play(self._cell, self._trains)
        return self.state(), reward, reward, bool(self._cube.rng.random() < reward), True, False

    def state(self) -> np.ndarray:
        return np.array(self._cube.competence[self._cell] / FULL, np.float32)


class _Student(IdleStudent):
    """Expects the competence that it sees, so its value error is what an episode teaches it."""

    def values(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> Any:
        return observations
