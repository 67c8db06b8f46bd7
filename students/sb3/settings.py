"""From a user's options to an algorithm's arguments, with each option checked by name and value."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal

import numpy as np
import torch
from gymnasium import spaces
from pydantic import Field
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from ecorl_ma import Context, InputError
from ecorl_ma.options import Count, Positive, Share
from ecorl_ma.support.errors import describe, unknown
from ecorl_ma.support.options import check_value
from students.sb3.defaults import general, name_of, sparse
from students.settings import tasks_options

_Schedule = Callable[[float], float]
_ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}
_OURS: dict[str, Any] = {
    "preset": Literal["sb3", "sparse"],
    "reward_scale": Positive,
    "net_arch": list[Count] | dict[str, list[Count]],
    "activation": Literal["relu", "tanh"],
    "noise": Annotated[float, Field(ge=0)],
    "hindsight": bool,
}
_NEEDS = {"noise": "action_noise", "hindsight": "replay_buffer_class"}
"""The argument that an algorithm must have for one of our options to apply."""
# SB3 declares no ranges, and takes a negative learning rate or an empty batch until it trains.
_RANGES: dict[str, Any] = {
    "policy": str | type,
    "device": str,
    "policy_kwargs": dict[str, Any],
    "learning_rate": Positive | _Schedule,
    "clip_range": Positive | _Schedule,
    "clip_range_vf": Positive | _Schedule | None,
    "target_kl": Positive | None,
    "gradient_steps": Annotated[int, Field(ge=-1)],
    "learning_starts": Annotated[int, Field(ge=0)],
    "train_freq": Count | tuple[Count, str],
    **dict.fromkeys(("max_grad_norm", "rms_prop_eps"), Positive),
    **dict.fromkeys(("ent_coef", "vf_coef"), Annotated[float, Field(ge=0)]),
    **dict.fromkeys(("gamma", "gae_lambda", "tau"), Share),
    **dict.fromkeys(("exploration_initial_eps", "exploration_final_eps"), Share),
    "exploration_fraction": Positive,
    **dict.fromkeys(("n_steps", "n_epochs", "batch_size"), Count),
    **dict.fromkeys(("buffer_size", "target_update_interval"), Count),
}
_LARGE_REPLAY = 10**9  # numbers; a smaller one costs little until it is filled
_OF_THE_RUN = ("env", "seed", "verbose", "tensorboard_log", "stats_window_size")


def resolve(algorithm: type, context: Context, options: Mapping[str, Any]) -> dict[str, Any]:
    """Each setting from the options, else from the task or the preset. The rest are SB3's own."""
    types, name = _option_types(algorithm), name_of(algorithm)
    given = _checked(options, types)
    tasks = tasks_options(context, name, lambda options: _checked(options, types))
    if "preset" not in given:
        given = tasks | given
    defaults = general(name, context)
    if given.pop("preset", "sb3") == "sparse":
        defaults |= sparse(name, context, given)
    defaults = {key: value for key, value in defaults.items() if key in types}
    settings = defaults | given
    if settings.get("hindsight"):
        goals = {"observation", "achieved_goal", "desired_goal"}
        if not goals <= set(getattr(context.observation_space, "spaces", ())):
            raise InputError(f"hindsight needs a goal env, whose observation has {sorted(goals)}")
        settings["policy"] = given.get("policy", "MultiInputPolicy")
    if "policy_kwargs" in defaults:
        settings["policy_kwargs"] = defaults["policy_kwargs"] | settings["policy_kwargs"]
    _check_policy(algorithm, settings)
    return settings


def _checked(options: Mapping[str, Any], types: Mapping[str, Any]) -> dict[str, Any]:
    for name in options:
        if name in _OF_THE_RUN:
            raise InputError(f"{name} is not an option of a student: the run decides it")
        if name not in types:
            raise unknown("option", name, types)
    return {name: check_value(name, value, types[name]) for name, value in options.items()}


def fitted_to_run(algorithm: type, settings: Mapping[str, Any], context: Context) -> dict[str, Any]:
    """The changes that keep a rollout, and a large replay buffer, within the steps of the run."""
    steps, worlds = context.planned_steps or math.inf, context.worlds
    used = {p.name: p.default for p in reversed([*_parameters(algorithm)])} | dict(settings)
    changes = {}
    rollout = "n_steps" if issubclass(algorithm, OnPolicyAlgorithm) else "train_freq"
    if isinstance(used.get(rollout), int) and used[rollout] * worlds > steps:
        changes[rollout] = max(2, (context.budget or 0) // worlds)
        if rollout == "n_steps" and "batch_size" in used:
            changes["batch_size"] = min(used["batch_size"], changes[rollout] * worlds)
    size = used.get("buffer_size", 0)
    if size > steps and size * spaces.flatdim(context.observation_space) > _LARGE_REPLAY:
        changes["buffer_size"] = (context.budget or 0) + worlds
    return changes


def _check_policy(algorithm: type, settings: Mapping[str, Any]) -> None:
    policy: Any = settings.get("policy")
    if isinstance(policy, str):
        aliases = getattr(algorithm, "policy_aliases", {})
        if policy not in aliases:
            raise unknown("policy", policy, aliases)
        policy = aliases[policy]
    if policy:
        known = [parameter.name for parameter in _parameters(policy)]
        for name in settings.get("policy_kwargs", {}):
            if name not in known:
                raise unknown("key of policy_kwargs", name, known)


def build(algorithm: type, settings: Mapping[str, Any], seed: int, env: VecEnv) -> BaseAlgorithm:
    arguments = {name: value for name, value in settings.items() if name not in _OURS}
    network = {}
    if "net_arch" in settings:
        network["net_arch"] = settings["net_arch"]
    if "activation" in settings:
        network["activation_fn"] = _ACTIVATIONS[settings["activation"]]
    arguments["policy_kwargs"] = network | settings.get("policy_kwargs", {})
    if settings.get("hindsight"):
        arguments["replay_buffer_class"] = HerReplayBuffer
    if deviation := settings.get("noise"):
        zeros = np.zeros(env.action_space.shape or ())
        arguments.setdefault("action_noise", NormalActionNoise(zeros, zeros + deviation))
    try:
        model = algorithm(env=env, seed=seed, **arguments)
    except (AssertionError, MemoryError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{algorithm.__name__} cannot be built: {describe(error)}") from error
    if settings["device"].partition(":")[0] not in ("auto", model.device.type):
        raise InputError(f"device={settings['device']} is not available")  # SB3 would use the CPU
    return model


def _option_types(algorithm: type) -> dict[str, Any]:
    types = dict(_OURS)
    for parameter in _parameters(algorithm):
        name, annotation = parameter.name, parameter.annotation
        if name not in _OF_THE_RUN and not name.startswith("_"):
            plain = annotation if annotation in (bool, int, float) else Any
            types.setdefault(name, _RANGES.get(name, plain))
            if name == "ent_coef" and parameter.default == "auto":
                types[name] |= Annotated[str, Field(pattern=r"^auto(_[\d.e-]+)?$")]
    return {name: kind for name, kind in types.items() if _NEEDS.get(name, name) in types}


def _parameters(kind: type) -> Iterator[inspect.Parameter]:
    """The constructor's named parameters, and its parent's where it hands `**kwargs` on."""
    for ancestor in kind.__mro__:
        parameters = inspect.signature(ancestor).parameters.values()
        yield from (p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            return
