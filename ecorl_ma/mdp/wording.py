"""Numbers and policies in words, for the terminal and the figures alike."""

from collections.abc import Sequence

from ecorl_ma.mdp.records import Record
from ecorl_ma.support.text import printable

_FEW_STATES = 4
_LONGEST_EXACT = 32


def is_tie(regime: Record) -> bool:
    return bool(regime["low"] == regime["high"])


def regions(sweep: Record) -> list[Record]:
    return [regime for regime in sweep["regimes"] if not is_tie(regime)]


def number_text(number: Record, longest: int = _LONGEST_EXACT) -> str:
    """`90/163 (0.552147)`; the decimal alone if it is exact, or if the exact form is long."""
    exact, decimal = number["exact"], f"{number['value']:.6g}"
    top, _, bottom = exact.partition("/")
    if float(decimal) == number["value"] and f"{top}{bottom}".lstrip("-").isdecimal():
        return decimal
    return f"{exact} ({decimal})" if len(exact) <= longest else f"~{number['value']:.10g}"


def telling_states(regimes: Sequence[Record]) -> list[str]:
    """All states where they are few, else those whose optimal actions change."""
    first = regimes[0]["optimal"]
    changing = [s for s in first if any(regime["optimal"][s] != first[s] for regime in regimes)]
    return list(first) if len(first) <= _FEW_STATES else changing


def policy_text(optimal: Record, states: Sequence[str], separator: str = ", ") -> str:
    parts = (printable(f"{state}: {' or '.join(optimal[state])}") for state in states)
    return separator.join(parts) or "the same policy throughout"
