"""The two-agent game: whose action counts when, and what survives an episode."""

import copy
import pickle

import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

import ecorl_ma
from ecorl_ma import EcorlError, InputError
from ecorl_ma.adapters.game_env import ShapingEnv

TASKS = ("tool-making", "hunting", "food-collector", "robot")
WEST, EAST, PICK_UP, DROP = 0, 1, 4, 5
seeds = st.integers(0, 2**32 - 1)


def step(env, student=WEST, teacher=None):
    teacher = env.teacher_action({}) if teacher is None else teacher
    return env.step({"teacher": teacher, "student": student})


def student_tile(env):
    return np.argwhere(env.state()[..., 1])[0]


def object_distances(env):
    return np.abs(np.argwhere(env.state()[..., 0] > 1) - student_tile(env)).sum(axis=1)


def play_until(env, happened, seed=0):
    """Random steps in an easy room, through episodes; returns the step at which it happened."""
    env.reset(seed=seed)
    for action in np.random.default_rng(seed).integers(6, size=5000):
        outcome = step(env, action)
        if happened(*outcome):
            return outcome
        if not env.agents:
            env.reset()
    raise AssertionError("it never happened")


@given(seed=seeds, lesson=st.integers(1, 7), horizon=st.integers(1, 9))
def test_the_teacher_counts_on_a_lessons_first_step_whatever_the_episodes(seed, lesson, horizon):
    env = ecorl_ma.parallel_env("hunting", episodic=True, horizon=horizon, lesson_steps=lesson)
    _, infos = env.reset(seed=seed)
    offered = np.random.default_rng(seed).integers(2, 11, size=30)
    for clock, distance in enumerate(offered):
        assert infos["teacher"]["decides_next"] == (clock % lesson == 0)
        *dicts, infos = step(env, teacher=[distance, 0])
        assert all(list(each) == ["teacher", "student"] for each in (*dicts, infos))
        in_force = {"spawn_distance": offered[clock - clock % lesson], "dynamics": 0}
        assert infos["student"]["shaping"] == in_force
        assert (not env.agents) == ((clock + 1) % horizon == 0)
        if not env.agents:
            _, infos = env.reset()
            assert infos["student"]["shaping"] == in_force
            assert object_distances(env).max() <= max(in_force["spawn_distance"], 2)


@pytest.mark.parametrize("task", TASKS)
def test_an_ignored_teacher_action_changes_nothing(task):
    quiet, noisy = (ecorl_ma.parallel_env(task, lesson_steps=5) for _ in range(2))
    quiet.reset(seed=1), noisy.reset(seed=1)
    for agent in noisy.agents:
        noisy.action_space(agent).seed(1)
    for clock in range(40):
        actions = {agent: noisy.action_space(agent).sample() for agent in noisy.agents}
        counted = actions if clock % 5 == 0 else {"student": actions["student"]}
        assert data_equivalence(quiet.step(counted), noisy.step(actions), exact=True)


@given(seed=seeds, task=st.sampled_from(["tool-making", "hunting"]))
def test_a_life_never_resets(seed, task):
    env = ecorl_ma.parallel_env(task, size=5, horizon=10, lesson_steps=20, dynamics=0.1)
    env.reset(seed=seed)
    for action in np.random.default_rng(seed).integers(6, size=100):
        before = student_tile(env)
        _, _, terminations, truncations, _ = step(env, action)
        assert not any([*terminations.values(), *truncations.values()])
        assert np.abs(student_tile(env) - before).sum() <= (action < PICK_UP)


@pytest.mark.parametrize("episodic", [False, True])
def test_a_solve_pays_both_and_ends_only_an_episode_and_only_for_the_student(episodic):
    env = ecorl_ma.parallel_env(size=5, resources=3, episodic=episodic)
    _, rewards, terminations, truncations, _ = play_until(env, lambda *o: o[4]["student"]["solved"])
    assert rewards == {"teacher": 100, "student": 100}
    assert terminations == {"teacher": False, "student": episodic}
    assert truncations == {"teacher": episodic, "student": False}


@pytest.mark.parametrize("reward", ["subgoal", "one-time", "distance"])
def test_the_teacher_is_not_paid_the_shaping_terms(reward):
    env = ecorl_ma.parallel_env(size=5, reward=reward)
    assert play_until(env, lambda *o: o[1]["student"] == 1)[1]["teacher"] == 0


@given(seed=seeds, distance=st.integers(2, 4), task=st.sampled_from(["tool-making", "hunting"]))
def test_the_first_layout_is_shaped(seed, distance, task):
    env = ecorl_ma.parallel_env(task, size=16, resources=1)
    observations, _ = env.reset(seed=seed, options={"shaping": {"spawn_distance": distance}})
    assert len(object_distances(env)) == 2
    assert object_distances(env).max() <= distance
    assert list(observations["teacher"]) == [0, 0, 0, 0, 0, distance, 0]


def test_a_seed_starts_a_new_life_and_forgets_the_shaping():
    used, fresh = (ecorl_ma.parallel_env(dynamics=0.1, lesson_steps=4) for _ in range(2))
    used.reset(seed=5)
    for _ in range(6):
        step(used, teacher=[3, 0.9])
    assert data_equivalence(used.reset(seed=7), fresh.reset(seed=7), exact=True)
    for _ in range(9):
        assert data_equivalence(step(used), step(fresh), exact=True)


def test_the_teacher_observes_the_last_whole_lesson():
    env = ecorl_ma.parallel_env("robot", episodic=True, horizon=3, lesson_steps=4, r_wait=0.5)
    env.reset(seed=0)
    seen = []
    for _ in range(12):
        seen.append(list(step(env, student=1, teacher=[0.25, 0.75])[0]["teacher"]))
        if not env.agents:
            env.reset()
    assert seen[2] == [0, 0, 0, 0, 0, 0.3, 0.1]
    assert seen[3] == seen[6] == [1, 0.5, 0, 1 / 4, 0, 0.25, 0.75]
    assert seen[11] == [3, 0.5, 0, 2 / 4, 0, 0.25, 0.75]  # episodes ended at steps 9 and 12


@pytest.mark.parametrize(
    ("action", "shaping"),
    [([3.49, 0.5], [3, 0.5]), ([2.5, -1], [3, 0]), ([99, np.inf], [10, 1]), ([-4, 1], [2, 1])],
)
def test_the_raw_env_rounds_and_clips(action, shaping):
    env = ecorl_ma.parallel_env()
    env.reset(seed=0)
    assert list(step(env, teacher=action)[4]["student"]["shaping"].values()) == shaping


def test_max_cycles_counts_from_the_last_reset():
    env = ecorl_ma.parallel_env(max_cycles=3)
    env.reset(seed=0)
    step(env), step(env), env.reset()
    truncations = [step(env)[3] for _ in range(3)]
    assert [set(each.values()) for each in truncations] == [{False}, {False}, {True}]
    with pytest.raises(EcorlError, match="call reset"):
        step(env)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"student": 6, "teacher": [2, 0]}, r"action 6 is not in Discrete\(6\)"),
        ({"student": -1, "teacher": [2, 0]}, "action -1 is not in"),
        ({"student": 0, "teacher": [2]}, "a number for each of spawn_distance, dynamics"),
        ({"student": 0, "teacher": [2, np.nan]}, "a number for each of"),
        ({"student": 0, "teacher": {"spawn_distance": 2}}, "needs an array"),
        ({"student": 0}, "needs an array"),
    ],
)
def test_a_bad_action_is_refused_and_takes_no_step(actions, message):
    env = ecorl_ma.parallel_env()
    env.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(actions)
    assert (env.classroom.ledger.clock, env.classroom.in_lesson) == (0, False)


@pytest.mark.parametrize("make", [ecorl_ma.parallel_env, ecorl_ma.env, ecorl_ma.student_env])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dynamic": 0.1}, "'dynamic'; the nearest is 'dynamics'"),
        ({"episodc": True}, "'episodc'; the nearest is 'episodic'"),
        ({"dynamics": True}, "dynamics=True should be a number"),
        ({"reward": "one_time"}, "the nearest is 'one-time'"),
        ({"render_mode": "rgb"}, "the nearest is 'rgb_array'"),
        ({"lesson_steps": 0}, "the nearest valid value is 1"),
    ],
)
def test_a_bad_argument_names_the_nearest(make, options, message):
    with pytest.raises(InputError, match=message):
        make("hunting", **options)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_lives_on_like_the_original(task, clone):
    env = ecorl_ma.parallel_env(task, lesson_steps=4)
    env.reset(seed=0)
    step(env)
    twin = clone(env)
    for action in [0, 1, 2] * 5:
        assert data_equivalence(step(env, action), step(twin, action), exact=True)


@pytest.mark.parametrize("task", TASKS)
def test_frames_are_not_blank_change_after_a_move_and_reach_the_window(task, monkeypatch):
    monkeypatch.setitem(ShapingEnv.metadata, "render_fps", 10_000)
    envs = [ecorl_ma.parallel_env(task, render_mode=m) for m in ("rgb_array", "ansi", "human")]
    pictures, text, window = envs
    frames, texts = [], []
    for action in (None, WEST, EAST):
        for env in envs:
            env.reset(seed=0) if action is None else step(env, action)
        frames.append(pictures.render())
        texts.append(text.render())
        shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
        assert np.array_equal(shown, frames[-1])
    window.close()
    assert pygame.display.get_surface() is None
    assert frames[0].std(axis=(0, 1)).min() > 5
    assert not np.array_equal(frames[1], frames[2])
    assert texts[1] != texts[2]


class Erratic:
    """A teacher that draws every knob and some levels, and keeps what it chose and was told."""

    def __init__(self, levels: bool):
        self.shapings, self.levels, self.lessons = [], [], []
        if levels:
            self.next_level = self.draw_level

    def decide(self, report):
        self.lessons += [report.last] if report.last else []
        knobs = report.knobs.values()
        self.shapings.append({k.name: k.nearest(report.rng.uniform(k.low, k.high)) for k in knobs})
        return self.shapings[-1]

    def draw_level(self, report):
        self.levels.append(report.draw_level(self.shapings[len(self.shapings) // 2]))
        return self.levels[-1]


class Diarist:
    """A student that acts at random, and keeps all that it meets."""

    def __init__(self):
        self.diary, self.rng = [], np.random.default_rng(0)

    def learn(self, env, steps):
        for _ in range(steps):
            if not self.diary or any(self.diary[-1][1][2:4]):
                self.diary.append((None, env.reset()))
            action = self.rng.integers(env.action_space.n)
            self.diary.append((action, env.step(action)))

    def policy(self):
        return self


@pytest.mark.parametrize(
    ("task", "episodic", "levels"),
    [
        ("crafting:depth=1,size=5", False, False),
        ("hunting:size=5,recall=true,horizon=23", True, False),
        ("tool-making:size=5,horizon=23", True, True),
        ("food-collector:food=20,horizon=23", True, False),
        ("maze:horizon=23", True, True),
        ("robot:horizon=23", True, False),
    ],
)
def test_a_run_equals_playing_the_game_step_for_step(task, episodic, levels):
    options = {"episodic": episodic, "lesson_steps": 10}
    run = ecorl_ma.Run(task, Erratic(levels), Diarist, seed=5, steps=400, eval_every=0, **options)
    run.train()
    teacher, game = run.teacher, ecorl_ma.parallel_env(task, **options)
    first, starts, clock = {"shaping": teacher.shapings[0]}, iter(teacher.levels), 0
    for action, in_the_run in run.student.diary:
        if action is None:
            asked = {"level": next(starts, None)} | ({} if clock else first)
            outcome = game.reset(None if clock else 5, asked)
        else:
            outcome = step(game, action, game.teacher_action(teacher.shapings[clock // 10]))
            clock += 1
        assert data_equivalence(tuple(part["student"] for part in outcome), in_the_run, exact=True)
        if action is not None and clock % 10 == 0 and clock < 400:
            told = teacher.lessons[clock // 10 - 1]
            rates = [told.reward / 10, told.solves / 10, told.episodes / 10]
            seen = [*rates, told.spawns.mean_distance, *game.teacher_action(told.shaping)]
            assert outcome[0]["teacher"][1:].tolist() == seen
    assert clock == 400
