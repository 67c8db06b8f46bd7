"""What version 0.2.0 saved still opens, and what this one saves survives moved classes."""

import json
import runpy
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3 import PPO

import ecorl_ma
from ecorl_ma.adapters.teacher_file import TeacherNetwork
from ecorl_ma.options import InputFile
from ecorl_ma.study.job import Ended, Job, Notice, work
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import declare

FOLDER = Path(__file__).with_name("saved_by_0_2_0")
MADE = types.SimpleNamespace(**runpy.run_path(str(FOLDER / "made.py"), run_name="elsewhere"))
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
TEACHERS = MADE.TEACHERS | {"auto": "auto", "auto-midway": "auto:review=0"}  # less options now gone


def resumed(name):
    env = MADE.new_env(TEACHERS[name])
    env.curriculum.resume((FOLDER / f"{name}.curriculum").read_bytes())
    return env


@pytest.mark.parametrize("name", MADE.TEACHERS)
def test_a_curriculum_of_format_1_goes_on_as_it_did_also_when_saved_again(name, monkeypatch):
    monkeypatch.chdir(FOLDER)
    (opened := resumed(name)).reset(seed=0)
    clock, probe_steps, *last_lesson = MADE.facts(opened.curriculum)
    assert [clock, *last_lesson] == [EXPECTED[name]["facts"][0], *EXPECTED[name]["facts"][2:]]
    assert probe_steps >= EXPECTED[name]["facts"][1]  # the reset may have probed
    assert MADE.distances(resumed(name), 40) == EXPECTED[name]["next"]

    again, saved = MADE.new_env(TEACHERS[name]), resumed(name).curriculum.snapshot()
    assert saved.startswith(b"ecorl-ma curriculum, format 2\n")
    again.curriculum.resume(saved)
    assert MADE.distances(again, 40) == EXPECTED[name]["next"]


def test_the_old_auto_keeps_its_place_on_the_way():
    """It had passed distance 2, and was training at 3. Some lessons now try the real task, 4."""
    assert set(MADE.distances(resumed("auto-midway"), 40)[10:]) == {3, 4}
    assert MADE.distances(MADE.new_env("auto"), 20) == [2] * 20


def test_the_episodes_that_a_teacher_kept_still_give_their_values():
    (env := resumed("own")).reset(seed=0)
    episodes = [e for report in env.curriculum.teacher.reports for e in report.episodes]
    assert [episode.values.tolist() for episode in episodes] == EXPECTED["values"] != []
    assert all(episode.info == {} for episode in episodes)


def test_an_sb3_model_goes_on_with_its_curriculum():
    model = PPO.load(FOLDER / "model.zip", env=(env := MADE.sb3_env()))
    ecorl_ma.attach_policy(env, model)
    env.reset()
    assert MADE.facts(env.curriculum) == EXPECTED["model"]
    assert model.learn(16, reset_num_timesteps=False).num_timesteps == env.curriculum.clock == 64


def test_a_trained_teacher_acts_as_its_model_did():
    network = TeacherNetwork.read(InputFile.read(FOLDER / "teacher.safetensors"))
    observations, actions = EXPECTED["teacher"]
    assert [network.act(np.float32(seen)) for seen in observations] == actions


def test_a_checkpoint_that_cannot_load_is_made_again_with_a_notice():
    run = MADE.RUN
    options = {"episodic": True, "lesson_steps": run["lesson_steps"]}
    (arm,) = declare(run["task"], run["teacher"], run["student"], **options).arms
    spec = RunSpec(arm, 0, run["steps"], run["eval_every"], ecorl_ma.Validation(tasks=2))

    def events(checkpoint):
        work(Job(spec, checkpoint, checkpoint_seconds=1e9), (sent := []).append)
        (ended,) = (event for event in sent if isinstance(event, Ended))
        return [event.text for event in sent if isinstance(event, Notice)], ended.files

    (notice,), files = events((FOLDER / "run.checkpoint").read_bytes())
    assert "so it starts again" in notice
    assert "lessons.csv" in files and ([], files) == events(None)


TEACHER = """
class Tally:
    lessons = 0

class Counting:
    def __init__(self):
        self.tally = Tally()
        {more}

    def decide(self, report):
        self.tally.lessons += 1
        return {{}}
"""


def test_a_teachers_classes_may_move_and_gain_attributes(monkeypatch):
    def env_with_the_teacher_in(name, more):
        monkeypatch.setitem(sys.modules, name, module := types.ModuleType(name))
        exec(TEACHER.format(more=more), vars(module))
        return ecorl_ma.student_env("robot", module.Counting, lesson_steps=1)

    (before := env_with_the_teacher_in("old_home", "")).reset(seed=0)
    for _ in range(5):
        before.step(0)
    saved = before.curriculum.snapshot()
    monkeypatch.delitem(sys.modules, "old_home")
    after = env_with_the_teacher_in("new_home", "self.added = 7")
    after.curriculum.resume(saved)
    after.reset()
    teacher = after.teacher
    assert (teacher.tally.lessons, teacher.added) == (6, 7)
    assert type(teacher).__module__ == type(teacher.tally).__module__ == "new_home"


def test_a_teacher_from_a_file_resumes_with_the_code_that_the_file_has_now(tmp_path):
    (tmp_path / "a.py").write_text(TEACHER.format(more=""))
    (tmp_path / "b.py").write_text(TEACHER.format(more="").replace("+= 1", "+= 100"))
    before, after = (
        ecorl_ma.student_env("robot", f"{tmp_path / name}:Counting", lesson_steps=1)
        for name in ("a.py", "b.py")
    )
    before.reset(seed=0), before.step(0)
    after.curriculum.resume(before.curriculum.snapshot())
    after.reset()
    assert after.teacher.tally.lessons == 101


def test_a_later_format_is_refused():
    with pytest.raises(ecorl_ma.InputError, match="has format 3, but this ecorl-ma reads up to 2"):
        ecorl_ma.student_env("robot").curriculum.resume(b"ecorl-ma curriculum, format 3\n")
