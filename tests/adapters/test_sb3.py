"""SB3 and Gymnasium used directly, with none of the study runner."""

import functools

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_masked
from sb3_helpers import untrained
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import ConvertCallback, EvalCallback
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import ecorl_ma
from ecorl_ma.adapters.registration import TASKS
from ecorl_ma.adapters.sb3.policy import PolicyMaker
from ecorl_ma.training.evaluation import validate

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*Monitor")

SMALL = {"policy_kwargs": {"net_arch": [8]}, "seed": 0, "device": "cpu"}
# Forked workers need not import torch again.
FORKED_SB3 = functools.partial(SubprocVecEnv, start_method="fork")
FORKED_GYMNASIUM = functools.partial(AsyncVectorEnv, context="fork")


@pytest.fixture(autouse=True)
def logs_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))


def prefer(model, bias):
    with torch.no_grad():
        model.policy.action_net.bias[:] = torch.tensor(bias)


def shaped_hunting():
    return ecorl_ma.student_env("hunting", "linear:every=10", lesson_steps=5)


def probing_robot():
    """Its teacher shows each probe's score as the knob `alpha`."""

    def teacher(report):
        return {"alpha": report.probe({}, 1).score} if report.step else {}

    return ecorl_ma.student_env("robot", teacher, lesson_steps=2)


@pytest.mark.filterwarnings("ignore:.*unconventional shape")
@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_sb3s_own_check_passes(task, flat):
    check_env(ecorl_ma.student_env(task, "uniform", flat=flat, episodic=task == "maze"))


@pytest.mark.parametrize("vector", [None, DummyVecEnv, FORKED_SB3], ids=["one", "dummy", "subproc"])
def test_each_env_follows_its_own_clock_with_no_callback_for_the_teacher(vector):
    env, count = (vector([shaped_hunting] * 2), 2) if vector else (shaped_hunting(), 1)
    model, distances = PPO("MultiInputPolicy", env, n_steps=10, batch_size=10, **SMALL), []

    def note(variables, _):
        distances.append([info["shaping"]["spawn_distance"] for info in variables["infos"]])
        return True

    model.learn(30 * count, ConvertCallback(note))
    env.close()
    assert distances == [[2 + step // 10] * count for step in range(30)]


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_gymnasiums_vector_envs_keep_the_clock_through_episodes(mode):
    envs = gymnasium.make_vec(
        "ecorl_ma/Hunting-v0",
        2,
        mode,
        {"autoreset_mode": "SameStep"} | ({"context": "fork"} if mode == "async" else {}),
        teacher="linear:every=10",
        lesson_steps=5,
        episodic=True,
        horizon=7,
    )
    envs.reset(seed=0)
    steps = [envs.step(np.zeros(2, int)) for _ in range(25)]
    envs.close()
    assert [number for number, step in enumerate(steps, 1) if step[3].all()] == [7, 14, 21]
    assert steps[-1][4]["shaping"]["spawn_distance"].tolist() == [4, 4]


def test_make_vec_env_takes_the_registered_id():
    envs = make_vec_env("ecorl_ma:ecorl_ma/ToolMaking-v0", 2, env_kwargs={"flat": True})
    assert DQN("MlpPolicy", envs, n_steps=3, buffer_size=50, **SMALL).learn(8).num_timesteps == 8


def test_a_probing_teacher_without_a_policy_says_what_to_call():
    with pytest.raises(ecorl_ma.EcorlError, match=r"ecorl_ma.attach_policy\(env, model\)"):
        A2C("MlpPolicy", probing_robot(), **SMALL).learn(5)


@pytest.mark.parametrize(
    "vector",
    [DummyVecEnv, FORKED_SB3, SyncVectorEnv, FORKED_GYMNASIUM],
    ids=["dummy", "subproc", "sync", "async"],
)
def test_probes_play_the_model_as_it_is_now(vector):
    envs = vector([probing_robot] * 2)
    model = MaskablePPO("MlpPolicy", probing_robot(), **SMALL)
    ecorl_ma.attach_policy(envs, model)
    envs.reset()

    def probed_scores():
        for _ in range(4):
            infos = envs.step(np.ones(2, int))[-1]
        if isinstance(infos, dict):
            return infos["shaping"]["alpha"].tolist()
        return [info["shaping"]["alpha"] for info in infos]

    prefer(model, [3, 0, 6])  # search, then recharge: the optimum
    best = probed_scores()
    prefer(model, [0, 6, 0])
    waiting = probed_scores()
    envs.close()
    assert best == [1, 1]
    assert waiting[0] == waiting[1] < 1


@pytest.mark.parametrize("flat", [False, True])
def test_a_wrapped_env_can_be_attached_and_probed_in_training(flat):
    def teacher(report):
        if report.step:
            report.probe({}, 1)
        return {}

    view = ecorl_ma.student_env("hunting", teacher, lesson_steps=5)
    env = gymnasium.wrappers.FlattenObservation(view) if flat else view
    env = VecNormalize(DummyVecEnv([lambda: env]), norm_obs=flat)
    model = A2C("MlpPolicy" if flat else "MultiInputPolicy", env, **SMALL)
    ecorl_ma.attach_policy(env, model)
    model.learn(10)
    assert view.curriculum.probes.spent == 100


def test_any_student_can_be_attached():
    student, _ = untrained("planner", "robot")
    env = probing_robot()
    ecorl_ma.attach_policy(env, student)
    env.reset(seed=0)
    assert [env.step(1)[4]["shaping"]["alpha"] for _ in range(3)] == [0.3, 0.3, 1]


def test_attach_policy_refuses_what_cannot_be_probed():
    env = probing_robot()
    model = A2C("MlpPolicy", env, **SMALL)
    with pytest.raises(ecorl_ma.InputError, match="needs a student_env"):
        ecorl_ma.attach_policy(model, env)
    with pytest.raises(ecorl_ma.InputError, match=r"no method policy\(\)"):
        ecorl_ma.attach_policy(env, model.policy)
    with pytest.raises(ecorl_ma.InputError, match="the model observes"):
        ecorl_ma.attach_policy(shaped_hunting(), model)


@pytest.mark.parametrize("task", TASKS)
def test_evaluate_policy_ends_on_every_task_and_gives_a_studys_greedy_score(task):
    protocol = {"tasks": 3, "steps": 30}
    env = ecorl_ma.validation_env(task, validation=protocol)
    policy = "MlpPolicy" if task in ("maze", "robot") else "MultiInputPolicy"
    model = A2C(policy, env, **SMALL)
    returns, lengths = evaluate_policy(model, env, 3, return_episode_rewards=True)
    greedy = PolicyMaker(model, env.observation_space)()
    assert max(lengths) <= 60
    assert np.mean(returns) == pytest.approx(validate(env.task, greedy, env.validation, 0)[1])


@pytest.mark.parametrize("task", ["hunting", "food-collector"])
def test_the_validation_env_pays_the_planner_its_score(task):
    env = ecorl_ma.validation_env(task, validation={"tasks": 4})
    planner, _ = untrained("planner", task)
    returns = []
    for _ in range(4):
        env.reset()
        steps = [env.step(env._trials.planned_actions()[0])]
        while not any(steps[-1][2:4]):
            steps.append(env.step(env._trials.planned_actions()[0]))
        returns.append(sum(step[1] for step in steps))
    expected = validate(env.task, planner.policy(), env.validation, 0).greedy_score
    assert np.mean(returns) == expected > 0


def test_masks_reach_sb3_contribs_evaluation():
    env = ecorl_ma.validation_env("robot")
    model = MaskablePPO("MlpPolicy", ecorl_ma.student_env("robot"), n_steps=64, **SMALL)
    prefer(model, [3, 0, 6])
    assert evaluate_masked(model, env, 2)[0] == 1
    assert evaluate_masked(model, env, 2, use_masking=False)[0] < 1


def test_sb3s_eval_callback_returns_beside_an_endless_life():
    callback = EvalCallback(ecorl_ma.validation_env("robot"), eval_freq=5, verbose=0)
    A2C("MlpPolicy", ecorl_ma.student_env("robot"), **SMALL).learn(5, callback)
    assert 0 <= callback.last_mean_reward <= 1


@pytest.mark.parametrize("vector", [DummyVecEnv, FORKED_SB3], ids=["dummy", "subproc"])
def test_the_callback_scores_between_rollouts_and_changes_no_weight(vector):
    def trained(callback):
        envs = vector([functools.partial(ecorl_ma.student_env, "robot")] * 2)
        model = MaskablePPO("MlpPolicy", envs, n_steps=5, batch_size=10, n_epochs=1, **SMALL)
        prefer(model, [3, 0, 6])
        model.learn(50, callback)
        envs.close()
        return model.policy.parameters_to_vector()

    callback = ecorl_ma.ValidationCallback(every=20)
    assert np.array_equal(trained(callback), trained(None))
    assert callback.curve == [{"step": s, "score": 1, "greedy_score": 1} for s in (0, 20, 40, 50)]


def test_the_callback_refuses_another_env():
    with pytest.raises(ecorl_ma.InputError, match="trains in a student_env"):
        A2C("MlpPolicy", "CartPole-v1", **SMALL).learn(5, ecorl_ma.ValidationCallback())


def test_the_callback_scores_with_the_statistics_that_a_subprocess_has_now(monkeypatch):
    def counting(task, *arguments, **keywords):
        counts.append(round(float(task.statistics()["normalize_observation.0.count"])))
        return validate(task, *arguments, **keywords)

    counts = []
    monkeypatch.setattr("ecorl_ma.adapters.sb3.callback.validate", counting)
    task = ecorl_ma.GymTask(normalised_car, knobs=[ecorl_ma.Knob("force", 0.001, 0.004, 0.001)])
    envs = FORKED_SB3([functools.partial(ecorl_ma.student_env, task, episodic=True)])
    callback = ecorl_ma.ValidationCallback(validation={"tasks": 1, "steps": 1})
    A2C("MlpPolicy", envs, **SMALL).learn(10, callback)
    envs.close()
    assert counts == [1, 11]


def normalised_car():
    return gymnasium.wrappers.NormalizeObservation(gymnasium.make("MountainCar-v0"))
