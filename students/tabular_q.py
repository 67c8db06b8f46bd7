"""Q-learning (Watkins and Dayan, 1992), with a row for each observation that it has met."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from gymnasium import Env, Space, spaces
from pydantic import Field

from ecorl_ma import Context, InputError
from ecorl_ma.options import Share, checked
from ecorl_ma.support.batches import take
from students.settings import chosen_options

_GENERAL = {"discount": 0.9, "epsilon": 0.3, "learning_rate": None}
_RATE_DECAY = 0.7
"""The nth update of a value has the rate n ** -0.7: any power in (0.5, 1] converges."""
_MOST_TRUST = 10
"""A value that was learned under another shaping, or loaded, counts as so many updates at most."""


class TabularQ:
    """Tabular Q-learning, for tasks with few distinct observations.

    Args:
        discount: The discount factor; by default the task's, or else 0.9.
        epsilon: The probability of a random action in training; by default 0.3.
        learning_rate: A constant rate; by default n to the power −0.7 for a value's nth update,
            where n goes back to 10 when the teacher changes the task.
    """

    revision = 2

    @checked
    def __init__(
        self,
        context: Context,
        *,
        discount: Annotated[float, Field(ge=0, lt=1)] | None = None,
        epsilon: Share | None = None,
        learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None,
    ) -> None:
        options = chosen_options(TabularQ, "tabular-q", context, locals(), _GENERAL)
        actions = context.action_space
        if not (isinstance(actions, spaces.Discrete) and actions.start == 0):
            raise InputError(f"tabular-q needs Discrete actions from 0, not {actions}")
        if _continuous(context.observation_space):
            raise InputError("tabular-q needs discrete observations, and this task's are not")
        self.discount, self.epsilon, self.learning_rate = (options[name] for name in _GENERAL)
        self.settings = {"epsilon": self.epsilon}
        self._table = _Table(context.observation_space, int(actions.n), self.discount)
        self._updates: dict[tuple[bytes, int], tuple[int, Any]] = {}
        """For each value, how many it has had, and the shaping of the last."""
        self._rng = np.random.default_rng(context.seed)
        self._env: Env | None = None
        self._position: tuple[bytes, np.ndarray] | None = None

    def ranges(self, context: Context) -> dict[str, Any]:
        """What `ecorl tune` searches."""
        return {"epsilon": (0.05, 0.5), "learning_rate": (0.02, 0.5)}

    def learn(self, env: Env, steps: int) -> None:
        if env is not self._env:
            self._env, self._position = env, None
        for _ in range(steps):
            key, allowed = self._position or self._locate(*env.reset())
            row = self._table.rows[key]
            explore = self._rng.random() < self.epsilon
            action = int(
                allowed[self._rng.integers(len(allowed))]
                if explore
                else allowed[row[allowed].argmax()]
            )
            observation, reward, terminated, truncated, info = env.step(action)
            next_key, next_allowed = self._locate(observation, info)
            future = 0.0 if terminated else self._table.rows[next_key][next_allowed].max()
            target = float(reward) + self.discount * future
            row[action] += self._rate(key, action, info.get("shaping")) * (target - row[action])
            self._position = None if terminated or truncated else (next_key, next_allowed)

    def policy(self) -> "_Table":
        rows = {key: row.copy() for key, row in self._table.rows.items()}
        return _Table(self._table.space, self._table.actions, self.discount, rows)

    def torch_policy(self) -> Any:
        """What `ecorl export` traces."""
        from students.exporting import TableModule  # it imports torch

        return TableModule(self._table.space, self._table.actions, self._table.rows)

    def q_values(self, observation: Any) -> np.ndarray:
        """Each action's value for one observation; zeros if it was never met."""
        return self._table.q_values(observation).copy()

    def weights(self) -> dict[str, np.ndarray]:
        rows = self._table.rows
        keys = [np.frombuffer(key, dtype=np.uint8) for key in rows]
        return {"observations": np.array(keys, dtype=np.uint8), "q": np.array(list(rows.values()))}

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        stored = zip(weights["observations"], weights["q"], strict=True)
        self._table.rows = {key.tobytes(): row.copy() for key, row in stored}
        self._updates = {
            (key, int(action)): (_MOST_TRUST, None)
            for key, row in self._table.rows.items()
            for action in row.nonzero()[0]
        }
        self._position = None

    def _locate(self, observation: Any, info: dict[str, Any]) -> tuple[bytes, np.ndarray]:
        """The observation's key in the table, and the actions allowed there."""
        key = self._table.key(observation)
        if key not in self._table.rows:
            self._table.rows[key] = np.zeros(self._table.actions)
        mask = info.get("action_mask")
        return key, np.arange(self._table.actions) if mask is None else mask.nonzero()[0]

    def _rate(self, key: bytes, action: int, shaping: Any) -> float:
        count, before = self._updates.get((key, action), (0, shaping))
        count = 1 + (count if shaping == before else min(count, _MOST_TRUST))
        self._updates[key, action] = count, shaping
        return self.learning_rate or count**-_RATE_DECAY


class _Table:
    """Q-values by observation, and the greedy policy on them."""

    def __init__(
        self,
        space: Space,
        actions: int,
        discount: float,
        rows: dict[bytes, np.ndarray] | None = None,
    ) -> None:
        self.space, self.actions, self.rows = space, actions, rows or {}
        self.discount = discount

    def key(self, observation: Any) -> bytes:
        if isinstance(self.space, spaces.Discrete):  # its one-hot form may be long
            return np.int64(observation).tobytes()
        return np.asarray(spaces.flatten(self.space, observation)).tobytes()

    def q_values(self, observation: Any) -> np.ndarray:
        return self.rows.get(self.key(observation), np.zeros(self.actions))

    def act(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        return self._allowed_q(observations, masks, len(starts)).argmax(axis=1)

    def values(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> Any:
        return self._allowed_q(observations, masks, len(starts)).max(axis=1)

    def _allowed_q(self, observations: Any, masks: np.ndarray | None, rows: int) -> np.ndarray:
        if isinstance(observations, Mapping | tuple):
            observations = [take(observations, row) for row in range(rows)]
        q = np.array([self.q_values(observation) for observation in observations])
        return q if masks is None else np.where(masks, q, -np.inf)


def _continuous(space: Space) -> bool:
    if isinstance(space, spaces.Dict):
        return any(map(_continuous, space.values()))
    return isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)
