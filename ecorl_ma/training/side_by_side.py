"""`side_by_side`: a student's worlds as one batch, with a row for each."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import gymnasium
import numpy as np

from ecorl_ma.core.masks import stack_masks
from ecorl_ma.core.world import Observed, Stepped
from ecorl_ma.support.batches import stack
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.training.curriculum import Curriculum
from ecorl_ma.training.pool import check_one_each
from ecorl_ma.training.view import RunView, WorldsInTurn

_NOT_UNDER_WAY = "a world has no episode under way: call observe() before each step()"


class SideBySide(ABC):
    """Worlds that step together. Call `observe` before each `step`.

    The next call of either may write over the arrays that they return, so copy what you keep, and
    do not write to them.

    Attributes:
        count: The number of worlds.
    """

    count: int

    @abstractmethod
    def observe(self) -> Observed:
        """Return the observations, first resetting each world whose episode has ended."""

    @abstractmethod
    def step(self, actions: Any) -> Stepped:
        """Take one step in every world.

        Args:
            actions: An action for each world.
        """


def side_by_side(env: gymnasium.Env, seed: int | None = None) -> SideBySide:
    """The worlds of `env` as one batch.

    For the env that a `Run` gives to `learn`, these are all its worlds; grids, mazes and the Food
    Collector then step in one compiled call. Any other env is a batch of one that starts with a
    reset. Call `side_by_side` once for each env, and reuse the result.

    Args:
        env: A Gymnasium env. Its `info["action_mask"]`, if any, gives the masks.
        seed: For the first reset of an env that is not a `Run`'s.
    """
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"side_by_side needs one Gymnasium env, not {env!r}: for several, use Run(worlds=…)"
        )
    if not isinstance(env, RunView | WorldsInTurn):
        return _AnyEnv(env, seed)
    if len(env.worlds) == env.curriculum.worlds and type(env.worlds[0]) is RunView:
        return _WholePool(env.curriculum)
    return _SomeViews(env.worlds)


class _WholePool(SideBySide):
    def __init__(self, curriculum: Curriculum) -> None:
        self._curriculum, self.count = curriculum, curriculum.worlds
        self._pool, self._ledger = curriculum.classroom.pool, curriculum.classroom.ledger
        # The results are made once, since the pool reuses its arrays too.
        self._starts, self._terminated, self._truncated = (
            np.zeros(self.count, bool) for _ in range(3)
        )
        seen = self._pool.observations()
        self._observed = Observed(seen, None, self._starts)
        self._stepped = Stepped(seen, self._pool.rewards, self._terminated, self._truncated)
        self._new: Collection[int] = ()
        self._events: Collection[int] = ()

    def observe(self) -> Observed:
        if ended := self._ledger.ended:
            self._curriculum.reset(sorted(ended))
        seen, masks, starts = self._pool.observations(), self._pool.all_masks(), self._starts
        for row in self._new:
            starts[row] = False
        self._new = self._ledger.newborn()
        for row in self._new:
            starts[row] = True
        return self._observed if masks is None else Observed(seen, masks, starts)

    def step(self, actions: Any) -> Stepped:
        if self._ledger.ended:
            raise EcorlError(_NOT_UNDER_WAY)
        terminated, truncated = self._terminated, self._truncated
        for row in self._events:
            terminated[row] = truncated[row] = False
        self._events = events = self._curriculum.step_all(actions)
        for row in events:
            _, _, terminated[row], truncated[row] = events[row]
        self._pool.observations()  # brings them up to date
        return self._stepped


class _SomeViews(SideBySide):
    """A part of a run's worlds, such as one agent's, or views that do more than step them."""

    def __init__(self, views: list[RunView]) -> None:
        self._views, self.count = views, len(views)
        self._ledger = views[0].curriculum.classroom.ledger

    def observe(self) -> Observed:
        observations, infos = zip(*(view.reset() for view in self._views), strict=True)
        return _observed(observations, infos, [not self._ledger.age(v.row) for v in self._views])

    def step(self, actions: Any) -> Stepped:
        check_one_each(actions, self.count)
        if any(view.row in self._ledger.ended for view in self._views):
            raise EcorlError(_NOT_UNDER_WAY)
        return _stepped([view.step(actions[row]) for row, view in enumerate(self._views)])


class _AnyEnv(SideBySide):
    count = 1

    def __init__(self, env: gymnasium.Env, seed: int | None) -> None:
        self._env, self._seed = env, seed
        self._now: Observed | None = None

    def observe(self) -> Observed:
        if self._now is None:
            observation, info = self._env.reset(seed=self._seed)
            self._seed, self._now = None, _observed([observation], [info], [True])
        return self._now

    def step(self, actions: Any) -> Stepped:
        check_one_each(actions, self.count)
        if self._now is None:
            raise EcorlError(_NOT_UNDER_WAY)
        step = observation, _, terminated, truncated, info = self._env.step(actions[0])
        self._now = None if terminated or truncated else _observed([observation], [info], [False])
        return _stepped([step])


def _observed(observations: Sequence[Any], infos: Sequence[dict], starts: list[bool]) -> Observed:
    masks = stack_masks([info.get("action_mask") for info in infos])
    return Observed(stack(observations), masks, np.array(starts))


def _stepped(steps: Sequence[tuple]) -> Stepped:
    observations, rewards, terminated, truncated, _ = zip(*steps, strict=True)
    ends = np.array(terminated, bool), np.array(truncated, bool)
    return Stepped(stack(observations), np.array(rewards, float), *ends)
