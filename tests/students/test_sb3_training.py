"""An SB3 student trains as SB3 itself would, however its life is cut up."""

import pickle
import subprocess
import sys
import tempfile

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from sb3_helpers import LESSON, TINY, finished_run, run_spec, same, untrained
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule
from threadpoolctl import threadpool_info

import ecorl_ma
from ecorl_ma.plugins import resolve
from ecorl_ma.study.job import Checkpoint, Job, work
from ecorl_ma.training.classroom import Classroom
from students.sb3.double import DoubleDQN


# Hunting and crafting have the same kinds of space as tool-making, and the maze needs episodes.
@pytest.mark.parametrize("task", ["tool-making", "food-collector", "robot"])
@pytest.mark.parametrize("name", TINY)
def test_it_trains_within_its_budget_in_a_life_with_one_reset(name, task, monkeypatch):
    resets, reset = [], Classroom.reset
    monkeypatch.setattr(Classroom, "reset", lambda *a, **k: resets.append(1) or reset(*a, **k))
    run = run_spec(TINY[name], task, "uniform", steps=47).start()  # no whole number of rollouts
    before = run.student.weights()
    run.train()
    assert run.step == run.student.model.num_timesteps == 47
    assert len(resets) == 1
    assert not same(before, run.student.weights())


REPLAY = {
    "train_freq": 10,
    "gradient_steps": -1,
    "batch_size": 8,
    "buffer_size": 45,
    "learning_starts": 5,
    "target_update_interval": 15,
    "exploration_fraction": 0.5,
    "exploration_final_eps": 0.1,
}
ROLLOUT = {"n_steps": 20, "gae_lambda": 0.9, "ent_coef": 0.01, "normalize_advantage": True}
CLIPPED = ROLLOUT | {"batch_size": 10, "n_epochs": 2, "clip_range": LinearSchedule(0.3, 0.1, 1)}


@pytest.mark.parametrize(
    ("name", "algorithm", "settings", "network"),
    [
        ("sb3-dqn", DQN, REPLAY, {}),
        ("sb3-dqn", DQN, REPLAY | {"n_steps": 3}, {}),
        ("sb3-double-dqn", DoubleDQN, REPLAY, {}),
        ("sb3-qrdqn", QRDQN, REPLAY, {"n_quantiles": 3}),
        ("sb3-a2c", A2C, ROLLOUT, {}),
        ("sb3-ppo", PPO, CLIPPED, {}),
        ("sb3-maskable-ppo", MaskablePPO, CLIPPED, {}),
        ("sb3-recurrent-ppo", RecurrentPPO, CLIPPED, {"lstm_hidden_size": 4}),
    ],
)
def test_chunks_give_the_weights_of_one_plain_learn(name, algorithm, settings, network):
    world = {"episodic": True, "horizon": 13, "reward": "distance", "lesson_steps": LESSON}
    settings = settings | {
        "policy": "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy",
        "gamma": 0.9,
        "learning_rate": LinearSchedule(0.01, 0.001, 1),
        "policy_kwargs": network | {"net_arch": [8], "activation_fn": torch.nn.Tanh},
    }
    env = ecorl_ma.student_env("hunting", "linear", 60, flat=True, **world)
    halved = gymnasium.wrappers.TransformReward(env, lambda reward: reward / 2)
    plain = algorithm(env=halved, seed=7, device="cpu", **settings)
    plain.set_logger(Logger(None, []))
    expected = {k: v.numpy() for k, v in plain.learn(60).policy.state_dict().items()}

    for chunks in ([60], [1, 6, 13, 27, 13]):
        plugin = resolve("student", name, settings | {"reward_scale": 0.5})
        student, env = untrained(plugin, "hunting", 60, seed=7, teacher="linear", **world)
        for steps in chunks:
            student.learn(env, steps)
            student, env = pickle.loads(cloudpickle.dumps((student, env)))
        assert same(student.weights(), expected)


@pytest.mark.parametrize("name", ["sb3-dqn", "sb3-qrdqn"])
def test_exploration_follows_the_budget_through_chunks_and_reloads(name):
    options = ",exploration_fraction=0.5,exploration_final_eps=0.2"
    student, env = untrained(TINY[name] + options, "robot", budget=80)
    trace = []
    for _ in range(5):
        student.learn(env, 10)
        student, env = pickle.loads(cloudpickle.dumps((student, env)))
        trace.append(student.model.exploration_rate)
    assert trace == pytest.approx([0.8, 0.6, 0.4, 0.2, 0.2])


RESUME = """
import pickle, sys
from ecorl_ma.study.job import work

outcomes = []
for job in pickle.load(sys.stdin.buffer):
    events = []
    work(job, events.append)
    outcomes.append((events[0].step, events[-1].files))
pickle.dump(outcomes, sys.stdout.buffer)
"""


def test_a_resume_in_a_new_process_gives_the_same_files():
    jobs, expected = [], []
    for student in TINY.values():
        world = {"episodic": True, "horizon": 13, "reward": "distance", "dynamics": 0.1}
        spec, events = run_spec(student, "hunting", "mastery:tasks=2", 100, **world), []
        work(Job(spec, None, checkpoint_seconds=0), events.append)
        # By step 60 the replay has wrapped round.
        (state,) = [e.state for e in events if isinstance(e, Checkpoint) and e.step == 60]
        jobs.append(Job(spec, state, checkpoint_seconds=1000))
        expected.append((60, events[-1].files))
        assert events[-1].record.probe_steps and "weights.safetensors" in events[-1].files
    command = [sys.executable, "-c", RESUME]
    done = subprocess.run(command, input=cloudpickle.dumps(jobs), capture_output=True, check=True)
    assert pickle.loads(done.stdout) == expected


def test_a_checkpoint_holds_only_the_used_part_of_the_replay():
    student, env = untrained("sb3-dqn")
    student.learn(env, LESSON)
    assert len(cloudpickle.dumps(student)) < student.model.replay_buffer.observations.nbytes / 100


def test_the_seed_decides_the_weights():
    first, again, other = (finished_run(TINY["sb3-ppo"], seed=s).student for s in (0, 0, 1))
    assert same(first.weights(), again.weights())
    assert not same(first.weights(), other.weights())


class BusySB3Teacher:
    """Builds and trains a model at every decision, which reseeds and uses the global generators."""

    def decide(self, report):
        model = PPO("MlpPolicy", "CartPole-v1", n_steps=2, batch_size=2, n_epochs=1, seed=1)
        model.set_logger(Logger(None, []))
        model.learn(2)
        if report.step:
            report.probe({}, 2)
        return {}


@pytest.mark.parametrize("name", ["sb3-dqn", "sb3-ppo"])
def test_an_sb3_teacher_in_a_study_leaves_the_students_stream_alone(name):
    alone, taught = (finished_run(TINY[name], teacher=each) for each in ("none", BusySB3Teacher))
    assert same(alone.student.weights(), taught.student.weights())


@pytest.mark.parametrize("name", ["sb3-dqn", "sb3-ppo"])
def test_an_sb3_learner_in_the_teacher_view_leaves_the_students_stream_alone(name):
    def view():
        return ecorl_ma.teacher_env("robot", TINY[name], 4 * LESSON, lesson_steps=LESSON)

    taught = view()
    teacher = DQN("MlpPolicy", taught, buffer_size=9, learning_starts=0, train_freq=1, seed=3)
    teacher.set_logger(Logger(None, []))
    teacher.learn(3)
    replayed = view()
    replayed.reset(seed=3)
    for action in teacher.replay_buffer.actions[:3].ravel():
        replayed.step(action)
    assert replayed.student.model.num_timesteps == 3 * LESSON
    assert same(taught.student.weights(), replayed.student.weights())


def test_training_leaves_the_callers_generators_and_no_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = np.random.get_state()[1].copy(), torch.get_rng_state()
    student, env = untrained(TINY["sb3-ppo"])
    student.learn(env, LESSON)
    assert np.array_equal(np.random.get_state()[1], before[0])
    assert torch.equal(torch.get_rng_state(), before[1])
    assert not list(tmp_path.glob("SB3*"))


def test_a_run_uses_one_thread_and_gives_the_others_back():
    def one_thread(report):
        assert {torch.get_num_threads(), *(p["num_threads"] for p in threadpool_info())} == {1}
        return {}

    threads, events = torch.get_num_threads(), []
    torch.set_num_threads(2)
    try:
        work(Job(run_spec(TINY["sb3-a2c"], "robot", one_thread), None, 1000), events.append)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert events[-1].record.status == "finished"


@pytest.mark.parametrize("name", ["sb3-dqn", "sb3-ppo"])
def test_a_diverging_student_fails_with_the_cause(name):
    with pytest.raises(ecorl_ma.PluginError, match="have diverged: lower learning_rate"):
        finished_run(TINY[name] + ",learning_rate=1e30", "robot", steps=200)
