"""Running statistics that bring observations and rewards to about unit size.

They belong to the policy: only training moves them, and they are stored with the weights.
"""

import copy
from collections.abc import Mapping

import numpy as np
from gymnasium import spaces

from ecorl_ma.plugins import compiled_with
from students.networks.encoding import Layout, Part
from students.networks.weights import Weights, check_weights

LARGEST_FEATURE = np.float32(5)
"""Normalised features are clipped to this size."""
LARGEST_REWARD = 10.0
"""A rare reward is scaled to this size at most. Clipping it instead would change the task."""

_compiled = compiled_with(error_model="numpy")
_LEFT_ALONE = -1.0


class _Running:
    """Statistics in float64 arrays. Unless it is `enabled`, it changes nothing and stores none."""

    enabled: bool
    _stored: Weights

    def weights(self) -> Weights:
        return {name: array.copy() for name, array in self._stored.items() if self.enabled}

    def take(self, weights: Mapping[str, np.ndarray]) -> Weights:
        """Load the statistics among `weights`, and return the other arrays.

        A network works only on the scale that it was trained with, so weights that come with no
        statistics switch them off, and others on.
        """
        own = {name: array for name, array in weights.items() if name in self._stored}
        self.enabled = bool(own)
        for name, array in check_weights(own, self._stored).items() if own else ():
            self._stored[name][:] = array
        return {name: array for name, array in weights.items() if name not in own}


class ObservationNormalizer(_Running):
    """Turns each feature x of a frame into `(x - shift) * scale`, clipped to `LARGEST_FEATURE`.

    Only the numbers of a `Box` are moved, unless their bounds make them of unit size already. One
    that has never varied is read as 0, whatever it is in validation, since the network has learned
    nothing about it.
    """

    def __init__(self, layout: Layout, enabled: bool):
        floors = _variance_floors(layout)
        self.enabled = enabled and bool((floors != _LEFT_ALONE).any())
        size = len(floors)
        self._stored = {
            "observations.count": np.zeros(1),
            "observations.mean": np.zeros(size),
            "observations.variance": np.zeros(size),
            "observations.floor": floors,  # the weights may go on to a task with other bounds
        }
        self.shift, self.scale = np.zeros(size, np.float32), np.ones(size, np.float32)
        self._arrays = (*self._stored.values(), self.shift, self.scale)
        if self.enabled:  # so that it is compiled before a study starts its workers
            self.learn(self.normalize(np.zeros((0, size), np.uint32)))

    def learn(self, frames: np.ndarray) -> None:
        """Add `frames` to the statistics."""
        if self.enabled:
            _add_features(frames.view(np.float32), *self._arrays)

    def normalize(self, frames: np.ndarray) -> np.ndarray:
        """Change `frames` in place, and return them."""
        if self.enabled:
            normalize_features(frames.view(np.float32), self.shift, self.scale)
        return frames

    def snapshot(self) -> "ObservationNormalizer":
        return copy.deepcopy(self) if self.enabled else copy.copy(self)

    def take(self, weights: Mapping[str, np.ndarray]) -> Weights:
        others = super().take(weights)
        self.learn(np.zeros((0, len(self.shift)), np.uint32))
        return others


def _variance_floors(layout: Layout) -> np.ndarray:
    """What is added to each feature's variance."""

    def floors(part: Part) -> np.ndarray:
        if not isinstance(part.space, spaces.Box):
            return np.full(part.width, _LEFT_ALONE)
        low, high = (bound.ravel().astype(float) for bound in (part.space.low, part.space.high))
        # Centring a cosine or a flag gains nothing, and a critic then takes new states for bad.
        unit_sized = (low >= -1) & (high <= 1) & (high >= low + 1)
        # Whole numbers, such as a grid's codes or a picture's pixels, are never magnified.
        return np.where(unit_sized, _LEFT_ALONE, 1e-12 if part.space.dtype.kind == "f" else 1.0)

    if layout.binary:
        return np.zeros(0)
    [group] = layout.groups
    each = np.concatenate([floors(part) for part in group.parts])
    return np.append(np.tile(each, group.observations), [_LEFT_ALONE] * group.action_features)


@_compiled
def _add_features(
    rows: np.ndarray,
    count: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    floors: np.ndarray,
    shift: np.ndarray,
    scale: np.ndarray,
) -> None:
    """Welford's update for each row, then the `shift` and `scale` that follow."""
    for row in rows:
        count[0] += 1
        share = 1 / count[0]
        for i in range(len(row)):
            gap = row[i] - mean[i]
            mean[i] += share * gap
            variance[i] += share * (gap * (row[i] - mean[i]) - variance[i])
    for i in range(len(floors)):
        if floors[i] != _LEFT_ALONE and count[0]:
            shift[i] = mean[i]
            scale[i] = 0 if variance[i] == 0 else 1 / np.sqrt(variance[i] + floors[i])
        else:
            shift[i], scale[i] = 0, 1


@_compiled
def normalize_features(rows: np.ndarray, shift: np.ndarray, scale: np.ndarray) -> None:
    for row in range(len(rows)):
        for i in range(len(shift)):
            value = (rows[row, i] - shift[i]) * scale[i]  # a NaN passes, to be noticed
            value = LARGEST_FEATURE if value > LARGEST_FEATURE else value
            rows[row, i] = -LARGEST_FEATURE if value < -LARGEST_FEATURE else value


class RewardNormalizer(_Running):
    """Gives the `factor` that brings the discounted sum of rewards to a mean square of 1.

    Its deviation would not do, since a constant reward in an endless life has none.
    """

    def __init__(self, worlds: int, discount: float, enabled: bool):
        self.enabled, self._discount, self._sums = enabled, discount, np.zeros(worlds)
        names = ("count", "mean_square", "largest")
        self._stored = {f"rewards.{name}": np.zeros(1) for name in names}
        self.learn(np.zeros((0, worlds)), np.zeros((0, worlds), bool))

    def learn(self, rewards: np.ndarray, ends: np.ndarray) -> None:
        """Add `rewards`, an array [step, world]. A sum starts again after each of the `ends`."""
        if self.enabled:
            _add_rewards(rewards, ends, self._discount, self._sums, *self._stored.values())

    @property
    def factor(self) -> float:
        _, mean_square, largest = (array.item() for array in self._stored.values())
        size = max(mean_square**0.5, largest / LARGEST_REWARD)
        return 1 / size if self.enabled and size else 1.0


@_compiled
def _add_rewards(
    rewards: np.ndarray,
    ends: np.ndarray,
    discount: float,
    sums: np.ndarray,
    count: np.ndarray,
    mean_square: np.ndarray,
    largest: np.ndarray,
) -> None:
    for step in range(len(rewards)):
        for world in range(len(sums)):
            total = discount * sums[world] + rewards[step, world]
            sums[world] = 0 if ends[step, world] else total
            count[0] += 1
            mean_square[0] += (total * total - mean_square[0]) / count[0]
            largest[0] = max(largest[0], abs(rewards[step, world]))
