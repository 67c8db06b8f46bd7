"""Naming an SB3 student, giving it options, or bringing a class or factory of one's own."""

import functools
import sys

import gymnasium
import pytest
import safetensors.numpy
import torch
from sb3_contrib import TRPO
from sb3_helpers import LESSON, TINY, finished_run, same, untrained
from stable_baselines3 import A2C, DQN, PPO, SAC

import ecorl_ma
from ecorl_ma.plugins import resolve

FLAGS = ["--steps=40", f"--lesson-steps={LESSON}", "--validation=tasks=2,steps=4"]
FLAGS += ["--teacher=none", "--seeds=1", "--workers=1", "--out=study"]


def test_options_reach_the_model():
    student, _ = untrained("sb3-ppo:clip_range=0.1,net_arch=5,6,activation=tanh,gamma=0.5")
    model = student.model
    assert (model.clip_range(1), model.gamma, model.n_steps) == (0.1, 0.5, 500)
    assert (model.policy.net_arch, model.policy.activation_fn) == ([5, 6], torch.nn.Tanh)
    student, _ = untrained('sb3-qrdqn:policy_kwargs={"n_quantiles": 7},policy=MultiInputPolicy')
    assert student.model.n_quantiles == 7


def test_the_task_sets_the_discount_and_the_reward_scale():
    assert untrained("sb3-dqn", "robot", gamma=0.7)[0].model.gamma == 0.7
    scales = [untrained("sb3-dqn", t)[0].settings["reward_scale"] for t in ("hunting", "robot")]
    assert scales == [0.01, 1]


@pytest.mark.filterwarnings("error")
def test_defaults_follow_a_rollout_that_the_user_sets():
    assert untrained("sb3-dqn", lesson_steps=500)[0].model.gradient_steps == 25
    assert untrained("sb3-dqn:train_freq=100", lesson_steps=500)[0].model.gradient_steps == 5
    assert untrained("sb3-ppo:n_steps=100", lesson_steps=500)[0].model.batch_size == 50
    assert untrained("sb3-ppo:n_steps=125", lesson_steps=500)[0].model.batch_size == 125


@pytest.mark.parametrize(
    ("student", "message"),
    [
        ("sb3-dqn:learning_rte=0.1", "the nearest is 'learning_rate'"),
        ("sb3-recurrent-ppo:ent_coeff=0", "the nearest is 'ent_coef'"),
        ("sb3-a2c:clip_range=0.1", "unknown option 'clip_range'"),
        ("sb3-ppo:policy=MLPPolicy", "the nearest is 'MlpPolicy'"),
        ('sb3-ppo:policy_kwargs={"net_arc": [8]}', "the nearest is 'net_arch'"),
        ("sb3-ppo:gamma=1.5", "gamma=1.5 is out of range"),
        ("sb3-dqn:learning_rate=-1", "learning_rate=-1 is out of range"),
        ("sb3-dqn:learning_rate=0,001", "learning_rate=0,001"),
        ("sb3-dqn:buffer_size=100.000", "ambiguous: write 100000 or 100"),
        ("sb3-ppo:seed=3", "the run decides it"),
        ("sb3-ppo:preset=spars", "the nearest is 'sparse'"),
        ("sb3-dqn:train_freq=1,episode", "train_freq must count steps"),
        ("sb3-ppo:batch_size=1,normalize_advantage=true", "PPO cannot be built"),
        ("sb3-ppo:device=nonsense", "PPO cannot be built"),
    ],
)
def test_a_bad_option_is_refused_before_training(student, message, ecorl, tmp_path):
    outcome = ecorl("compare", "--task=robot", "--student", student, *FLAGS)
    assert outcome.code != 0
    assert message in " ".join(outcome.err.split())
    assert not list(tmp_path.glob("study/runs/*"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)
    with pytest.raises(ecorl_ma.EcorlError, match=r"pip install .*\[contrib\]"):
        untrained("sb3-qrdqn")


class Subclass(PPO):
    def __init__(self, *arguments, flavour: int = 0, **options):
        super().__init__(*arguments, **options)
        self.flavour = flavour


def factory(env, width: int = 4):
    return A2C("MultiInputPolicy", env, n_steps=10, policy_kwargs={"net_arch": [width]})


def test_a_class_trains_as_the_student_of_its_name():
    own = finished_run(
        functools.partial(Subclass, flavour=2, net_arch=[8], n_epochs=1, n_steps=LESSON)
    ).student
    assert own.model.flavour == 2
    assert same(own.weights(), finished_run(TINY["sb3-ppo"]).student.weights())


def test_a_factory_takes_options_and_is_seeded_by_the_run():
    wide = functools.partial(factory, width=6)
    first, again, other = (finished_run(wide, seed=seed).student for seed in (0, 0, 1))
    assert (first.model.policy.net_arch, first.model.num_timesteps) == ([6], 3 * LESSON)
    assert same(first.weights(), again.weights())
    assert not same(first.weights(), other.weights())
    with pytest.raises(ecorl_ma.InputError, match="the nearest is 'width'"):
        untrained(functools.partial(factory, with_=6))


@pytest.mark.parametrize(
    "student",
    [
        functools.partial(SAC, net_arch=[4], learning_starts=5, gradient_steps=2, batch_size=4),
        functools.partial(TRPO, net_arch=[4], batch_size=LESSON, n_critic_updates=1),
    ],
    ids=["SAC", "TRPO"],
)
def test_other_algorithms_train_on_continuous_actions(student):
    task = ecorl_ma.GymTask(
        lambda: gymnasium.make("Pendulum-v1"),
        knobs=[ecorl_ma.Knob("angle", 0, 3, 3)],
        apply=lambda env, shaping: {"x_init": shaping["angle"]},
        success=lambda observation, *_: observation[0] > 0.99,
        score="return",
    )
    run = finished_run(student, task, episodic=True)
    assert run.student.model.num_timesteps == 3 * LESSON
    assert run.curve[0][2] != run.curve[-1][2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: DQN("MlpPolicy", "CartPole-v1", buffer_size=1), "a model of its own"),
        (lambda: lambda env: A2C("MlpPolicy", "FrozenLake-v1"), "the one env that its factory"),
        (lambda: lambda env: None, "NoneType is not an on-policy or off-policy"),
    ],
)
def test_a_model_that_cannot_be_a_student_is_refused(make, message):
    with pytest.raises(ecorl_ma.InputError, match=message):
        untrained(make(), "robot")


@pytest.mark.parametrize("name", ["sb3-qrdqn", "sb3-recurrent-ppo"])
def test_watch_replays_the_stored_weights(name, ecorl, no_page, tmp_path):
    student = TINY[name] + ",learning_rate=0.1"  # so that the untrained network would play apart
    assert ecorl("compare", "--task=hunting", "--student", student, *FLAGS).code == 0
    assert ecorl("watch", "study", "--tasks=3").code == 0
    (folder,) = tmp_path.glob("study/runs/*/seed-0")
    trained = finished_run(student, "hunting", steps=40).student
    assert same(safetensors.numpy.load_file(folder / "weights.safetensors"), trained.weights())
    assert (folder / "watch.gif").read_bytes() == (folder / "clip.gif").read_bytes()


def test_weights_of_another_network_are_refused():
    small, large = (untrained(f"sb3-ppo:net_arch={width}")[0] for width in (4, 5))
    with pytest.raises(ecorl_ma.InputError, match="for another network"):
        small.load_weights(large.weights())


def test_it_passes_the_conformance_check():
    student = resolve("student", TINY["sb3-dqn"])
    assert ecorl_ma.check_student(student, "hunting", lesson_steps=10) == []


def test_a_model_that_would_never_be_updated_is_refused():
    with pytest.raises(ecorl_ma.InputError, match="n_steps=2048 is more than the run's 60 steps"):
        finished_run(lambda env: PPO("MultiInputPolicy", env))
