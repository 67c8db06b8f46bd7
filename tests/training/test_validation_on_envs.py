"""Validation and probes on a user's env: no random actions, and a bounded share of the steps."""

import gymnasium.envs.classic_control
import pytest
from plugin_helpers import Corridor, Walker, corridor

import ecorl_ma
from ecorl_ma import Level, Validation
from ecorl_ma.study.estimate import estimate
from ecorl_ma.training.evaluation import usual_validation

RUN = {"episodic": True, "eval_every": 0}


@pytest.mark.parametrize("declared", [None, Validation(tasks=20, steps=8)])
def test_a_perfect_student_gets_the_perfect_score_and_plays_each_level_once(declared, monkeypatch):
    run = ecorl_ma.Run(corridor(score="return", validation=declared), "none", Walker, **RUN)
    actions, step = [], Corridor.step
    monkeypatch.setattr(Corridor, "step", lambda env, a: actions.append(a) or step(env, a))
    assert run.evaluate() == -5
    assert actions == [1] * 20 * 5


def test_only_repeated_probes_explore():
    probes = ecorl_ma.Run(corridor(validation=None), "none", Walker, **RUN).curriculum.probes
    assert probes({}, 40).steps == 40 * 5
    assert {episode.steps for episode in probes.play_levels([Level(1)] * 40, 1)} == {5}
    assert {episode.steps for episode in probes.play_levels([Level(1)], 40)} > {5}


@pytest.mark.parametrize("student", ["ppo", "sb3-ppo"])
def test_an_actor_samples_its_actions_unless_told_not_to(student):
    def score(**validation):
        task = corridor(validation={"tasks": 400, "steps": 1} | validation)
        return ecorl_ma.Run(task, "none", student, **RUN).evaluate("near:length=1")

    assert score() == pytest.approx(0.5, abs=0.1)  # a new actor takes both actions alike
    assert score(sample=False) in (0, 1)


@pytest.mark.parametrize("horizon", [8, 100, 640, 1000])
@pytest.mark.parametrize("steps", [8000, 20_500, 150_000, 300_000, 10**7])
@pytest.mark.parametrize("asked", [{}, {"epsilon": 0.1}])
def test_validation_takes_at_most_a_quarter_of_the_steps(horizon, steps, asked):
    task, plays = corridor(horizon=horizon, validation=None), 1 + len(asked)
    changes, every = usual_validation([task], asked, steps, [500])
    levels, points = task.validation_with(changes).tasks, len({*range(0, steps, every), steps})
    assert every % 500 == 0
    assert points * levels * plays * horizon <= steps / 4 or (points, levels) == (2, 1)
    assert levels >= 10 or points < 8
    assert points >= 4 or levels == 1 or every == task.defaults.eval_every


def test_what_the_user_or_a_built_in_task_sets_is_kept():
    declared = corridor(horizon=640, validation={"tasks": 20})
    assert usual_validation([declared], {}, 300_000, [500]) == ({}, 75_000)
    usual = corridor(horizon=640, validation=None)
    assert usual_validation([usual], {}, 300_000, [500]) == ({"tasks": 11}, 33_500)
    assert usual_validation([usual], {"tasks": 20}, 300_000, [500]) == ({"tasks": 20}, 75_000)
    maze = ecorl_ma.Run("maze", "none", "random", steps=500, lesson_steps=20)
    assert (maze.validation, maze.eval_every) == (
        Validation(100, 250, 0.05),
        maze.game.task.defaults.eval_every,
    )


def test_a_run_and_a_study_both_follow_the_rule(tmp_path, no_page):
    task, options = corridor(horizon=50, validation=None), {"steps": 2000, "episodic": True}
    run = ecorl_ma.Run(task, "none", Walker, **options)
    options |= {"seeds": 1, "workers": 1, "out": tmp_path, "keep_checkpoints": True}
    found = ecorl_ma.compare(task, "none", "random", **options)
    assert run.validation.tasks == found.student().run.arm.validation.tasks == 2
    longer = ecorl_ma.compare(task, "none", "random", **options | {"steps": 4000})
    assert list(longer.curves["step"]) == [0, 4000]
    assert longer.student().run.arm.validation.tasks == 2


def test_a_dry_run_estimates_the_time_from_the_envs_speed(ecorl, tmp_path, monkeypatch):
    """On a clock that only the env advances, by 1 ms a step."""
    clock, step = [0.0], gymnasium.envs.classic_control.PendulumEnv.step

    def slow_step(env, action):
        clock[0] += 1e-3
        return step(env, action)

    monkeypatch.setattr(gymnasium.envs.classic_control.PendulumEnv, "step", slow_step)
    monkeypatch.setattr(f"{estimate.__module__}.time.process_time", lambda: clock[0])
    knob = "[knobs.g]\nlow = 1\nhigh = 10\ndefault = 10"
    (tmp_path / "swing.toml").write_text(f'env = "Pendulum-v1"\nsuccess = -200\n{knob}')
    flags = ["--task=swing.toml", "--teacher=none", "--student=random", "--seeds=5", "--workers=1"]
    said = ecorl("compare", *flags, "--steps=60000", "--validation=tasks=2", "--dry-run").err
    assert "about 5 min on 1 core" in said and "trains for 60 s and validates for 5 s" in said
