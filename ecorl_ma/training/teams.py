"""For a `ParallelTask`: which agent the student plays (its seat), and who plays the others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecorl_ma.core.student import Policy
from ecorl_ma.core.task import Task, Validation
from ecorl_ma.support.errors import InputError
from ecorl_ma.worlds.parallel import ParallelTask
from ecorl_ma.worlds.parallel.players import TeamPlayers
from ecorl_ma.worlds.parallel.world import Seat, Teammates, TeamWorld


@dataclass
class _FrozenTeammates:
    """For each episode, the student's policy as it is then."""

    make_policy: Callable[[], Policy]
    epsilon: float

    def __call__(self, world: TeamWorld, rng: np.random.Generator) -> Teammates:
        others = [agent for agent in world.spaces if agent != world.seat]
        return TeamPlayers(self.make_policy(), [world], others, world.horizon, self.epsilon, rng)


def seat_agents(
    task: Task,
    worlds: int,
    make_policy: Callable[[], Policy],
    validation: Validation,
    per_agent: bool,
) -> tuple[list[Task], dict[int, Any]]:
    """Each world's task, and by world the agent that always sits there, if any."""
    if not isinstance(task, ParallelTask):
        return [task] * worlds, {}
    if not (task.alike or per_agent):
        raise InputError(
            "the task's agents have different spaces, so one policy cannot play them all: "
            "use parallel_env, or the student team in a Run or a study"
        )
    agents = list(task.agents)
    seats = {world: agents[world % len(agents)] for world in range(worlds) if per_agent}
    teammates = _FrozenTeammates(make_policy, validation.epsilon or task.exploration)
    return [task.seated(seats.get(world, Seat.ANY), teammates) for world in range(worlds)], seats


def agents_of(task: Task) -> Any:
    return task.agents if isinstance(task, ParallelTask) else None
