"""A maze to train in, and a batch of mazes to be evaluated on."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ecorl_ma.core.levels import Level
from ecorl_ma.core.world import Event, Transition, Trials, World, WorldBatch
from ecorl_ma.support.compiled import unchecked
from ecorl_ma.support.errors import InputError
from ecorl_ma.worlds.maze import drawing, rules
from ecorl_ma.worlds.maze.batch import Batch

INT8 = np.dtype(np.int8)
_SOLVE: Event = 1.0, True, True, False
_step_episodes = unchecked(rules.step_episodes)


class MazeEpisodes(WorldBatch):
    """A batch of mazes. Smaller ones are padded with tiles that the student never sees."""

    def __init__(
        self, worlds: Sequence["MazeWorld"], observations: np.ndarray, rewards: np.ndarray
    ) -> None:
        super().__init__(worlds, observations, rewards)
        self._solvers = np.zeros(len(worlds), np.int64)
        self._places = np.zeros((len(worlds), 2), np.int64)
        self._make_room()

    def step(self, actions: np.ndarray, playing: np.ndarray) -> dict[int, Event]:
        solves = _step_episodes(
            self._mazes,
            self._places,
            actions,
            playing,
            self._observations,
            self._rewards,
            self._solvers,
        )
        return dict.fromkeys(self._solvers[:solves].tolist(), _SOLVE) if solves else {}

    def restart(self, row: int, observation: np.ndarray) -> None:
        self._observations[row] = observation
        self._move_in(row)

    def _make_room(self) -> None:
        _, *largest = np.max([world._batch.mazes.shape for world in self._worlds], axis=0)
        self._mazes = np.zeros((len(self._worlds), *largest), np.uint8)
        for row in range(len(self._worlds)):
            self._move_in(row)

    def _move_in(self, row: int) -> None:
        own = self._worlds[row]._batch
        _, height, width = shape = own.mazes.shape
        mazes, places = self._mazes[row : row + 1, :height, :width], self._places[row : row + 1]
        if mazes.shape != shape:
            return self._make_room()
        mazes[...], places[...] = own.mazes, own.places
        own.mazes, own.places = mazes, places


class MazeWorld(World):
    """Episodes on layouts from `draw_layout(seed, shaping)`. `floor` is the shape of the state."""

    batch = MazeEpisodes

    def __init__(
        self,
        draw_layout: Callable[[int, Mapping[str, float]], str],
        seed: int,
        channels: int,
        floor: tuple[int, ...],
    ) -> None:
        self._draw_layout, self._channels, self._floor = draw_layout, channels, floor
        self._rng = np.random.default_rng(seed)

    def shape(self, values: Mapping[str, float]) -> None:
        self._asked = dict(values)

    def shaping_in_play(self, asked: Mapping[str, float]) -> Mapping[str, float]:
        return self._in_play

    def reset(self) -> np.ndarray:
        return self.reset_to(Level(int(self._rng.integers(2**32))))

    def reset_to(self, level: Level) -> np.ndarray:
        assert level.seed is not None
        layout = level.layout or self._draw_layout(level.seed, self._asked)
        self._batch, self._in_play = Batch([layout], self._channels), self._asked
        return self._batch.views()[0]

    def step(self, action: Any) -> Transition:
        batch = self._batch
        view = np.zeros(batch.view_shape, INT8)
        solved = rules.step_one(batch.mazes, batch.places, int(action), view)
        return view, float(solved), float(solved), solved, solved, False

    def state(self) -> np.ndarray:
        """For each tile: what it holds, and whether the student is on it."""
        tiles, y, x = self._batch.scene(0)
        height, width = tiles[1:-1, 1:-1].shape
        if height > self._floor[0] or width > self._floor[1]:
            raise InputError(f"state() has room for mazes of {self._floor}, not {(height, width)}")
        state = np.full((*self._floor, 2), [rules.WALL, 0], INT8)
        state[:height, :width, 0], state[y - 1, x - 1, 1] = tiles[1:-1, 1:-1], 1
        return state

    def frame(self) -> np.ndarray:
        return drawing.frame(*self._batch.scene(0))

    def text(self) -> str:
        return drawing.text(*self._batch.scene(0))


class MazeTrials(Trials):
    def __init__(self, layouts: Sequence[str], channels: int, steps: float = math.inf) -> None:
        self.layouts = layouts
        self._batch = Batch(layouts, channels)
        self._steps_left = steps
        self.done, self.terminated = np.zeros((2, len(layouts)), bool)
        self.rewards = np.zeros(len(layouts))

    def observations(self) -> np.ndarray:
        return self._batch.views()

    def step(self, actions: np.ndarray) -> None:
        actions = np.ascontiguousarray(actions, np.int64)
        if actions.shape != self.done.shape:
            raise InputError(f"{len(self.done)} trials need an action each, not {actions.shape}")
        if self._steps_left > 0:
            batch = self._batch
            rules.step_all(batch.mazes, batch.places, actions, self.terminated, self.rewards)
            self._steps_left -= 1
        self.done[:] = self.terminated if self._steps_left > 0 else True

    def scores(self) -> np.ndarray:
        return self.terminated.astype(float)

    def successes(self) -> np.ndarray:
        return self.terminated.copy()

    def frame(self, row: int) -> np.ndarray:
        return drawing.frame(*self._batch.scene(row))

    def text(self, row: int) -> str:
        return drawing.text(*self._batch.scene(row))

    def planned_actions(self) -> np.ndarray:
        _, actions = rules.shortest_paths(self._batch.mazes, self._batch.places)
        return actions
