"""Co-Reyes et al., Figure 10."""

from scenarios.ecological.claims import Claim, lead
from scenarios.ecological.setups import WALLED, methods
from scenarios.ecological.visits import visits_scenario

life, episodes = methods(WALLED, episodic=False), methods(WALLED, episodic=True)
claims = [
    Claim(
        f"{label}: visits have more entropy (bits) in episodes than in a life",
        lead(episodes[label], life[label]),
        measure="visit_entropy",
    )
    for label in episodes
]
scenario = visits_scenario(
    "figure-10", "Where students go in episodes", episodes, claims, undrawn=life.values()
)

if __name__ == "__main__":
    scenario.main()
