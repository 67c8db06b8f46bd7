"""Co-Reyes et al., the tool-making panel of Figure 4, in the authors' setup."""

from scenarios.ecological.authors import life
from scenarios.ecological.claims import Claim, lead
from scenarios.ecological.protocols import protocols_scenario
from scenarios.ecological.setups import TOOL_MAKING

scenario = protocols_scenario(
    "figure-4-paper",
    "Figure 4's tool-making in the authors' setup",
    {TOOL_MAKING: {f"p = {p}": life(TOOL_MAKING, p) for p in (0, 0.01, 0.05, 0.1, 0.5)}},
    [
        Claim(
            "Too much dynamics hurts, tool-making: p = 0.1 beats 0.5",
            lead(life(TOOL_MAKING, 0.1), life(TOOL_MAKING, 0.5)),
        )
    ],
)

if __name__ == "__main__":
    scenario.main()
