"""Reading what an env shows: observations, checked against their space, and action masks."""

from operator import le
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ecorl_ma.core.masks import mask_size
from ecorl_ma.support.errors import InputError, TaskError

ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)
OVERSHOOT = 100
"""Physics engines overshoot their bounds, so a float may be this many times its range outside."""
_SHORT = 32  # Python compares up to this many numbers sooner than NumPy does


class Observations:
    """Copies an env's observations, since some envs reuse a buffer, and leaves out their text.

    Attributes:
        space: The env's space without the text.
        left_out: The name of each part that is text.
    """

    _any_value = False
    """Whether the space holds all bytes, as most pictures' do."""

    def __init__(self, space: Space, name: str = "observation") -> None:
        self.space: Any = space
        self.left_out: list[str] = []
        self._name = name
        self._parts: dict[Any, Observations] | None = None
        self._short: tuple[list, list] | None = None
        if isinstance(space, spaces.Dict | spaces.Tuple):
            self._split(space)
        elif isinstance(space, ARRAYS):
            self._low, self._high = _limits(space)
            if isinstance(space, spaces.Box) and len(space.shape) == 1 and space.shape[0] <= _SHORT:
                self._short = self._low.tolist(), self._high.tolist()
            self._form = space.shape, space.dtype
            if isinstance(space, spaces.Box) and space.dtype == np.uint8:
                self._any_value = not space.low.any() and bool((space.high == 255).all())
        else:
            raise InputError(
                f"its {name} is a {type(space).__name__}, which is not an array of numbers: "
                "convert it or leave it out with a wrapper"
            )

    def _split(self, space: spaces.Dict | spaces.Tuple) -> None:
        self._parts = {}
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            name = f"{self._name}[{key!r}]"
            if part.dtype is not None and part.dtype.kind == "U":
                self.left_out.append(name)
            else:
                self._parts[key] = Observations(part, name)
                self.left_out += self._parts[key].left_out
        if not self._parts:
            raise InputError(f"its {self._name} holds no numbers: convert it with a wrapper")
        if self.left_out and isinstance(space, spaces.Dict):
            self.space = spaces.Dict([(key, part.space) for key, part in self._parts.items()])
        elif self.left_out:
            self.space = spaces.Tuple(part.space for part in self._parts.values())

    def read(self, observation: Any) -> Any:
        """A new element of `space`, or an error that says how `observation` is outside it."""
        if self._parts is None:
            return (
                observation.copy() if self._plainly_fits(observation) else self._array(observation)
            )
        try:
            parts = {key: part.read(observation[key]) for key, part in self._parts.items()}
        except (LookupError, TypeError):
            raise TaskError(f"its {self._name} lacks a part of {self.space}") from None
        return parts if isinstance(self.space, spaces.Dict) else tuple(parts.values())

    def _plainly_fits(self, given: Any) -> bool:
        if type(given) is not np.ndarray or (given.shape, given.dtype) != self._form:
            return False
        if self._any_value:
            return True
        if not self._short:
            return False
        (low, high), values = self._short, given.tolist()
        return all(map(le, low, values)) and all(map(le, values, high))

    def _array(self, given: Any) -> Any:
        space, name = self.space, self._name
        single = isinstance(space, spaces.Discrete)
        if single and isinstance(given, int | np.integer) and self._low <= given <= self._high:
            return space.dtype.type(given)
        array = np.asarray(given)
        if array.dtype.kind not in "iubf":
            raise TaskError(f"its {name} {given!r:.80} is not an array of numbers")
        if array.shape != space.shape:
            raise TaskError(f"its {name} has shape {array.shape}, and its space {space.shape}")
        inside = (array >= self._low) & (array <= self._high)
        if array.dtype.kind == "f" and space.dtype.kind != "f":
            inside &= array == array.round()
        if np.count_nonzero(inside) < array.size:
            stray = array[~inside][0]
            cause = "NaN" if np.isnan(stray) else f"{stray:g}, so it is not in {space}"
            raise TaskError(f"its {name} holds {cause}")
        copy = array.astype(space.dtype)
        return copy[()] if single else copy


def _limits(space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.Discrete):
        return int(space.start), int(space.start + space.n - 1)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    if isinstance(space, spaces.MultiBinary):
        return 0, 1
    if space.dtype.kind != "f":
        return space.low, space.high
    with np.errstate(over="ignore"):
        margin = OVERSHOOT * np.maximum(space.high - space.low, 1)
        return space.low - margin, space.high + margin


def read_mask(given: Any, space: Space) -> np.ndarray:
    """An env's mask in the form of `core.masks`, from that form or the one of `space.sample`."""
    if isinstance(given, tuple | list) and given and np.ndim(given[0]):
        given = np.concatenate([np.ravel(part) for part in given])
    mask, size = np.ravel(given), mask_size(space)
    if isinstance(space, spaces.MultiBinary) and mask.dtype.kind == "i" and 2 * len(mask) == size:
        mask = np.stack([mask != 1, mask != 0], axis=1).ravel()  # each bit is 0, 1, or 2 for either
    if len(mask) != size or mask.min() < 0:
        raise TaskError(f"its action mask is {mask}, and {space} needs {size} zeros and ones")
    return (mask != 0).view(np.int8)
