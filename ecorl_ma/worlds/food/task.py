"""The Food Collector as a task: its options, one life in it, and its validation trials."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field

from ecorl_ma.core.defaults import Defaults
from ecorl_ma.core.knobs import Knob, check_shaping
from ecorl_ma.core.levels import Level
from ecorl_ma.core.task import Task, Validation
from ecorl_ma.core.world import Event, Spawns, Tallies, Transition, Trials, World, WorldBatch
from ecorl_ma.support.compiled import unchecked
from ecorl_ma.support.errors import unknown
from ecorl_ma.support.options import Count, checked
from ecorl_ma.worlds.food import drawing, physics
from ecorl_ma.worlds.food.arenas import Arenas
from ecorl_ma.worlds.food.forager import forage
from ecorl_ma.worlds.food.physics import ANYWHERE, action_of
from ecorl_ma.worlds.recall import recall_below
from ecorl_ma.worlds.spawns import spawn_taker
from ecorl_ma.worlds.tuned import SETTINGS

MOST_FOOD = 500
SHORTEST_SPAWN = 5.0
TOP_DISC_SPEED = 16.0
SUCCESS_SHARE = 0.5  # of the forager's return

_step_life, _step_lives = unchecked(physics.step_life), unchecked(physics.step_lives)
_take_spawns = spawn_taker()
_FLOAT32 = np.dtype(np.float32)

ACTION_NAMES = tuple(
    " + ".join(filter(None, parts)) or "coast"
    for parts in itertools.product(
        ("forward", "", "back"), ("left", "", "right"), ("turn left", "", "turn right")
    )
)
KEYS = {
    "up": action_of(1, 0, 0),
    "down": action_of(-1, 0, 0),
    "left": action_of(0, 0, 1),
    "right": action_of(0, 0, -1),
    "a": action_of(0, 1, 0),
    "d": action_of(0, -1, 0),
    "q": action_of(1, 0, 1),
    "e": action_of(1, 0, -1),
    " ": action_of(0, 0, 0),
}


class FoodCollector(Task):
    """Steer across a plane, eating good food and avoiding poison, and seeing by ray sensors.

    Args:
        food: The number of good discs, and also of poisonous ones.
        dynamics: The speed of the discs; 0 is static.
        spawn_distance: The farthest from the student that a new disc appears; by default anywhere.
        recall: At the start of each lesson, move discs that are beyond `spawn_distance` to within
            it. By default this is done in a life, for settings below the task's own.
        horizon: The time limit of an episode, in episodic training.
    """

    defaults = Defaults(student="double-dqn", settings=SETTINGS, steps=100_000)
    rewards = ("sparse", "distance")
    validation = Validation(steps=200)
    score_label = "mean return on validation tasks"
    planner_label = "forager"
    action_names = ACTION_NAMES
    keys = KEYS

    @checked
    def __init__(
        self,
        *,
        food: Annotated[int, Field(ge=1, le=MOST_FOOD)] = 1,
        dynamics: Annotated[float, Field(ge=0, le=TOP_DISC_SPEED)] = 0.0,
        spawn_distance: Annotated[float, Field(ge=SHORTEST_SPAWN, le=ANYWHERE)] = ANYWHERE,
        recall: bool | None = None,
        horizon: Count = 200,
    ) -> None:
        self.food = food
        self.recall = recall
        self.horizon = horizon
        self.knobs = {
            "spawn_distance": Knob(
                "spawn_distance",
                SHORTEST_SPAWN,
                ANYWHERE,
                spawn_distance,
                increment=5,
                easy="low",
                description="The farthest from the student that a new disc is placed.",
            ),
            "dynamics": Knob(
                "dynamics", 0.0, TOP_DISC_SPEED, dynamics, description="The speed of every disc."
            ),
        }
        self.action_space = spaces.Discrete(len(ACTION_NAMES))
        self.observation_space = spaces.Dict(
            {
                "rays": spaces.Box(0, 1, (physics.RAYS_SIZE,), np.float32),
                "velocity": spaces.Box(-1, 1, (2,), np.float32),
            }
        )
        student_limits = [physics.WALL, physics.SPEED_LIMIT, 1]
        limits = np.repeat(student_limits + [physics.WALL, 1] * 2 * food, 2).astype(np.float32)
        self.state_space = spaces.Box(-limits, limits)

    def world(self, seed: int, *, episodic: bool, reward: str) -> "FoodWorld":
        if reward not in self.rewards:
            raise unknown("reward", reward, self.rewards)
        recall = recall_below(self.recall, episodic, self.knobs["spawn_distance"])
        world = FoodWorld(seed, self.food, recall=recall, pays_approach=reward == "distance")
        world.shape({name: knob.default for name, knob in self.knobs.items()})
        return world

    def trials(self, seeds: np.ndarray, shaping: Mapping[str, float], steps: int) -> "FoodTrials":
        return FoodTrials(seeds, self.food, check_shaping(shaping, self.knobs), steps)


class FoodLives(WorldBatch):
    def __init__(
        self, worlds: Sequence["FoodWorld"], observations: Any, rewards: np.ndarray
    ) -> None:
        super().__init__(worlds, observations, rewards)
        self._records = np.concatenate([world.arenas.records for world in worlds])
        self._discs = np.concatenate([world.arenas.discs for world in worlds])
        self._visits = np.array([world._visits for world in worlds])
        for row, world in enumerate(worlds):
            own = np.s_[row : row + 1]
            world.arenas.records, world.arenas.discs = self._records[own], self._discs[own]
            world._visits = self._visits[row]
        self._meals = np.zeros((len(worlds), 3), np.int64)
        self._pays_approach, self.recalls = worlds[0]._pays_approach, worlds[0]._recall

    def step(self, actions: np.ndarray, playing: np.ndarray) -> dict[int, Event]:
        count = _step_lives(
            self._records,
            self._discs,
            self._visits,
            actions,
            playing,
            self._pays_approach,
            self._observations["rays"],
            self._observations["velocity"],
            self._rewards,
            self._meals,
        )
        meals = self._meals[:count].tolist() if count else ()
        return {row: (float(reward), bool(solved), False, False) for row, reward, solved in meals}

    def take_spawns(self) -> Tallies:
        return _take_spawns(self._records)


class FoodWorld(World):
    """Never terminates: an episode ends only at the horizon."""

    batch = FoodLives
    _recall_below = math.inf  # in a curriculum that version 0.2.0 saved

    def __init__(self, seed: int, food: int, *, recall: float, pays_approach: bool) -> None:
        self.arenas = Arenas(np.random.SeedSequence(seed).generate_state(1, np.uint64), food)
        self._recall, self._recall_below = recall > 0, recall
        self._pays_approach = pays_approach
        self._laid_out = False
        self._visits = np.zeros((physics.VISIT_CELLS, physics.VISIT_CELLS), np.int64)

    def shape(self, values: Mapping[str, float]) -> None:
        self.arenas.shape(values)
        if self._recall and self._laid_out and values["spawn_distance"] < self._recall_below:
            physics.recall(self.arenas.records, self.arenas.discs)

    def reset(self) -> dict[str, np.ndarray]:
        self.arenas.lay_out()
        self._laid_out = True
        return {name: batch[0] for name, batch in self.arenas.observations().items()}

    def reset_to(self, level: Level) -> dict[str, np.ndarray]:
        self.arenas.records["stream"] = np.random.SeedSequence(level.seed).generate_state(
            1, np.uint64
        )
        return self.reset()

    def step(self, action: Any) -> Transition:
        rays, velocity = np.empty(physics.RAYS_SIZE, _FLOAT32), np.empty(2, _FLOAT32)
        reward, task_reward, solved = _step_life(
            self.arenas.records,
            self.arenas.discs,
            self._visits,
            int(action),
            self._pays_approach,
            rays,
            velocity,
        )
        return {"rays": rays, "velocity": velocity}, reward, task_reward, solved, False, False

    def state(self) -> np.ndarray:
        """East, north pairs: position, velocity, heading; then each disc's position, direction."""
        student = self.arenas.records[["position", "velocity", "heading"]].item()
        pairs = np.concatenate([student, self.arenas.discs[0].view(np.complex128)])
        return pairs.view(np.float64).astype(np.float32)

    def take_spawns(self) -> Spawns:
        (placed,), (mean,), (farthest,) = _take_spawns(self.arenas.records)
        return Spawns(placed, mean, farthest)

    def visits(self) -> np.ndarray:
        return self._visits.copy()

    def frame(self) -> np.ndarray:
        return drawing.frame(self.arenas, 0)

    def text(self) -> str:
        return drawing.text(self.arenas, 0)


class FoodTrials(Trials):
    def __init__(
        self, seeds: np.ndarray, food: int, shaping: Mapping[str, float], steps: int
    ) -> None:
        self._recipe = (np.array(seeds), food, shaping, steps)
        self.arenas = Arenas(seeds, food)
        self.arenas.shape(shaping)
        self.arenas.lay_out()
        self._returns = np.zeros(len(seeds))
        self._steps_left = steps
        self.done = np.full(len(seeds), steps <= 0)

    def observations(self) -> dict[str, np.ndarray]:
        return self.arenas.observations()

    def step(self, actions: np.ndarray) -> None:
        if self._steps_left <= 0:
            return
        actions = np.ascontiguousarray(actions, np.int64)
        physics.step_trials(self.arenas.records, self.arenas.discs, actions, self._returns)
        self._steps_left -= 1
        if self._steps_left == 0:
            self.done[:] = True

    def scores(self) -> np.ndarray:
        return self._returns.copy()

    def successes(self) -> np.ndarray:
        """A positive return alone would be a coin toss where food spawns close by."""
        return (self._returns > 0) & (self._returns >= SUCCESS_SHARE * self._forager_returns)

    def frame(self, row: int) -> np.ndarray:
        return drawing.frame(self.arenas, row)

    def text(self, row: int) -> str:
        return drawing.text(self.arenas, row)

    def planned_actions(self) -> np.ndarray:
        return forage(self.observations())

    @cached_property
    def _forager_returns(self) -> np.ndarray:
        twin = FoodTrials(*self._recipe)
        while twin._steps_left > 0:
            twin.step(twin.planned_actions())
        return twin.scores()
