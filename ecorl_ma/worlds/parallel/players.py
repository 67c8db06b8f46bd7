"""A policy that plays several agents of an env."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecorl_ma.core.acting import Exploration, checked_actions, sampled
from ecorl_ma.core.masks import stack_masks
from ecorl_ma.core.student import Policy
from ecorl_ma.support.batches import stack
from ecorl_ma.worlds.parallel.world import Actions, TeamWorld


class TeamPlayers:
    """Plays `agents` in each of `worlds` for one episode: each call chooses a step's actions.

    A policy with `members` has one policy for each agent. Any other plays them all, as the rows of
    one batch. `epsilon` is one number, or one for each world.
    """

    def __init__(
        self,
        policy: Policy,
        worlds: Sequence[TeamWorld],
        agents: Sequence[Any],
        steps: int,
        epsilon: float | np.ndarray,
        rng: np.random.Generator,
        sample: bool = False,
    ) -> None:
        members = getattr(policy, "members", None)
        groups = [(members[a], [a]) for a in agents] if members else [(policy, list(agents))]
        self._groups = []
        for player, names in groups if agents else []:
            rows = [(world, agent) for world in range(len(worlds)) for agent in names]
            chances = np.repeat(np.broadcast_to(epsilon, len(worlds)), len(names))
            space = worlds[0].spaces[names[0]][1]
            explore = Exploration(space, (steps, len(rows)), chances, rng)
            self._groups.append((sampled(player, rng) if sample else player, rows, space, explore))
        self._step = 0
        self._joined: set[tuple[int, Any]] = set()

    def __call__(self, worlds: Sequence[TeamWorld]) -> list[Actions]:
        present = {(index, agent) for index, world in enumerate(worlds) for agent in world.agents}
        joining, self._joined = present - self._joined, present | self._joined
        chosen: list[Actions] = [{} for _ in worlds]
        for policy, rows, space, explore in self._groups:
            observations = stack([worlds[index].observation_of(agent) for index, agent in rows])
            starts = np.array([not self._step or row in joining for row in rows])
            own = [worlds[i].masks.get(a) if (i, a) in present else None for i, a in rows]
            masks = stack_masks(own)
            actions = policy.act(observations, masks=masks, starts=starts)
            actions = explore(self._step, checked_actions(actions, space, len(rows)), masks)
            for (index, agent), action in zip(rows, actions, strict=True):
                chosen[index][agent] = action
        self._step += 1
        return chosen


@dataclass
class FrozenTeammates:
    """For each training episode, the student's policy as it is then plays the other agents."""

    make_policy: Callable[[], Policy]
    epsilon: float

    def __call__(self, world: TeamWorld, rng: np.random.Generator) -> TeamPlayers:
        others = [agent for agent in world.spaces if agent != world.seat]
        return TeamPlayers(self.make_policy(), [world], others, world.horizon, self.epsilon, rng)
