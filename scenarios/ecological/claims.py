"""The paper's claims, and the tests that give each its verdict. `docs/results.md` has the method.

The claims of one table are a family: the chance that any of their verdicts is false is at most 5%.
Holm's procedure is applied once to the evidence for them and once to the evidence against them.
Each time only one direction of a two-sided test counts, so each spends half of that 5%.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from ecorl_ma.experiment import Comparison, Estimate, Scores, Setup, bootstrap_interval, gain, judge
from ecorl_ma.results.significance import ERROR_RATE, holm

REPRODUCED, NOT_REPRODUCED, INCONCLUSIVE = "reproduced", "not reproduced", "inconclusive"
NEGLIGIBLE = 0.05
"""A difference too small to matter: five of the hundred validation tasks."""

Side = Literal["higher", "lower"]


@dataclass(frozen=True)
class Contrast:
    """The scores of `ours`, less those of `theirs` if there are any."""

    ours: "Setup | Contrast"
    theirs: "Setup | Contrast | None" = None

    def estimate(self, scores: Scores, measure: str) -> Estimate:
        """In interquartile means, with an interval that is not corrected for other claims."""
        ours = _by_seed(self.ours, scores, measure)
        if self.theirs is None:
            return bootstrap_interval(ours)
        return gain(ours, _by_seed(self.theirs, scores, measure))

    def p(self, scores: Scores, measure: str, side: Side, bound: float) -> float:
        """The two-sided p-value if the contrast lies on this side of `bound`, and otherwise 1."""
        ours = _by_seed(self.ours, scores, measure)
        if self.theirs is None:
            return _sign_test(ours - bound if side == "higher" else bound - ours)
        raised = _by_seed(self.theirs, scores, measure) + bound
        comparison = Comparison(("ours",), ("theirs",))
        found = judge({"ours": ours.to_dict(), "theirs": raised.to_dict()}, [comparison])
        return found[comparison].p if found[comparison].side == side else 1.0


def score(setup: Setup) -> list[Contrast]:
    """The setup's own score."""
    return [Contrast(setup)]


def lead(setup: Setup, *rivals: Setup) -> list[Contrast]:
    """How far `setup` is above each of `rivals`."""
    return [Contrast(setup, rival) for rival in rivals]


def difference(first: Sequence[Contrast], second: Sequence[Contrast]) -> list[Contrast]:
    """How far each lead of `first` is above the matching one of `second`."""
    return [Contrast(*pair) for pair in zip(first, second, strict=True)]


@dataclass(frozen=True)
class Claim:
    """That all `contrasts` are positive or, given `equals`, are within `negligible` of it."""

    text: str
    contrasts: Sequence[Contrast]
    equals: float | None = None
    negligible: float = NEGLIGIBLE
    measure: str = "final"

    def estimate(self, scores: Scores) -> Estimate:
        """Of the smallest contrast: for a lead, the one over the best rival."""
        found = (contrast.estimate(scores, self.measure) for contrast in self.contrasts)
        return min(found, key=lambda estimate: estimate.value)

    def evidence(self, scores: Scores) -> tuple[float, float]:
        """A p-value for the claim, and one against it.

        The claim needs all of its parts, so its weakest part counts. Any one part can refute it,
        so the strongest counts there, multiplied by the number of parts (Bonferroni).
        """

        def p_values(side: Side, bound: float) -> list[float]:
            return [contrast.p(scores, self.measure, side, bound) for contrast in self.contrasts]

        if self.equals is None:
            supporting, refuting = p_values("higher", 0), p_values("lower", self.negligible)
        else:
            low, high = self.equals - self.negligible, self.equals + self.negligible
            supporting = p_values("higher", low) + p_values("lower", high)
            refuting = p_values("lower", low) + p_values("higher", high)
        return max(supporting), min(1.0, len(refuting) * min(refuting))


def verdicts(scores: Scores, family: Sequence[Claim], looks: Sequence[int] = ()) -> list[str]:
    """A verdict on each claim. A lead that is shown to be both real and small is reproduced.

    Args:
        scores: Those of every setup in the claims.
        family: The claims that share the error rate.
        looks: The number of seeds after each planned batch. Each look has an equal part of the
            error rate, and a claim keeps the first verdict that it gets.
    """
    table, found = scores.table, np.full(len(family), INCONCLUSIVE, object)
    for seeds in looks or [table["seed"].max() + 1]:
        so_far = Scores(table[table["seed"] < seeds])
        evidence = np.reshape([claim.evidence(so_far) for claim in family], (-1, 2))
        rate = ERROR_RATE / (len(looks) or 1)
        shown, refuted = (holm(p, np.ones(len(family))) <= rate for p in evidence.T)
        now = np.select([shown, refuted], [REPRODUCED, NOT_REPRODUCED], INCONCLUSIVE)
        found = np.where(found == INCONCLUSIVE, now, found)
    return found.tolist()


def _by_seed(term: Setup | Contrast, scores: Scores, measure: str) -> pd.Series:
    """A setup's score on each seed, or a lead on each seed that both of its setups ran."""
    if isinstance(term, Setup):
        return scores[term].set_index("seed")[measure]
    ours = _by_seed(term.ours, scores, measure)
    if term.theirs is None:
        return ours
    ours, theirs = ours.align(_by_seed(term.theirs, scores, measure), join="inner")
    return ours - theirs


def _sign_test(margins: pd.Series) -> float:
    """Whether the median is above 0. A published score has no seeds for a rank test to use."""
    above = (margins.round(9) > 0).sum()
    return min(1.0, 2 * stats.binom.sf(above - 1, len(margins), 0.5))
