"""Co-Reyes et al., Figure 7, with a scripted schedule where they had a person's.

Add a schedule from `ecorl teach` with `--teacher schedule:file=FILE`.
"""

from collections.abc import Sequence
from pathlib import Path

from ecorl_ma.experiment import Scenario, Setup
from scenarios.ecological.claims import Claim, lead
from scenarios.ecological.curves import curves_scenario
from scenarios.ecological.setups import PAPER_SCHEDULE, SCARCE, TOOL_MAKING, without_recall

linear = without_recall(Setup(SCARCE[TOOL_MAKING], PAPER_SCHEDULE))
scripted = linear.but(
    teacher="schedule", teacher_file=Path(__file__).with_name("scripted_slow_schedule.csv")
)


def with_teachers(teachers: Sequence[str]) -> Scenario:
    rivals = {"scripted, half the pace": scripted} | {t: linear.but(teacher=t) for t in teachers}
    return curves_scenario(
        "figure-7",
        "A recorded schedule against the linear one",
        {"tool-making, life": {"linear": linear} | rivals},
        [Claim(f"{label}: beats linear", lead(setup, linear)) for label, setup in rivals.items()],
        with_teachers,
    )


scenario = with_teachers([])

if __name__ == "__main__":
    scenario.main()
