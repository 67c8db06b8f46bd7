"""`ParallelTask`: wraps a PettingZoo parallel env as a task."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from ecorl_ma.core.defaults import Defaults
from ecorl_ma.core.knobs import Knob, check_shaping
from ecorl_ma.core.levels import Level
from ecorl_ma.core.student import Policy
from ecorl_ma.core.task import Validation, start_level
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.seeding import in_32_bits
from ecorl_ma.worlds.gym.declaration import EnvTask, checked_action_space
from ecorl_ma.worlds.gym.rules import Apply, Success
from ecorl_ma.worlds.parallel.players import FrozenTeammates
from ecorl_ma.worlds.parallel.trials import TeamTrials
from ecorl_ma.worlds.parallel.world import MakeTeammates, Seat, TeamWorld


class ParallelTask(EnvTask):
    """Wraps a PettingZoo `ParallelEnv` as a multi-agent task, with knobs that a teacher can set.

    In each training episode the student controls one agent, and a frozen copy of its
    policy plays the others. In validation and probes that copy plays them all.

    Args:
        make_env: A function that makes a new env at every call, or its name as `module:function`.
        knobs: As for `GymTask`.
        apply: As for `GymTask`.
        success: What solves the task: a key that is true in the info of every agent that has it; a
            return for the team to exceed; or a function of a step's five dicts. By default the
            infos' `is_success` or `success`.
        score: The validation score: the share of levels solved, or the mean return of an agent.
        horizon: The most steps in an episode; by default the env's `max_cycles`.
        reward_size: As for `GymTask`.
        validation: As for `GymTask`.
        arguments: Keywords for `make_env`.
        defaults: As for `GymTask`. Agents whose spaces differ get a `ppo` each.

    Attributes:
        agents: Each agent's observation space and action space.
    """

    revision = 2
    endless = False
    _env_class = ParallelEnv
    _samples = False  # a slip by any one agent would fail the whole team
    _return_label = "mean return of an agent on the validation tasks"

    def __init__(
        self,
        make_env: str | Callable[..., ParallelEnv],
        *,
        knobs: Sequence[Knob],
        apply: Apply | None = None,
        success: Success | None = None,
        score: Literal["success", "return"] = "success",
        horizon: int | None = None,
        reward_size: float = 1.0,
        validation: Validation | Mapping[str, Any] | None = None,
        arguments: Mapping[str, Any] | None = None,
        defaults: Defaults | Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(
            make_env,
            knobs,
            apply,
            success,
            score,
            horizon,
            reward_size,
            validation,
            arguments,
            defaults,
        )
        if not self.alike and self.defaults.student == Defaults.student:
            self.defaults = dataclasses.replace(self.defaults, student="team:default=ppo")

    def _describe(self, env: ParallelEnv) -> None:
        if not (agents := getattr(env, "possible_agents", None)):
            raise InputError("the env must list its possible_agents")
        if "teacher" in agents:
            raise InputError(
                "the env has an agent named 'teacher', which ecorl-ma reserves: rename it"
            )
        self.name = getattr(env, "metadata", {}).get("name") or type(env.unwrapped).__name__
        self._observations = {a: self._observations_of(env.observation_space(a)) for a in agents}
        self.agents = {
            agent: (seen.space, checked_action_space(env.action_space(agent), agent))
            for agent, seen in self._observations.items()
        }
        own_state = getattr(env, "state_space", None)
        observed = spaces.Tuple(seen for seen, _ in self.agents.values())
        self.state_space = spaces.flatten_space(observed) if own_state is None else own_state
        first = next(iter(self.agents))
        self.observation_space, self.action_space = self.agents[first]
        self.alike = all(pair == self.agents[first] for pair in self.agents.values())
        """Whether all agents have the same spaces, so that one policy can play them all."""
        self._seat = Seat.ANY if self.alike else first
        self._make_teammates: MakeTeammates | None = None

    @property
    def agent_spaces(self) -> Mapping[Any, tuple[spaces.Space, spaces.Space]]:
        return self.agents

    def for_training(
        self,
        worlds: int,
        make_policy: Callable[[], Policy],
        validation: Validation,
        per_agent: bool,
    ) -> tuple[Sequence[Self], dict[int, Any]]:
        if not (self.alike or per_agent):
            raise InputError(
                "the task's agents have different spaces, so one policy cannot play them all: "
                "use parallel_env, or the student team in a Run or a study"
            )
        agents = list(self.agents)
        seats = {world: agents[world % len(agents)] for world in range(worlds) if per_agent}
        teammates = FrozenTeammates(make_policy, validation.epsilon or self.exploration)
        return [self.seated(seats.get(row, Seat.ANY), teammates) for row in range(worlds)], seats

    def seated(self, seat: Any, make_teammates: MakeTeammates | None = None) -> Self:
        """A copy of this task in which the student controls a given agent.

        Args:
            seat: The agent, or a `Seat` for a random agent or all of them.
            make_teammates: Builds the players of the other agents; by default they act at random.
        """
        task = copy.copy(self)
        task._seat, task._make_teammates = seat, make_teammates
        if seat in self.agents:
            task.observation_space, task.action_space = self.agents[seat]
        elif seat is Seat.ALL:
            task.action_space = spaces.Dict([(agent, own[1]) for agent, own in self.agents.items()])
        return task

    def world(self, seed: int, *, episodic: bool, reward: str) -> TeamWorld:
        self.check_condition(episodic)
        return self._world(seed, self.horizon)

    def trials(self, seeds: np.ndarray, shaping: Mapping[str, Any], steps: int) -> TeamTrials:
        shaping = check_shaping(shaping, self.knobs)
        levels = [Level(in_32_bits(int(seed)), shaping) for seed in seeds]
        return self._trials(levels, steps, until_solved=self.scores_success)

    def level_trials(self, levels: Sequence[Level], reward: str) -> TeamTrials:
        return self._trials(levels, self.horizon, until_solved=False)

    def _trials(self, levels: Sequence[Level], steps: Any, until_solved: bool) -> TeamTrials:
        started = [start_level(self, level, "", self._world(0, steps)) for level in levels]
        return TeamTrials(started, until_solved)

    def _world(self, seed: int, steps: Any) -> TeamWorld:
        return TeamWorld(
            self._rules,
            seed,
            steps,
            self.agents,
            self._observations,
            self._seat,
            self._make_teammates,
        )
