"""The claims that more than one figure tests."""

from collections.abc import Mapping

from ecorl_ma.experiment import Scenario, Setup
from scenarios.ecological.claims import NEGLIGIBLE, Claim, Contrast, lead, score
from scenarios.ecological.curves import curves_scenario
from scenarios.ecological.setups import (
    DISTANCE,
    DYNAMIC_EPISODES,
    DYNAMIC_LIFE,
    NO_SHAPING,
    ONE_TIME,
    SHAPED_SPARSE,
    SHAPED_SUBGOAL,
    STATIC_EPISODES,
    STATIC_LIFE,
    shaped,
)

Arms = Mapping[str, Setup]

PUBLISHED = {STATIC_LIFE: 0, STATIC_EPISODES: 0.12, DYNAMIC_LIFE: 0.7, DYNAMIC_EPISODES: 0.95}


def resets_and_dynamics(where: str, arms: Arms, negligible: float = NEGLIGIBLE) -> list[Claim]:
    texts = {
        STATIC_EPISODES: f"H1, {where}: static episodes beat a static life",
        DYNAMIC_LIFE: f"H3, {where}: a dynamic life beats a static one",
    }
    return [
        Claim(text, lead(arms[better], arms[STATIC_LIFE]), negligible=negligible)
        for better, text in texts.items()
    ]


def published_scores(arms: Arms) -> list[Claim]:
    return [
        Claim(f"tool-making, {label}: the score is {value:g}", score(arms[label]), equals=value)
        for label, value in PUBLISHED.items()
    ]


def over_no_shaping(where: str, arms: Arms) -> Claim:
    text = f"H2, {where}: environment shaping beats no shaping"
    return Claim(text, lead(arms[SHAPED_SPARSE], arms[NO_SHAPING]))


def over_reward_shaping(where: str, arms: Arms) -> Claim:
    text = f"H2, {where}: environment shaping beats both shaped rewards"
    return Claim(text, shaping_lead(arms))


def shaping_lead(arms: Arms) -> list[Contrast]:
    return lead(arms[SHAPED_SPARSE], arms[DISTANCE], arms[ONE_TIME])


def shaping_scenario(name: str, title: str, where: str, plain: Setup, teacher: str) -> Scenario:
    """H2 in one setting, with only the four arms that its two claims compare.

    Args:
        name: The scenario's name.
        title: One line that says what it shows.
        where: Names the setting in the figure and the tables.
        plain: The arm without shaping.
        teacher: Shapes the environment.
    """
    arms = shaped(plain, teacher)
    del arms[SHAPED_SUBGOAL]
    claims = [over_no_shaping(where, arms), over_reward_shaping(where, arms)]
    return curves_scenario(name, title, {where: arms}, claims)
