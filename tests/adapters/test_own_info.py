"""An env's own `info` reaches every view and the teacher, beside the platform's keys."""

import numpy as np
import pytest
from plugin_helpers import Corridor, Walker, corridor

import ecorl_ma
from ecorl_ma.plugins import side_by_side


class Talkative(Corridor):
    """It tells the distance left, in one dict that it uses again and again."""

    def reset(self, **options):
        distance, self.told = super().reset(**options)
        self.told.update(left=distance, solved="the env's own word")
        return distance, self.told

    def step(self, action):
        distance, *rest, _ = super().step(action)
        self.told["left"] = distance
        return distance, *rest, self.told


class Listens:
    def __init__(self):
        self.infos = []

    def decide(self, report):
        self.infos += [episode.info for episode in report.episodes]
        return {"length": 2}


TASK, OPTIONS = corridor(Talkative, horizon=3), {"episodic": True, "lesson_steps": 6}


def test_the_game_and_the_views_of_one_world():
    game = ecorl_ma.parallel_env(TASK, **OPTIONS)
    view = ecorl_ma.student_env(TASK, **OPTIONS)
    levels = ecorl_ma.validation_env(TASK)
    starts = [game.reset(seed=0)[1]["student"], view.reset(seed=0)[1], levels.reset()[1]]
    steps = [game.step({"teacher": [5], "student": 1})[4]["student"], view.step(1)[4]]
    assert steps == [{"left": 4, "solved": False, "shaping": {"length": 5}}] * 2
    assert [info["left"] for info in (*starts, levels.step(1)[4])] == [5, 5, 5, 4]


@pytest.mark.parametrize("processes", [False, 1])
def test_gymnasiums_vector_env(processes):
    options = OPTIONS | {"autoreset_mode": "SameStep"}
    envs = ecorl_ma.vector_env(TASK, Listens, 2, processes=processes, **options)
    infos = [envs.reset(seed=0)[1], *(envs.step([1, 0])[4] for _ in range(4))]
    envs.close()
    assert [info["left"].tolist() for info in infos[:3]] == [[2, 2], [1, 2], [2, 2]]
    final = infos[2]["final_info"]
    assert (final["left"][0], final["solved"][0], final["_left"].tolist()) == (0, 1, [True, False])
    assert [info["left"] for info in envs.curriculum.teacher.infos] == [0, 2]


class Modest(Corridor):
    def step(self, action):
        return *super().step(action)[:4], {"is_success": False}


@pytest.mark.parametrize(("env", "successes"), [(Talkative, [True, False]), (Modest, [False] * 2)])
def test_sb3_gets_the_envs_own_success_or_else_the_tasks(env, successes):
    envs = ecorl_ma.sb3_vec_env(corridor(env, horizon=2), Listens, 2, **OPTIONS)
    envs.reset()
    *_, dones, infos = [envs.step(np.array([1, 0])) for _ in range(2)][-1]
    assert dones.all() and [info["is_success"] for info in infos] == successes
    if env is Talkative:
        assert [info["left"] for info in infos + envs.reset_infos] == [0, 2, 2, 2]


class Together(Walker):
    def learn(self, env, steps):
        worlds = side_by_side(env)
        for _ in range(steps // worlds.count):
            worlds.observe()
            worlds.step(np.ones(worlds.count, int))


@pytest.mark.parametrize("student", [Walker, Together])
def test_an_episode_of_a_run_has_that_of_its_last_step(student):
    run = ecorl_ma.Run(TASK, Listens, student, steps=18, worlds=3, eval_every=0, **OPTIONS)
    run.train()
    assert run.teacher.infos == [{"left": 0, "solved": "the env's own word"}] * 6
