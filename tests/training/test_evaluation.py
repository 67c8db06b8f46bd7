"""Validation and probes, and the separation of their randomness from training's."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

import ecorl_ma
from ecorl_ma import InputError, PluginError, Validation
from ecorl_ma.plugins import resolve
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import declare
from ecorl_ma.support.seeding import probe_task_seeds, split_seed, validation_task_seeds
from ecorl_ma.training.evaluation import play, validate
from ecorl_ma.training.probes import Probes

SHORT = Validation(tasks=5, steps=10)
seeds = st.integers(0, 2**32 - 1)


class Always:
    """Takes one action, and keeps what it was shown."""

    def __init__(self, action=0):
        self.action, self.seen, self.starts = action, [], []

    def act(self, observations, *, masks, starts):
        self.seen.append(observations)
        self.starts.append(starts.tolist())
        return np.full(len(starts), self.action)


def task_of(spelling):
    return resolve("task", spelling).build()


def planner(task):
    context = ecorl_ma.parallel_env(task).game.context(None, seed=0)
    return resolve("student", "planner").build(context).policy()


def shown(task, run_seed=0, validation=SHORT):
    validate(task_of(task), policy := Always(), validation, run_seed)
    return policy.seen


def finished_run(teacher, seed=0, eval_every=200, task="tool-making:size=5,dynamics=0.2"):
    student = "double-dqn:collect_steps=100"
    (arm,) = declare(task, teacher, student, lesson_steps=100).arms
    run = RunSpec(arm, seed, steps=400, eval_every=eval_every, validation=SHORT).start()
    run.train()
    return run


def same_training(one, other):
    return data_equivalence(
        (one.student.weights(), one.world.state()),
        (other.student.weights(), other.world.state()),
        exact=True,
    )


@given(seeds)
def test_each_part_of_a_run_has_its_own_seed(seed):
    parts = [*split_seed(seed), *split_seed(seed + 1)]
    assert split_seed(seed) == split_seed(seed)
    assert len(set(parts)) == len(parts)
    assert all(type(part) is int and 0 <= part < 2**32 for part in parts)


@given(run_seed=seeds)
def test_probe_tasks_lie_in_a_range_that_no_validation_task_does(run_seed):
    probes = probe_task_seeds(np.random.default_rng(run_seed), 1000)
    for family in (0, 1000):
        assert validation_task_seeds(family, 1000).max() < probes.min()


def test_reported_seeds_share_their_validation_tasks_and_tuning_seeds_have_others():
    reported, tuning = validation_task_seeds(0, 100), validation_task_seeds(1000, 100)
    assert np.array_equal(reported, validation_task_seeds(999, 100))
    assert np.array_equal(tuning, validation_task_seeds(1234, 100))
    assert np.array_equal(reported[:5], validation_task_seeds(0, 5))
    assert len({*reported, *tuning}) == 200


@pytest.mark.parametrize(
    ("plain", "trained_in"),
    [
        ("tool-making", "tool-making:dynamics=0.5,resources=3,spawn_distance=2,top_up=true"),
        ("hunting", "hunting:dynamics=1,spawn_distance=2,recall=true"),
        ("food-collector:food=9", "food-collector:food=9,dynamics=16,spawn_distance=5"),
    ],
)
def test_validation_is_the_same_whatever_the_training_condition(plain, trained_in):
    assert data_equivalence(shown(plain), shown(trained_in), exact=True)
    assert not data_equivalence(shown(plain)[0], shown(plain, run_seed=1000)[0])


def test_the_score_is_taken_with_epsilon_and_the_greedy_score_without():
    task = task_of("tool-making")
    assert validate(task, planner(task), Validation(20, 40, epsilon=1), 0) == (0, 1)
    assert validate(task, planner(task), Validation(20, 40, epsilon=0), 0) == (1, 1)


class Recording:
    """Trials that never end, and keep the actions taken."""

    def __init__(self, rows, masks):
        self.done, self.taken = np.zeros(rows, bool), []
        self.masks, self.observations, self.step = lambda: masks, lambda: None, self.taken.append


@pytest.mark.parametrize(
    ("mask", "shares"), [(None, [0.8, 0.1, 0.1]), ([1, 0, 1], [0.85, 0, 0.15])]
)
def test_exploration_is_uniform_over_the_allowed_actions_and_play_is_bounded(mask, shares):
    trials, policy = Recording(1000, mask and np.tile(mask, (1000, 1))), Always(0)
    space, rng = task_of("robot").action_space, np.random.default_rng(0)
    assert [move.playing.sum() for move in play(trials, policy, space, 20, 0.3, rng)] == [1000] * 20
    counts = np.bincount(np.concatenate(trials.taken), minlength=3)
    assert counts / 20_000 == pytest.approx(shares, rel=0.06)
    assert [set(starts) for starts in policy.starts] == [{True}] + [{False}] * 19


@pytest.mark.parametrize("action", [6, -1, 0.5])
def test_an_action_outside_the_space_never_reaches_a_compiled_world(action):
    with pytest.raises(PluginError, match=r"not all actions in Discrete\(6\)"):
        validate(task_of("hunting"), Always(action), SHORT, 0)


def test_probes_are_fresh_take_exactly_the_knobs_passed_and_count_their_steps():
    task, policy = task_of("hunting:size=20,dynamics=1,spawn_distance=30"), Always(action=5)
    probe = Probes(task, Validation(steps=6, epsilon=0), seed=0, make_policy=lambda: policy)
    assert probe({"spawn_distance": 2}, tasks=7) == (0, 0, 42)
    probe({"spawn_distance": 2}, tasks=7)
    first, sixth, next_probe = (policy.seen[i]["view"] for i in (0, 5, 6))
    assert first[..., 1:].sum(axis=(1, 2, 3)).tolist() == [2] * 7
    assert np.array_equal(first, sixth)  # the deer stands still, as in validation
    assert not np.array_equal(first, next_probe)
    assert probe.spent == 84
    with pytest.raises(InputError, match="nearest valid value is 2"):
        probe({"spawn_distance": 1})


def test_a_probe_stops_counting_a_task_once_it_is_solved():
    task = task_of("tool-making")
    probe = Probes(task, Validation(epsilon=0), 0, lambda: planner(task))
    score, success, steps = probe({"spawn_distance": 2}, tasks=10)
    assert (score, success) == (1, 1)
    # A walk of 1 or 2, a pick-up, a walk of 1 to 4, a drop and a pick-up.
    assert 10 * 5 <= steps <= 10 * 9


def test_neither_probes_nor_validation_disturb_training():
    def probing(report):
        report.probe({"spawn_distance": 2})
        return {}

    plain, probed = finished_run("none"), finished_run(probing)
    assert probed.curriculum.probes.spent > 0 == plain.curriculum.probes.spent
    assert same_training(plain, probed)
    assert plain.curve == probed.curve
    assert same_training(plain, finished_run("none", eval_every=100))


def test_arms_are_paired_by_seed_whatever_their_names():
    baseline = finished_run("none")
    assert same_training(baseline, finished_run({"another name": "fixed:dynamics=0.2"}))
    assert not same_training(baseline, finished_run("none", seed=1))
    assert not same_training(baseline, finished_run("fixed:dynamics=0.9"))
