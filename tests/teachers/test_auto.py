"""`auto`, against simulated students whose success is known."""

import math
from collections import Counter

import numpy as np
import pytest

import ecorl_ma
from ecorl_ma import Episode, Knob, LessonReport, LessonStats, Level
from teachers import Auto, Linear, Uniform

STAGE = Knob("stage", 0, 3, 0, increment=1, easy="high", integer=True)
RANGE = Knob("range", 0, 8, 8, increment=1, easy="low", integer=True)
LESSON, HORIZON = 500, 100


class Course:
    """Plays five episodes a lesson, each solved at its end with the chance `student(shaping)`."""

    steps_per_task, scores_success = HORIZON, True

    def __init__(self, student, *knobs, episodic=True, pay=lambda: 0):
        self.student, self.knobs = student, {knob.name: knob for knob in knobs}
        self.episodic, self.pay = episodic, pay
        self.rng, self.step, self.notes = np.random.default_rng(0), 0, []

    def taught_by(self, teacher, lessons, budget="known"):
        fields = {"knobs": self.knobs, "rng": self.rng, "probe": self, "episodic": self.episodic}
        fields["budget"] = budget and lessons * LESSON
        taught, episodes, last = [], [], None
        for self.step in range(0, lessons * LESSON, LESSON):
            told = episodes if self.episodic else []
            report = LessonReport(step=self.step, episodes=told, last=last, **fields)
            taught.append(shaping := teacher.decide(report))
            self.notes += report.notes
            episodes = [self._play(shaping) for _ in range(LESSON // HORIZON)]
            solves = sum(episode.solved for episode in episodes)
            counts = {"steps": LESSON, "reward": solves + self.pay(), "solves": solves}
            last = LessonStats(shaping=shaping, episodes=0, played=[(shaping, LESSON)], **counts)
        return taught

    def ranges(self, *arguments, **options):
        return np.array([each["range"] for each in self.taught_by(*arguments, **options)])

    def _play(self, shaping):
        solved = self.rng.random() < self.student(shaping)
        if solved and hasattr(self.student, "learn"):
            self.student.learn(shaping)
        level = Level(None, shaping)
        return Episode(level=level, rewards=np.zeros(HORIZON), solved=solved, terminated=False)


class ChainLearner:
    """Learns from its successes. It can find the next setting of the knob `steep` only just after
    the last one that it knows, and only while the knob `gentle` is at its easy end."""

    def __init__(self, steep, gentle):
        self.steep, self.gentle, self.successes = steep, gentle, Counter()

    def places(self, shaping):
        return [
            knob.settings().index(knob.nearest(shaping[knob.name]))
            for knob in (self.steep, self.gentle)
        ]

    def __call__(self, shaping):
        steep, gentle = self.places(shaping)
        known = self.successes[steep] / 20
        if gentle == 0 and (steep == 0 or self.successes[steep - 1] >= 5):
            known += 0.1
        return min(known, 0.95) * (known >= 0.25 or gentle == 0)

    def learn(self, shaping):
        self.successes[self.places(shaping)[0]] += 1


@pytest.mark.parametrize("names", [["stage", "range"], ["range", "stage"]])
@pytest.mark.parametrize(("steep", "gentle"), [(STAGE, RANGE), (RANGE, STAGE)])
def test_it_finds_which_knob_must_move_first(steep, gentle, names):
    def final_success(teacher):
        student = ChainLearner(steep, gentle)
        Course(student, STAGE, RANGE).taught_by(teacher(knobs=names), 400)
        return student({"stage": 0, "range": 8})

    assert final_success(Auto) > 0.9
    assert final_success(Linear) == final_success(Uniform) == 0


def test_it_trains_one_increment_beyond_what_is_passed_and_says_why():
    course = Course(lambda shaping: shaping["range"] <= 3, RANGE)
    taught = course.ranges(Auto(), 1000, budget=None)[100:]
    # After 20 failures there, the real task's 4 solves of credit make a chance of about 0.15.
    shares = np.bincount(taught) / len(taught)
    assert shares[8] == pytest.approx(0.15, abs=0.03)
    assert shares[:4].sum() == pytest.approx(0.85 * 0.15, abs=0.03)
    assert not shares[5:8].any()
    assert len(course.notes) == 1000
    commonest, _ = Counter(course.notes).most_common(1)[0]
    assert commonest == "held at 4 of 8 increments: success 0.00 is below 0.23"


def test_the_time_to_its_first_pass_sets_the_pace():
    course = Course(lambda _: course.step >= 50_000, RANGE)
    taught = course.ranges(Auto(review=0, pace=2), 2000)
    first_pass = np.argmax(taught > 0)
    assert 100 < first_pass < 110
    for increments in range(3, 9):
        assert np.argmax(taught == increments) == math.ceil(increments * first_pass / 2)


@pytest.mark.parametrize("episodic", [True, False])
def test_a_student_that_never_succeeds_has_the_last_eighth_on_the_real_task(episodic):
    course = Course(lambda _: 0, RANGE, episodic=episodic)
    taught = course.ranges(Auto(review=0), 128)
    assert list(taught) == [0] * 96 + [n // 2 for n in range(16)] + [8] * 16
    assert course.notes[100] == "led on, at 2 of 8 increments: the budget is running out"


@pytest.mark.parametrize("best", [0.15, 0.3])
def test_it_moves_on_where_the_best_success_is_low(best):
    taught = Course(lambda _: best, RANGE).ranges(Auto(), 2000, budget=None)
    assert set(taught[:150]) == {0} and np.mean(taught[-200:] == 8) > 0.85


def test_in_a_life_it_learns_from_the_solves_in_training():
    course = Course(lambda shaping: shaping["range"] <= 3, RANGE, episodic=False)
    taught = course.ranges(Auto(), 600)
    assert np.mean(taught[200:450] == 4) > 0.9


def test_it_jumps_a_stretch_that_is_harder_than_the_real_task():
    course = Course(lambda shaping: shaping["range"] in (0, 1, 8), RANGE)
    assert set(course.ranges(Auto(), 400)[20:]) == {8}


@pytest.mark.parametrize(("scores_success", "trial"), [(False, 5), (True, 6)])
def test_it_leaves_a_task_alone_whose_dense_reward_comes_without_solves(scores_success, trial):
    def taught(success, pay):
        course = Course(lambda shaping: success * (shaping["range"] == 0), RANGE, pay=pay)
        course.scores_success = scores_success
        return list(course.ranges(Auto(review=0), 40)[:20])

    varied = np.random.default_rng(0).normal
    assert taught(0, varied) == [0] * trial + [8] * (20 - trial)
    assert taught(0, lambda: -500) == taught(0.3, varied) == [0] * 20


def test_a_knob_with_tiny_increments_takes_no_longer():
    fine = Knob("range", 0, 8, 8, increment=0.001, easy="low")
    assert set(Course(lambda _: 1, fine).ranges(Auto(), 400)[40:]) == {8}


@pytest.mark.parametrize(
    ("task", "episodic"), [("crafting:size=5", True), ("crafting", False), ("food-collector", True)]
)
def test_it_never_probes(task, episodic):
    run = ecorl_ma.Run(task, "auto", "random", 1000, 3000, eval_every=0, episodic=episodic)
    run.train()
    assert run.curriculum.probes.spent == 0
    assert b"held at 0 of" in run.lessons.csv()
