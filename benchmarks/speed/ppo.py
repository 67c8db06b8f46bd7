"""Whole PPO training on 16 worlds, against SB3's and SBX's and against the core's peak."""

import importlib.util
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from timing import Measurement, Timer, alternate, faster, microseconds, timer
from training import matrix_product

import ecorl_ma
from ecorl_ma.study.options import USUAL_TASK

WORLDS, ROLLOUT, EPOCHS, BATCH = 16, 128, 4, 256
LESSON = WORLDS * ROLLOUT
OURS = f"ppo:rollout_steps={ROLLOUT},epochs={EPOCHS},batch_size={BATCH}"
THEIRS = {"n_steps": ROLLOUT, "n_epochs": EPOCHS, "batch_size": BATCH}
WARM_UP = 150 * LESSON
"""Our steps before the timing. A trained student ends more episodes, and each costs a reset."""


def rows(rounds: int) -> Iterator[Measurement]:
    for condition, episodic in {"a life": False, "episodes": True}.items():
        run = warm_run(USUAL_TASK, episodic)
        options = ",".join(f"{name}={value}" for name, value in THEIRS.items())
        sb3 = _run(USUAL_TASK, f"sb3-ppo:{options}", episodic)
        sb3.train(LESSON)
        step, sb3_step = alternate(rounds, training(run, 25), training(sb3, 2))
        yield faster(f"A `ppo` training step in {condition}, against SB3", step, sb3_step)

    student = run.student
    samples = student._rollout.samples(student._backend.critic.values, student._settings)
    if importlib.util.find_spec("sbx"):
        step, sbx_step = alternate(rounds, training(run, 25), _sbx_training())
        detail = f"{microseconds(step)} against {microseconds(sbx_step)}"
        yield Measurement("The same against SBX", detail, f"{sbx_step / step:.1f}×")

    orders = np.random.default_rng(0).permuted(np.tile(np.arange(LESSON), (EPOCHS, 1)), axis=1)
    updates = 5 * EPOCHS * LESSON // BATCH
    epochs = timer(lambda: [student._backend.train(samples, orders) for _ in range(5)], updates)
    update, multiply_add = alternate(rounds, epochs, matrix_product())
    share = _multiply_adds(student, samples.frames[orders[0]]) * multiply_add / update
    detail = f"{microseconds(update)} an update; the peak is {2e-9 / multiply_add:.0f} GFLOP/s"
    yield Measurement("Its update's share of the matrix-multiply peak", detail, f"{share:.0%}")


def warm_run(task: str, episodic: bool, teacher: object = "none") -> ecorl_ma.Run:
    run = _run(task, OURS, episodic, teacher)
    run.train(WARM_UP)
    return run


def _run(task: str, student: str, episodic: bool, teacher: object = "none") -> ecorl_ma.Run:
    options = {"worlds": WORLDS, "lesson_steps": LESSON, "eval_every": 0, "episodic": episodic}
    return ecorl_ma.Run(task, teacher, student, steps=10**5 * LESSON, **options)


def training(run: ecorl_ma.Run, lessons: int) -> Timer:
    return timer(lambda: run.train(lessons * LESSON), lessons * LESSON)


def _sbx_training() -> Timer:
    """SBX is no dependency: `pip install sbx-rl` adds this row."""
    import sbx

    env = ecorl_ma.sb3_vec_env(USUAL_TASK, "none", WORLDS, episodic=True, flat=True)
    model = sbx.PPO("MlpPolicy", env, policy_kwargs={"net_arch": [64, 64]}, **THEIRS)
    model.learn(2 * LESSON)  # compiles
    return timer(lambda: model.learn(2 * LESSON, reset_num_timesteps=False), 2 * LESSON)


def _multiply_adds(student: object, frames: np.ndarray) -> float:
    """Those that an update really does: none for a first layer, or for a repeated input."""
    hidden, outputs = student.settings["hidden"], student._layout.actions + 1
    distinct = np.mean([len(np.unique(b, axis=0)) for b in np.split(frames, LESSON // BATCH)])
    bodies = 2 * distinct * sum(inputs * units for inputs, units in pairwise(hidden))
    return 3 * (bodies + BATCH * hidden[-1] * outputs)  # the way back costs two passes
