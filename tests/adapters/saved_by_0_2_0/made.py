"""How version 0.2.0 made the files here: `python -c "import made; made.make()"`."""

import json
import pickle
from pathlib import Path

import numpy as np
from stable_baselines3 import DQN, PPO

import ecorl_ma

TASK = "hunting:size=5,horizon=7,recall=false"
OPTIONS = {"episodic": True, "lesson_steps": 10, "flat": True}
RUN = {"episodic": True, "lesson_steps": 20, "steps": 60, "eval_every": 20, "seed": 0}
RUN |= {"task": TASK, "teacher": "uniform", "student": "tabular-q", "validation": {"tasks": 2}}


class Keeper:
    """A user's teacher that keeps all that it is given, with the episodes' values unread."""

    def __init__(self, context):
        self.context, self.reports = context, []

    def next_level(self, report):
        self.reports.append(report)
        return report.draw_level({"spawn_distance": 2 + len(self.reports) % 3})


class Student:
    def policy(self):
        return self

    def act(self, observations, *, masks, starts):
        return observations.sum(axis=1).astype(int) % 6

    def values(self, observations, *, masks, starts):
        return observations.sum(axis=1, dtype=float)


TEACHERS = {
    **{name: name for name in ("none", "fixed", "uniform", "learning-progress", "meta", "plr")},
    **{name: f"{name}:size=4,batch=4" for name in ("accel", "robust-plr")},
    **{name: f"{name}:tasks=1" for name in ("mastery", "learnability")},
    "adr": "adr:tests=1,tasks=1",
    "alp-gmm": "alp-gmm:refit_every=10",
    "auto": "auto:every=20,tasks=1",
    "linear": "linear:every=50",
    "sfl": "sfl:candidates=4,size=2",
    "saved": "teacher.safetensors",
    "own": Keeper,
}


def new_env(teacher):
    env = ecorl_ma.vector_env(TASK, teacher, 3, 600, **OPTIONS)
    ecorl_ma.attach_policy(env, Student())
    return env


def distances(env, steps):
    """The first world's spawn distance at each of so many steps after a reset."""
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(6, size=(steps, 3))
    return [int(env.step(row)[4]["shaping"]["spawn_distance"][0]) for row in actions]


def facts(curriculum):
    last = curriculum.last_lesson
    return [curriculum.clock, curriculum.probes.spent, last.steps, last.episodes, last.shaping]


def sb3_env():
    return ecorl_ma.sb3_vec_env(TASK, "uniform", 2, **OPTIONS)


def make_auto_midway():
    distances(env := new_env("auto:gain=0.001,review=0,tasks=1"), 20)
    env.curriculum.teacher._routes[0].position = 1.0
    steps = [env.step(np.zeros(3, int)) for _ in range(20)]
    assert steps[-1][4]["shaping"]["spawn_distance"][0] == 3
    Path("auto-midway.curriculum").write_bytes(env.curriculum.snapshot())


def make():
    view = ecorl_ma.teacher_env(TASK, "tabular-q", 40, lesson_steps=20, score_tasks=1)
    network = {"net_arch": [4]}
    model = DQN("MlpPolicy", view, buffer_size=9, learning_starts=2, policy_kwargs=network, seed=0)
    ecorl_ma.save_teacher(model.learn(8), view, "teacher.safetensors")
    seen = np.random.default_rng(0).uniform(-9, 9, (20, 6)).astype(np.float32)
    expected = {"teacher": [seen.tolist(), model.predict(seen, deterministic=True)[0].tolist()]}

    for name, teacher in TEACHERS.items():
        distances(env := new_env(teacher), 16 if name == "own" else 130)
        Path(f"{name}.curriculum").write_bytes(saved := env.curriculum.snapshot())
        (again := new_env(teacher)).curriculum.resume(saved)
        expected[name] = {"facts": facts(env.curriculum), "next": distances(again, 40)}
        if name == "own":
            reports = env.curriculum.teacher.reports
            expected["values"] = [e.values.tolist() for r in reports for e in r.episodes]

    model = PPO("MlpPolicy", env := sb3_env(), n_steps=8, batch_size=16, policy_kwargs=network)
    ecorl_ma.attach_policy(env, model)
    model.learn(48).save("model.zip")
    expected["model"] = facts(env.curriculum)

    (run := ecorl_ma.Run(**RUN)).train(20)
    Path("run.checkpoint").write_bytes(pickle.dumps(run))
    Path("expected.json").write_text(json.dumps(expected) + "\n")
