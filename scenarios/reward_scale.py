"""The three hypotheses again, with the 100 for a solve left unscaled inside the learner."""

from scenarios.ecological.curves import curves_scenario
from scenarios.ecological.hypotheses import over_no_shaping, resets_and_dynamics
from scenarios.ecological.setups import (
    DYNAMIC_EPISODES,
    NO_SHAPING,
    SCARCE,
    SHAPED_SPARSE,
    TOOL_MAKING,
    conditions,
    methods,
)

UNSCALED = "double-dqn:reward_scale=1"
arms = conditions(TOOL_MAKING, UNSCALED)
del arms[DYNAMIC_EPISODES]  # no hypothesis names it
scarce = methods(SCARCE[TOOL_MAKING], episodic=False, student=UNSCALED)

scenario = curves_scenario(
    "reward-scale",
    "How far the claims depend on the learner's reward scale",
    {
        "Figure 3, unscaled": arms,
        "Figure 5, unscaled": {label: scarce[label] for label in (NO_SHAPING, SHAPED_SPARSE)},
    },
    [*resets_and_dynamics(TOOL_MAKING, arms), over_no_shaping("tool-making, life", scarce)],
)

if __name__ == "__main__":
    scenario.main()
