"""A run's budget, and the record of who has read it.

A run can be given more steps later. It then equals an unbroken run only if no schedule depended on
the old budget. Any plug-in, a user's included, can learn the budget only from `context.budget` or
`report.budget`, so those reads are recorded.
"""

import functools
from collections.abc import Callable
from typing import Any, Self

from ecorl_ma.core.context import Context
from ecorl_ma.core.teacher import LessonReport


class Budget:
    """The steps in the whole of training, if known.

    Attributes:
        readers: Which of "teacher" and "student" have read them.
    """

    def __init__(self, steps: int | None) -> None:
        self.steps = steps
        self.readers: set[str] = set()

    def extend(self, steps: int) -> None:
        self.steps = steps

    def watched(self, context: Context, reader: str) -> Context:
        """A copy of `context` that notes each read of its `budget`."""
        return WatchedContext.made(vars(context), functools.partial(self.read, reader))

    def report(self, **fields: Any) -> LessonReport:
        """A teacher's report with all these other `fields`, which notes reads likewise."""
        read = functools.partial(self.read, "teacher")
        return WatchedReport.made({"budget": self.steps, **fields}, read)

    def read(self, reader: str) -> int | None:
        self.readers.add(reader)
        return self.steps


class _Watched:
    # In a slot, so that `vars` and `dataclasses.replace` give the plain fields.
    __slots__ = ("_read",)
    _read: Callable[[], int | None]

    @classmethod
    def made(cls, fields: dict[str, Any], read: Callable[[], int | None]) -> Self:
        """A second constructor, since `dataclasses.replace` needs the dataclass's own."""
        self = object.__new__(cls)
        vars(self).update(fields)
        self._read = read
        return self

    @property
    def budget(self) -> int | None:
        return self._read() if hasattr(self, "_read") else vars(self)["budget"]

    @budget.setter
    def budget(self, steps: int | None) -> None:
        vars(self)["budget"] = steps


class WatchedContext(_Watched, Context):
    pass


class WatchedReport(_Watched, LessonReport):
    pass
