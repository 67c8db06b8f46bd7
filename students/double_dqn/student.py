"""The student: acts, stores and samples in one way, whichever back end does the arithmetic."""

import dataclasses
import functools
import math
import random
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import Env, spaces
from pydantic import Field

from ecorl_ma import Context, InputError, PluginError
from ecorl_ma.options import Count, Positive, Share, checked
from ecorl_ma.support.machine import memory_limit
from students.double_dqn.backend import Backend
from students.double_dqn.network import authors_first_weights, first_weights, layer_widths
from students.double_dqn.replay import NO_ACTION, NO_STEP, UNSCALED, Replay, Step
from students.double_dqn.settings import GENERAL, PRESETS, Settings
from students.networks.backend import Network, choose_backend
from students.networks.encoding import Encoder, Layout, checked_masks
from students.networks.normalization import ObservationNormalizer, RewardNormalizer
from students.networks.policy import GreedyPolicy
from students.networks.weights import Weights, Widths, check_weights, count_weights
from students.settings import chosen_options, would_waste

Layers = Annotated[list[Count], Field(min_length=1)]

_LAYERS = ("hidden", "inventory_hidden", "head_hidden")
_UPDATES_PER_CALL = 500  # compiled code does not see Ctrl-C
_STORED_AT_ONCE = 256  # storing frames one by one would cost more than the world's step


class DoubleDQN:
    """Double DQN with a compiled kernel; preset=paper has the paper's settings.

    Options left at None come from the task, or else are general defaults: see docs/students.md.

    Args:
        context: What the platform tells the student about the run.
        preset: In place of those, the learner of Co-Reyes et al., after their text or their code.
        backend: The compiled kernel or the PyTorch reference. "auto" is the kernel where it can be.
        device: Where the PyTorch back end runs.
        batch_size: The transitions in an update.
        updates_per_step: The updates for each step in the environment.
        collect_steps: The steps between two rounds of updates.
        learning_rate: Adam's learning rate.
        discount: The discount γ.
        n_steps: The most rewards in a target. It stops short of a random action.
        tau: How far the target network moves towards the online one at each update.
        max_grad_norm: The gradient is clipped to this norm.
        epsilon_steps: The steps over which the chance of a random action falls from 1.
        final_epsilon: That chance from then on.
        normalize_observations: Centre and scale observations by their running statistics.
        normalize_rewards: Scale rewards by their running statistics, inside the learner only.
        reward_scale: A fixed factor in place of those statistics.
        init_gain: Multiplies the first weights of the hidden layers.
        evaluate: The network that validation and probes play, and that is stored.
        replay_size: The transitions that the replay buffer holds at most.
        memory: The past steps that are added to the input.
        remember: What is kept of those steps.
        hidden: The widths of the layers on a grid's view, or on any other observation.
        inventory_hidden: The widths of the layers on a grid's inventory.
        head_hidden: The widths of the layers between those and the Q-values.
        network: `network(input_widths, actions)` gives a PyTorch module to use in their place.
    """

    @checked
    def __init__(
        self,
        context: Context,
        *,
        preset: Literal["default", "paper", "authors"] | None = None,
        backend: Literal["auto", "numba", "torch"] | None = None,
        device: str | None = None,
        batch_size: Count | None = None,
        updates_per_step: Positive | None = None,
        collect_steps: Count | None = None,
        learning_rate: Positive | None = None,
        discount: Share | None = None,
        n_steps: Count | None = None,
        tau: Annotated[float, Field(gt=0, le=1)] | None = None,
        max_grad_norm: Positive | None = None,
        epsilon_steps: Annotated[int, Field(ge=0)] | None = None,
        final_epsilon: Share | None = None,
        normalize_observations: bool | None = None,
        normalize_rewards: bool | None = None,
        reward_scale: Positive | None = None,
        init_gain: Positive | None = None,
        evaluate: Literal["online", "target"] | None = None,
        replay_size: Count | None = None,
        memory: Annotated[int, Field(ge=0, le=64)] | None = None,
        remember: Literal["observations", "actions", "both"] | None = None,
        hidden: Layers | None = None,
        inventory_hidden: Layers | None = None,
        head_hidden: list[Count] | None = None,
        network: Callable[[list[int], int], Any] | None = None,
    ):
        options = chosen_options(DoubleDQN, "double-dqn", context, locals(), GENERAL, PRESETS)
        actions = context.action_space
        if not isinstance(actions, spaces.Discrete):
            raise InputError(f"double-dqn needs a Discrete action space, not {actions}: use ppo")
        network = options.pop("network")
        if network and (hidden or inventory_hidden or head_hidden):
            raise InputError("network replaces the hidden layers: give one or the other")
        self._context, self._first_action = context, int(actions.start)
        self._layout = layout = Layout(
            context.observation_space, actions, options["memory"], options["remember"]
        )
        if network:  # it does its own scaling
            layout.scales_pictures = False
            options |= dict.fromkeys(_LAYERS)
            options["normalize_observations"] = bool(normalize_observations)
        layers = {name: options[name] for name in _LAYERS}
        widths = layer_widths(layout, **layers, authors=options["preset"] == "authors")
        scale = options["reward_scale"] or 1 / context.reward_size
        values = {field.name: options[field.name] for field in dataclasses.fields(Settings)}
        self._settings = settings = dataclasses.replace(Settings(**values), reward_scale=scale)
        expected = min(settings.replay_size, context.planned_steps or settings.replay_size)
        _check_memory(layout, widths, settings, expected)
        self.settings: dict[str, Any] = options | {
            "backend": choose_backend(options["backend"], options["device"], network),
            "reward_scale": None if options["normalize_rewards"] else scale,
            "layers": None if network else widths,
        }
        """Every option as it was resolved, fit for JSON."""

        seeds = np.random.SeedSequence(context.seed).generate_state(4).tolist()
        weight_seed, exploring_seed, sampling_seed, self._env_seed = seeds
        self._backend = self._build_backend(widths, network, weight_seed)
        self._exploring = random.Random(exploring_seed)  # far quicker than NumPy for single draws
        self._sampling = np.random.default_rng(sampling_seed)
        self._observations = ObservationNormalizer(layout, options["normalize_observations"])
        self._rewards = RewardNormalizer(1, settings.discount, options["normalize_rewards"])
        self._replay = Replay(settings.replay_size, layout.words, layout.actions, expected)
        self._unstored: list[tuple[Step, bytes, np.ndarray | None]] = []
        self._encoder = Encoder(layout, rows=1)
        self._greedy_actions: dict[bytes, int] = {}  # valid until the weights or statistics change
        self._env: Env | None = None
        self._in_episode = False
        self.steps = 0
        self.updates = 0

    def ranges(self, context: Context) -> dict[str, Any]:
        """What `ecorl tune` searches."""
        return {
            "learning_rate": (1e-4, 3e-3),
            "discount": [0.9, 0.95, 0.99],
            "final_epsilon": (0.02, 0.3),
        }

    def _build_backend(
        self, widths: Widths, network: Callable[[list[int], int], Any] | None, seed: int
    ) -> Backend:
        layout, authors = self._layout, self._settings.preset == "authors"
        backend: Backend
        if self.settings["backend"] == "numba":
            from students.double_dqn.fast import KernelBackend

            backend = KernelBackend(layout, widths, self._settings)
        else:
            from students.double_dqn.reference import TorchBackend
            from students.networks.modules import Towers

            build = functools.partial(Towers, widths, linear_towers=authors)
            if network:
                build = functools.partial(network, [g.width for g in layout.groups], layout.actions)
            backend = TorchBackend(layout, build, self._settings, self.settings["device"], seed)
        if network is None:
            draw = authors_first_weights if authors else first_weights
            arguments = widths, self._settings.init_gain, np.random.default_rng(seed)
            backend.online.load_weights(weights := draw(*arguments))
            backend.target.load_weights(draw(*arguments) if authors else weights)
        return backend

    @property
    def epsilon(self) -> float:
        """The chance that the next training action is a random one."""
        return self._settings.epsilon(self.steps)

    def learn(self, env: Env, steps: int) -> None:
        """Take `steps` steps, training after every `collect_steps` of the student's life."""
        settings, remembers = self._settings, self._layout.remembers
        for _ in range(steps):
            if env is not self._env or not self._in_episode:
                self._begin_episode(env)
            action, greedy = self._choose_action()
            observation, reward, terminated, truncated, info = env.step(self._first_action + action)
            if remembers:
                self._encoder.remember(self._first_action + action)
            discount = 0.0 if terminated else settings.discount
            reward = float(reward) * settings.reward_scale
            self._observe((action, reward, discount, greedy), observation, info)
            self._in_episode = not (terminated or truncated)
            self.steps += 1
            if self.steps % settings.collect_steps == 0:
                self._train()
        if would_waste(self._context, self.steps, self.steps % settings.collect_steps):
            self._train()

    def _begin_episode(self, env: Env) -> None:
        observation, info = env.reset(seed=None if env is self._env else self._env_seed)
        self._env, self._in_episode = env, True
        self._encoder.forget(0)
        self._observe(NO_STEP, observation, info)

    def _observe(self, step: Step, observation: Any, info: Mapping[str, Any]) -> None:
        if len(self._unstored) == _STORED_AT_ONCE:
            self._store()
        self._features = self._encoder.read(observation)
        mask = info.get("action_mask")
        self._mask = None if mask is None else checked_masks(mask, (self._layout.actions,))[None]
        self._unstored.append((step, self._features, self._mask))

    def _store(self) -> None:
        steps, features, masks = zip(*self._unstored, strict=True)
        frames = self._layout.frames(b"".join(features))
        self._replay.extend(steps, frames, masks)
        self._unstored.clear()
        if self._observations.enabled:
            self._observations.learn(frames)
            self._greedy_actions.clear()
        if self._rewards.enabled:
            table = np.array(steps)
            self._rewards.learn(table[:, [1]], table[:, [0]] == NO_ACTION)

    def _choose_action(self) -> tuple[int, bool]:
        """An action, and whether it is the network's rather than a random one."""
        mask = self._mask
        allowed = range(self._layout.actions) if mask is None else mask.nonzero()[1]
        if not len(allowed):
            raise PluginError(f"the task allows no action at step {self.steps}")
        if self._exploring.random() < self._settings.epsilon(self.steps):
            return int(allowed[int(self._exploring.random() * len(allowed))]), False
        situation = self._features if mask is None else self._features + mask.tobytes()
        action = self._greedy_actions.get(situation)
        if action is None:
            features = self._features
            if self._observations.enabled:
                features = self._observations.normalize(self._layout.frames(features)).tobytes()
            action = self._backend.online.best_one(features, mask)
            self._greedy_actions[situation] = action
        return action, True

    def _train(self) -> None:
        settings = self._settings
        self._store()
        self._greedy_actions.clear()
        scaling = UNSCALED._replace(reward=self._rewards.factor)
        if (normalizer := self._observations).enabled:
            scaling = scaling._replace(shift=normalizer.shift, scale=normalizer.scale)
        due = math.floor(round(self.steps * settings.updates_per_step, 6))
        while self.updates < due:
            count = min(due - self.updates, _UPDATES_PER_CALL)
            batches = self._replay.sample(self._sampling, count, settings.batch_size)
            self._backend.train(self._replay, batches, scaling)
            self.updates += count

    @property
    def _evaluated(self) -> Network:
        backend = self._backend
        return backend.target if self._settings.evaluate == "target" else backend.online

    def policy(self) -> GreedyPolicy:
        return GreedyPolicy(
            self._evaluated.snapshot(),
            self._layout,
            self._observations.snapshot(),
            reward_scale=self._settings.reward_scale * self._rewards.factor,
            discount=self._settings.discount,
        )

    def torch_policy(self) -> Any:
        """What `ecorl export` traces."""
        from students.networks.exporting import NetworkModule  # it imports torch

        return NetworkModule(self.policy(), linear_towers=self.settings["preset"] == "authors")

    def q_values(self, observation: Any) -> np.ndarray:
        """Each action's value for one observation with an empty memory, in the task's units."""
        frames = self._observations.normalize(Encoder(self._layout, rows=1).encode(observation))
        scale = self._settings.reward_scale * self._rewards.factor
        return self._evaluated.values(frames)[0] / scale

    def weights(self) -> Weights:
        """A copy of the network that `policy` plays, and of the statistics."""
        statistics = self._observations.weights() | self._rewards.weights()
        return self._layout.marked(self._evaluated.weights()) | statistics

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Set both networks and the statistics. They are trained, so ε is at its final value."""
        others = self._rewards.take(self._observations.take(weights))
        arrays = check_weights(self._layout.unmarked(others), self._evaluated.weights())
        self._settings = dataclasses.replace(self._settings, epsilon_steps=0)
        self.revision = 2  # only of runs that start from weights
        self._backend.online.load_weights(arrays)
        self._backend.target.load_weights(arrays)
        self._greedy_actions.clear()


def _check_memory(layout: Layout, widths: Widths, settings: Settings, transitions: int) -> None:
    """Refuse now what would get the process killed in the middle of a study."""
    total = memory_limit()
    units = sum(map(sum, widths.values()))
    network = 32 * count_weights(widths) + 16 * settings.batch_size * (units + _UPDATES_PER_CALL)
    if network > total:
        raise InputError(
            f"this network at batch_size={settings.batch_size} needs {network / 1e9:,.1f} GB, "
            f"but this machine has {total / 1e9:.1f} GB"
        )
    each = Replay.bytes_per_transition(layout.words, layout.actions)
    replay = transitions * each
    if replay > total - network:
        raise InputError(
            f"replay_size={settings.replay_size} needs {replay / 1e9:,.1f} GB, "
            f"but this machine has {total / 1e9:.1f} GB: at most {(total - network) // each} fit"
        )
