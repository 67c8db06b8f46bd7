"""A network on the compiled layers."""

from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import Any

import numpy as np

from ecorl_ma.support.compiled import unchecked
from students.networks.backend import not_finite
from students.networks.encoding import pack_bits
from students.networks.layers import Net, choose
from students.networks.plan import Plan, aligned_copy
from students.networks.weights import Weights

_CACHED_FRAMES = 256
"""A whole rollout in one pass would push the learner out of the second-level cache."""


class KernelNetwork:
    """Flat parameters, read as a function from frames to outputs.

    It shares `parameters` with whoever trains them, but its pickle holds a copy.
    """

    def __init__(self, plan: Plan, parameters: np.ndarray):
        self._plan, self._parameters = plan, parameters
        self._no_masks = np.ones((0, plan.outputs), np.int8)
        self._room = -1

    def _net_for(self, frames: np.ndarray) -> Net:
        if len(frames) > self._room:
            self._room, self._net = len(frames), self._plan.net(len(frames))
        return self._net

    def values(self, frames: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(frames), self._plan.outputs), np.float32)
        first = self._plan.layers[-1]["writes"]
        for start in range(0, len(frames), _CACHED_FRAMES):
            rows = outputs[start : start + _CACHED_FRAMES]
            self._choose(frames[start : start + _CACHED_FRAMES], None)
            rows[...] = self._net.activations[: len(rows), first : first + rows.shape[1]]
        return outputs

    def best(self, frames: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        actions, finite = self._choose(frames, masks)
        if not finite:
            raise not_finite("outputs")
        return actions

    def best_one(self, features: bytes, mask: np.ndarray | None) -> int:
        return self._one_frame.best(features, mask)

    @cached_property
    def _one_frame(self) -> "_OneFrame":
        return _OneFrame(self._plan, self._parameters)

    def _choose(self, frames: np.ndarray, masks: np.ndarray | None) -> tuple[np.ndarray, bool]:
        actions = np.empty(len(frames), np.int64)
        allowed = self._no_masks if masks is None else masks
        finite = choose(self._net_for(frames), self._parameters, frames, allowed, actions)
        return actions, finite

    def snapshot(self) -> "KernelNetwork":
        return KernelNetwork(self._plan, aligned_copy(self._parameters))

    def weights(self) -> Weights:
        return {name: self._parameters[at] for name, at in self._plan.places.items()}

    def load_weights(self, weights: Weights) -> None:
        for name, at in self._plan.places.items():
            self._parameters[at] = weights[name]

    def __getstate__(self) -> tuple[Plan, np.ndarray]:
        return self._plan, self._parameters

    def __setstate__(self, state: tuple[Plan, np.ndarray]) -> None:
        KernelNetwork.__init__(self, state[0], aligned_copy(state[1]))


class KernelTrainer(ABC):
    """A student's compiled back end. Its pickle holds what it has learned, but no work space."""

    _arguments: tuple[Any, ...]
    """Those that it was built from."""
    _updates: int

    @abstractmethod
    def _learned(self) -> tuple[np.ndarray, ...]:
        """The arrays that training changes."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments, (self._updates, self._learned())

    def __setstate__(self, state: tuple[int, tuple[np.ndarray, ...]]) -> None:
        self._updates, arrays = state
        for own, stored in zip(self._learned(), arrays, strict=True):
            own[:] = stored


class _OneFrame:
    """Chooses for one frame at a time, where calling costs as much as the arithmetic.

    It owns every array that it passes, and so can skip numba's check of their types.
    """

    def __init__(self, plan: Plan, parameters: np.ndarray):
        layout = plan.layout
        frame, self._action = np.zeros((1, layout.words), np.uint32), np.zeros(1, np.int64)
        self._mask, self._masked = np.ones((1, layout.actions), np.int8), False
        features = np.zeros((1, layout.feature_bytes), np.int8) if layout.binary else frame
        self._features = features.data.cast("B")
        self._pack = partial(pack_bits, features, frame) if layout.binary else None
        arguments = plan.net(1), parameters, frame, self._mask, self._action
        self._choose = partial(unchecked(choose), *arguments)

    def best(self, features: bytes, mask: np.ndarray | None) -> int:
        self._features[:] = features
        if self._pack:
            self._pack()
        if mask is not None or self._masked:
            self._mask[...], self._masked = 1 if mask is None else mask, mask is not None
        if not self._choose():
            raise not_finite("outputs")
        return self._action.item()
