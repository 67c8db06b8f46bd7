"""The student: collects rollouts in one way, whichever back end does the arithmetic."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import Env
from pydantic import Field

from ecorl_ma import Context, InputError, PluginError
from ecorl_ma.options import Count, Positive, Share, checked
from ecorl_ma.plugins import side_by_side
from ecorl_ma.support.machine import memory_limit
from students.networks.actions import Amounts
from students.networks.backend import Network, choose_backend
from students.networks.encoding import Encoder, Layout, checked_masks
from students.networks.normalization import ObservationNormalizer, RewardNormalizer
from students.networks.policy import ActorPolicy, GreedyPolicy
from students.networks.weights import HEAD, Weights, Widths, check_weights, count_weights
from students.ppo.backend import Backend
from students.ppo.network import FIRST_LOG_STD, first_weights
from students.ppo.rollout import Rollout
from students.ppo.settings import GENERAL, Settings
from students.settings import ROLLOUT, chosen_options, would_waste

Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class PPO:
    """PPO with a compiled kernel, for discrete or continuous actions, on several worlds at once.

    Options left at None come from the task, or else are general defaults: see docs/students.md.

    Args:
        context: What the platform tells the student about the run.
        rollout_steps: The steps in each world between two rounds of updates.
        epochs: The passes over each rollout.
        batch_size: The samples in a minibatch. An epoch's last minibatch takes what is left.
        learning_rate: Adam's learning rate.
        discount: The discount γ.
        gae_lambda: The λ of generalised advantage estimation.
        clip_range: How far the probability ratio may move from 1 before it is clipped.
        entropy_weight: The weight of the entropy bonus in the loss.
        value_weight: The weight of the critic's squared error in the loss.
        max_grad_norm: The gradient of both networks together is clipped to this norm.
        normalize_advantages: Give each minibatch's advantages mean 0 and deviation 1.
        normalize_observations: Centre and scale observations by their running statistics.
        normalize_rewards: Scale rewards by their running statistics, inside the learner only.
        reward_scale: A fixed factor in place of those statistics.
        memory: The past steps that are added to the input.
        remember: What is kept of those steps.
        hidden: The widths of the ReLU layers of the actor, and likewise of the critic.
        backend: The compiled kernel or the PyTorch reference. "auto" is the kernel on the CPU.
        device: Where the PyTorch back end runs.
    """

    default_worlds = 16

    @checked
    def __init__(
        self,
        context: Context,
        *,
        rollout_steps: Count | None = None,
        epochs: Count | None = None,
        batch_size: Count | None = None,
        learning_rate: Positive | None = None,
        discount: Share | None = None,
        gae_lambda: Share | None = None,
        clip_range: Positive | None = None,
        entropy_weight: Weight | None = None,
        value_weight: Weight | None = None,
        max_grad_norm: Positive | None = None,
        normalize_advantages: bool | None = None,
        normalize_observations: bool | None = None,
        normalize_rewards: bool | None = None,
        reward_scale: Positive | None = None,
        memory: Annotated[int, Field(ge=0, le=64)] | None = None,
        remember: Literal["observations", "actions", "both"] | None = None,
        hidden: Annotated[list[Count], Field(min_length=1)] | None = None,
        backend: Literal["auto", "numba", "torch"] | None = None,
        device: str | None = None,
    ):
        self.settings = options = chosen_options(PPO, "ppo", context, locals(), GENERAL)
        """Every option as it was resolved, fit for JSON."""
        self._context, worlds = context, context.worlds
        spaces = context.observation_space, context.action_space
        self._layout = layout = Layout(*spaces, options["memory"], options["remember"], False)
        self._continuous = isinstance(layout.rule, Amounts)
        self._settings = self._settled(options)
        body = [layout.groups[0].width, *options["hidden"]]
        actor, critic = ({"body": body, HEAD: [body[-1], n]} for n in (layout.actions, 1))
        _check_memory(layout, actor, self._settings.rollout_steps * worlds)

        self._rng = np.random.default_rng(context.seed)
        self._env_seed = int(self._rng.integers(2**32))
        self._backend = self._build_backend(actor, critic, worlds)
        first = first_weights(actor, critic, layout.rule, self._rng)
        for network, weights in zip(self._networks.values(), first, strict=True):
            network.load_weights(weights)
        self._backend.load_log_std(np.full_like(self._backend.log_std, FIRST_LOG_STD))
        self._observations = ObservationNormalizer(layout, options["normalize_observations"])
        self._rewards = RewardNormalizer(worlds, options["discount"], options["normalize_rewards"])
        self._rollout = Rollout(self._settings.rollout_steps, worlds, layout)
        self._encoder = Encoder(layout, worlds)
        self._env: Env | None = None
        self.steps = 0

    def _settled(self, options: dict[str, Any]) -> Settings:
        """Fill in those `options` that depend on the run."""
        worlds = self._context.worlds
        usual = {
            "rollout_steps": math.ceil(ROLLOUT / worlds),
            "entropy_weight": 0.0 if self._continuous else 0.01,
            "hidden": [64, 64],
        }
        options |= {name: value for name, value in usual.items() if options[name] is None}
        options["batch_size"] = min(options["batch_size"], options["rollout_steps"] * worlds)
        options["backend"] = choose_backend(options["backend"], options["device"])
        scale = options["reward_scale"] or 10 / self._context.reward_size
        options["reward_scale"] = None if options["normalize_rewards"] else scale
        values = {field.name: options[field.name] for field in dataclasses.fields(Settings)}
        return dataclasses.replace(Settings(**values), reward_scale=scale)

    def ranges(self, context: Context) -> dict[str, Any]:
        """What `ecorl tune` searches."""
        return {"learning_rate": (1e-4, 3e-3), "discount": [0.9, 0.95, 0.99], "epochs": (2, 10)}

    def _build_backend(self, actor: Widths, critic: Widths, worlds: int) -> Backend:
        if self.settings["backend"] == "numba":
            from students.ppo.fast import KernelBackend

            return KernelBackend(self._layout, actor, critic, self._settings, worlds)
        from students.ppo.reference import TorchBackend

        return TorchBackend(self._layout, actor, critic, self._settings, self.settings["device"])

    def learn(self, env: Env, steps: int) -> None:
        """Take `steps` steps, counted over all the worlds of `env`, training after each rollout."""
        rollout = self._rollout
        length, worlds = rollout.rewards.shape
        if env is not self._env:
            self._enter(env, worlds)
        if steps % worlds:
            raise InputError(f"steps={steps} is not a multiple of the {worlds} worlds")
        for left in reversed(range(steps // worlds)):
            if not rollout.filled:
                draw = self._rng.standard_normal if self._continuous else self._rng.random
                draw(out=rollout.draws)
                rollout.masks.fill(1)
            self._step(rollout.filled, may_be_cut=not left or rollout.filled == length - 1)
            self.steps += worlds
            rollout.filled = (rollout.filled + 1) % length
            if not rollout.filled:
                self._train()
        if would_waste(self._context, self.steps, rollout.filled * worlds):
            self._train()

    def _enter(self, env: Env, worlds: int) -> None:
        """The rollout goes on in `env`, as if a time limit had ended the episodes in the last."""
        entered = side_by_side(env, seed=self._env_seed)
        if entered.count != worlds:
            raise InputError(f"the env has {entered.count} worlds, but context.worlds is {worlds}")
        self._env, self._worlds = env, entered
        if filled := self._rollout.filled:
            self._rollout.truncated[filled - 1] = True
        self._encoder.forget(np.ones(worlds, bool))

    def _step(self, row: int, may_be_cut: bool) -> None:
        """Take one step in every world, and write it into this row of the rollout."""
        rollout, encoder, layout = self._rollout, self._encoder, self._layout
        frames, allowed, draws, own, logs, rewards, terminated, truncated = rollout.steps[row]
        observations, masks, starts = self._worlds.observe()
        if layout.remembers:
            encoder.forget(starts)
        encoder.encode(observations, frames)
        if self._observations.enabled:
            self._observations.learn(frames)
            self._observations.normalize(frames)
        if masks is not None:
            allowed[:] = checked_masks(masks, allowed.shape)
            if not np.logical_or.reduceat(allowed, layout.rule.edges[:-1], axis=1).all():
                raise PluginError(f"the task allows no action at step {self.steps}")
        self._backend.sample(frames, allowed, draws, own, logs)

        actions = layout.rule.for_task(own)
        if layout.remembers:
            encoder.remember(actions)  # before the env, which may write to them
        observations, rewards[...], terminated[...], truncated[...] = self._worlds.step(actions)
        if may_be_cut or True in truncated.tobytes():  # quicker than NumPy's any()
            rollout.next_frames[row] = self._observations.normalize(encoder.encode(observations))

    def _train(self) -> None:
        rollout, settings = self._rollout, self._settings
        normalize, epochs = settings.normalize_advantages, settings.epochs
        if self._rewards.enabled:
            used = slice(rollout.filled or None)
            rewards = rollout.rewards[used] * settings.reward_scale
            self._rewards.learn(rewards, (rollout.terminated | rollout.truncated)[used])
            # Where every step paid the same, the advantages are mostly the critic's noise.
            pay = rewards.min()
            if pay == rewards.max() and not (pay and rollout.terminated[used].any()):
                if pay > 0:
                    epochs = 1  # nothing went wrong: do not drift from this policy
                else:
                    normalize = False  # stay undecided until something is found
        samples = rollout.samples(self._backend.critic.values, settings, self._rewards.factor)
        orders = [self._rng.permutation(len(samples.actions)) for _ in range(epochs)]
        self._backend.train(samples, np.array(orders), normalize)
        rollout.filled = 0

    def policy(self) -> GreedyPolicy:
        """A copy of the student as it is now. With discrete actions it can also sample."""
        return (GreedyPolicy if self._continuous else ActorPolicy)(
            self._backend.actor.snapshot(),
            self._layout,
            self._observations.snapshot(),
            reward_scale=self._settings.reward_scale * self._rewards.factor,
            discount=self._settings.discount,
            critic=self._backend.critic.snapshot(),
        )

    def torch_policy(self) -> Any:
        """What `ecorl export` traces."""
        from students.networks.exporting import NetworkModule  # it imports torch

        return NetworkModule(self.policy())

    @property
    def _networks(self) -> dict[str, Network]:
        return {"actor": self._backend.actor, "critic": self._backend.critic}

    def weights(self) -> Weights:
        """A copy of both networks and the statistics, with the same names in both back ends."""
        statistics = self._observations.weights() | self._rewards.weights()
        return self._layout.marked(self._arrays()) | statistics

    def _arrays(self) -> Weights:
        arrays = {
            f"{role}.{name}": array
            for role, network in self._networks.items()
            for name, array in network.weights().items()
        }
        return arrays | ({"log_std": self._backend.log_std.copy()} if self._continuous else {})

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Set both networks and the statistics, and drop the steps of an unfinished rollout."""
        others = self._rewards.take(self._observations.take(weights))
        arrays = check_weights(self._layout.unmarked(others), self._arrays())
        for role, network in self._networks.items():
            network.load_weights({name: arrays[f"{role}.{name}"] for name in network.weights()})
        if self._continuous:
            self._backend.load_log_std(arrays["log_std"])
        self._rollout.filled = 0


def _check_memory(layout: Layout, actor: Widths, samples: int) -> None:
    """Refuse now what would get the process killed in the middle of a study."""
    each_sample = 8 * layout.words + 4 * layout.groups[0].width + 16 * sum(actor["body"])
    needed, total = 64 * count_weights(actor) + samples * each_sample, memory_limit()
    if needed > total:
        raise InputError(
            f"these networks and a rollout of {samples:,} steps need {needed / 1e9:,.1f} GB, "
            f"but this machine has {total / 1e9:.1f} GB"
        )
