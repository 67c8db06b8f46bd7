"""A student for each agent of a `ParallelTask`."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ecorl_ma import Context, InputError, Policy
from ecorl_ma.plugins import resolve
from ecorl_ma.support.options import Unread


class Team:
    """A student for each agent of a ParallelTask, as in team:speaker_0=sb3-ppo,default=double-dqn.

    The students train in turn within each lesson. Each has its own copies of the environment, in
    which frozen copies of the others are its teammates. So `worlds` must be a multiple of the
    number of agents.

    Args:
        default: The student of each agent that is not named.
        **students: The student of each agent, by the agent's name.
    """

    per_agent = True

    def __init__(self, context: Context, *, default: Unread = "ppo", **students: Unread) -> None:
        if not context.agents:
            raise InputError("it needs a ParallelTask, which has several agents")
        names = {agent: str(agent).replace("-", "_") for agent in context.agents}  # as in options
        for stranger in students.keys() - {*names.values()}:
            raise InputError(f"there is no agent {stranger} (agents: {', '.join(names.values())})")
        count = len(names)
        if context.worlds % count:
            raise InputError(
                f"each of the {count} agents needs a world of its own: "
                f"add --worlds {count} (in Python, worlds={count}), or a multiple of that"
            )
        self.members: dict[Any, Any] = {}
        self._turn_steps, self._steps = context.lesson_steps // count, 0
        seeds = np.random.SeedSequence(context.seed).generate_state(count).tolist()
        for (agent, (observations, actions)), seed in zip(
            context.agents.items(), seeds, strict=True
        ):
            plugin = resolve("student", students.get(names[agent], default))
            own = dataclasses.replace(
                context,
                observation_space=observations,
                action_space=actions,
                budget=context.budget and context.budget // count,
                seed=seed,
                lesson_steps=self._turn_steps,
                worlds=context.worlds // count,
                agents=None,
            )
            self.members[agent] = plugin.check(own)
        self.revision = 1 + sum(getattr(m, "revision", 1) - 1 for m in self.members.values())

    def learn(self, env: Any, steps: int) -> None:
        agents, end = list(self.members), self._steps + steps
        while self._steps < end:
            turn, taken = divmod(self._steps, self._turn_steps)
            agent = agents[turn % len(agents)]
            now = min(end - self._steps, self._turn_steps - taken)
            self.members[agent].learn(env.of_agent[agent], now)
            self._steps += now

    def policy(self) -> "TeamPolicy":
        return TeamPolicy({agent: member.policy() for agent, member in self.members.items()})

    def weights(self) -> dict[str, np.ndarray]:
        """Each member's, under `AGENT/`."""
        return {
            f"{agent}/{name}": array
            for agent, member in self.members.items()
            for name, array in getattr(member, "weights", dict)().items()
        }

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        for agent, member in self.members.items():
            prefix = f"{agent}/"
            own = {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
            if own or hasattr(member, "weights"):
                member.load_weights(own)


class TeamPolicy:
    """The platform plays each agent by its policy in `members`.

    Probes are seen from the first agent's seat, so the values are that agent's.
    """

    def __init__(self, members: Mapping[Any, Policy]) -> None:
        self.members = members
        first = next(iter(members.values()))
        self.act, self.discount = first.act, getattr(first, "discount", None)
        if all(hasattr(policy, "values") for policy in members.values()):
            self.values = first.values  # type: ignore[attr-defined]
