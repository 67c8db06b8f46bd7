"""`ParallelTask`: wraps a PettingZoo parallel env as a task."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from ecorl_ma.core.knobs import Knob, Shaping, check_shaping
from ecorl_ma.core.levels import Level
from ecorl_ma.core.task import Task, Validation, start_level
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import Count, Positive, check_value
from ecorl_ma.support.seeding import in_32_bits
from ecorl_ma.worlds.gym import declaration
from ecorl_ma.worlds.gym.world import Rules
from ecorl_ma.worlds.parallel.trials import TeamTrials
from ecorl_ma.worlds.parallel.world import MakeTeammates, Seat, TeamWorld

_STEP_RESULT = ("observations", "rewards", "terminations", "truncations", "infos")


class ParallelTask(Task):
    """Wraps a PettingZoo `ParallelEnv` as a multi-agent task, with knobs that a teacher can set.

    In each training episode the student controls one agent, and a frozen copy of its
    policy plays the others. In validation and probes that copy plays them all.

    Args:
        make_env: A function that makes a new env at every call.
        knobs: The parameters that a teacher may set.
        apply: `apply(env, shaping)` gets every knob's value before each reset. It may change the
            env, or return the options of that reset.
        success: `success(observations, rewards, terminations, truncations, infos)` gets the five
            dicts of a step, and says whether it solved the task.
        score: The validation score: the share of levels solved, or the mean return of an agent.
        horizon: The most steps in an episode; by default the env's `max_cycles`.
        reward_size: The size of the main reward. Students divide rewards by it.
        validation: The evaluation protocol; by default 20 levels of up to `horizon` steps.

    Attributes:
        agents: Each agent's observation space and action space.
    """

    endless = False

    def __init__(
        self,
        make_env: Callable[[], ParallelEnv],
        *,
        knobs: Sequence[Knob],
        apply: Callable[[ParallelEnv, Shaping], dict[str, Any] | None],
        success: Callable[[dict, dict, dict, dict, dict], bool],
        score: Literal["success", "return"] = "success",
        horizon: int | None = None,
        reward_size: float = 1.0,
        validation: Validation | None = None,
    ) -> None:
        declaration.check_function("apply", apply, ("env", "shaping"))
        declaration.check_function("success", success, _STEP_RESULT)
        self.knobs = declaration.by_name(knobs)
        self.reward_size = check_value("reward_size", reward_size, Positive)
        if check_value("score", score, Literal["success", "return"]) == "return":
            self.score_label = "mean return of an agent on the validation tasks"

        with closing(_sample(make_env)) as env:
            self.name = getattr(env, "metadata", {}).get("name") or type(env.unwrapped).__name__
            self.agents = {agent: _spaces(env, agent) for agent in env.possible_agents}
            own_state = getattr(env, "state_space", None)
            limit = getattr(env.unwrapped, "max_cycles", None)
        observed = spaces.Tuple(seen for seen, _ in self.agents.values())
        self.state_space = spaces.flatten_space(observed) if own_state is None else own_state
        self.horizon = steps = check_value("horizon", horizon or limit, Count | None)
        if not steps:
            raise InputError(f"{self.name} has no max_cycles, so give ParallelTask horizon=…")
        self.validation = declaration.checked_validation(validation, steps)
        self._rules = Rules(make_env, apply, success, endless=False)  # type: ignore[arg-type]

        first = next(iter(self.agents))
        self.observation_space, self.action_space = self.agents[first]
        self.alike = all(pair == self.agents[first] for pair in self.agents.values())
        """Whether all agents have the same spaces, so that one policy can play them all."""
        self._seat = Seat.ANY if self.alike else first
        self._make_teammates: MakeTeammates | None = None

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
        return TeamWorld(self._rules, seed, steps, self.agents, self._seat, self._make_teammates)


def _sample(make: Any) -> ParallelEnv:
    if not callable(make):
        raise InputError(
            "ParallelTask needs many copies of the env: pass a function that makes one"
        )
    env = declaration.sample(make, ParallelEnv, "pettingzoo.ParallelEnv")
    if not getattr(env, "possible_agents", None):
        raise InputError("the env must list its possible_agents")
    if "teacher" in env.possible_agents:
        raise InputError("the env has an agent named 'teacher', which ecorl-ma reserves: rename it")
    return env


def _spaces(env: ParallelEnv, agent: Any) -> tuple[spaces.Space, spaces.Space]:
    observations = declaration.of_arrays("observation", env.observation_space(agent))
    actions = declaration.of_arrays("action", env.action_space(agent))
    if isinstance(actions, spaces.Dict | spaces.Tuple):
        raise InputError(f"the action space of {agent} must be one array, not {actions}")
    return observations, actions
