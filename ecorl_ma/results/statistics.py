"""The numbers in a report, as pure functions. `docs/statistics.md` gives the methods."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

CONFIDENCE = 0.95
"""The confidence level of all intervals."""
RESAMPLES = 10_000
"""The default number of bootstrap resamples."""
TIE = 1e-9
"""Scores this close are equal: they differ only by the rounding of sums."""
LARGEST_SCORE = 1e100
"""A score beyond this, or below its negative, is refused or counts as not a number."""
_Z = 1.959964  # the normal quantile for CONFIDENCE
_BATCH_VALUES = 2_000_000  # resampled at a time, which bounds memory


class Estimate(NamedTuple):
    """A value with its 95% interval. All three are floats, or arrays of one shape.

    Attributes:
        value: The estimate; NaN if there is none.
        low: The interval's lower end; NaN if there is no interval.
        high: The interval's upper end.
    """

    value: Any
    low: Any
    high: Any

    def columns(self, name: str) -> dict[str, float]:
        """The three numbers as a dict, for a row of a table.

        Args:
            name: The value's key. The interval's keys add `_low` and `_high` to it.
        """
        return dict(zip((name, f"{name}_low", f"{name}_high"), map(float, self), strict=True))

    def text(self, style: str = ".2f") -> str:
        """The estimate as "value [low, high]".

        Args:
            style: The format of each number.
        """
        return f"{self.value:{style}} [{self.low:{style}}, {self.high:{style}}]"


NO_ESTIMATE = Estimate(math.nan, math.nan, math.nan)


def final_score(steps: ArrayLike, scores: ArrayLike) -> float:
    """A run's final score: the mean of its evaluations in the last tenth of training.

    Args:
        steps: The training step of each evaluation, in rising order.
        scores: The score of each evaluation.
    """
    steps = np.asarray(steps)
    late = (10 * steps > 9 * steps[-1]) | (steps == steps[-1])
    return float(np.mean(np.asarray(scores)[late]))


def auc_score(steps: ArrayLike, scores: ArrayLike) -> float:
    """The mean height of the curve: its area by the trapezoid rule, over its length."""
    steps, scores = np.asarray(steps), np.asarray(scores)
    length = steps[-1] - steps[0]
    return float(np.trapezoid(scores, steps) / length if length else scores[-1])


def above_floor(scores: np.ndarray, floor: float, top: float | None) -> bool:
    """Whether runs are clearly above `floor`, the random student's score.

    Their mean, in which one run that learned still shows, must be a twentieth of the way to `top`.
    A score with no known top has no scale but its noise, so there half a standard error will do.
    """
    margin = (top - floor) / 20 if top is not None else np.std(scores) / math.sqrt(len(scores)) / 2
    return bool(np.mean(scores) - floor > max(margin, TIE))


def interquartile_mean(values: ArrayLike, axis: int = 0) -> Any:
    """The mean without the lowest and the highest quarter of the values (IQM).

    Args:
        values: The scores. A quarter of their number, rounded down, is dropped from each end.
        axis: The axis to average over.
    """
    return stats.trim_mean(values, 0.25, axis=axis)


def bootstrap_interval(values: ArrayLike, *, resamples: int = RESAMPLES, seed: int = 0) -> Estimate:
    """The interquartile mean over the first axis, with its percentile-bootstrap interval.

    Rows are resampled whole, so a seeds × steps array gives a curve and its band. One row says
    nothing about spread, and its interval is NaN.

    Args:
        values: A score, or a row of scores, for each seed.
        resamples: The number of bootstrap resamples.
        seed: The random seed of the resampling.
    """
    values = np.asarray(values, dtype=float)
    if len(values) == 0:
        return NO_ESTIMATE
    middle = interquartile_mean(values)
    if len(values) == 1:
        return Estimate(middle, middle * math.nan, middle * math.nan)
    return Estimate(middle, *_bootstrap([values], interquartile_mean, resamples, seed))


def gain(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The interquartile mean of `scores` less that of `baseline`, with a bootstrap interval.

    The percentiles are widened as Hesterberg (2014) proposes, since those of a plain bootstrap
    lie too close together when there are few seeds.
    """
    samples = [np.asarray(side, dtype=float) for side in (scores, baseline)]
    fewest = min(map(len, samples))
    if fewest == 0:
        return NO_ESTIMATE

    def difference(*runs: np.ndarray, axis: int = 0) -> Any:
        return interquartile_mean(runs[0], axis) - interquartile_mean(runs[1], axis)

    if fewest == 1:
        return Estimate(difference(*samples), math.nan, math.nan)
    student = stats.t.ppf((1 + CONFIDENCE) / 2, sum(map(len, samples)) - 2)
    widened = 1 - 2 * stats.norm.sf(student * math.sqrt(fewest / (fewest - 1)))
    return Estimate(difference(*samples), *_bootstrap(samples, difference, confidence=widened))


def probability_of_improvement(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The probability that a run of one arm beats a run of another, counting a tie as half.

    The interval is Newcombe's score interval with a continuity correction. A bootstrap interval
    would shrink to [1, 1] whenever two lucky seeds lie above two others.

    Args:
        scores: One arm's score for each seed.
        baseline: The other arm's score for each seed.
    """
    ours, theirs = np.asarray(scores, dtype=float), np.asarray(baseline, dtype=float)
    sizes = len(ours), len(theirs)
    if 0 in sizes or np.isnan(ours).any() or np.isnan(theirs).any():
        return NO_ESTIMATE
    share = float(share_of_wins(ours, theirs))
    return Estimate(share, _lower_limit(share, *sizes), 1 - _lower_limit(1 - share, *sizes))


def mean_improvement(ours: Sequence[ArrayLike], theirs: Sequence[ArrayLike]) -> Estimate:
    """The probability of improvement, averaged over groups, as in Agarwal et al. (2021).

    The interval is a stratified bootstrap: seeds are resampled within each arm, and the groups stay
    as they are.

    Args:
        ours: For each group, such as each task, one arm's score for each seed.
        theirs: The same for the arm that it is compared with.
    """
    samples = [np.asarray(scores, dtype=float) for scores in (*ours, *theirs)]
    if not all(len(sample) and np.isfinite(sample).all() for sample in samples):
        return NO_ESTIMATE

    def mean_share(*runs: np.ndarray, axis: int = -1) -> Any:
        return np.mean(list(map(share_of_wins, runs[: len(ours)], runs[len(ours) :])), axis=0)

    if min(map(len, samples)) == 1:
        return Estimate(mean_share(*samples), math.nan, math.nan)
    return Estimate(mean_share(*samples), *_bootstrap(samples, mean_share))


def share_of_wins(ours: np.ndarray, theirs: np.ndarray) -> Any:
    """The share of pairs that `ours` wins, a tie counting half. Seeds are the last axis."""
    # One of our seeds at a time: all pairs of every resample at once could take gigabytes.
    margins = (ours[..., [seed]] - theirs for seed in range(ours.shape[-1]))
    wins = sum(np.where(abs(margin) <= TIE, 0.5, margin > 0).sum(axis=-1) for margin in margins)
    return wins / (ours.shape[-1] * theirs.shape[-1])


def _bootstrap(
    samples: list[np.ndarray],
    statistic: Callable[..., Any],
    resamples: int = RESAMPLES,
    seed: int = 0,
    confidence: float = CONFIDENCE,
) -> tuple[Any, Any]:
    """The percentile interval of `statistic`, resampling the rows of each sample on its own."""
    return stats.bootstrap(
        samples,
        statistic,
        n_resamples=resamples,
        batch=max(1, _BATCH_VALUES // sum(sample.size for sample in samples)),
        vectorized=True,
        confidence_level=confidence,
        method="percentile",
        rng=np.random.default_rng(seed),
    ).confidence_interval


def _lower_limit(share: float, m: int, n: int) -> float:
    """The least true probability that is within 1.96 of its own standard errors of `share`."""
    corrected = share - 0.5 / (m * n)  # for continuity: the count of wins moves in whole steps

    def excess(p: float) -> float:
        # At p = 1/2 this is the Mann-Whitney variance, (m + n + 1) / 12mn.
        overlap = ((m + n) / 2 - 1) * ((1 - p) / (2 - p) + p / (1 + p))
        return corrected - p - _Z * math.sqrt(p * (1 - p) * (1 + overlap) / (m * n))

    return optimize.brentq(excess, 0, corrected) if corrected > 0 else 0.0
