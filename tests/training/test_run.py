"""`Run` from a user's script: it is a study's run, however it is cut up or interrupted."""

import pickle
import random

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from plugin_helpers import Corridor, Walker, corridor
from sb3_helpers import same

import ecorl_ma
from ecorl_ma import InputError, Run

TASK, STUDENT = "tool-making:size=5,resources=3,horizon=30", "double-dqn:collect_steps=50"
SIZES = {"steps": 330, "episodic": True, "lesson_steps": 50, "eval_every": 100}
SIZES["validation"] = {"tasks": 10, "steps": 20}


@pytest.mark.usefixtures("no_page")
def test_it_gives_a_studys_curve_however_it_is_cut_up_and_pickled(tmp_path):
    ecorl_ma.compare(TASK, "uniform", STUDENT, seeds=[4], out=tmp_path, workers=1, **SIZES)
    whole, cut = (Run(TASK, "uniform", STUDENT, seed=4, **SIZES) for _ in range(2))
    whole.train()
    for steps in (7, 43, 0, 120, 10_000):
        cut.train(steps)
        cut.evaluate()
        cut = pickle.loads(pickle.dumps(cut))
    (folder,) = tmp_path.glob("runs/*/seed-4")
    assert np.allclose(pd.read_csv(folder / "curve.csv"), whole.curve)
    assert [point.step for point in cut.curve] == [0, 100, 200, 300, 330]
    assert (cut.curve, cut.step, cut.evaluate()) == (whole.curve, 330, whole.curve[-1].score)
    assert cut.lessons.csv() == (folder / "lessons.csv").read_bytes()
    assert same(cut.student.weights(), whole.student.weights())


class DrawsGlobally(Corridor):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, np.random.random() + random.random(), *rest


def test_it_owns_the_global_generators_that_its_env_draws_from():
    def lessons(eval_every, meddle):
        options = {"episodic": True, "lesson_steps": 10, "eval_every": eval_every}
        run = Run(corridor(DrawsGlobally), "none", Walker, steps=40, **options)
        for _ in range(4):
            callers = np.random.get_state()[1].copy(), random.getstate()
            run.train(10)
            assert (np.random.get_state()[1] == callers[0]).all() and random.getstate() == callers[
                1
            ]
            if meddle:
                np.random.seed(1)
                run = pickle.loads(cloudpickle.dumps(run))
        return run.lessons.csv()

    assert lessons(eval_every=10, meddle=True) == lessons(eval_every=0, meddle=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teacher": "linear:knobs=wind"}, "teacher linear:knobs=wind: unknown knob 'wind'"),
        ({"student": "tabular-q", "task": "food-collector"}, "needs discrete observations"),
        ({"eval_every": 700, "lesson_steps": 500}, "lessons of 500 steps; the nearest is 500"),
        ({"sed": 1}, "the nearest is 'seed'"),
        ({"steps": 0}, "steps=0 is out of range"),
    ],
)
def test_bad_input_is_refused_as_it_is_made(options, message):
    with pytest.raises(InputError, match=message):
        Run(**options)


@pytest.mark.parametrize("episodic", [False, True])
def test_a_student_of_one_env_takes_the_worlds_in_turn(episodic):
    class Notes(Walker):
        def __init__(self):
            self.turns = [[]]

        def learn(self, env, steps):
            env.reset()
            for _ in range(steps):
                self.turns[-1].append(env.unwrapped.row)
                if any(env.step(0)[2:4]):
                    self.turns.append([])
                    env.reset()

    options = {"episodic": episodic, "horizon": 5, "lesson_steps": 10, "eval_every": 0}
    run = Run("hunting", "none", Notes, steps=60, worlds=3, **options)
    run.train()
    turn = 5 if episodic else 4  # a lesson is rounded up to 12
    assert run.student.turns[:-1] == [[number % 3] * turn for number in range(60 // turn)]
    assert run.visits.quarters().clip(0).sum() == 60
    assert run.curriculum.last_lesson.episodes == (3 if episodic else 0)


def test_the_lesson_log_keeps_its_columns_if_a_world_reorders_the_knobs(monkeypatch):
    def reordered(world, asked):
        return dict(reversed(asked.items()))

    monkeypatch.setattr("ecorl_ma.worlds.grid.world.GridWorld.shaping_in_play", reordered)
    teacher = "fixed:spawn_distance=3,dynamics=0.5"
    run = ecorl_ma.Run("hunting", teacher, "random", steps=10, lesson_steps=10, eval_every=0)
    run.train()
    header, row = run.lessons.csv().splitlines()
    assert header.endswith(b",set_spawn_distance,set_dynamics,note") and row.endswith(b",3,0.5,")


CLOCK = [0.0]


def spend(microseconds):
    CLOCK[0] += microseconds / 1e6


def test_it_counts_where_its_time_goes(monkeypatch):
    monkeypatch.setattr("time.thread_time", lambda: CLOCK[0])

    class Costly(Corridor):
        def step(self, action):
            spend(30)
            return super().step(action)

    class Thinker(Walker):
        def choose(self):
            spend(70)
            return 1

    def teacher(report):
        spend(1000)
        if report.step == 500:
            report.probe({}, 4)
        return {}

    run = Run(corridor(Costly), teacher, Thinker, steps=2000, episodic=True, eval_every=1000)
    run.train()
    level = 5 * 30
    spent = {"env": 60_000, "learner": 140_000, "validation": 3 * 2 * level}
    spent |= {"probes": 1000 + 4 * level, "teacher": 3000}
    assert {k: 1e6 * v for k, v in run.time_spent.items()} == pytest.approx(spent, rel=0.04)
    assert sum(run.time_spent.values()) == pytest.approx(run.seconds)
