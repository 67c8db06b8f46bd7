import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ecorl_ma.experiment import Scores, Setup
from ecorl_ma.results.statistics import mean_improvement
from scenarios.benchmark import statistics
from scenarios.ecological.claims import Claim, difference, lead, score, verdicts
from scenarios.ecological.strips import chosen_tasks

A, B, C, D = (Setup("hunting", teacher) for teacher in "abcd")
YES, NO, OPEN = "reproduced", "not reproduced", "inconclusive"
TIGHT, WIDE = np.linspace(0, 0.009, 10), np.linspace(-0.3, 0.3, 10)


def scores(finals):
    rows = [
        {"setup": setup.name, "seed": seed, "final": value}
        for setup, values in finals.items()
        for seed, value in enumerate(values)
    ]
    return Scores(pd.DataFrame(rows))


def test_a_lead_is_over_the_best_rival_and_ignores_stray_seeds():
    found = scores({A: [0, 0.8, 0.6, 9], B: [0.2] * 4, C: [0.5] * 4})
    assert Claim("", lead(A, B, C)).estimate(found).value == pytest.approx(0.7 - 0.5)
    assert Claim("", lead(C, B)).estimate(found) == pytest.approx((0.3, 0.3, 0.3))


def test_each_planned_look_has_half_the_error_rate_and_its_verdict_stands():
    claims, low = [Claim("", lead(A, B))], np.arange(8.0)
    four = scores({A: low[:4] + 10, B: low[:4]})  # p = 2/70 lies between 2.5% and 5%
    assert (verdicts(four, claims), verdicts(four, claims, (4, 8))) == ([YES], [OPEN])
    assert verdicts(scores({A: low + 10, B: low}), claims, (4, 8)) == [YES]
    mixed = scores({A: [*low[:5] + 10, -1, -2, -3], B: low})
    assert (verdicts(mixed, claims), verdicts(mixed, claims, (5, 8))) == ([OPEN], [YES])


def test_the_evidence_is_the_exact_rank_test_of_the_weakest_part():
    a, b, c = np.random.default_rng(0).normal([[0.1], [0], [0.07]], 0.02, (3, 8))
    found = Claim("", lead(A, B, C)).evidence(scores({A: a, B: b, C: c}))
    supporting = stats.mannwhitneyu(a, c, alternative="greater").pvalue
    refuting = stats.mannwhitneyu(a, c + 0.05, alternative="less").pvalue
    assert found == pytest.approx((2 * supporting, 2 * 2 * refuting))


@pytest.mark.parametrize(
    ("claim", "finals", "verdict"),
    [
        (Claim("", lead(A, B)), {A: TIGHT + 0.2, B: TIGHT}, YES),
        (Claim("", lead(A, B)), {A: TIGHT + 0.02, B: TIGHT}, YES),
        (Claim("", lead(A, B)), {A: TIGHT, B: TIGHT}, NO),
        (Claim("", lead(A, B)), {A: WIDE - 1, B: WIDE}, NO),
        (Claim("", lead(A, B)), {A: WIDE, B: WIDE}, OPEN),
        (Claim("", lead(A, B)), {A: TIGHT[:3], B: TIGHT[:3] + 1}, OPEN),
        (Claim("", lead(A, B, C)), {A: TIGHT + 0.2, B: TIGHT, C: TIGHT}, YES),
        (Claim("", lead(A, B, C)), {A: TIGHT + 0.2, B: TIGHT, C: WIDE + 0.2}, OPEN),
        (Claim("", lead(A, B, C)), {A: TIGHT + 0.2, B: WIDE, C: TIGHT + 0.2}, NO),
        (Claim("", score(A), equals=0.7), {A: TIGHT + 0.72}, YES),
        (Claim("", score(A), equals=0.7), {A: TIGHT + 0.76}, NO),
        (Claim("", score(A), equals=0.7), {A: TIGHT + 0.6}, NO),
        (Claim("", score(A), equals=0.7), {A: WIDE + 0.7}, OPEN),
        (Claim("", score(A), equals=0.7), {A: [0.75] * 10}, OPEN),
        (Claim("", score(A), equals=0), {A: [0] * 5}, OPEN),  # one in 32 by chance
        (Claim("", lead(A, B), equals=0), {A: TIGHT + 0.02, B: TIGHT}, YES),
        (Claim("", lead(A, B), equals=0), {A: TIGHT, B: TIGHT + 0.1}, NO),
    ],
)
def test_verdicts(claim, finals, verdict):
    assert verdicts(scores(finals), [claim]) == [verdict]


def test_leads_are_compared_seed_by_seed_on_the_seeds_that_both_arms_ran():
    found = scores({A: WIDE + 0.3, B: WIDE[:8], C: WIDE + 5.1, D: WIDE + 5})
    larger = Claim("", difference(lead(A, B), lead(C, D)))
    smaller = Claim("", difference(lead(C, D), lead(A, B)))
    assert larger.estimate(found).value == pytest.approx(0.2)
    assert verdicts(found, [larger, smaller]) == [YES, NO]


@pytest.mark.parametrize(("seeds", "alone", "among_two"), [(4, YES, OPEN), (5, YES, YES)])
def test_a_claim_needs_more_seeds_in_a_larger_family(seeds, alone, among_two):
    found = scores({A: TIGHT[:seeds] + 1, B: TIGHT[:seeds], C: TIGHT[:seeds]})
    claims = [Claim("", lead(A, B)), Claim("", lead(B, C))]
    assert verdicts(found, claims[:1]) == [alone]
    assert verdicts(found, claims)[0] == among_two


def test_strips_show_the_first_task_and_the_next_disputed_one():
    assert chosen_tasks(np.array([[1, 1, 0, 0, 1], [0, 1, 0, 1, 0]], bool)) == [0, 3]
    assert chosen_tasks(np.ones((2, 5), bool)) == [0]


def test_the_scale_runs_from_the_random_student_to_the_best_arm():
    zero, one = statistics.scale_of(np.full(4, 0.1), [np.full(4, 0.3), np.array([0, 0.4, 0.6, 9])])
    assert statistics.scaled(np.array([0.1, 0.3, 0.5]), zero, one) == pytest.approx([0, 0.5, 1])


def test_a_lead_over_random_that_is_only_rounding_is_no_unit():
    assert statistics.scaled(np.array([0.8]), 0.3, 0.1 + 0.2) == pytest.approx([0.5])


def test_improvement_compares_within_a_setting_and_halves_ties():
    ours, theirs = [np.array([1, 3]), np.array([10, 20])], [np.array([1, 2]), np.array([30, 40])]
    assert mean_improvement(ours, theirs).value == (2.5 / 4 + 0) / 2
    assert mean_improvement([np.array([0.1 + 0.2])], [np.array([0.3])]).value == 0.5


def test_the_bootstrap_never_trades_one_settings_runs_for_anothers():
    assert statistics.aggregate([np.zeros(4), np.ones(4)]) == (0.5, 0.5, 0.5)
