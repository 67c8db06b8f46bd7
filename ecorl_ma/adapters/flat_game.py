"""The game with nothing nested in it, for libraries such as TorchRL and SuperSuit."""

from typing import Any

from gymnasium import Space, spaces
from pettingzoo import ParallelEnv
from pettingzoo.utils.wrappers import BaseParallelWrapper


class FlatGame(BaseParallelWrapper):
    """Each student's observation is one vector, and so is the `shaping` in its info."""

    def __init__(self, game: ParallelEnv) -> None:
        super().__init__(game)
        self.metadata = game.metadata
        self.observation_spaces = {
            agent: spaces.flatten_space(game.observation_space(agent))
            for agent in game.possible_agents
        }

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        return self._flat(*self.env.reset(seed, options))

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        observations, infos = self._flat(observations, infos)
        return observations, rewards, terminations, truncations, infos

    def _flat(self, observations: dict, infos: dict) -> tuple[dict, dict]:
        for info in infos.values():
            if "shaping" in info:
                info["shaping"] = self.teacher_action(info["shaping"])
        return {
            agent: spaces.flatten(self.env.observation_space(agent), observation)
            for agent, observation in observations.items()
        }, infos
