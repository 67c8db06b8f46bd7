"""A running environment: a `World` to train in, and `Trials` to be evaluated on."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ecorl_ma.core.masks import stack_masks
from ecorl_ma.support.batches import stack
from ecorl_ma.support.errors import EcorlError

Transition = tuple[Any, float, float, bool, bool, bool]
"""Observation, reward, task reward (free of shaping terms), solved, terminated, truncated."""

Event = tuple[float, bool, bool, bool]
"""A step's task reward, solved, terminated and truncated, where not all of them are zero."""

Tally = tuple[int, float, float]
"""The fields of `Spawns`."""

Tallies = tuple[list[int], list[float], list[float]]
"""The same as three lists, with an entry for each world."""


class Spawns(NamedTuple):
    """How many objects were placed, and how far from the student (0 where there were none)."""

    placed: int = 0
    mean_distance: float = 0.0
    max_distance: float = 0.0

    @classmethod
    def merged(cls, parts: Iterable[Tally]) -> "Spawns":
        """The statistics of all the placements in `parts`."""
        return cls.of_columns(*zip(*parts, cls(), strict=True))

    @classmethod
    def of_columns(
        cls, counts: Sequence[Any], means: Sequence[float], farthest: Sequence[float]
    ) -> "Spawns":
        """As `merged`, from a sequence for each field."""
        placed = sum(counts)
        if not placed:
            return cls()
        if placed in counts:  # one part has them all, and keeps its mean to the last digit
            only = counts.index(placed)
            return cls(placed, means[only], farthest[only])
        return cls(placed, sum(map(operator.mul, counts, means)) / placed, max(farthest))


class Observed(NamedTuple):
    """What the worlds show before a step, as `Policy.act` takes it.

    Attributes:
        observations: A row for each world (a dict of batches, for a Dict space).
        masks: int8, 1 where an action is allowed, or None if the task allows all.
        starts: True on the first step of an episode or a life.
    """

    observations: Any
    masks: np.ndarray | None
    starts: np.ndarray


class Stepped(NamedTuple):
    """What followed a step.

    Attributes:
        observations: A row for each world; where an episode ended, its last observation.
        rewards: float64.
        terminated: True where the task ended the episode.
        truncated: True where a time limit did.
    """

    observations: Any
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class WorldBatch(ABC):
    """Built-in worlds whose arrays are rows of shared ones, so that one call steps them all.

    Each world goes on working by itself. None has action masks or an info of its own.

    Args:
        worlds: Of one task and condition, and already laid out.
        observations: The batch that each step writes to.
        rewards: The array that each step writes its rewards to.
    """

    recalls = False
    """Whether `World.shape` does something even with the values that are in force."""

    def __init__(self, worlds: Sequence[Any], observations: Any, rewards: np.ndarray) -> None:
        self._worlds, self._observations, self._rewards = worlds, observations, rewards

    @abstractmethod
    def step(self, actions: np.ndarray, playing: np.ndarray) -> dict[int, Event]:
        """Take one of the int64 `actions` in each world that is `playing`; return events by row.

        The other worlds keep their rewards, and their observations may be cleared.
        """

    def reset(self, row: int) -> None:
        """`World.reset` in one of the worlds."""
        self.restart(row, self._worlds[row].reset())

    def restart(self, row: int, observation: Any) -> None:
        """Take note that a world was reset or stepped by itself, and gave `observation`."""
        for name, part in observation.items():
            self._observations[name][row] = part

    def take_spawns(self) -> Tallies:
        """What each world's `take_spawns` would give."""
        count = len(self._worlds)
        return [0] * count, [0.0] * count, [0.0] * count


class World(ABC):
    """One running copy of a task's environment, for training.

    The platform calls `shape`, then `reset`, then `step`.

    A subclass may add `reset_to(level)`: a `reset` whose episode depends only on `level`. The
    level's knobs are set before it is called. Without this method, each level gets a new world.
    """

    @abstractmethod
    def shape(self, values: Mapping[str, Any]) -> None:
        """Set the knobs. This is called before the first reset and at the start of each lesson.

        Args:
            values: A value for every knob.
        """

    @abstractmethod
    def reset(self) -> Any:
        """Start an episode under the current knob values, and return the observation."""

    @abstractmethod
    def step(self, action: Any) -> Transition:
        """Take one step. The platform enforces the time limit, so the world need not.

        Args:
            action: An element of the task's action space.

        Returns:
            The observation (a new object), the student's reward, the task's reward without shaping
            terms, and whether the step solved the task, terminated the episode, or truncated it.
        """

    @abstractmethod
    def state(self) -> np.ndarray:
        """The full state, in the task's `state_space`."""

    def shaping_in_play(self, asked: Mapping[str, Any]) -> Mapping[str, Any]:
        """The knob values that are really in effect, for the record.

        Override this if some knobs only take effect at the next reset or solve.

        Args:
            asked: The values last given to `shape`.
        """
        return asked

    def action_mask(self) -> np.ndarray | None:
        """A new int8 array with 1 for each allowed action; None if the task has no masks."""
        return None

    def own_info(self) -> Mapping[str, Any]:
        """The `info` that the env inside gave at its latest reset or step.

        Every view shows it beside the platform's keys, and teachers read it as `Episode.info`. It
        is kept without a copy, so a later step must not change it.
        """
        return {}

    def take_spawns(self) -> Spawns:
        """Statistics of the objects placed since the last call."""
        return Spawns()

    def visits(self) -> np.ndarray | None:
        """Visit counts since training began, as a 2-D int64 array with -1 for walls; or None."""
        return None

    def frame(self) -> np.ndarray | None:
        """An RGB image as a height × width × 3 uint8 array; None if the task cannot be drawn."""
        return None

    def text(self) -> str:
        """The world as text, for a terminal."""
        return str(self.state())


class Trials(ABC):
    """A batch of validation or probe levels that are played in parallel.

    Each level is one row of the batch, or several adjacent rows. A finished row ignores further
    steps. Trials from `Task.level_trials` have one row for each level, and must also keep `rewards`
    and `terminated` up to date.
    """

    done: np.ndarray
    """For each row, whether it has finished. Play stops when all have, or at the step limit."""
    rewards: np.ndarray
    """The reward that each row got at the last step."""
    terminated: np.ndarray
    """For each row, whether the task ended it, rather than the time limit."""
    layouts: Sequence[Any] = ()
    """Each level's layout, if the task has them, so that validation's can be kept from teachers."""

    @abstractmethod
    def observations(self) -> Any:
        """A new batch of observations, with one for every row, finished or not."""

    @abstractmethod
    def step(self, actions: np.ndarray) -> None:
        """Take one step in each unfinished row.

        Args:
            actions: An action for every row, finished or not.
        """

    @abstractmethod
    def scores(self) -> np.ndarray:
        """Each level's score, as a float."""

    @abstractmethod
    def successes(self) -> np.ndarray:
        """Whether each level was solved, as a bool."""

    def masks(self) -> np.ndarray | None:
        """Each row's action mask, or None if all actions are always allowed."""
        return None

    def own_info(self, row: int) -> Mapping[str, Any]:
        """As `World.own_info`, for one row.

        Args:
            row: The row's index.
        """
        return {}

    def frame(self, row: int) -> np.ndarray | None:
        """An RGB image of one row; None if the task cannot be drawn.

        Args:
            row: The row's index.
        """
        return None

    def text(self, row: int) -> str | None:
        """One row as text; None if the task has no text form.

        Args:
            row: The row's index.
        """
        return None

    def planned_actions(self) -> np.ndarray:
        """The `planner` student's actions, chosen from the full state."""
        raise EcorlError("this task has no planner")


class WorldTrials(Trials):
    """Any worlds as trials, stepped one by one. A row's score is its return.

    Args:
        started: Each world, with its present observation.
        until_solved: A row ends at its first solve instead, and its score is 1 or 0.
    """

    def __init__(self, started: Sequence[tuple[World, Any]], until_solved: bool = False) -> None:
        self.worlds = [world for world, _ in started]
        self._observations = [observation for _, observation in started]
        self._until_solved = until_solved
        self.rewards, self._returns = np.zeros((2, len(started)))
        self.done, self.terminated, self._solved = np.zeros((3, len(started)), bool)

    def observations(self) -> Any:
        return stack(self._observations)

    def masks(self) -> np.ndarray | None:
        if (masks := stack_masks([world.action_mask() for world in self.worlds])) is not None:
            masks[self.done] = 1  # an episode's last state may allow nothing
        return masks

    def step(self, actions: np.ndarray) -> None:
        for row in np.flatnonzero(~self.done).tolist():
            step = self.worlds[row].step(actions[row])
            self._observations[row], reward, task_reward, solved, terminated, truncated = step
            self.rewards[row] = reward
            self._returns[row] += task_reward
            if solved or terminated or truncated:
                self._solved[row] |= solved
                self.terminated[row] = terminated
                self.done[row] = terminated or truncated or self._until_solved

    def scores(self) -> np.ndarray:
        return (self._solved if self._until_solved else self._returns).astype(float)

    def successes(self) -> np.ndarray:
        return self._solved.copy()

    def own_info(self, row: int) -> Mapping[str, Any]:
        return self.worlds[row].own_info()

    def frame(self, row: int) -> np.ndarray | None:
        return self.worlds[row].frame()

    def text(self, row: int) -> str:
        return self.worlds[row].text()
