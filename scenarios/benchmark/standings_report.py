"""`teacher-benchmark-2` as it is printed and written."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ecorl_ma.experiment import Scores, csv_text, printable, save_figure, write_atomically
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

Rows = list[list[str]]
"""A table's header, and then a row for each teacher."""
MARKS = {"higher": " ▲", "lower": " ▼"}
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
    tables = {title: _group_rows(summary, group) for group, title in titles.items()}
    tables["Unscaled auc by setting"] = _setting_rows(details, ranked(summary))
    console = Console(highlight=False)
    for title, rows in tables.items():
        console.print(_for_terminal(title, rows), "")
    console.print(KEY)
    sections = [f"## {title}\n\n{_markdown(rows)}" for title, rows in tables.items()]
    write_atomically(stem.with_suffix(".md"), "\n".join([*sections, f"{KEY}\n"]))
    yield stem.with_suffix(".md")
    colors = highlighted(settings, "uniform", "mastery")
    figures = {
        "": standings_figure(summary, titles, colors),
        "-curves": curves_figure(settings, scores, colors),
        "-costs": curves_figure(settings, counted[WITH_PROBES], colors, "training and probe steps"),
    }
    for ending, table in {"-summary": summary, "-settings": details}.items():
        write_atomically(path := stem.with_name(f"{stem.name}{ending}.csv"), csv_text(table))
        yield path
    for ending, figure in figures.items():
        for kind in ("png", "pdf"):
            save_figure(figure, path := stem.with_name(f"{stem.name}{ending}.{kind}"))
            yield path


def _group_rows(summary: pd.DataFrame, group: str) -> Rows:
    chosen = summary[summary["settings"] == group].set_index(["steps", "teacher"])
    training, with_probes = chosen.loc[TRAINING], chosen.loc[WITH_PROBES]
    rows = [["teacher", "scaled auc", "P(> linear)", "auc, probes counted", "P, probes counted"]]
    for teacher in training.sort_values("auc", ascending=False, kind="stable").index:
        both = training.loc[teacher], with_probes.loc[teacher]
        rows.append([teacher, *(text for row in both for text in _estimates(row))])
    return rows


def _estimates(row: Mapping[str, Any]) -> tuple[str, str]:
    def text(column: str) -> str:
        value, low, high = (row[f"{column}{end}"] for end in ("", "_low", "_high"))
        if pd.isna(low):  # linear against itself, or a single seed
            return "" if pd.isna(value) else f"{value:z.2f}"
        return f"{value:z.2f} [{low:z.2f}, {high:z.2f}]"

    return text("auc"), text("beats_linear") + MARKS.get(row["verdict"], "")


def _setting_rows(details: pd.DataFrame, teachers: Sequence[str]) -> Rows:
    texts = {
        (row.teacher, row.setting): f"{row.auc:z.2f}{MARKS.get(row.against_none, '')}"
        for row in details[details["steps"] == TRAINING].itertuples()
    }
    names = list(details["setting"].unique())
    rows = [[teacher, *(texts.get((teacher, name), "") for name in names)] for teacher in teachers]
    return [["teacher", *names], *rows]


def _for_terminal(title: str, rows: Rows) -> Table:
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        title=title,
        title_justify="left",
    )
    for column in rows[0]:
        table.add_column(column, overflow="fold")
    for row in rows[1:]:
        table.add_row(*(Text(printable(text)) for text in row))
    return table


def _markdown(rows: Rows) -> str:
    header, *body = rows
    lines = [header, ["---"] * len(header), *([f"`{name}`", *rest] for name, *rest in body)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
