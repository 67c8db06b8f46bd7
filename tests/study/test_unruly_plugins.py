"""A plug-in cannot end or misdirect a study by exiting, changing folder or diverging."""

import asyncio
import io
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from plugin_helpers import TINY_FLAGS, Corridor, Walker, corridor
from rich.console import Console
from study.helpers import results, run

import ecorl_ma
from ecorl_ma.results.records import RunRecord
from ecorl_ma.study.progress import Display

FLAGS = ["--task=robot", "--student=random", "--out=out", *TINY_FLAGS]


class Odd(BaseException):
    pass


@pytest.mark.parametrize("fault", [SystemExit(0), asyncio.CancelledError(), Odd()], ids=repr)
def test_whatever_is_raised_fails_only_the_plug_in_s_own_runs(tmp_path, fault):
    def fail(*arguments):
        raise fault

    class Unbuildable(Walker):
        def __init__(self):
            fail()

        decide = fail

    class Quitting(Walker):
        learn = fail

    def errors(name, teachers, students):
        out = run(tmp_path / name, teachers, students, corridor(), seeds=1, episodic=True)
        *failed, sound = ecorl_ma.load(out).runs.itertuples()
        assert sound.status == "finished"
        assert all(type(fault).__name__ in each.error for each in failed)
        return [each.error.partition(" failed at")[0] for each in failed]

    teachers, students = (
        [Unbuildable, lambda report: fail(), "none"],
        [Unbuildable, Quitting, Walker],
    )
    assert errors("t", teachers, Walker) == ["teacher Unbuildable", "teacher <lambda>"]
    assert errors("s", "none", students) == ["student Unbuildable", "student Quitting"]


def test_a_task_that_exits_is_named(tmp_path):
    class Leaving(Corridor):
        def step(self, action):
            sys.exit(0)

    def unbuildable():
        sys.exit(0)

    with pytest.raises(ecorl_ma.PluginError, match=r"Leaving's step\(\): SystemExit: 0"):
        run(tmp_path, student="random", task=corridor(Leaving), episodic=True)
    with pytest.raises(ecorl_ma.PluginError, match=r"task unbuildable failed .*SystemExit: 0"):
        run(tmp_path, task=unbuildable)


def test_a_file_that_exits_as_it_loads_is_named(ecorl, tmp_path):
    (tmp_path / "mine.py").write_text("import sys\nsys.exit(0)")
    code, _, err = ecorl("compare", "--teacher=mine.py:go", *FLAGS)
    assert (code, err) == (2, "error: teacher mine.py:go: cannot load mine.py: SystemExit: 0\n")


@pytest.mark.parametrize(
    ("number", "status", "raised"),
    [(signal.SIGINT, None, KeyboardInterrupt), (signal.SIGTERM, 3, SystemExit)],
    ids=["as dask_jobqueue handles Ctrl-C", "a script's own"],
)
def test_a_signal_handler_that_exits_stops_the_study_and_fails_no_run(
    tmp_path, number, status, raised
):
    def teacher(report):
        signal.raise_signal(number)

    handler = signal.signal(number, lambda *_: sys.exit(status))
    try:
        with pytest.raises(raised):
            run(tmp_path, teacher)
    finally:
        signal.signal(number, handler)
    assert ecorl_ma.load(tmp_path).runs.empty


WANDERING = """
import os
os.chdir(AWAY)

class Wandering:
    def __init__(self):
        os.chdir(AWAY)

    def decide(self, report):
        os.chdir(AWAY)
        return {}
"""


def test_a_teacher_that_changes_folder_moves_nothing(ecorl, tmp_path, no_page):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "mine.py").write_text(WANDERING.replace("AWAY", repr(str(tmp_path / "elsewhere"))))
    (tmp_path / "plan.csv").write_text("step,alpha\n0,0.5\n")
    teachers = ["--teacher=mine.py:Wandering", "--teacher=plan.csv"]
    assert ecorl("compare", *teachers, *FLAGS, "--seeds=2", "--checkpoint-seconds=0").code == 0
    assert Path.cwd() == tmp_path and not list(Path("elsewhere").iterdir())
    assert list(ecorl_ma.load("out").summary["seeds"]) == [2, 2]
    assert len([name for name in results("out") if name.endswith("run.json")]) == 4


def test_weights_that_are_nan_fail_the_run(tmp_path):
    class Student(Walker):
        def __init__(self, value: str):
            self.value = value

        def weights(self):
            return {"q": np.array([1, float(self.value)]), "counts": np.arange(2)}

    students = [lambda: Student("nan"), lambda: Student("-inf")]
    runs = ecorl_ma.load(run(tmp_path, "none", students, corridor(), seeds=1, episodic=True)).runs
    assert list(runs["status"]) == ["failed", "finished"]
    assert runs["error"][0].endswith("its weights q have diverged to NaN")


def test_a_notebook_without_ipywidgets_gets_plain_lines(monkeypatch, recwarn):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    console = Console(file=io.StringIO(), force_jupyter=True)
    lines = []
    monkeypatch.setattr(console, "print", lambda line, **how: lines.append(line))
    with Display(console, 1, 100) as display:
        display.advance("mine", 50, 0.5)
        display.end("mine", RunRecord(seed=0, status="finished"))
    assert lines == ["[1/1] mine: finished in 0.0 s"] and not recwarn


FRAIL = """
import os, pathlib
import gymnasium, ecorl_ma

class Frail(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    strain = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {{}}

    def step(self, action):
        if self.strain == 0.375:
            {fault}
        return 0, float(action), True, False, {{}}

task = ecorl_ma.GymTask(Frail, knobs=[ecorl_ma.Knob("strain", 0, 1, 0)], success=0, horizon=1)
"""


@pytest.mark.parametrize(
    ("fault", "workers", "cause"),
    [("raise OSError('no GPU')", 1, "no GPU"), ("os._exit(7)", 2, "exit code 7")],
    ids=["raises", "dies"],
)
def test_an_env_that_fails_is_named_and_loses_no_finished_run(
    tmp_path, monkeypatch, fault, workers, cause
):
    monkeypatch.setattr("ecorl_ma.study.coordinator.ATTEMPTS", 1)
    (tmp_path / "frail.py").write_text(FRAIL.format(fault=fault))
    options = {"task": f"{tmp_path}/frail.py:task", "seeds": 1, "episodic": True}
    before = results(out := run(tmp_path / "out", **options))
    run(out, ["none", "fixed:strain=0.375"], how={"workers": workers}, **options)
    assert before.items() < results(out).items()
    (error,) = ecorl_ma.load(out).runs["error"].dropna()
    assert "frail.py" in error and cause in error
