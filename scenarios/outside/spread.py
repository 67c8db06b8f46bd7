"""Two agents must cover two landmarks in mpe2's simple_spread. A knob sets where they start."""

from typing import Any

import ecorl_ma


def start_near_landmarks(env: Any, shaping: ecorl_ma.Shaping) -> None:
    scenario = env.unwrapped.scenario

    def reset_world(world: Any, rng: Any) -> None:
        type(scenario).reset_world(scenario, world, rng)
        for agent, landmark in zip(world.agents, world.landmarks, strict=True):
            gap = agent.state.p_pos - landmark.state.p_pos
            agent.state.p_pos -= (1 - shaping["distance"]) * gap

    scenario.reset_world = reset_world


def covered(observations: Any, rewards: Any, terminations: Any, truncations: Any, _: Any) -> bool:
    """At the end, the landmarks are on average within 0.2 of an agent, and no agents touch."""
    return all(truncations.values()) and min(rewards.values()) > -0.2


task = ecorl_ma.ParallelTask(
    "mpe2.simple_spread_v4:parallel_env",
    arguments={"N": 2},
    knobs=[ecorl_ma.Knob("distance", low=0.2, high=1, default=1)],
    apply=start_near_landmarks,
    success=covered,
    score="return",
    defaults={"steps": 30_720},
)
