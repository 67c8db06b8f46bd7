import itertools
import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from ecorl_ma.results.statistics import (
    auc_score,
    bootstrap_interval,
    final_score,
    gain,
    interquartile_mean,
    mean_improvement,
    probability_of_improvement,
)


def test_final_is_the_mean_after_nine_tenths():
    assert final_score([0, 50, 90, 95, 100], [9, 9, 9, 0.2, 0.4]) == pytest.approx(0.3)
    assert final_score([0, 100], [0.1, 0.7]) == 0.7
    assert final_score([0], [0.3]) == auc_score([0], [0.3]) == 0.3


def test_auc_weighs_validations_by_the_steps_between_them():
    # (80 × 0.5 + 20 × 2) / 100; the plain mean of the points would be 4/3.
    assert auc_score([0, 80, 100], [0, 1, 3]) == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([1, 2, 9], 4), ([100, 1, 2, 6, -50], 3), ([-9, 0, 1, 1, 2, 8, 50, 99], 3)],
)
def test_interquartile_mean_by_hand(values, expected):
    assert interquartile_mean(values) == expected


def test_bootstrap_matches_the_enumeration_of_every_resample():
    values = [0.1, 0.25, 0.3, 0.62, 0.7, 0.95]
    resamples = np.sort(list(itertools.product(values, repeat=6)))
    exact = np.quantile(resamples[:, 1:5].mean(axis=1), [0.025, 0.975])
    assert bootstrap_interval(values)[1:] == pytest.approx(exact, abs=0.015)


def test_bootstrap_is_seeded_and_resamples_whole_rows():
    curves = np.random.default_rng(0).random((20, 3))
    band = np.array(bootstrap_interval(curves, resamples=300))
    for step in range(3):
        assert band[:, step] == pytest.approx(bootstrap_interval(curves[:, step], resamples=300))
    assert (band != np.array(bootstrap_interval(curves, resamples=300, seed=1))).any()


def test_one_seed_has_no_interval():
    value, low, high = bootstrap_interval([0.4])
    assert value == 0.4
    assert math.isnan(low) and math.isnan(high)


def test_intervals_of_ten_two_peaked_seeds_cover_the_truth():
    """rliable 20: intervals collapsed although the seeds varied."""
    rng = np.random.default_rng(0)

    def scores(*shape):
        return np.where(rng.random(shape) < 0.6, 0.85, 0.1) + rng.normal(0, 0.05, shape)

    truth = np.sort(scores(400_000))[100_000:300_000].mean()
    _, low, high = bootstrap_interval(scores(10, 1000), resamples=1000)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.88
    assert (high > low).all()


def test_probability_of_improvement_counts_ties_as_half():
    # 1 loses twice, 2 ties and loses, 5 wins twice.
    assert probability_of_improvement([1, 2, 5], [2, 3]).value == pytest.approx(2.5 / 6)


@pytest.mark.parametrize("seeds", [1, 2, 3])
def test_a_clean_sweep_by_few_seeds_is_not_certainty(seeds):
    value, low, high = probability_of_improvement(np.arange(seeds) + 10, np.arange(seeds))
    assert low < 0.5 < value == high == 1


@pytest.mark.parametrize("seeds", [4, 5, 6])
def test_interval_leaves_out_a_half_just_when_the_exact_mann_whitney_test_rejects(seeds):
    ranks = set(range(2 * seeds))
    by_wins = {sum(ours): ours for ours in itertools.combinations(ranks, seeds)}
    for ours in by_wins.values():
        theirs = list(ranks - set(ours))
        _, low, high = probability_of_improvement(ours, theirs)
        rejects = stats.mannwhitneyu(ours, theirs, method="exact").pvalue < 0.05
        assert (not low <= 0.5 <= high) == rejects


@pytest.mark.parametrize("shift", [0, 1, 2.5])
def test_probability_intervals_cover_the_truth_with_five_seeds(shift):
    rng = np.random.default_rng(1)
    truth = stats.norm.cdf(shift / math.sqrt(2))
    found = [
        probability_of_improvement(rng.normal(shift, 1, 5), rng.normal(0, 1, 5)) for _ in range(600)
    ]
    assert np.mean([low <= truth <= high for _, low, high in found]) >= 0.94


def test_the_interval_of_a_gain_covers_the_truth():
    rng, seeds = np.random.default_rng(0), 5
    found = [gain(rng.normal(1, 1, seeds), rng.normal(0, 1, seeds)) for _ in range(100)]
    assert np.mean([low <= 1 <= high for _, low, high in found]) >= 0.92
    assert np.mean([high - low for _, low, high in found]) < 7.5 / math.sqrt(seeds)


def test_the_mean_improvement_weighs_groups_alike_and_resamples_within_them():
    # One pair in two, and every pair. Pooling the groups would give another share.
    ours, theirs = [[100, 400], [2, 3, 4]], [[200, 300], [-1, 0, 1]]
    assert mean_improvement(ours, theirs) == (0.75, 0.5, 1)


def test_the_chance_across_groups_of_many_seeds_needs_little_memory():
    scores = np.random.default_rng(0).normal(size=(2, 2, 30))
    tracemalloc.start()
    mean_improvement(*scores)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 10_000 * 30 * 30 / 2  # half of a float for each pair in each resample
