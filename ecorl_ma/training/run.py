"""`Run`: the only loop that calls a student."""

import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from gymnasium import Env
from pydantic import Field

from ecorl_ma.core.levels import MissingValues
from ecorl_ma.core.student import Student
from ecorl_ma.core.suites import VALIDATION, Suite
from ecorl_ma.core.task import Validation, validation_fields
from ecorl_ma.core.world import World
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.support.errors import (
    InputError,
    PluginError,
    TaskError,
    TeacherError,
    describe,
    raise_if_stopped,
)
from ecorl_ma.support.isolation import OwnGenerators, one_thread
from ecorl_ma.support.options import Count, check_value, passes_on_task_options
from ecorl_ma.support.seeding import split_seed
from ecorl_ma.training.budget import Budget
from ecorl_ma.training.curriculum import Curriculum
from ecorl_ma.training.episodes import values_method
from ecorl_ma.training.evaluation import CurvePoint, check_eval_every, validate
from ecorl_ma.training.game import Worlds, make_game
from ecorl_ma.training.logs import LessonLog, VisitLog
from ecorl_ma.training.suites import check_levels_left, score_suite, suites_for
from ecorl_ma.training.timetable import lesson_for_worlds, timetable, with_usual
from ecorl_ma.training.view import students_env

_Whole = Annotated[int, Field(ge=0)]


class Run:
    """One training run: one student on one task under one teacher, with one seed.

    All of its state is in this object, so a pickle of it resumes exactly. What is left out is as in
    `compare`: the task's `Defaults`, and the student's number of worlds.

    Args:
        task: The task: a name with options, a file, a class or an object, as in `compare`.
        teacher: The teacher, given in the same way.
        student: The student, given in the same way.
        seed: Seeds all randomness in the run.
        steps: The total training steps. Schedules are spread over this many.
        worlds: The number of parallel environments. Steps are counted over all of them, and a
            lesson is rounded up to a multiple of this number.
        eval_every: The steps between validations, 0 for none.
        validation: A `Validation`, or a dict that overrides the task's `tasks`, `steps` or
            `epsilon`.
        suites: Sets of test levels to evaluate on at each validation, which the teacher cannot use:
            a list of texts as for `--suite`, or a dict from names to lists of levels or of
            shapings.
        weights: A stored student's `weights()`, which the student starts from.
        **options: The arguments of `parallel_env`, and the task's options.

    Attributes:
        curve: A `(step, score, greedy_score)` for each validation so far.
        suite_curve: A `(step, suite, score)` for each of `suites` at each validation.
        student: The student itself.
        seconds: The processor time so far.
        paced_by: Which of "teacher" and "student" had read a budget that `extend` then raised. If
            any has, the run is not the same as an unbroken one.
    """

    @passes_on_task_options
    def __init__(
        self,
        task: object = "tool-making",
        teacher: object = "none",
        student: object = None,
        seed: int = 0,
        steps: int | None = None,
        worlds: int | None = None,
        *,
        eval_every: int | None = None,
        validation: Validation | Mapping[str, Any] | None = None,
        suites: Any = (),
        weights: Mapping[str, np.ndarray] | None = None,
        **options: Any,
    ) -> None:
        self.seed: int = check_value("seed", seed, _Whole)
        self.curve: list[CurvePoint] = []
        self.suite_curve: list[tuple[int, str, float]] = []
        self.seconds = self._validation_seconds = 0.0
        self.paced_by: list[str] = []
        self._teacher = resolve("teacher", teacher)
        steps = check_value("steps", steps, Count | None)
        eval_every = check_value("eval_every", eval_every, _Whole | None)
        lesson = check_value("lesson_steps", options.pop("lesson_steps", None), Count | None)
        own_seed = split_seed(self.seed).student
        self._generators = OwnGenerators(own_seed)
        with self._generators:
            game = make_game(task, **options)
        worlds = check_value("worlds", worlds, Worlds | None)
        game, self._student, self.worlds = with_usual(
            game, options.get("episodic"), student, worlds, steps, eval_every, lesson
        )
        asked, lessons = validation_fields(validation), [lesson] if lesson else None
        times = timetable([game.task], [self.worlds], steps, lessons, eval_every, asked)
        self.steps, self.eval_every = times.steps, times.eval_every
        self.game = game = replace(game, lesson_steps=times.lessons[0])
        self.validation = game.task.validation_with(times.validation)
        self.suites = suites_for(game.task, suites)
        check_levels_left(game.task, self.suites.values())
        check_eval_every(self.eval_every, [game.lesson_steps])
        self.lessons, self.visits = LessonLog(game.task.knobs), VisitLog(self.steps)
        budget = Budget(self.steps)
        with self._turn(self._student, may_refuse=True):
            context = game.context(self.steps, own_seed, self.worlds)
            student = self._student.check(budget.watched(context, "student"))
            self.student: Student = student
            if weights is not None:
                student.load_weights(game.task.take_statistics(weights))
        with self._turn(self._teacher, may_refuse=True):
            self.curriculum = Curriculum(
                game,
                self._teacher,
                budget,
                self.worlds,
                self.validation,
                list(self.suites.values()),
                per_agent=getattr(self.student, "per_agent", False),
                student=self._student,
            )
        self.env: Env = students_env(self.curriculum)
        with self.students_turn():
            self.curriculum.attach(self.student.policy)
            self.curriculum.restart(self.seed, None, np.random.default_rng(self.seed))
            if getattr(self.teacher, "needs_values", False):
                values_method(self.student.policy())
            if self.eval_every:
                self._extend_curves()

    @property
    def step(self) -> int:
        """The training steps so far."""
        return self.curriculum.clock

    @property
    def teacher(self) -> Any:
        """The teacher itself."""
        return self.curriculum.teacher

    @property
    def finished(self) -> bool:
        """Whether all of `steps` are taken."""
        return self.step == self.steps

    @property
    def world(self) -> World:
        """The first of the worlds."""
        return self.curriculum.classroom.pool.world(0)

    @property
    def time_spent(self) -> dict[str, float]:
        """How `seconds` divide among "env", "learner", "validation", "probes" and "teacher".

        "probes" are the teacher's turns in which it tested the student, and "teacher" its others.
        Quick steps of the env are timed by sample, and the learner is given what is left over.
        """
        parts = self.curriculum.time_spent | {"validation": self._validation_seconds}
        env = parts.pop("env")
        rest = max(self.seconds - sum(parts.values()), 0)
        return {"env": min(env, rest), "learner": max(rest - env, 0), **parts}

    def train(self, steps: int | None = None) -> None:
        """Train the student. With the built-in students, results do not depend on the call sizes.

        Args:
            steps: How many more steps to train for, up to the end of the run; by default all the
                rest.
        """
        wanted = self.steps if steps is None else steps
        if type(wanted) is not int or wanted < 0:  # the check takes as long as a quick lesson
            wanted = check_value("steps", wanted, _Whole)
        end = min(self.step + wanted + -wanted % self.worlds, self.steps)
        with self.students_turn():
            while self.step < end:
                self._learn(min(end - self.step, self._left_in_lesson()))
                if self.finished or not self.curriculum.classroom.in_lesson:
                    self._close_lesson()

    def extend(self, steps: int) -> None:
        """Make the run longer. Call this between two lessons.

        If a schedule depended on the old length, `paced_by` records it.

        Args:
            steps: The new total of training steps.
        """
        if check_value("steps", steps, Count) <= self.steps:
            raise InputError(f"steps={steps} is not above the run's {self.steps}")
        lesson_for_worlds(self.game.lesson_steps, steps, self.worlds)
        if self.finished and self.step % self.game.lesson_steps:
            raise InputError("the run's last lesson was cut short: extend it before that lesson")
        if self.finished and self.eval_every and self.step % self.eval_every:
            self.curve.pop()  # it was taken only because the run ended there
            self.suite_curve = [row for row in self.suite_curve if row[0] != self.step]
        self.paced_by = sorted(self.curriculum.budget.readers)
        self.steps = steps
        self.curriculum.budget.extend(steps)
        self.visits.extend(steps, self.step)
        self.curriculum.levels.extend(steps)

    def evaluate(self, suite: Any = VALIDATION) -> float:
        """Evaluate the student now and return its score. This does not affect training.

        Args:
            suite: The name of one of the run's or the task's suites, or a new suite: text as for
                `--suite`, a list of levels or of shapings, or a `Suite`. A new suite's levels were
                not held out from the teacher.
        """
        given = self.suites.get(suite, suite) if isinstance(suite, str) else suite
        asked = list(suites_for(self.game.task, {"to evaluate": given}).values())
        with self.students_turn():
            return self._score(asked[0]) if asked else self._validate().score

    def _left_in_lesson(self) -> int:
        return self.game.lesson_steps - self.step % self.game.lesson_steps

    def _learn(self, steps: int) -> None:
        start = self.step
        self.student.learn(self.env, steps)
        if self.step != start + steps:
            raise PluginError(f"learn() was asked for {steps} steps and took {self.step - start}")

    def _close_lesson(self) -> None:
        curriculum = self.curriculum
        if curriculum.classroom.in_lesson:  # the last one, cut short
            curriculum.classroom.end_lesson()
        lesson = curriculum.last_lesson
        assert lesson
        start = self.step - lesson.steps
        self.lessons.add(start, lesson, curriculum.probes.spent, curriculum.take_note())
        self.visits.update(self.step, self._count_visits)
        if self.eval_every and (self.step % self.eval_every == 0 or self.finished):
            self._extend_curves()

    def _count_visits(self) -> np.ndarray | None:
        counts = self.curriculum.classroom.pool.call("visits")
        return None if counts[0] is None else np.where(counts[0] < 0, -1, sum(counts))

    def _extend_curves(self) -> None:
        self.curve.append(self._validate())
        self.suite_curve += [(self.step, name, self._score(s)) for name, s in self.suites.items()]

    def _score(self, suite: Suite) -> float:
        task, policy = self.game.task, self.student.policy()
        with self._validating():
            score = score_suite(task, policy, suite, self.validation, self.seed)
        if not np.isfinite(score):
            raise PluginError(f"its score on a suite is {score}")
        return score

    def _validate(self) -> CurvePoint:
        with self._validating():
            scores = validate(self.game.task, self.student.policy(), self.validation, self.seed)
        if not np.isfinite(scores).all():
            raise PluginError(f"its validation score is {scores.score}")
        return CurvePoint(self.step, *scores)

    @contextmanager
    def _validating(self) -> Iterator[None]:
        started = time.thread_time()
        yield
        self._validation_seconds += time.thread_time() - started

    def students_turn(self) -> AbstractContextManager[None]:
        """A context for calling the student directly, with the run's own random generators."""
        return self._turn(self._student)

    @contextmanager
    def _turn(self, plugin: Plugin, may_refuse: bool = False) -> Iterator[None]:
        """Use the run's global generators, count processor time, and say whose code failed."""
        started = time.thread_time()
        try:
            with one_thread(), self._generators:
                yield
        except BaseException as error:
            raise_if_stopped(error)
            step = self.step if hasattr(self, "curriculum") else 0
            if isinstance(cause := error.__cause__ or error, MissingValues):
                raise InputError(
                    f"{self._teacher} cannot teach {self._student}: {cause}"
                ) from error
            if isinstance(error, TeacherError) or (may_refuse and isinstance(error, InputError)):
                raise
            culprit = self.game.plugin if isinstance(error, TaskError) else plugin
            raise PluginError(f"{culprit} failed at step {step}: {describe(error)}") from error
        self.seconds += time.thread_time() - started
