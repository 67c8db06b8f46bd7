"""The two-agent game: the teacher sets the knobs once a lesson, the student acts every step."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np
from gymnasium import Space, spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec

from ecorl_ma.adapters.flat_game import FlatGame
from ecorl_ma.adapters.team_game import TeamGame
from ecorl_ma.core.knobs import Shaping, check_shaping, with_defaults
from ecorl_ma.core.task import check_level
from ecorl_ma.core.world import World
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.support.options import Count, check_value, passes_on_task_options
from ecorl_ma.support.seeding import split_seed
from ecorl_ma.training.classroom import NO_EPISODE, Classroom
from ecorl_ma.training.game import METADATA, Game, make_game
from ecorl_ma.training.ledger import Ledger
from ecorl_ma.training.pool import open_pool
from ecorl_ma.worlds.parallel import ParallelTask
from ecorl_ma.worlds.parallel.world import Seat

TEACHER, STUDENT = "teacher", "student"
STATISTICS = ("lessons", "reward_per_step", "solves_per_step", "episodes_per_step", "spawn_mean")
"""The teacher's observation of the last lesson; the value of each knob follows."""


@passes_on_task_options
def parallel_env(
    task: object = "tool-making",
    *,
    episodic: bool | None = None,
    reward: str = "sparse",
    lesson_steps: int = 500,
    max_cycles: int | None = None,
    render_mode: str | None = None,
    flat: bool = False,
    **task_options: Any,
) -> "ShapingEnv":
    """Make a PettingZoo parallel environment with the agents "teacher" and "student".

    The student acts at every step. The teacher's action, a value for each knob, is used only on the
    first step of each lesson. For a `ParallelTask`, the wrapped environment's own agents replace
    "student".

    Args:
        task: A name with options, such as "hunting:size=10", a file, or a `Task`.
        episodic: Whether there are episodes, rather than one life with no resets. By default only
            if the task needs them.
        reward: Which of the task's rewards the student gets.
        lesson_steps: The steps between two decisions of the teacher.
        max_cycles: Truncate this many steps after each reset.
        render_mode: "rgb_array", "ansi" or "human".
        flat: Flatten the student's observation into one vector, and also the `shaping` in its info.
        **task_options: The task's options.
    """
    game = make_game(
        task,
        episodic=episodic,
        reward=reward,
        lesson_steps=lesson_steps,
        max_cycles=max_cycles,
        render_mode=render_mode,
        **task_options,
    )
    shown: ParallelEnv
    if isinstance(game.task, ParallelTask):
        shown = TeamGame(ShapingEnv(replace(game, task=game.task.seated(Seat.ALL))))
    else:
        shown = ShapingEnv(game)
    return cast(ShapingEnv, FlatGame(shown) if check_value("flat", flat, bool) else shown)


def env(task: object = "tool-making", **options: Any) -> AECEnv:
    """Make the PettingZoo AEC form of `parallel_env`.

    Args:
        task: The task, as in `parallel_env`.
        **options: The other arguments of `parallel_env`.
    """
    return parallel_to_aec(parallel_env(task, **options))


class ShapingEnv(ParallelEnv):
    """The two-agent environment that `parallel_env` returns: a classroom with one world.

    `reset()` starts a new episode and keeps the teacher's step count. `reset(seed=…)` starts
    training again from step 0.

    Attributes:
        np_random: For wrappers, such as SuperSuit's. The world has a generator of its own.
    """

    metadata: ClassVar[dict[str, Any]] = METADATA

    def __init__(self, game: Game) -> None:
        self.game, self.task, self.render_mode = game, game.task, game.render_mode
        self.possible_agents = [TEACHER, STUDENT]
        self.agents: list[str] = []
        lows = [knob.low for knob in self.task.knobs.values()]
        highs = [knob.high for knob in self.task.knobs.values()]
        far = 1e12  # for statistics that have no bound
        self.action_spaces = {TEACHER: _box(lows, highs), STUDENT: self.task.action_space}
        self.observation_spaces = {
            TEACHER: _box([0, -far, 0, 0, 0, *lows], [far, far, 1, 1, far, *highs]),
            STUDENT: self.task.observation_space,
        }
        self.state_space = self.task.state_space
        self.np_random = np.random.default_rng()
        self._classroom: Classroom | None = None
        self._teacher_observation = np.zeros(0)
        self._one_episode_lives = 0

    @property
    def classroom(self) -> Classroom:
        """The world of the present life, and its ledger."""
        if self._classroom is None:
            raise EcorlError("there is no world yet: call reset() first")
        return self._classroom

    @property
    def world(self) -> World:
        """The world itself."""
        return self.classroom.pool.world(0)

    @property
    def max_cycles(self) -> int | None:
        """The steps after each reset at which the game is truncated. PettingZoo may set it."""
        return self.game.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self.game = replace(self.game, max_cycles=check_value("max_cycles", steps, Count | None))
        if self._classroom:
            self._classroom.ledger.set_time_limit(self.game.time_limit)

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        """`options` may hold a "shaping", set before anything is placed, and a "level" to play."""
        shaping, level = (options.get("shaping"), options.get("level")) if options else (None, None)
        knobs = self.task.knobs
        asked = with_defaults({} if shaping is None else check_shaping(shaping, knobs), knobs)
        if level is not None:
            if not self.game.episodic:
                raise InputError("a level is one episode, so it needs episodic=True")
            check_level(self.task, level)
        if seed is not None or self._classroom is None:
            self._begin_life(seed, asked)
        elif shaping is not None:
            self._classroom.reshape(asked)
        classroom = self.classroom
        classroom.reset({0: level})
        self.agents = self.possible_agents.copy()
        return (
            {TEACHER: self._teacher_observation, STUDENT: classroom.pool.observation(0)},
            {TEACHER: {"decides_next": not classroom.in_lesson}, STUDENT: classroom.info(0)},
        )

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if (classroom := self._classroom) is None or not self.agents:
            raise EcorlError(NO_EPISODE)
        if not classroom.in_lesson:
            self.game.checked_action(actions[STUDENT])  # or a bad one would use up the teacher's
            classroom.begin_lesson(self._shaping_from(actions.get(TEACHER)))
        seen, reward, terminated, truncated, info, task_reward = classroom.step(0, actions[STUDENT])
        if ended := terminated or truncated:
            self.agents = []
        if decides_next := not classroom.in_lesson:
            self._show_last_lesson(classroom.ledger)
        # The teacher outlives the student's episodes, so for it an end is only ever a truncation.
        return (
            {"teacher": self._teacher_observation, "student": seen},
            {"teacher": task_reward, "student": reward},
            {"teacher": False, "student": terminated},
            {"teacher": ended, "student": truncated},
            {"teacher": {"decides_next": decides_next}, "student": info},
        )

    def teacher_action(self, shaping: Shaping) -> np.ndarray:
        """`shaping` as an element of the teacher's action space."""
        knobs = self.task.knobs.items()
        return np.array([knob.number(shaping.get(n, knob.default)) for n, knob in knobs], float)

    def state(self) -> np.ndarray:
        return self.world.state()

    def render(self) -> Any:
        return self.render_mode and self.classroom.pool.call("render")[0]

    def close(self) -> None:
        if self._classroom:
            self._classroom.pool.call("close")

    def _begin_life(self, seed: int | None, asked: Shaping) -> None:
        self._warn_of_a_seed_at_every_reset()
        self.np_random = np.random.default_rng(seed)
        ledger = Ledger(1, self.game.lesson_steps, self.game.time_limit)
        self._classroom = Classroom(open_pool([self.game], [split_seed(seed).world]), ledger, asked)
        self._show_teacher([0.0] * len(STATISTICS), asked)

    def _warn_of_a_seed_at_every_reset(self) -> None:
        ledger = self._classroom.ledger if self._classroom and self.game.episodic else None
        one_episode = ledger and ledger.ended and ledger.age(0) == ledger.clock
        self._one_episode_lives = self._one_episode_lives + 1 if one_episode else 0
        if self._one_episode_lives == 2:
            warnings.warn(
                "every reset has had a seed, and a seed starts the teacher's clock again from 0: "
                "to go on with the curriculum, give a seed to the first reset only",
                stacklevel=4,
            )

    def _show_last_lesson(self, ledger: Ledger) -> None:
        last = ledger.last_lesson
        assert last
        rates = [total / last.steps for total in (last.reward, last.solves, last.episodes)]
        lessons = ledger.clock / self.game.lesson_steps
        self._show_teacher([lessons, *rates, last.spawns.mean_distance], last.shaping)

    def _show_teacher(self, statistics: list[float], shaping: Shaping) -> None:
        # Read-only, because the one array is handed out at every step of the lesson.
        self._teacher_observation = np.array([*statistics, *self.teacher_action(shaping)])
        self._teacher_observation.flags.writeable = False

    def _shaping_from(self, action: Any) -> Shaping:
        values, knobs = np.asarray(action), self.task.knobs
        a_number_each = values.dtype.kind in "fiu" and values.shape == (len(knobs),)
        if not a_number_each or np.isnan(values).any():
            raise InputError(
                "the teacher's action needs an array with a number for each of "
                f"{', '.join(knobs)}, not {action}"
            )
        return {name: knobs[name].nearest(value) for name, value in zip(knobs, values, strict=True)}


def _box(lows: list[float], highs: list[float]) -> spaces.Box:
    return spaces.Box(np.array(lows, float), np.array(highs, float), dtype=np.float64)
