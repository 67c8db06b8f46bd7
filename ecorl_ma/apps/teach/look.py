"""What the person is shown of the student. It plays on copies, so training is not disturbed."""

import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecorl_ma.apps.teach.life import TaughtLife
from ecorl_ma.core.world import Trials, World, WorldTrials
from ecorl_ma.support.errors import TaskError
from ecorl_ma.support.isolation import isolated
from ecorl_ma.support.seeding import split_seed
from ecorl_ma.training.clips import encode_gif, validation_scenes
from ecorl_ma.training.evaluation import play
from ecorl_ma.training.run import Run
from ecorl_ma.worlds.food import drawing as food_drawing
from ecorl_ma.worlds.food.task import FoodWorld
from ecorl_ma.worlds.grid.world import GridWorld
from ecorl_ma.worlds.gym.world import EnvWorld

CLIP_STEPS = 50
_MOST_VALIDATION_TASKS = 3
_LEGENDS: dict[type, str] = {
    GridWorld: "It sees only the yellow square.",
    FoodWorld: "Discs are good and diamonds are poison; it sees only along the rays.",
}

Clip = bytes | list[str]
"""A GIF, or a text for each step; the list is empty if the task draws nothing."""


@dataclass(frozen=True)
class Look:
    step: int
    legend: str
    """How to read the pictures."""
    training: Clip
    """Starts from the training world as it is."""
    validation: Clip
    spawn_distances: np.ndarray | None
    """For each cell of the first picture, the spawn distance that reaches it; NaN if none does."""
    visits: np.ndarray | None
    recent_visits: np.ndarray | None


def look_at(life: TaughtLife, pictures: bool) -> Look:
    """The clips are GIFs if `pictures` are wanted and the task has them, and else text."""
    run = life.run
    task, validation = run.game.task, run.validation
    seed = split_seed(run.seed).validation
    with isolated(seed):
        world, observation = _copy_of_world(run)
        copied = WorldTrials([(world, observation)])
        spawn_distances = _spawn_distances(world)
        legend = _LEGENDS.get(type(world), "")
        try:
            draw = _picture if pictures and _picture(copied, 0) is not None else _text
        except TaskError as error:
            draw, legend = _text, f"It cannot be drawn: {error}"
        # Hide the planner's `plan`, which needs real trials. It cannot use it in training either.
        policy = _ActsOnly(run.student.policy())
        rng = np.random.default_rng([seed, run.step])
        moves = play(
            copied,
            policy,
            task.action_space,
            CLIP_STEPS,
            validation.epsilon,
            rng,
            validation.sample,
        )
        return Look(
            step=run.step,
            legend=legend,
            training=_clip([[draw(copied, 0) for _ in itertools.chain([0], moves)]]),
            validation=_clip(_validation_scenes(run, draw)),
            spawn_distances=spawn_distances,
            visits=run.world.visits(),
            recent_visits=life.recent_visits(),
        )


def _picture(trials: Trials, row: int) -> np.ndarray | None:
    world = trials.worlds[row] if isinstance(trials, WorldTrials) else None
    return world.frame_in_any_mode() if isinstance(world, EnvWorld) else trials.frame(row)


def _text(trials: Trials, row: int) -> str | None:
    return trials.text(row)


def _clip(scenes: list[list[Any]]) -> Clip:
    if scenes and isinstance(scenes[0][0], np.ndarray):
        return encode_gif(scenes)
    return [text for scene in scenes for text in scene]


def _validation_scenes(run: Run, draw: Callable[[Trials, int], Any]) -> list[list[Any]]:
    """The first task, and the next ones too while the clip is short."""
    validation = run.validation
    tasks = min(_MOST_VALIDATION_TASKS, validation.tasks)
    scenes = []
    for scene in validation_scenes(
        run.game.task, run.student, validation, run.seed, tasks, CLIP_STEPS, draw
    ):
        scenes.append(scene)
        if sum(map(len, scenes)) > CLIP_STEPS / 2:
            break
    return scenes


def _copy_of_world(run: Run) -> tuple[World, Any]:
    """The world and its observation; a new layout under the same knobs if it cannot be copied."""
    game, ledger = run.game, run.curriculum.classroom.ledger
    try:
        world = copy.deepcopy(run.world)
    except Exception:
        world = game.task.world(run.step, episodic=game.episodic, reward=game.reward)
        world.shape(ledger.shapings[0])
        return world, world.reset()
    pool = run.curriculum.classroom.pool
    return world, world.reset() if 0 in ledger.ended else pool.observation(0)


def _spawn_distances(world: World) -> np.ndarray | None:
    if isinstance(world, GridWorld):
        return world.spawn_distances()
    if isinstance(world, FoodWorld):
        return food_drawing.spawn_distances(world.arenas, 0)
    return None


class _ActsOnly:
    def __init__(self, policy: Any) -> None:
        self.act = policy.act
