"""One person teaching one student: their answers, and the training that follows from them.

A session has no threads. Commands return at once, and `work` does the training, a slice a call.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ecorl_ma.apps.teach.answers import BadFields, read_answer
from ecorl_ma.apps.teach.folder import Folder
from ecorl_ma.apps.teach.life import Life, TaughtLife
from ecorl_ma.apps.teach.look import Look, look_at
from ecorl_ma.apps.teach.records import Change, Curve, Decision, Teaching
from ecorl_ma.registry import resolve
from ecorl_ma.study.run import RunSpec
from ecorl_ma.support.errors import EcorlError, InputError, TeacherError, describe
from ecorl_ma.support.isolation import isolated

CHECKPOINT_SECONDS = 30

Phase = Literal["restoring", "asking", "training", "finished", "failed"]


class OutOfTurn(EcorlError):
    """An answer to a question that is not being asked, as from a double click or a second tab."""


@dataclass(frozen=True)
class Status:
    """The session at one moment."""

    teaching: Teaching
    phase: Phase
    step: int
    """The student's training steps. They lag behind the decisions until it is the person's turn."""
    solves: int
    """In the latest decision's lessons so far."""
    curve: Curve
    baseline: Curve
    notice: str


class Session:
    def __init__(self, spec: RunSpec, teaching: Teaching, folder: Folder, notice: str) -> None:
        self.folder = folder
        self.teaching = teaching
        self._spec = spec
        self._life: TaughtLife | None = None
        self._baseline: Life | None = None
        self._baseline_done = bool(teaching.baseline) and teaching.baseline[-1][0] == spec.steps
        self._settled = self._failed = False
        self._notice = notice
        self._typed: set[str] = set()
        self._saved_at = self._baseline_saved_at = time.monotonic()
        self._unsaved = False
        folder.write_record(teaching)
        for branch in teaching.branches:
            folder.write_schedule(teaching, branch)

    # What the person sees

    def status(self) -> Status:
        life, branch = self._life, self.teaching.branch
        in_new_lessons = life and branch.pending and life.run.step > branch.pending.step
        return Status(
            teaching=self._so_far(self.teaching),
            phase=self._phase(),
            step=life.run.step if life else 0,
            solves=life.solves if life and in_new_lessons else 0,
            curve=branch.with_outcomes(life.curve if life and in_new_lessons else branch.curve),
            baseline=self._baseline_curve(),
            notice=self._notice,
        )

    def look(self, pictures: bool) -> Look:
        """The student as it is now. Looking changes nothing in its training."""
        if not self._life:
            raise OutOfTurn("The student is not ready yet.")
        try:
            return look_at(self._life, pictures)
        except Exception as error:
            raise EcorlError(f"The student cannot be shown: {describe(error)}") from error

    # What the person does

    def decide(self, turn: int, lessons: str, values: Mapping[str, str]) -> None:
        """Hold the knobs at `values`, which are as typed, for this many lessons."""
        self._check_turn(turn, "asking")
        values = {knob.name: values.get(knob.name, "") for knob in self.teaching.arm.knobs}
        count, shaping = read_answer(self.teaching, lessons, values)
        decision = self._next_decision(count)
        self._begin(decision.changed(settings=[Change(decision.step, shaping)]))

    def hand_over(self, turn: int, lessons: str, values: Mapping[str, str], teacher: str) -> None:
        """Let a program teacher, spelled as on the command line, choose for this many lessons.

        Until it sets a knob, that has its value in `values`, or else its last.
        """
        self._check_turn(turn, "asking")
        count, held = read_answer(self.teaching, lessons, values)
        decision = self._next_decision(count).changed(teacher=teacher.strip(), held=held)
        if not teacher.strip():
            raise BadFields(
                {"teacher": "Name a teacher, such as mastery or my_teacher.py:MyTeacher."}
            )
        assert self._life
        context = self._life.run.game.context(decision.until - decision.step, seed=0)
        try:
            with isolated(0):
                deputy = resolve("teacher", teacher).check(context)
            if hasattr(deputy, "next_level") or getattr(deputy, "needs_values", False):
                raise InputError(
                    "A level teacher cannot take over: the replay file holds only knobs."
                )
        except (Exception, SystemExit) as error:
            raise BadFields({"teacher": describe(error)}) from error
        self._typed.add(teacher.strip())
        self._begin(decision)

    def stop(self, turn: int) -> None:
        """End the pending decision's lessons here, or after the first if there has been none."""
        pending = self.teaching.branch.pending
        if turn == self.teaching.turn and pending:
            reached = self._life.run.step if self._life else 0
            until = max(reached, pending.step + self._spec.arm.lesson_steps)
            if until < pending.until:
                self._commit(self.teaching.with_last_decision(until=until, planned=pending.until))

    def go_back(self, turn: int, decision: int) -> None:
        """Ask the question of this decision, counted from 1, again on a new branch."""
        self._check_turn(turn, "asking", "finished", "failed", "restoring")
        made = len(self.teaching.branch.decisions)
        if not 1 <= decision <= made:
            choices = f"choose from 1 to {made}" if made else "none has been made"
            raise InputError(f"there is no decision {decision}: {choices}")
        self._move(self.teaching.forked(decision - 1))

    def switch(self, turn: int, branch: int) -> None:
        self._check_turn(turn, "asking", "finished", "failed", "restoring")
        numbers = [other.number for other in self.teaching.branches]
        if branch not in numbers:
            listed = ", ".join(map(str, numbers))
            raise InputError(f"there is no branch {branch}: choose from {listed}")
        self._move(self.teaching.switched(branch))

    # Training

    def work(self) -> bool:
        """Train the student for a moment, or else the baseline's; False if neither needs it."""
        if not self._settled and not self._failed:
            try:
                self._train()
            except (Exception, SystemExit) as error:
                self._fail(error)
        elif not self._baseline_done:
            try:
                self._train_baseline()
            except (Exception, SystemExit) as error:
                self._baseline, self._baseline_done = None, True
                self._notice = f"The baseline stopped: {describe(error)}"
        else:
            return False
        return True

    def close(self) -> None:
        """Keep the training that is under way; the decisions are stored already."""
        if self._life and self._unsaved:
            self._save_life()
        if self._baseline:
            self._save_baseline()

    def _train(self) -> None:
        branch = self.teaching.branch
        if not self._life:
            loaded = self.folder.load_life(self.teaching)
            self._life = loaded or TaughtLife(self._spec, branch.decisions, self._typed)
        life, step = self._life, self._life.run.step
        life.person.decisions, life.person.typed = branch.decisions, self._typed
        life.train(branch.step)
        self._unsaved |= life.run.step > step
        if life.run.step == branch.step:
            self._settle(life)
        elif life.person.deputy:
            self.folder.write_schedule(self.teaching, self._so_far(self.teaching).branch)
        due = self._settled or time.monotonic() - self._saved_at > CHECKPOINT_SECONDS
        if due and self._unsaved:
            self._save_life()

    def _settle(self, life: TaughtLife) -> None:
        branch = self.teaching.branch
        if any(old != new for old, new in zip(branch.curve, life.curve, strict=False)):
            self._notice = (
                "Training again gave a different curve, so this student is not reproducible, and a "
                "replay will differ too."
            )
        life.note_outcome()
        teaching = self._so_far(self.teaching)
        decisions = [d.changed(outcome=life.outcomes[d.until]) for d in teaching.branch.decisions]
        self._commit(teaching.with_branch(decisions=decisions, curve=life.curve))
        life.person.deputy = None
        self._settled = True

    def _so_far(self, teaching: Teaching) -> Teaching:
        """With what a program teacher has chosen in the hand-over that is under way."""
        pending = teaching.branch.pending
        deputy = self._life.person.deputy if self._life else None
        if pending and pending.teacher and deputy and deputy.turn == pending.turn:
            return teaching.with_last_decision(settings=list(deputy.settings))
        return teaching

    def _fail(self, error: BaseException) -> None:
        """A decision whose own lessons fail is taken back. Earlier ones never are."""
        branch, life = self.teaching.branch, self._life
        self._life = None
        self._failed, self._notice = True, f"Training stopped: {describe(error)}"
        pending = branch.pending
        if not pending or (life.run.step if life else 0) < pending.step:
            return
        reason = describe(error)
        if isinstance(error, TeacherError) and error.__cause__:
            reason = f"teacher {pending.teacher} failed: {describe(error.__cause__)}"
        with suppress(EcorlError):  # with a full disk the decision stays, for the next start
            self._move(self.teaching.with_branch(decisions=branch.decisions[:-1]))
            self._notice = f"Decision {len(branch.decisions)} was taken back, because {reason}"

    def _train_baseline(self) -> None:
        self._baseline = self._baseline or self.folder.load_baseline(self.teaching)
        self._baseline = self._baseline or Life(self._spec)
        self._baseline.train(self._spec.steps)
        if self._baseline.run.finished:
            self._commit(self.teaching)
            self._baseline, self._baseline_done = None, True
        elif time.monotonic() - self._baseline_saved_at > CHECKPOINT_SECONDS:
            self._save_baseline()

    def _save_baseline(self) -> None:
        assert self._baseline
        with suppress(Exception):  # as for the person's own student
            self._commit(self.teaching)
            self.folder.save_baseline(self.teaching, self._baseline)
        self._baseline_saved_at = time.monotonic()

    def _baseline_curve(self) -> Curve:
        return max(self.teaching.baseline, self._baseline.curve if self._baseline else [], key=len)

    def _save_life(self) -> None:
        assert self._life
        # A student that cannot be pickled or stored is trained again when it is needed.
        with suppress(Exception):
            self.folder.save_life(self.teaching, self._life)
        self._saved_at, self._unsaved = time.monotonic(), False

    # Turns

    def _phase(self) -> Phase:
        branch = self.teaching.branch
        if self._failed:
            return "failed"
        if self._settled:
            return "asking" if branch.step < self.teaching.steps else "finished"
        reached = self._life.run.step if self._life else 0
        return "training" if branch.pending and reached >= branch.pending.step else "restoring"

    def _check_turn(self, turn: int, *phases: Phase) -> None:
        if turn != self.teaching.turn:
            raise OutOfTurn("That question had already been answered, perhaps in another tab.")
        if self._phase() not in phases:
            spent = self._phase() == "finished"
            raise OutOfTurn("The budget is spent." if spent else "Wait until it is your turn.")

    def _next_decision(self, lessons: int) -> Decision:
        step = self.teaching.branch.step
        until = min(step + lessons * self._spec.arm.lesson_steps, self._spec.steps)
        return Decision(turn=self.teaching.turn, step=step, until=until)

    def _begin(self, decision: Decision) -> None:
        decisions = [*self.teaching.branch.decisions, decision]
        # The first decision also shapes the first layout, so the life must begin again.
        life = self._life if decision.step else None
        self._move(self.teaching.with_branch(decisions=decisions), life)

    def _move(self, teaching: Teaching, life: TaughtLife | None = None) -> None:
        self._commit(teaching.changed(turn=teaching.turn + 1))
        self._life = life
        self._settled = self._failed = self._unsaved = False
        self._notice = ""

    def _commit(self, teaching: Teaching) -> None:
        """Nothing takes effect that is not on disk. The CSV files are rewritten at every start."""
        teaching = teaching.changed(baseline=self._baseline_curve())
        self.folder.write_schedule(teaching, self._so_far(teaching).branch)
        self.folder.write_record(teaching)
        self.teaching = teaching
