"""Declaring an env as a task: checking the user's arguments, and filling in those left out."""

import copy
import dataclasses
import functools
import importlib
import inspect
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from numbers import Real
from typing import Any, Literal

import gymnasium

from ecorl_ma.core.defaults import Defaults, checked_defaults
from ecorl_ma.core.knobs import Knob, with_defaults
from ecorl_ma.core.masks import sample_allowed
from ecorl_ma.core.task import Task, Validation, validation_fields
from ecorl_ma.support.errors import InputError, TaskError, describe, unknown, warn_once
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.support.options import Count, Positive, check_value
from ecorl_ma.worlds.gym.attributes import Attribute, time_limit
from ecorl_ma.worlds.gym.observations import ARRAYS, Observations
from ecorl_ma.worlds.gym.rules import Apply, Rules, Success
from ecorl_ma.worlds.gym.statistics import Statistics

VALIDATION_TASKS = 20  # each is an env of its own, stepped in Python
SUCCESS_KEYS = ("is_success", "success")
_MOST_TRIAL_STEPS = 10_000
_STEP_RESULT = ("observation", "reward", "terminated", "truncated", "info")


class EnvTask(Task):
    """What `GymTask` and `ParallelTask` have in common. They document the arguments."""

    exploration = 0.1
    name: str
    _env_class: type
    _return_label: str
    _samples: bool

    def __init__(
        self,
        env: str | Callable[..., Any],
        knobs: Sequence[Knob],
        apply: Apply | None,
        success: Success | None,
        score: Literal["success", "return"],
        horizon: int | None,
        reward_size: float,
        validation: Validation | Mapping[str, Any] | None,
        arguments: Mapping[str, Any] | None,
        defaults: Defaults | Mapping[str, Any] | None,
    ) -> None:
        self.defaults = checked_defaults(defaults)
        if apply is not None:
            _check_function("apply", apply, ("env", "shaping"))
        _check_success(success)
        self.knobs = _completed(knobs, apply is None, self.endless)
        self.reward_size = check_value("reward_size", reward_size, Positive)
        if check_value("score", score, Literal["success", "return"]) == "return":
            self.score_label = self._return_label
        horizon = check_value("horizon", horizon, Count | None)
        asked = validation_fields(validation)

        make = maker(env, arguments)
        usual = {knob.argument: knob.default for knob in self.knobs.values() if knob.argument}
        with OwnGenerators(0), closing(self._sample(functools.partial(make, **usual))) as sample:
            self._describe(sample)
            self._rules = Rules(
                self.name, make, self.knobs, apply, Statistics(sample), endless=self.endless
            )
            self._settle_horizon(sample, horizon)
            success = self._settled_success(success, sample)
        self._rules = dataclasses.replace(self._rules, success=success)
        self.validation = Validation(VALIDATION_TASKS, self._rules.horizon, 0.0, self._samples)
        self.validation = self.validation_with(asked)
        self.fewest_validation_tasks = asked.get("tasks", 1)
        for note in self.notes:
            warn_once(note)

    @abstractmethod
    def _describe(self, env: Any) -> None:
        """Set the task's `name` and its spaces from a copy of the env."""

    def _observations_of(self, space: gymnasium.Space) -> Observations:
        observations = Observations(space)
        for part in observations.left_out:
            note = f"{self.name}'s {part} is text, so students do not see it."
            self.notes = tuple(dict.fromkeys([*self.notes, note]))
        return observations

    def _sample(self, make: Callable[[], Any]) -> Any:
        try:
            env, twin = make(), make()
        except gymnasium.error.NameNotFound as error:
            raise InputError(
                f"cannot make the env: {describe(error)} If a package registers it, put that "
                'first, as in "minigrid:MiniGrid-DoorKey-8x8-v0"'
            ) from error
        except Exception as error:
            raise InputError(f"cannot make the env: {describe(error)}") from error
        if not isinstance(env, kind := self._env_class):
            name = f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
            raise InputError(f"the env's function returned {type(env).__name__}, not a {name}")
        made: Any = env
        if made.unwrapped is twin.unwrapped:
            raise InputError("the env's function must make a new env at every call")
        with closing(twin):
            _check_paths(self.knobs, env, twin)
        return env

    def _settle_horizon(self, env: Any, given: int | None) -> None:
        """By default the longest time limit that the env has under any knob."""
        own = time_limit(env)
        moved = dict(self._moved_limits(env)) if own else {}
        horizon = given or max([own or 0, *map(max, moved.values())])
        if not horizon:
            raise InputError(f"{self.name} declares no time limit, so give a horizon")
        for name, limits in moved.items():
            knob = self.knobs[name]
            if limits == [knob.low, knob.high] and knob.high > horizon:
                raise InputError(
                    f"the knob {name} raises the time limit to {knob.high:g}, beyond "
                    f"horizon={horizon}: raise the horizon, or leave it out"
                )
        self.horizon = horizon
        kept = math.inf if moved else 0 if given else horizon
        self._rules = dataclasses.replace(self._rules, horizon=horizon, keeps_limit_up_to=kept)

    def _moved_limits(self, env: Any) -> Iterator[tuple[str, list[int]]]:
        """Each knob that moves the time limit, with the limit at each of its `extremes`."""
        rules = self._rules

        def limit_under(shaping: dict[str, Any]) -> int:
            arguments = rules.arguments(shaping)
            with closing(rules.new_env(arguments)) if arguments else nullcontext(env) as shaped:
                rules.set_knobs(shaped, shaping)
                return time_limit(shaped) or 0

        for name, knob in self.knobs.items():
            with suppress(TaskError):  # the check before training reports a failing knob
                shapings = [with_defaults({name: value}, self.knobs) for value in knob.extremes()]
                if len(set(limits := list(map(limit_under, shapings)))) > 1:
                    yield name, limits

    def _settled_success(self, given: Success | None, env: Any) -> Success:
        if not (given is None or isinstance(given, str)):
            return given
        seen: dict[str, None] = {}
        for info in self._trial_infos():
            for key in SUCCESS_KEYS if given is None else [given]:
                if key in info:
                    return key
            seen |= dict.fromkeys(map(str, info))
        if given is not None:
            raise InputError(
                f"success: {unknown(f'key of the info of {self.name}', given, seen)}. "
                "For a key that comes only with a success, give a function"
            )
        if (threshold := getattr(getattr(env, "spec", None), "reward_threshold", None)) is None:
            raise InputError(
                f"{self.name} has no is_success or success in its info, and no reward threshold, "
                "so say what success is: a key of the info, a return to exceed, or a function"
            )
        if self._rules.horizon < (own := env.spec.max_episode_steps or 0):
            raise InputError(
                f"{self.name}'s reward threshold is for episodes of {own} steps, so with "
                f"horizon={self._rules.horizon} say what success is, such as a return to exceed"
            )
        return math.nextafter(threshold, -math.inf)  # to reach a threshold is enough

    def _trial_infos(self) -> Iterator[Mapping[str, Any]]:
        """Those of one random episode, since some envs tell of success only at its end."""
        actions, trial = copy.deepcopy(self.action_space), copy.copy(self)
        actions.seed(0)
        trial._rules = dataclasses.replace(self._rules, statistics=Statistics())
        try:
            world = trial.world(0, episodic=True, reward=self.rewards[0])
            world.reset()
            for _ in range(_MOST_TRIAL_STEPS):
                *_, terminated, truncated = world.step(sample_allowed(actions, world.action_mask()))
                yield world.own_info()
                if terminated or truncated:
                    return
        except TaskError as error:
            raise InputError(f"a trial episode failed {error}") from error


def maker(env: Any, arguments: Mapping[str, Any] | None = None) -> Callable[..., Any]:
    """The function that makes the env, from an id, `module:id`, `module:function` or itself."""
    keywords = check_value("arguments", {} if arguments is None else arguments, dict[str, Any])
    if isinstance(env, str):
        module, _, name = env.rpartition(":")
        try:
            named = getattr(importlib.import_module(module), name, None) if module else None
        except Exception as error:
            raise InputError(f"cannot make the env: {describe(error)}") from error
        env = named if callable(named) else functools.partial(gymnasium.make, env)
    if not callable(env):
        raise InputError(
            "a task needs many copies of the env: pass its id, or a function that makes a new one"
        )
    return functools.partial(_make, env, keywords)


def _make(env: Callable[..., Any], keywords: dict[str, Any], /, **from_knobs: Any) -> Any:
    """Each copy of the env gets its own `keywords`, since a knob may set a part of one."""
    return env(**copy.deepcopy(keywords) | from_knobs)


def checked_action_space(space: gymnasium.Space, owner: str) -> gymnasium.Space:
    if not isinstance(space, ARRAYS):
        raise InputError(f"the action space of {owner} must be one array, not {space}")
    return space


def _check_function(name: str, function: Any, arguments: Sequence[str]) -> None:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise InputError(f"{name} must be a function of ({', '.join(arguments)})") from None


def _check_success(success: Any) -> None:
    is_return = isinstance(success, Real) and type(success) is not bool and math.isfinite(success)
    if callable(success):
        _check_function("success", success, _STEP_RESULT)
    elif not (is_return or isinstance(success, str | None)):
        raise InputError(
            f"success must be a function, a key of the info or a return to exceed, not {success!r}"
        )


def _completed(knobs: Any, set_their_names: bool, endless: bool) -> dict[str, Knob]:
    """The knobs by name, each with what it sets and, if its default is at one end, its easy end."""
    listed = isinstance(knobs, Sequence) and all(isinstance(knob, Knob) for knob in knobs)
    if not (listed and knobs):
        raise InputError("knobs must be a list of at least one ecorl_ma.Knob")
    named = {}
    for knob in knobs:
        if knob.name in named:
            raise InputError("two knobs have the same name")
        if knob.argument and endless:
            raise InputError(
                f"knob {knob.name} is an argument of the env's constructor, so it cannot change "
                "in an endless life: give it sets instead"
            )
        if set_their_names and not (knob.sets or knob.argument):
            knob = dataclasses.replace(knob, sets=knob.name)
        if not (knob.easy or knob.choices) and knob.low < knob.high:
            easy: Any = {knob.low: "high", knob.high: "low"}.get(knob.default)
            knob = dataclasses.replace(knob, easy=easy)
        named[knob.name] = knob
    return named


def _check_paths(knobs: Mapping[str, Knob], env: Any, twin: Any) -> None:
    setters: dict[str, str] = {}
    for name, knob in knobs.items():
        for target in [*knob.sets, *([f"the argument {knob.argument}"] if knob.argument else [])]:
            if setters.setdefault(target, name) != name:
                raise InputError(f"the knobs {setters[target]} and {name} both set {target}")
        for path in knob.sets:
            try:
                if (attribute := Attribute(env, path)).owner is Attribute(twin, path).owner:
                    raise InputError(
                        "all copies of the env share it, so validation would change it in "
                        "training: give each its own, as arguments does"
                    )
                attribute.set(knob.default)
            except (InputError, AttributeError, TypeError, ValueError) as error:
                cause = describe(error)
                if path in inspect.signature(type(env.unwrapped)).parameters:
                    cause = f'it is a keyword of the constructor, so write argument = "{path}"'
                raise InputError(f"knob {name} cannot set {path}: {cause}") from error
