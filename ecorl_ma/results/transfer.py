"""Which levels a student plays when it is scored on another task."""

from collections.abc import Sequence

from ecorl_ma.core.knobs import with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.suites import Suite, Variant
from ecorl_ma.core.task import Task
from ecorl_ma.registry import Plugin
from ecorl_ma.support.files import InputFile


def suite_on(
    task: Task, plugin: Plugin, trained_on: Sequence[Task], suite: Suite | None, levels: int
) -> Suite | None:
    """`suite`, or with None the validation levels, as `task` has them.

    Validation ignores a task's knob settings and its own layouts. Those are what sets
    `maze:walls=0` or `maze:file=…` apart, so here they are applied.

    Args:
        task: The task that `plugin` builds.
        plugin: The task as the user gave it.
        trained_on: The tasks of the students.
        suite: What was asked for.
        levels: How many levels validation has.
    """
    if suite and (suite.levels or isinstance(suite, Variant)):
        return suite
    settings = {
        name: knob.default
        for name, knob in task.knobs.items()
        for own in (each.knobs.get(name, knob) for each in trained_on)
        # A default that moved with its range, as in a larger room, was not set by anyone.
        if name in plugin.options or (own.default != knob.default and own.high == knob.high)
    }
    shapings = [settings | dict(member) for member in (suite.members if suite else [{}])]
    repeats = suite.repeats if suite else 1
    if _has_own_layouts(task, plugin, trained_on):
        return Suite([Level(seed, each) for each in shapings for seed in range(levels)], repeats)
    return Suite(shapings, repeats) if settings else suite


def _has_own_layouts(task: Task, plugin: Plugin, trained_on: Sequence[Task]) -> bool:
    if not task.has_layouts:
        return False
    shaping = with_defaults({}, task.knobs)
    return any(isinstance(option, InputFile) for option in plugin.options.values()) or any(
        type(own) is type(task) and own.draw_layout(0, shaping) != task.draw_layout(0, shaping)
        for own in trained_on
    )
