"""How a task is trained where the user does not say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """What suits a task. An option that the user gives takes the place of each of these.

    Args:
        settings: By a student's name, such as "ppo", the options that replace its general defaults.
    """

    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
