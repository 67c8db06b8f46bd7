"""Observations as *frames*: rows of 32-bit words that a student stores and its networks read.

A frame holds the features of one observation and of the steps that the student remembers: one bit
each where the whole space is binary or discrete, else one float32 each.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from ecorl_ma import InputError
from ecorl_ma.support.compiled import unchecked
from students.networks.actions import Amounts, action_rule
from students.networks.compiling import compiled

WORD_BITS = 32
LARGEST_CODE = 31
"""An array of bytes with a larger value is a picture, and is divided by 255. MiniGrid's codes have
the same space as a picture, and dividing would flatten them."""
_LEAST_PICTURE = 8 * 8
_LOW_BITS, _GATHER = np.uint64(0x7F7F7F7F7F7F7F7F), np.uint64(0x0002040810204081)
"""Of eight bytes: all but each one's top bit, and the factor that moves those into the top byte."""
SCALES_PICTURES = "scales_pictures"
"""The name of a mark among the weights. Those stored without it were trained on whole bytes."""


class Part(NamedTuple):
    """One array or number in an observation."""

    path: tuple[str | int, ...]
    space: Any

    @property
    def one_hot(self) -> bool:
        return isinstance(self.space, spaces.Discrete | spaces.MultiDiscrete)

    @property
    def width(self) -> int:
        return spaces.flatdim(self.space)

    @property
    def may_be_picture(self) -> bool:
        in_bytes = isinstance(self.space, spaces.Box) and self.space.dtype == np.uint8
        return in_bytes and self.width >= _LEAST_PICTURE


class Group(NamedTuple):
    """The features that one tower of the network reads, in this order, the latest first."""

    name: str
    parts: list[Part]
    observations: int
    action_features: int
    start: int
    """The group's first feature in the frame, which begins a word."""

    @property
    def observation_width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def width(self) -> int:
        return self.observations * self.observation_width + self.action_features


class Layout:
    """Where each part of an observation, and of the memory, lies in a frame.

    `memory` and `remember` are the students' options of those names. With `towers`, a grid's view
    and inventory are a group each. Any other space is one, "body".
    """

    def __init__(
        self,
        space: Space,
        actions: Space,
        memory: int = 0,
        remember: str = "observations",
        towers: bool = True,
    ):
        parts = list(parts_of(space))
        if not sum(part.width for part in parts):
            raise InputError(f"this student has nothing to observe in {space}")
        self.rule = action_rule(actions)
        self.actions = self.rule.outputs
        self.remembers = memory > 0
        self.scales_pictures = any(part.may_be_picture for part in parts)
        past_observations = 0 if remember == "actions" else memory
        past_actions = 0 if remember == "observations" else memory
        remembers_amounts = past_actions and isinstance(self.rule, Amounts)
        self.binary = not (remembers_amounts or any(isinstance(p.space, spaces.Box) for p in parts))
        self.per_word = WORD_BITS if self.binary else 1
        by_path = {part.path: part for part in parts}
        self.is_grid = towers and self.binary and set(by_path) == {("view",), ("inventory",)}
        grouped = {"body": parts}
        if self.is_grid:
            grouped = {name: [by_path[(name,)]] for name in ("view", "inventory")}
        self.groups: list[Group] = []
        self.words = 0
        for name, members in grouped.items():
            action_features = 0 if name == "view" else past_actions * self.actions
            start = self.words * self.per_word
            self.groups.append(Group(name, members, 1 + past_observations, action_features, start))
            self.words += math.ceil(self.groups[-1].width / self.per_word)

    def marked(self, weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """`weights` as they are stored, with a mark if they read pictures as fractions."""
        return weights | ({SCALES_PICTURES: np.ones(1, np.float32)} if self.scales_pictures else {})

    def unmarked(self, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The networks' own among stored `weights`. From now on pictures are read as they were."""
        self.scales_pictures = SCALES_PICTURES in weights
        return {name: array for name, array in weights.items() if name != SCALES_PICTURES}

    @property
    def feature_bytes(self) -> int:
        """The length of what `Encoder.read` gives for one row."""
        return self.words * (WORD_BITS if self.binary else 4)

    def frames(self, features: bytes) -> np.ndarray:
        """The frames for what `Encoder.read` gave, in one call or in several that were joined."""
        rows = np.frombuffer(bytearray(features), np.int8).reshape(-1, self.feature_bytes)
        return self.packed(rows)

    def packed(self, rows: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """A frame for each row of features, in a new array or in `out`, which is contiguous."""
        frames = np.empty((len(rows), self.words), np.uint32) if out is None else out
        if self.binary:
            pack_bits(rows, frames)
        else:
            frames[...] = rows.view(np.uint32)
        return frames

    def features(self, frames: np.ndarray) -> list[np.ndarray]:
        """The float32 inputs of each tower."""
        if self.binary:
            whole = np.unpackbits(frames.view(np.uint8), axis=1, bitorder="little")
        else:
            whole = frames.view(np.float32)
        return [whole[:, g.start : g.start + g.width].astype(np.float32) for g in self.groups]


@unchecked
@compiled
def pack_bits(features: np.ndarray, frames: np.ndarray) -> None:
    """Fill `frames` with a bit for each of the int8 `features`. Both are contiguous."""
    for row in range(len(frames)):
        eights, octets = features[row].view(np.uint64), frames[row].view(np.uint8)
        for i in range(len(octets)):
            nonzero = (eights[i] | (eights[i] & _LOW_BITS) + _LOW_BITS) & ~_LOW_BITS
            octets[i] = nonzero * _GATHER >> np.uint64(56)


def parts_of(space: Space, path: tuple[str | int, ...] = ()) -> Iterator[Part]:
    if isinstance(space, spaces.Dict):
        for key, inner in space.items():
            yield from parts_of(inner, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, inner in enumerate(space):
            yield from parts_of(inner, (*path, index))
    elif isinstance(
        space, spaces.Box | spaces.MultiBinary | spaces.Discrete | spaces.MultiDiscrete
    ):
        yield Part(path, space)
    else:
        raise InputError(
            f"this student cannot observe a {type(space).__name__} space; it reads Box, "
            "MultiBinary, Discrete and MultiDiscrete, alone or in a Dict or Tuple"
        )


class Encoder:
    """Makes frames for `rows` worlds, and holds each world's memory."""

    def __init__(self, layout: Layout, rows: int):
        self._layout = layout
        dtype = np.int8 if layout.binary else np.float32
        self._features = np.zeros((rows, layout.words * layout.per_word), dtype)
        self._make_views()

    def encode(self, observations: Any, out: np.ndarray | None = None) -> np.ndarray:
        """The frames for a batch of observations; with one row, also for a single observation."""
        return self._layout.packed(self._filled(observations), out)

    def read(self, observations: Any) -> bytes:
        """The features of those frames, not yet packed: quicker to get, and fit to be a key."""
        return self._filled(observations).tobytes()

    def _filled(self, observations: Any) -> np.ndarray:
        for path, codes, features in self._parts:
            value = observations
            for key in path:
                value = value[key]
            if codes is None:
                features[...] = value
            else:
                features[...] = 0
                features[self._rows, np.asarray(value).reshape(-1, len(codes)) + codes] = 1
        for pictures in self._pictures if self._layout.scales_pictures else ():
            if pictures.max() > LARGEST_CODE:
                pictures[pictures.max(axis=1) > LARGEST_CODE] /= 255
        return self._features

    def encode_episodes(self, observations: Any, starts: np.ndarray, actions: Any) -> np.ndarray:
        """The frames for rows that are successive steps: each remembers the rows before it."""
        frames = self.encode(observations)
        if not self._layout.remembers or starts.all():
            return frames
        rows = np.arange(len(starts))
        ages = rows - np.maximum.accumulate(rows * starts)
        for history in self._observations:
            for back in range(1, history.shape[1]):
                known = rows[ages >= back]
                history[known, back] = history[known - back, 0]
        for history in self._actions:
            if actions is None:
                raise InputError("this student remembers its actions, so values() needs actions=…")
            for back in range(1, history.shape[1] + 1):
                known = rows[ages >= back]
                history[known, back - 1] = self._layout.rule.features(actions[known - back])
        return self.encode(observations)

    def remember(self, actions: Any) -> None:
        """Move the last observations, and the task's `actions` taken on them, into the past."""
        for history in self._observations:
            history[:, 1:] = history[:, :-1]
        for history in self._actions:
            history[:, 1:] = history[:, :-1]
            history[:, 0] = self._layout.rule.features(actions)

    def forget(self, rows: np.ndarray | int) -> None:
        self._features[rows] = 0

    def _make_views(self) -> None:
        self._parts: list[tuple[tuple[str | int, ...], np.ndarray | None, np.ndarray]] = []
        self._observations, self._actions, self._pictures = [], [], []
        self._rows = np.arange(len(self._features))[:, None]
        for group in self._layout.groups:
            start, width = group.start, group.observation_width
            if group.observations > 1:
                self._observations.append(self._view(start, (group.observations, width)))
            if group.action_features:
                actions = self._layout.actions
                shape = (group.action_features // actions, actions)
                self._actions.append(self._view(start + group.observations * width, shape))
            for part in group.parts:
                codes = _first_codes(part.space) if part.one_hot else None
                part_shape = (part.width,) if part.one_hot else part.space.shape
                self._parts.append((part.path, codes, self._view(start, part_shape)))
                if part.may_be_picture:
                    self._pictures.append(self._view(start, (part.width,)))
                start += part.width

    def _view(self, start: int, shape: tuple[int, ...]) -> np.ndarray:
        columns = self._features[:, start : start + math.prod(shape)]
        return columns.reshape(len(columns), *shape)

    def __getstate__(self) -> tuple[Layout, np.ndarray]:
        return self._layout, self._features

    def __setstate__(self, state: tuple[Layout, np.ndarray]) -> None:
        self._layout, self._features = state[0], state[1].copy()
        self._make_views()


def checked_masks(masks: Any, shape: tuple[int, ...]) -> np.ndarray:
    """`masks` as the kernel, which checks no index, needs them."""
    if np.shape(masks) != shape:
        raise InputError(f"the action mask has shape {np.shape(masks)}, not {shape}")
    return np.array(masks, np.int8, order="C")


def _first_codes(space: Any) -> np.ndarray:
    """What to add to each number of a discrete space to get the place of its one-hot feature."""
    sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(np.int64)
    return np.cumsum(sizes) - sizes - np.ravel(space.start).astype(np.int64)
