"""`Teaching`: the only code that calls a teacher."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ecorl_ma.core.context import Context
from ecorl_ma.core.knobs import Shaping, check_shaping
from ecorl_ma.core.levels import Episode, Level
from ecorl_ma.core.teacher import LessonReport
from ecorl_ma.registry import Plugin
from ecorl_ma.support.errors import TaskError, TeacherError, describe, raise_if_stopped
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.training.budget import Budget
from ecorl_ma.training.ledger import Ledger
from ecorl_ma.training.probes import Probes

Result = TypeVar("Result")


class Teaching:
    """A new teacher for one life, with its own random generators, and what it is yet to be told.

    Args:
        plugin: Builds the teacher.
        context: What it is built from. Its seed is the teacher's.
        budget: The steps in the whole of training.
        ledger: What has been played.
        make_probes: Makes the teacher's probes, given whether it reads episodes' values.

    Attributes:
        seconds: The processor time of the turns in which it took "probes", and of the rest.
    """

    def __init__(
        self,
        plugin: Plugin,
        context: Context,
        budget: Budget,
        ledger: Ledger,
        make_probes: Callable[[bool], Probes],
    ) -> None:
        self._plugin, self._context, self._budget, self._ledger = plugin, context, budget, ledger
        self._rng = np.random.default_rng(context.seed)
        self._generators = OwnGenerators(context.seed)
        self.teacher = self._in_turn(lambda: plugin.build(budget.watched(context, "teacher")))
        methods = [name for name in ("decide", "next_level") if hasattr(self.teacher, name)]
        self._unreported: dict[str, list[Episode]] = {name: [] for name in methods}
        self.decides, self.chooses_levels = "decide" in methods, "next_level" in methods
        self.needs_values: bool = getattr(self.teacher, "needs_values", self.chooses_levels)
        # Not inherited, since a subclass may well read them.
        self.needs_episodes = not vars(type(self.teacher)).get("ignores_episodes")
        self.probes = make_probes(self.needs_values)
        self.seconds = {"probes": 0.0, "teacher": 0.0}
        self._notes: list[str] = []

    def decide(self, shaping: Shaping) -> Shaping:
        """The teacher's shaping for the next lesson, given that in force."""

        def ask() -> Shaping:
            decided = self.teacher.decide(report := self.report(shaping, "decide"))
            self._notes = report.notes
            return check_shaping(decided, self._context.knobs)

        return self._timed(ask)

    def next_levels(self, count: int, shaping: Shaping) -> list[Level]:
        """The teacher's levels for so many episodes that are about to start."""

        def ask() -> Level:
            report = self.report(shaping, "next_level")
            level = self.teacher.next_level(report)
            self._notes = report.notes or self._notes
            return report.draw_level() if level is None else self.probes.allowed(level)

        return self._timed(lambda: [ask() for _ in range(count)])

    def take_note(self) -> str:
        """The teacher's latest note since the last call of this, if any."""
        notes, self._notes = self._notes, []
        return "; ".join(notes)

    def note_episode(self, episode: Episode) -> None:
        for episodes in self._unreported.values():
            episodes.append(episode)

    def report(self, shaping: Shaping, method: str | None = None) -> LessonReport:
        """The teacher's report, with the episodes that its `method` has not yet been told of."""
        episodes: list[Episode] = []
        if method:
            episodes, self._unreported[method] = self._unreported[method], []
        return self._budget.report(
            step=self._ledger.clock,
            knobs=dict(self._context.knobs),
            rng=self._rng,
            last=self._ledger.last_lesson,
            probe=self.probes,
            lesson_steps=self._context.lesson_steps,
            episodic=self._context.episodic,
            episodes=episodes,
            shaping=dict(shaping),
            notes=[],
        )

    def state(self) -> dict[str, Any]:
        """All that `restore` needs."""
        return {
            "teacher": self.teacher,
            "rng": self._rng,
            "generators": self._generators,
            "probes": self.probes.progress,
            "unreported": self._unreported,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state`, which may be from an earlier version of the teacher's class."""
        new, self.teacher = getattr(self.teacher, "__dict__", {}), state["teacher"]
        for name in new.keys() - getattr(self.teacher, "__dict__", new).keys():
            vars(self.teacher)[name] = new[name]  # what the class has gained since
        self._rng, self._generators = state["rng"], state["generators"]
        self.probes.resume(state["probes"])
        for method in self._unreported:
            self._unreported[method] += state.get("unreported", {}).get(method, [])

    def _timed(self, work: Callable[[], Result]) -> Result:
        started, spent = time.thread_time(), self.probes.spent
        result = self._in_turn(work)
        part = "probes" if self.probes.spent > spent else "teacher"
        self.seconds[part] += time.thread_time() - started
        return result

    def _in_turn(self, work: Callable[[], Result]) -> Result:
        """Call `work` with the teacher's global generators, and blame any error on the teacher."""
        try:
            with self._generators:
                return work()
        except TaskError:
            raise
        except BaseException as error:
            raise_if_stopped(error)
            message = f"{self._plugin} failed at step {self._ledger.clock}: {describe(error)}"
            raise TeacherError(message) from error
