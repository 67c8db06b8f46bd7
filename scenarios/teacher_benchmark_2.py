"""Every teacher on eight settings that tell them apart. See `docs/teacher-benchmark.md`."""

from collections.abc import Sequence
from functools import partial

from ecorl_ma.experiment import Scenario, experiment
from ecorl_ma.plugins import resolve
from scenarios.benchmark.probing import training_at_equal_cost
from scenarios.benchmark.settings import PROBLEMS, Problem
from scenarios.benchmark.standings_report import present
from scenarios.benchmark.tables import Setting
from scenarios.shipped import SHIPPED

# The options below were chosen on the tuning seeds.
SCHEDULES = {
    "craft 2": "every=15360,in_order=true,knobs=head_start,spawn_distance",
    "walls": "every=15360",
    "hunting": "every=25600",
    "food": "every=6400",
    "tools": "every=20000",
    "maze": "every=12800",
    "craft 3": "every=19200,in_order=true,knobs=head_start,spawn_distance",
    "lake": "every=195",
}
"""`linear`'s options in each setting."""
TEACHERS = {
    "none": "",
    "uniform": "",
    "fixed": "",
    "meta": "",
    "mastery": "widen_at=0.5,narrow_at=0.2,tasks=10,review=0.25",
    "learning-progress": "levels=4",
    "learnability": "levels=4",
    "adr": "tests=1,tasks=10,widen_at=0.5,narrow_at=0.2",
    "alp-gmm": "refit_every=40,uniform=0.05",
    "auto": "",
    "plr": "size=500",
    "robust-plr": "score=value-loss,size=500",
    "accel": "score=max-mc,size=100,edits=2",
    "sfl": "",
}
"""Every other teacher's options, which are the same in all settings."""


def setting(problem: Problem, schedule: str, added: Sequence[str]) -> Setting:
    options = TEACHERS | {"linear": schedule}
    admitted = [each for each in added if problem.setup.episodic or not _picks_levels(each)]
    labels = {each: f"{each} (defaults)" if each in options else each for each in admitted}
    return Setting(
        # It has nothing to learn.
        random=problem.setup.but(student="random", steps=1000, eval_every=1000, worlds=1),
        shipped={
            teacher: problem.taught_by(teacher, options[teacher])
            for teacher in options
            if problem.admits(teacher)
        },
        added={labels[each]: problem.setup.but(teacher=each) for each in admitted},
        held_out=problem.held_out,
    )


def _picks_levels(teacher: str) -> bool:
    return hasattr(resolve("teacher", teacher).factory(), "next_level")


def benchmark(added: Sequence[str] = ()) -> Scenario:
    settings = {name: setting(each, SCHEDULES[name], added) for name, each in PROBLEMS.items()}
    return experiment(
        "teacher-benchmark-2",
        "Teacher benchmark 2: every teacher on eight settings, two of them kept out of tuning",
        [setup for each in settings.values() for setup in (each.random, *each.arms.values())],
        partial(present, settings),
        shipped=SHIPPED,
        extract=training_at_equal_cost,
        reuse_shipped=bool(added),
        with_teachers=benchmark,
    )


scenario = benchmark()

if __name__ == "__main__":
    scenario.main()
