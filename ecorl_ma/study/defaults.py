"""What a study takes for the options that its command leaves out."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ecorl_ma.core.task import Task, Validation
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.results.groups import FACTORS, Group
from ecorl_ma.results.records import ArmRecord
from ecorl_ma.results.stored import read_study_record
from ecorl_ma.study.options import USUAL_SEEDS
from ecorl_ma.study.store import with_work
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.support.files import user_path
from ecorl_ma.training.game import Game


class Begun:
    """The study that a command adds to, which keeps the defaults that it began with.

    Attributes:
        steps: Its budget; None if the folder has no runs to keep.
        eval_every: Likewise.
    """

    def __init__(self, out: Any) -> None:
        self._arms: list[ArmRecord] = []
        self.steps: int | None = None
        self.eval_every: int | None = None
        if out is None:
            return
        with suppress(EcorlError):  # opening the study will say what is wrong with it
            stored, work = read_study_record(user_path(out)), with_work(user_path(out))
            self._arms = [arm for arm in stored.trained if arm.folder in work]
            if self._arms:
                self.steps, self.eval_every = stored.steps, stored.eval_every

    def took(self, option: str, otherwise: Any = None, **plugins: Plugin) -> Any:
        """The default of an arm with this `task` or `student`, or else `otherwise`."""
        for arm in self._arms:
            names = {kind: plugin.name for kind, plugin in arm.plugins().items()}
            if option in arm.defaulted and all(names[k] == p.name for k, p in plugins.items()):
                return arm.defaulted[option]
        return otherwise

    def task(self, plugin: Plugin) -> Plugin:
        """The task with the old value of any option whose default has changed."""
        options = self.took("task_options", {}, task=plugin) | dict(plugin.options)
        if options.keys() == plugin.options.keys():
            return plugin
        return dataclasses.replace(resolve("task", plugin, options), label=plugin.label)

    def validation(
        self, tasks: Mapping[str, Task], given: object, eval_every: int | None
    ) -> dict[str, Any]:
        """The fields of its protocol that may not be the task's own, though they are left out.

        On a slow task the levels follow from the budget. A `Validation` once had its own defaults.
        """
        protocols = {arm.validation for arm in self._arms}
        known = tasks.keys() <= {arm.task.name for arm in self._arms}
        if isinstance(given, Validation) and known and len(protocols) == 1:
            return dataclasses.asdict(protocols.pop())
        own = [arm for arm in self._arms if arm.task.name in tasks]
        levels = {arm.validation.tasks for arm in own or self._arms}
        slow = all(task.fewest_validation_tasks for task in tasks.values())
        return {"tasks": levels.pop()} if slow and not eval_every and len(levels) == 1 else {}


def can_teach(teacher: Plugin, tasks: Sequence[Task], steps: int) -> bool:
    """Whether it accepts the knobs of all these tasks, and has one to move."""
    if teacher.name == "auto" and not any(k.easy for task in tasks for k in task.knobs.values()):
        return False
    try:
        for task in tasks:
            teacher.check(Game(task, episodic=True, reward=task.rewards[0]).context(steps, 0))
    except InputError:
        return False
    return True


def usual_seeds(sizes: Mapping[str, int], factor: str | None) -> int:
    """Ten, or as many as the least favoured of a study's comparisons needs to be significant.

    Args:
        sizes: How many values each factor has.
        factor: The one that is compared, if the user chose it.
    """
    arms = math.prod(sizes.values())
    values = sizes.get(factor or next((f for f in FACTORS if sizes.get(f, 1) > 1), ""), 1)
    if values < 3 or arms < 6:  # spares a small study the import of SciPy
        return USUAL_SEEDS
    from ecorl_ma.results.significance import fewest_seeds
    from ecorl_ma.results.verdicts import Verdict, comparisons, level_left

    family = comparisons(
        [
            Group("", {f"{first} {value}": str(value) for value in range(values)}, f"{first} 0")
            for first in range(0, arms, values)
        ]
    )
    level = level_left(dict.fromkeys(family, Verdict("undecided", 1)))
    return max(USUAL_SEEDS, fewest_seeds(level * min(each.weight for each in family)))
