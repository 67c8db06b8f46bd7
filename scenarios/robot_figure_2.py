"""Farsang and Szegletes, Figure 2 (experiments 1 and 2 of their Table 2), and its policy maps."""

from ecorl_ma.experiment import analysis
from ecorl_ma.mdp import PolicyMap, policy_map, recycling_robot
from ecorl_ma.mdp.records import Surfaces

REWARDS = ("r_wait", -5, 5), ("r_search", 0, 5)
PROBABILITIES = ("beta", 0, 1), ("alpha", 0, 1)


def compute(quick: bool) -> dict[str, Surfaces | PolicyMap]:
    robot = recycling_robot()
    points, rows = (9, 21) if quick else (41, 201)
    return {
        "robot-figure-2": Surfaces(robot, [REWARDS, PROBABILITIES], points),
        "robot-reward-map": policy_map(robot, *REWARDS, rows=rows),
        "robot-probability-map": policy_map(robot, *PROBABILITIES, rows=rows),
    }


scenario = analysis(
    "robot-figure-2", "The robot's Q-values over rewards and probabilities", compute
)

if __name__ == "__main__":
    scenario.main()
