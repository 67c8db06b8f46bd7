"""Records as tables in the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ecorl_ma.mdp.records import Record
from ecorl_ma.mdp.wording import is_tie, number_text, policy_text, regions, telling_states
from ecorl_ma.support.text import printable

_MOST_STATES = 100
_LONGEST_FRACTION = 32


def print_record(record: Record) -> None:
    """Print whichever of a solution, a sweep, a wanted range and a map the record holds."""
    console = Console(markup=False, emoji=False, highlight=False)
    parts = {"optimal": _solution, "regimes": _regimes, "wanted": _wanted, "map": _map}
    for key, describe in parts.items():
        for item in describe(record) if key in record else ():
            console.print(item, soft_wrap=isinstance(item, str))


def _solution(record: Record) -> Iterable[str | Table]:
    yield ", ".join(f"{name}={value:.12g}" for name, value in record["parameters"].items())
    fractions = record.get("q_exact")
    rows = []
    for state, q in list(record["q"].items())[:_MOST_STATES]:
        best = record["optimal"][state]
        for action, value in q.items():
            exact = fractions[state][action] if fractions else ""
            verdict = ("yes" if len(best) == 1 else "tied") if action in best else ""
            shown = exact if len(exact) <= _LONGEST_FRACTION else "see --json"
            rows.append([state, action, f"{value:.6g}", *[shown] * bool(fractions), verdict])
    yield _table(["state", "action", "Q", *["exactly"] * bool(fractions), "optimal"], rows)
    if not fractions:
        yield "Solved in floating point, so a tie is a tie within rounding."
    if len(record["q"]) > _MOST_STATES:
        yield f"These are {_MOST_STATES} of {len(record['q']):,} states; --json has all."


def _regimes(record: Record) -> Iterable[str | Table]:
    states = telling_states(record["regimes"])
    rows = [
        ["tie" if is_tie(r) else "region", _span(r), policy_text(r["optimal"], states)]
        for r in record["regimes"]
    ]
    yield _table(["", record["sweep"]["parameter"], "optimal actions"], rows)
    if len(states) < len(record["regimes"][0]["optimal"]):
        yield "States whose optimal actions never change are left out; --json has all."
    yield f"Boundaries: {', '.join(map(number_text, record['boundaries'])) or 'none in this range'}"


def _wanted(record: Record) -> Iterable[str | Table]:
    wanted, parameter = record["wanted"], record["sweep"]["parameter"]
    policy = printable(", ".join(f"{s}: {a}" for s, a in wanted["policy"].items()))
    if wanted["intervals"]:
        spans = " and ".join(map(_span, wanted["intervals"]))
        yield f"The wanted policy ({policy}) is optimal for {parameter}: {spans}, ends included."
    else:
        yield f"The wanted policy ({policy}) is optimal for no {parameter} in this range."


def _map(record: Record) -> Iterable[str | Table]:
    rows = record["map"]["rows"]
    states = telling_states([region for row in rows for region in regions(row)])
    seen: dict[str, tuple[list[float], list[float]]] = {}
    for row in rows:
        for region in regions(row):
            xs, ys = seen.setdefault(policy_text(region["optimal"], states), ([], []))
            xs += [region["low"]["value"], region["high"]["value"]]
            ys.append(row["at"]["value"])
    cells = [
        [policy, *(f"{min(values):.4g} to {max(values):.4g}" for values in extent)]
        for policy, extent in seen.items()
    ]
    axes = [f"seen within {record['map'][axis]}" for axis in "xy"]
    yield _table(["optimal actions", *axes], cells)


def _span(interval: Record) -> str:
    low, high = (number_text(interval[end], longest=12) for end in ("low", "high"))
    return low if is_tie(interval) else f"{low} to {high}"


def _table(columns: list[str], rows: list[list[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for column in columns:
        table.add_column(Text(column), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table
