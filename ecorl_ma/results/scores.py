"""Judging a long table of scores, whether they come from validation, a suite or an evaluation."""

import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ecorl_ma.results.records import Analysis
from ecorl_ma.results.statistics import (
    NO_ESTIMATE,
    Estimate,
    bootstrap_interval,
    gain,
    mean_improvement,
    probability_of_improvement,
)
from ecorl_ma.results.verdicts import Comparison, Verdict, judge


@dataclass(frozen=True)
class Judgement:
    """What `judge_scores` found.

    Attributes:
        scores: The table that was judged.
        verdicts: By `(on, measure)`, each comparison's `side` and adjusted `p`.
        by_seed: By `(on, measure)`, each arm's score on each seed; NaN for a missing run.
    """

    scores: pd.DataFrame
    verdicts: dict[tuple[str, str], dict[Comparison, Verdict]]
    by_seed: dict[tuple[str, str], dict[str, dict[int, float]]]

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each `on` and `arm`, with its `seeds`, `failed` and `pending` runs.

        For each measure, such as `auc`, it has the interquartile mean, and against the arm's
        baseline `auc_gain`, `auc_beats_baseline` and `auc_verdict`, as `summary.csv` does.
        """
        rows: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        for (on, arm, measure), runs in self.scores.groupby(["on", "arm", "measure"], sort=False):
            finished, pending = self.finished(on, measure, arm), int(runs["pending"].sum())
            failed = len(runs) - len(finished) - pending
            size, chance, side = NO_ESTIMATE, NO_ESTIMATE, None
            for comparison, verdict in self.verdicts[on, measure].items():
                lost = failed and not len(finished)
                if comparison.kind == "baseline" and comparison.arms == (arm,) and not lost:
                    size = gain(finished, self.finished(on, measure, comparison.against[0]))
                    chance, side = self.chance(on, measure, comparison), verdict.side
            rows[on, arm] |= (
                {"on": on, "arm": arm, "seeds": len(finished), "failed": failed, "pending": pending}
                | bootstrap_interval(finished).columns(measure)
                | size.columns(f"{measure}_gain")
                | chance.columns(f"{measure}_beats_baseline")
                | {f"{measure}_verdict": side or math.nan}
            )
        table = pd.DataFrame(rows.values(), columns=None if rows else ["on", "arm"])
        return table.astype(dict.fromkeys(table.filter(like="_verdict"), object))

    def finished(self, on: str, measure: str, arm: str) -> np.ndarray:
        """The scores of an arm's finished runs.

        Args:
            on: What it was scored on.
            measure: The measure.
            arm: The arm.
        """
        return np.array(list(filter(math.isfinite, self.by_seed[on, measure][arm].values())))

    def chance(self, on: str, measure: str, comparison: Comparison) -> Estimate:
        """The chance that a run of a comparison's first side beats one of its second.

        Args:
            on: What they were scored on.
            measure: The measure.
            comparison: The two sides. With several arms on a side, the chances are averaged.
        """
        ours = [self.finished(on, measure, arm) for arm in comparison.arms]
        theirs = [self.finished(on, measure, arm) for arm in comparison.against]
        if len(ours) == 1:
            return probability_of_improvement(ours[0], theirs[0])
        return mean_improvement(ours, theirs)


def judge_scores(
    scores: pd.DataFrame, family: Sequence[Comparison], log: Sequence[Analysis] = ()
) -> Judgement:
    """Give each comparison its verdict, and each arm its estimates.

    On each measure, the chance that any verdict is false is at most 5%.

    Args:
        scores: A row for each score, with the columns `on` (what the run was scored on, such as a
            suite), `measure`, `arm`, `seed` and `score`. A missing run has NaN, and counts as
            failed unless it is true in a column `pending`.
        family: The comparisons, chosen without looking at the scores. Each is made on every `on`
            that has its arms.
        log: If seeds may be added after a verdict, the runs that each analysis has added.
    """
    scores = scores.assign(pending=scores.get("pending", False))
    by_seed: dict[tuple[str, str], dict[str, dict[int, float]]] = defaultdict(dict)
    columns = ["on", "measure", "arm", "seed", "score"]
    for on, measure, arm, seed, score in scores[columns].itertuples(index=False):
        by_seed[on, measure].setdefault(arm, {})[seed] = score  # a pending run counts as failed
    return Judgement(scores, _verdicts(by_seed, family, log), dict(by_seed))


def _verdicts(
    by_seed: dict[tuple[str, str], dict[str, dict[int, float]]],
    family: Sequence[Comparison],
    log: Sequence[Analysis],
) -> dict[tuple[str, str], dict[Comparison, Verdict]]:
    """A measure's comparisons on every `on` are judged together, so each arm gets a key on each."""

    def keys(on: str, arms: Sequence[str]) -> tuple[str, ...]:
        return tuple(repr((on, arm)) for arm in arms)

    verdicts: dict[tuple[str, str], dict[Comparison, Verdict]] = {key: {} for key in by_seed}
    for measure in dict.fromkeys(measure for _, measure in by_seed):
        tables = {on: arms for (on, its), arms in by_seed.items() if its == measure}
        keyed = {repr((on, arm)): runs for on, arms in tables.items() for arm, runs in arms.items()}
        made = {
            dataclasses.replace(c, arms=keys(on, c.arms), against=keys(on, c.against)): (on, c)
            for on, arms in tables.items()
            for c in family
            if arms.keys() >= {*c.arms, *c.against}
        }
        arm_of = {repr((on, arm)): arm for on, arms in tables.items() for arm in arms}
        keyed_log = [analysis.renamed(arm_of) for analysis in log]
        for key, verdict in judge(keyed, list(made), keyed_log).items():
            on, comparison = made[key]
            verdicts[on, measure][comparison] = verdict
    return verdicts
