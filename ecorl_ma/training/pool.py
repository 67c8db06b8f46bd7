"""A pool of worlds, which shapes, resets and steps them, and counts nothing.

`Pool` steps its worlds one by one, here or in worker processes. `CompiledPool` steps them all in
one call. Both give the same numbers.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from gymnasium.vector.utils import create_empty_array

from ecorl_ma.core.knobs import Shaping
from ecorl_ma.core.levels import Level
from ecorl_ma.core.masks import allows, mask_size, stack_masks
from ecorl_ma.core.world import Event, Spawns, Transition, World
from ecorl_ma.support.batches import copied, put, stack, take
from ecorl_ma.support.errors import InputError, TaskError
from ecorl_ma.training.game import Game
from ecorl_ma.training.slot import Slot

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
        self._observations: Any = create_empty_array(games[0].task.observation_space, self.count)

    def world(self, row: int) -> World:
        return self._slots[row].world

    def call(self, method: str, *arguments: Any, rows: Iterable[int] | None = None) -> list[Any]:
        """What a method of `Slot` returns in each of `rows`, or else in every world."""
        calls = dict.fromkeys(range(self.count) if rows is None else rows, arguments)
        return list(self._slots.call(method, calls).values())

    def shape(self, rows: Iterable[int], asked: Shaping) -> dict[int, Shaping]:
        """Set the knobs of these worlds. Returns the values in effect, where they may be new."""
        return self._slots.call("shape", dict.fromkeys(rows, (asked,)))

    def reset(self, levels: Mapping[int, Level | None], asked: Shaping) -> dict[int, Shaping]:
        """Start an episode in these worlds. Returns the values in effect."""
        shapings, calls = {}, {row: (asked, levels[row]) for row in levels}
        for row, start in self._slots.call("reset", calls).items():
            self._seen[row], self.masks[row], self.infos[row], shapings[row] = start
            self.masked[row] = False
        return shapings

    def step(self, row: int, action: Any) -> Transition:
        """Step one world of this process."""
        action = self.games[row].checked_action(action)
        return self._note_step(row, action, *self._slots[row].step(action))

    def step_all(self, actions: Any, resting: Collection[int]) -> dict[int, Event]:
        """Step every world but the `resting`, which have just been reset. Returns events by row."""
        check_one_each(actions, self.count)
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
        """All the latest observations as a batch. Every call writes to the same arrays."""
        put(self._observations, ..., stack([self._seen[row] for row in range(self.count)]))
        return self._observations

    def all_masks(self) -> np.ndarray | None:
        """The masks as a batch; None if no world has one."""
        return stack_masks(self.masks)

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
        before, task = self.masks[row], self.games[row].task
        self.masked[row] = before is not None and not allows(task.action_space, before, action)
        self._seen[row], self.masks[row], self.infos[row] = step[0], mask, info
        return step


class CompiledPool(Pool):
    """Built-in worlds, which join a `WorldBatch` when they are first asked to act as one.

    `_seen` holds the observations that the batch lacks: all of them, until there is a batch.
    """

    def __init__(self, games: Sequence[Game], slots: Slots) -> None:
        super().__init__(games, slots)
        self._in_order = [slots[row] for row in range(self.count)]
        self._worlds = [slot.world for slot in self._in_order]
        self._choices = mask_size(games[0].task.action_space)
        self._batch: Any = None
        self._shape = (self.count,)
        self._actions, self._everyone = np.zeros(self.count, np.int64), np.ones(self.count, bool)

    def __getstate__(self) -> dict[str, Any]:
        """Each world is pickled with a copy of its own row, and joins a new batch."""
        rows = range(self.count) if self._batch else self._seen
        seen = {row: self.observation(row) for row in rows}
        return vars(self) | {"_batch": None, "_seen": seen}

    def shape(self, rows: Iterable[int], asked: Shaping) -> dict[int, Shaping]:
        slots, always = self._in_order, self._batch is None or self._batch.recalls
        return {
            row: slots[row].shape(asked) for row in rows if always or slots[row].values != asked
        }

    def reset(self, levels: Mapping[int, Level | None], asked: Shaping) -> dict[int, Shaping]:
        shapings = {}
        for row, level in levels.items():
            slot = self._in_order[row]
            if level or self._batch is None or row in self._seen:
                self._seen[row] = slot.start(asked, level)
            else:
                slot.prepare(asked)
                self._batch.reset(row)
            shapings[row] = slot.shaping()
        return shapings

    def step(self, row: int, action: Any) -> Transition:
        if not 0 <= action < self._choices:
            action = self.games[row].checked_action(action)
        transition = self._worlds[row].step(action)
        self._seen[row] = transition[0]
        return transition

    def step_all(self, actions: Any, resting: Collection[int]) -> dict[int, Event]:
        if getattr(actions, "shape", None) != self._shape:
            check_one_each(actions, self.count)
            actions = np.ravel(actions)
        self._actions[...] = actions  # the kernel checks their range
        if resting:
            return self._step_some(resting)
        if self._seen:
            self._join()
        return self._batch.step(self._actions, self._everyone)

    def observation(self, row: int) -> Any:
        return copied(self._seen[row] if row in self._seen else take(self._observations, row))

    def observations(self) -> Any:
        if self._seen:
            self._join()
        return self._observations

    def all_masks(self) -> None:
        return None

    def take_spawns(self) -> Spawns:
        if self._batch is None:
            return super().take_spawns()
        return Spawns.of_columns(*self._batch.take_spawns())

    def _step_some(self, resting: Collection[int]) -> dict[int, Event]:
        seen, playing = {row: self.observation(row) for row in resting}, self._everyone.copy()
        for row in resting:
            playing[row], self.rewards[row] = False, 0
        self._join()
        events = self._batch.step(self._actions, playing)
        self._seen.update(seen)
        return events

    def _join(self) -> None:
        """Bring the batch up to date."""
        if self._batch is None:
            kind = _batch_kind(self._worlds[0])
            self._batch = kind(self._worlds, self._observations, self.rewards)
        while self._seen:
            self._batch.restart(*self._seen.popitem())


def check_one_each(actions: Any, worlds: int) -> None:
    if np.ndim(actions) == 0 or len(actions) != worlds:
        raise InputError(f"{worlds} worlds need an action each, not {actions!r}")


def _batch_kind(world: World) -> Any:
    """The `WorldBatch` that `world` can join, if any. A subclass of a world inherits none."""
    return vars(type(world)).get("batch")
