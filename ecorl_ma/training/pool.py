"""A pool of worlds, which shapes, resets and steps them, and counts nothing.

`Pool` steps its worlds one by one, here or in worker processes. `CompiledPool` steps them all in
one call. Both give the same numbers.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from ecorl_ma.core.knobs import Shaping
from ecorl_ma.core.levels import Level
from ecorl_ma.core.masks import allows, mask_size
from ecorl_ma.core.world import Event, Spawns, Transition, World, WorldBatch
from ecorl_ma.support.batches import copied, stack_in, take
from ecorl_ma.support.errors import TaskError
from ecorl_ma.training.game import Game
from ecorl_ma.training.slot import Slot, Start

Calls = Mapping[int, tuple[Any, ...]]
"""The arguments of one call, for each world that is to get it."""


class Slots(Protocol):
    """A pool's slots, wherever they are."""

    def __getitem__(self, row: int) -> Slot: ...

    def call(self, method: str, calls: Calls) -> dict[int, Any]:
        """What a method of `Slot` returns in each of these worlds."""


class LocalSlots(dict[int, Slot]):
    """Slots in this process, by row."""

    def call(self, method: str, calls: Calls) -> dict[int, Any]:
        results, function = {}, getattr(Slot, method)
        try:
            for row, arguments in calls.items():
                results[row] = function(self[row], *arguments)
        except TaskError as error:
            if list(self) == [0]:
                raise
            raise TaskError(f"world {row} failed {error}") from error
        return results


def open_pool(games: Sequence[Game], seeds: Sequence[int]) -> "Pool":
    """A pool of new worlds in this process: compiled, if they can be."""
    slots = LocalSlots(enumerate(map(Slot, games, seeds)))
    compiled = games[0].render_mode != "human" and _batch_kind(slots[0].world)
    return (CompiledPool if compiled else Pool)(games, slots)


class Pool:
    """Worlds that are numbered from 0, and what each of them showed last.

    Attributes:
        games: The game of each world.
        masks: Each world's action mask, or None where all is allowed.
        masked: Whether each world's last action was one that its mask forbade.
        infos: Each world's own info.
        rewards: The student's rewards at the last `step_all`.
    """

    def __init__(self, games: Sequence[Game], slots: Slots) -> None:
        self.games, self.count, self._slots = games, len(games), slots
        self.masks: list[np.ndarray | None] = [None] * self.count
        self.masked = [False] * self.count
        self.infos: list[Mapping[str, Any]] = [{}] * self.count
        self.rewards = np.zeros(self.count)
        self._seen: dict[int, Any] = {}

    def world(self, row: int) -> World:
        return self._slots[row].world

    def call(self, method: str, *arguments: Any, rows: Iterable[int] | None = None) -> list[Any]:
        """What a method of `Slot` returns in each of `rows`, or else in every world."""
        calls = dict.fromkeys(range(self.count) if rows is None else rows, arguments)
        return list(self._slots.call(method, calls).values())

    def shape(self, rows: Iterable[int], asked: Shaping) -> dict[int, Shaping]:
        """Set the knobs of these worlds. Returns the values in effect, where they may be new."""
        return self._slots.call("shape", dict.fromkeys(rows, (asked,)))

    def reset(self, levels: Mapping[int, Level | None], asked: Shaping) -> dict[int, Start]:
        starts = self._slots.call("reset", {row: (asked, levels[row]) for row in levels})
        for row, start in starts.items():
            self._seen[row], self.masks[row], self.infos[row], _ = start
            self.masked[row] = False
        return starts

    def step(self, row: int, action: Any) -> Transition:
        """Step one world of this process, by an action that has been checked."""
        return self._note_step(row, action, *self._slots[row].step(action))

    def step_all(self, actions: Any, resting: Collection[int]) -> dict[int, Event]:
        """Step every world but the `resting`. Returns the events, by row."""
        calls = {
            row: (game.checked_action(actions[row]),)
            for row, game in enumerate(self.games)
            if row not in resting
        }
        events = {}
        self.rewards.fill(0)
        for row, step in self._slots.call("step", calls).items():
            transition = self._note_step(row, calls[row][0], *step)
            self.rewards[row] = transition[1]
            if any(event := transition[2:]):
                events[row] = event
        return events

    def observation(self, row: int) -> Any:
        """A copy of one world's latest observation."""
        return copied(self._seen[row])

    def observations(self) -> Any:
        """All the latest observations as a batch, which a later call may write over."""
        rows = [self._seen[row] for row in range(self.count)]
        return stack_in(self.games[0].task.observation_space, rows)

    def all_masks(self) -> np.ndarray | None:
        """The masks as a batch; None if no world has one."""
        if all(mask is None for mask in self.masks):
            return None
        return np.array([self.allowed(row) for row in range(self.count)], np.int8)

    def allowed(self, row: int) -> np.ndarray:
        """One world's mask as bools, also if it has none."""
        if (mask := self.masks[row]) is None:
            return np.ones(mask_size(self.games[row].task.action_space), bool)
        return mask.astype(bool)

    def take_spawns(self) -> Spawns:
        return Spawns.merged(self.call("take_spawns"))

    def _note_step(
        self, row: int, action: Any, step: Transition, mask: np.ndarray | None, info: Mapping
    ) -> Transition:
        before, space = self.masks[row], self.games[row].task.action_space
        self.masked[row] = before is not None and not allows(space, before, action)
        self._seen[row], self.masks[row], self.infos[row] = step[0], mask, info
        return step


class CompiledPool(Pool):
    """Built-in worlds, which join a `WorldBatch` when they are first asked to act as one.

    `_seen` holds only the observations that are newer than the batch's rows.
    """

    def __init__(self, games: Sequence[Game], slots: Slots) -> None:
        super().__init__(games, slots)
        self._batch: WorldBatch | None = None
        self._observations: Any = None
        self._actions, self._everyone = np.zeros(self.count, np.int64), np.ones(self.count, bool)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_batch": None}  # each world is pickled with a copy of its own row

    def shape(self, rows: Iterable[int], asked: Shaping) -> dict[int, Shaping]:
        if self._batch and not self._batch.recalls:
            rows = [row for row in rows if self._slots[row].values != asked]
        return super().shape(rows, asked)

    def step(self, row: int, action: Any) -> Transition:
        transition = self._slots[row].world.step(action)
        self._seen[row] = transition[0]
        return transition

    def step_all(self, actions: Any, resting: Collection[int]) -> dict[int, Event]:
        self._actions[:] = np.asarray(actions).ravel()
        if not resting:
            return self._joined().step(self._actions, self._everyone)
        rows, playing = list(resting), self._everyone.copy()
        playing[rows] = False
        seen = {row: self.observation(row) for row in rows}
        events = self._joined().step(self._actions, playing)
        self._seen, self.rewards[rows] = seen, 0
        return events

    def observation(self, row: int) -> Any:
        return copied(self._seen[row] if row in self._seen else take(self._observations, row))

    def observations(self) -> Any:
        self._joined()
        return self._observations

    def all_masks(self) -> None:
        return None

    def take_spawns(self) -> Spawns:
        if self._batch is None:
            return super().take_spawns()
        return Spawns.of_columns(*self._batch.take_spawns())

    def _joined(self) -> WorldBatch:
        """The batch, brought up to date."""
        if self._batch is None:
            if self._observations is None:
                self._observations = super().observations()
            worlds = [self.world(row) for row in range(self.count)]
            self._batch = _batch_kind(worlds[0])(worlds, self._observations, self.rewards)
        while self._seen:
            self._batch.restart(*self._seen.popitem())
        return self._batch


def _batch_kind(world: World) -> Any:
    """The `WorldBatch` that `world` can join, if any. A subclass of a world inherits none."""
    return vars(type(world)).get("batch")
