"""Three agents must cover three landmarks: mpe2's simple_spread, with a knob for where they start.

It needs `pip install mpe2`.
"""

from mpe2 import simple_spread_v4

import ecorl_ma


def start_near_landmarks(env, shaping):
    scenario = env.unwrapped.scenario

    def reset_world(world, rng):
        type(scenario).reset_world(scenario, world, rng)
        for agent, landmark in zip(world.agents, world.landmarks, strict=True):
            gap = agent.state.p_pos - landmark.state.p_pos
            agent.state.p_pos -= (1 - shaping["distance"]) * gap

    scenario.reset_world = reset_world


def covered(observations, rewards, terminations, truncations, infos):
    """At the end, the landmarks are on average within 0.2 of an agent, and no agents touch."""
    return all(truncations.values()) and min(rewards.values()) > -0.3


task = ecorl_ma.ParallelTask(
    simple_spread_v4.parallel_env,
    knobs=[ecorl_ma.Knob("distance", low=0.2, high=1, default=1)],
    apply=start_near_landmarks,
    success=covered,
    score="return",
    validation={"epsilon": 0.05},
)
