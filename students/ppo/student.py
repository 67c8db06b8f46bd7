"""The student: collects rollouts in one way, whichever back end does the arithmetic."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import Env, spaces
from pydantic import Field

from ecorl_ma import Context, InputError, PluginError
from ecorl_ma.options import Count, Positive, Share, checked
from ecorl_ma.plugins import side_by_side
from ecorl_ma.support.machine import memory_limit
from students.networks.backend import Network, choose_backend
from students.networks.encoding import Encoder, Layout, checked_masks
from students.networks.policy import ActorPolicy
from students.networks.weights import HEAD, Weights, Widths, check_weights, count_weights
from students.ppo.backend import Backend
from students.ppo.network import orthogonal_weights
from students.ppo.rollout import Rollout
from students.ppo.settings import Settings

Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class PPO:
    """PPO with a compiled kernel, for discrete actions. It steps its worlds side by side.

    Args:
        context: What the platform tells the student about the run.
        rollout_steps: The steps in each world between two rounds of updates. By default a rollout
            is one lesson. The run's last steps teach nothing unless they complete a rollout.
        epochs: The passes over each rollout.
        batch_size: The samples in a minibatch. An epoch's last minibatch takes what is left.
        learning_rate: Adam's learning rate.
        discount: By default the task's own discount, or else 0.9.
        gae_lambda: The λ of generalised advantage estimation.
        clip_range: How far the probability ratio may move from 1 before it is clipped.
        entropy_weight: The weight of the entropy bonus in the loss.
        value_weight: The weight of the critic's squared error in the loss.
        max_grad_norm: The gradient of both networks together is clipped to this norm.
        normalize_advantages: Give each minibatch's advantages mean 0 and deviation 1.
        reward_scale: Multiplies rewards inside the learner only. By default it makes the task's
            main reward 10.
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
        epochs: Count = 4,
        batch_size: Count = 256,
        learning_rate: Positive = 1e-3,
        discount: Share | None = None,
        gae_lambda: Share = 0.8,
        clip_range: Positive = 0.2,
        entropy_weight: Weight = 0.01,
        value_weight: Weight = 0.5,
        max_grad_norm: Positive = 0.5,
        normalize_advantages: bool = False,
        reward_scale: Positive | None = None,
        memory: Annotated[int, Field(ge=0, le=64)] = 0,
        remember: Literal["observations", "actions", "both"] = "observations",
        hidden: Annotated[list[Count], Field(min_length=1)] | None = None,
        backend: Literal["auto", "numba", "torch"] = "auto",
        device: str = "cpu",
    ):
        actions, worlds = context.action_space, context.worlds
        if not isinstance(actions, spaces.Discrete):
            raise InputError(f"ppo needs a Discrete action space, not {actions}: use sb3-ppo")
        if discount is None:
            discount = 0.9 if context.discount is None else context.discount
        rollout_steps = rollout_steps or max(1, context.lesson_steps // worlds)
        self._settings = Settings(
            rollout_steps=rollout_steps,
            epochs=epochs,
            batch_size=min(batch_size, rollout_steps * worlds),
            learning_rate=learning_rate,
            discount=discount,
            gae_lambda=gae_lambda,
            clip_range=clip_range,
            entropy_weight=entropy_weight,
            value_weight=value_weight,
            max_grad_norm=max_grad_norm,
            normalize_advantages=normalize_advantages,
            reward_scale=reward_scale or 10 / context.reward_size,
        )
        self._first_action = int(actions.start)
        self._layout = layout = Layout(
            context.observation_space, int(actions.n), memory, remember, towers=False
        )
        body = [layout.groups[0].width, *(hidden or (64, 64))]
        actor, critic = ({"body": body, HEAD: [body[-1], n]} for n in (layout.actions, 1))
        _check_memory(layout, actor, rollout_steps * worlds)
        self.settings: dict[str, Any] = {
            "backend": choose_backend(backend, device),
            "device": device,
            **dataclasses.asdict(self._settings),
            "memory": memory,
            "remember": remember,
            "hidden": body[1:],
        }
        """Every setting as it was resolved, fit for JSON."""

        self._rng = np.random.default_rng(context.seed)
        self._env_seed = int(self._rng.integers(2**32))
        self._backend = self._build_backend(actor, critic, worlds)
        # A small gain makes the first policy nearly uniform.
        self._backend.actor.load_weights(orthogonal_weights(actor, 0.01, self._rng))
        self._backend.critic.load_weights(orthogonal_weights(critic, 1, self._rng))
        self._rollout = Rollout(rollout_steps, worlds, layout.words, layout.actions)
        self._encoder = Encoder(layout, worlds)
        self._env: Env | None = None
        self.steps = 0

    def _build_backend(self, actor: Widths, critic: Widths, worlds: int) -> Backend:
        if self.settings["backend"] == "numba":
            from students.ppo.fast import KernelBackend

            return KernelBackend(self._layout, actor, critic, self._settings, worlds)
        from students.ppo.reference import TorchBackend

        return TorchBackend(self._layout, actor, critic, self._settings, self.settings["device"])

    def learn(self, env: Env, steps: int) -> None:
        """Take `steps` steps, counted over all the worlds of `env`, training after each rollout."""
        rollout = self._rollout
        length, worlds = rollout.actions.shape
        if env is not self._env:
            self._enter(env, worlds)
        if steps % worlds:
            raise InputError(f"steps={steps} is not a multiple of the {worlds} worlds")
        for left in reversed(range(steps // worlds)):
            if not rollout.filled:
                self._draws = self._rng.random((length, worlds))
            self._step(rollout.filled, may_be_cut=not left or rollout.filled == length - 1)
            self.steps += worlds
            rollout.filled = (rollout.filled + 1) % length
            if not rollout.filled:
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
        rollout, encoder, remembers = self._rollout, self._encoder, self._layout.remembers
        observations, masks, starts = self._worlds.observe()
        if remembers:
            encoder.forget(starts)
        rollout.frames[row] = frames = encoder.encode(observations)
        if masks is None:
            rollout.masks[row] = 1
        else:
            rollout.masks[row] = checked_masks(masks, rollout.masks.shape[1:])
            if not rollout.masks[row].any(axis=1).all():
                raise PluginError(f"the task allows no action at step {self.steps}")
        actions, logs = rollout.actions[row], rollout.log_probabilities[row]
        self._backend.sample(frames, rollout.masks[row], self._draws[row], actions, logs)

        observations, rewards, terminated, truncated = self._worlds.step(
            actions + self._first_action if self._first_action else actions
        )
        rollout.rewards[row], rollout.terminated[row] = rewards, terminated
        rollout.truncated[row] = truncated
        if remembers:
            encoder.remember(actions)
        if may_be_cut or np.count_nonzero(truncated):
            rollout.next_frames[row] = encoder.encode(observations)

    def _train(self) -> None:
        samples = self._rollout.samples(self._backend.critic.values, self._settings)
        for _ in range(self._settings.epochs):
            self._backend.train(samples, self._rng.permutation(len(samples.actions)))

    def policy(self) -> ActorPolicy:
        """A copy of the student as it is now, which takes the likeliest action or samples."""
        return ActorPolicy(
            self._backend.actor.snapshot(),
            self._layout,
            self._first_action,
            reward_scale=self._settings.reward_scale,
            discount=self._settings.discount,
            critic=self._backend.critic.snapshot(),
        )

    @property
    def _networks(self) -> dict[str, Network]:
        return {"actor": self._backend.actor, "critic": self._backend.critic}

    def weights(self) -> Weights:
        """A copy of both networks, with the same names in both back ends."""
        return self._layout.marked(self._arrays())

    def _arrays(self) -> Weights:
        return {
            f"{role}.{name}": array
            for role, network in self._networks.items()
            for name, array in network.weights().items()
        }

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        """Set both networks to `weights`, and drop the steps of an unfinished rollout."""
        arrays = check_weights(self._layout.unmarked(weights), self._arrays())
        for role, network in self._networks.items():
            network.load_weights({name: arrays[f"{role}.{name}"] for name in network.weights()})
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
