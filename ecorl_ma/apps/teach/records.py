"""What `teaching.json` holds. Records are never changed in place, so any thread may read them."""

from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer, model_validator

from ecorl_ma.results.records import NUMERICS, ArmRecord, SealedRecord

Curve = list[tuple[int, float]]
"""Steps with their validation scores."""


def stored_value(value: float | str) -> Any:
    """A knob's value as it is stored: a choice's name, or a float."""
    return value if isinstance(value, str) else float(value)


Values = dict[str, Annotated[float | str, PlainSerializer(stored_value)]]


class Change(NamedTuple):
    """The value of every knob, from `step` on."""

    step: int
    shaping: Values


class Outcome(NamedTuple):
    """How a decision turned out."""

    score: float
    """On the validation tasks, after its last lesson."""
    solves: int
    """In its lessons."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


class Decision(_Record):
    """What to do from `step` to `until`: hold one setting, or let a program teacher choose."""

    turn: int
    """Unique to this decision, so it also identifies the history that led to it."""
    step: int
    until: int
    planned: int | None = None
    """What `until` was, if the person stopped its lessons early."""
    teacher: str | None = None
    held: Values = {}
    """What the person had entered when handing over, for the knobs that the program leaves."""
    settings: list[Change] = []
    """The person's one setting; or the program teacher's, once its lessons are over."""
    outcome: Outcome | None = None
    """None until its lessons are over."""


class Branch(_Record):
    """One sequence of decisions, and the learning curve that it produced."""

    number: int
    parent: int | None = None
    shared: int = 0
    """How many of its first decisions are its parent's."""
    decisions: list[Decision] = []
    curve: Curve = []

    @property
    def step(self) -> int:
        """Where its decisions end."""
        return self.decisions[-1].until if self.decisions else 0

    @property
    def pending(self) -> Decision | None:
        """The decision whose lessons are not over yet."""
        return self.decisions[-1] if self.decisions and not self.decisions[-1].outcome else None

    def with_outcomes(self, curve: Curve) -> Curve:
        """`curve` with a point at each decision's end too, which may lie between validations."""
        ends = {d.until: d.outcome.score for d in self.decisions if d.outcome}
        return sorted((ends | dict(curve)).items())

    @property
    def untried(self) -> bool:
        return len(self.decisions) == self.shared

    @property
    def has_schedule(self) -> bool:
        """Whether it has settings of its own, and so a CSV file."""
        return any(decision.settings for decision in self.decisions[self.shared :])


class Teaching(_Record, SealedRecord):
    """`teaching.json`."""

    numerics: int = NUMERICS
    arm: ArmRecord
    """The task and the student; its teacher is the baseline."""
    seed: int
    steps: int
    eval_every: int
    left_out: list[str] | None = None
    """The options that its first command left out, if that was recorded."""
    turn: int = 1
    """Rises with every answer. An answer names the turn that it is for, so none counts twice."""
    current: int = 1
    branches: list[Branch] = [Branch(number=1)]
    baseline: Curve = []

    @model_validator(mode="after")
    def _check_current(self) -> Self:
        if self.current not in [branch.number for branch in self.branches]:
            raise ValueError(f"there is no branch {self.current}")
        return self

    @property
    def branch(self) -> Branch:
        return next(branch for branch in self.branches if branch.number == self.current)

    @property
    def lessons_left(self) -> int:
        return self.lessons(self.branch.step, self.steps)

    def lessons(self, step: int, until: int) -> int:
        """The budget may cut the last lesson short; it still counts as one."""
        return -((step - until) // self.arm.lesson_steps)

    def with_branch(self, **fields: object) -> Self:
        """With these fields of the current branch changed."""
        branches = [b.changed(**fields) if b.number == self.current else b for b in self.branches]
        return self.changed(branches=branches)

    def with_last_decision(self, **fields: object) -> Self:
        *earlier, last = self.branch.decisions
        return self.with_branch(decisions=[*earlier, last.changed(**fields)])

    def forked(self, kept: int) -> Self:
        """On a new branch that has the first `kept` decisions of the current one."""
        old = self.branch
        step = old.decisions[kept].step
        others = [branch for branch in self.branches if not branch.untried]
        new = Branch(
            number=max(branch.number for branch in others) + 1,
            parent=old.parent if old.untried else old.number,
            shared=kept,
            decisions=old.decisions[:kept],
            curve=[point for point in old.curve if point[0] <= step],
        )
        return self.changed(branches=[*others, new], current=new.number)

    def switched(self, number: int) -> Self:
        """On another branch; one that is left before any decision was tried on it is dropped."""
        kept = [b for b in self.branches if b.number == number or not b.untried]
        return self.changed(branches=kept, current=number)
