"""The error rate of whole reports: a quick form of benchmarks/calibration.py, and its edges."""

import itertools

import numpy as np
import pytest

from ecorl_ma.results.groups import Group
from ecorl_ma.results.records import Analysis
from ecorl_ma.results.verdicts import comparisons, judge, open_arms, possible_ranks, seeds_to_decide

PLAN = [5, 10, 15, 20]


def log(arms, sizes, plan=()):
    """Every arm has been analysed with each of these numbers of seeds."""
    return [
        Analysis(added={str(arm): list(range(*ends)) for arm in range(arms)}, plan=plan)
        for ends in itertools.pairwise([0, *sizes])
    ]


def group(arms, name=""):
    return Group(name, {f"{name}{arm}": str(arm) for arm in range(arms)}, f"{name}0")


def named(table, name=""):
    return {
        f"{name}{arm}": dict(enumerate(row)) for arm, row in enumerate(np.asarray(table, float))
    }


def claims(verdicts):
    return {(c.arms[0], c.against[0]): v.side for c, v in verdicts.items() if v.side != "undecided"}


DRAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "two-peaked": lambda rng, shape: (rng.random(shape) < 0.4) + rng.normal(0, 0.05, shape),
    "tied": lambda rng, shape: rng.integers(0, 3, shape),
}


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize(
    ("arms", "seeds", "analyses", "studies"),
    [(2, 10, (), 600), (4, 5, (), 400), (12, 10, (), 60), (2, 20, log(2, PLAN, PLAN), 300)],
)
def test_identical_arms_are_rarely_told_apart(draw, arms, seeds, analyses, studies):
    rng, family = np.random.default_rng(0), comparisons([group(arms)])
    tables = DRAWS[draw](rng, (studies, arms, seeds))
    rate = np.mean([bool(claims(judge(named(table), family, analyses))) for table in tables])
    assert rate <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / studies)


def test_groups_that_repeat_each_other_are_not_counted_as_more_evidence():
    """As with `none` at several lesson lengths. Taken as independent, 1 study in 4 would claim."""
    rng, names = np.random.default_rng(0), "abcd"
    family = comparisons([group(2, name) for name in names])
    found = []
    for table in rng.normal(size=(200, 2, 10)):
        scores = {arm: runs for name in names for arm, runs in named(table, name).items()}
        found.append(bool(claims(judge(scores, family))))
    assert np.mean(found) <= 0.05


def test_groups_together_show_what_none_shows_alone():
    rng, names = np.random.default_rng(1), "abcdef"
    tables = {name: rng.normal([[0], [0.8]], 1, (2, 8)) for name in names}
    scores = {arm: runs for name in names for arm, runs in named(tables[name], name).items()}
    verdicts = judge(scores, comparisons([group(2, name) for name in names]))
    assert [(c.kind, v.side) for c, v in verdicts.items() if v.side != "undecided"] == [
        ("across groups", "higher")
    ]


def test_five_seeds_decide_six_comparisons_and_the_order_costs_them_nothing():
    table = np.arange(5) / 10 + np.array([[0], [1], [0], [0], [0], [0], [0]])
    assert claims(judge(named(table), comparisons([group(7)]), log(7, [5]))) == {
        ("1", "0"): "higher"
    }


def test_ranks_are_those_that_the_verdicts_leave():
    table = np.arange(10) / 10 + np.array([[0], [2], [2.05], [4], [-2]])
    ranks = possible_ranks(group(5), judge(named(table), comparisons([group(5)])))
    assert [list(places) for places in ranks.values()] == [[4], [2, 3], [2, 3], [1], [5]]


def test_batches_raise_the_bar_and_a_decided_arm_gets_no_more_seeds():
    table = np.arange(20) / 100 + np.array([[0], [1], [0], [0]])
    family = comparisons([group(4)])
    assert claims(judge(named(table[:, :5]), family)) == {("1", "0"): "higher"}
    looks = [judge(named(table[:, :n]), family, log(4, PLAN[: n // 5], PLAN)) for n in (5, 10)]
    assert list(map(open_arms, looks)) == [set("0123"), set("023")]


def p_value(table, analyses):
    (verdict,) = judge(named(table), comparisons([group(2)]), analyses).values()
    return verdict.p


@pytest.mark.parametrize(
    ("sizes", "share"),
    [
        ([12], 0.96),
        ([4, 12], 0.04 / 2),
        ([4, 8, 12], 0.04 / 2 / 3),
        ([4, 4, 12], 0.04 / 2),  # the same runs again are no new test
        ([1, 2, 3, 12], 1 / 2),  # under 4 seeds no verdict is possible, so nothing was risked
        ([4, 5, 12], 0.04 / 2),  # nor is one with 5 at the second analysis's share
    ],
)
def test_an_analysis_has_its_share_of_the_error_rate(sizes, share):
    """The arms are level until the last seeds, so it is the last analysis that counts."""
    table = np.array([[0.0] * 12, [0.0] * 8 + [1.0] * 4]) + np.arange(12) * [[-1e-3], [1e-3]]
    table[1, :8] = table[0, :8]
    table = np.hstack([table, [[-1] * 12, [2] * 12]])
    analyses = log(2, [*sizes[:-1], 24])
    assert p_value(table, analyses) == pytest.approx(p_value(table, []) / share)


def test_seeds_raised_until_a_verdict_appears_rarely_give_a_false_one():
    """Judged afresh each time, about 1 study in 8 would."""
    rng, sizes = np.random.default_rng(0), [5, 10, 15, 20, 25, 30]
    logs = {n: log(2, sizes[: n // 5]) for n in sizes}
    tables = rng.normal(size=(200, 2, 30))
    false = [any(p_value(table[:, :n], logs[n]) <= 0.05 for n in sizes) for table in tables]
    assert np.mean(false) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 200)


def test_later_runs_uphold_a_verdict_or_withdraw_it():
    first = np.arange(5) / 10 + np.array([[0], [1]])
    assert p_value(first, log(2, [5])) == pytest.approx(2 / 252 / 0.96)
    mostly = np.array([[0.05, 0.15, 0.25, 0.35, 1.25], [0.3, 1.05, 1.15, 0.12, 1.35]])
    assert p_value(np.hstack([first, mostly]), log(2, [5, 10])) < 0.05
    assert p_value(np.hstack([first, first[::-1]]), log(2, [5, 10])) == 1


def test_an_arm_that_stopped_early_is_judged_against_every_run_of_the_others():
    scores = named([np.arange(30) / 100, np.arange(30) / 100 + 1])
    scores["1"] = {seed: scores["1"][seed] for seed in range(3)}
    plan = [3, 30]
    (verdict,) = judge(scores, comparisons([group(2)]), log(2, plan, plan)).values()
    assert verdict.side == "higher"  # 3 runs against 3 could not be


def test_groups_with_seeds_of_their_own_count_together():
    scores = named(np.arange(3) / 10 + np.array([[0], [1]]), "a")
    for name, first in (("b", 10), ("c", 20)):
        for arm in "01":
            scores[name + arm] = {first + seed: x for seed, x in scores["a" + arm].items()}
    verdicts = judge(scores, comparisons([group(2, name) for name in "abc"]))
    assert claims(verdicts) == {("a1", "a0"): "higher"}
    assert [c.kind for c in verdicts if verdicts[c].side == "higher"] == ["across groups"]


def test_the_seeds_needed_allow_for_one_more_analysis():
    scores, family = named(np.arange(8) / 10 + np.array([[0], [0.15]])), comparisons([group(2)])
    verdicts = judge(scores, family, log(2, [8]))
    afresh, added = (seeds_to_decide(scores, verdicts, each)["1"] for each in ([], log(2, [8])))
    # (3.29 + 0.84)² at a level of 0.1%, against (1.98 + 0.84)² at 4.8%.
    assert added / afresh == pytest.approx(2.15, abs=0.06)
