"""Suites: fixed sets of levels on which a student is scored, and which no teacher may use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from ecorl_ma.core.levels import Level
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import Count, check_value

VALIDATION = "validation"
"""The name of the suite that every task has."""


@dataclass(frozen=True)
class Suite:
    """A fixed set of test levels, evaluated with the same step limit and ε as validation.

    Args:
        members: A list of `Level`s, or a list of shapings. A shaping stands for the validation
            levels with those knob values.
        repeats: How many times each level is played.
        worst: Score only this share of the levels, such as 0.1: those on which the student does
            worst (a CVaR). They are chosen on one set of episodes and scored on another, so that
            bad luck does not count as weakness.
    """

    members: Sequence[Any]
    repeats: int = 1
    worst: float | None = None

    def __post_init__(self) -> None:
        members = tuple(self.members) if isinstance(self.members, list | tuple) else ()
        of_one_kind = any(all(isinstance(m, kind) for m in members) for kind in (Level, Mapping))
        if not (members and of_one_kind):
            raise InputError(
                "a suite is a list of ecorl_ma.Level or a list of shapings, "
                f"not {self.members!r:.200}"
            )
        share = Annotated[float, Field(gt=0, le=1)] | None
        object.__setattr__(self, "members", members)
        object.__setattr__(self, "repeats", check_value("repeats", self.repeats, Count))
        object.__setattr__(self, "worst", check_value("worst", self.worst, share))
        if self.worst and not self.levels:
            raise InputError("worst needs a suite of levels, not of shapings")

    @property
    def levels(self) -> Sequence[Level]:
        """The members if they are levels; empty if they are shapings."""
        return self.members if isinstance(self.members[0], Level) else ()


@dataclass(frozen=True)
class Variant(Suite):
    """One of a task's own suites that is played on a variant of it, with that one's step limit."""

    task: Any = field(kw_only=True)
