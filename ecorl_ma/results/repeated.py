"""What a comparison pays for being tested more than once. `docs/statistics.md` gives the method.

Nobody knows how often seeds will be added, so each analysis gets a share of the error rate, and
the shares add up to less than 1 however many there are.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ecorl_ma.results.significance import ERROR_RATE, across_looks, least_p

FIRST_SHARE = 0.96
"""Most studies are analysed once, so the first analysis has nearly all of the error rate."""


class Look(NamedTuple):
    """One test of a comparison."""

    plan: tuple[int, ...]
    """If it is one of several planned looks, the number of seeds at each of them."""
    runs: tuple[int, int]
    """How many each side had."""
    sign: int
    p: float


def allowing_for(looks: Sequence[Look]) -> tuple[int, float]:
    """The side that leads on all the runs, and a p-value that allows for every look.

    Some look must be significant for that side at its share of the error rate. The last, which has
    every run, must agree: later runs can withdraw a verdict.
    """
    if not looks:
        return 0, 1.0
    last, plans = looks[-1], _by_plan(looks)
    corrected = (
        across_looks(look.p, look.plan or (1,)) / share
        for planned, share in zip(plans, _shares(plans), strict=False)
        for look in planned
        if look.sign == last.sign
    )
    return last.sign, min(1.0, max(last.p, min(corrected)))


def next_share(looks: Sequence[Look]) -> float:
    """The share of the error rate that one more analysis would have."""
    *_, share = _shares(_by_plan(looks))
    return share


def _by_plan(looks: Sequence[Look]) -> list[list[Look]]:
    """The looks of one plan go together, until it is used up. Any other look stands alone."""
    plans: list[list[Look]] = []
    for look in looks:
        if plans and plans[-1][0].plan == look.plan and len(plans[-1]) < len(look.plan):
            plans[-1].append(look)
        else:
            plans.append([look])
    return plans


def _shares(plans: list[list[Look]]) -> Iterator[float]:
    """The share of each, and of the next. After the first they get 1/2, 1/3, … of what is left.

    One with too few runs for any verdict cannot have been wrong, so it uses nothing up.
    """
    left, share, divisor = 1.0, FIRST_SHARE, 2
    for place, planned in enumerate(plans):
        yield share
        if least_p(*planned[-1].runs) <= share * ERROR_RATE:
            left -= share
            divisor += place > 0
        share = left / divisor
    yield share
