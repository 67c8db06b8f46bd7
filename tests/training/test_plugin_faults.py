"""A faulty plug-in fails its own runs, by name and step; the others finish and are kept."""

import math

import numpy as np
import pytest
from plugin_helpers import TINY, TINY_FLAGS, Corridor, Walker, corridor

import ecorl_ma

pytestmark = pytest.mark.usefixtures("no_page")

TEACHERS = """
def at_step_40(fault):
    return lambda report: fault(report) if report.step == 40 else {}

raises = at_step_40(lambda report: 1 / 0)
unknown = at_step_40(lambda report: {"alfa": 0.5})
nan = at_step_40(lambda report: {"alpha": float("nan")})
too_high = at_step_40(lambda report: {"alpha": 1.5})
text = at_step_40(lambda report: {"alpha": "0.5"})
nothing = at_step_40(lambda report: None)
bad_probe = at_step_40(lambda report: report.probe({"beta": -1}))
"""
FAULTS = {
    "raises": "ZeroDivisionError: division by zero",
    "unknown": "unknown knob 'alfa'; the nearest is 'alpha' (choices: alpha, beta)",
    "nan": "alpha=nan is not a number",
    "too_high": "alpha=1.5 is outside 0 to 1; the nearest valid value is 1",
    "text": "alpha='0.5' is not a number",
    "nothing": "a shaping is a dict from knob names to values, not None",
    "bad_probe": "beta=-1 is outside 0 to 1; the nearest valid value is 0",
}


def errors(tmp_path, task, teachers, students):
    with pytest.warns(UserWarning, match="failed"):
        found = ecorl_ma.compare(task, teachers, students, episodic=True, out=tmp_path, **TINY)
    return [run.error if run.status == "failed" else run.status for run in found.runs.itertuples()]


def test_faulty_teachers(ecorl, tmp_path):
    (tmp_path / "mine.py").write_text(TEACHERS)
    teachers = [f"--teacher=mine.py:{name}" for name in FAULTS]
    flags = ["--task=robot", "--student=tabular-q", *TINY_FLAGS]
    assert ecorl("compare", *flags, *teachers, "--teacher=uniform", "--out=mixed").code == 1
    assert ecorl("compare", *flags, "--teacher=uniform", "--out=alone").code == 0

    mixed = ecorl_ma.load("mixed")
    assert list(mixed.runs["status"]) == ["failed"] * len(FAULTS) + ["finished"]
    assert list(mixed.runs["error"][:-1]) == [
        f"teacher mine.py:{name} failed at step 40: {cause}" for name, cause in FAULTS.items()
    ]
    assert mixed.curves.equals(ecorl_ma.load("alone").curves)


def test_faulty_students(tmp_path):
    class Unbuildable(Walker):
        def __init__(self):
            raise KeyError("gpu")

    class Lazy(Walker):
        def learn(self, env, steps):
            super().learn(env, steps - 1)

    class Wild(Walker):
        def choose(self):
            self.steps = getattr(self, "steps", 0) + 1
            return 1 if self.steps <= 25 else 2

    class Lost(Walker):
        def act(self, observations, *, masks, starts):
            return np.full(len(starts), np.nan)

    assert errors(tmp_path, corridor(), "none", [Unbuildable, Lazy, Wild, Lost, Walker]) == [
        "student Unbuildable failed at step 0: KeyError: 'gpu'",
        "student Lazy failed at step 19: learn() was asked for 20 steps and took 19",
        "student Wild failed at step 25: the student's action 2 is not in Discrete(2)",
        "student Lost failed at step 0: act() returned [nan], not all actions in Discrete(2)",
        "finished",
    ]


def test_a_faulty_world_is_blamed_rather_than_its_student_or_teacher(tmp_path):
    class Rotten(Corridor):
        def reset(self, *, seed=None, options=None):
            self.rotten = options["length"] == 3
            return super().reset(seed=seed, options=options)

        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, math.nan if self.rotten else reward, *rest

    def lengthens(report):
        return {"length": 3 if report.step else 1}

    def probes(report):
        report.probe({"length": 3 if report.step == 40 else 1})
        return {}

    # The check before training tries only a knob's ends.
    knobs = [ecorl_ma.Knob("length", 1, 6, default=4, integer=True)]
    assert errors(tmp_path, corridor(Rotten, knobs=knobs), [lengthens, probes, "none"], Walker) == [
        "task Rotten failed at step 21: in Rotten's step(): its reward is nan",
        "task Rotten failed at step 40: in Rotten's step(): its reward is nan",
        "finished",
    ]
