"""The teacher benchmark as it is printed and written."""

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
    LINEARS,
    TRAINING,
    WITH_PROBES,
    Settings,
    catching_up,
    cells,
    ranked,
    standings,
)

KEY = (
    "In each setting the random student's scaled auc is 0 and the best shipped teacher's 1. "
    "Probe steps count as training steps, except where they are free. Brackets hold 95% intervals. "
    "▲ and ▼ are the verdicts higher and lower than the tuned linear, or than the column's."
)


def present(settings: Settings, scores: Scores, stem: Path) -> Iterator[Path]:
    counted = {WITH_PROBES: with_probes_counted(scores), TRAINING: scores}
    summary, details = standings(settings, counted), cells(settings, counted)
    tables = {
        f"Over {group} settings": _group_table(rows)
        for group, rows in summary.groupby("settings", sort=False)
    }
    tables["Unscaled auc by setting"] = _setting_table(details, ranked(summary))
    tables["The chance that auto beats linear"] = _catching_up_table(settings, counted[WITH_PROBES])
    for title, table in tables.items():
        print(f"\n{title}")
        print_table(table)
    print(KEY)
    sections = [f"## {title}\n\n{table_text(table)}" for title, table in tables.items()]
    write_atomically(stem.with_suffix(".md"), "\n".join([*sections, f"{KEY}\n"]))
    yield stem.with_suffix(".md")
    colors = highlighted(settings)
    figures = {
        "": standings_figure(summary, colors),
        "-curves": curves_figure(settings, scores, colors, "training steps"),
        "-costs": curves_figure(settings, counted[WITH_PROBES], colors, "training and probe steps"),
    }
    for ending, frame in {"-summary": summary, "-settings": details}.items():
        write_atomically(path := stem.with_name(f"{stem.name}{ending}.csv"), csv_text(frame))
        yield path
    for ending, figure in figures.items():
        for kind in ("png", "pdf"):
            save_figure(figure, path := stem.with_name(f"{stem.name}{ending}.{kind}"))
            yield path


def _group_table(summary: pd.DataFrame) -> Table:
    found = summary.set_index(["teacher", "steps"]).to_dict("index")
    rows = {
        f"`{teacher}`": [
            cell
            for row in (found[teacher, WITH_PROBES], found[teacher, TRAINING])
            for cell in (_cell(row, "auc"), _chance(row))
        ]
        for teacher in ranked(summary)
    }
    columns = ["scaled auc", "P(> tuned linear)", "auc, probes free", "P, probes free"]
    return _table(["teacher", *columns], rows)


def _setting_table(details: pd.DataFrame, teachers: Sequence[str]) -> Table:
    found = {
        (row.teacher, row.setting): Cell(f"{row.auc:z.2f}", mark=row.verdict)
        for row in details[details["steps"] == WITH_PROBES].fillna({"verdict": ""}).itertuples()
    }
    names = list(details["setting"].unique())
    rows = {f"`{t}`": [found.get((t, name), Cell()) for name in names] for t in teachers}
    return _table(["teacher", *names], rows)


def _catching_up_table(settings: Settings, scores: Scores) -> Table:
    columns = [catching_up(settings, scores, linear) for linear in LINEARS]
    rows = {name: [_chance(column[name]) for column in columns] for name in (ALL, *settings)}
    return _table(["setting", *(f"`{linear}`" for linear in LINEARS)], rows)


def _chance(row: Mapping) -> Cell:
    if pd.isna(row["beats_linear"]):  # the tuned linear against itself
        return Cell()
    return _cell(row, "beats_linear", row.get("verdict", ""))


def _cell(row: Mapping, column: str, verdict: str = "") -> Cell:
    value, low, high = (row[f"{column}{end}"] for end in ("", "_low", "_high"))
    return Cell(f"{value:z.2f}", "" if pd.isna(low) else f"[{low:z.2f}, {high:z.2f}]", verdict)


def _table(header: list[str], by_name: Mapping[str, list[Cell]]) -> Table:
    rows = [[Cell(name), *cells] for name, cells in by_name.items()]
    return Table(header, [("", rows)], arrows=True, markup=True)
