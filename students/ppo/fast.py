"""The numba back end: lays both networks out for the kernel, and calls it."""

from functools import partial

import numpy as np

from ecorl_ma.support.compiled import unchecked
from students.networks.actions import Amounts
from students.networks.adam import Adam, Rates
from students.networks.backend import not_finite
from students.networks.encoding import Layout
from students.networks.fast import KernelNetwork, KernelTrainer
from students.networks.plan import Plan, aligned_zeros, padded
from students.networks.weights import Widths
from students.ppo import kernel
from students.ppo.rollout import Rollout, Samples
from students.ppo.settings import ADAM_EPSILON, Settings


class KernelBackend(KernelTrainer):
    def __init__(
        self, layout: Layout, actor: Widths, critic: Widths, settings: Settings, worlds: int
    ):
        self._arguments = layout, actor, critic, settings, worlds
        rates = Rates(settings.learning_rate, settings.max_grad_norm, ADAM_EPSILON)
        loss = kernel.Loss(*(getattr(settings, name) for name in kernel.Loss._fields))
        rule = layout.rule
        self._updates = 0
        actor_plan, critic_plan = Plan(layout, actor), Plan(layout, critic)
        split, end = actor_plan.parameters, actor_plan.parameters + critic_plan.parameters
        size = end + rule.parts * isinstance(rule, Amounts)
        parameters = aligned_zeros(size)
        self.log_std = parameters[end:]
        most = max(settings.batch_size, worlds)
        actor_net = actor_plan.net(most, settings.rollout_steps * worlds)
        self._learner = learner = kernel.Learner(
            actor=actor_net,
            critic=actor_net._replace(layers=critic_plan.layers),
            parameters=parameters,
            critic_start=split,
            adam=Adam(*(aligned_zeros(size) for _ in Adam._fields)),
            pulls=np.zeros(settings.batch_size),
            head=kernel.Head(
                edges=rule.edges,
                learned=rule.learned,
                log_std=self.log_std,
                room=aligned_zeros(kernel.TABLES, rule.outputs, padded(most)),
            ),
        )
        self.actor = KernelNetwork(actor_plan, learner.parameters[:split])
        self.critic = KernelNetwork(critic_plan, learner.parameters[split:end])
        acting = learner.actor, learner.parameters, learner.head
        self._sample = partial(unchecked(kernel.sample), *acting)
        self._train = partial(unchecked(kernel.train), learner, loss, rates)
        self._compile(layout, settings)

    def _compile(self, layout: Layout, settings: Settings) -> None:
        """Call the kernel on nothing, so that it is cached before a study starts its workers."""
        blank = Rollout(1, 1, layout)
        layout.frames(bytes(layout.feature_bytes))  # compiles the packing of bits
        samples = blank.samples(self.critic.values, settings)
        self.sample(samples.frames, samples.masks, blank.draws[0], *samples[2:4])
        self.train(samples, np.zeros((0, 1), np.int64))

    def load_log_std(self, log_std: np.ndarray) -> None:
        self.log_std[:] = log_std

    def sample(
        self,
        frames: np.ndarray,
        masks: np.ndarray,
        draws: np.ndarray,
        actions: np.ndarray,
        log_probabilities: np.ndarray,
    ) -> None:
        if not self._sample(frames, masks, draws, actions, log_probabilities):
            raise not_finite("action probabilities")

    def train(self, samples: Samples, orders: np.ndarray, normalize: bool = False) -> None:
        done = self._train(normalize, samples, orders, self._updates)
        if done == kernel.NOT_FINITE:
            self._learner.adam.gradient[:] = 0
            raise not_finite("loss")
        self._updates = done

    def _learned(self) -> tuple[np.ndarray, ...]:
        return self._learner.parameters, self._learner.adam.mean, self._learner.adam.square
