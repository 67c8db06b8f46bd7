"""How a task is trained where the user does not say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import Count, check_options


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """What suits a task in a `Run` or a study. An option that the user gives replaces each.

    Args:
        student: A name with options, as on the command line.
        settings: By a student's name, such as "ppo", the options that replace its general defaults.
        episodic: Whether to train in episodes even if the task allows one life.
        steps: The training steps in a run.
        lesson_steps: The steps between two decisions of the teacher.
        eval_every: The steps between two validations, where those are quick.
    """

    student: str = "ppo"
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    episodic: bool = False
    steps: Count = 300_000
    lesson_steps: Count = 500
    eval_every: Count = 5000


def checked_defaults(given: Defaults | Mapping[str, Any] | None) -> Defaults:
    """A user's `Defaults`, or the ones with these fields."""
    fields = vars(given) if isinstance(given, Defaults) else {} if given is None else given
    try:
        if not isinstance(fields, Mapping):
            raise InputError(f"it sets student, steps and so on by name, which {given!r} does not")
        return Defaults(**check_options(Defaults, fields))
    except InputError as error:
        raise InputError(f"defaults: {error}") from error
