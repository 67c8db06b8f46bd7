"""A study's numbers as DataFrames, and the verdicts on them."""

import functools
import itertools
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ecorl_ma.core.suites import VALIDATION
from ecorl_ma.results.evaluations import Evaluation, evaluation_scores, read_evaluations
from ecorl_ma.results.groups import Design
from ecorl_ma.results.scores import Judgement, judge_scores
from ecorl_ma.results.statistics import LARGEST_SCORE, Estimate, above_floor, auc_score, final_score
from ecorl_ma.results.stored import EndedRun, StoredRun, StoredStudy, read_study
from ecorl_ma.results.teaching import Teaching, read_teaching, trained_within
from ecorl_ma.results.verdicts import Comparison, Verdict, comparisons

MEASURES = ("final", "auc")
TIME_COLUMNS = {
    part: f"{part}_seconds" for part in ("env", "learner", "validation", "probes", "teacher")
}
"""For each part of a run's time, its column in `runs`."""
_CURVE_TYPES = {"arm": object, "seed": int, "step": int, "score": float, "greedy_score": float}
_SUITE_TYPES = {"arm": object, "seed": int, "step": int, "suite": object, "score": float}
_RUN_TYPES = {
    "steps": int,
    "probe_steps": int,
    "seconds": float,
    "reward_rate": float,
    "first_solve": float,
    "visit_entropy": float,
    **dict.fromkeys(TIME_COLUMNS.values(), float),
}
_SCORE_COLUMNS = ["source", "on", "measure", "arm", "seed", "score", "pending"]
_COMPARISON_COLUMNS = [
    *("measure", "kind", "group", "arm", "against"),
    *("beats", "beats_low", "beats_high", "p", "verdict"),
]


class Findings:
    """What a study has stored so far, and what follows from it. A report is made from this.

    Attributes:
        study: The stored study.
        arms: Each arm by its name.
        trained: Those that were not imported.
        design: What is compared, and what else varies.
        groups: The arms that are compared with each other.
        family: Every comparison on which the report gives a verdict in validation.
        finished_runs: For each arm that has any, its finished runs.
        curves: A row for each validation of a finished run.
        runs: A row for each run that has ended, finished or failed.
        first_step: Where every curve has begun, and `auc` is taken from. Imported curves may lack
            step 0.
        origins: For each arm, "trained", "imported", or "continued" if its runs differ from
            unbroken ones.
    """

    def __init__(self, stored: StoredStudy) -> None:
        self.design = Design(stored.record)
        self.study = study = stored
        self.directory = study.directory
        self.arms = {arm.name: arm for arm in study.record.arms}
        self.trained = {arm.name: arm for arm in study.record.trained}
        self.finished_runs: dict[str, list[EndedRun]] = {}
        for run in (run for run in study.runs if run.record.status == "finished"):
            self.finished_runs.setdefault(run.arm.name, []).append(run)
        self._curves = {
            _key(run): _usable(run.curve()) for runs in self.finished_runs.values() for run in runs
        }
        self.curves = _stacked(self._curves, _CURVE_TYPES)
        self.first_step = max((c["step"].iloc[0] for c in self._curves.values()), default=0)
        self.runs = self._runs()
        paced = {run.arm.name for run in study.runs if run.record.paced_by}
        self.origins = {name: "continued" if name in paced else "trained" for name in self.arms} | {
            arm.name: "imported" for arm in study.record.imported
        }
        lost = {run.arm.name for run in study.runs} - self.finished_runs.keys()
        self.groups = self.design.groups(lost)
        self.group_of = {arm: group for group in self.groups for arm in group.arms}
        self.family = comparisons(self.groups)

    @functools.cached_property
    def scores(self) -> pd.DataFrame:
        """Every score of every run that has ended or is due, in the form of `judge_scores`.

        The column `source` is "validation", "suite" or "evaluation".
        """
        ended = {_key(run): run for run in self.study.runs}
        due = [(name, seed) for name, arm in self.arms.items() for seed in arm.seeds]
        tests = [(VALIDATION, VALIDATION, set(self.arms), self._measured(self._curves))]
        for suite in self.study.record.suites:
            curves = {key: table[table["suite"] == suite] for key, table in self._suites.items()}
            tests.append(("suite", suite, set(self.trained), self._measured(curves)))
        rows = [
            (source, on, measure, arm, seed, found.get((arm, seed)), (arm, seed) not in ended)
            for source, on, arms, by_measure in tests
            for measure, found in by_measure.items()
            for arm, seed in due
            if arm in arms
        ]
        for evaluation, key in itertools.product(self.evaluations, due):
            if key[0] in evaluation.arms:
                failed = key in ended and ended[key].record.status == "failed"
                pending = not failed and key not in evaluation.ended
                rows.append(
                    ("evaluation", evaluation.name, "score", *key, evaluation.mean(*key), pending)
                )
        return pd.DataFrame(rows, columns=_SCORE_COLUMNS).astype({"score": float, "pending": bool})

    @functools.cached_property
    def validation(self) -> Judgement:
        return self._judged(self.scores.query("source == 'validation'"), self.family)

    @functools.cached_property
    def at_equal_steps(self) -> Judgement:
        """The judgement of `auc` if probe steps had come out of each run's budget."""
        curves = dict(self._curves)
        for run in (run for run in self._finished() if run.record.probe_steps):
            steps, scores = (curves[_key(run)][column].to_numpy() for column in ("step", "score"))
            slowed = np.interp(trained_within(run.lessons(), steps), steps, scores)
            curves[_key(run)] = pd.DataFrame({"step": steps, "score": slowed})
        auc = self._measured(curves)["auc"]
        rows = self.scores.query("source == 'validation' and measure == 'auc'")
        scores = [auc.get(key, math.nan) for key in zip(rows["arm"], rows["seed"], strict=True)]
        return self._judged(rows.assign(score=scores), self.family)

    @functools.cached_property
    def on_suites(self) -> Judgement:
        return self._judged(self.scores.query("source == 'suite'"), self.against_baselines)

    @functools.cached_property
    def on_evaluations(self) -> Judgement:
        return self._judged(self.scores.query("source == 'evaluation'"), self.against_baselines)

    @property
    def against_baselines(self) -> list[Comparison]:
        return [comparison for comparison in self.family if comparison.kind == "baseline"]

    @property
    def verdicts(self) -> dict[str, dict[Comparison, Verdict]]:
        """For each measure, the verdict on each comparison in validation."""
        return {measure: self.validation.verdicts[VALIDATION, measure] for measure in MEASURES}

    def finished(self, arm: str, measure: str) -> np.ndarray:
        """The validation scores of an arm's finished runs, in the order of the seeds."""
        return self.validation.finished(VALIDATION, measure, arm)

    @functools.cached_property
    def at_floor(self) -> set[str]:
        """The trained arms that are not clearly above the random student, on either measure."""
        found = set()
        for name, arm in self.trained.items():
            top = 1 if arm.ceiling is None and arm.scores_success else arm.ceiling
            scores = [each for measure in MEASURES if len(each := self.finished(name, measure))]
            if scores and not any(above_floor(s, arm.floor, top) for s in scores):
                found.add(name)
        return found

    def factor_value(self, arm: str) -> str:
        """What is compared of an arm, such as its teacher."""
        return self.group_of[arm].arms[arm]

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each arm, made from its finished runs."""
        table = self._with_groups(self.validation, "on").drop(columns="on")
        for reference in ("floor", "ceiling"):
            scores = {name: getattr(arm, reference) for name, arm in self.trained.items()}
            table[reference] = table["arm"].map(scores).astype(float)
        finished = self.runs[self.runs["status"] == "finished"].groupby("arm")
        for cost in ("steps", "probe_steps", "seconds"):
            table[cost] = table["arm"].map(finished[cost].mean()).astype(float)
        table["origin"] = list(self.origins.values())
        table.loc[table["origin"] == "imported", ["probe_steps", "seconds"]] = math.nan
        first = ["arm", "seeds", *(m + end for m in MEASURES for end in ("", "_low", "_high"))]
        return table[[*first, *table.columns.drop(first)]]

    @functools.cached_property
    def suite_summary(self) -> pd.DataFrame:
        """A row for each suite and arm; empty if the study has no suites."""
        return self._with_groups(self.on_suites, "suite")

    @functools.cached_property
    def transfer(self) -> pd.DataFrame:
        """A row for each evaluation and arm; empty if there is no evaluation."""
        return self._with_groups(self.on_evaluations, "evaluation")

    @functools.cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for each measure and each comparison: with a baseline, across groups, of order."""
        rows = [
            {"measure": measure, "kind": comparison.kind}
            | self._sides(comparison)
            | self.validation.chance(VALIDATION, measure, comparison).columns("beats")
            | {"p": verdict.p, "verdict": verdict.side}
            for measure, verdicts in self.verdicts.items()
            for comparison, verdict in verdicts.items()
        ]
        return pd.DataFrame(rows, columns=_COMPARISON_COLUMNS)

    @functools.cached_property
    def suites(self) -> pd.DataFrame:
        """A row for each score on a suite: arm, seed, step, suite, score."""
        return _stacked(self._suites, _SUITE_TYPES)

    @functools.cached_property
    def evaluations(self) -> list[Evaluation]:
        return read_evaluations(self.study)

    @functools.cached_property
    def transfer_scores(self) -> pd.DataFrame:
        """A row for each score that `ecorl evaluate` has stored."""
        return evaluation_scores(self.evaluations)

    @functools.cached_property
    def teaching(self) -> dict[str, Teaching]:
        return read_teaching(self.study)

    @functools.cached_property
    def _suites(self) -> dict[tuple[str, int], pd.DataFrame]:
        return {_key(run): _usable(run.suites()) for run in self._finished() if run.arm.suites}

    @property
    def trained_runs(self) -> dict[str, list[StoredRun]]:
        """Those of `finished_runs` that were not imported."""
        return {
            arm: [run for run in runs if isinstance(run, StoredRun)]
            for arm, runs in self.finished_runs.items()
        }

    def _finished(self) -> Iterator[StoredRun]:
        return itertools.chain.from_iterable(self.trained_runs.values())

    def _measured(
        self, curves: dict[tuple[str, int], pd.DataFrame]
    ) -> dict[str, dict[tuple[str, int], float]]:
        """Each measure of each curve. One with a gap has none, so its run counts as failed."""
        whole = {key: curve for key, curve in curves.items() if curve["score"].notna().all()}
        return {
            "final": {key: final_score(c["step"], c["score"]) for key, c in whole.items()},
            "auc": {key: auc_score(*_from_step(self.first_step, c)) for key, c in whole.items()},
        }

    def _runs(self) -> pd.DataFrame:
        measured = self._measured(self._curves)
        rows = [
            {"arm": run.arm.name, **run.record.model_dump()}
            | {measure: found.get(_key(run)) for measure, found in measured.items()}
            | {column: run.record.time_spent.get(part) for part, column in TIME_COLUMNS.items()}
            for run in self.study.runs
        ]
        table = pd.DataFrame(
            rows, columns=["arm", "seed", "status", "error", *MEASURES, *_RUN_TYPES]
        )
        return table.astype({"seed": int, "final": float, "auc": float, **_RUN_TYPES})

    def _judged(self, scores: pd.DataFrame, family: list[Comparison]) -> Judgement:
        return judge_scores(scores, family, self.study.record.log())

    def _with_groups(self, judgement: Judgement, on: str) -> pd.DataFrame:
        table = judgement.summary.rename(columns={"on": on})
        groups = [self.group_of[arm] for arm in table["arm"]]
        table.insert(2, "group", [group.name or "all" for group in groups])
        table.insert(
            3, "baseline", pd.Series([g.baseline or math.nan for g in groups], dtype=object)
        )
        return table

    def _sides(self, comparison: Comparison) -> dict[str, str]:
        arm, against = comparison.arms[0], comparison.against[0]
        if comparison.kind == "across groups":
            group = f"{len(comparison.arms)} groups"
            return {
                "group": group,
                "arm": self.factor_value(arm),
                "against": self.factor_value(against),
            }
        return {"group": self.group_of[arm].name or "all", "arm": arm, "against": against}


def read_findings(directory: str | os.PathLike[str]) -> Findings:
    return Findings(read_study(directory))


def estimate(row: Any, column: str) -> Estimate:
    """A summary row's value in `column`, with its interval."""
    return Estimate(row[column], row[f"{column}_low"], row[f"{column}_high"])


def _key(run: EndedRun) -> tuple[str, int]:
    return run.arm.name, run.record.seed


def _usable(curve: pd.DataFrame) -> pd.DataFrame:
    """With NaN for a score so large that sums of it, or a figure's axis, would overflow."""
    return curve.assign(score=curve["score"].where(curve["score"].abs() <= LARGEST_SCORE))


def _stacked(tables: dict[tuple[str, int], pd.DataFrame], types: dict[str, Any]) -> pd.DataFrame:
    parts = [table.assign(arm=arm, seed=seed) for (arm, seed), table in tables.items()]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=list(types))
    return table[list(types)].astype(types)


def _from_step(start: int, curve: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    steps, scores = curve["step"].to_numpy(), curve["score"].to_numpy()
    if steps[0] == start:
        return steps, scores
    later = np.append(start, steps[steps > start])
    return later, np.interp(later, steps, scores)
