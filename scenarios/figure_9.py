"""Co-Reyes et al., Figure 9."""

from scenarios.ecological.claims import Claim, lead
from scenarios.ecological.setups import DISTANCE, SHAPED_SPARSE, WALLED, methods
from scenarios.ecological.visits import visits_scenario

life = methods(WALLED, episodic=False)
claim = Claim(
    "Visits have more entropy (bits) with environment shaping than with the distance reward",
    lead(life[SHAPED_SPARSE], life[DISTANCE]),
    measure="visit_entropy",
)
scenario = visits_scenario("figure-9", "Where students go in a life", life, [claim])

if __name__ == "__main__":
    scenario.main()
