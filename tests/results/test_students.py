"""A stored student, loaded back, is the student that its run ended with."""

import functools
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from study.helpers import DQN, TINY, rewrite, run

import ecorl_ma
from ecorl_ma.core.defaults import Defaults
from ecorl_ma.registry.loading import registered
from ecorl_ma.worlds.tuned import SETTINGS
from students import TabularQ

pytestmark = pytest.mark.filterwarnings("error:.*loaded back")
FORMAT_1 = Path(__file__).parents[1] / "study" / "formats" / "1"
NO_SAVING = {"checkpoint_seconds": 1000}
CONTINUOUS = ("sb3-sac", "sb3-td3")
QUICK = {
    "double-dqn": DQN.partition(":")[2] + ",learning_rate=0.3,tau=1",
    "ppo": "rollout_steps=20,learning_rate=0.05",
    "sb3-recurrent-ppo": "n_steps=20,batch_size=20,n_epochs=1,learning_rate=0.05",
    "sb3-a2c": "n_steps=10,learning_rate=0.05",
    **dict.fromkeys(["sb3-ppo", "sb3-maskable-ppo"], "n_steps=20,batch_size=20,learning_rate=0.05"),
    **dict.fromkeys(
        ["sb3-dqn", "sb3-double-dqn", "sb3-qrdqn", *CONTINUOUS],
        "learning_starts=10,train_freq=10,gradient_steps=2,batch_size=8,learning_rate=0.05",
    ),
}


class Lottery(gymnasium.Env):
    """Every state and action pays differently, so two policies almost never score the same."""

    observation_space = gymnasium.spaces.Discrete(12)

    def __init__(self, continuous=False):
        spaces = gymnasium.spaces
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(12))
        return self.state, {}

    def step(self, action):
        reward = float(np.sin(self.state + 2 * np.sum(action)))
        return self.reset()[0], reward, False, False, {}


def lottery(continuous=False):
    return ecorl_ma.GymTask(
        lambda: Lottery(continuous),
        knobs=[ecorl_ma.Knob("unused", 0, 1, 0)],
        apply=lambda env, shaping: None,
        success=lambda *step: False,
        score="return",
        horizon=10,
    )


# The team is loaded back in the tests of ParallelTask.
@pytest.mark.parametrize("name", sorted(registered("student").keys() - {"planner", "team"}))
def test_each_shipped_student_repeats_its_last_validation_score(name, tmp_path):
    task = lottery(name in CONTINUOUS)
    spelling = f"{name}:{QUICK[name]}" if name in QUICK else name
    run(tmp_path, student=spelling, task=task, seeds=[3], steps=40, episodic=True, how=NO_SAVING)
    results = ecorl_ma.load(tmp_path, task=task)
    first, last = results.curves["score"]
    assert (first != last) == (name != "random")  # so a student without its weights would fail
    assert results.student("none", 3).score() == pytest.approx(last, abs=1e-9)


def test_a_study_of_the_first_release_gives_its_students_back():
    results = ecorl_ma.load(FORMAT_1 / "study")
    last = results.curves.groupby(["arm", "seed"])["score"].last()
    assert len(last) == 6
    for (arm, seed), score in last.items():
        assert results.student(arm, seed).score() == pytest.approx(score, abs=1e-9)


def test_a_gym_task_of_the_first_release_is_scored_on_the_levels_that_it_had():
    results = ecorl_ma.load(FORMAT_1 / "gym" / "study")
    student, stored = results.student(), results.curves["score"].iloc[-1]
    assert student.score() == pytest.approx(stored, abs=1e-8)
    on_todays_levels = student.score(task=f"{FORMAT_1 / 'gym' / 'pole.py'}:task")
    assert abs(on_todays_levels - stored) > 0.01


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "as in the release"])
def test_it_is_rebuilt_with_the_settings_that_it_was_trained_with(recorded, tmp_path):
    """Its record leaves `hidden` at None, for which the general default has other layers."""
    (task := lottery()).defaults = Defaults(settings=SETTINGS)
    run(tmp_path, student="double-dqn", task=task, seeds=1, steps=40, episodic=True, how=NO_SAVING)
    if not recorded:
        rewrite(tmp_path / "study.json", lambda old: old["arms"][0]["student"].pop("task_settings"))
    results = ecorl_ma.load(tmp_path, task=lottery())
    assert results.student().score() == pytest.approx(results.curves["score"].iloc[-1], abs=1e-9)
    assert results.student().student.settings["layers"]["body"] == [12, 32, 32]


def test_an_sb3_class_of_the_release_keeps_sb3s_own_layers(tmp_path):
    from stable_baselines3 import SAC

    plugins = {"task": lottery(True), "student": functools.partial(SAC, buffer_size=50)}
    run(tmp_path, **plugins, seeds=1, steps=40, episodic=True, how=NO_SAVING)
    rewrite(tmp_path / "study.json", lambda old: old["arms"][0]["student"].pop("task_settings"))
    results = ecorl_ma.load(tmp_path, **plugins)
    assert results.student().score() == pytest.approx(results.curves["score"].iloc[-1], abs=1e-9)


def test_it_acts_as_the_trained_student_did(tmp_path):
    run(tmp_path, student=DQN, task="hunting", seeds=1)
    settings = {key: TINY[key] for key in ("steps", "lesson_steps")}
    live = ecorl_ma.Run("hunting", "none", DQN, eval_every=0, **settings)
    live.train()
    seen = live.game.task.trials(np.arange(50, dtype=np.uint64), {}, 5).observations()
    batch = {"masks": None, "starts": np.ones(50, bool)}
    expected = live.student.policy().act(seen, **batch)
    assert ecorl_ma.load(tmp_path).student("none", 0).act(seen, **batch).tolist() == list(expected)


class Forgetful(TabularQ):
    def load_weights(self, weights):
        pass


def test_a_student_that_loads_back_otherwise_is_named(tmp_path, no_page):
    settings = TINY | {"seeds": 1, "workers": 1, "progress": False, "episodic": True}
    results = ecorl_ma.compare(lottery(), "none", Forgetful, out=tmp_path, **settings)
    with pytest.warns(UserWarning, match="loaded back, it scores .* its run stored"):
        results.student()
    with pytest.warns(UserWarning, match="1 student may have changed"):
        results.evaluate(workers=1, progress=False)
    with pytest.raises(ecorl_ma.InputError, match=r"Python object.*load\(DIR, task=…\)"):
        ecorl_ma.load(tmp_path).student()


def test_deleted_weights_are_named(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path / "1", ignore=shutil.ignore_patterns("weights.*"))
    with pytest.raises(ecorl_ma.InputError, match=r"seed-0 has no weights\.safetensors"):
        ecorl_ma.load(tmp_path / "1" / "study").student("planned", 0)
