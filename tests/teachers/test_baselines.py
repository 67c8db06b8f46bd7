"""CURROT, ProCuRL and PAIRED: their rules on paper, and what they have a student play."""

import io
import math

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from plugin_helpers import Corridor, Walker, corridor
from pytest import approx

import ecorl_ma
from ecorl_ma import Episode, Knob, LessonReport, LessonStats, Level, Run
from teachers.attempts import Competence, Settings
from teachers.currot import transported
from teachers.paired import Designer, softmax
from teachers.procurl import chances

NAMES = ["currot", "procurl", "paired"]
LENGTH = Knob("length", 1, 6, default=5, easy="low", integer=True)
SHORT = {"episodic": True, "lesson_steps": 16, "eval_every": 0}


def told(*attempts, last=None):
    """A report of episodes, each as its length knob, whether it was solved, and its return."""

    class Probe:
        steps_per_task = 100

    episodes = [
        Episode(level=Level(0, {"length": n}), rewards=np.array([r]), solved=s, terminated=True)
        for n, s, r in attempts
    ]
    fields = {"step": 0, "budget": None, "knobs": {}, "rng": None, "probe": Probe}
    return LessonReport(**fields, last=last, episodes=episodes)


def test_settings_run_from_the_easy_ends_to_the_tasks_own():
    help_ = Knob("help", 0, 3, default=1, easy="high", integer=True)
    settings = Settings([LENGTH, Knob("stuck", 0, 1, default=0, easy="low"), help_])
    assert settings.shaping([0, 0]) == {"length": 1, "help": 3}
    assert settings.shaping(settings.last) == {"length": 5, "help": 1}
    assert settings.places({"length": 6, "help": 2}) == (4, 1)


def test_competence_weighs_attempts_by_a_gaussian_and_their_mean_as_one_more():
    competence = Competence(Settings([LENGTH]), window=3, width=0.25)
    competence.update(told((5, True, 0), (1, True, 0), (1, True, 0), (2, False, 0)))
    near = math.exp(-0.5)  # lengths 1 and 2 are one width apart, and the first attempt is forgotten
    expected = [(2 + 2 / 3) / (3 + near), (2 * near + 2 / 3) / (2 * near + 2), 2 / 3]
    assert competence.at(np.array([[0], [0.25], [9]])) == approx(expected)


def test_returns_stand_in_for_success_until_something_is_solved():
    competence = Competence(Settings([LENGTH]), window=3, width=0.1)
    competence.update(told((1, False, -900), (2, False, -100), (3, False, -300)))
    assert competence.successes == approx([0, 1, 0.75])
    competence.update(told((4, False, -500)))
    assert competence.successes == approx([1, 0.75, 0.5])
    competence.update(told((4, True, -900)))
    assert competence.successes == approx([0, 0, 1])


def test_in_a_life_success_is_the_chance_of_a_solve_within_a_validation_episode():
    competence = Competence(Settings([LENGTH]), window=9, width=0.1)
    last = LessonStats(shaping={"length": 3}, steps=400, reward=2, solves=2, episodes=0)
    assert competence.update(told(last=last)) == 4
    assert competence.at(np.array([0.5])) == approx(1 - math.exp(-0.5))


def test_a_particle_takes_the_nearest_feasible_candidate_or_else_the_most_successful():
    candidates = np.array([[[0.2, 0.2], [0.9, 0.9], [1, 0.2], [0.5, 0.5]]] * 3)
    successes = np.array([[0.9, 0.4, 0.8, 0.5], [0.1, 0.2, 0.4, 0.3], [0, 0, 0, 0]])
    # In the first row (0.9, 0.9) is infeasible, and (0.5, 0.5) is 0.71 away against 0.8.
    assert transported(candidates, successes, 0.5).tolist() == [[0.5, 0.5], [1, 0.2], [0.2, 0.2]]


def test_procurl_weighs_learnability_by_closeness_to_the_real_task():
    points, success = np.array([[1, 1], [0.4, 0.2], [1, 1], [0, 0]]), np.array([0.5, 0.5, 0.1, 1])
    weights = np.exp([2, 2 / math.e, 0.72, 0])  # the second point is at distance 1
    assert chances(points, success, beta=8) == approx(weights / weights.sum())


def test_the_designer_follows_the_gradient_of_its_standardised_reward_and_its_entropy():
    designer = Designer([2], learning_rate=0.5, entropy=0.2)
    designer.learn((0,), 100)
    assert designer.logits[0] == approx([0, 0])  # one reward is no better than the others
    designer.learn((1,), 300)  # one standard deviation above the mean
    assert designer.logits[0] == approx([-0.25, 0.25])
    designer.learn((1,), 200)  # the mean, which leaves the entropy's gradient, ±p(1 − p) × 0.5
    p = 1 / (1 + math.exp(-0.5))
    assert designer.logits[0][1] == approx(0.25 - 0.5 * 0.2 * p * (1 - p) * 0.5)


def lessons(run):
    run.train()
    return pd.read_csv(io.BytesIO(run.lessons.csv()))


def within(horizon, scale=1, **changes):
    """The corridor in which a walker solves the lengths up to `horizon`."""

    class Scaled(Corridor):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, scale * reward, *rest

    return corridor(Scaled, horizon=horizon, **changes)


def test_currot_reaches_the_real_task_in_steps_of_epsilon_and_stays_there():
    log = lessons(Run(corridor(), "currot:epsilon=0.25,batch=1", Walker, 0, 160, **SHORT))
    assert log["set_length"].tolist() == [1, 2, 3, 4, 5, 5, 5, 5, 5, 5]
    assert log["note"][2] == "50% of the way: success 1.00 is at least 0.3"


def test_currot_stays_where_the_student_succeeds_often_enough():
    log = lessons(Run(within(3), "currot:delta=0.7,batch=5", Walker, 0, 1600, **SHORT))
    later = log["set_length"][20:]
    assert later.mode()[0] == 3
    assert 0.5 < (later <= 3).mean() < 1


def test_procurl_trains_most_where_the_student_succeeds_half_the_time():
    def success(observation, reward, terminated, truncated, info):
        return terminated and rng.random() < {1: 1, 2: 1, 3: 0.5, 4: 0, 5: 0}[asked[-1]]

    rng, asked = np.random.default_rng(0), []
    task = corridor(success=success, apply=lambda env, s: asked.append(s["length"]) or s)
    log = lessons(Run(task, "procurl", Walker, 0, 1600, **SHORT))
    assert (log["set_length"][20:] == 3).mean() > 0.7


class Twins(Walker):
    """The first that trains is stuck at a distance of 4. Any other walks on."""

    first = None

    def learn(self, env, steps):
        Twins.first = Twins.first or self
        distance, _ = env.reset()
        for _ in range(steps):
            distance, _, *ended, _ = env.step(int(self is not Twins.first or distance != 4))
            if any(ended):
                distance, _ = env.reset()


def test_paired_finds_the_most_regret_at_any_reward_scale_and_counts_the_antagonists_steps():
    logs = []
    for scale in (1, 1024):
        Twins.first = None
        run = Run(within(8, scale), "paired", Twins, 0, 2400, **SHORT)
        logs.append(lessons(run))
    # Lengths 1 to 5 have the regrets 0, 0, 0, 8 − 4 and 8 − 5.
    chosen = softmax(run.teacher.designer.logits[0])
    assert chosen.argmax() == 3 and chosen[:3].sum() < 0.15
    assert "last regret: the antagonist's best -4.00, less the mean -8.00" in {*logs[0]["note"]}
    assert logs[0]["set_length"].equals(logs[1]["set_length"])
    assert logs[0]["probe_steps"].equals(logs[0]["step"])
    antagonist = pd.read_csv(io.BytesIO(run.teacher.antagonist.run.lessons.csv()))
    assert antagonist["set_length"].value_counts().idxmax() == 4


def test_the_antagonist_goes_on_when_the_run_is_made_longer():
    run = Run(corridor(), "paired", Walker, 0, 32, **SHORT)
    run.train()
    run.extend(160)
    assert lessons(run)["probe_steps"].iloc[-1] == 144


@pytest.mark.parametrize("episodic", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_it_keeps_the_contract(name, episodic):
    options = {"steps": 400, "episodic": episodic, "lesson_steps": 20}
    assert ecorl_ma.check_teacher(name, "crafting", **options) == []


@pytest.mark.parametrize("name", NAMES)
def test_it_has_nothing_to_do_where_the_real_task_is_the_easiest(name):
    task = corridor(knobs=[Knob("length", 1, 6, default=1, easy="low", integer=True)])
    assert {*lessons(Run(task, name, Walker, 0, 64, **SHORT))["set_length"]} == {1}


@pytest.mark.parametrize("name", NAMES)
def test_it_resumes_exactly_from_a_checkpoint(name):
    whole, cut = (Run(corridor(), name, "tabular-q", 0, 480, **SHORT) for _ in range(2))
    cut.train(201)
    log = lessons(cloudpickle.loads(cloudpickle.dumps(cut)))
    assert log.equals(lessons(whole)) and log["set_length"].nunique() > 1


@pytest.mark.parametrize("name", ["currot:batch=5", "procurl", "paired"])
def test_it_resumes_exactly_from_a_saved_curriculum(name):
    def new_env():
        return ecorl_ma.student_env(within(1), name, steps=400, episodic=True, lesson_steps=4)

    def decisions(env, steps):
        """Each episode is one step, so none is under way when the curriculum is saved."""
        made = []
        for _ in range(steps):
            env.reset()
            env.step(1)
            made.append((env.curriculum.shaping, env.curriculum.take_note()))
        return made

    whole, resumed = new_env(), new_env()
    whole.reset(seed=0)
    decisions(whole, 102)
    resumed.curriculum.resume(whole.curriculum.snapshot())
    assert decisions(resumed, 100) == decisions(whole, 100)
