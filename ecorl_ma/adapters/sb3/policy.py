"""An SB3 model as a `Policy`."""

import copy
import inspect
from typing import Any

import cloudpickle
import numpy as np
import torch
from gymnasium import Space, spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecNormalize

from ecorl_ma.adapters.flat import FlatPolicy
from ecorl_ma.adapters.sb3.wrappers import Blueprint, WrappedPolicy, blueprint, changing_wrappers
from ecorl_ma.core.levels import MissingValues
from ecorl_ma.core.student import Policy
from ecorl_ma.support.errors import InputError


class GreedyPolicy:
    """Passes the masks on to a maskable network, and carries a recurrent one's memory."""

    def __init__(
        self,
        network: BasePolicy,
        normalizer: VecNormalize | None,
        reward_scale: float,
        discount: float | None,
        deterministic: bool = True,
    ) -> None:
        self.discount = discount
        self._network, self._normalizer, self._reward_scale = network, normalizer, reward_scale
        self._maskable = "action_masks" in inspect.signature(network.predict).parameters
        self._memory: Any = None
        self._deterministic = deterministic

    def act(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        if self._normalizer:
            observations = self._normalizer.normalize_obs(observations)
        masking = (
            {"action_masks": masks.astype(bool)} if self._maskable and masks is not None else {}
        )
        memory = None if starts.all() else self._memory
        actions, self._memory = self._network.predict(
            observations, memory, starts, deterministic=self._deterministic, **masking
        )
        return actions

    def values(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> Any:
        if self._normalizer:
            observations = self._normalizer.normalize_obs(observations)
        self._network.set_training_mode(False)
        with torch.no_grad():
            seen, _ = self._network.obs_to_tensor(observations)
            return (
                _state_values(self._network, seen, starts).cpu().numpy().ravel()
                / self._reward_scale
            )


class ActorPolicy(GreedyPolicy):
    """That of an actor with discrete actions, whose likeliest action may walk in a circle."""

    def sampling(self, rng: np.random.Generator) -> Policy:
        """It draws from torch's global generator, which validation and probes seed."""
        parts = self._network, self._normalizer, self._reward_scale, self.discount
        return ActorPolicy(*parts, deterministic=False)


def _state_values(network: Any, seen: Any, starts: np.ndarray) -> torch.Tensor:
    """The critic's value, or the Q-value of the greedy action, for each family of algorithms."""
    if hasattr(network, "lstm_actor"):  # with one hidden state, the rows are one sequence
        memory = torch.zeros(network.lstm_hidden_state_shape, device=network.device)
        resets = torch.as_tensor(starts, dtype=torch.float32, device=network.device)
        return network.predict_values(seen, (memory, memory), resets)
    if hasattr(network, "predict_values"):
        return network.predict_values(seen)
    if hasattr(network, "q_net"):
        return network.q_net(seen).amax(dim=1)
    if hasattr(network, "quantile_net"):
        return network.quantile_net(seen).mean(dim=1).amax(dim=1)
    if not hasattr(network, "critic"):
        raise MissingValues(f"it needs value estimates, and {type(network).__name__} has no critic")
    critics = network.critic(seen, network._predict(seen, deterministic=True))
    if isinstance(critics, torch.Tensor):  # TQC's quantiles
        return critics.mean(dim=(1, 2))
    return torch.cat(critics, dim=1).amin(dim=1)


class PolicyMaker:
    """A callable that returns a greedy `Policy` from a snapshot of an SB3 model's weights.

    Args:
        model: The model to take snapshots of.
        space: The task's observation space. The model observes that, or its flat form.
        reward_scale: What the task's rewards are multiplied by before the model gets them.
    """

    def __init__(self, model: BaseAlgorithm, space: Space, reward_scale: float = 1.0) -> None:
        check_actions_count_from_0(model.action_space)
        self._reward_scale, self._discount = reward_scale, getattr(model, "gamma", None)
        self._network = model.policy
        self._normalizer = model.get_vec_normalize_env()
        self._space = space
        self._wrappers = changing_wrappers(model.env)
        seen = model.observation_space
        if self._wrappers:
            base = self._wrappers[0].venv
            self._base = base.num_envs, base.observation_space, base.action_space
            seen = base.observation_space
        self._flat = not _same_layout(seen, space)
        if self._flat and not _same_layout(seen, spaces.flatten_space(space)):
            raise InputError(
                f"the model observes {seen}, which is neither the task's "
                f"{space} nor its flat form, so it cannot be evaluated or probed"
            )

    def __call__(self) -> Policy:
        scale, normalizer = self._reward_scale, self._normalizer
        if normalizer and normalizer.norm_reward:
            scale /= float(np.sqrt(normalizer.ret_rms.var + normalizer.epsilon))
        blueprints = self._blueprints()
        frozen = None if blueprints else copy.deepcopy(normalizer)
        network = self._snapshot()
        draws = hasattr(network, "action_dist") and not isinstance(network.action_space, spaces.Box)
        policy: Policy = (ActorPolicy if draws else GreedyPolicy)(
            network, frozen, scale, self._discount
        )
        if blueprints:
            policy = WrappedPolicy(policy, blueprints, self._base)
        return FlatPolicy(policy, self._space) if self._flat else policy

    def _blueprints(self) -> list[Blueprint]:
        return list(map(blueprint, self._wrappers))

    def _snapshot(self) -> BasePolicy:
        # Not deepcopy, which refuses the last action distribution that the network holds on to.
        return cloudpickle.loads(self._pickled())

    def _pickled(self) -> bytes:
        network = copy.copy(self._network)
        vars(network).pop("optimizer", None)
        return cloudpickle.dumps(network)


class SharedPolicyMaker(PolicyMaker):
    """A `PolicyMaker` for another process, which sees weight updates through shared memory."""

    def __init__(self, model: BaseAlgorithm, space: Space, reward_scale: float = 1.0) -> None:
        super().__init__(model, space, reward_scale)
        if self._normalizer or model.device.type != "cpu":
            raise InputError(
                "envs in other processes can only follow a model on the CPU without VecNormalize: "
                "use ecorl_ma.sb3_vec_env, or DummyVecEnv"
            )
        self._weights = model.policy.share_memory().state_dict()
        self._network_pickle = self._pickled()
        self._wrappers_at_first = copy.deepcopy(super()._blueprints())
        del self._network, self._wrappers

    def _blueprints(self) -> list[Blueprint]:
        return self._wrappers_at_first

    def _snapshot(self) -> BasePolicy:
        network = cloudpickle.loads(self._network_pickle)
        network.load_state_dict(self._weights)
        return network


def check_actions_count_from_0(space: Space) -> None:
    """SB3 ignores a space's `start`, and would give the env actions that are outside it."""
    if np.any(getattr(space, "start", 0)):
        raise InputError(f"SB3 needs actions that count from 0, not {space}")


def _same_layout(seen: Space, shown: Space) -> bool:
    """Bounds may differ, and SB3 moves an image's channels to the front."""
    if isinstance(seen, spaces.Dict) and isinstance(shown, spaces.Dict):
        return seen.keys() == shown.keys() and all(_same_layout(seen[k], shown[k]) for k in seen)
    if isinstance(seen, spaces.Box) and isinstance(shown, spaces.Box):
        return sorted(seen.shape) == sorted(shown.shape)
    return seen == shown
