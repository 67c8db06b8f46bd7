"""Declaring an env with no code: knobs by path or argument, what success is, and task files."""

import sys
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from plugin_helpers import TINY, Walker

import ecorl_ma
from ecorl_ma import GymTask, InputError, Knob, PluginError
from ecorl_ma.plugins import resolve
from ecorl_ma.support.errors import warn_once

DOORKEY = Path(__file__).parents[2] / "examples" / "doorkey.toml"
LENGTH = Knob("length", 1, 6, default=6, integer=True)


class Track(gymnasium.Env):
    """Action 1 walks to the exit, and each step costs 1. It tells `flag` only at the end."""

    observation_space, action_space = spaces.Discrete(7), spaces.Discrete(2)

    def __init__(self, length=6, flag="is_success"):
        self.length, self.flag, self.config = length, flag, {"winds": np.zeros(3)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.age = self.length, 0
        return self.left, {"luck": self.np_random.random()}

    def step(self, action):
        self.left, self.age = self.left - action, self.age + 1
        done, late = self.left == 0, self.age == 8
        return self.left, -1.0, done, late, {self.flag: done} if done or late else {}


def track(*knobs, env=Track, **options):
    return GymTask(env, knobs=knobs or [LENGTH], **{"horizon": 8} | options)


def started(task, **shaping):
    world = task.world(0, episodic=True, reward="sparse")
    world.shape(shaping)
    return world, world.reset()


def solves(task, actions, **shaping):
    world, _ = started(task, **shaping)
    return [world.step(action)[3] for action in actions]


def test_a_knob_sets_its_name_in_the_bare_env_though_a_wrapper_has_it_too():
    def wrapped():
        env = gymnasium.Wrapper(Track())
        env.length = None
        return env

    assert started(track(env=wrapped), length=2)[1] == 2


def test_a_knob_sets_several_paths_through_dicts_and_arrays():
    knob = Knob("size", 1, 6, 6, integer=True, sets=["length", "config.winds[1]"])
    world, first = started(track(knob), size=3)
    assert (first, list(world._env.config["winds"])) == (3, [0, 3, 0])


def test_a_knob_that_is_an_argument_remakes_the_env_and_keeps_its_random_stream():
    task = track(Knob("size", 1, 6, 6, integer=True, argument="length"))
    world, seen = task.world(7, episodic=True, reward="sparse"), []
    for size in (2, 2, 5):
        world.shape({"size": size})
        seen.append((world.reset(), world.own_info()["luck"]))
    assert seen == list(zip((2, 2, 5), np.random.default_rng(7).random(3), strict=True))


def test_a_knob_that_reset_overwrites_is_refused_before_training(tmp_path):
    class Stubborn(Track):
        def reset(self, **options):
            self.length = 6
            return super().reset(**options)

    with pytest.raises(PluginError, match=r"Stubborn's length to 1, but after reset\(\) it is 6"):
        ecorl_ma.compare(track(env=Stubborn), "none", Walker, episodic=True, out=tmp_path, **TINY)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("knob", "message"),
    [
        (Knob("lenght", 1, 6, 6), "unknown attribute 'lenght'; the nearest is 'length'"),
        (Knob("k", 1, 6, 6, sets="config.wind"), "unknown key 'wind'; the nearest is 'winds'"),
        (Knob("k", 1, 6, 6, sets="config.winds[3]"), "has no item 3"),
        (Knob("k", 1, 6, 6, sets="step"), "step is a method"),
        (Knob("k", 1, 6, 6, sets="unwrapped"), "cannot set unwrapped"),
        (Knob("k", 1, 6, 6, argument="size"), "unexpected keyword argument 'size'"),
    ],
)
def test_a_knob_that_leads_nowhere_is_refused(knob, message):
    with pytest.raises(InputError, match=message):
        track(knob)


def test_a_default_at_one_end_makes_the_other_the_easy_end():
    knobs = [Knob("a", 0, 2, 0), Knob("b", 0, 2, 2), Knob("c", 0, 2, 1)]
    knobs += [Knob("d", 0, 2, 0, easy="low"), Knob("e", choices=["x", "y"])]
    task = track(*knobs, apply=lambda env, shaping: None)
    assert [knob.easy for knob in task.knobs.values()] == ["high", "low", None, "low", None]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"arguments": {"flag": "success"}},
        {"arguments": {"flag": "home"}, "success": "home"},
        {"success": -4},
    ],
)
def test_success_is_a_key_of_the_info_or_a_return_to_exceed(options):
    task = track(**options)
    assert solves(task, [1, 0, 1], length=2) == [False, False, True]
    assert not any(solves(task, [0] * 8, length=2))


def test_a_return_must_be_exceeded_but_a_registered_threshold_need_only_be_reached(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Track-v0", Track, -3, kwargs={"flag": "other"})
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert not any(solves(track(success=-3), [1, 0, 1], length=2))
    assert solves(track(env=spec.id), [1, 0, 1], length=2)[-1]
    assert not any(solves(track(env=spec.id), [1, 0, 0, 1], length=2))


def test_in_one_life_a_return_is_that_of_each_horizon():
    gravity = Knob("g", 1, 10, 10)
    task = GymTask("Pendulum-v1", knobs=[gravity], success=-1000, endless=True, horizon=2)
    world = task.world(0, episodic=False, reward="sparse")
    world.reset()
    assert [world.step(np.zeros(1))[3] for _ in range(4)] == [False, True] * 2


def test_a_success_that_cannot_be_known_is_asked_for():
    with pytest.raises(InputError, match=r"Track has no is_success .* say what success is"):
        track(arguments={"flag": "home"})
    with pytest.raises(InputError, match="'hom'; the nearest is 'home'"):
        track(arguments={"flag": "home"}, success="hom")


def test_doorkey_runs_from_its_file_and_its_student_loads_again(ecorl, tmp_path, no_page):
    assert len(DOORKEY.read_text().splitlines()) <= 15
    warn_once.cache_clear()
    (file := tmp_path / "key.toml").write_text(f"{DOORKEY.read_text()}# {tmp_path.name}")
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        found = ecorl_ma.compare(file, ["none", "linear"], "ppo", episodic=True, **TINY)
    assert sum("['mission'] is text" in str(warning.message) for warning in said) == 1
    assert list(found.runs["status"]) == ["finished"] * 2
    student = ecorl_ma.load(found.directory).student()
    assert student.mismatch() is None and student.run.arm.sampled
    task = student.task
    assert (task.horizon, list(task.observation_space)) == (640, ["direction", "image"])
    grids = [
        started(task, size=size)[0]._env.unwrapped.grid for size in task.knobs["size"].settings()
    ]
    assert [(grid.width, grid.height) for grid in grids] == [(5, 5), (6, 6), (7, 7), (8, 8)]


def test_a_file_names_a_class_beside_it_whose_edits_a_study_notices(ecorl, tmp_path, no_page):
    source = (
        "from gymnasium.envs.classic_control import CartPoleEnv\nclass Pole(CartPoleEnv): ...\n"
    )
    (tmp_path / "poles.py").write_text(source)
    knob = "[knobs.gravity]\nlow = 1\nhigh = 9.8\ndefault = 9.8"
    (tmp_path / "pole.toml").write_text(f'env = "poles:Pole"\nhorizon = 9\nsuccess = 8\n{knob}')
    settings = TINY | {"episodic": True, "out": "study"}
    ecorl_ma.compare("pole.toml", "none", "random", **settings)
    (tmp_path / "poles.py").write_text(source.replace("...", "edited = True"))
    with pytest.raises(InputError, match=r"poles\.py has changed"):
        ecorl_ma.compare("pole.toml", "none", "random", **settings)
    del sys.modules["poles"]


def test_a_file_may_name_an_env_with_several_agents(tmp_path):
    (file := tmp_path / "spread.toml").write_text(
        'env = "mpe2.simple_spread_v4:parallel_env"\nsuccess = -20\narguments = {N = 2}\n'
        '[knobs.steps]\nlow = 2\nhigh = 30\ndefault = 3\ninteger = true\nargument = "max_cycles"\n'
        '[knobs.drag]\nlow = 0\nhigh = 1\ndefault = 0.25\nsets = "world.damping"'
    )
    task = resolve("task", file).build()
    assert (list(task.agents), task.horizon) == (["agent_0", "agent_1"], 30)
    world, _ = started(task, steps=2, drag=0.5)
    assert world._env.unwrapped.world.damping == 0.5
    assert [world.step(0)[3:] for _ in range(2)] == [(False, False, False), (True, False, True)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("env =", "Env =", "unknown key 'Env'; the nearest is 'env'"),
        ("env =", "# env =", "it needs a line such as env ="),
        ("minigrid:", "minigird:", "No module named 'minigird'"),
        ("8x8", "8x9", "Did you mean: `MiniGrid-DoorKey-8x8`"),
        ("[knobs.size]", "[knobs]", r"a table of its own, headed as in \[knobs"),
        ("low = 5", 'low = "5"', "knob size needs numbers for low, high and default"),
        ("low = 5", "lo = 5", "unknown key of knob size 'lo'; the nearest is 'low'"),
        ("low = 5", "low = 5\nhorizon = 9", "horizon is under .* move it above"),
        ("true", '"false"', "needs true or false as integer"),
        ('["width", "height"]', '"width, height"', "or a list such as"),
        ("success = 0", "success = true", "success must be a function, a key"),
    ],
)
def test_a_slip_in_a_file_is_named(tmp_path, old, new, message):
    (file := tmp_path / "mine.toml").write_text(DOORKEY.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"mine\.toml: .*{message}"):
        resolve("task", file)


def test_a_file_from_windows_gives_the_same_task(tmp_path):
    (file := tmp_path / "MINE.TOML").write_text(DOORKEY.read_text(), "utf-8-sig", newline="\r\n")
    assert resolve("task", file).build().knobs == resolve("task", DOORKEY).build().knobs


def test_a_newcomers_slips_are_answered_with_what_to_write():
    size = Knob("size", 5, 7, 7, sets=["width", "height"])
    with pytest.raises(InputError, match='write argument = "success_rate"'):
        GymTask("FrozenLake-v1", knobs=[Knob("success_rate", 0.4, 1, 0.4)])
    with pytest.raises(InputError, match="If a package registers it, put that first"):
        GymTask("Unregistered-v0", knobs=[size])
    with pytest.raises(InputError, match="integer = true"):
        GymTask("minigrid:MiniGrid-LavaGapS7-v0", knobs=[size])
