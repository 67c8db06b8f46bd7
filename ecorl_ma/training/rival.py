"""`Rival`: a second student, which a teacher trains beside the first."""

from ecorl_ma.core.defaults import Defaults
from ecorl_ma.core.knobs import Shaping, check_shaping
from ecorl_ma.core.levels import Episode
from ecorl_ma.core.teacher import LessonReport, LessonStats
from ecorl_ma.training.run import Run
from ecorl_ma.training.timetable import rounded_up


class _Follower:
    def __init__(self, shaping: Shaping) -> None:
        self.shaping = shaping

    def decide(self, report: LessonReport) -> Shaping:
        return self.shaping


class Rival:
    """A second student, such as PAIRED's antagonist. Its steps count as probe steps.

    It is built like the run's own student, from another seed, and has worlds of its own. In your
    own training loop it is the task's default student. Keep it in your teacher, so that it is saved
    with it.

    Attributes:
        run: Its `Run`; None before its first lesson.
    """

    def __init__(self) -> None:
        self.run: Run | None = None

    def train(self, report: LessonReport, shaping: Shaping) -> tuple[LessonStats, list[Episode]]:
        """Train it for one lesson.

        Args:
            report: The one that your teacher was given.
            shaping: The knob values for the lesson.

        Returns:
            The lesson's statistics, and the episodes that ended in it.
        """
        shaping = check_shaping(shaping, report.knobs)
        run = self.run = self.run or _new_run(report, shaping)
        if run.finished:
            run.extend(2 * run.steps)
        run.teacher.shaping = shaping
        run.train(run.game.lesson_steps)
        lesson = run.curriculum.last_lesson
        assert lesson
        report.probe.spent += lesson.steps
        return lesson, list(run.curriculum.report("decide").episodes)


def _new_run(report: LessonReport, shaping: Shaping) -> Run:
    like = report.probe.run_arguments
    lesson = rounded_up(report.lesson_steps, like["worlds"])
    steps = rounded_up(report.budget or Defaults.steps, lesson)
    seed = int(report.rng.integers(2**32))
    return Run(**like, teacher=_Follower(shaping), seed=seed, steps=steps, eval_every=0)
