"""How version 0.2.0 made the studies beside this file, all but ./study.

Their pages, figures, clips and tables of runs were then deleted. The other tables are what that
version concluded. Never make them again: they stand for what users have stored.
"""

import runpy
from pathlib import Path

import pandas as pd

import ecorl_ma
from ecorl_ma.results.stored import read_study
from ecorl_ma.study.joining import join
from teachers import Linear

QUICK = {"steps": 200, "lesson_steps": 100, "eval_every": 100, "workers": 1, "progress": False}
ROOM = {
    "task": "tool-making:size=5,resources=3,validation_resources=3",
    "student": "double-dqn:hidden=4,inventory_hidden=2,head_hidden=4,collect_steps=50,"
    "replay_size=400",
    "validation": {"tasks": 30, "steps": 100, "epsilon": 0.7},
}
ROBOT = {"task": "robot", "student": "tabular-q", "validation": {"tasks": 4, "steps": 20}}
STUDIES = {
    "continued": ROOM | {"teachers": ["none", "linear"], "seeds": 1, "keep_checkpoints": True},
    "evaluated": ROOM | {"teachers": ["none", "linear"], "seeds": 2, "suites": "busy:dynamics=0.3"},
    "sequential": ROBOT
    | {"teachers": "none", "student": ["planner", "random"], "seeds": 3, "max_seeds": 9},
}


def with_objects():
    objects = runpy.run_path(str(Path(__file__).with_name("objects.py")))
    teachers = {"none": "none", "paced": Linear(every=100)}
    plugins = {"task": objects["task"], "student": objects["Hasty"], "teachers": teachers}
    return plugins | {"episodic": True, "seeds": 1}


def curves(levels):
    rows = [
        (arm, 10 + seed, step, level + seed / 100 + step / 1000)
        for arm, level in levels.items()
        for seed in range(5)
        for step in (0, 100, 200)
    ]
    return pd.DataFrame(rows, columns=["arm", "seed", "step", "score"])


def make():
    for name, options in STUDIES.items():
        ecorl_ma.compare(**QUICK | options, out=name)
    ecorl_ma.compare(**QUICK | STUDIES["continued"] | {"steps": 400}, out="continued")
    evaluated = ecorl_ma.load("evaluated")
    evaluated.evaluate(
        "tool-making:size=6,resources=3,validation_resources=3", workers=1, progress=False
    )
    evaluated.evaluate(sweep={"dynamics": [0, 0.5]}, workers=1, progress=False)
    ecorl_ma.compare(**QUICK | with_objects(), out="objects")
    ecorl_ma.compare(
        **QUICK | ROBOT | {"task": "objects.py:task"},
        teachers="linear",
        episodic=True,
        seeds=1,
        out="file",
    )
    tuned = QUICK | ROOM | {"start_from": "evaluated", "start_arm": "linear", "seeds": 1}
    ecorl_ma.compare(**tuned, teachers="none", out="tuned")

    teachers = {"plain": "none", "mixed": "uniform"}
    ecorl_ma.compare(**QUICK | ROBOT, teachers=teachers, seeds=1, out="ours")
    ecorl_ma.compare(**QUICK | ROBOT, teachers=teachers, seeds=1, episodic=True, out="theirs")
    join([read_study("ours"), read_study("theirs")], "joined")
    ecorl_ma.import_curves(curves({"ppo": 1}), "joined", beside="mixed")

    levels = {"near / ppo": 0, "near / sac": 1, "far / ppo": 5, "far / sac": 5.005}
    ecorl_ma.import_curves(curves(levels), "imported", baseline="sac", batches=[3, 2])
