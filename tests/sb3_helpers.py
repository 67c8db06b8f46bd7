"""Tiny SB3 students, in standalone envs and in a study's runs."""

import numpy as np

import ecorl_ma
from ecorl_ma.plugins import resolve
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import declare

LESSON = 20
_REPLAY = "net_arch=8,batch_size=8,buffer_size=45,learning_starts=5,target_update_interval=15"
_REPLAY += f",train_freq={LESSON}"
TINY = {
    "sb3-dqn": f"sb3-dqn:{_REPLAY}",
    "sb3-double-dqn": f"sb3-double-dqn:{_REPLAY}",
    "sb3-qrdqn": f"sb3-qrdqn:{_REPLAY}",
    "sb3-a2c": "sb3-a2c:net_arch=8,n_steps=20",
    "sb3-ppo": "sb3-ppo:net_arch=8,n_epochs=1,n_steps=20",
    "sb3-maskable-ppo": "sb3-maskable-ppo:net_arch=8,n_epochs=1,n_steps=20",
    "sb3-recurrent-ppo": "sb3-recurrent-ppo:net_arch=8,n_epochs=1,n_steps=20",
}


def untrained(student, task="tool-making", budget=None, seed=0, **options):
    env = ecorl_ma.student_env(task, steps=budget, **{"lesson_steps": LESSON} | options)
    return resolve("student", student).build(env.game.context(budget, seed)), env


def run_spec(student, task="tool-making", teacher="none", steps=3 * LESSON, seed=0, **options):
    (arm,) = declare(task, teacher, student, lesson_steps=LESSON, **options).arms
    return RunSpec(arm, seed, steps, 100 * LESSON, ecorl_ma.Validation(tasks=2, steps=4))


def finished_run(*arguments, **options):
    run = run_spec(*arguments, **options).start()
    run.train()
    return run


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)
