"""A grid world to train in, and a batch of them for validation or probes."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ecorl_ma.core.levels import Level
from ecorl_ma.core.world import Event, Spawns, Tallies, Transition, Trials, World, WorldBatch
from ecorl_ma.support.compiled import unchecked
from ecorl_ma.support.errors import InputError
from ecorl_ma.worlds.grid import drawing, planner, rules
from ecorl_ma.worlds.grid.batch import Batch
from ecorl_ma.worlds.grid.state import EMPTY, SOLVE_REWARD, TILE, WALL, WORLD, Scene
from ecorl_ma.worlds.spawns import spawn_taker

MAX_AGE = 2**31 - 1
INT8 = np.dtype(np.int8)
_zeros = np.zeros  # looking it up in NumPy takes 3% of a step
AUTHORS_EPOCH = 500

_start_life, _step_life = unchecked(rules.start_life), unchecked(rules.step_life)
_step_lives, _recall = unchecked(rules.step_lives), unchecked(rules.recall)
_restart_life, _raise_head_start = unchecked(rules.restart_life), unchecked(rules.raise_head_start)
_take_spawns = spawn_taker()


class GridLives(WorldBatch):
    def __init__(
        self, worlds: Sequence["GridWorld"], observations: Any, rewards: np.ndarray
    ) -> None:
        super().__init__(worlds, observations, rewards)
        batches = [world._batch for world in worlds]
        self._records = np.concatenate([one.worlds.view(np.uint8) for one in batches]).view(WORLD)
        self._tiles = np.concatenate([one.tiles.view(np.uint8) for one in batches]).view(TILE)
        self._visits = np.array([world._visits for world in worlds])
        for row, (world, one) in enumerate(zip(worlds, batches, strict=True)):
            one.worlds, one.tiles = self._records[row : row + 1], self._tiles[row : row + 1]
            world._visits = self._visits[row]
        self._solvers = np.zeros(len(worlds), np.int64)
        self._solve: Event = SOLVE_REWARD, True, worlds[0]._episodic, False
        self.recalls = worlds[0]._recall

    def reset(self, row: int) -> None:
        seen = self._observations
        _restart_life(self._records, self._tiles, seen["view"], seen["inventory"], row)

    def step(self, actions: np.ndarray, playing: np.ndarray) -> dict[int, Event]:
        solves = _step_lives(
            self._records,
            self._tiles,
            self._visits,
            actions,
            playing,
            self._observations["view"],
            self._observations["inventory"],
            self._rewards,
            self._solvers,
        )
        return dict.fromkeys(self._solvers[:solves].tolist(), self._solve) if solves else {}

    def take_spawns(self) -> Tallies:
        return _take_spawns(self._records)


class GridWorld(World):
    """Its objects are recalled while the spawn distance is below `recall`."""

    batch = GridLives
    _recall_below = math.inf  # in a curriculum that version 0.2.0 saved

    def __init__(self, batch: Batch, *, episodic: bool, recall: float) -> None:
        self._batch = batch
        self._episodic = episodic
        self._recall, self._recall_below = recall > 0, recall
        self._visits = np.where(batch.blueprint.walls, -1, 0).astype(np.int64, order="C")
        kinds, size = len(batch.blueprint.kinds), batch.blueprint.inventory_size
        self._inventories = {EMPTY: np.zeros(size, INT8)}
        self._inventories.update(enumerate(np.eye(kinds, dtype=INT8).repeat(size // kinds, axis=1)))
        # Until the first reset the student needs somewhere valid to stand.
        batch.worlds["y"], batch.worlds["x"] = np.argwhere(~batch.blueprint.walls)[0]

    def shape(self, values: Mapping[str, float]) -> None:
        self._batch.set_knobs(values)
        if not self._recall:
            return
        if "head_start" in values:
            _raise_head_start(self._batch.worlds, self._batch.tiles)
        if values["spawn_distance"] < self._recall_below:
            _recall(self._batch.worlds, self._batch.tiles)

    def shaping_in_play(self, asked: Mapping[str, float]) -> Mapping[str, float]:
        if "head_start" not in asked:
            return asked
        return {**asked, "head_start": int(self._batch.worlds["head_start_in_play"][0])}

    def reset(self) -> dict[str, np.ndarray]:
        batch = self._batch
        view = _zeros(batch.view_shape, INT8)
        hand = _start_life(batch.worlds, batch.tiles, view)
        return {"inventory": self._inventories[hand].copy(), "view": view}

    def reset_to(self, level: Level) -> dict[str, np.ndarray]:
        self._batch.worlds["stream"] = np.random.SeedSequence(level.seed).generate_state(
            1, np.uint64
        )
        return self.reset()

    def step(self, action: Any) -> Transition:
        batch = self._batch
        view = _zeros(batch.view_shape, INT8)
        reward, hand = _step_life(batch.worlds, batch.tiles, self._visits, int(action), view)
        observation = {"inventory": self._inventories[hand].copy(), "view": view}
        if reward == SOLVE_REWARD:
            return observation, reward, reward, True, self._episodic, False
        return observation, reward, 0.0, False, False, False

    def state(self) -> np.ndarray:
        """For each tile: its content, the student with its load, and the age of the object."""
        contents, x, y, hand = self._batch.scene(0)
        ages = self._batch.worlds["clock"][0] - self._batch.tiles["placed_at"][0]
        state = np.zeros((*contents.shape, 3), np.int32)
        state[..., 0] = contents - EMPTY
        state[y, x, 1] = max(1, hand - EMPTY)
        state[..., 2] = np.minimum(ages, MAX_AGE).reshape(contents.shape) * (contents > WALL)
        return state

    def take_spawns(self) -> Spawns:
        (placed,), (mean,), (farthest,) = _take_spawns(self._batch.worlds)
        return Spawns(placed, mean, farthest)

    def visits(self) -> np.ndarray:
        return self._visits.copy()

    def spawn_distances(self) -> np.ndarray:
        scene = self._batch.scene(0)
        return drawing.spawn_distances(self._batch.blueprint, scene.x, scene.y)

    def frame(self) -> np.ndarray:
        return drawing.frame(self._batch.blueprint, self._batch.scene(0))

    def text(self) -> str:
        return drawing.text(self._batch.blueprint, self._batch.scene(0))


class AuthorsEpisodes(GridWorld):
    """Episodes as the paper's authors collect them, in epochs that each start with a new layout.

    A time-out is a terminal state, and its layout is played again. A level that a teacher chose is
    an ordinary episode.
    """

    def __init__(self, batch: Batch, *, horizon: int, recall: float) -> None:
        super().__init__(batch, episodic=True, recall=recall)
        self._horizon, self._steps, self._age = horizon, 0, 0
        self._layout_stream = batch.worlds["stream"].copy()
        self._replays = self._on_level = False

    def reset(self) -> dict[str, np.ndarray]:
        worlds, replays = self._batch.worlds, self._replays
        self._age, self._replays, self._on_level = 0, False, False
        running = worlds["stream"].copy()
        if not replays:
            self._layout_stream = running
            return super().reset()
        worlds["stream"] = self._layout_stream
        observation = super().reset()
        worlds["stream"] = running
        return observation

    def reset_to(self, level: Level) -> dict[str, np.ndarray]:
        self._replays = False
        observation = super().reset_to(level)
        self._on_level = True
        return observation

    def step(self, action: Any) -> Transition:
        step = super().step(action)
        if self._on_level:
            return step
        self._steps, self._age = self._steps + 1, self._age + 1
        solved, epoch_ends = step[3], self._steps % AUTHORS_EPOCH == 0
        terminated = solved or self._age == self._horizon
        self._replays = terminated and not (solved or epoch_ends)
        return *step[:4], terminated, epoch_ends and not terminated


class GridTrials(Trials):
    def __init__(self, batch: Batch, values: Mapping[str, float], steps: int) -> None:
        self._batch = batch
        self._steps_left = steps
        self._solved = np.zeros(len(batch.worlds), bool)
        self.done = self._solved.copy()
        batch.set_knobs(values)
        rules.lay_out(batch.worlds, batch.tiles)

    def observations(self) -> dict[str, np.ndarray]:
        return self._batch.observations()

    def step(self, actions: np.ndarray) -> None:
        actions = np.ascontiguousarray(actions, np.int64)
        if actions.shape != self.done.shape:
            raise InputError(f"{len(self.done)} trials need an action each, not {actions.shape}")
        if self._steps_left > 0:
            rules.step_trials(self._batch.worlds, self._batch.tiles, actions, self._solved)
            self._steps_left -= 1
        self.done[:] = self._solved if self._steps_left > 0 else True

    def scores(self) -> np.ndarray:
        return self._solved.astype(float)

    def successes(self) -> np.ndarray:
        return self._solved.copy()

    def scene(self, row: int) -> Scene:
        scene = self._batch.scene(row)
        return scene._replace(contents=scene.contents.copy())

    def frame(self, row: int) -> np.ndarray:
        return drawing.frame(self._batch.blueprint, self._batch.scene(row))

    def text(self, row: int) -> str:
        return drawing.text(self._batch.blueprint, self._batch.scene(row))

    def planned_actions(self) -> np.ndarray:
        return self._planner.actions()

    @cached_property
    def _planner(self) -> planner.Planner:
        return planner.Planner(self._batch)
