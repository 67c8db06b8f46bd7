"""Default teachers and students on envs that others wrote. See `docs/outside-benchmark.md`."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ecorl_ma.experiment import (
    WIDTH,
    Cell,
    Comparison,
    Scenario,
    Scores,
    Setup,
    Table,
    arm_colors,
    draw_curves,
    experiment,
    judge_scores,
    paper_style,
)
from scenarios.ecological.curves import save
from scenarios.ecological.tables import publish
from scenarios.shipped import SHIPPED

FILES = {
    "DoorKey": ("doorkey.toml", 61_440),
    "PointMaze": ("point_maze.py", 102_400),
    "MountainCar": ("mountain_car.py", 122_880),
    "Lander": ("lander.toml", 61_440),
    "Spread": ("spread.py", 30_720),
    "MultiRoom": ("multiroom.toml", 92_160),
    "LavaGap": ("lava_gap.toml", 30_720),
}
"""Each task's file and its budget, which is repeated here so that plotting needs no env."""
HELD_OUT = ("MultiRoom", "LavaGap")
BASELINE = "none"
TEACHERS = (BASELINE, "uniform", "linear", "auto")
MEASURES = ("auc", "final")

Groups = dict[str, dict[str, Setup]]
"""For each task, each teacher's setup."""


def setup(task: str, teacher: str) -> Setup:
    """What `ecorl compare --task FILE` runs."""
    file, steps = FILES[task]
    path = str(Path(__file__).with_name("outside") / file)
    return Setup(
        task, teacher, "ppo", True, steps=steps, eval_every=None, worlds=16, make_task=path
    )


def title(task: str) -> str:
    return f"{task}, held out" if task in HELD_OUT else task


def table(groups: Groups, scores: Scores) -> Table:
    """The verdicts on `auc` are one family over all tasks, and those on `final` another."""
    runs = pd.concat(
        scores[arm].assign(on=task, arm=teacher)
        for task, setups in groups.items()
        for teacher, arm in setups.items()
    )
    long = runs.melt(["on", "arm", "seed"], MEASURES, var_name="measure", value_name="score")
    teachers = list(dict.fromkeys(runs["arm"]))
    family = [Comparison((each,), (BASELINE,)) for each in teachers if each != BASELINE]
    summary = judge_scores(long, family).summary.set_index(["on", "arm"])
    summary = summary.fillna({f"{measure}_verdict": "" for measure in MEASURES})

    def cell(task: str, teacher: str, measure: str) -> Cell:
        found = summary.loc[task, teacher]
        digits = 2 if runs.loc[runs["on"] == task, "final"].between(0, 1).all() else 1
        return Cell(f"{found[measure]:z.{digits}f}", mark=found[f"{measure}_verdict"])

    rows = [
        [Cell(title(task)), Cell(f"`{measure}`"), *(cell(task, t, measure) for t in teachers)]
        for task in groups
        for measure in MEASURES
    ]
    header = ["task", "measure", *(f"`{teacher}`" for teacher in teachers)]
    return Table(header, [("", rows)], arrows=True, markup=True)


@paper_style()
def figure(groups: Groups, scores: Scores) -> Figure:
    rows = math.ceil((len(groups) + 1) / 4)  # the last place is the legend's
    figure = Figure((WIDTH, 1.9 * rows))
    for place, (task, setups) in enumerate(groups.items(), start=1):
        axes, curves = figure.add_subplot(rows, 4, place, title=title(task)), scores.curves(setups)
        draw_curves(axes, curves, arm_colors(setups))
        shares = curves["score"].between(0, 1).all()
        axes.set(
            ylabel="share solved" if shares else "return", ylim=(-0.03, 1.03) if shares else None
        )
    corner = figure.add_subplot(rows, 4, 4 * rows)
    corner.legend(axes.get_lines(), list(setups), loc="center")
    corner.set_axis_off()
    return figure


def outside_benchmark(added: Sequence[str] = ()) -> Scenario:
    groups = {task: {name: setup(task, name) for name in (*TEACHERS, *added)} for task in FILES}

    def present(scores: Scores, stem: Path) -> Iterator[Path]:
        yield publish(stem, table(groups, scores))
        print(f"Arrows are the verdicts against plain training, {BASELINE}.")
        yield from save(figure(groups, scores), stem)

    return experiment(
        "outside-benchmark",
        "The outside benchmark: the default teachers on seven envs that others wrote",
        [arm for setups in groups.values() for arm in setups.values()],
        present,
        shipped=SHIPPED,
        reuse_shipped=bool(added),
        with_teachers=outside_benchmark,
    )


scenario = outside_benchmark()

if __name__ == "__main__":
    scenario.main()
