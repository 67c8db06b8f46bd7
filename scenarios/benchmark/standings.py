"""The teacher benchmark's numbers. Not every teacher takes part in every setting."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ecorl_ma.experiment import (
    Comparison,
    Scores,
    Setup,
    interquartile_mean,
    judge_scores,
    probability_of_improvement,
)
from ecorl_ma.results.statistics import mean_improvement
from scenarios.benchmark import statistics

LINEARS = "linear (0 runs)", "linear (12 runs)", "linear (24 runs)"
"""The labels of `linear` after each number of tuning runs."""
BASELINE = LINEARS[-1]
ALL, EPISODIC = "all", "episodic"
STEP_COUNTS = WITH_PROBES, TRAINING = "training and probes", "training"
"""The two ways to count a run's steps."""


@dataclass(frozen=True)
class Setting:
    """One task's arms, by the teacher's label."""

    random: Setup
    shipped: Mapping[str, Setup]
    added: Mapping[str, Setup]
    """A user's teachers. They never set the scale, so they change no other teacher's numbers."""

    @property
    def arms(self) -> dict[str, Setup]:
        return {**self.shipped, **self.added}


Settings = Mapping[str, Setting]
Claim = tuple[str, tuple[str, ...]]
"""A teacher, and the settings over which it is compared."""


def standings(settings: Settings, counted: Mapping[str, Scores]) -> pd.DataFrame:
    """A row for each group, way to count steps, and teacher that is in all the group's settings.

    Both ways share the scale of the training steps, so that their difference is the probes' cost.
    """
    scales = {name: _scale(each, counted[TRAINING]) for name, each in settings.items()}
    episodic = {name: each for name, each in settings.items() if each.random.episodic}
    added = {teacher for each in settings.values() for teacher in each.added}
    rows = []
    for group, members in {ALL: settings, EPISODIC: episodic}.items():
        for steps, scores in counted.items():
            runs = {
                teacher: [
                    statistics.scaled(_auc(scores, each, teacher), *scales[name])
                    for name, each in members.items()
                ]
                for teacher in _teachers(members)
                if all(teacher in each.arms for each in members.values())
            }
            verdicts: dict[Claim, str] = {}
            # Added teachers are judged apart, so that they change no shipped teacher's verdict.
            for family in (runs.keys() - added - {BASELINE}, runs.keys() & added):
                claims = [(teacher, tuple(members)) for teacher in sorted(family)]
                verdicts |= _verdicts(settings, scores, claims, BASELINE)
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
    chosen = table[table["steps"] == WITH_PROBES].sort_values("auc", ascending=False, kind="stable")
    parts = [chosen[chosen["settings"] == group]["teacher"] for group in (ALL, EPISODIC)]
    return list(pd.concat(parts).unique())


def cells(settings: Settings, counted: Mapping[str, Scores]) -> pd.DataFrame:
    """`by_setting` for each way to count steps and each teacher, against the tuned `linear`."""
    return pd.DataFrame(
        {"steps": steps, "setting": name, "teacher": teacher} | row
        for steps, scores in counted.items()
        for teacher in _teachers(settings)
        for name, row in by_setting(settings, scores, teacher, BASELINE).items()
    )


def catching_up(settings: Settings, scores: Scores, linear: str) -> dict[str, dict]:
    """`auto` against one of `LINEARS`: over all settings, and in each."""
    sides = ([_auc(scores, each, side) for each in settings.values()] for side in ("auto", linear))
    overall = mean_improvement(*sides).columns("beats_linear")
    return {ALL: overall} | by_setting(settings, scores, "auto", linear)


def by_setting(settings: Settings, scores: Scores, teacher: str, linear: str) -> dict[str, dict]:
    """A teacher's unscaled `auc` in each of its settings, whose verdicts are one family."""
    names = [name for name, each in settings.items() if teacher in each.arms]
    rows = {}
    for name in names:
        runs = scores[settings[name].arms[teacher]]
        rows[name] = {"runs": len(runs), "auc": interquartile_mean(runs["auc"])}
        rows[name] |= runs[["probe_steps", "seconds"]].mean().to_dict()
    claims: list[Claim] = [(teacher, (name,)) for name in names if teacher != linear]
    for (_, (name,)), verdict in _verdicts(settings, scores, claims, linear).items():
        sides = (_auc(scores, settings[name], side) for side in (teacher, linear))
        rows[name] |= probability_of_improvement(*sides).columns("beats_linear")
        rows[name]["verdict"] = verdict
    return rows


def _auc(scores: Scores, setting: Setting, teacher: str) -> np.ndarray:
    return scores[setting.arms[teacher]]["auc"].to_numpy()


def _scale(setting: Setting, scores: Scores) -> tuple[float, float]:
    shipped = (_auc(scores, setting, teacher) for teacher in setting.shipped)
    return statistics.scale_of(scores[setting.random]["auc"].to_numpy(), shipped)


def _teachers(settings: Settings) -> list[str]:
    return list(dict.fromkeys(teacher for each in settings.values() for teacher in each.arms))


def _verdicts(
    settings: Settings, scores: Scores, claims: list[Claim], rival: str
) -> dict[Claim, str]:
    """Whether each teacher is "higher" or "lower" than `rival`, or "undecided", as one family."""
    if not claims:
        return {}
    family = {}
    arms: dict[str, Setup] = {}
    for teacher, names in claims:
        ours, theirs = (
            {f"{n} / {t}": settings[n].arms[t] for n in names} for t in (teacher, rival)
        )
        family[teacher, names] = Comparison(tuple(ours), tuple(theirs))
        arms |= ours | theirs
    runs = pd.concat(scores[setup].assign(arm=arm) for arm, setup in arms.items())
    table = runs.assign(on="", measure="auc", score=runs["auc"])
    judged = judge_scores(table, list(family.values())).verdicts["", "auc"]
    return {claim: judged[comparison].side for claim, comparison in family.items()}
