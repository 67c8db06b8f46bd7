"""Where the options that a user leaves out come from."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ecorl_ma import Context, InputError
from ecorl_ma.options import check_options

ROLLOUT = 500
"""The steps between two rounds of updates, over all worlds, unless the options say otherwise."""


def would_waste(context: Context, steps: int, waiting: int) -> bool:
    """Whether the run ends at `steps`, with all or many of them `waiting` for an update."""
    matter = waiting > ROLLOUT or 0 < waiting == steps
    return matter and steps >= (context.planned_steps or math.inf) and steps == context.budget


def tasks_options(
    context: Context, name: str, check: Callable[[Mapping[str, Any]], dict[str, Any]]
) -> dict[str, Any]:
    """The options that the task gives to the student of this `name`, after `check`."""
    try:
        return check(context.settings.get(name, {}))
    except InputError as error:
        raise InputError(f"in the task's settings for {name}: {error}") from error


def chosen_options(
    student: type,
    name: str,
    context: Context,
    arguments: Mapping[str, Any],
    general: Mapping[str, Any],
    presets: Mapping[str, Mapping[str, Any]] | None = None,
) -> dict[str, Any]:
    """Each option in `general`: the user's if it is not None, else the task's, else that one.

    `arguments` are those of the `student`'s constructor. A preset that the user names there takes
    the place of the task's options.
    """
    given = {key: value for key in general if (value := arguments[key]) is not None}
    tasks = tasks_options(context, name, lambda options: check_options(student, options))
    presets = presets or {}
    if given.get("preset") in presets:
        tasks = {}
    chosen = {**general, **presets.get((tasks | given).get("preset", ""), {})}
    for source in (tasks, {"discount": context.discount}, given):
        # None leaves these two to the student; of any other option it says nothing.
        stated = {k: v for k, v in source.items() if v is not None or k in ("hidden", "network")}
        if "reward_scale" in stated:
            stated["normalize_rewards"] = False
        elif stated.get("normalize_rewards"):
            stated["reward_scale"] = None
        chosen |= stated
    return chosen
