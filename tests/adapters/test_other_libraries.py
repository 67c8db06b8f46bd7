"""SuperSuit, TorchRL and PettingZoo's wrappers take the game, and common slips are pointed out."""

import warnings

import numpy as np
import pytest
import supersuit
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv
from pettingzoo.test import parallel_api_test
from pettingzoo.utils.wrappers import MultiEpisodeParallelEnv
from plugin_helpers import Corridor, corridor
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv

import ecorl_ma

ACTIONS = {"teacher": np.array([3.0, 0.0]), "student": 0}


def test_the_flat_game_shows_the_flat_views_vector_and_nests_nothing():
    game, view = ecorl_ma.parallel_env(flat=True), ecorl_ma.student_env(flat=True)
    assert np.array_equal(game.reset(seed=0)[0]["student"], view.reset(seed=0)[0])
    assert game.observation_space("student") == view.observation_space
    assert game.step(ACTIONS)[4]["student"]["shaping"].tolist() == [3, 0]
    parallel_api_test(ecorl_ma.parallel_env("robot", flat=True), num_cycles=20)
    with pytest.raises(ecorl_ma.InputError, match="unknown option 'flat'"):
        ecorl_ma.Run(flat=True)


def test_supersuit_stacks_and_skips_frames():
    game = ecorl_ma.parallel_env(flat=True, lesson_steps=4)
    width = game.observation_space("student").shape[0]
    game = supersuit.frame_skip_v0(supersuit.frame_stack_v1(game, 2), 4)
    game.reset(seed=0)
    assert game.step(ACTIONS)[0]["student"].shape == (2 * width,)
    assert game.unwrapped.classroom.ledger.clock == 4


@pytest.mark.parametrize("task", ["tool-making", "robot"])
def test_torchrl_plays_the_flat_game(task):
    from torchrl.envs import PettingZooWrapper

    assert len(PettingZooWrapper(ecorl_ma.parallel_env(task, flat=True)).rollout(5)) == 5


def test_a_seed_at_every_reset_is_pointed_out_and_no_seed_keeps_the_clock():
    def lessons(seed):
        game = ecorl_ma.parallel_env(episodic=True, horizon=10, lesson_steps=5)
        game = MultiEpisodeParallelEnv(game, num_episodes=3)
        game.reset(seed=seed)
        return [game.step(ACTIONS) for _ in range(30)][-1][0]["teacher"][0]

    with pytest.warns(UserWarning, match="give a seed to the first reset only"):
        assert lessons(seed=0) == 2
    with warnings.catch_warnings(action="error"):
        assert lessons(seed=None) == 6


@pytest.mark.parametrize("task", ["hunting", "maze"])
def test_a_seed_for_each_episode_decides_the_episode_and_lets_the_teacher_go_on(task):
    def first_observations(teacher, seeds):
        env = ecorl_ma.student_env(task, teacher, episodic=True, horizon=3, lesson_steps=3)
        seen = []
        for seed in seeds:
            seen.append(env.reset(seed=seed)[0])
            while not any(env.step(0)[2:4]):
                pass
        return env.curriculum.clock, seen

    clock, seen = first_observations("none", [4, 5, 4])
    assert clock > 3 and data_equivalence(seen[0], seen[2])
    assert data_equivalence(seen[1], first_observations("none", [5])[1][0])
    assert not data_equivalence(seen[0], seen[1])
    assert first_observations("uniform", [4, None, 4])[0] <= 3  # a new life


class Listener:
    def __init__(self):
        self.episodes, self.counted = [], 0

    def decide(self, report):
        self.episodes += report.episodes
        self.counted += report.last.episodes if report.last else 0
        return {}


@pytest.mark.parametrize("seeds", [[0, *[None] * 9], range(10), [7] * 10], ids=str)
@pytest.mark.parametrize("task", ["hunting", corridor()], ids=["compiled", "gym"])
def test_a_loops_own_time_limit_hides_no_failure_and_lets_the_teacher_go_on(task, seeds):
    env = ecorl_ma.student_env(task, Listener, episodic=True, lesson_steps=2)
    for seed in seeds:
        env.reset(seed=seed)
        assert not any(env.step(0)[2:4] + env.step(0)[2:4])
    episodes = 10 if seeds[1] is None else 8  # the first two pass for a check of determinism
    assert env.curriculum.clock == 2 * episodes
    told = [(each.steps, each.solved, each.terminated) for each in env.teacher.episodes]
    assert told == [(2, False, False)] * (episodes - 1)
    assert env.teacher.counted == episodes - 2  # a cut after a lesson's last step is in the next


def test_a_vector_envs_reset_reports_the_episodes_that_it_breaks_off():
    envs = ecorl_ma.vector_env("hunting", Listener, worlds=3, episodic=True, lesson_steps=6)
    for seed in (0, None, None):
        envs.reset(seed=seed)
        for _ in range(2):
            envs.step(np.zeros(3, int))
    assert [each.steps for each in envs.curriculum.teacher.episodes] == [2] * 6


class Raffle(Corridor):
    """Each level pays a prize of its own, and ends after one or more steps."""

    def step(self, action):
        prize = self.np_random.random()
        return 0, prize, prize < 0.5, False, {}


def level_scores(envs):
    class Idle:
        def predict(self, observations, **options):
            return np.zeros(len(observations), int), None

    return sorted(evaluate_policy(Idle(), envs, 11, return_episode_rewards=True, warn=False)[0])


@pytest.mark.parametrize("told", [False, True])
def test_copies_of_validation_env_play_every_level_once_at_each_evaluation(told):
    def copy(part):
        task = corridor(Raffle, score="return")
        return ecorl_ma.validation_env(task, validation={"tasks": 11}, flat=True, part=part)

    scores = level_scores(copy(None))
    envs = DummyVecEnv([lambda i=i: copy((i, 4) if told else None) for i in range(4)])
    assert len(set(scores)) == 11 and level_scores(envs) == level_scores(envs) == scores


@pytest.mark.filterwarnings("ignore")
def test_copies_of_validation_env_in_subprocesses_must_be_told_their_part():
    envs = AsyncVectorEnv([lambda: ecorl_ma.validation_env("robot")], context="fork")
    with pytest.raises(ecorl_ma.InputError, match=r"part=\(i, n\)"):
        envs.reset()
    envs.close(terminate=True)
