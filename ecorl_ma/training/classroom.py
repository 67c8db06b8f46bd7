"""`Classroom`: a pool of worlds and its ledger, kept in step. All training passes through it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ecorl_ma.core.knobs import Shaping
from ecorl_ma.core.levels import Level
from ecorl_ma.core.world import Event
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.training.episodes import Recorder
from ecorl_ma.training.ledger import Ledger
from ecorl_ma.training.pool import Pool

NO_EPISODE = "no episode is under way: call reset() first"

Step = tuple[Any, float, bool, bool, dict[str, Any]]
"""What Gymnasium's `step` returns."""


class Round(NamedTuple):
    """What happened in a step of all the worlds. The pool has the observations and rewards.

    Attributes:
        events: By row, for the worlds in which something happened.
        shapings: The knob values that each world played the step under.
    """

    events: dict[int, Event]
    shapings: list[Shaping]

    def flags(self) -> np.ndarray:
        """Three rows with a bool for each world: solved, terminated and truncated."""
        flags = np.zeros((3, len(self.shapings)), bool)
        for row, event in self.events.items():
            flags[:, row] = event[1:]
        return flags


class Classroom:
    """The worlds of one life. Whoever drives it chooses the shapings, levels and actions.

    A lesson ends by itself. The driver then calls `begin_lesson` before the next step, and each
    world takes that shaping with its own first step of the lesson.

    Args:
        pool: Worlds that have not been reset yet.
        ledger: Counts what they play.
        asked: A valid value for every knob.
        recorder: Keeps the episodes, if anyone wants them.

    Attributes:
        in_lesson: False from the end of one lesson to the beginning of the next.
    """

    def __init__(
        self, pool: Pool, ledger: Ledger, asked: Shaping, recorder: Recorder | None = None
    ) -> None:
        self.pool, self.ledger, self.asked, self._recorder = pool, ledger, asked, recorder
        self.in_lesson = False
        self._unshaped: set[int] = set()

    def begin_lesson(self, asked: Shaping) -> None:
        self.asked, self.in_lesson, self._unshaped = asked, True, set(range(self.pool.count))

    def end_lesson(self) -> None:
        self.ledger.note_spawns(self.pool.take_spawns())
        self.ledger.end_lesson()
        self.in_lesson = False

    def reshape(self, asked: Shaping) -> None:
        """Change the knobs at once. A world between two episodes takes them at its reset."""
        self.asked = asked
        self._shape(row for row in range(self.pool.count) if row not in self.ledger.ended)

    def renew_pool(self, open_pool: Callable[[], Pool]) -> None:
        """Go on with new worlds, between two episodes of all the old ones."""
        self.ledger.note_spawns(self.pool.take_spawns())
        self.pool = open_pool()

    def reset(self, levels: Mapping[int, Level | None]) -> None:
        """Start an episode in each of these worlds, on its level if it has one."""
        for row, start in self.pool.reset(levels, self.asked).items():
            self.ledger.begin_episode(row, start.shaping)
            if self._recorder:
                self._recorder.begin(row, levels[row], start)

    def step(self, row: int, action: Any) -> tuple[Step, float]:
        """Step one world. Returns the student's part of the step, and the task's reward."""
        pool, ledger = self.pool, self.ledger
        if row in ledger.ended:
            raise EcorlError(NO_EPISODE)
        action = pool.games[row].checked_action(action)
        if row in self._unshaped:
            self._unshaped.remove(row)
            self._shape([row])
        observation, reward, task_reward, solved, terminated, truncated = pool.step(row, action)
        info = self.info(row, ledger.shapings[row], solved)
        if self._recorder:
            self._recorder.add_step(row, action, observation, reward, pool.masks[row])
        if event := ledger.count_step(row, (task_reward, solved, terminated, truncated)):
            self._follow_up({row: event})
            truncated = event[3]
        if ledger.clock >= ledger.lesson_end:
            self.end_lesson()
        return (observation, reward, terminated, truncated, info), task_reward

    def step_all(self, actions: Any, resting: Collection[int] = ()) -> Round:
        """Step every world but the `resting`, which have just been reset."""
        pool, ledger = self.pool, self.ledger
        check_one_each(actions, pool.count)
        if ledger.ended:
            raise EcorlError(NO_EPISODE)
        if self._unshaped:
            self._shape(sorted(self._unshaped.difference(resting)))
            self._unshaped.intersection_update(resting)
        played = Round(
            ledger.count_round(pool.step_all(actions, resting), resting), ledger.shapings.copy()
        )
        if self._recorder:
            self._recorder.add_round(actions, pool, resting)
        if played.events:
            self._follow_up(played.events)
        if ledger.clock >= ledger.lesson_end:
            self.end_lesson()
        return played

    def info(
        self, row: int, shaping: Shaping | None = None, solved: bool = False
    ) -> dict[str, Any]:
        """The student's `info`: the env's own, and over it the platform's keys.

        After a step, give the `shaping` that it was played under, and whether it `solved` the task.
        """
        pool, shaping = self.pool, shaping or self.ledger.shapings[row]
        info = {**pool.infos[row], "solved": solved, "shaping": shaping.copy()}
        if (mask := pool.masks[row]) is not None:
            info |= {"masked_action": pool.masked[row], "action_mask": mask.copy()}
        return info

    def _shape(self, rows: Iterable[int]) -> None:
        for row, shaping in self.pool.shape(rows, self.asked).items():
            self.ledger.note_shaping(row, shaping)

    def _follow_up(self, events: dict[int, Event]) -> None:
        if solvers := [row for row, event in events.items() if event[1]]:
            # Some knobs take effect at a solve.
            for row, shaping in zip(solvers, self.pool.call("shaping", rows=solvers), strict=True):
                self.ledger.note_shaping(row, shaping)
        if self._recorder:
            for row, event in events.items():
                self._recorder.note_event(row, event, self.pool.infos[row])


def check_one_each(actions: Any, worlds: int) -> None:
    shape = actions.shape if hasattr(actions, "shape") else np.shape(actions)
    if shape[:1] != (worlds,):
        raise InputError(f"{worlds} worlds need an action each, not {actions!r}")
