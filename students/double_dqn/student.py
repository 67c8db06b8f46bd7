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
from students.double_dqn.replay import NO_STEP, Replay, Step
from students.double_dqn.settings import Settings, resolve
from students.networks.backend import Network, choose_backend
from students.networks.encoding import Encoder, Layout, checked_masks
from students.networks.policy import GreedyPolicy
from students.networks.weights import Weights, Widths, check_weights, count_weights

Layers = Annotated[list[Count], Field(min_length=1)]

_UPDATES_PER_CALL = 500  # compiled code does not see Ctrl-C
_STORED_AT_ONCE = 256  # storing frames one by one would cost more than the world's step


class DoubleDQN:
    """Double DQN with a compiled kernel; preset=paper has the paper's settings.

    Options left at None come from the task or the preset. docs/double-dqn.md has their values.

    Args:
        context: What the platform tells the student about the run.
        preset: The tuned defaults, or the learner of Co-Reyes et al., after their text or code.
        backend: The compiled kernel or the PyTorch reference. "auto" is the kernel where it can be.
        device: Where the PyTorch back end runs.
        batch_size: The transitions in an update.
        updates_per_step: The updates for each step in the environment.
        collect_steps: The steps between two rounds of updates.
        learning_rate: Adam's learning rate.
        discount: The discount γ.
        tau: How far the target network moves towards the online one at each update.
        max_grad_norm: The gradient is clipped to this norm.
        epsilon_steps: The steps over which the chance of a random action falls from 1.
        final_epsilon: That chance from then on.
        reward_scale: Multiplies rewards inside the learner only.
        init_gain: Multiplies the first weights of the hidden layers.
        evaluate: The network that validation and probes play, and that is stored.
        replay_size: The transitions that the replay buffer holds.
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
        preset: Literal["default", "paper", "authors"] = "default",
        backend: Literal["auto", "numba", "torch"] = "auto",
        device: str = "cpu",
        batch_size: Count | None = None,
        updates_per_step: Positive | None = None,
        collect_steps: Count = 500,
        learning_rate: Positive | None = None,
        discount: Share | None = None,
        tau: Annotated[float, Field(gt=0, le=1)] | None = None,
        max_grad_norm: Positive = 5.0,
        epsilon_steps: Annotated[int, Field(ge=0)] | None = None,
        final_epsilon: Share | None = None,
        reward_scale: Positive | None = None,
        init_gain: Positive | None = None,
        evaluate: Literal["online", "target"] | None = None,
        replay_size: Count = 500_000,
        memory: Annotated[int, Field(ge=0, le=64)] = 0,
        remember: Literal["observations", "actions", "both"] = "observations",
        hidden: Layers | None = None,
        inventory_hidden: Layers | None = None,
        head_hidden: list[Count] | None = None,
        network: Callable[[list[int], int], Any] | None = None,
    ):
        actions = context.action_space
        if not isinstance(actions, spaces.Discrete):
            raise InputError(f"double-dqn needs a Discrete action space, not {actions}")
        if network and (hidden or inventory_hidden or head_hidden):
            raise InputError("network replaces the hidden layers: give one or the other")
        self._settings = resolve(
            context,
            preset,
            batch_size=batch_size,
            updates_per_step=updates_per_step,
            collect_steps=collect_steps,
            learning_rate=learning_rate,
            discount=discount,
            tau=tau,
            max_grad_norm=max_grad_norm,
            epsilon_steps=epsilon_steps,
            final_epsilon=final_epsilon,
            reward_scale=reward_scale,
            init_gain=init_gain,
            evaluate=evaluate,
            replay_size=replay_size,
        )
        self._first_action = int(actions.start)
        self._layout = layout = Layout(context.observation_space, int(actions.n), memory, remember)
        authors = self._settings.preset == "authors"
        layout.scales_pictures &= network is None  # a user's network does its own scaling
        widths = layer_widths(layout, hidden, inventory_hidden, head_hidden, authors)
        _check_memory(layout, widths, self._settings)
        backend = choose_backend(backend, device, network)
        self.settings: dict[str, Any] = {
            "backend": backend,
            "device": device,
            **dataclasses.asdict(self._settings),
            "memory": memory,
            "remember": remember,
            "layers": None if network else widths,
        }
        """Every setting as it was resolved, fit for JSON."""

        seeds = np.random.SeedSequence(context.seed).generate_state(4).tolist()
        weight_seed, exploring_seed, sampling_seed, self._env_seed = seeds
        self._backend = self._build_backend(widths, network, weight_seed)
        self._exploring = random.Random(exploring_seed)  # far quicker than NumPy for single draws
        self._sampling = np.random.default_rng(sampling_seed)
        self._replay = Replay(replay_size, layout.words, layout.actions)
        self._unstored: list[tuple[Step, bytes, np.ndarray | None]] = []
        self._encoder = Encoder(layout, rows=1)
        self._greedy_actions: dict[bytes, int] = {}  # valid until the weights change
        self._env: Env | None = None
        self._in_episode = False
        self.steps = 0
        self.updates = 0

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
            action = self._choose_action()
            observation, reward, terminated, truncated, info = env.step(self._first_action + action)
            if remembers:
                self._encoder.remember(action)
            discount = 0.0 if terminated else settings.discount
            reward = float(reward) * settings.reward_scale
            self._observe((action, reward, discount), observation, info)
            self._in_episode = not (terminated or truncated)
            self.steps += 1
            if self.steps % settings.collect_steps == 0:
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
        self._replay.extend(steps, self._layout.frames(b"".join(features)), masks)
        self._unstored.clear()

    def _choose_action(self) -> int:
        mask = self._mask
        allowed = range(self._layout.actions) if mask is None else mask.nonzero()[1]
        if not len(allowed):
            raise PluginError(f"the task allows no action at step {self.steps}")
        if self._exploring.random() < self._settings.epsilon(self.steps):
            return int(allowed[int(self._exploring.random() * len(allowed))])
        situation = self._features if mask is None else self._features + mask.tobytes()
        action = self._greedy_actions.get(situation)
        if action is None:
            action = self._backend.online.best_one(self._features, mask)
            self._greedy_actions[situation] = action
        return action

    def _train(self) -> None:
        settings = self._settings
        self._store()
        self._greedy_actions.clear()
        due = math.floor(round(self.steps * settings.updates_per_step, 6))
        while self.updates < due:
            count = min(due - self.updates, _UPDATES_PER_CALL)
            batches = self._replay.sample(self._sampling, count, settings.batch_size)
            self._backend.train(self._replay, batches)
            self.updates += count

    @property
    def _evaluated(self) -> Network:
        backend = self._backend
        return backend.target if self._settings.evaluate == "target" else backend.online

    def policy(self) -> GreedyPolicy:
        return GreedyPolicy(
            self._evaluated.snapshot(),
            self._layout,
            self._first_action,
            reward_scale=self._settings.reward_scale,
            discount=self._settings.discount,
        )

    def q_values(self, observation: Any) -> np.ndarray:
        """Each action's value for one observation with an empty memory, in the task's units."""
        frames = Encoder(self._layout, rows=1).encode(observation)
        return self._evaluated.values(frames)[0] / self._settings.reward_scale

    def weights(self) -> Weights:
        """A copy of the network that `policy` plays, with the same names in both back ends."""
        return self._layout.marked(self._evaluated.weights())

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Set the online and the target network."""
        arrays = check_weights(self._layout.unmarked(weights), self._evaluated.weights())
        self._backend.online.load_weights(arrays)
        self._backend.target.load_weights(arrays)
        self._greedy_actions.clear()


def _check_memory(layout: Layout, widths: Widths, settings: Settings) -> None:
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
    replay = settings.replay_size * each
    if replay > total - network:
        raise InputError(
            f"replay_size={settings.replay_size} needs {replay / 1e9:,.1f} GB, "
            f"but this machine has {total / 1e9:.1f} GB: at most {(total - network) // each} fit"
        )
