"""Training through the student view, against SB3's DQN and against the core's peak."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from stable_baselines3 import DQN
from timing import Measurement, Timer, alternate, faster, microseconds, timer

import ecorl_ma
from ecorl_ma.study.options import USUAL_TASK
from students import DoubleDQN

LESSON = 500
WARM_UP = 50_000
"""Steps before the timing, so that the replay is as varied as in a real run."""
EPSILON = 0.25
BATCH_SIZES = (64, 256)


def rows(rounds: int) -> Iterator[Measurement]:
    for batch_size in BATCH_SIZES:
        student, ours = our_training(batch_size)
        updates, peak = _updates_alone(student, batch_size), matrix_product()
        step, sb3_step, update, multiply_add = alternate(
            rounds, ours, _sb3_training(batch_size), updates, peak
        )
        measure = f"A `double-dqn` training step at batch {batch_size}, against SB3"
        yield faster(measure, step, sb3_step)
        share = _multiply_adds(student, batch_size) * multiply_add / update
        detail = f"{microseconds(update)} an update; the peak is {2e-9 / multiply_add:.0f} GFLOP/s"
        yield Measurement("Its update's share of the matrix-multiply peak", detail, f"{share:.0%}")


def our_training(batch_size: int) -> tuple[DoubleDQN, Timer]:
    env = ecorl_ma.student_env(USUAL_TASK)
    student = DoubleDQN(
        env.game.context(budget=None, seed=0),
        batch_size=batch_size,
        updates_per_step=1,
        final_epsilon=EPSILON,
    )
    student.learn(env, WARM_UP)
    return student, timer(lambda: student.learn(env, 20 * LESSON), 20 * LESSON)


def _sb3_training(batch_size: int) -> Timer:
    model = DQN(
        "MlpPolicy",
        ecorl_ma.student_env(USUAL_TASK, flat=True),
        buffer_size=100_000,
        learning_starts=0,
        batch_size=batch_size,
        train_freq=LESSON,
        gradient_steps=LESSON,
        exploration_initial_eps=EPSILON,
        exploration_final_eps=EPSILON,
        policy_kwargs={"net_arch": [64, 64, 32, 16]},
        seed=0,
        device="cpu",
    ).learn(LESSON)
    return timer(lambda: model.learn(LESSON, reset_num_timesteps=False), LESSON)


def _updates_alone(student: DoubleDQN, batch_size: int) -> Timer:
    batches = student._replay.sample(np.random.default_rng(0), 2000, batch_size)
    return timer(lambda: student._backend.train(student._replay, batches), len(batches))


def matrix_product() -> Timer:
    """Seconds for each multiply-add of a large float32 product in NumPy's BLAS."""
    side = 1024
    matrix, product = np.ones((2, side, side), np.float32)
    return timer(lambda: [np.matmul(matrix, matrix, product) for _ in range(5)], 5 * side**3)


def _multiply_adds(student: DoubleDQN, batch_size: int) -> float:
    """Those that an update really does: none for a first layer, or for a repeated input."""
    replay, layout, layers = student._replay, student._layout, student.settings["layers"]
    batches = replay.sample(np.random.default_rng(0), 100, batch_size)

    def weights(widths: list[int]) -> int:
        return sum(inputs * outputs for inputs, outputs in pairwise(widths))

    # The online network sees both frames, the target the second; the way back costs two passes.
    total = 5.0 * batch_size * weights(layers["head"])
    starts = [group.start // layout.per_word for group in layout.groups]
    for group, frames in zip(layout.groups, np.split(replay.frames, starts[1:], 1), strict=True):
        for slots in batches:
            passes = (np.concatenate([slots, slots + 1]), slots + 1, slots, slots)
            distinct = sum(len(np.unique(frames[each], axis=0)) for each in passes)
            total += distinct * weights(layers[group.name][1:]) / len(batches)
    return total
