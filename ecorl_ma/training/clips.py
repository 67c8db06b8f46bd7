"""GIFs of a student, always on the first validation levels, so that none is cherry-picked."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from PIL import Image

from ecorl_ma.core.student import Student
from ecorl_ma.core.task import Task, Validation
from ecorl_ma.core.world import Trials
from ecorl_ma.support.seeding import split_seed, validation_task_seeds
from ecorl_ma.training.evaluation import play

FRAME_MS, PAUSE_MS = 120, 700

Scene = Sequence[np.ndarray | None]
Drawing = TypeVar("Drawing")


def make_clip(
    task: Task,
    student: Student,
    validation: Validation,
    run_seed: int,
    tasks: int = 3,
    steps: int = 60,
) -> bytes | None:
    """A GIF of up to `steps` steps on each of `tasks` levels; None if the task has no pictures."""
    scenes = list(validation_scenes(task, student, validation, run_seed, tasks, steps, picture))
    return encode_gif(scenes) if scenes else None


def picture(trials: Trials, row: int) -> np.ndarray | None:
    return trials.frame(row)


def validation_scenes(
    task: Task,
    student: Student,
    validation: Validation,
    run_seed: int,
    tasks: int,
    steps: int,
    draw: Callable[[Trials, int], Drawing],
) -> Iterator[list[Drawing]]:
    """A scene for each level, or for each of its rows, such as the robot's two start states."""
    rng = np.random.default_rng(split_seed(run_seed).validation)
    steps = min(steps, validation.steps)
    for seed in validation_task_seeds(run_seed, tasks):
        trials = task.trials(np.array([seed]), {}, validation.steps)
        scenes = [[draw(trials, row)] for row in range(len(trials.done))]
        if scenes[0][0] is None:
            return
        policy, epsilon = student.policy(), validation.epsilon
        for _ in play(trials, policy, task.action_space, steps, epsilon, rng, validation.sample):
            for row, scene in enumerate(scenes):
                scene.append(draw(trials, row))
        yield from scenes


def encode_gif(scenes: Sequence[Scene]) -> bytes:
    """The scenes one after another, each with a pause on its last frame."""
    frames = [frame for scene in scenes for frame in scene if frame is not None]
    durations = [ms for scene in scenes for ms in [FRAME_MS] * (len(scene) - 1) + [PAUSE_MS]]
    # One palette for all frames is quicker than one each, and does not flicker.
    samples = np.concatenate(frames[:: max(1, len(frames) // 8)])
    palette = Image.fromarray(samples).quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    gif = io.BytesIO()
    first.save(
        gif, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False
    )
    return gif.getvalue()
