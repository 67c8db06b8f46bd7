"""The tables of `teacher-benchmark-2`, in which not every teacher takes part in every setting."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ecorl_ma.experiment import (
    Comparison,
    Scores,
    interquartile_mean,
    judge_scores,
    probability_of_improvement,
)
from ecorl_ma.results.statistics import mean_improvement
from scenarios.benchmark import statistics
from scenarios.benchmark.tables import BASELINE, UNSHAPED, Setting

Settings = Mapping[str, Setting]
Claim = tuple[str, tuple[str, ...]]
"""A teacher, and the settings over which it is compared."""
ALL, TUNING, HELD_OUT, EPISODIC = "all", "tuning", "held out", "episodic"
STEP_COUNTS = TRAINING, WITH_PROBES = "training", "training and probes"
"""The two ways to count a run's steps."""


def groups(settings: Settings) -> dict[str, Settings]:
    """The sets of settings over which scores are aggregated."""
    return {
        ALL: settings,
        TUNING: {name: each for name, each in settings.items() if not each.held_out},
        HELD_OUT: {name: each for name, each in settings.items() if each.held_out},
        EPISODIC: {name: each for name, each in settings.items() if each.random.episodic},
    }


def standings(settings: Settings, counted: Mapping[str, Scores]) -> pd.DataFrame:
    """A row for each group, way to count steps, and teacher that is in all the group's settings.

    Both ways share the scale of the training steps, so that their difference is the probes' cost.
    """
    scales = {name: _scale(each, counted[TRAINING]) for name, each in settings.items()}
    rows = []
    for group, members in groups(settings).items():
        for steps, scores in counted.items():
            runs = {
                teacher: [
                    statistics.scaled(_auc(scores, each, teacher), *scales[name])
                    for name, each in members.items()
                ]
                for teacher in _in_all(members)
            }
            rivals = [(teacher, tuple(members)) for teacher in runs if teacher != BASELINE]
            verdicts = _verdicts(settings, scores, rivals, BASELINE)
            for teacher, scaled in runs.items():
                row: dict[str, object] = {"settings": group, "steps": steps, "teacher": teacher}
                row |= {"runs": sum(map(len, scaled))} | statistics.aggregate(scaled).columns("auc")
                if teacher != BASELINE:
                    row |= mean_improvement(scaled, runs[BASELINE]).columns("beats_linear")
                    row["verdict"] = verdicts[teacher, tuple(members)]
                rows.append(row)
    return pd.DataFrame(rows)


def ranked(table: pd.DataFrame) -> list[str]:
    """The teachers of `standings`, best first, with those that need episodes after the others."""
    training = table[table["steps"] == TRAINING].sort_values("auc", ascending=False, kind="stable")
    parts = [training[training["settings"] == group]["teacher"] for group in (ALL, EPISODIC)]
    return list(pd.concat(parts).unique())


def cells(settings: Settings, counted: Mapping[str, Scores]) -> pd.DataFrame:
    """A row for each way to count steps, setting and teacher, with its unscaled `auc`."""
    pairs = [(teacher, name) for name, each in settings.items() for teacher in each.arms]
    rows = []
    for steps, scores in counted.items():
        verdicts = {
            rival: _verdicts(settings, scores, [(t, (n,)) for t, n in pairs if t != rival], rival)
            for rival in (UNSHAPED, BASELINE)
        }
        for teacher, name in pairs:
            runs = scores[settings[name].arms[teacher]]
            row = {"steps": steps, "setting": name, "teacher": teacher, "runs": len(runs)}
            row["auc"] = interquartile_mean(runs["auc"])
            for rival in (rival for rival in verdicts if rival != teacher):
                theirs = _auc(scores, settings[name], rival)
                row |= probability_of_improvement(runs["auc"], theirs).columns(f"beats_{rival}")
                row[f"against_{rival}"] = verdicts[rival][teacher, (name,)]
            rows.append(row | runs[["probe_steps", "seconds"]].mean().to_dict())
    return pd.DataFrame(rows)


def _auc(scores: Scores, setting: Setting, teacher: str) -> np.ndarray:
    return scores[setting.arms[teacher]]["auc"].to_numpy()


def _scale(setting: Setting, scores: Scores) -> tuple[float, float]:
    shipped = (_auc(scores, setting, teacher) for teacher in setting.shipped)
    return statistics.scale_of(scores[setting.random]["auc"].to_numpy(), shipped)


def _in_all(settings: Settings) -> list[str]:
    first = next(iter(settings.values())).arms if settings else {}
    return [name for name in first if all(name in each.arms for each in settings.values())]


def _verdicts(
    settings: Settings, scores: Scores, claims: list[Claim], rival: str
) -> dict[Claim, str]:
    """Whether each teacher is "higher" or "lower" than `rival`, or "undecided".

    The shipped teachers' claims are one family. Those of added teachers are another, so that they
    change no shipped teacher's verdict.
    """
    runs = [
        scores[arm].assign(on="", measure="auc", arm=f"{name} / {teacher}")
        for name, setting in settings.items()
        for teacher, arm in setting.arms.items()
    ]
    table = pd.concat(runs).rename(columns={"auc": "score"})
    families: dict[bool, dict[Claim, Comparison]] = {}
    for teacher, names in claims:
        ours, theirs = (tuple(f"{name} / {side}" for name in names) for side in (teacher, rival))
        added = teacher in settings[names[0]].added
        families.setdefault(added, {})[teacher, names] = Comparison(ours, theirs)
    sides_of: dict[Claim, str] = {}
    for family in families.values():
        judged = judge_scores(table, list(family.values())).verdicts["", "auc"]
        sides_of |= {claim: judged[comparison].side for claim, comparison in family.items()}
    return sides_of
