"""Recording episodes for the teacher. The student's values are computed only if they are read."""

import functools
import inspect
import pickle
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ecorl_ma.core.knobs import Shaping
from ecorl_ma.core.levels import Episode, Estimates, Level, MissingValues
from ecorl_ma.core.student import Policy
from ecorl_ma.core.world import Event
from ecorl_ma.support.batches import concatenate, copied, put, stack, take
from ecorl_ma.support.errors import PluginError
from ecorl_ma.training.pool import Pool

Steps = tuple[Any, np.ndarray | None, np.ndarray]
"""An episode's observations and masks, the final ones included, and its actions."""

_TAPE_ROUNDS = 32, 1024
_TAPE_BYTES = 2**18  # it is part of every checkpoint


class Values:
    """An `Episode.estimate`: it asks the policy once, then lets go of the observations."""

    def __init__(self, make_policy: Callable[[], Policy], steps: Callable[[], Steps]) -> None:
        self._source: tuple[Callable[[], Policy], Callable[[], Steps]] | None = make_policy, steps
        self._estimates = Estimates(np.zeros(0))

    def __call__(self) -> Estimates:
        if self._source:
            make_policy, steps = self._source
            policy = make_policy()
            values = _ask(values_method(policy), *steps())
            self._estimates = Estimates(values, getattr(policy, "discount", None))
            self._source = None
        return self._estimates


def values_method(policy: Policy) -> Callable[..., Any]:
    if not (method := getattr(policy, "values", None)):
        raise MissingValues("it needs value estimates, and the student's policy has no values()")
    return method


@functools.lru_cache(8)  # reading a signature costs more than the values of a short episode
def _takes_actions(function: Callable[..., Any]) -> bool:
    return "actions" in inspect.signature(function).parameters


def _ask(
    method: Callable[..., Any], observations: Any, masks: np.ndarray | None, actions: np.ndarray
) -> np.ndarray:
    starts = np.arange(len(actions) + 1) == 0
    if masks is not None and not masks[-1].any():  # an episode's last state may allow nothing
        masks[-1] = 1
    extra = {"actions": actions} if _takes_actions(getattr(method, "__func__", method)) else {}
    values = np.array(method(observations, masks=masks, starts=starts, **extra), float)
    if values.shape != starts.shape or not np.isfinite(values).all():
        raise PluginError(
            f"the student's values() must return {len(starts)} finite numbers, not {values}"
        )
    values.flags.writeable = False
    return values


class RewardRecording:
    """A training episode's rewards while it is played."""

    solved = False
    estimate: Values | None = None
    _earlier_rewards = np.zeros(0)

    def __init__(self, level: Level) -> None:
        self._level = level
        self._rewards: list[float] = []

    def add(self, action: Any, observation: Any, reward: float, mask: np.ndarray | None) -> None:
        self._rewards.append(reward)

    def add_mask(self, mask: np.ndarray | None) -> None:
        pass

    def add_stretch(self, rewards: np.ndarray, seen: tuple[np.ndarray, Any] | None) -> None:
        """Add several steps, but for their masks. `seen` has their actions and observations."""
        if self._rewards or len(self._earlier_rewards):
            rewards = np.concatenate((self._earlier_rewards, self._rewards, rewards))
            self._rewards = []
        self._earlier_rewards = rewards

    def episode(self, terminated: bool, info: Mapping[str, Any]) -> Episode:
        rewards = self._earlier_rewards
        return Episode(
            level=self._level,
            rewards=np.concatenate((rewards, self._rewards)) if self._rewards else rewards,
            solved=self.solved,
            terminated=bool(terminated),
            info=dict(info),
            estimate=self.estimate,
        )


class Recording(RewardRecording):
    """Also keeps all that the values are computed from. Saved curricula refer to its `_steps`."""

    def __init__(
        self,
        level: Level,
        observation: Any,
        mask: np.ndarray | None,
        make_policy: Callable[[], Policy],
    ) -> None:
        super().__init__(level)
        self._make_policy = make_policy
        self._actions: list[Any] = []
        self._stretches: list[Any] = []  # batches of the observations before those in `_seen`
        self._seen, self._masks = [observation], [] if mask is None else [mask]

    def add(self, action: Any, observation: Any, reward: float, mask: np.ndarray | None) -> None:
        self._rewards.append(reward)
        self._actions.append(copied(action))  # since the student may write to these arrays
        self._seen.append(copied(observation))
        self.add_mask(mask)

    def add_mask(self, mask: np.ndarray | None) -> None:
        if self._masks:
            self._masks.append(np.ones_like(self._masks[0]) if mask is None else mask)

    def add_stretch(self, rewards: np.ndarray, seen: tuple[np.ndarray, Any] | None) -> None:
        assert seen
        super().add_stretch(rewards, seen)
        self._actions.extend(seen[0])
        self._stretches, self._seen = [*self._observations(), seen[1]], []

    @property
    def estimate(self) -> Values:  # type: ignore[override]
        return Values(self._make_policy, self._steps)

    def _observations(self) -> list[Any]:
        return [*self._stretches, stack(self._seen)] if self._seen else self._stretches

    def _steps(self) -> Steps:
        masks = np.array(self._masks) if self._masks else None
        return concatenate(self._observations()), masks, np.array(self._actions)


class Tape:
    """The latest rounds of a pool, as arrays by round and then by world.

    Args:
        recordings: By row, those of the episodes under way.
        rewards: Those of one round.
        seen: Its actions and observations, if they are to be kept.
    """

    def __init__(
        self,
        recordings: dict[int, RewardRecording],
        rewards: np.ndarray,
        seen: tuple[np.ndarray, Any] | None,
    ) -> None:
        self._recordings = recordings
        self._room = int(np.clip(_TAPE_BYTES // len(pickle.dumps((rewards, seen))), *_TAPE_ROUNDS))
        self._rewards = self._track([rewards])
        self._seen: Any = seen and stack([seen], self._track)
        self._length, self._read_to = 0, [0] * len(rewards)

    def add(self, rewards: np.ndarray, seen: tuple[np.ndarray, Any] | None) -> None:
        if self._length == self._room:
            for row in self._recordings:
                self.hand_over(row)
            self._length, self._read_to = 0, [0] * len(rewards)
        self._rewards[self._length] = rewards
        if seen:
            self._seen[0][self._length] = seen[0]
            put(self._seen[1], self._length, seen[1])
        self._length += 1

    def skip(self, row: int) -> None:
        """Leave out one world's unread steps."""
        self._read_to[row] = self._length

    def hand_over(self, row: int) -> None:
        """Add one world's unread steps to its recording."""
        if self._read_to[row] < self._length:
            steps = slice(self._read_to[row], self._length), row
            seen = self._seen and (self._seen[0][steps].copy(), copied(take(self._seen[1], steps)))
            self._recordings[row].add_stretch(self._rewards[steps].copy(), seen)
            self._read_to[row] = self._length

    def _track(self, only: list[np.ndarray]) -> np.ndarray:
        return np.zeros((self._room, *only[0].shape), only[0].dtype)


class Recorder:
    """Records each world's episode. Rounds go to a tape, and reach the recordings in stretches.

    Args:
        on_end: Is given each finished episode.
        policy_of: Gives the student's policy in a world; None if no one needs its values.
    """

    def __init__(
        self, on_end: Callable[[Episode], None], policy_of: Callable[[int], Policy] | None
    ) -> None:
        self._on_end, self._policy_of = on_end, policy_of
        self._recordings: dict[int, RewardRecording] = {}
        self._tape: Tape | None = None
        self._unseeded = Level(None)

    def begin(self, row: int, level: Level | None, shaping: Shaping, pool: Pool) -> None:
        if level is None:
            if self._unseeded.shaping != shaping:  # most are like the last
                self._unseeded = Level(None, shaping)
            level = self._unseeded
        if self._policy_of:
            make_policy = functools.partial(self._policy_of, row)
            shown = pool.observation(row), pool.masks[row]
            self._recordings[row] = Recording(level, *shown, make_policy)
        else:
            self._recordings[row] = RewardRecording(level)
        if self._tape:
            self._tape.skip(row)

    def add_step(
        self, row: int, action: Any, observation: Any, reward: float, mask: np.ndarray | None
    ) -> None:
        if self._tape:
            self._tape.hand_over(row)
        self._recordings[row].add(action, observation, reward, mask)

    def add_round(self, actions: Any, pool: Pool, resting: Collection[int]) -> None:
        seen = None
        if self._policy_of:
            seen = np.asarray(actions, pool.games[0].task.action_space.dtype), pool.observations()
            if pool.all_masks() is not None:
                for row in self._recordings.keys() - resting:
                    self._recordings[row].add_mask(pool.masks[row])
        tape = self._tape = self._tape or Tape(self._recordings, pool.rewards, seen)
        tape.add(pool.rewards, seen)
        for row in resting:
            tape.skip(row)

    def note_event(self, row: int, event: Event, info: Mapping[str, Any]) -> None:
        _, solved, terminated, truncated = event
        recording = self._recordings[row]
        if solved:
            recording.solved = True
        if terminated or truncated:
            if self._tape:
                self._tape.hand_over(row)
            del self._recordings[row]
            self._on_end(recording.episode(terminated, info))
