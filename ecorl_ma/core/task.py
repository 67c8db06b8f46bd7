"""What a task must provide: its knobs and spaces, its worlds, and its levels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from gymnasium import Space

from ecorl_ma.core.defaults import Defaults
from ecorl_ma.core.knobs import Knob, check_shaping, chosen_knobs, with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.student import Policy
from ecorl_ma.core.suites import Suite
from ecorl_ma.core.world import Trials, World, WorldTrials
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import InputFile
from ecorl_ma.support.options import Count, Share, check_options, parse_options

MAX_VALIDATION_STEPS = 10**7


@dataclass(frozen=True, init=False)
class Validation:
    """The evaluation protocol: how a policy is scored on a task's fixed validation levels.

    Where one is given as `validation=`, the fields that it leaves out are the task's own.

    Args:
        tasks: The number of levels.
        steps: The step limit on each level.
        epsilon: The probability that an action is replaced by a random one.
        sample: Where `epsilon` is 0, a policy that has `sampling` draws its actions as it does in
            training, rather than take the likeliest.
    """

    tasks: int = 100
    steps: int = 100
    epsilon: float = 0.1
    sample: bool = False

    def __init__(
        self,
        tasks: int | None = None,
        steps: int | None = None,
        epsilon: float | None = None,
        sample: bool | None = None,
    ) -> None:
        if sample:
            epsilon, sample = epsilon or 0.0, not epsilon
        given = {"tasks": tasks, "steps": steps, "epsilon": epsilon, "sample": sample}
        for name, value in given.items():
            vars(self)[name] = getattr(Validation, name) if value is None else value
        if left_out := [name for name, value in given.items() if value is None]:
            vars(self)["_left_out"] = left_out


def validation_fields(given: Validation | Mapping[str, Any] | str | None) -> dict[str, Any]:
    """The fields of `Validation` that `given` sets, checked."""

    def protocol(
        tasks: Count = 1, steps: Count = 1, epsilon: Share = 0, sample: bool = False
    ) -> None: ...

    if isinstance(given, Validation):
        left_out = getattr(given, "_left_out", ())
        given = {name: value for name, value in asdict(given).items() if name not in left_out}
    try:
        fields = parse_options(given) if isinstance(given, str) else given or {}
        if not isinstance(fields, Mapping):
            raise InputError(f"it sets tasks, steps and so on by name, which {given!r} does not")
        checked = check_options(protocol, fields)
        return {"epsilon": 0.0} | checked if checked.get("sample") else checked
    except InputError as error:
        raise InputError(f"validation: {error}") from error


class Task(ABC):
    """An environment with knobs and fixed options. A subclass implements `world` and `trials`."""

    knobs: Mapping[str, Knob]
    """The parameters that a teacher may set, by name."""
    observation_space: Space
    """The student's observation space."""
    action_space: Space
    """The student's action space."""
    state_space: Space
    """The space of `World.state`."""
    rewards: tuple[str, ...] = ("sparse",)
    """The names of the rewards that a student can train on."""
    reward_size: float = 1.0
    """The size of the main reward. Students divide rewards by it."""
    discount: float | None = None
    """The discount, if the task's score is defined by one."""
    horizon: int | None = 200
    """The time limit of an episode, in episodic training."""
    endless: bool = True
    """Whether it supports training in one life, with no resets."""
    defaults: Defaults = Defaults()
    """How it is trained where the user does not say."""
    validation: Validation = Validation()
    """The default evaluation protocol."""
    fewest_validation_tasks: int | None = None
    """Set where validation is as slow as training. By default it then takes at most a quarter as
    many steps, by being rarer and by playing fewer levels, down to this many."""
    exploration: float = 0.0
    """The ε of teammates and of repeated probes, which need variety, where validation has none."""
    notes: tuple[str, ...] = ()
    """What a reader of its results must be told."""
    score_label: str = "share of validation tasks solved"
    """What the validation score measures, for tables and figures."""
    planner_label: str | None = None
    """What the planner's score is, such as "ceiling"; None if the task has no planner."""
    action_names: tuple[str, ...] = ()
    """The name of each discrete action, for `ecorl play`."""
    keys: Mapping[str, int] = {}
    """For `ecorl play`: the action of each key, a character or "left", "right", "up", "down"."""

    @abstractmethod
    def world(self, seed: int, *, episodic: bool, reward: str) -> World:
        """Make a new training environment.

        Args:
            seed: Seeds all of its randomness.
            episodic: Whether it has episodes. If not, it must never terminate or truncate.
            reward: The name of the reward to pay, one of `rewards`.
        """

    @abstractmethod
    def trials(self, seeds: np.ndarray, shaping: Mapping[str, Any], steps: int) -> Trials:
        """Make a batch of levels for validation or a probe.

        Args:
            seeds: A uint64 seed for each level. Equal seeds must give equal levels.
            shaping: Values for some knobs. The rest take their validation values (static and
                unshaped), whatever they are in training.
            steps: The step limit on each level.
        """

    def check_condition(self, episodic: bool) -> None:
        """Raise `InputError` if the task needs episodes and training has none.

        Args:
            episodic: Whether training has episodes.
        """
        if not (episodic or self.endless):
            raise InputError(
                "the task needs episodes, and cannot be one endless life: leave out --one-life (in "
                "Python, episodic=False)"
            )

    @property
    def usually_episodic(self) -> bool:
        """Whether a run trains in episodes, where the user does not say."""
        return self.defaults.episodic or not self.endless

    def validation_with(self, changes: Mapping[str, Any]) -> Validation:
        """The task's `validation` with some fields changed.

        Args:
            changes: The new values, by the names of the fields.
        """
        validation = replace(self.validation, **changes)
        if validation.tasks * validation.steps > MAX_VALIDATION_STEPS:
            raise InputError(f"validation tasks × steps is limited to {MAX_VALIDATION_STEPS:,}")
        return validation

    def statistics(self) -> dict[str, np.ndarray]:
        """What the task has learned in training about its observations, to store with weights."""
        return {}

    def take_statistics(self, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Load any `statistics` among stored weights, and return the student's own.

        Args:
            weights: All the arrays that a run stored.
        """
        return dict(weights)

    @property
    def has_layouts(self) -> bool:
        """Whether levels have layouts, which they do if the class defines `draw_layout`."""
        return type(self).draw_layout is not Task.draw_layout

    @property
    def scores_success(self) -> bool:
        """Whether a suite of levels is scored by the share solved, or else by the mean return."""
        return self.score_label == Task.score_label

    @property
    def agent_spaces(self) -> Mapping[Any, tuple[Space, Space]] | None:
        """Each agent's observation space and action space, if its worlds hold several agents."""
        return None

    def for_training(
        self,
        worlds: int,
        make_policy: Callable[[], Policy],
        validation: Validation,
        per_agent: bool,
    ) -> tuple[Sequence["Task"], dict[int, Any]]:
        """The task of each training world, and by world the agent that the student always plays.

        Only a task whose worlds hold several agents needs to override this.

        Args:
            worlds: The number of worlds.
            make_policy: Gives the student's policy as it is at the time of the call.
            validation: The run's evaluation protocol.
            per_agent: Whether the student has a learner for each agent.
        """
        return [self] * worlds, {}

    def suites(self) -> Mapping[str, Suite]:
        """The task's own suites besides validation, by name."""
        return {}

    def read_levels(self, file: InputFile) -> Sequence[Level]:
        """Read levels from a file, for a task that has a file format of its own.

        Args:
            file: The file, as given to `--suite`.
        """
        raise InputError(f"this task reads no levels from {file}: list them in a .json file")

    def level_features(self, level: Level) -> Mapping[str, float]:
        """Named numbers that describe a level, for the report; NaN where one does not apply.

        Args:
            level: A training level.
        """
        return {}

    def layout_of(self, level: Level) -> Any:
        """A level's own layout, or else the one that `draw_layout` makes for it.

        Args:
            level: Any level of this task.
        """
        if level.layout is not None or level.seed is None:
            return level.layout
        return self.draw_layout(level.seed, with_defaults(level.shaping, self.knobs))

    def forms_of(self, layout: Any) -> Sequence[Any]:
        """What a suite's layout stands for, and then any broader forms that also cover it.

        Args:
            layout: A level's layout.
        """
        return [layout]

    def draw_layout(self, seed: int, shaping: Mapping[str, Any]) -> Any:
        """Generate the layout of a new level; None if the task has no layouts.

        Args:
            seed: The level's seed.
            shaping: A value for every knob.
        """
        return None

    def check_layout(self, layout: Any) -> None:
        """Raise `InputError` unless the task can play a layout.

        Args:
            layout: A level's layout, which is not None.
        """
        raise InputError("this task has no layouts: its levels are a seed and a shaping")

    def edit(self, level: Level, rng: np.random.Generator) -> Level:
        """Return a level with one small mutation. By default one knob moves by one increment.

        Args:
            level: The level to mutate.
            rng: The source of randomness.
        """
        values = with_defaults(level.shaping, self.knobs)
        moves = [
            {knob.name: moved}
            for knob in chosen_knobs(self.knobs, ())
            for moved in _neighbours(knob, values[knob.name])
            if moved != values[knob.name]
        ]
        move = moves[rng.integers(len(moves))] if moves else {}
        return replace(level, shaping={**level.shaping, **move})

    def level_trials(self, levels: Sequence[Level], reward: str) -> Trials:
        """Make a batch of given levels, which play exactly as they would in training.

        Args:
            levels: The levels, one for each row.
            reward: The name of the reward to pay, one of `rewards`.
        """
        return WorldTrials([start_level(self, level, reward) for level in levels])


def _neighbours(knob: Knob, value: Any) -> Sequence[Any]:
    if knob.unordered:
        return knob.choices
    return [knob.nearest(knob.number(value) + sign * knob.stride) for sign in (-1, 1)]


def check_level(task: Task, level: object) -> Level:
    """`level`, or an error that says why `task` cannot play it."""
    if not isinstance(level, Level):
        raise InputError(f"{level!r} is not an ecorl_ma.Level")
    if level.seed is None:
        raise InputError("this level has no seed: only levels from next_level can be played again")
    check_shaping(level.shaping, task.knobs)
    if level.layout is not None:
        task.check_layout(level.layout)
    return level


def start_level(
    task: Task, level: Level, reward: str, world: World | None = None
) -> tuple[World, Any]:
    """A world at the start of `level`, and its observation. `world` is used again if it can be."""
    assert level.seed is not None
    if world is None or not hasattr(world, "reset_to"):
        world = task.world(level.seed, episodic=True, reward=reward)
    world.shape(with_defaults(level.shaping, task.knobs))
    return world, world.reset_to(level) if hasattr(world, "reset_to") else world.reset()
