"""`ecorl_ma.load` and `ecorl_ma.Results`: a stored study, from Python."""

import html
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
from rich.console import Console

from ecorl_ma.core.task import Validation
from ecorl_ma.registry import Plugin
from ecorl_ma.results.evaluations import evaluation_scores
from ecorl_ma.results.students import StoredStudent, find_run, stored_student
from ecorl_ma.results.summary import Findings, read_findings
from ecorl_ma.results.teaching import all_lessons
from ecorl_ma.study.evaluate import Request, run_evaluations
from ecorl_ma.study.options import Execution
from ecorl_ma.study.spec import plugins_of
from ecorl_ma.support.errors import import_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """A study's results: tables, figures and trained students. `compare` and `load` return it.

    Do not construct it yourself. Rows are in the order of the arms, and then of the seeds.
    """

    directory: Path
    """The study's folder."""
    summary: pd.DataFrame
    """A row for each arm: its scores, and its gain and verdict against its baseline."""
    curves: pd.DataFrame
    """A row for each validation of a finished run: arm, seed, step, score, greedy_score."""
    runs: pd.DataFrame
    """A row for each run that has ended, finished or failed."""

    def __init__(self, findings: Findings, objects: Sequence[Plugin] = ()) -> None:
        self._objects = list({id(plugin): plugin for plugin in objects}.values())
        self._hold(findings)

    def _hold(self, findings: Findings) -> None:
        self._findings = findings
        self.directory = findings.directory
        # Copies, so that editing a DataFrame does not change the tables and figures.
        self.summary = findings.summary.copy()
        self.curves = findings.curves.copy()
        self.runs = findings.runs.copy()

    @property
    def comparisons(self) -> pd.DataFrame:
        """A row for each significance test, with its adjusted p-value and verdict."""
        return self._findings.comparisons.copy()

    @property
    def lessons(self) -> pd.DataFrame:
        """A row for each lesson of a finished run: arm, seed, and the columns of lessons.csv."""
        return all_lessons(self._findings.study)

    @property
    def suites(self) -> pd.DataFrame:
        """A row for each score on a suite besides validation: arm, seed, step, suite, score."""
        return self._findings.suites.copy()

    @property
    def suite_summary(self) -> pd.DataFrame:
        """A row for each suite and arm: its scores, and its gain and verdict."""
        return self._findings.suite_summary.copy()

    @property
    def transfer(self) -> pd.DataFrame:
        """A row for each evaluation and arm: its score, and its gain and verdict."""
        return self._findings.transfer.copy()

    @property
    def transfer_scores(self) -> pd.DataFrame:
        """A row for each score that `evaluate` has stored: evaluation, arm, seed and score."""
        return self._findings.transfer_scores.copy()

    def student(self, arm: str | None = None, seed: int | None = None) -> StoredStudent:
        """Load a run's trained student, ready to act. Nothing is unpickled.

        It is evaluated once, with a warning if the score differs from its run's last.

        Args:
            arm: The arm's name; by default the last.
            seed: By default the arm's first that has finished.

        Returns:
            The student. It has a `Policy`'s `act`, and also `policy`, `weights` and `score`.
        """
        student = stored_student(find_run(self._findings.study, arm, seed), self._objects)
        if mismatch := student.mismatch():
            warnings.warn(f"{student}: {mismatch}", stacklevel=2)
        return student

    def export(
        self,
        arm: str | None = None,
        seed: int | None = None,
        out: str | os.PathLike[str] = "exported",
    ) -> Path:
        """Write a run's student as `policy.onnx`, and its teacher's settings as `schedule.csv`.

        `README.txt` beside them says how to play it without ecorl-ma. It needs the extra `export`.

        Args:
            arm: The arm's name; by default the last.
            seed: By default the arm's first that has finished.
            out: A new or empty folder.

        Returns:
            That folder.
        """
        import_extra("onnx", "export")
        files = import_extra("ecorl_ma.apps.export.files", "export")
        return files.export(self.student(arm, seed), out)

    def evaluate(
        self,
        task: object = None,
        suite: Any = None,
        *,
        sweep: str | Sequence[str] | Mapping[str, Sequence[float] | None] | None = None,
        validation: Validation | Mapping[str, Any] | None = None,
        arms: str | Sequence[str] | None = None,
        workers: int | None = None,
        cluster: Any = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Evaluate the trained students, store their scores, and rewrite the study's report.

        Scores that are already stored are reused. `transfer` then has the verdicts.

        Args:
            task: Another task with the same spaces, or several, as for `compare`. By default each
                student's own.
            suite: A suite or several, as for `compare`. By default the validation levels.
            sweep: One or two knobs for a heat map: a dict from each to its values, or their names
                for all their settings.
            validation: Overrides for the evaluation's `tasks`, `steps` and `epsilon`.
            arms: The arms to score; by default all.
            workers: Students scored at once; by default one for each core. 1 runs in this process.
            cluster: A Dask client, cluster or scheduler address to run on.
            progress: Whether to show progress.

        Returns:
            The rows of `transfer_scores` that were asked for.
        """
        from ecorl_ma.report.write import write_report

        request = Request(task, suite, sweep, validation, arms)
        console = Console(stderr=True) if progress else None
        execution = Execution(workers, console=console, cluster=cluster)
        folders = run_evaluations(self.directory, request, execution, self._objects)
        self._hold(write_report(self.directory))
        asked = [each for each in self._findings.evaluations if each.folder in folders]
        for evaluation in asked:
            for trouble in evaluation.troubles():
                warnings.warn(trouble, stacklevel=2)
        return evaluation_scores(asked)

    def table(
        self,
        format: Literal["markdown", "latex"] = "markdown",
        measure: Literal["auc", "final", "transfer"] | None = None,
    ) -> str:
        """The report's table, with a caption, as text for a paper.

        Args:
            format: "markdown", or "latex" for floats that need the package booktabs.
            measure: "auc" or "final" for that measure alone, to fit a two-column paper;
                or "transfer" for the scores of `evaluate`.

        Returns:
            The table's source, in which names are escaped.
        """
        from ecorl_ma.report.rendering import table_text
        from ecorl_ma.report.score_tables import named_table

        return table_text(named_table(self._findings, measure), format)

    def figure(
        self, name: str = "curves", width: float = 3.25, panel: int | None = None
    ) -> "Figure":
        """One of the report's figures, newly drawn.

        Args:
            name: "curves", "seeds", "chances", "costs", "suites", "sweeps", "teaching", "paths",
                "gallery", "levels" or "visits".
            width: In inches; by default one column of a two-column paper. From 6.4 up, panels are
                placed side by side.
            panel: Draw only the arms of this plot of "curves", counted from 0, so that a large
                study's figure fits a page. A plot holds up to eight arms of one group.

        Returns:
            A Matplotlib figure that is not managed by pyplot. Save it with its `savefig`.
        """
        from ecorl_ma.report.sections import named_figure

        return named_figure(self._findings, name, width, panel)

    def methods(self) -> str:
        """A paragraph for a paper on how this study was run and judged, in plain text."""
        from ecorl_ma.report.methods import methods

        return methods(self._findings)

    def __repr__(self) -> str:
        return f"Results in {self.directory}\n{self._overview().to_string(index=False)}"

    def _repr_html_(self) -> str:
        from ecorl_ma.report.answer import answer

        # Without these classes a notebook would typeset what stands between two $ in a name.
        plain = "tex2jax_ignore mathjax_ignore"
        headline, next_sentence = map(html.escape, answer(self._findings))
        table = self._overview().to_html(index=False, classes=plain)
        return f'<p class="{plain}"><b>{headline}</b> {next_sentence}</p>\n{table}'

    def _overview(self) -> pd.DataFrame:
        columns = [*self.summary.loc[:, :"auc_high"].columns, "failed", "pending", "auc_verdict"]
        columns += ["origin"] if (self.summary["origin"] != "trained").any() else []
        return self.summary[columns].round(3).fillna({"auc_verdict": ""})


def load(directory: str | os.PathLike[str], *, task: object = (), student: object = ()) -> Results:
    """Open a study, which may still be in progress. Nothing is written.

    Args:
        directory: The study's folder.
        task: The task, or several, where the study was given it as a Python object. Only
            `Results.student` and `Results.evaluate` need it.
        student: The same for the student.

    Returns:
        The results of the runs that have ended.
    """
    objects = [*plugins_of("task", task), *plugins_of("student", student)]
    return Results(read_findings(directory), objects)
