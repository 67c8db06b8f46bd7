"""Random levels against the four level teachers. `docs/level-teachers.md` has the results."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ecorl_ma.experiment import (
    Cell,
    Comparison,
    Runs,
    Scenario,
    Scores,
    Setup,
    Table,
    arm_colors,
    draw_curves,
    experiment,
    interquartile_mean,
    judge_scores,
    paper_style,
)
from ecorl_ma.results.statistics import final_score
from ecorl_ma.support.style import WIDTH
from scenarios.ecological.curves import save
from scenarios.ecological.tables import publish
from scenarios.shipped import SHIPPED

WALLS = (15, 60, 130)
SUITES = ("perfect", "drawn", "worst")
BASELINE = "none"
TEACHERS = (
    BASELINE,
    "plr:knobs=none",
    "robust-plr:score=max-mc,knobs=none",
    "accel:score=max-mc",
    "accel:score=positive-value-loss",
    "sfl:knobs=none",
)

Groups = dict[int, dict[str, Setup]]
"""For each setting of `walls`, each teacher's setup."""


def setup(walls: int, teacher: str, suites: tuple[str, ...]) -> Setup:
    # ACCEL starts from empty rooms whatever `walls` is, so one set of its runs serves every group.
    task = "maze" if teacher.startswith("accel") else f"maze:walls={walls}"
    student = "double-dqn:hidden=64,64,final_epsilon=0.1"
    return Setup(task, teacher, student, episodic=True, eval_every=50_000, suites=suites)


def suite_finals(runs: Runs) -> dict[str, dict[str, dict[str, float]]]:
    """For each setup and seed, the `final` on every suite."""
    return {
        name: {
            str(run.record.seed): {
                str(suite): round(final_score(curve["step"], curve["score"]), 5)
                for suite, curve in run.suites().groupby("suite", sort=False)
            }
            for run in seeds
        }
        for name, seeds in runs.items()
    }


def table(groups: Groups, scores: Scores, suites: Sequence[str]) -> Table:
    """The verdicts on `auc` are one family, those on `final` another, and the suites' a third."""
    columns, finals = ["auc", "final", *suites], scores.details()
    measures = {column: "suite" if column in suites else column for column in columns}
    long = [
        (f"{walls} {column}", measure, teacher, run["seed"], scored[column])
        for walls, setups in groups.items()
        for teacher, arm in setups.items()
        for run in scores[arm].to_dict("records")
        for scored in [run | finals[arm.name][str(run["seed"])]]
        for column, measure in measures.items()
    ]
    family = {t: Comparison((t,), (BASELINE,)) for t in TEACHERS if t != BASELINE}
    frame = pd.DataFrame(long, columns=["on", "measure", "arm", "seed", "score"])
    judged, rows = judge_scores(frame, list(family.values())), []
    for walls, setups in groups.items():
        for teacher, arm in setups.items():
            runs = scores[arm]
            row = [Cell(str(walls)), Cell(f"`{teacher}`"), Cell(str(len(runs)))]
            for column, measure in measures.items():
                key = f"{walls} {column}", measure
                score = interquartile_mean(judged.finished(*key, teacher))
                side = judged.verdicts[key][family[teacher]].side if teacher in family else ""
                row.append(Cell(f"{score:.2f}", mark=side))
            costs = [f"{runs['probe_steps'].mean() / 1e6:.1f}M", f"{runs['seconds'].mean():.0f}"]
            rows.append([*row, *map(Cell, costs)])
    header = ["walls", "teacher", "seeds", *columns, "probe steps", "seconds"]
    return Table(header, [("", rows)], arrows=True, markup=True)


@paper_style()
def figure(groups: Groups, scores: Scores) -> Figure:
    figure = Figure((WIDTH, 2.8))
    for place, (walls, setups) in enumerate(groups.items(), start=1):
        axes = figure.add_subplot(1, len(groups), place, title=f"up to {walls} walls", ylim=(0, 1))
        draw_curves(axes, scores.curves(setups), arm_colors(TEACHERS))
    figure.axes[0].set_ylabel("share of validation levels solved")
    figure.legend(axes.get_lines(), TEACHERS, loc="outside lower center", ncols=2)
    return figure


def level_teachers(walls: Sequence[int] = WALLS, suites: tuple[str, ...] = SUITES) -> Scenario:
    groups = {most: {name: setup(most, name, suites) for name in TEACHERS} for most in walls}

    def present(scores: Scores, stem: Path) -> Iterator[Path]:
        yield publish(stem, table(groups, scores, suites))
        print(f"Arrows are the verdicts against random levels, {BASELINE}.")
        yield from save(figure(groups, scores), stem)

    return experiment(
        "level-teachers",
        "Level teachers: random levels, PLR, robust PLR, ACCEL and SFL on three kinds of maze",
        [arm for setups in groups.values() for arm in setups.values()],
        present,
        shipped=SHIPPED,
        extract=suite_finals,
    )


scenario = level_teachers()

if __name__ == "__main__":
    scenario.main()
