"""Whether `ppo` learns as well as `sb3-ppo` at equal steps. About 9 minutes of one core.

The two have the same defaults. CartPole pays at every step, so there both get the same options
for a dense reward.
"""

import argparse
from pathlib import Path

import ecorl_ma
from ecorl_ma.study.options import USUAL_TASK

CART_POLE = ecorl_ma.GymTask(
    "CartPole-v1",
    knobs=[ecorl_ma.Knob("unused", 0, 1, 0)],
    apply=lambda env, shaping: None,
    success=lambda observation, reward, terminated, truncated, info: truncated,
    score="return",
    validation=ecorl_ma.Validation(tasks=10, steps=500, epsilon=0),
)
SPARSE = ["sb3-ppo", "ppo"]
DENSE = [
    "sb3-ppo:reward_scale=0.01,gamma=0.99,normalize_advantage=true",
    "ppo:reward_scale=0.01,discount=0.99,normalize_advantages=true",
]
STUDIES = {
    "tool-making": (USUAL_TASK, "linear", SPARSE, 153_600, False),
    "maze": ("maze", "none", SPARSE, 153_600, True),
    "cart-pole": (CART_POLE, "none", DENSE, 40_960, True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("studies/ppo-against-sb3"))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    for name, (task, teacher, students, steps, episodic) in STUDIES.items():
        results = ecorl_ma.compare(
            task,
            teacher,
            students,
            seeds=10,
            steps=steps,
            eval_every=steps // 10,
            episodic=episodic,
            worlds=16,
            out=options.out / name,
            workers=options.workers,
        )
        print(name, results.table(format="markdown"), sep="\n\n")


if __name__ == "__main__":
    main()
