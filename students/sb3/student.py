"""Any SB3 model as a student."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import Env
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from ecorl_ma import Context, InputError, PluginError, Policy
from ecorl_ma.adapters.flat import FlatPolicy
from ecorl_ma.plugins import OwnGenerators, PolicyMaker
from students.networks.encoding import SCALES_PICTURES
from students.networks.weights import check_weights
from students.sb3.exporting import SB3Module, own_files
from students.sb3.packing import PackedModel
from students.sb3.stand_in import StandIn
from students.sb3.stepping import advance, has_schedule, rollout_of

ASSUMED_BUDGET = 300_000
"""What the schedules run over where the length of the life is not known."""
_LARGEST_WEIGHT = 1e9  # weights that are still finite can already make the outputs overflow


class SB3Student:
    """An SB3 model that trains exactly as in one long `learn` call, whatever the lessons."""

    def __init__(
        self,
        context: Context,
        build: Callable[[VecEnv], BaseAlgorithm],
        reward_scale: float,
        flat: bool,
    ) -> None:
        self._context = context
        self._stand_ins = [StandIn(context, reward_scale, flat) for _ in range(context.worlds)]
        self._space, self._reward_scale = context.observation_space, reward_scale
        self._generators = OwnGenerators(context.seed)
        with self._generators:
            # A VecEnv, or SB3 adds a Monitor, which grows without bound in an endless life.
            env = DummyVecEnv([lambda stand_in=stand_in: stand_in for stand_in in self._stand_ins])  # type: ignore[misc]
            self.model = model = build(env)
            rollout_of(model)  # refuses what cannot be advanced by exact steps
            if model.seed != context.seed:
                model.set_random_seed(context.seed)
        if model.env is None or model.env.unwrapped is not env:
            raise InputError("the model must be built on the one env that its factory is given")
        if getattr(getattr(model, "replay_buffer", None), "copy_info_dict", False):
            raise InputError(
                "HerReplayBuffer cannot have copy_info_dict: the env's info is not kept"
            )
        model.set_logger(Logger(None, []))  # else each learn() leaves a temporary folder
        self._make_policy = PolicyMaker(model, self._space, reward_scale)

    def check(self, context: Context) -> None:
        """Refuse a model that would never be updated."""
        (name, rollout), worlds = rollout_of(self.model), context.worlds
        if rollout * worlds > (steps := context.planned_steps or math.inf):
            each = f" in each of {worlds} worlds" * (worlds > 1)
            raise InputError(
                f"{name}={rollout}{each} is more than the run's {steps} steps, so it would never "
                "learn: lower it, or train for longer"
            )

    def learn(self, env: Env, steps: int) -> None:
        for stand_in, world in zip(self._stand_ins, getattr(env, "worlds", [env]), strict=True):
            if stand_in.env is not world:
                stand_in.env = world
                self.model._last_obs = None  # makes SB3 reset it
        # Reading the budget marks a continued run as paced by it, so only a schedule reads it.
        budget = self._context.budget if has_schedule(self.model) else None
        with self._generators:
            try:
                advance(self.model, steps, budget or ASSUMED_BUDGET)
            except (ValueError, RuntimeError):  # how torch's distributions meet a NaN
                self._check_divergence()
                raise
        self._check_divergence()

    def policy(self) -> Policy:
        return self._make_policy()

    def torch_policy(self) -> SB3Module:
        return SB3Module(self.model, self._space if isinstance(self.policy(), FlatPolicy) else None)

    def own_files(self) -> dict[str, bytes]:
        return own_files(self.model)

    def weights(self) -> dict[str, np.ndarray]:
        """A copy of `model.policy`'s tensors, under SB3's names, with `VecNormalize`'s."""
        tensors = self.model.policy.state_dict()
        weights = {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}
        return weights | {name: np.array(getattr(*at)) for name, at in self._statistics().items()}

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        own = self.weights()
        unmarked = {name: np.zeros(1) for name in own if name.endswith(SCALES_PICTURES)}
        arrays = check_weights({**unmarked, **weights}, own)
        for name, (running, field) in self._statistics().items():
            setattr(running, field, np.array(weights[name], float)[()])
            del arrays[name]
        self.model.policy.load_state_dict({k: torch.from_numpy(v) for k, v in arrays.items()})
        model: Any = self.model
        if hasattr(model, "exploration_schedule"):  # the weights are trained: ε need not fall again
            model.exploration_schedule = ConstantSchedule(model.exploration_final_eps)
            self.revision = 2  # only of runs that start from weights

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"model": PackedModel(self.model)}
        del state["_make_policy"]  # it holds the wrappers, which SB3 cannot pickle whole
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_policy = PolicyMaker(self.model, self._space, self._reward_scale)

    def _statistics(self) -> dict[str, tuple[object, str]]:
        """By its name among the weights, the object and the attribute of each running statistic."""
        if not (normalizer := self.model.get_vec_normalize_env()):
            return {}
        seen = vars(normalizer).get("obs_rms", {})
        parts = (
            {f"obs.{key}": part for key, part in seen.items()}
            if isinstance(seen, dict)
            else {"obs": seen}
        )
        return {
            f"vec_normalize.{name}.{field}": (running, field)
            for name, running in (parts | {"returns": normalizer.ret_rms}).items()
            for field in ("mean", "var", "count")
        }

    def _check_divergence(self) -> None:
        for name, tensor in self.model.policy.named_parameters():
            if not (tensor.abs() < _LARGEST_WEIGHT).all():
                raise PluginError(
                    f"the weights {name} have diverged: lower learning_rate or reward_scale"
                )
