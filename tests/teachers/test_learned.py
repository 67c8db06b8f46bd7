"""The learned teachers, against simulated students whose learning is known."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import ecorl_ma
from ecorl_ma import InputError, Knob, LessonReport, LessonStats, ProbeResult
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import declare
from teachers import ADR, ALPGMM, Auto, Fixed, Learnability, LearningProgress, Mastery, Uniform

LEARNED = [LearningProgress, Learnability, ADR, ALPGMM]
DISTANCE = Knob("spawn_distance", 2, 18, 18, increment=1, easy="low", integer=True)
LIGHT = Knob("light", 0, 1, 0, increment=0.0625, easy="high")
LESSON = 500


class Simulated:
    """A student with the chance `skill(step, shaping)` of solving each of a lesson's 50 tasks."""

    steps_per_task, scores_success = 50, True

    def __init__(self, skill, *knobs, seed=0):
        self.skill, self.knobs = skill, {knob.name: knob for knob in knobs}
        self.step, self.spent, self.rng = 0, 0, np.random.default_rng(seed)

    def __call__(self, shaping, tasks=10):
        self.spent += tasks * self.steps_per_task
        assert self.spent <= self.step, "probes cost more than the training"
        success = self.rng.binomial(tasks, self.skill(self.step, shaping)) / tasks
        return ProbeResult(success, success, tasks * self.steps_per_task)

    def taught_by(self, teacher, lessons):
        fields = {"budget": lessons * LESSON, "knobs": self.knobs, "rng": self.rng, "probe": self}
        shapings, last = [], None
        for self.step in range(0, lessons * LESSON, LESSON):
            shapings.append(teacher.decide(LessonReport(step=self.step, last=last, **fields)))
            solves = round(50 * self.skill(self.step, shapings[-1]))
            last = LessonStats(
                shaping=shapings[-1], steps=LESSON, reward=solves, solves=solves, episodes=0
            )
        return shapings


def difficulty(knob, shaping):
    return abs(shaping[knob.name] - getattr(knob, knob.easy)) / (knob.high - knob.low)


def shares_near_the_frontier(teacher, knob):
    """For each third of a life in which the frontier crosses the range: the lessons close to it."""
    lessons = 900

    def beyond(step, shaping):
        return difficulty(knob, shaping) - step / (lessons * LESSON)

    student = Simulated(lambda *lesson: 1 / (1 + np.exp(beyond(*lesson) / 0.04)), knob)
    taught = student.taught_by(teacher, lessons)
    gaps = np.array([beyond(i * LESSON, shaping) for i, shaping in enumerate(taught)])
    return (abs(gaps) < 0.15).reshape(3, -1).mean(axis=1)


@pytest.mark.parametrize("knob", [DISTANCE, LIGHT], ids=lambda knob: knob.name)
@pytest.mark.parametrize("teacher", LEARNED)
def test_it_follows_a_moving_frontier(teacher, knob):
    if teacher is ALPGMM and knob is LIGHT:  # its fits are slow, so one case makes fewer
        teacher = partial(ALPGMM, refit_every=40)
    assert shares_near_the_frontier(teacher(), knob).min() > 0.45


@pytest.mark.parametrize("teacher", [Uniform(), Fixed(), Fixed(spawn_distance=10)])
def test_teachers_that_ignore_the_student_do_not_follow_it(teacher):
    assert shares_near_the_frontier(teacher, DISTANCE).min() < 0.35


def distances(teacher, skill, lessons=400):
    student = Simulated(lambda step, shaping: skill(step, shaping["spawn_distance"]), DISTANCE)
    return np.array([shaping["spawn_distance"] for shaping in student.taught_by(teacher, lessons)])


def test_adr_waits_for_a_late_start_and_comes_back_after_a_collapse():
    taught = distances(ADR(), lambda step, _: float(100 <= step / LESSON < 600), 1100)
    assert set(taught[:100]) == set(taught[-50:]) == {2}
    assert taught[550:600].max() == 18


def test_auto_moves_a_knob_with_no_easy_end_only_when_it_is_named():
    wind = Knob("wind", 0, 1, 0.3)
    student = Simulated(lambda *_: 1.0, wind)
    assert student.taught_by(Auto(), 100) == [{}] * 100
    first, *_, last = student.taught_by(Auto(knobs=["wind"], review=0), 100)
    assert (first, last) == ({"wind": 0}, {"wind": 0.3})


@pytest.mark.parametrize(
    "teacher",
    [
        partial(LearningProgress, levels=4),
        partial(ALPGMM, refit_every=100),
        Learnability,
        ADR,
        Mastery,
    ],
)
def test_it_follows_a_frontier_in_two_knobs_with_opposite_easy_ends(teacher):
    lessons = 900

    def beyond(step, shaping):
        hardness = (difficulty(DISTANCE, shaping) + difficulty(LIGHT, shaping)) / 2
        return hardness - step / (lessons * LESSON)

    student = Simulated(lambda *lesson: 1 / (1 + np.exp(beyond(*lesson) / 0.04)), DISTANCE, LIGHT)
    taught = student.taught_by(teacher(knobs=list(student.knobs)), lessons)
    for knob in (DISTANCE, LIGHT):
        early, _, late = np.reshape([difficulty(knob, each) for each in taught], (3, -1)).mean(
            axis=1
        )
        assert late > early + 0.1


def test_learnability_samples_in_proportion_to_the_variance_of_success():
    success = {2: 1.0, 10: 0.5, 18: 0.1}
    taught = distances(Learnability(levels=3, tasks=200), lambda _, d: success[d], 3000)[100:]
    shares = [np.mean(taught == distance) for distance in success]
    assert shares == pytest.approx([0, 0.25 / 0.34, 0.09 / 0.34], abs=0.04)


def test_learning_progress_returns_to_a_level_that_is_being_forgotten():
    def skill(step, distance):
        return {2: 1.0, 10: 1 - step / (100 * LESSON), 18: 0.0}[distance]

    assert np.mean(distances(LearningProgress(levels=3), skill, 100) == 10) > 0.85


def short_run(task, teacher, episodic):
    study = declare(task, teacher, "random", episodic=episodic, lesson_steps=10)
    validation = replace(study.arms[0].task.build().validation, tasks=1, steps=2)
    return RunSpec(study.arms[0], 1000, 600, 600, validation).start()


def finish(run):
    run.train()
    return run.lessons.csv()


@pytest.mark.parametrize(
    "teacher",
    [
        "learning-progress:levels=3",
        "learnability:tasks=2",
        "adr:tests=1,tasks=2",
        "alp-gmm:refit_every=25",
        "auto:target=0.1",
    ],
)
@pytest.mark.parametrize(
    ("task", "knobs", "episodic"),
    [
        ("tool-making", ["spawn_distance", "dynamics"], False),
        ("hunting:recall=true", ["dynamics"], True),
        ("food-collector", ["spawn_distance"], False),
        ("robot", ["alpha", "beta"], True),
    ],
)
def test_it_sets_the_knobs_named_and_resumes_exactly(teacher, task, knobs, episodic):
    run = short_run(task, f"{teacher},knobs={','.join(knobs)}", episodic)
    for _ in range(30):
        run.train(run.game.lesson_steps)
    resumed = pickle.loads(pickle.dumps(run))
    assert finish(resumed) == finish(run)
    report = LessonReport(
        step=600,
        budget=600,
        knobs=run.game.task.knobs,
        rng=np.random.default_rng(0),
        last=run.curriculum.last_lesson,
        probe=run.curriculum.probes,
    )
    assert list(run.teacher.decide(report)) == knobs


@pytest.mark.parametrize("teacher", LEARNED)
def test_it_moves_two_knobs_at_once(teacher):
    dynamics = Knob("dynamics", 0, 1, 0.55)
    student = Simulated(lambda *_: 0.9, DISTANCE, dynamics)
    taught = student.taught_by(teacher(knobs=["spawn_distance", "dynamics"]), 300)
    assert all(len({shaping[name] for shaping in taught}) > 3 for name in student.knobs)


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        ("auto:target=1", "target"),
        ("auto:knobs=dynamic", "the nearest is 'dynamics'"),
        ("adr:narrow_at=0.8", "narrow_at=0.8 must be below widen_at=0.7"),
        ("alp-gmm:window=5", "the nearest valid value is 10"),
        ("learnability:levels=1", "the nearest valid value is 2"),
        ("learning-progress:window=1", "the nearest valid value is 2"),
    ],
)
def test_bad_options_are_refused_before_any_step(teacher, message):
    with pytest.raises(InputError, match=message):
        ecorl_ma.student_env("hunting", teacher)
