"""One copy of a user's env with several agents, as a world that is seen from one agent's seat."""

import copy
import enum
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.utils.env_checker import data_equivalence

from ecorl_ma.core.masks import mask_size, sample_allowed
from ecorl_ma.core.world import Transition
from ecorl_ma.support.batches import copied
from ecorl_ma.support.errors import EcorlError, InputError, TaskError
from ecorl_ma.worlds.gym.observations import Observations, read_mask
from ecorl_ma.worlds.gym.rules import Rules
from ecorl_ma.worlds.gym.world import EnvWorld, mask_among

Actions = dict[Any, Any]
"""An action for each of some agents."""
Teammates = Callable[[Sequence["TeamWorld"]], list[Actions]]
"""Chooses for the agents that are not in the seat, at each step of one episode."""
MakeTeammates = Callable[["TeamWorld", np.random.Generator], Teammates]


class Seat(enum.Enum):
    """Whom the caller of `step` plays, if not one fixed agent."""

    ANY = "an agent that is drawn for each episode"
    ALL = "all the agents, with dicts of observations and actions"


class TeamWorld(EnvWorld):
    """Its task reward is the mean of the rewards over all possible agents.

    Attributes:
        agents: Those in play now.
        seat: The agent that the caller of `step` plays in this episode.
        observations: Each agent's latest.
        masks: Each agent's latest action mask, for those that have one.
        result: The five dicts of the last step; after a reset, only the first and last are filled.
    """

    _teammates: Teammates | None

    def __init__(
        self,
        rules: Rules,
        seed: int,
        horizon: int,
        agents: Mapping[Any, tuple[Space, Space]],
        readers: Mapping[Any, Observations],
        seat: Any,
        make_teammates: MakeTeammates | None,
    ) -> None:
        super().__init__(rules, seed)
        self.spaces, self._readers, self.horizon = agents, readers, horizon
        self._wanted_seat, self._make_teammates = seat, make_teammates
        self._actions: list[Actions] | None = None

    def reset(self) -> Any:
        if self._seed is not None:
            self._rng = np.random.default_rng(self._seed)
        seed = int(self._rng.integers(2**32)) if self._seed is None else self._seed
        self._seed, self._teammates = None, None
        self._start(seed)
        self.seat = self._wanted_seat
        if self.seat is Seat.ALL:
            return self.result[0]
        if self.seat is Seat.ANY:
            self.seat = self.agents[self._rng.integers(len(self.agents))]
        if self.seat not in self.agents:
            raise TaskError(f"{self.seat} has a student of its own, but is absent at the start")
        return self.seen()

    def step(self, action: Any) -> Transition:
        if self.seat is Seat.ALL:
            task_reward, solved = self.step_all(action)
            ended, cut = not self.agents, any(self.result[3].values())
            return (
                self.result[0],
                task_reward,
                task_reward,
                solved,
                ended and not cut,
                ended and cut,
            )
        task_reward, solved = self.step_all(self._teammates_actions() | {self.seat: action})
        reward, terminated, truncated = (part[self.seat] for part in self.result[1:4])
        while self.agents and self.seat not in self.agents:  # the rest counts for the team only
            later_reward, later_solved = self.step_all(self._teammates_actions())
            task_reward, solved = task_reward + later_reward, solved or later_solved
        return self.seen(), reward, task_reward, solved, terminated, truncated

    def step_all(self, actions: Actions) -> tuple[float, bool]:
        """Step the env. Returns the task reward, and whether the step solved the task."""
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise InputError(f"there is no action for the agent {missing[0]}")
        actions = {agent: copied(actions[agent]) for agent in self.agents}
        for agent, action in actions.items():
            if isinstance(self.spaces[agent][1], spaces.Box) and not np.isfinite(action).all():
                raise InputError(f"the action {action} of {agent} is not finite")
        self._rules.call("step()", self._step_agents, actions)
        result, last = self.result, not self.agents
        if len(self._actions or ()) == self.horizon and self._rules.is_too_short(self.horizon):
            last = not any(result[3].values())
        reward = sum(result[1].values()) / len(self.spaces)
        return reward, self._rules.call("success()", self._judge, result, result[4], reward, last)

    def seen(self) -> Any:
        """The latest observation from the seat."""
        return copied(self.observations[self.seat])

    def state(self) -> np.ndarray:
        if getattr(self._env, "state_space", None) is not None:
            return self._rules.call("state()", self._env.state)
        seen = [(space, self.observation_of(agent)) for agent, (space, _) in self.spaces.items()]
        return np.concatenate([spaces.flatten(*pair) for pair in seen])

    def observation_of(self, agent: Any) -> Any:
        """The agent's latest, or a stand-in to fill a batch if it has not joined yet."""
        if agent not in self.observations:
            space = copy.deepcopy(self.spaces[agent][0])
            space.seed(0)
            self.observations[agent] = space.sample()
        return self.observations[agent]

    def action_mask(self) -> np.ndarray | None:
        return copied(self.masks.get(self.seat))

    def own_info(self) -> Mapping[str, Any]:
        """The latest info of the agent in the seat."""
        return copied(self._infos.get(self.seat, {}))

    def __getstate__(self) -> dict[str, Any]:
        """Most multi-agent envs cannot be pickled whole. Those replay their episode when loaded."""
        try:
            return super().__getstate__()
        except Exception:
            return vars(self) | {"_env": None, "_close": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._env is not None:
            return
        self._make_env(self._arguments)
        if (taken := self._actions) is not None:
            expected, asked, self._shaping = self.result[:4], self._shaping, self._applied
            self._start(self._episode_seed)
            for actions in taken:
                self.step_all(actions)
            self._shaping = asked
            if not data_equivalence(self.result[:4], expected, exact=True):
                raise EcorlError("the env cannot be pickled, and does not repeat its episode")

    def _adopt(self, env: Any) -> None:
        self._env = env
        if not hasattr(env, "render_mode"):  # PettingZoo's base class has none
            env.render_mode = None

    def _start(self, seed: int) -> None:
        self._episode_seed, self._actions = seed, []
        self.observations: dict[Any, Any] = {}
        self.masks: dict[Any, np.ndarray] = {}
        self._infos: dict[Any, dict] = {}
        self._rules.call("reset()", self._begin, *self._reset_env(seed))

    def _begin(self, observations: Mapping, infos: Mapping) -> None:
        self.agents = list(self._env.agents)
        if not self.agents:
            raise TaskError("it has no agents")
        seen, told = self._note(self.agents, observations, infos)
        self.result: tuple[Any, ...] = seen, {}, {}, {}, told

    def _step_agents(self, actions: Actions) -> None:
        assert self._actions is not None
        self._actions.append(actions)
        observations, rewards, terminations, truncations, infos = self._env.step(copied(actions))
        staying, out_of_time = self._env.agents, len(self._actions) >= self.horizon
        present = list(dict.fromkeys([*self.agents, *staying]))
        paid, ended, cut = {}, {}, {}
        for agent in present:
            paid[agent] = float(rewards.get(agent, 0))
            if not math.isfinite(paid[agent]):
                raise TaskError(f"the reward of {agent} is {paid[agent]}")
            truncated = bool(truncations.get(agent))
            ended[agent] = bool(terminations.get(agent)) or not (truncated or agent in staying)
            cut[agent] = truncated or (out_of_time and not ended[agent])
            if ended[agent] and agent not in observations:  # nothing is learned from this one
                observations = {**observations, agent: self.observation_of(agent)}
        self.agents = [agent for agent in present if not (ended[agent] or cut[agent])]
        seen, told = self._note(present, observations, infos)
        self.result = seen, paid, ended, cut, told

    def _note(self, agents: list, observations: Mapping, infos: Mapping) -> tuple[dict, dict]:
        """Keep these agents' observations and masks. Returns their observations and infos."""
        for agent in agents:
            if agent not in observations:
                raise TaskError(f"it gave {agent} no observation")
            self.observations[agent] = seen = self._readers[agent].read(observations[agent])
            self._infos[agent] = info = copied(dict(infos.get(agent, {})))
            actions = self.spaces[agent][1]
            if (given := mask_among(info, seen)) is not None and mask_size(actions):
                mask = read_mask(given, actions)
                # In a game of turns, an agent that waits is allowed nothing, and is ignored.
                self.masks[agent] = mask if mask.any() else np.ones_like(mask)
        return (
            {agent: self.observations[agent] for agent in agents},
            {agent: self._infos[agent] for agent in agents},
        )

    def _teammates_actions(self) -> Actions:
        if self._teammates is None:  # made at the first step, when the student's policy exists
            make = self._make_teammates or _RandomTeammates
            self._teammates = make(self, self._rng)
        return self._teammates([self])[0]


class _RandomTeammates:
    """For checks of the task alone, where there is no student."""

    def __init__(self, world: TeamWorld, rng: np.random.Generator) -> None:
        self._spaces = {agent: copy.deepcopy(pair[1]) for agent, pair in world.spaces.items()}
        for space in self._spaces.values():
            space.seed(int(rng.integers(2**32)))

    def __call__(self, worlds: Sequence[TeamWorld]) -> list[Actions]:
        return [
            {a: sample_allowed(self._spaces[a], w.masks.get(a)) for a in w.agents} for w in worlds
        ]
