"""`teacher_env`: teaching as a Gymnasium environment, with a student training inside it."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import gymnasium
import numpy as np

from ecorl_ma.adapters import teacher_codec
from ecorl_ma.adapters.teacher_codec import Actions, TeacherCodec
from ecorl_ma.core.knobs import Shaping, check_ordered, chosen_knobs
from ecorl_ma.core.student import Student
from ecorl_ma.core.teacher import LessonReport
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.support.options import Count, check_value, passes_on_task_options
from ecorl_ma.support.seeding import FIRST_TUNING_SEED, split_seed
from ecorl_ma.training.game import METADATA, make_game
from ecorl_ma.training.probes import Probes
from ecorl_ma.training.run import Run
from ecorl_ma.training.timetable import Training, timetable, with_usual

Objective = Literal["score", "gain"]


@passes_on_task_options
def teacher_env(
    task: object = "tool-making",
    student: object = None,
    steps: int | None = None,
    *,
    lessons: int = 1,
    actions: Actions = "menu",
    objective: Objective = "score",
    knobs: Sequence[str] = (),
    score_tasks: int = 100,
    **options: Any,
) -> "TeacherView":
    """Make a Gymnasium environment in which the RL agent is the teacher.

    Each episode trains a new student from scratch. Each action sets the task's difficulty, and the
    student then trains at that difficulty for one or more lessons. What is left out is as in
    `compare`: the task's `Defaults`, and the student's number of worlds.

    Args:
        task: The task, as in `compare`. The tasks of a list are used in turn, one for each episode.
        student: The student, as in `compare`.
        steps: The student's training steps in each episode.
        lessons: The lessons that the student trains for in each step of this environment.
        actions: "menu" to choose among five difficulties, or "box" for a number for each knob.
        objective: The reward: the student's "score" after the step, or its "gain" during the step.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
        score_tasks: The number of levels on which that score is measured, with no shaping.
        **options: The arguments of `parallel_env`, and the task's options.
    """
    tasks = task if isinstance(task, list | tuple) else [task]
    if not tasks:
        raise InputError("the teacher view needs at least one task")
    steps = check_value("steps", steps, Count | None)
    lesson = check_value("lesson_steps", options.pop("lesson_steps", None), Count | None)
    games, episodic = [make_game(each, **options) for each in tasks], options.get("episodic")
    each_task = [with_usual(game, episodic, student, None, steps, lesson) for game in games]
    built, worlds = [game.task for game in games], [each.worlds for each in each_task]
    times = timetable(built, worlds, steps, [lesson] if lesson else None, 0, {})
    [lesson] = times.lessons
    return TeacherView(
        [each._replace(game=replace(each.game, lesson_steps=lesson)) for each in each_task],
        budget=times.steps,
        lessons=check_value("lessons", lessons, Count),
        actions=check_value("actions", actions, Actions),
        objective=check_value("objective", objective, Objective),
        knobs=check_value("knobs", knobs, tuple[str, ...]),
        score_tasks=check_value("score_tasks", score_tasks, Count),
    )


class TeacherView(gymnasium.Env):
    """The environment from `teacher_env`. Its students use tuning seeds, never reported ones."""

    def __init__(
        self,
        trainings: Sequence[Training],
        *,
        budget: int,
        lessons: int,
        actions: Actions,
        objective: Objective,
        knobs: tuple[str, ...],
        score_tasks: int,
    ) -> None:
        games = [each.game for each in trainings]
        counts = {len(chosen_knobs(game.task.knobs, knobs)) for game in games}
        if actions == "box" and len(counts) > 1:
            raise InputError("actions=box needs tasks with equally many knobs: name the knobs")
        for game, student, worlds in trainings:
            try:
                check_ordered(chosen_knobs(game.task.knobs, knobs) if actions == "menu" else ())
            except InputError as error:
                raise InputError(f"actions=menu: {error}, or use actions=box") from error
            with OwnGenerators(0):
                student.check(game.context(budget, 0, worlds))
        self.budget, self.actions, self.knobs = budget, actions, knobs
        self.decision_steps = lessons * games[0].lesson_steps
        self.observation_space = teacher_codec.observation_space()
        self.action_space = teacher_codec.action_space(actions, counts.pop())
        self.metadata = dict(METADATA)
        self.render_mode = games[0].render_mode
        self.trainings = trainings
        self._objective, self._score_tasks = objective, score_tasks
        self._lives = self._task = 0
        self._score = 0.0
        self._codec = TeacherCodec((), actions)
        self._run: Run | None = None

    @property
    def student(self) -> Student:
        """The student of the present life."""
        return self._present_run().student

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        """Begin a new student's life on the next task; with a seed, on the first."""
        super().reset(seed=seed)
        if seed is not None:
            self._lives = 0
        self._task = self._lives % len(self.trainings)
        self._lives += 1
        game = self.trainings[self._task].game
        life_seed = int(self.np_random.integers(FIRST_TUNING_SEED, 2**32))
        run = self._start(life_seed, {})
        self._codec = TeacherCodec(chosen_knobs(game.task.knobs, self.knobs), self.actions)
        return self._assess(run)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        run = self._present_run()
        if run.finished:
            raise EcorlError("this student's life is over: call reset()")
        before = self._score
        shaping = self._codec.act(action)
        if not run.step:  # start again, so that the first layout is shaped too
            run = self._start(run.seed, shaping)
        run.teacher.choose(shaping)
        run.train(self.decision_steps)
        observation, info = self._assess(run)
        reward = self._score - before if self._objective == "gain" else self._score
        # The observation includes training progress, so the end is a termination, not a truncation.
        return observation, reward, run.finished, False, info

    def render(self) -> Any:
        return self._present_run().env.render()

    def close(self) -> None:
        if self._run:
            self._run.env.close()

    def _start(self, seed: int, shaping: Shaping) -> Run:
        self.close()
        teacher = functools.partial(_LearnersChoice, shaping=shaping)
        game, student, worlds = self.trainings[self._task]
        self._run = Run(
            teacher=teacher,
            student=student,
            seed=seed,
            steps=self.budget,
            worlds=worlds,
            eval_every=0,
            **game.arguments,
        )
        return self._run

    def _present_run(self) -> Run:
        if self._run is None:
            raise EcorlError("there is no student yet: call reset() first")
        return self._run

    def _assess(self, run: Run) -> tuple[np.ndarray, dict[str, Any]]:
        # Score on the same levels throughout, so that a gain is not due to easier levels.
        seed = split_seed(run.seed).validation
        fixed = Probes(run.game.task, run.validation, seed, run.student.policy)
        with run.students_turn():
            self._score = fixed({}, self._score_tasks).score
            observation = self._codec.observe(run.curriculum.report())
        return observation, {
            "task": self._task,
            "seed": run.seed,
            "step": run.step,
            "score": self._score,
            "shaping": run.curriculum.classroom.asked.copy(),
            "probe_steps": run.curriculum.probes.spent,
        }


class _LearnersChoice:
    """The teacher inside the run. It passes on what the learner that acts as teacher chose."""

    def __init__(self, shaping: Shaping) -> None:
        self.shaping = shaping

    def choose(self, shaping: Shaping) -> None:
        self.shaping = shaping

    def decide(self, report: LessonReport) -> Shaping:
        return self.shaping
