"""The paper's experiments as its authors' code runs them."""

from ecorl_ma.experiment import Setup
from scenarios.ecological.setups import (
    DYNAMIC,
    DYNAMIC_EPISODES,
    DYNAMIC_LIFE,
    HUNTING,
    SHAPED_SUBGOAL,
    STATIC_EPISODES,
    STATIC_LIFE,
    TOOL_MAKING,
    shaped,
)

LATE, EARLY = "late", "early"
"""Their two validation protocols. The late one is the task's own, and the early one a suite."""

# Of the paces that they ran, the nearest to the paper's 100,000 steps.
_SHAPING = {
    TOOL_MAKING: (0.05, "linear:every=60000"),
    HUNTING: (0.1, "linear:every=60000,start=3"),
}


def life(task: str, dynamics: float, options: str = "") -> Setup:
    return Setup(
        f"{task}:rules=authors,dynamics={dynamics}{options}",
        student="double-dqn:preset=authors",
        steps=1_000_000,
        eval_every=25_000,
        suites=(EARLY,),
    )


def conditions(task: str) -> dict[str, Setup]:
    return {
        STATIC_LIFE: life(task, 0),
        STATIC_EPISODES: life(task, 0, ",horizon=100").but(episodic=True),
        DYNAMIC_LIFE: life(task, DYNAMIC[task]),
        DYNAMIC_EPISODES: life(task, DYNAMIC[task], ",horizon=100").but(episodic=True),
    }


def methods(task: str) -> dict[str, Setup]:
    """The four arms that H2 compares, in one life."""
    dynamics, teacher = _SHAPING[task]
    arms = shaped(life(task, dynamics), teacher)
    return {label: setup for label, setup in arms.items() if label != SHAPED_SUBGOAL}


CONTROL = life(TOOL_MAKING, DYNAMIC[TOOL_MAKING], ",nearest_spawn=2")
"""The dynamic life with the text's spawn rule."""
