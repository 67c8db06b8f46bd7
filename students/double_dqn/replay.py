"""A ring of frames in which each observation is stored once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

STEP = np.dtype([("action", "i4"), ("reward", "f4"), ("discount", "f4"), ("greedy", "i4")])
"""What followed a frame. The discount is 0 if the episode terminated, but not if truncated."""

Step = tuple[int, float, float, bool]

NO_ACTION = -1
"""Marks the newest frame and the last of each episode, from which no transition starts."""

NO_STEP = (NO_ACTION, 0.0, 0.0, False)


class Scaling(NamedTuple):
    """The replay holds what the task showed and paid. An update reads it on the present scale."""

    shift: np.ndarray
    scale: np.ndarray
    """Those of an `ObservationNormalizer`, or empty."""
    reward: float


UNSCALED = Scaling(np.zeros(0, np.float32), np.zeros(0, np.float32), 1.0)


class Replay:
    """A transition is a slot's frame and step, with the frame and mask of the next slot.

    It holds the latest `transitions`, but has room for only the `expected` until more arrive.
    """

    def __init__(self, transitions: int, words: int, actions: int, expected: int | None = None):
        self._most = transitions + 1
        self._allocate(min(expected or transitions, transitions) + 1, words)
        self.masks = np.ones((0, actions), np.int8)  # grows when the task first shows a mask
        self.filled = 0
        self.newest = -1

    @staticmethod
    def bytes_per_transition(words: int, actions: int) -> int:
        return 4 * words + STEP.itemsize + actions

    def extend(
        self,
        steps: Sequence[Step],
        frames: np.ndarray,
        masks: Sequence[np.ndarray | None],
    ) -> None:
        """Store successive `frames` and their `masks`, each with the STEP that led to it.

        That is NO_STEP for an episode's first frame. A mask of None allows every action.
        """
        if len(self.steps) < (needed := min(self.filled + len(frames), self._most)):
            self._restore(min(needed + needed // 4, self._most), *self._used())
        size = len(self.steps)
        slots = np.arange(self.newest, self.newest + 1 + len(frames)) % size
        self.steps[slots[:-1]] = np.fromiter(steps, STEP, len(steps))
        self.frames[slots[1:]] = frames
        self.newest, self.filled = int(slots[-1]), min(self.filled + len(frames), size)
        self.steps[self.newest] = NO_STEP
        if not len(self.masks) and any(mask is not None for mask in masks):
            self.masks = np.ones((size, self.masks.shape[1]), np.int8)
        if len(self.masks):
            for slot, mask in zip(slots[1:].tolist(), masks, strict=True):
                self.masks[slot] = 1 if mask is None else mask

    def sample(self, rng: np.random.Generator, batches: int, batch_size: int) -> np.ndarray:
        """Slots of transitions, uniform and with replacement."""
        slots = rng.integers(self.filled, size=batches * batch_size)
        redraw = np.flatnonzero(self._actions[slots] == NO_ACTION)
        while len(redraw):
            slots[redraw] = rng.integers(self.filled, size=len(redraw))
            redraw = redraw[self._actions[slots[redraw]] == NO_ACTION]
        return slots.reshape(batches, batch_size)

    def _allocate(self, slots: int, words: int) -> None:
        # The system backs zeros with memory only once they are written.
        self.frames = np.zeros((slots, words), np.uint32)
        self.steps = np.zeros(slots, STEP)
        self._actions = self.steps["action"]

    def _used(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.frames[: self.filled], self.steps[: self.filled], self.masks[: self.filled]

    def __getstate__(self) -> tuple[Any, ...]:
        return self._most, self.newest, len(self.steps), *self._used()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._most, self.newest, *contents = state
        self._restore(*contents)

    def _restore(
        self, slots: int, frames: np.ndarray, steps: np.ndarray, masks: np.ndarray
    ) -> None:
        self.filled = len(steps)
        self._allocate(slots, frames.shape[1])
        self.masks = np.ones((slots if len(masks) else 0, masks.shape[1]), np.int8)
        self.frames[: self.filled], self.steps[: self.filled] = frames, steps
        self.masks[: len(masks)] = masks
