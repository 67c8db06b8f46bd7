"""Co-Reyes et al., the grid tasks of Figure 3, in the authors' setup."""

from scenarios.ecological.authors import CONTROL, conditions
from scenarios.ecological.claims import Claim, lead
from scenarios.ecological.hypotheses import PUBLISHED, resets_and_dynamics
from scenarios.ecological.protocols import protocols_scenario
from scenarios.ecological.setups import DYNAMIC_LIFE, HUNTING, STATIC_LIFE, TOOL_MAKING

tools, hunting = conditions(TOOL_MAKING), conditions(HUNTING)

scenario = protocols_scenario(
    "figure-3-paper",
    "Figure 3 in the authors' setup",
    {TOOL_MAKING: tools | {"dynamic life, the text's spawn rule": CONTROL}, HUNTING: hunting},
    [
        *resets_and_dynamics(TOOL_MAKING, tools),
        Claim(
            "H3, tool-making: also with the text's spawn rule", lead(CONTROL, tools[STATIC_LIFE])
        ),
        Claim("The authors' spawn rule beats the text's", lead(tools[DYNAMIC_LIFE], CONTROL)),
        *resets_and_dynamics(HUNTING, hunting),
    ],
    published={tools[label]: score for label, score in PUBLISHED.items()},
)

if __name__ == "__main__":
    scenario.main()
