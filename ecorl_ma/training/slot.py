"""`Slot`: one place in a pool, and the world that is in it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecorl_ma.core.knobs import Shaping, with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.task import start_level
from ecorl_ma.core.world import Spawns, Transition
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.training.game import METADATA, Game
from ecorl_ma.training.window import Window


class Slot:
    """Does all that is asked of one world, in whichever process the world is.

    Attributes:
        world: The present world. One that has no `reset_to` is replaced at each level.
        values: The knob values that the world was last given.
    """

    def __init__(self, game: Game, seed: int) -> None:
        self._game = game
        self.world = game.task.world(seed, episodic=game.episodic, reward=game.reward)
        self.values: Shaping = {}
        self._laid_out = self._on_a_level = self._replaced = False
        self._earlier_spawns: list[Spawns] = []
        self._window: Window | None = None

    def shape(self, asked: Shaping) -> Shaping:
        """Set the knobs, unless a level keeps its own to its end. Returns `shaping()`."""
        if not self._on_a_level:
            self.values = asked
            self.world.shape(asked)
        return self.shaping()

    def shaping(self) -> Shaping:
        """The knob values in effect, which may lag behind those asked for."""
        in_play = self.world.shaping_in_play(self.values)
        return self.values if in_play is self.values else dict(in_play)

    def start(self, asked: Shaping, level: Level | None) -> Any:
        """Start an episode on `level`, or else on a layout of the world's own under `asked`."""
        if level:
            observation = self._start_level(level)
            self._laid_out = self._on_a_level = True
            return observation
        self.prepare(asked)
        return self.world.reset()

    def prepare(self, asked: Shaping) -> None:
        """Set the knobs for an episode on a layout of the world's own. Its reset must follow."""
        if asked != self.values or self._on_a_level or not self._laid_out:
            self.values = asked
            self.world.shape(asked)
            self._laid_out, self._on_a_level = True, False

    def reset(
        self, asked: Shaping, level: Level | None
    ) -> tuple[Any, np.ndarray | None, Mapping[str, Any], Shaping]:
        """The observation of `start`, and the world's action mask, own info and `shaping` then."""
        observation = self.start(asked, level)
        if self._game.render_mode == "human":
            self.render()
        return observation, self.world.action_mask(), self.world.own_info(), self.shaping()

    def step(self, action: Any) -> tuple[Transition, np.ndarray | None, Mapping[str, Any]]:
        """The world's step, and its action mask and own info after it."""
        transition = self.world.step(action)
        if self._game.render_mode == "human":
            self.render()
        return transition, self.world.action_mask(), self.world.own_info()

    def take_spawns(self) -> Spawns:
        earlier, self._earlier_spawns = self._earlier_spawns, []
        return Spawns.merged([*earlier, self.world.take_spawns()])

    def visits(self) -> np.ndarray | None:
        """The world's `visits`, unless it replaced another, whose visits it does not know."""
        return None if self._replaced else self.world.visits()

    def call_env(self, method: str, arguments: tuple, keywords: dict[str, Any]) -> Any:
        """Call a method of the Gymnasium env inside a `GymTask`'s world."""
        if (env := getattr(self.world, "_env", None)) is None:
            raise InputError(
                f"the task is not a GymTask, so it has no env with a method {method}()"
            )
        return env.get_wrapper_attr(method)(*arguments, **keywords)

    def render(self) -> Any:
        if (mode := self._game.render_mode) in (None, "ansi"):
            return mode and self.world.text()
        if (frame := self.world.frame()) is None:
            raise EcorlError("this task has no pictures: use render_mode='ansi'")
        if mode == "rgb_array":
            return frame
        self._window = self._window or Window("ecorl-ma", METADATA["render_fps"])
        self._window.show(frame)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None

    def _start_level(self, level: Level) -> Any:
        task, before = self._game.task, self.world
        self.values = with_defaults(level.shaping, task.knobs)
        self.world, observation = start_level(task, level, self._game.reward, before)
        if self.world is not before:
            self._replaced = True
            self._earlier_spawns.append(before.take_spawns())
        return observation
