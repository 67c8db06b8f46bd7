"""A user's Gymnasium env as a task."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test
from plugin_helpers import TINY, Corridor, Walker, corridor, logged

import ecorl_ma
from ecorl_ma.registry.loading import registered
from ecorl_ma.support.seeding import probe_task_seeds, validation_task_seeds

MOUNTAIN_CAR = f"{Path(__file__).parents[2] / 'examples' / 'mountain_car.py'}:task"


def test_a_shaping_takes_effect_at_the_next_episode_and_never_in_validation(tmp_path, no_page):
    def shortens(report):
        return {"length": {0: 4, 20: 2, 40: 1}[report.step]}

    found = ecorl_ma.compare(
        corridor(score="return"),
        shortens,
        Walker,
        episodic=True,
        out=tmp_path,
        **TINY | {"validation": None},
    )
    # Each later lesson begins with an episode that was laid out under the last one's shaping.
    assert logged(tmp_path, "solves") == [[5, 1 + 8, 1 + 18]]
    assert list(found.curves["score"]) == [-5] * 4


def test_a_probe_plays_exactly_the_knobs_passed():
    results = []

    class Recorder:
        def decide(self, report):
            results.extend(report.probe({"length": n}, tasks=2) for n in (3, 4))
            return {}

    task = corridor(validation=ecorl_ma.Validation(steps=3, epsilon=0))
    env = ecorl_ma.student_env(task, Recorder, episodic=True)
    ecorl_ma.attach_policy(env, Walker())
    env.reset(seed=0)
    assert results == [(1, 1, 6), (0, 0, 6)]


def test_every_teacher_runs_on_it(tmp_path, no_page):
    (tmp_path / "plan.csv").write_text("step,length\n0,2\n")
    need_input = {"schedule", "saved"}
    small = dict.fromkeys(["accel", "robust-plr"], ":size=8,batch=4") | {"sfl": ":candidates=50"}
    names = sorted(registered("teacher").keys() - need_input)
    teachers = [*(name + small.get(name, "") for name in names), tmp_path / "plan.csv"]
    settings = TINY | {"steps": 400, "eval_every": 400, "out": tmp_path / "out"}
    found = ecorl_ma.compare(corridor(), teachers, "tabular-q", episodic=True, **settings)
    assert list(found.runs["status"]) == ["finished"] * len(teachers)
    folders = [path.parts[-3].rpartition("-")[0] for path in sorted(tmp_path.rglob("lessons.csv"))]
    logs = zip(folders, logged(tmp_path, "length"), strict=True)
    assert {name for name, log in logs if set(log) == {5}} == {"none"}


def test_mountain_car_has_both_views_and_a_report(tmp_path, no_figures):
    short = {"episodic": True, "lesson_steps": 20}
    assert ecorl_ma.check_task(MOUNTAIN_CAR) == []
    parallel_api_test(ecorl_ma.parallel_env(MOUNTAIN_CAR, **short), num_cycles=30)
    view = ecorl_ma.student_env(MOUNTAIN_CAR, "fixed:start=0.3", **short)
    check_env(view, skip_render_check=True)
    view.reset(seed=0)
    assert 0.2 <= view.world._env.unwrapped.state[0] <= 0.4

    seat = ecorl_ma.teacher_env(MOUNTAIN_CAR, "random", steps=40, score_tasks=1, **short)
    seat.reset(seed=0)
    assert [seat.step(action)[4]["shaping"]["start"] for action in (0, 4)] == [0.4, -0.5]

    ecorl_ma.compare(MOUNTAIN_CAR, ["none", "linear"], episodic=True, out=tmp_path, **TINY)
    assert "start" in (tmp_path / "report.html").read_text()
    # No episode ends in these 60 steps, so the later settings of linear are never played.
    assert sorted(logged(tmp_path, "start")) == [[-0.5] * 3, [0.4] * 3]


def test_an_endless_env_is_shaped_in_mid_life_and_outlives_its_time_limit():
    def set_gravity(env, shaping):
        env.unwrapped.g = shaping["gravity"]

    task = ecorl_ma.GymTask(
        lambda: gymnasium.make("Pendulum-v1", max_episode_steps=3),
        knobs=[ecorl_ma.Knob("gravity", 0, 10, default=10)],
        apply=set_gravity,
        success=lambda observation, *_: observation[0] > 0.99,
        endless=True,
    )
    env = ecorl_ma.student_env(task, lambda r: {"gravity": 10 * (r.step < 5)}, lesson_steps=5)
    env.reset(seed=0)
    steps = [env.step(np.zeros(1, np.float32)) for _ in range(10)]
    assert not any(step[2] or step[3] for step in steps)
    speeds = [step[0][2] for step in steps]
    assert len(set(speeds[:5])) == 5 and len(set(speeds[4:])) == 1


def test_masks_and_pictures_come_through_and_observations_are_copied(tmp_path, no_page):
    class Rich(Corridor):
        observation_space = gymnasium.spaces.Box(0, 6, (1,), np.int64)
        render_mode = "rgb_array"

        def reset(self, **arguments):
            self.buffer = np.array([super().reset(**arguments)[0]])
            return self.buffer, {"action_mask": [0, 1]}

        def step(self, action):
            self.buffer[0], *rest, _ = super().step(action)
            return self.buffer, *rest, {"action_mask": [0, 1]}

        def render(self):
            return np.full((4, 4, 3), 40 * self.distance, np.uint8)

    env = ecorl_ma.student_env(corridor(Rich), episodic=True)
    seen = [env.reset(seed=0)[0], env.step(1)[0], env.step(1)[0]]
    assert np.concatenate(seen).tolist() == [5, 4, 3]
    ecorl_ma.compare(corridor(Rich), "none", "random", episodic=True, out=tmp_path, **TINY)
    assert logged(tmp_path, "solves") == [[4, 4, 4]]
    assert next(tmp_path.rglob("clip.gif")).read_bytes().startswith(b"GIF")


_the_one = Corridor()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": _the_one}, "pass its id, or a function"),
        ({"env": lambda: _the_one}, "a new env at every call"),
        ({"env": "Nowhere-v0"}, "cannot make the env: NameNotFound"),
        ({"horizon": None}, "Corridor declares no time limit"),
        ({"knobs": []}, "at least one ecorl_ma.Knob"),
        ({"knobs": [ecorl_ma.Knob("a", 0, 1, 0)] * 2}, "same name"),
        ({"apply": lambda shaping: shaping}, r"apply must be a function of \(env, shaping\)"),
        ({"success": True}, "success must be a function"),
        ({"score": "retrun"}, "the nearest is 'return'"),
    ],
)
def test_a_faulty_declaration_is_refused(changes, message):
    with pytest.raises(ecorl_ma.InputError, match=message):
        corridor(**changes)


def test_an_env_that_ends_cannot_be_one_life():
    with pytest.raises(ecorl_ma.InputError, match="needs episodes"):
        ecorl_ma.student_env(corridor(), episodic=False)
    env = ecorl_ma.student_env(corridor(endless=True), "fixed")
    env.reset(seed=0)
    with pytest.raises(
        ecorl_ma.PluginError, match="terminated, though the task is declared endless"
    ):
        env.step(1)


class NotesItsSeed(Corridor):
    def reset(self, *, seed=None, options=None):
        self.seeded = seed
        return super().reset(seed=seed, options=options)


def test_an_envs_seeds_fit_in_32_bits_and_probes_never_meet_validation():
    def seeds(given):
        return [world._env.seeded for world in corridor(NotesItsSeed).trials(given, {}, 1).worlds]

    validation = seeds(validation_task_seeds(0, 100))
    probes = seeds(probe_task_seeds(np.random.default_rng(0), 100))
    assert len({*validation, *probes}) == 200
    assert max(validation) < min(probes) <= max(probes) < 2**32


@pytest.mark.parametrize(("horizon", "steps"), [(None, 5), (3, 3), (9, 9)])
def test_the_horizon_replaces_the_envs_time_limit(horizon, steps):
    def limited():
        env = Corridor()
        env.spec = gymnasium.envs.registration.EnvSpec("Corridor-v0")
        return gymnasium.wrappers.TimeLimit(env, 5)

    task = corridor(limited, horizon=horizon, validation=None)
    for env in (ecorl_ma.student_env(task, episodic=True), ecorl_ma.validation_env(task)):
        env.reset(seed=0)
        assert [any(env.step(0)[2:4]) for _ in range(steps)] == [False] * (steps - 1) + [True]


def test_an_ezpickle_anywhere_in_the_env_is_never_checkpointed_as_if_whole():
    class Engine(gymnasium.utils.EzPickle):
        pass

    class Holder(Corridor):
        def __init__(self):
            self.parts = {"engine": [Engine()]}

    (caution,) = ecorl_ma.check_task(corridor(Holder))
    assert "cannot be pickled (Engine is an EzPickle" in caution
