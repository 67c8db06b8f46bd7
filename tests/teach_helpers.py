"""Small teachings, driven by a script, and the study that replays one."""

import json
import subprocess
import sys
from contextlib import contextmanager

from ecorl_ma.apps.teach.opening import open_session
from ecorl_ma.results.stored import read_study
from ecorl_ma.study.execute import run_study
from ecorl_ma.study.options import Execution
from ecorl_ma.study.spec import declare

# Chosen so that scores move within a few hundred steps: flat curves would all be equal.
TASK = "tool-making:size=6,dynamics=0.05"
STUDENT = "double-dqn:collect_steps=32,updates_per_step=0.125,reward_scale=1,learning_rate=0.01"
SMALL = {
    "steps": 600,
    "lesson_steps": 50,
    "eval_every": 100,
    "reward": "subgoal",
    "validation": "steps=60,epsilon=0.5",
}


def setup(**options):
    return {"task": TASK, "student": STUDENT, "teacher": "linear"} | SMALL | options


@contextmanager
def teaching(folder, keep_decisions=False, **options):
    with open_session(setup(seed=1000) | options, folder, keep_decisions=keep_decisions) as session:
        yield settle(session)


def settle(session):
    while session.status().phase in ("restoring", "training"):
        session.work()
    return session


def begin(session, lessons, **knobs):
    values = {knob.name: knob.default for knob in session.teaching.arm.knobs} | knobs
    session.decide(session.teaching.turn, str(lessons), {k: str(v) for k, v in values.items()})


def decide(session, lessons, **knobs):
    begin(session, lessons, **knobs)
    settle(session)


def hand_over(session, lessons, teacher, **typed):
    session.hand_over(session.teaching.turn, str(lessons), typed, teacher)
    settle(session)


def run_alone(folder, **options):
    """The one stored run of an ordinary study."""
    (run,) = read_study(
        run_study(declare(**setup(**options), seeds=[1000]), folder, Execution(workers=1))
    ).runs
    return run


def curve_of(run):
    rows = (run.folder / "curve.csv").read_text().splitlines()[1:]
    return [(int(step), float(score)) for step, score, _ in (row.split(",") for row in rows)]


def stored(folder):
    return json.loads((folder / "teaching.json").read_text())


def arguments(folder, **options):
    settings = {"task": TASK, "student": STUDENT, "seed": 1000, "out": folder} | SMALL | options
    return ["teach", *(f"--{key.replace('_', '-')}={value}" for key, value in settings.items())]


@contextmanager
def process(*words):
    command = [sys.executable, "-u", "-m", "ecorl_ma", *words]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as running:
        try:
            yield running
        finally:
            running.kill()
