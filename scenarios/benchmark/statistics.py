"""Scores over several settings, aggregated as Agarwal et al. (2021) recommend.

`Runs` has one array for each setting, with a score for each seed. Every interval is a stratified
bootstrap: seeds are resampled within each setting, and the settings stay as they are.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import stats

from ecorl_ma.experiment import Estimate, interquartile_mean
from ecorl_ma.results.statistics import CONFIDENCE, RESAMPLES

Runs = Sequence[np.ndarray]
ROUNDING = 1e-9


def scale_of(random: np.ndarray, arms: Iterable[np.ndarray]) -> tuple[float, float]:
    """One setting's scores that count as 0 and as 1: the random student's and the best arm's."""
    return float(interquartile_mean(random)), float(max(map(interquartile_mean, arms)))


def scaled(scores: np.ndarray, zero: float, one: float) -> np.ndarray:
    """Where no arm beats the random student there is no unit, so scores are only shifted."""
    return (scores - zero) / (one - zero if one - zero > ROUNDING else 1)


def aggregate(runs: Runs) -> Estimate:
    """The interquartile mean of all runs of all settings. One seed gives no interval."""

    def pooled(*runs: np.ndarray, axis: int = -1) -> np.ndarray:
        return interquartile_mean(np.concatenate(runs, axis), axis)

    if min(map(len, runs)) == 1:
        return Estimate(float(pooled(*runs)), np.nan, np.nan)
    interval = stats.bootstrap(
        runs,
        pooled,
        n_resamples=RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(float(pooled(*runs)), float(interval.low), float(interval.high))
