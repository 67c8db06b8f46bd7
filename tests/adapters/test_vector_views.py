"""Many worlds under one teacher and one clock, in Gymnasium's shape and in SB3's."""

import os
import re
import shutil
import signal
import time
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import vector as wrappers
from plugin_helpers import Corridor, Walker, corridor
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecMonitor, VecNormalize

import ecorl_ma
from ecorl_ma import EcorlError, InputError, Level, PluginError
from ecorl_ma.registry.loading import registered


class Notes:
    """Lengthens the corridor at each lesson, and keeps its reports."""

    def __init__(self):
        self.reports = []

    def decide(self, report):
        self.reports.append(report)
        return {"length": min(1 + len(self.reports), 6)}


def walk(env, steps, seed=0):
    """World 0 walks at every step, and the others at random."""
    rng, seen = np.random.default_rng(0), [env.reset(seed=seed)]
    for _ in range(steps):
        actions = rng.integers(env.single_action_space.n, size=env.num_envs)
        actions[0] = 1
        seen.append(env.step(actions))
    return seen


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_one_teacher_hears_of_all_the_worlds_on_one_clock(mode):
    options = {"episodic": True, "lesson_steps": 10, "autoreset_mode": mode}
    env = ecorl_ma.vector_env(corridor(), Notes, worlds=3, **options)
    steps = walk(env, 30)[1:]
    rewards = np.cumsum([-step[1].sum() for step in steps])  # a real step pays -1, a reset 0
    ends = np.cumsum([(step[2] | step[3]).sum() for step in steps])
    assert env.curriculum.clock == rewards[-1]
    assert (rewards[-1] == 90) == (mode == "SameStep")
    _, *later = env.curriculum.teacher.reports
    assert [report.step // 10 for report in later] == list(range(1, len(later) + 1))
    assert len(later) >= rewards[-1] // 10 - 1
    assert sum(r.last.steps for r in later) == -sum(r.last.reward for r in later) == later[-1].step
    told = sum(len(report.episodes) for report in later)
    assert told == sum(r.last.episodes for r in later) == ends[list(rewards).index(later[-1].step)]
    assert {"solved", "shaping"} <= steps[-1][4].keys()


def test_the_first_world_is_the_one_of_student_env_and_the_others_differ():
    single = ecorl_ma.student_env("hunting", flat=True, dynamics=0.5)
    many = ecorl_ma.vector_env("hunting", worlds=3, flat=True, dynamics=0.5)
    single.reset(seed=7)
    batches = [step[0] for step in walk(many, 20, seed=7)[1:]]
    assert all(batch in many.observation_space for batch in batches)
    assert np.array_equal([batch[0] for batch in batches], [single.step(1)[0] for _ in batches])
    neighbour = ecorl_ma.vector_env("hunting", worlds=3)
    neighbour.reset(seed=8)
    pools = [env.curriculum.classroom.pool for env in (many, neighbour)]
    assert len({pool.world(row).state().tobytes() for pool in pools for row in range(3)}) == 6


def test_gymnasiums_wrappers_see_the_last_observation_of_each_episode():
    options = {"worlds": 2, "episodic": True, "flat": True}
    env = ecorl_ma.vector_env(corridor(), "fixed:length=2", **options)
    env = wrappers.DictInfoToList(wrappers.RecordEpisodeStatistics(wrappers.ClipReward(env, -1, 0)))
    _, _, ended, after = walk(env, 3)
    assert (ended[0][0].argmax(), ended[2][0], ended[4][0]["episode"]["r"]) == (0, True, -2)
    assert (after[0][0].argmax(), after[1][0], after[2][0]) == (2, 0, False)

    env = ecorl_ma.vector_env(corridor(), "fixed:length=2", autoreset_mode="SameStep", **options)
    observations, *_, info = walk(env, 2)[-1]
    assert (observations[0].argmax(), info["final_obs"][0].argmax()) == (2, 0)
    assert info["final_info"]["solved"][0]
    normalised = wrappers.NormalizeObservation(ecorl_ma.vector_env(corridor(), **options))
    assert np.isfinite(walk(wrappers.NormalizeReward(normalised), 20)[-1][0]).all()


class Position(Corridor):
    observation_space = gymnasium.spaces.Box(0, 6, (1,))

    def reset(self, **options):
        return np.float32([super().reset(**options)[0]]), {}

    def step(self, action):
        distance, *rest = super().step(action)
        return np.float32([distance]), *rest


def test_sb3s_wrappers_see_the_last_observation_and_tell_a_time_limit_from_an_end():
    env = ecorl_ma.sb3_vec_env(corridor(Position, horizon=2), "fixed:length=2", 2, episodic=True)
    env = VecFrameStack(VecMonitor(env), 2)
    env.reset()
    env.step(np.array([1, 0]))
    observations, rewards, dones, (walker, waiter) = env.step(np.array([1, 0]))
    assert (observations.tolist(), list(dones), list(rewards)) == ([[0, 2]] * 2, [1, 1], [-1, -1])
    assert [info["terminal_observation"].tolist() for info in (walker, waiter)] == [[1, 0], [2, 2]]
    assert [info["TimeLimit.truncated"] for info in (walker, waiter)] == [False, True]
    assert (walker["solved"], walker["shaping"], walker["episode"]["l"]) == (True, {"length": 2}, 2)


def ppo_on(env):
    return PPO("MlpPolicy", env, n_steps=8, batch_size=16, n_epochs=1, seed=0)


def test_a_normalised_model_is_probed_and_evaluated_while_it_trains():
    task = corridor(Position)
    env = VecNormalize(ecorl_ma.sb3_vec_env(task, "plr", 4, episodic=True, lesson_steps=32))
    model = ppo_on(env)
    ecorl_ma.attach_policy(env, model)
    levels = VecNormalize(DummyVecEnv([lambda: Monitor(ecorl_ma.validation_env(task))]))
    theirs = EvalCallback(levels, n_eval_episodes=2, eval_freq=16, verbose=0)
    ours = ecorl_ma.ValidationCallback(every=64)
    model.learn(128, callback=[theirs, ours])
    assert env.curriculum.clock == model.num_timesteps == 128
    assert [row["step"] for row in ours.curve] == [0, 64, 128]
    assert theirs.last_mean_reward in (0, 1)
    assert len(model.ep_info_buffer) > 0


class Restless:
    def decide(self, report):
        return {"dynamics": report.rng.random()}

    def next_level(self, report):
        again = report.episodes and report.rng.random() < 0.5
        return report.episodes[0].level if again else None


def test_processes_give_the_same_numbers_and_leave_nothing_behind():
    options = {"worlds": 5, "episodic": True, "horizon": 7, "lesson_steps": 12}
    here = ecorl_ma.vector_env("hunting", Restless, **options)
    apart = ecorl_ma.vector_env("hunting", Restless, processes=2, **options)
    workers = [process.pid for process, _ in apart._workers._workers]
    assert data_equivalence(walk(here, 40), walk(apart, 40), exact=True)
    assert here.curriculum.last_lesson == apart.curriculum.last_lesson
    apart.close()
    assert len(workers) == 2 and not any(map(psutil.pid_exists, workers))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "task", ["crafting:depth=1,size=5", "hunting:size=5,recall=true", "maze", "food-collector"]
)
def test_the_compiled_batch_equals_the_worlds_one_by_one(task, mode, monkeypatch):
    class Wild(Notes):
        def decide(self, report):
            self.reports.append([(e.level, e.rewards.tolist(), e.solved) for e in report.episodes])
            return {k.name: report.rng.uniform(k.low, k.high) for k in report.knobs.values()}

    def played():
        options = {"episodic": True, "horizon": 19, "lesson_steps": 32, "autoreset_mode": mode}
        env = ecorl_ma.vector_env(task, Wild, 6, **options)
        steps, curriculum = walk(env, 150), env.curriculum
        return type(curriculum.classroom.pool), steps, curriculum.teacher.reports

    kind, steps, told = played()
    monkeypatch.setattr("ecorl_ma.training.pool._batch_kind", lambda world: None)
    other_kind, other_steps, other_told = played()
    assert kind is not other_kind and told == other_told
    assert data_equivalence(steps, other_steps, exact=True)


def test_a_worker_that_does_not_leave_is_ended_without_posix_signals(monkeypatch):
    def make(parent=os.getpid()):  # noqa: B008
        env = gymnasium.Wrapper(gymnasium.make("CartPole-v1"))
        env.close = lambda: os.getpid() == parent or time.sleep(60)
        return env

    env = ecorl_ma.vector_env(corridor(make), worlds=1, processes=1, episodic=True)
    env.reset(seed=0)
    ((worker, _),) = env._workers._workers
    monkeypatch.delattr(signal, "SIGKILL")
    env.close()
    assert worker.exitcode == -signal.SIGTERM


def test_gymnasiums_make_vec_has_one_teacher_whose_ramp_ends_within_the_budget():
    envs = gymnasium.make_vec("ecorl_ma/Hunting-v0", 4, teacher="linear", steps=400, lesson_steps=8)
    assert walk(envs, 100)[-1][4]["shaping"]["spawn_distance"].tolist() == [10] * 4


def test_too_many_worlds_are_refused():
    with pytest.raises(InputError, match=r"nearest valid value is 4,?096"):
        ecorl_ma.vector_env("robot", worlds=10**8)


class Offset(Position):
    action_space = gymnasium.spaces.MultiDiscrete([2], start=[5])

    def step(self, action):
        distance, *rest = super().step(action[0] - 5)
        return distance.astype(float), *rest


def test_actions_and_observations_keep_to_their_spaces():
    env = ecorl_ma.vector_env(corridor(Offset), worlds=2, episodic=True)
    env.reset(seed=0)
    with pytest.raises(InputError, match=r"action \[1\] is not in MultiDiscrete"):
        env.step([[6], [1]])
    observations = env.step([[6], [5]])[0]
    assert observations.tolist() == [[4], [5]] and observations.dtype == np.float32
    with pytest.raises(InputError, match="SB3 needs actions that count from 0"):
        ecorl_ma.sb3_vec_env(corridor(Offset), episodic=True)


@pytest.mark.parametrize("processes", [False, 1])
def test_an_env_that_raises_or_a_dead_process_is_named(processes):
    def make():
        class Fragile(gymnasium.Env):
            observation_space = action_space = gymnasium.spaces.Discrete(3)

            def reset(self, *, seed=None, options=None):
                return 0, {}

            def step(self, action):
                if action == 2:
                    os._exit(7)
                return 0, 1 / int(1 - action), False, False, {}

        return Fragile()

    env = ecorl_ma.vector_env(corridor(make), worlds=3, processes=processes, episodic=True)
    env.reset(seed=0)
    with pytest.raises(PluginError, match=r"world 2 failed in \w+'s step\(\): ZeroDivision"):
        env.step([0, 0, 1])
    if processes:
        with pytest.raises(PluginError, match=r"worlds \[0, 1, 2\] died with exit code 7"):
            env.step([0, 2, 0])
        with pytest.raises(EcorlError, match="closed"):
            env.step([0, 0, 0])
    env.close()


def lengths(env, steps):
    return [int(env.step(np.ones(2, int))[3][0]["shaping"]["spawn_distance"]) for _ in range(steps)]


def test_the_user_can_hold_a_knob_and_give_it_back():
    env = ecorl_ma.sb3_vec_env("hunting", "linear:every=4", worlds=2, lesson_steps=4)
    env.reset()
    assert lengths(env, 3) == [2, 2, 3]
    env.curriculum.set_shaping({"spawn_distance": 9})
    assert lengths(env, 4) == [9] * 4
    env.curriculum.set_shaping({})
    assert lengths(env, 2) == [5, 6]
    with pytest.raises(InputError, match="nearest valid value is 10"):
        env.curriculum.set_shaping({"spawn_distance": 11})


def test_a_shaping_given_to_reset_lasts_for_the_lesson():
    env = ecorl_ma.student_env("hunting", "fixed:spawn_distance=5", lesson_steps=2)
    _, info = env.reset(seed=0, options={"shaping": {"spawn_distance": 3}})
    infos = [info, *(env.step(0)[4] for _ in range(3))]
    assert [info["shaping"]["spawn_distance"] for info in infos] == [3, 3, 3, 5]


class Counts:
    """Has a memory of its own, and keeps an episode, which refers to the curriculum."""

    def __init__(self):
        self.draws, self.kept = [], None

    def decide(self, report):
        self.draws.append((report.step, report.rng.random()))
        return {}

    def next_level(self, report):
        self.kept = report.episodes[-1] if report.episodes else self.kept
        return Level(0)


def test_a_saved_model_goes_on_with_its_teacher(tmp_path):
    def new_env(teacher=Counts):
        return ecorl_ma.sb3_vec_env(corridor(), teacher, 4, episodic=True, lesson_steps=20)

    def attached(model, env, **options):
        ecorl_ma.attach_policy(env, model, **options)
        return model

    model = attached(ppo_on(unbroken := new_env()), unbroken)
    model.learn(64).save(tmp_path / "model")
    model.learn(64, reset_num_timesteps=False)

    resumed = new_env()
    loaded = attached(PPO.load(tmp_path / "model", env=resumed), resumed)
    loaded.learn(64, reset_num_timesteps=False)
    assert resumed.curriculum.teacher.draws == unbroken.curriculum.teacher.draws
    assert [step for step, _ in resumed.curriculum.teacher.draws] == list(range(0, 128, 20))

    anew = new_env()
    attached(PPO.load(tmp_path / "model", env=anew), anew, resume=False).learn(32)
    assert anew.curriculum.clock == 32
    other = new_env("uniform")
    with pytest.raises(InputError, match=r"start at step 0: .* is of teacher Counts"):
        attached(PPO.load(tmp_path / "model", env=other), other)
    with pytest.raises(InputError, match="cannot be loaded"):
        anew.curriculum.resume(unbroken.curriculum.snapshot()[:-9])


def test_a_model_saved_without_its_curriculum_is_refused(tmp_path):
    ppo_on(ecorl_ma.student_env("robot")).learn(8).save(tmp_path / "model")
    env = ecorl_ma.student_env("robot", "uniform")
    with pytest.raises(InputError, match=r"trained for 8 steps, .* at step 0.* resume=False"):
        ecorl_ma.attach_policy(env, PPO.load(tmp_path / "model", env=env))


def test_the_manuals_three_lines_give_a_script_a_curriculum_that_it_can_resume(
    tmp_path, monkeypatch
):
    root = Path(__file__).parents[2]
    page = (root / "docs" / "own-loop.md").read_text(encoding="utf-8")
    lines = (
        re.search(r"```diff\n(.*?)```", page, re.DOTALL)[1].replace("100_000", "512").splitlines()
    )
    before, after = ("\n".join(x[1:] for x in lines if x[:1] != gone) for gone in "+-")
    resuming = re.search(r"<!-- not run.*?```python\n(.*?)```", page, re.DOTALL)[1]
    assert sum(line.startswith("+") for line in lines) == 3
    shutil.copytree(root / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec(before, {})
    exec(after, script := {})
    assert (script["env"].num_envs, script["env"].curriculum.clock) == (16, 512)
    exec(resuming, script)
    assert script["env"].curriculum.clock == script["model"].num_timesteps == 1024


def test_a_knob_that_is_held_after_resuming_stays_held():
    first, second = (ecorl_ma.sb3_vec_env("hunting", worlds=2) for _ in range(2))
    first.reset()
    first.curriculum.set_shaping({"spawn_distance": 4})
    second.curriculum.resume(first.curriculum.snapshot())
    second.curriculum.set_shaping({"spawn_distance": 7})
    second.reset()
    assert lengths(second, 1) == [7]


def test_a_world_that_waited_for_its_turn_starts_under_the_shaping_in_force():
    def longer_after_the_first_lesson(report):
        return {"length": 2 if report.step else 1}

    options = {"episodic": True, "lesson_steps": 4, "eval_every": 0}
    run = ecorl_ma.Run(corridor(), longer_after_the_first_lesson, Walker, 0, 12, 4, **options)
    run.train()
    assert run.curriculum.last_lesson.played == [({"length": 2}, 4)]


SMALL_OPTIONS = {
    **dict.fromkeys(["accel", "robust-plr"], ":size=4,batch=4"),
    "sfl": ":candidates=4,size=2",
    "alp-gmm": ":refit_every=100",
}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("name", sorted(registered("teacher").keys() - {"schedule", "saved"}))
def test_every_teacher_teaches_many_worlds_and_is_saved(name, mode):
    class Valuing(Walker):
        def values(self, observations, *, masks, starts):
            return np.zeros(len(starts))

    def new_env():
        teacher = name + SMALL_OPTIONS.get(name, "")
        options = {"episodic": True, "lesson_steps": 10, "autoreset_mode": mode}
        env = ecorl_ma.vector_env(corridor(), teacher, 3, 200, **options)
        ecorl_ma.attach_policy(env, Valuing())
        return env

    first, second = new_env(), new_env()
    steps = walk(first, 30)[1:]
    second.curriculum.resume(first.curriculum.snapshot())
    steps += walk(second, 30)[1:]
    assert second.curriculum.clock == -sum(step[1].sum() for step in steps)


def test_maskable_ppo_takes_no_masked_action():
    masked, all_allowed = [], []
    env = ecorl_ma.sb3_vec_env("robot", "uniform", 4, 64, flat=True, episodic=True, horizon=5)
    model = MaskablePPO("MlpPolicy", VecNormalize(env), n_steps=16, batch_size=64, n_epochs=1)

    def note(seen, _):
        all_allowed.append(seen["action_masks"].all())
        masked.extend(info["masked_action"] for info in seen["infos"])
        return True

    model.learn(64, callback=note)
    assert masked == [False] * 64 and not all(all_allowed)
