"""`GridTask`: a grid world from a TOML file, with its options."""

import copy
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field

from ecorl_ma.core.defaults import Defaults
from ecorl_ma.core.knobs import Knob, check_shaping
from ecorl_ma.core.suites import Suite, Variant
from ecorl_ma.core.task import Task, Validation
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.files import FileOption, InputFile
from ecorl_ma.support.options import Count, Share, checked
from ecorl_ma.worlds.grid import drawing, floors
from ecorl_ma.worlds.grid.batch import Batch, blank_world
from ecorl_ma.worlds.grid.blueprint import Blueprint
from ecorl_ma.worlds.grid.reading import read_blueprint
from ecorl_ma.worlds.grid.state import SOLVE_REWARD, Action, Reward, Scene
from ecorl_ma.worlds.grid.world import MAX_AGE, AuthorsEpisodes, GridTrials, GridWorld
from ecorl_ma.worlds.recall import recall_below
from ecorl_ma.worlds.tuned import SETTINGS

Size = Annotated[int, Field(ge=floors.MIN_SIZE, le=floors.MAX_SIZE)]
Rules = Literal["text", "authors"]
Nearest = Annotated[int, Field(ge=0, le=2)]

VALIDATION_STEPS = 100
VALIDATION_STEPS_WITH_WALLS = 500
KEYS = ("left", "right", "up", "down", "e", "q", "z")  # in the order of Action
DETOUR = 1.3  # room for the random actions of validation


class GridTask(Task):
    """A grid task from a TOML file: a map, kinds of object and recipes.

    Args:
        file: The task's TOML file.
        size: The tiles along a side, border included; by default as in the file.
        layout: "walls" is the paper's room with three inner walls.
        resources: How many of each ingredient a layout starts with.
        dynamics: How fast the world changes by itself, from 0 (static) to 1.
        spawn_distance: The farthest that objects appear from the student; by default anywhere.
        recall: At the start of each lesson, move ingredients that are beyond `spawn_distance` to
            within it, and in a life give a raised head start at once. By default this is done in
            a life, for settings easier than the task's own, unless under the authors' rules.
        top_up: Respawn ingredients so that there are always `resources` of each.
        horizon: The time limit of an episode: 200, or 100 under the authors' rules.
        validation_resources: How many of each ingredient a validation or probe level has.
        head_start: True adds the knob `head_start`, the number of pick-ups and combinations that
            are already done at the start. A number also sets its default.
        rules: Follow the paper's text, or its authors' code where the two differ.
        nearest_spawn: The nearest to the student that objects appear during play: 2, or 0 under the
            authors' rules.
    """

    defaults = Defaults(student="double-dqn", settings=SETTINGS, steps=100_000)
    rewards = tuple(reward.name.lower().replace("_", "-") for reward in Reward)
    reward_size = SOLVE_REWARD
    planner_label = "ceiling"

    @checked
    def __init__(
        self,
        *,
        file: FileOption,
        size: Size | None = None,
        layout: Literal["open", "walls"] | None = None,
        resources: Count = 2,
        dynamics: Share = 0.0,
        spawn_distance: int | None = None,
        recall: bool | None = None,
        top_up: bool = False,
        horizon: Count | None = None,
        validation_resources: Count = 1,
        head_start: bool | int = False,
        rules: Rules = "text",
        nearest_spawn: Nearest | None = None,
    ) -> None:
        source = InputFile.read(file)
        blueprint = self._read(source)
        authors = rules == "authors"
        blueprint = replace(
            blueprint,
            walls=_choose_walls(blueprint.walls, size, layout),
            authors=authors,
            nearest_spawn=(0 if authors else 2) if nearest_spawn is None else nearest_spawn,
        )
        _check_room(blueprint, source, "resources", resources)
        _check_room(blueprint, source, "validation_resources", validation_resources)
        self.blueprint = blueprint
        self._recall = False if recall is None and authors else recall
        if recall and head_start is not False:
            self.revision = 2
        self._life = blank_world(blueprint, resources, trial=False, top_up=top_up)
        self._trial = blank_world(blueprint, validation_resources, trial=True, top_up=False)
        self._trial_dynamics = 0.1 if authors and _only_moves(blueprint) else 0.0

        kinds = len(blueprint.kinds)
        self.knobs = _knobs(blueprint, spawn_distance, dynamics, head_start)
        self.horizon: int = horizon or (100 if authors else 200)
        self.validation = Validation(steps=_validation_steps(blueprint))
        actions = [action for action in Action if authors or action != Action.WAIT]
        self.action_names = tuple(action.name.lower().replace("_", " ") for action in actions)
        self.keys = {KEYS[action]: action.value for action in actions}
        self.action_space = spaces.Discrete(len(actions))
        self.observation_space = spaces.Dict(
            {
                "view": spaces.MultiBinary(blueprint.view_shape),
                "inventory": spaces.MultiBinary(blueprint.inventory_size),
            }
        )
        highest = np.full((*blueprint.walls.shape, 3), [kinds + 1, kinds + 1, MAX_AGE], np.int32)
        self.state_space = spaces.Box(0, highest, dtype=np.int32)

    def _read(self, source: InputFile) -> Blueprint:
        return read_blueprint(source)

    @property
    def settings(self) -> dict[str, int | None]:
        """The options that a study records as they were resolved."""
        return {"horizon": self.horizon, "recall": self._recall}

    @property
    def size(self) -> int | None:
        """The side of the room, walls included, if it is square."""
        height, width = self.blueprint.walls.shape
        return width if height == width else None

    def world(self, seed: int, *, episodic: bool, reward: str) -> GridWorld:
        if reward not in self.rewards:
            raise unknown("reward", reward, self.rewards)
        stream = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        batch = Batch(self.blueprint, self._life, stream)
        batch.worlds["reward"] = self.rewards.index(reward)
        batch.worlds["endless"] = not episodic
        recall = recall_below(self._recall, episodic, self.knobs["spawn_distance"])
        world: GridWorld
        if episodic and self.blueprint.authors:
            world = AuthorsEpisodes(batch, horizon=self.horizon, recall=recall)
        else:
            world = GridWorld(batch, episodic=episodic, recall=recall)
        world.shape({name: knob.default for name, knob in self.knobs.items()})
        return world

    def trials(self, seeds: np.ndarray, shaping: Mapping[str, float], steps: int) -> GridTrials:
        usual = {"spawn_distance": self.knobs["spawn_distance"].high}
        usual["dynamics"] = self._trial_dynamics
        batch = Batch(self.blueprint, self._trial, seeds)
        return GridTrials(batch, usual | check_shaping(shaping, self.knobs), steps)

    def suites(self) -> Mapping[str, Suite]:
        """Under the authors' rules, "early": their first protocol, with twice as much of all."""
        if not self.blueprint.authors:
            return {}
        early = copy.copy(self)
        early._trial = blank_world(self.blueprint, 2, trial=True, top_up=False)
        early._trial_dynamics *= 2
        early.validation = replace(self.validation, steps=2 * self.validation.steps)
        return {"early": Variant([{}], task=early)}

    def picture(self, scene: Scene) -> np.ndarray:
        """Draw a grid world as an RGB image.

        Args:
            scene: What to draw, such as `trials.scene(row)`.
        """
        return drawing.frame(self.blueprint, scene)


def _choose_walls(drawn: np.ndarray, size: int | None, layout: str | None) -> np.ndarray:
    if layout == "walls":
        if size not in (None, floors.WALLS_SIZE):
            raise InputError(f"layout=walls has size {floors.WALLS_SIZE}, so leave out size={size}")
        return floors.room_with_walls()
    if size is None and layout is None:
        return drawn
    return floors.room(size or max(drawn.shape))


def _only_moves(blueprint: Blueprint) -> bool:
    """Whether dynamics leave the supply alone. The authors' deer then move in validation too."""
    return not any(kind.spawns or kind.decays for kind in blueprint.kinds.values())


def _check_room(blueprint: Blueprint, source: InputFile, option: str, resources: int) -> None:
    each = sum(map(blueprint.supply, blueprint.kinds))
    room = np.count_nonzero(~blueprint.walls) - 1  # the student starts on an empty tile
    if each > room:
        raise InputError(f"{source}: map: it has room for {room} objects, but [kinds] has {each}")
    if each * resources > room:
        raise InputError(
            f"{option}={resources} makes {each * resources} objects, but the floor has room for "
            f"{room}; the nearest valid value is {room // each}"
        )


def _knobs(
    blueprint: Blueprint, spawn_distance: int | None, dynamics: float, head_start: bool | int
) -> dict[str, Knob]:
    anywhere = floors.widest_distance(blueprint.walls)
    meaning = "The farthest from the student that new objects appear."
    if blueprint.authors:
        anywhere = 2 * (max(blueprint.walls.shape) - 3)
        meaning = "The side of the square around the student in which new objects appear."
    distance = Knob(
        "spawn_distance",
        2,
        anywhere,
        anywhere,
        increment=1,
        easy="low",
        integer=True,
        description=meaning,
    )
    if spawn_distance is not None:
        distance = replace(distance, default=distance.check(spawn_distance))
    knobs = {"spawn_distance": distance}
    if any(kind.moves or kind.spawns or kind.decays for kind in blueprint.kinds.values()):
        knobs["dynamics"] = Knob(
            "dynamics",
            0.0,
            1.0,
            dynamics,
            description="The chance at each step that an object moves, appears or decays.",
        )
    elif dynamics:
        raise InputError(f"dynamics={dynamics:g} has no effect: no kind moves, spawns or decays")
    if head_start is not False:
        most = 2 * blueprint.combinations - 1
        knob = Knob(
            "head_start",
            0,
            most,
            0,
            increment=1,
            easy="high",
            integer=True,
            description="How many of the pick-ups and combinations are already done at the start.",
        )
        own = 0 if head_start is True else knob.check(head_start)
        knobs["head_start"] = replace(knob, default=own)
    return knobs


def _validation_steps(blueprint: Blueprint) -> int:
    """The paper's number, or more where the map or the chain is too long to finish in it."""
    inner_walls = blueprint.walls[1:-1, 1:-1].any()
    walks = 2 * blueprint.combinations
    enough = math.ceil(DETOUR * walks * (floors.long_walk(blueprint.walls) + 1))
    return max(VALIDATION_STEPS_WITH_WALLS if inner_walls else VALIDATION_STEPS, enough)
