"""The numba back end: holds the kernel's arrays, and calls it."""

import numpy as np

from students.double_dqn import kernel
from students.double_dqn.replay import STEP, UNSCALED, Replay, Scaling
from students.double_dqn.settings import Settings
from students.networks.adam import Adam, Rates
from students.networks.backend import not_finite
from students.networks.encoding import Layout
from students.networks.fast import KernelNetwork, KernelTrainer
from students.networks.plan import Plan, aligned_zeros, padded
from students.networks.weights import Widths

ADAM_EPSILON = 1e-8  # PyTorch's default


class KernelBackend(KernelTrainer):
    def __init__(self, layout: Layout, widths: Widths, settings: Settings):
        self._arguments = layout, widths, settings
        self._plan = plan = Plan(layout, widths, linear_towers=settings.preset == "authors")
        self._rates = Rates(settings.learning_rate, settings.max_grad_norm, ADAM_EPSILON)
        self._updates = 0
        batch_size = settings.batch_size
        self._net = plan.net(2 * batch_size)
        frames = np.zeros((2 * batch_size, layout.words), np.uint32)
        self._learner = kernel.Learner(
            online=aligned_zeros(plan.parameters),
            target=aligned_zeros(plan.parameters),
            tau=settings.tau,
            n_steps=settings.n_steps,
            adam=Adam(*(aligned_zeros(plan.parameters) for _ in Adam._fields)),
            frames=frames,
            features=frames.view(np.float32),
            steps=np.zeros(batch_size, STEP),
            following=np.zeros(batch_size, np.int64),
            target_values=aligned_zeros(batch_size, padded(layout.actions)),
        )
        self.online = KernelNetwork(plan, self._learner.online)
        self.target = KernelNetwork(plan, self._learner.target)
        self._compile()

    def _compile(self) -> None:
        """Call the kernel on nothing, so that it is cached before a study starts its workers."""
        layout = self._plan.layout
        self.train(Replay(1, layout.words, layout.actions), np.zeros((0, 1), np.int64))
        self.online.best_one(bytes(layout.feature_bytes), None)

    def train(self, replay: Replay, batches: np.ndarray, scaling: Scaling = UNSCALED) -> None:
        stored = replay.frames, replay.steps, replay.masks
        state = self._net, self._learner, self._rates
        done = kernel.train(*state, scaling, *stored, batches, self._updates)
        if done == kernel.NOT_FINITE:
            self._learner.adam.gradient[:] = 0
            raise not_finite("loss")
        self._updates = done

    def _learned(self) -> tuple[np.ndarray, ...]:
        learner = self._learner
        return learner.online, learner.target, learner.adam.mean, learner.adam.square
