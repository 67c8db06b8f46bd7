"""Validation and probe levels of an env with several agents."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ecorl_ma.core.acting import Move
from ecorl_ma.core.student import Policy
from ecorl_ma.core.world import WorldTrials
from ecorl_ma.worlds.parallel.players import TeamPlayers
from ecorl_ma.worlds.parallel.world import TeamWorld


class TeamTrials(WorldTrials):
    """A row for each level, which is done when all its agents are. Its score is the team's.

    `step` takes a dict of actions for each row. `observations`, `masks`, `rewards` and `terminated`
    are those of the agent in the seat, as in a training episode on that level.
    """

    worlds: list[TeamWorld]  # type: ignore[assignment]

    def play(
        self,
        policy: Policy,
        steps: int,
        epsilon: float | np.ndarray,
        rng: np.random.Generator,
        sample: bool,
    ) -> Iterator[Move]:
        """`policy` plays every agent. Each move is that of the agent in the seat."""
        worlds = self.worlds
        players = TeamPlayers(policy, worlds, list(worlds[0].spaces), steps, epsilon, rng, sample)
        for _ in range(steps):
            if self.done.all():
                return
            seen = self.seated(), self.observations(), self.masks()
            actions = players(worlds)
            self.step(actions)
            seated = [each[world.seat] for each, world in zip(actions, worlds, strict=True)]
            yield Move(*seen, np.array(seated))

    def seated(self) -> np.ndarray:
        """For each row, whether the agent in the seat is still playing."""
        return np.array([world.seat in world.agents for world in self.worlds]) & ~self.done

    def masks(self) -> np.ndarray | None:
        if (masks := super().masks()) is not None:
            masks[~self.seated()] = 1
        return masks

    def step(self, actions: Any) -> None:
        for row in np.flatnonzero(~self.done).tolist():
            world = self.worlds[row]
            was_seated = world.seat in world.agents
            task_reward, solved = world.step_all(actions[row])
            if was_seated:
                self._observations[row] = world.seen()
                self.rewards[row] = world.result[1][world.seat]
                self.terminated[row] = world.result[2][world.seat]
            self._returns[row] += task_reward
            self._solved[row] |= solved
            self.done[row] = not world.agents or (solved and self._until_solved)
