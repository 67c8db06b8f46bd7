"""The game of a `ParallelTask`: the teacher beside the env's own agents."""

from typing import Any

from gymnasium import Space
from pettingzoo import ParallelEnv

from ecorl_ma.support.batches import copied


class TeamGame(ParallelEnv):
    """A two-agent game whose student plays all the agents at once, with its dicts spread out."""

    def __init__(self, game: Any) -> None:
        self._game = game
        self._teacher, self._student = game.possible_agents
        self.metadata, self.render_mode = game.metadata, game.render_mode
        self.task, self.state_space = game.task, game.state_space
        self.teacher_action = game.teacher_action
        teacher = game.observation_space(self._teacher), game.action_space(self._teacher)
        spaces = {self._teacher: teacher, **game.task.agents}
        self.observation_spaces = {agent: seen for agent, (seen, _) in spaces.items()}
        self.action_spaces = {agent: actions for agent, (_, actions) in spaces.items()}
        self.possible_agents = list(spaces)
        self.agents: list[Any] = []

    @property
    def max_cycles(self) -> int | None:
        return self._game.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self._game.max_cycles = steps

    @property
    def np_random(self) -> Any:
        return self._game.np_random

    def observation_space(self, agent: Any) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        observations, infos = self._game.reset(seed, options)
        self.agents = [self._teacher, *self._game.world.agents]
        return self._spread(observations, observations[self._student]), self._infos(infos)

    def step(self, actions: dict[Any, Any]) -> tuple[dict, dict, dict, dict, dict]:
        joint = {self._teacher: actions.get(self._teacher), self._student: actions}
        observations, rewards, terminations, truncations, infos = self._game.step(joint)
        world, over = self._game.world, not self._game.agents
        seen, paid, ended, cut, _ = world.result
        cut = {agent: cut[agent] or (over and not ended[agent]) for agent in cut}  # by max_cycles
        self.agents = [] if over else [self._teacher, *world.agents]
        return (
            self._spread(observations, seen),
            self._spread(rewards, paid),
            self._spread(terminations, ended),
            self._spread(truncations, cut),
            self._infos(infos),
        )

    def state(self) -> Any:
        return self._game.state()

    def render(self) -> Any:
        return self._game.render()

    def close(self) -> None:
        self._game.close()

    def _spread(self, of_two: dict, of_agents: dict) -> dict:
        return {self._teacher: of_two[self._teacher], **copied(of_agents)}

    def _infos(self, infos: dict) -> dict:
        own = self._game.world.result[4]
        return self._spread(infos, {agent: own[agent] | infos[self._student] for agent in own})
