"""`Classroom`: a pool of worlds and its ledger, kept in step. All training passes through it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ecorl_ma.core.knobs import Shaping
from ecorl_ma.core.levels import Level
from ecorl_ma.core.world import Event
from ecorl_ma.support.errors import EcorlError
from ecorl_ma.training.episodes import Recorder
from ecorl_ma.training.ledger import Ledger
from ecorl_ma.training.pool import Pool

NO_EPISODE = "no episode is under way: call reset() first"

Step = tuple[Any, float, bool, bool, dict[str, Any]]
"""What Gymnasium's `step` returns."""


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
        solved_under: The knob values of each world's last solve. Some change at a solve.
    """

    def __init__(
        self, pool: Pool, ledger: Ledger, asked: Shaping, recorder: Recorder | None = None
    ) -> None:
        self.pool, self.ledger, self.asked, self._recorder = pool, ledger, asked, recorder
        self.in_lesson = False
        self.solved_under: dict[int, Shaping] = {}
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
        for row, shaping in self.pool.reset(levels, self.asked).items():
            self.ledger.begin_episode(row, shaping)
            if self._recorder:
                self._recorder.begin(row, levels[row], shaping, self.pool)

    def cut_episodes_short(self) -> None:
        """Count those under way as truncated, or a caller's own time limit would hide failures."""
        for row in range(self.pool.count):
            if event := self.ledger.truncate(row):
                self._follow_up(row, event)

    def step(self, row: int, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any], float]:
        """Step one world. Returns the student's `Step`, followed by the task's reward."""
        pool, ledger = self.pool, self.ledger
        if row in ledger.ended:
            raise EcorlError(NO_EPISODE)
        if row in self._unshaped:
            self._unshaped.remove(row)
            self._shape([row])
        observation, reward, task_reward, solved, terminated, truncated = pool.step(row, action)
        info = {"solved": solved, "shaping": ledger.shapings[row].copy()}
        if pool.infos[row] or pool.masks[row] is not None:  # spares built-in worlds a call
            info = self._with_worlds_own(row, info)
        if self._recorder is not None:
            self._recorder.add_step(row, action, observation, reward, pool.masks[row])
        if event := ledger.count_step(row, task_reward, solved, terminated, truncated):
            self._follow_up(row, event)
            truncated = event[3]
        if ledger.clock >= ledger.lesson_end:
            self.end_lesson()
        return observation, reward, terminated, truncated, info, task_reward

    def step_all(self, actions: Any, resting: Collection[int] = ()) -> dict[int, Event]:
        """Step every world but the `resting`, which have just been reset.

        Returns the solves and ends by row. The pool has the observations and rewards.
        """
        pool, ledger = self.pool, self.ledger
        if ledger.ended:
            raise EcorlError(NO_EPISODE)
        if self._unshaped:
            self._shape(sorted(self._unshaped.difference(resting)))
            self._unshaped.intersection_update(resting)
        events = ledger.count_round(pool.step_all(actions, resting), resting)
        if self._recorder:
            self._recorder.add_round(actions, pool, resting)
        for row in events:
            self._follow_up(row, events[row])
        if ledger.clock >= ledger.lesson_end:
            self.end_lesson()
        return events

    def info(self, row: int, solved: bool = False) -> dict[str, Any]:
        """The student's `info` of a world's last reset or step: the env's own, and our keys."""
        shapings = self.solved_under if solved else self.ledger.shapings
        return self._with_worlds_own(row, {"solved": solved, "shaping": shapings[row].copy()})

    def _with_worlds_own(self, row: int, info: dict[str, Any]) -> dict[str, Any]:
        if (mask := self.pool.masks[row]) is not None:
            info |= {"masked_action": self.pool.masked[row], "action_mask": mask.copy()}
        return {**own, **info} if (own := self.pool.infos[row]) else info

    def _follow_up(self, row: int, event: Event) -> None:
        _, solved, terminated, truncated = event
        if solved:
            self.solved_under[row] = self.ledger.shapings[row]
            if not (terminated or truncated):
                self.ledger.note_shaping(row, *self.pool.call("shaping", rows=[row]))
        if self._recorder:
            self._recorder.note_event(row, event, self.pool.infos[row])

    def _shape(self, rows: Iterable[int]) -> None:
        for row, shaping in self.pool.shape(rows, self.asked).items():
            self.ledger.note_shaping(row, shaping)


def flags(events: Mapping[int, Event], worlds: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each world, whether a round's events say solved, terminated and truncated."""
    solved = np.zeros(worlds, bool)
    terminated, truncated = solved.copy(), solved.copy()
    for row, event in events.items():
        _, solved[row], terminated[row], truncated[row] = event
    return solved, terminated, truncated
