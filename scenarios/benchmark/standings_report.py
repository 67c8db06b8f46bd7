"""`teacher-benchmark-2` as it is printed and written."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from ecorl_ma.experiment import Cell, Scores, Table, print_table, save_figure, table_text
from ecorl_ma.report.write import csv_text
from ecorl_ma.support.files import write_atomically
from scenarios.benchmark.figures import curves_figure, highlighted, standings_figure
from scenarios.benchmark.probing import with_probes_counted
from scenarios.benchmark.standings import (
    ALL,
    EPISODIC,
    HELD_OUT,
    TRAINING,
    TUNING,
    WITH_PROBES,
    Settings,
    cells,
    groups,
    ranked,
    standings,
)

TITLES = {
    ALL: "All settings",
    TUNING: "Tuning settings",
    HELD_OUT: "Held-out settings",
    EPISODIC: "Episodic settings",
}
KEY = (
    "In each setting the random student's scaled auc is 0 and the best shipped teacher's 1. "
    "Brackets hold 95% intervals. ▲ and ▼ are the verdicts higher and lower: against none in the "
    "table by setting, and against linear in the others."
)


def present(settings: Settings, scores: Scores, stem: Path) -> Iterator[Path]:
    counted = {TRAINING: scores, WITH_PROBES: with_probes_counted(scores)}
    summary, details = standings(settings, counted), cells(settings, counted)
    titles = {name: TITLES[name] for name, members in groups(settings).items() if members}
    tables = {title: _group_table(summary, group) for group, title in titles.items()}
    tables["Unscaled auc by setting"] = _setting_table(details, ranked(summary))
    for title, table in tables.items():
        print(f"\n{title}")
        print_table(table)
    print(KEY)
    sections = [f"## {title}\n\n{table_text(table)}" for title, table in tables.items()]
    write_atomically(stem.with_suffix(".md"), "\n".join([*sections, f"{KEY}\n"]))
    yield stem.with_suffix(".md")
    colors = highlighted(settings, "uniform", "mastery")
    figures = {
        "": standings_figure(summary, titles, colors),
        "-curves": curves_figure(settings, scores, colors),
        "-costs": curves_figure(settings, counted[WITH_PROBES], colors, "training and probe steps"),
    }
    for ending, frame in {"-summary": summary, "-settings": details}.items():
        write_atomically(path := stem.with_name(f"{stem.name}{ending}.csv"), csv_text(frame))
        yield path
    for ending, figure in figures.items():
        for kind in ("png", "pdf"):
            save_figure(figure, path := stem.with_name(f"{stem.name}{ending}.{kind}"))
            yield path


def _group_table(summary: pd.DataFrame, group: str) -> Table:
    chosen = summary[summary["settings"] == group].set_index(["steps", "teacher"])
    training, with_probes = chosen.loc[TRAINING], chosen.loc[WITH_PROBES]
    rows = {
        teacher: [*_estimates(training.loc[teacher]), *_estimates(with_probes.loc[teacher])]
        for teacher in training.sort_values("auc", ascending=False, kind="stable").index
    }
    return _table(["scaled auc", "P(> linear)", "auc, probes counted", "P, probes counted"], rows)


def _estimates(row: pd.Series) -> list[Cell]:
    def cell(column: str, verdict: str = "") -> Cell:
        value, low, high = (row[f"{column}{end}"] for end in ("", "_low", "_high"))
        if pd.isna(value):  # linear against itself
            return Cell()
        return Cell(f"{value:z.2f}", "" if pd.isna(low) else f"[{low:z.2f}, {high:z.2f}]", verdict)

    return [cell("auc"), cell("beats_linear", row["verdict"])]


def _setting_table(details: pd.DataFrame, teachers: Sequence[str]) -> Table:
    found = {
        (row.teacher, row.setting): Cell(f"{row.auc:z.2f}", mark=row.against_none)
        for row in details[details["steps"] == TRAINING].fillna({"against_none": ""}).itertuples()
    }
    names = list(details["setting"].unique())
    return _table(names, {t: [found.get((t, name), Cell()) for name in names] for t in teachers})


def _table(columns: list[str], by_teacher: Mapping[str, list[Cell]]) -> Table:
    rows = [[Cell(f"`{teacher}`"), *cells] for teacher, cells in by_teacher.items()]
    return Table(["teacher", *columns], [("", rows)], arrows=True, markup=True)
