"""The layouts of a table of curves: a row for each score, or a column for each arm or run."""

import re
from collections.abc import Iterator, Mapping

from ecorl_ma.apps.importing.points import Point, RunName, is_numbered
from ecorl_ma.results.factors import SEPARATOR
from ecorl_ma.support.cells import Row
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.files import InputFile
from ecorl_ma.support.options import parse_options
from ecorl_ma.support.tables import GAPS, MissingColumn, column_name, headings, read_table
from ecorl_ma.support.text import kept_as_text

ROLES = ("arm", "seed", "step", "score")
Columns = dict[str, list[str]]
"""For some roles, the headings of the columns that play it."""

_TENSORBOARD = ["wall_time", "step", "value"]
_WANDB = re.compile(r"(?P<run>.+) - (?P<metric>.+)__MIN")


def named_columns(given: object) -> Columns:
    """From `step=_step,score=first+second`, or a dict from each role to a heading or a list."""
    if isinstance(given, str):
        given = {role: text.split("+") for role, text in parse_options(given).items()}
    if not isinstance(given, Mapping):
        raise InputError(f"columns={given!r} should be a dict, or text such as score=reward")
    columns = {}
    for role, named in given.items():
        if role not in ROLES:
            raise unknown("role of a column", role, ROLES)
        columns[role] = list(map(str, named if isinstance(named, list | tuple) else [named]))
        if len(columns[role]) != 1 and (role in ("seed", "step") or not columns[role]):
            raise InputError(f"columns: {role} takes one column")
    return columns


def table_points(
    file: InputFile, run: RunName, columns: Columns, steps: int | None, alone: bool
) -> Iterator[Point]:
    """The scores in a table.

    Args:
        file: The table.
        run: Its path, which names its arm and its seed if no column does.
        columns: Those that the user has named.
        steps: The step of every score, if the table has no column for it.
        alone: Whether it is the whole source, and not one of a folder's tables.
    """
    first_line = headings(file)
    if any(map(_WANDB.fullmatch, first_line.values())):
        return _wandb_chart(file, () if alone else run, first_line, columns)
    if list(first_line) == _TENSORBOARD:
        return _plain(file, run, {"score": ["value"]} | columns, steps, ("step",))
    needed = ROLES if alone and not columns else () if steps and _by_column(columns) else ("step",)
    try:
        return _plain(file, run, columns, steps, needed)
    except MissingColumn as error:
        raise InputError(
            f"{error}. Curves need an arm, a seed, a step and a score: name other columns as in "
            "--columns step=_step,score=reward. A column of final scores for each arm takes "
            "--columns score=* and --steps"
        ) from error


def _plain(
    file: InputFile, run: RunName, named: Columns, steps: int | None, needed: tuple[str, ...]
) -> Iterator[Point]:
    columns = {role: [role] for role in ROLES if role in (*needed, "score")}
    columns |= {role: list(map(column_name, names)) for role, names in named.items()}
    known = headings(file, [name for names in columns.values() for name in names if name != "*"])
    columns |= {role: [role] for role in ROLES if role in known and role not in columns}
    used = [name for names in columns.values() for name in names if name != "*"]
    by_column = _by_column(named)
    if columns["score"] == ["*"]:
        columns["score"] = [name for name in known if name not in used]
    # In a study's own curves.csv, the number after the score is not half of a split decimal.
    rows = read_table(
        file,
        list(dict.fromkeys(used + columns["score"])),
        text=columns.get("arm", ()),
        ignore_others="greedy_score" not in known,
    )

    def points(number: int, row: Row) -> Iterator[Point]:
        seed, step = (_whole(row, columns.get(role)) for role in ("seed", "step"))
        if step is None:  # final scores, with a row for each seed
            seed, step = number if seed is None else seed, steps or 0
        for name in columns["score"]:
            # A log has a row for each step, and the score only where it was taken.
            if "score" in named and row.cells[name] in GAPS:
                continue
            parts = [_arm(row, column) for column in columns.get("arm", ())]
            point = Point(step, row.number(name), row.place, run, seed=seed)
            if by_column and seed is None and not parts and is_numbered(known[name]):
                yield point._replace(run=(known[name],))
            else:
                yield point._replace(arm=SEPARATOR.join(parts + [known[name]] * by_column) or None)

    return (point for number, row in enumerate(rows) for point in points(number, row))


def _wandb_chart(
    file: InputFile, folders: RunName, header: dict[str, str], named: Columns
) -> Iterator[Point]:
    """A chart's export has the x axis first, and then `RUN - METRIC` with its least and most."""
    series = [found for heading in header.values() if (found := _WANDB.fullmatch(heading))]
    metrics = list(dict.fromkeys(each["metric"] for each in series if each["metric"] != "_step"))
    if len(wanted := named.get("score", metrics)) != 1:
        raise InputError(f"{file} has {', '.join(metrics)}: choose one with --columns score=NAME")
    if wanted[0] not in metrics:
        raise unknown("metric", wanted[0], metrics)
    runs = [each["run"] for each in series if each["metric"] == wanted[0]]
    columns = {run: column_name(f"{run} - {wanted[0]}") for run in runs}
    axis = next(iter(header))
    rows = read_table(file, [axis, *columns.values()], ignore_others=True)
    for run, column in columns.items():
        for row in (row for row in rows if row.cells[column] not in GAPS):
            step = int(row.number(axis, whole=True))
            yield Point(step, row.number(column), f"{row.place}, run {run}", (*folders, run))


def _by_column(named: Columns) -> bool:
    """Whether each of several columns holds the scores of an arm or a run."""
    return named.get("score") == ["*"] or len(named.get("score", ())) > 1


def _whole(row: Row, column: list[str] | None) -> int | None:
    return int(row.number(column[0], whole=True)) if column else None


def _arm(row: Row, column: str) -> str:
    if not (arm := row.cells[column]):
        raise row.error("the arm is empty: every row needs its name")
    # Our own tables put an apostrophe before a name like 0.5.
    return arm[1:] if kept_as_text(arm[1:]) == arm else arm
