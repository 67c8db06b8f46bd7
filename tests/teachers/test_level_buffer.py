"""The sampling weights, the scores and the replacement rule, against cases worked on paper."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from ecorl_ma import Episode, Level
from ecorl_ma.core.levels import Estimates
from teachers import PLR
from teachers.levels import scores
from teachers.levels.buffer import LevelBuffer, rank_weights, replay_weights, staleness_weights

A, B, C, D = map(Level, range(4))


def holding(*offers, size=3, temperature=1.0, staleness=0.0):
    buffer = LevelBuffer(size, temperature, staleness)
    for level, score in offers:
        buffer.offer(level, score)
    return buffer


def test_the_temperature_is_a_root_of_one_over_the_rank():
    # 1, 1/4, 1/9. A power of β gives 1, 0.71, 0.58, and dividing by β gives 1, 1/2, 1/3.
    assert rank_weights(3, temperature=0.5) == approx(np.array([36, 9, 4]) / 49)
    assert rank_weights(3, temperature=1) == approx(np.array([6, 3, 2]) / 11)
    assert rank_weights(3, temperature=math.inf) == approx([1 / 3] * 3)
    assert rank_weights(4000, temperature=1e-3)[:2] == approx([1, 0])


def test_staleness_is_in_proportion_to_age():
    assert staleness_weights(np.array([1, 0, 3])) == approx([0.25, 0, 0.75])
    assert staleness_weights(np.array([0])) == approx([1])


def test_the_two_distributions_are_each_normalised_before_they_are_mixed():
    # 3/4 of (4/5, 1/5), and 1/4 of (1/4, 3/4). With ρ on the wrong side the first is 0.3875.
    assert replay_weights(np.array([2, 6]), 0.5, staleness=0.25) == approx([0.6625, 0.3375])


def test_weights_follow_the_ranks_of_the_latest_scores_and_not_their_sizes():
    buffer = holding((A, -5.0), (B, 1000.0), (C, 0.1))
    assert buffer.distribution() == approx({B: 6 / 11, C: 3 / 11, A: 2 / 11})
    buffer.offer(B, -6.0)  # its mean score, or its best, would keep it first
    assert buffer.distribution() == approx({C: 6 / 11, A: 3 / 11, B: 2 / 11})


def test_every_episode_ages_the_other_levels():
    buffer = holding((A, 1), (B, 2), (C, 3), staleness=1)
    assert buffer.distribution() == approx({A: 2 / 3, B: 1 / 3, C: 0})
    buffer.offer(D, 0)  # refused, but it was an episode
    assert buffer.distribution() == approx({A: 3 / 6, B: 2 / 6, C: 1 / 6})
    assert buffer.sample(np.random.default_rng(0)) == A  # the draw is 0.64, past C and B
    buffer.offer(A, 1)  # the same episode, so it is not counted twice
    assert buffer.distribution() == approx({A: 0, B: 3 / 5, C: 2 / 5})


@pytest.mark.parametrize(("score", "kept"), [(2.5, {A, B, D}), (2, {A, B, C}), (1.5, {A, B, C})])
def test_a_new_level_must_outscore_the_least_likely_one_and_then_replaces_it(score, kept):
    # Half of (2, 6, 3) / 11 and half of (2, 1, 0) / 3. A has the lowest score, and is the oldest.
    buffer = holding((A, 1), (B, 3), (C, 2), staleness=0.5)
    assert buffer.distribution() == approx({A: 28 / 66, B: 29 / 66, C: 9 / 66})
    buffer.offer(D, score)
    assert set(buffer.distribution()) == kept


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30))
def test_with_equal_weights_it_keeps_the_highest_scores(values):
    buffer = holding(*zip(map(Level, range(30)), values, strict=False), temperature=math.inf)
    kept = [values[level.seed] for level in buffer.distribution()]
    assert kept == sorted(values, reverse=True)[:3]


def test_levels_are_drawn_as_often_as_their_weights_say():
    buffer, rng = holding((A, 1), (B, 3), (C, 2), temperature=0.5), np.random.default_rng(0)
    drawn = Counter(buffer.sample(rng) for _ in range(2450))
    assert drawn == approx({B: 1800, C: 450, A: 200}, abs=60)


REWARDS, VALUES = np.array([0.0, 0.0, 1.0]), np.array([0.5, 0.8, 0.4])


def episode(terminated=True, rewards=REWARDS, discount=0.5, level=A, solved=True):
    estimates = Estimates(np.append(VALUES, 0.6), discount)
    return Episode(
        level=level,
        rewards=rewards,
        solved=solved,
        terminated=terminated,
        estimate=lambda: estimates,
    )


def scored(score, *episodes):
    teacher, offered = PLR(score=score, gae_lambda=0.8), []
    offer = teacher.buffer.offer
    teacher.buffer.offer = lambda *given: (offered.append(given[1]), offer(*given))
    for each in episodes:
        teacher.offer(each)
    return offered


def test_advantages_decay_by_the_discount_times_lambda():
    # The TD errors are -0.1, -0.6 and 0.6, or 0.9 for the last with 0.6 to bootstrap from.
    ended, cut = (scores.td_errors(REWARDS, VALUES, last, 0.5) for last in (0.0, 0.6))
    assert scores.advantages(ended, 0.5, 0.8) == approx([-0.244, -0.36, 0.6])
    assert scores.advantages(cut, 0.5, 0.8) == approx([-0.196, -0.24, 0.9])


def test_value_loss_is_the_mean_size_and_bootstraps_only_after_a_time_limit():
    # The size of the mean is 0.001, and the mean size of the TD errors 0.433.
    assert scored("value-loss", episode(), episode(False)) == approx([1.204 / 3, 1.336 / 3])


def test_positive_value_loss_clips_each_step_and_counts_them_all():
    # Clipping the mean gives 0, and the mean of the positive steps alone 0.6.
    assert scored("positive-value-loss", episode()) == approx([0.2])


def test_max_mc_remembers_the_levels_best_return():
    failed, doubled = episode(rewards=0 * REWARDS), episode(rewards=2 * REWARDS)
    gaps = scored("max-mc", failed, episode(), failed, doubled)
    assert gaps == approx(np.array([0, 1, 1, 2]) - 1.7 / 3)


def test_mna_mixes_the_shortfalls_of_the_n_step_returns_by_lambda_and_sums_them():
    # From step 0 the returns are 0.4, 0.1 and 0.25 against a value of 0.5, with the weights 0.2,
    # 0.16 and 0.64. From step 1 they are 0.2 and 0.5 against 0.8, with 0.2 and 0.8. Step 2 gains.
    first, second = 0.2 * 0.1 + 0.16 * 0.4 + 0.64 * 0.25, 0.2 * 0.6 + 0.8 * 0.3
    assert scored("mna", episode()) == approx([first + second])


def test_mna_measures_a_shortfall_from_the_best_return_before_it():
    # Step 0 gains 3 and then loses 1: its two-step return is above its value, yet falls short.
    assert scores.maximised_negative_advantage(np.array([3.0, -1]), 1, 0.5) == approx(0.5 + 1)


def test_mna_is_0_for_a_level_that_was_never_solved_once_another_was():
    failures = [episode(level=level, solved=False) for level in (B, B, A)]
    given = scored("mna", failures[0], episode(), *failures[1:])
    assert given == approx([0.604, 0.604, 0, 0.604])


def test_a_student_that_states_no_discount_is_taken_to_have_the_usual_one():
    unstated, usual = episode(discount=None), episode(discount=0.99)
    assert scored("value-loss", unstated) == scored("value-loss", usual)


def test_learnability_peaks_at_one_half():
    assert scores.learnability(np.array([0, 0.25, 0.5, 1])) == approx([0, 3 / 16, 1 / 4, 0])
