"""The maze as a task: its options, its levels and its suites."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field

from ecorl_ma.core.defaults import Defaults
from ecorl_ma.core.knobs import Knob, check_shaping, with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.suites import Suite
from ecorl_ma.core.task import Task, Validation
from ecorl_ma.support.errors import unknown
from ecorl_ma.support.files import FileOption, InputFile
from ecorl_ma.support.options import Count, checked
from ecorl_ma.worlds.maze import layouts, rules
from ecorl_ma.worlds.maze.batch import layout_shape, shortest_path
from ecorl_ma.worlds.maze.reading import read_plans
from ecorl_ma.worlds.maze.world import MazeTrials, MazeWorld
from ecorl_ma.worlds.tuned import SETTINGS

MOST_WALLS, USUAL_WALLS = 130, 60
# With fewer walls there are so few mazes that training would meet a suite's by chance.
LEAST_SUITE_WALLS = 5
_FIRST_SUITE_SEED = 2**40  # beyond the seeds of levels


class Maze(Task):
    """Find the goal in a maze that is new in each episode, seeing only the tiles nearby.

    Args:
        walls: The most walls that are scattered on a level: 60 by default, and 0 with `file`.
        trail: Whether the view shows how often each tile was visited in this episode.
        file: A text file of mazes to train on, in place of the empty room.
        horizon: The steps in an episode.
    """

    defaults = Defaults(settings=SETTINGS, steps=153_600, eval_every=7680)
    endless = False
    validation = Validation(steps=250, epsilon=0.05)
    planner_label = "ceiling"
    action_names = ("west", "east", "north", "south")

    @checked
    def __init__(
        self,
        *,
        walls: Annotated[int, Field(ge=0, le=MOST_WALLS)] | None = None,
        trail: bool = True,
        file: FileOption | None = None,
        horizon: Count = 250,
    ) -> None:
        self._plans = [layouts.EMPTY_ROOM] if file is None else read_plans(InputFile.read(file))
        self._channels = rules.CHANNELS_WITH_TRAIL if trail else rules.CHANNELS_WITHOUT_TRAIL
        if walls is None:
            walls = USUAL_WALLS if file is None else 0
        self.knobs = {
            "walls": Knob(
                "walls",
                0,
                MOST_WALLS,
                walls,
                increment=10,
                easy="low",
                integer=True,
                description="The most walls that are scattered on a new maze.",
            )
        }
        self.horizon = horizon
        self.keys = {"left": 0, "right": 1, "up": 2, "down": 3}
        self.action_space = spaces.Discrete(len(self.action_names))
        self.observation_space = spaces.MultiBinary((rules.VIEW, rules.VIEW, self._channels))
        sizes = [(plan.count("\n") + 1, len(plan.partition("\n")[0])) for plan in self._plans]
        self._floor = tuple(np.max(sizes, axis=0).tolist())
        self.state_space = spaces.Box(0, rules.FLOOR, (*self._floor, 2), np.int8)

    def world(self, seed: int, *, episodic: bool, reward: str) -> MazeWorld:
        self.check_condition(episodic)
        if reward not in self.rewards:
            raise unknown("reward", reward, self.rewards)
        world = MazeWorld(self.draw_layout, seed, self._channels, self._floor)
        world.shape(with_defaults({}, self.knobs))
        return world

    def trials(self, seeds: np.ndarray, shaping: Mapping[str, float], steps: int) -> MazeTrials:
        walls = check_shaping(shaping, self.knobs).get("walls")
        mazes = [_solvable(seed, walls) for seed in seeds.tolist()]
        return MazeTrials(mazes, self._channels, steps)

    def level_trials(self, levels: Sequence[Level], reward: str) -> MazeTrials:
        return MazeTrials([self.layout_of(level) for level in levels], self._channels)

    def draw_layout(self, seed: int, shaping: Mapping[str, float]) -> str:
        return layouts.one_of(self._plans, layouts.new_stream(seed), int(shaping["walls"]))

    def check_layout(self, layout: Any) -> None:
        layout_shape(layout)

    def forms_of(self, layout: Any) -> list[str]:
        if isinstance(layout, _Placed):
            return [layout.plan]
        no_start = layout.replace("S", ".")
        return [layout, no_start, layout.replace("G", "."), no_start.replace("G", ".")]

    def edit(self, level: Level, rng: np.random.Generator) -> Level:
        return replace(level, layout=layouts.edited(self.layout_of(level), rng))

    def level_features(self, level: Level) -> dict[str, float]:
        layout = self.layout_of(level)
        path = shortest_path(layout)
        return {
            "walls": layout.count("#"),
            "shortest_path": path or np.nan,
            "solvable": path is not None,
        }

    def read_levels(self, file: InputFile) -> list[Level]:
        return _levels_in(file)

    def suites(self) -> dict[str, Suite]:
        return dict(_suites())


def _solvable(seed: int, walls: float | None = None) -> str:
    """A validation or probe level."""
    least, most = (LEAST_SUITE_WALLS, USUAL_WALLS) if walls is None else (0, int(walls))
    return layouts.solvable(layouts.EMPTY_ROOM, layouts.new_stream(seed), most, least)


class _Placed(str):
    """A file's maze with a start and a goal. One that the file leaves out may be anywhere."""

    plan: str


def _levels_in(file: InputFile) -> list[Level]:
    stream = layouts.new_stream(_FIRST_SUITE_SEED)
    levels = []
    for plan in read_plans(file):
        layout = _Placed(layouts.solvable(plan, stream, 0))
        layout.plan = plan
        levels.append(Level(0, layout=layout))
    return levels


@cache
def _suites() -> dict[str, Suite]:
    stream = layouts.new_stream(_FIRST_SUITE_SEED)
    perfect = [Level(0, layout=layouts.perfect(stream)) for _ in range(100)]
    drawn = _levels_in(InputFile.read(Path(__file__).with_name("drawn.txt")))
    many = [Level(0, layout=_solvable(_FIRST_SUITE_SEED + number)) for number in range(1, 501)]
    return {
        "perfect": Suite(perfect),
        "drawn": Suite(drawn, repeats=10),
        "worst": Suite(many, repeats=3, worst=0.1),
    }
