"""Co-Reyes et al., the lives of Figure 5, in the authors' setup."""

from scenarios.ecological.authors import methods
from scenarios.ecological.hypotheses import over_no_shaping, over_reward_shaping
from scenarios.ecological.protocols import protocols_scenario
from scenarios.ecological.setups import HUNTING, TOOL_MAKING

panels = {task: methods(task) for task in (TOOL_MAKING, HUNTING)}

scenario = protocols_scenario(
    "figure-5-paper",
    "Figure 5's lives in the authors' setup",
    panels,
    [h2(*panel) for panel in panels.items() for h2 in (over_no_shaping, over_reward_shaping)],
    looks=(10, 20),  # the second batch is for when H2 is undecided on tool-making
)

if __name__ == "__main__":
    scenario.main()
