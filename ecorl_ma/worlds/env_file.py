"""A TOML file that declares an env as a task. Its keys are the arguments of the task and `Knob`."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any

from pettingzoo import ParallelEnv

from ecorl_ma.core.knobs import Knob
from ecorl_ma.core.task import Task
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.worlds.gym import GymTask
from ecorl_ma.worlds.gym.declaration import maker
from ecorl_ma.worlds.parallel import ParallelTask

_LIKE_A_KNOBS = {"arguments", "defaults"}
"""Under a knob, these are more likely slips for `argument` and `default`."""


def declares_env(document: Mapping[str, Any]) -> bool:
    """Whether a task file is of this kind, rather than a grid's, even if it has a slip."""
    return not {"env", "knobs"}.isdisjoint(map(str.lower, document))


def env_task(document: Mapping[str, Any]) -> Task:
    _check_keys("key", document, GymTask, "apply")
    options = dict(document)
    env, tables = options.pop("env", None), options.pop("knobs", None)
    if not isinstance(env, str):
        raise InputError('it needs a line such as env = "CartPole-v1", above the first [table]')
    if not (isinstance(tables, dict) and tables):
        raise InputError("it needs a table for each knob, headed as in [knobs.gravity]")
    knobs = [_knob(name, table) for name, table in tables.items()]
    kind = ParallelTask if _has_agents(env, options.get("arguments")) else GymTask
    _check_keys("key", options, kind, "apply", "make_env")
    return kind(env, knobs=knobs, **options)


def _knob(name: str, table: Any) -> Knob:
    if not isinstance(table, dict):
        raise InputError("each knob needs a table of its own, headed as in [knobs.gravity]")
    for key in table.keys() & inspect.signature(GymTask).parameters.keys() - _LIKE_A_KNOBS:
        raise InputError(f"{key} is under [knobs.{name}]: move it above the first [table]")
    _check_keys(f"key of knob {name}", table, Knob, "name")
    return Knob(name, **table)


def _check_keys(what: str, table: Mapping[str, Any], kind: Callable[..., Any], *but: str) -> None:
    known = [name for name in inspect.signature(kind).parameters if name not in but]
    for key in table:
        if key not in known:
            raise unknown(what, key, known)


def _has_agents(env: str, arguments: Any) -> bool:
    """An env that cannot be made is left to `GymTask`, which says why."""
    with suppress(Exception), closing(maker(env, arguments)()) as made:
        return isinstance(made, ParallelEnv)
    return False
