"""The person as an ordinary teacher, and the program teacher that they may hand over to."""

import bisect
import dataclasses
from collections.abc import Sequence, Set

import numpy as np

from ecorl_ma.apps.teach.records import Change, Decision
from ecorl_ma.core.context import Context
from ecorl_ma.core.knobs import Shaping, check_shaping, with_defaults
from ecorl_ma.core.teacher import LessonReport
from ecorl_ma.registry import resolve
from ecorl_ma.registry.loading import registered
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.isolation import OwnGenerators


class Person:
    """Follows the decisions made so far. The run is only ever trained as far as they reach."""

    def __init__(self, context: Context, decisions: Sequence[Decision], typed: Set[str]) -> None:
        self.context = context
        self.decisions = decisions
        self.typed = typed
        """The teachers that the person has named since the command began."""
        self.deputy: Deputy | None = None

    def decide(self, report: LessonReport) -> Shaping:
        if not self.decisions:
            return {}
        decision = decision_at(self.decisions, report.step)
        if settings := decision.settings:
            return settings[bisect.bisect(settings, report.step, key=lambda s: s.step) - 1].shaping
        if report.step == decision.step:
            name = str(decision.teacher).partition(":")[0]
            if decision.teacher not in self.typed and name not in registered("teacher"):
                # The folder may be someone else's.
                raise InputError("a stored hand-over may not run a file, so hand over again")
            earlier = [s for d in self.decisions if d.step < decision.step for s in d.settings]
            before = earlier[-1].shaping if earlier else {}
            self.deputy = Deputy(decision, self.context, before | decision.held)
        assert self.deputy
        return self.deputy.decide(report)


def decision_at(decisions: Sequence[Decision], step: int) -> Decision:
    return decisions[bisect.bisect(decisions, step, key=lambda decision: decision.step) - 1]


class Deputy:
    """A program teacher that takes over from the person for some lessons.

    It sees those lessons as a whole run from step 0, so any teacher works unchanged. It has its own
    random generators, or else a replay without it would give the student different random numbers.
    A knob keeps its value from `before` until this teacher first sets it.
    """

    def __init__(self, decision: Decision, context: Context, before: Shaping) -> None:
        self.settings: list[Change] = []
        self.turn = decision.turn
        self._untouched = before
        self._start = decision.step
        self._budget = (decision.planned or decision.until) - decision.step
        self._rng = np.random.default_rng(context.seed)
        self._generators = OwnGenerators(context.seed)
        with self._generators:
            plugin = resolve("teacher", decision.teacher)
            self._teacher = plugin.build(dataclasses.replace(context, budget=self._budget))

    def decide(self, report: LessonReport) -> Shaping:
        step = report.step - self._start
        probe = report.probe
        if step == 0:
            self._spent_earlier = probe.spent
        own_report = dataclasses.replace(
            report,
            step=step,
            budget=self._budget,
            rng=self._rng,
            last=report.last if step else None,
            episodes=report.episodes if step else [],
        )
        probe.spent -= self._spent_earlier  # earlier deputies' probes are not held against it
        with self._generators:
            chosen = check_shaping(self._teacher.decide(own_report), report.knobs)
        probe.spent += self._spent_earlier
        self._untouched = {name: v for name, v in self._untouched.items() if name not in chosen}
        shaping = with_defaults(self._untouched | chosen, report.knobs)
        if not self.settings or self.settings[-1].shaping != shaping:
            self.settings.append(Change(report.step, shaping))
        return shaping
