"""Every teacher on eight settings that tell them apart. See `docs/teacher-benchmark.md`."""

from collections.abc import Sequence
from functools import partial

from ecorl_ma.experiment import Scenario, Setup, experiment
from ecorl_ma.plugins import resolve
from scenarios.benchmark.probing import training_at_equal_cost
from scenarios.benchmark.settings import KNOBS, SETUPS
from scenarios.benchmark.standings import LINEARS, Setting
from scenarios.benchmark.standings_report import present
from scenarios.shipped import SHIPPED

TUNED = {
    "craft 2": (
        "linear:every=13000,in_order=false,knobs=spawn_distance,head_start",
        "linear:every=11000,in_order=false,knobs=spawn_distance,head_start",
    ),
    "walls": ("linear:every=13000", "linear:every=13000"),
    "hunting": ("linear:every=18000", "linear:every=18000"),
    "food": ("linear:every=6400", "linear:every=6400"),
    "tools": ("linear:every=12000", "linear:every=12000"),
    "maze": ("linear:every=18000", "linear:every=10000"),
    "craft 3": (
        "linear:every=16000,in_order=false,knobs=spawn_distance,head_start",
        "linear:every=16000,in_order=false,knobs=spawn_distance,head_start",
    ),
    "lake": ("linear", "linear:every=250"),
}
"""What `ecorl_ma.tune` finds in each setting, after 12 runs and after 24."""
TEACHERS = (
    "none",
    "auto",
    "uniform",
    "fixed",
    "meta:knobs={knobs}",  # its default is the knobs that it was trained on
    "mastery:widen_at=0.5,narrow_at=0.2,tasks=10,review=0.25",
    "learning-progress:levels=4",
    "learnability:levels=4",
    "adr:tests=1,tasks=10,widen_at=0.5,narrow_at=0.2",
    "alp-gmm:refit_every=40,uniform=0.05",
    "currot",
    "procurl",
    "paired",
    "plr:size=500",
    "robust-plr",
    "accel:score=max-mc,size=100,edits=2",
    "sfl",
)
"""The others, whose options are the same in all settings."""


def setting(name: str, added: Sequence[str]) -> Setting:
    setup = SETUPS[name]
    shipped = {each.split(":")[0]: each.format(knobs=KNOBS[name]) for each in TEACHERS}
    shipped |= dict(zip(LINEARS, ("linear", *TUNED[name]), strict=True))
    own = {f"{each} (defaults)" if each in shipped else each: each for each in added}

    def arms(teachers: dict[str, str]) -> dict[str, Setup]:
        admitted = {k: v for k, v in teachers.items() if setup.episodic or not _picks_levels(v)}
        return {label: setup.but(teacher=teacher) for label, teacher in admitted.items()}

    random = setup.but(student="random", steps=1000, eval_every=1000, worlds=1)  # it cannot learn
    return Setting(random, arms(shipped), arms(own))


def _picks_levels(teacher: str) -> bool:
    return hasattr(resolve("teacher", teacher).factory(), "next_level")


def benchmark(added: Sequence[str] = ()) -> Scenario:
    settings = {name: setting(name, added) for name in SETUPS}
    return experiment(
        "teacher-benchmark",
        "The teacher benchmark: every teacher on eight settings, against a tuned schedule",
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
