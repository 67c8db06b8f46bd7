"""What each teacher did, read from the lesson logs, and whether it had any effect."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecorl_ma.results.records import ArmRecord
from ecorl_ma.results.stored import StoredStudy

DISTANCE = "spawn_distance"
MOST_REASONS = 5
SPANS = 100
"""Training is cut into at most this many spans for drawing."""
STEPS_PER_PLACEMENT = 2000
"""With fewer placements than one in so many steps, `spawn_distance` has next to no effect."""
_NUMBER = r"-?\d[\d.,]*(?:e[-+]?\d+)?"


class Reason(NamedTuple):
    """A teacher's notes that differ only in their numbers."""

    example: str
    """The middle one in time."""
    share: float
    """Of all the lessons."""
    steps: tuple[int, int]
    """Where the first such lesson began and the last ended, as medians over the runs with one."""


@dataclass(frozen=True)
class Teaching:
    """One arm's lessons over all its finished runs. Tables are indexed by a span's first step."""

    runs: int
    knobs: dict[str, pd.DataFrame]
    """For a numeric knob, its `median` over seeds and lessons, and the `low` and `high` decile."""
    choices: dict[str, pd.DataFrame]
    """For each knob with choices, a column for each choice: its share of the lessons."""
    moved: list[str]
    """The knobs that ever left the task's setting."""
    spawns: pd.DataFrame
    """The `mean` and `farthest` distance of placements; NaN in a span that has none."""
    success: float
    """Solves per episode in the second half of training; in a life, per validation's step limit."""
    faults: Counter[str]
    """Ways in which the teacher had no effect, and in how many runs."""
    reasons: list[Reason]
    """The commonest first."""


def read_teaching(study: StoredStudy) -> dict[str, Teaching]:
    """For each arm that was trained here and has a finished run."""
    teaching = {}
    for arm in study.record.trained:
        finished = [r for r in study.trained_runs if r.arm is arm and r.record.status == "finished"]
        if logs := [run.lessons() for run in finished]:
            teaching[arm.name] = _digest(arm, logs, study.record.steps)
    return teaching


def all_lessons(study: StoredStudy) -> pd.DataFrame:
    """The lesson logs of the finished runs as one table, with the columns arm and seed first."""
    runs = [run for run in study.trained_runs if run.record.status == "finished"]
    if not runs:
        return pd.DataFrame(columns=["arm", "seed", "step", "note"])
    logs = {(run.arm.name, run.record.seed): run.lessons() for run in runs}
    lessons = pd.concat(logs, names=["arm", "seed"]).reset_index(["arm", "seed"])
    return lessons[[*lessons.columns.drop("note"), "note"]].reset_index(drop=True)


def trained_within(lessons: pd.DataFrame, totals: np.ndarray) -> np.ndarray:
    """The training steps that a run had taken when its training and probe steps came to `totals`.

    Args:
        lessons: The run's lesson log. It counts probe steps by the lesson, so a lesson's probes are
            taken to precede it.
        totals: The numbers of steps.
    """
    trained = np.column_stack([lessons["step"], lessons["step"] + lessons["steps"]]).ravel()
    probed = np.repeat(lessons["probe_steps"].to_numpy(), 2)
    return np.interp(totals, trained + probed, trained)


def _digest(arm: ArmRecord, logs: list[pd.DataFrame], budget: int) -> Teaching:
    lessons = pd.concat(dict(enumerate(logs)), names=["run"]).reset_index("run")
    lessons = lessons.reset_index(drop=True)
    span = arm.lesson_steps * -(-budget // (arm.lesson_steps * SPANS))
    start = lessons["step"] // span * span
    knobs, choices = {}, {}
    for knob in arm.knobs:
        if knob.choices:
            shares = pd.crosstab(start, lessons[f"set_{knob.name}"], normalize="index")
            choices[knob.name] = shares.reindex(columns=knob.choices, fill_value=0.0)
            continue
        values = lessons[f"set_{knob.name}"].groupby(start)
        knobs[knob.name] = pd.DataFrame(
            {"median": values.median(), "low": values.quantile(0.1), "high": values.quantile(0.9)}
        )
    placed = lessons["spawns"].groupby(start).sum().where(lambda total: total > 0)
    distance = (lessons["spawns"] * lessons["spawn_mean"]).groupby(start).sum()
    farthest = lessons["spawn_max"].groupby(start).max().where(placed.notna())
    late = lessons[lessons["step"] + lessons["steps"] > budget / 2].sum(numeric_only=True)
    tries = late["episodes"] if arm.episodic else late["steps"] / arm.validation.steps
    return Teaching(
        runs=len(logs),
        knobs=knobs,
        choices=choices,
        moved=_moved(arm, lessons),
        spawns=pd.DataFrame({"mean": distance / placed, "farthest": farthest}),
        success=late["solves"] / max(1, tries),
        faults=Counter(filter(None, (_fault(arm, log) for log in logs))),
        reasons=_reasons(lessons),
    )


def _reasons(lessons: pd.DataFrame) -> list[Reason]:
    noted = lessons[lessons["note"] != ""].sort_values("step", kind="stable")
    kinds = noted["note"].str.replace(_NUMBER, "0", regex=True)
    reasons = []
    for kind in kinds.value_counts().index[:MOST_REASONS]:
        alike = noted[kinds == kind]
        first = alike["step"].groupby(alike["run"]).min().median()
        last = (alike["step"] + alike["steps"]).groupby(alike["run"]).max().median()
        example = alike["note"].iloc[len(alike) // 2]
        reasons.append(Reason(example, len(alike) / len(lessons), (int(first), int(last))))
    return reasons


def _moved(arm: ArmRecord, lessons: pd.DataFrame) -> list[str]:
    return [k.name for k in arm.knobs if (lessons[f"set_{k.name}"].to_numpy() != k.default).any()]


def _fault(arm: ArmRecord, lessons: pd.DataFrame) -> str | None:
    """A warning if the log shows that this run's teacher had little or no effect."""
    if arm.chooses_levels:  # it teaches without moving a knob
        return None
    moved = _moved(arm, lessons)
    if not moved:
        if arm.teacher.name == "none":
            return None
        return "had no effect: it left every knob at its default"
    places = any(knob.name == DISTANCE and not knob.choices for knob in arm.knobs)
    if places and DISTANCE in moved and (fault := _placement_fault(arm, lessons)):
        return fault
    constant = all(lessons[f"set_{name}"].nunique() == 1 for name in moved)
    if constant and len(lessons) > 1 and arm.teacher.name != "fixed":
        return "never moved on from its first setting"
    return None


def _placement_fault(arm: ArmRecord, lessons: pd.DataFrame) -> str | None:
    default = next(knob.default for knob in arm.knobs if knob.name == DISTANCE)
    # The first lesson holds the first layout, which is placed whatever happens later.
    shaped = lessons[(lessons[f"set_{DISTANCE}"] != default) & (lessons["step"] > 0)]
    placed = shaped["spawns"].sum()
    recalls = arm.task.options.get("recall", False) is not False  # so all are near, placed or not
    if not recalls and placed * STEPS_PER_PLACEMENT < shaped["steps"].sum():
        return (
            f"had almost no effect through {DISTANCE}: while it was set, fewer than one object was "
            f"placed per {STEPS_PER_PLACEMENT:,} steps"
        )
    beyond = shaped.loc[shaped["spawn_mean"] > shaped[f"set_{DISTANCE}"] * 1.25, "spawns"].sum()
    if beyond > placed / 2:
        return f"had little effect through {DISTANCE}: objects were mostly placed well beyond it"
    return None
