"""Trained students on validation tasks, as strips of pictures.

So that nothing is picked by eye, the students are those of seed 0, and the tasks are the first,
and the next that some of these students solve and others do not.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecorl_ma.experiment import (
    Runs,
    Scenario,
    Scores,
    Setup,
    StoredRun,
    experiment,
    paper_style,
    stored_student,
)
from ecorl_ma.support.style import COLORS, WIDTH
from ecorl_ma.worlds.grid import GridTask
from ecorl_ma.worlds.grid.state import Scene
from scenarios.ecological.curves import save
from scenarios.shipped import SHIPPED

SEED, PICTURES = 0, 6

Strip = dict[str, Any]


def strips_scenario(name: str, title: str, setups: Mapping[str, Setup]) -> Scenario:
    def extract(runs: Runs) -> list[Strip]:
        played = {label: _play(runs[s.name][SEED]) for label, s in setups.items()}
        return [
            {"task": task, "label": label, "solved": bool(solved[task]), **_strip(scenes[task])}
            for task in chosen_tasks(np.array([solved for solved, _ in played.values()]))
            for label, (solved, scenes) in played.items()
        ]

    def present(scores: Scores, stem: Path) -> Iterator[Path]:
        task = next(iter(setups.values())).arm().task.build()
        yield from save(_figure(task, scores.details()), stem)

    first_seed = [setup.but(seeds=1) for setup in setups.values()]
    return experiment(name, title, first_seed, present, shipped=SHIPPED, extract=extract)


def chosen_tasks(solved: np.ndarray) -> list[int]:
    """From whether each student (row) solved each task (column)."""
    disputed = np.flatnonzero(solved.any(axis=0) & ~solved.all(axis=0))
    return [0, *disputed[disputed > 0][:1].tolist()]


def _play(run: StoredRun) -> tuple[np.ndarray, list[list[Scene]]]:
    """Whether the stored student solves each validation task, and what it goes through."""
    scenes: list[list[Scene]] = [[] for _ in range(run.arm.validation.tasks)]
    trials: Any
    for trials, rows in stored_student(run).play_validation():
        for row in rows.tolist():
            scenes[row].append(trials.scene(row))
    return trials.successes(), scenes


def _strip(scenes: list[Scene]) -> Strip:
    """The whole path, and pictures of the start, the end and moments at which the load changed."""
    changes = [t for t in range(1, len(scenes) - 1) if scenes[t].hand != scenes[t - 1].hand]
    last = len(scenes) - 1
    evenly = np.linspace(0, last, PICTURES).round().astype(int).tolist()
    steps = sorted(list(dict.fromkeys([0, last, *changes, *evenly]))[:PICTURES])
    return {
        "path": [[scene.x, scene.y] for scene in scenes],
        "pictures": [[t, scenes[t].contents.tolist(), scenes[t].hand] for t in steps],
    }


@paper_style()
def _figure(task: GridTask, strips: list[Strip]) -> Figure:
    figure = Figure((WIDTH, 1.4 * len(strips)))
    panels = figure.subfigures(len(strips), 1, squeeze=False).flat
    for panel, strip in zip(panels, strips, strict=True):
        outcome = "solved in" if strip["solved"] else "not solved in"
        title = f"Task {strip['task'] + 1}, {strip['label']}: {outcome} {len(strip['path']) - 1}"
        panel.suptitle(f"{title} steps", x=0.01, ha="left", size=9)
        row = panel.subplots(1, PICTURES, gridspec_kw={"wspace": 0.01})
        for axes in row:
            axes.set(xticks=[], yticks=[], frame_on=False)
        for axes, (step, contents, hand) in zip(row, strip["pictures"], strict=False):
            x, y = strip["path"][step]
            scene = Scene(np.array(contents), x, y, hand)
            _draw(axes, task.picture(scene), scene, strip["path"][: step + 1])
    return figure


def _draw(axes: Axes, picture: np.ndarray, scene: Scene, path: list[list[int]]) -> None:
    height, width = scene.contents.shape
    axes.imshow(picture, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    axes.plot(*np.transpose(path), color=COLORS[2], linewidth=0.9, alpha=0.8)
    axes.set_xlabel(f"step {len(path) - 1}", size=7, labelpad=1)
