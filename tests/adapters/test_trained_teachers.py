"""Training a teacher, its file, and the shipped `meta`."""

import shlex
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import torch
from plugin_helpers import TINY, TINY_FLAGS, Walker, corridor, logged
from stable_baselines3 import A2C, DQN, PPO

import ecorl_ma
from ecorl_ma.adapters.teacher_file import TeacherNetwork
from ecorl_ma.support.files import InputFile
from teachers.meta import WEIGHTS

SMALL = [
    *("--task=robot", "--student=tabular-q", "--steps=40", "--lesson-steps=20", "--lessons=1"),
    *("--lives=5", "--score-tasks=1"),
]

pytestmark = pytest.mark.usefixtures("no_page")


def read(path):
    return TeacherNetwork.read(InputFile.read(path))


def view(student=Walker, **settings):
    usual = {"steps": 60, "episodic": True, "lesson_steps": 20, "score_tasks": 1}
    return ecorl_ma.teacher_env(corridor(), student, **usual | settings)


def untrained(algorithm, env):
    """With weights large enough that its action depends on what it observes."""
    model = algorithm("MlpPolicy", env, seed=0, device="cpu", policy_kwargs={"net_arch": [8, 8]})
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.7)
    return model


@pytest.mark.parametrize("learner", [[], ["--learner=ppo", "--actions=box"]], ids=["dqn", "ppo"])
def test_the_file_loads_as_a_teacher_and_its_command_makes_it_again(ecorl, tmp_path, learner):
    file = tmp_path / "mine.safetensors"
    code, _, err = ecorl("train-teacher", *SMALL, *learner, "--out", file)
    assert code == 0 and "life 5 of 5" in err
    flags = ["--task=robot", "--student=random", "--out=out", *TINY_FLAGS]
    assert ecorl("compare", "--teacher=mine.safetensors", *flags).code == 0
    assert 0.3 not in logged(tmp_path, "alpha")[0]

    first, command = file.read_bytes(), shlex.split(read(file).about.command)
    code, _, err = ecorl(*command[1:])
    assert code == 2 and "exists already" in err and file.read_bytes() == first
    file.unlink()
    assert ecorl(*command[1:]).code == 0
    assert file.read_bytes() == first


def test_what_is_left_out_is_the_tasks_and_is_spelled_out_in_the_command(ecorl, tmp_path):
    flags = ["--task=robot", "--lives=1", "--lessons=1", "--score-tasks=1"]
    assert ecorl("train-teacher", *flags, "--out=mine.safetensors").code == 0
    about = read(tmp_path / "mine.safetensors").about
    assert "--student tabular-q --steps 200 " in about.command and "--one-life" in about.command

    env = ecorl_ma.teacher_env(["hunting", "crafting"], score_tasks=1)
    usual = [(each.student.name, each.worlds, each.game.episodic) for each in env.trainings]
    assert usual == [("double-dqn", 1, False), ("ppo", 16, True)] and env.budget == 204_800
    env.reset()
    env.reset()
    assert env.step(0)[-1]["step"] == env.student.steps == env.decision_steps == 512


def test_training_finds_the_one_level_that_teaches(tmp_path):
    from ecorl_ma.adapters.sb3.teacher_training import train_teacher

    class Picky(Walker):
        """Walks only after a lesson at length 4, which is item 3 of the menu."""

        walks = False

        def learn(self, env, steps):
            super().learn(env, steps)
            self.walks = env.reset()[1]["shaping"]["length"] == 4

        def act(self, observations, *, masks, starts):
            return np.full(len(starts), self.walks)

    file, lives = tmp_path / "mine.safetensors", []
    settings = {"learner": "dqn", "lives": 20, "discount": 0, "seed": 1000, "command": ""}
    train_teacher(view(Picky), file, on_life=lives.append, **settings)
    ecorl_ma.compare(corridor(), file, Picky, episodic=True, out=tmp_path / "out", **TINY)
    assert len(lives) == 20 and logged(tmp_path, "length") == [[4, 4, 4]]


@pytest.mark.parametrize(("algorithm", "actions"), [(DQN, "menu"), (A2C, "menu"), (PPO, "box")])
def test_the_file_acts_as_the_sb3_model_does(tmp_path, algorithm, actions):
    env = view(actions=actions)
    model = untrained(algorithm, env)
    ecorl_ma.save_teacher(model, env, tmp_path / "mine.safetensors")
    network = read(tmp_path / "mine.safetensors")
    observations = np.random.default_rng(0).uniform(-1, 1, (50, 6)).astype(np.float32)
    expected, _ = model.predict(observations, deterministic=True)
    assert len(np.unique(expected)) > 1
    assert np.array([network.act(row) for row in observations]) == pytest.approx(expected, abs=1e-5)


def test_in_a_study_it_decides_as_it_would_in_the_view(tmp_path):
    task, file = corridor(), tmp_path / "mine.safetensors"
    env = view(steps=400, lessons=2, actions="box")
    model = untrained(PPO, env)
    ecorl_ma.save_teacher(model, env, file)
    observation, lengths = env.reset()[0], []
    for _ in range(10):
        observation, *_, info = env.step(model.predict(observation, deterministic=True)[0])
        lengths += [info["shaping"]["length"]] * 2
    ecorl_ma.compare(task, file, Walker, episodic=True, out=tmp_path / "o", **TINY | {"steps": 400})
    assert len(set(lengths)) > 1 and logged(tmp_path, "length") == [lengths]


def _changed(change):
    arrays = safetensors.numpy.load_file(WEIGHTS)
    about = read(WEIGHTS).about.model_dump_json()
    return safetensors.numpy.save(*change(arrays, {"ecorl_ma_teacher": about}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda arrays, about: (arrays, None), "holds no teacher"),
        (lambda arrays, about: (arrays, dict.fromkeys(about, '{"format":3}')), "has format 3"),
        (lambda arrays, about: ({"0.bias": arrays["0.bias"]}, about), "lacks the array"),
        (lambda arrays, about: (arrays | {"1.bias": np.full(5, np.nan)}, about), "not finite"),
        (lambda arrays, about: (arrays | {"1.bias": np.zeros(4)}, about), "do not fit"),
        (None, "not a safetensors file"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    file = tmp_path / "mine.safetensors"
    file.write_bytes(_changed(change) if change else WEIGHTS.read_bytes()[:-9])
    with pytest.raises(ecorl_ma.InputError, match=message):
        ecorl_ma.student_env("robot", file, steps=100)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--out=mine.zip", "must end in .safetensors"),
        ("--out=file/mine.safetensors", "cannot write"),
        ("--actions=box", "use --learner ppo"),
        ("--lessons=2", "is one decision"),
        ("--knob=alfa", "the nearest is 'alpha'"),
        ("--lives=0", "lives=0 is out of range"),
    ],
)
def test_bad_flags_are_refused_before_any_life(ecorl, tmp_path, monkeypatch, flag, message):
    monkeypatch.setattr("students.TabularQ.learn", lambda *_: pytest.fail("it trained"))
    (tmp_path / "file").touch()
    code, _, err = ecorl("train-teacher", *SMALL, "--out=mine.safetensors", flag)
    assert code and message in err and err.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_meta_never_trained_on_walls_or_food_and_the_manual_has_its_command():
    about = read(WEIGHTS).about
    words = shlex.split(about.command)
    tasks = [words[i + 1] for i, word in enumerate(words) if word == "--task"]
    assert {task.partition(":")[0] for task in tasks} == {"tool-making", "hunting"}
    assert len(tasks) > 2 and "layout" not in about.command
    lives = int(words[words.index("--lives") + 1])
    assert about.decisions_trained == lives * about.budget / about.decision_steps
    page = (WEIGHTS.parents[1] / "docs" / "train-teacher.md").read_text(encoding="utf-8")
    assert all(f"--task {task} " in page for task in tasks)


@pytest.mark.parametrize("task", ["tool-making:layout=walls", "food-collector", "robot"])
def test_meta_keeps_its_contract_on_tasks_that_it_never_met(task):
    assert ecorl_ma.check_teacher("meta", task, steps=6_000) == []


def test_meta_imports_no_torch():
    code = (
        "import sys, ecorl_ma; ecorl_ma.student_env('robot', 'meta', steps=9).reset();"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
