"""A curriculum as the Gymnasium env that a student learns in."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from ecorl_ma.core.student import Policy
from ecorl_ma.core.world import World
from ecorl_ma.training.classroom import Step
from ecorl_ma.training.curriculum import Curriculum
from ecorl_ma.training.game import METADATA


class StudentView(gymnasium.Env):
    """One of a curriculum's worlds as a Gymnasium environment, with the teacher inside it."""

    def __init__(self, curriculum: Curriculum, row: int = 0) -> None:
        self.curriculum, self.row = curriculum, row
        self.game = curriculum.games[row]
        self.task = self.game.task
        self.observation_space = self.task.observation_space
        self.action_space = self.task.action_space
        self.metadata = dict(METADATA)
        self.render_mode = self.game.render_mode

    @property
    def teacher(self) -> Any:
        """The teacher of the present life."""
        return self.curriculum.teacher

    @property
    def world(self) -> World:
        """The world itself."""
        return self.curriculum.classroom.pool.world(self.row)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        """Start an episode; with a `seed`, start a new life with a new teacher."""
        super().reset(seed=seed)
        self.curriculum.restart(seed, options, self.np_random)
        return self._shown()

    def step(self, action: Any) -> Step:
        return self.curriculum.step(self.row, action)

    def action_masks(self) -> np.ndarray:
        """Which actions are allowed now, as sb3-contrib's MaskablePPO asks for it."""
        return self.curriculum.classroom.pool.allowed(self.row)

    def attach(self, make_policy: Callable[[], Policy]) -> None:
        """Set the policy for probes. It is a method, so that vector envs can call it."""
        self.curriculum.attach(make_policy)

    def call_env(self, method: str, arguments: tuple, keywords: dict[str, Any]) -> Any:
        """Call a method of the Gymnasium env inside a `GymTask`'s world."""
        return self._call("call_env", method, arguments, keywords)

    def render(self) -> Any:
        return self.render_mode and self._call("render")

    def close(self) -> None:
        self.curriculum.close()

    def _shown(self) -> tuple[Any, dict]:
        classroom = self.curriculum.classroom
        return classroom.pool.observation(self.row), classroom.info(self.row)

    def _call(self, method: str, *arguments: Any) -> Any:
        return self.curriculum.classroom.pool.call(method, *arguments, rows=[self.row])[0]


class RunView(StudentView):
    """The view in a `Run`, which owns the seed, and where only the world ends an episode.

    A reset in mid-episode returns the current observation, so a learner that resets at the top of
    every `learn` call still lives one unbroken life.
    """

    def __init__(
        self, curriculum: Curriculum, row: int = 0, of_agent: Mapping[Any, Any] | None = None
    ) -> None:
        super().__init__(curriculum, row)
        self.worlds, self.of_agent = [self], of_agent or {}

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        if self.row in self.curriculum.classroom.ledger.ended:
            self.curriculum.reset([self.row])
        return self._shown()


class WorldsInTurn(gymnasium.Wrapper):
    """Several worlds as one env. To step them all at once, a student uses `side_by_side`.

    A world's turn ends with its episode. In a life it is truncated after its share of the lesson,
    and goes on from there at its next turn.
    """

    def __init__(self, worlds: list[RunView], of_agent: Mapping[Any, Any]) -> None:
        super().__init__(worlds[0])
        self.worlds, self.of_agent, self.curriculum = worlds, of_agent, worlds[0].curriculum
        self._turn, self._turn_is_over = 0, False
        game = worlds[0].game
        self._turn_steps = None if game.episodic else game.lesson_steps // len(worlds)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        if self._turn_is_over:
            self._turn, self._turn_is_over = (self._turn + 1) % len(self.worlds), False
            self.env = self.worlds[self._turn]
        return self.env.reset()

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self._turn_steps and self.curriculum.clock % self._turn_steps == 0:
            truncated = True
        self._turn_is_over = terminated or truncated
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        return self.worlds[self._turn].action_masks()


def students_env(curriculum: Curriculum) -> RunView | WorldsInTurn:
    """All the curriculum's worlds as one env. Its `of_agent` has those of each agent, if any."""

    def env_of(rows: Sequence[int], of_agent: Mapping[Any, Any]) -> RunView | WorldsInTurn:
        if len(rows) == 1:
            return RunView(curriculum, rows[0], of_agent)
        return WorldsInTurn([RunView(curriculum, row) for row in rows], of_agent)

    agents = curriculum.agents
    of_agent = {
        agent: env_of([row for row in agents if agents[row] == agent], {})
        for agent in agents.values()
    }
    return env_of(range(curriculum.worlds), of_agent)
