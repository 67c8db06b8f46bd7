"""With no options the students learn other people's envs, on whatever scale those come."""

import pickle

import cloudpickle
import numpy as np
import pytest
from dqn_helpers import Constant, Noise, largest_gap
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation, TransformReward

import ecorl_ma
from ecorl_ma.plugins import resolve
from ecorl_ma.worlds.tuned import SETTINGS

both = pytest.mark.parametrize("name", ["ppo", "double-dqn"])
BOX = spaces.Box(-2, 2, (3,))


def build(student, env, **facts):
    facts = {"knobs": {}, "budget": None, "seed": 0} | facts
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
    return resolve("student", student).check(ecorl_ma.Context(**spaces, **facts))


def task_of(env, **options):
    knobs = [ecorl_ma.Knob("unused", 0, 1, 1)]
    fixed = {"apply": lambda env, shaping: None, "success": 0, "score": "return"}
    return ecorl_ma.GymTask(env, knobs=knobs, **fixed, **options)


def values(student, observations):
    starts = np.ones(len(observations), bool)
    return student.policy().values(np.array(observations), masks=None, starts=starts)


@both
def test_it_learns_cartpole_on_one_world(name):
    task = task_of("CartPole-v1", validation={"tasks": 3})
    run = ecorl_ma.Run(task, "none", name, 1000, 60_000, 1, episodic=True, eval_every=0)
    while not run.finished and run.evaluate() < 475:
        run.train(5000)
    assert run.evaluate() >= 475


# Where options come from


def test_an_option_is_the_users_else_the_tasks_else_the_general_one():
    settings = {"ppo": {"epochs": 2, "hidden": "8,8", "reward_scale": 3}, "double-dqn": {"tau": 1}}
    used = build("ppo:epochs=1", Noise(BOX), settings=settings).settings
    assert (used["epochs"], used["hidden"], used["discount"]) == (1, [8, 8], 0.99)
    assert (used["reward_scale"], used["normalize_rewards"]) == (3, False)
    used = build("ppo:normalize_rewards=true", Noise(BOX), settings=settings).settings
    assert (used["reward_scale"], used["normalize_rewards"]) == (None, True)
    spellings = ("double-dqn", "double-dqn:preset=paper")
    assert [build(s, Noise(BOX), settings=settings).settings["tau"] for s in spellings] == [1, 1e-3]


@pytest.mark.parametrize("name", ["ppo", "double-dqn", "tabular-q", "sb3-ppo"])
@pytest.mark.parametrize(
    ("bad", "message"),
    [({"learning_rte": 1}, "nearest is 'learning_rate'"), ({"learning_rate": -1}, "out of range")],
)
def test_a_tasks_bad_setting_is_refused(name, bad, message):
    with pytest.raises(ecorl_ma.InputError, match=f"task's settings for {name}: .*{message}"):
        build(name, Constant(), settings={name: bad})


@pytest.mark.parametrize(("name", "rollout"), [("ppo", "rollout_steps"), ("sb3-ppo", "n_steps")])
def test_the_rollout_does_not_follow_the_lesson(name, rollout):
    for lesson_steps in (16, 25_600):
        student = build(name, Noise(BOX), lesson_steps=lesson_steps, worlds=16, settings=SETTINGS)
        assert student.settings[rollout] == 32


@pytest.mark.parametrize(
    "student",
    ["ppo", "ppo:rollout_steps=2048", "double-dqn:collect_steps=9000", "sb3-ppo:n_steps=2048"],
)
def test_no_run_ends_without_an_update(student):
    run = ecorl_ma.Run("robot", "none", student, steps=250, worlds=2, eval_every=0)
    before = run.student.weights()
    run.train()
    assert largest_gap(before, run.student.weights()) > 0


def test_the_steps_after_the_last_long_rollout_are_learned_from():
    run = ecorl_ma.Run("robot", "none", "ppo:rollout_steps=700", steps=1300, worlds=1, eval_every=0)
    run.train(1299)
    before = run.student.weights()
    run.train()
    assert largest_gap(before, run.student.weights()) > 0


def test_the_replay_is_no_larger_than_the_run_and_grows_with_it():
    short, long = (build("double-dqn", Noise(BOX), budget=budget) for budget in (150, None))
    assert len(short._replay.frames) == 151
    for student in (short, long):
        student.learn(Noise(BOX, masked=True), 700)
    assert largest_gap(short.weights(), long.weights()) == 0


@pytest.mark.parametrize("name", ["double-dqn", "sb3-dqn:buffer_size=9"])
def test_a_student_that_starts_from_weights_does_not_explore_at_random_again(name):
    student = build(name, env := Noise(spaces.Discrete(1)), budget=10**5)
    student.load_weights(student.weights())
    student.learn(env, 10)
    assert (student.epsilon if name == "double-dqn" else student.model.exploration_rate) <= 0.2


def test_tabular_q_follows_a_change_of_shaping_and_keeps_what_it_loads():
    class Shaped(Constant):
        def step(self, action):
            return 0, self.reward, True, False, {"shaping": {"pay": self.reward}}

    student = build("tabular-q:epsilon=1", env := Shaped())
    student.learn(env, 5000)
    env.reward = 2.0
    student.learn(env, 200)
    assert student.q_values(0) == pytest.approx([2, 2], abs=0.01)
    (tuned := build("tabular-q:epsilon=0", env)).load_weights(student.weights())
    env.reward = 0.0
    tuned.learn(env, 1)
    assert tuned.q_values(0).min() > 1.5


# Running statistics


@both
def test_it_learns_the_same_on_any_scale_and_values_are_in_the_tasks_units(name):
    plain = Noise(BOX)
    shifted = TransformObservation(Noise(BOX), lambda x: 1024 * x + 4096, spaces.Box(0, 1e4, (3,)))
    shifted = TransformReward(shifted, lambda reward: reward / 1024)
    first, second = build(name, plain), build(name, shifted)
    first.learn(plain, 500)
    second.learn(shifted, 500)
    seen = np.random.default_rng(0).uniform(-1, 1, (9, 3))
    expected = values(first, seen)
    assert 1024 * values(second, 1024 * seen + 4096) == pytest.approx(
        expected, abs=np.ptp(expected).item() / 10
    )


@both
def test_a_constant_reward_in_a_life_has_its_true_value(name):
    student = build(f"{name}:discount=0.5", env := Constant(reward=-300.0))
    student.learn(env, 3000)
    assert values(student, [0]) == pytest.approx([-600], rel=0.05)


@both
def test_statistics_are_those_of_training_and_travel_with_the_weights(name):
    seen = []
    space = spaces.Dict(code=spaces.Discrete(2), fixed=spaces.Box(7, 7, (1,)), place=BOX)
    env = TransformObservation(Noise(space), lambda x: seen.append(x["place"]) or x, space)
    student = build(name, env)
    student.learn(env, 500)
    batch = {"code": np.arange(2), "fixed": np.full((2, 1), 7.0), "place": np.eye(2, 3)}
    asked = {"masks": None, "starts": np.ones(2, bool)}
    policy, weights = student.policy(), student.weights()
    expected = policy.values(batch, **asked).tolist()
    assert weights["observations.mean"][3:] == pytest.approx(np.mean(seen, axis=0), abs=0.03)
    assert weights["observations.variance"][3:] == pytest.approx(np.var(seen, axis=0), abs=0.03)
    policy.act(batch, **asked)
    assert largest_gap(weights, student.weights()) == 0
    student.learn(env, 500)
    (loaded := build(name, env, seed=1)).load_weights(weights)
    never_varied = batch | {"fixed": np.full((2, 1), -100.0)}
    for each in (policy, loaded.policy()):
        assert each.values(never_varied, **asked).tolist() == expected


def test_numbers_whose_bounds_are_of_unit_size_are_read_as_they_are():
    space = spaces.Box(np.float32([-1, 0, 0, 0]), np.float32([1, 1, 0.1, 8]))
    student = build("ppo", env := Noise(space))
    student.learn(env, 500)
    frames = student.policy().normalizer.normalize(space.high[None].copy().view(np.uint32))
    assert frames.view(np.float32)[0] == pytest.approx([1, 1, 3**0.5, 3**0.5], rel=0.1)


@pytest.mark.parametrize("tops", [(1, 4), (4, 1)])
def test_weights_read_a_number_as_they_were_trained_whatever_its_bounds_are_now(tops):
    before, now = (Noise(spaces.Box(0, np.float32([top, 8]))) for top in tops)
    trained, loaded = (build("ppo:backend=torch,epochs=1", env) for env in (before, now))
    trained.learn(before, 500)
    loaded.load_weights(trained.weights())
    assert list(values(loaded, np.eye(2))) == list(values(trained, np.eye(2)))


@both
def test_weights_without_statistics_are_read_as_they_were_trained(name):
    raw = build(f"{name}:normalize_observations=false,normalize_rewards=false", env := Noise(BOX))
    raw.learn(env, 500)
    (loaded := build(name, env)).load_weights(raw.weights())
    assert list(values(loaded, 9 * np.eye(3))) == list(values(raw, 9 * np.eye(3)))


def test_ppo_stays_undecided_while_it_sees_no_reward():
    env = TransformReward(Noise(BOX), lambda reward: 0.0)
    student = build("ppo", env)
    student.learn(env, 6000)
    policy = student.policy()
    frames = policy.normalizer.normalize(np.float32(0.8 * np.eye(3)).view(np.uint32))
    assert np.ptp(policy.network.values(frames), axis=1).max() < 0.3


def test_a_run_with_statistics_and_continuous_actions_resumes_to_the_same_weights():
    options = {"steps": 1600, "worlds": 4, "eval_every": 0, "episodic": True}
    task, student = task_of("Pendulum-v1", horizon=30), "ppo:memory=1,remember=both"
    whole, cut = (ecorl_ma.Run(task, "none", student, **options) for _ in range(2))
    whole.train()
    while not cut.finished:
        cut.train(452)
        cut = pickle.loads(cloudpickle.dumps(cut))
    assert largest_gap(whole.student.weights(), cut.student.weights()) == 0
    assert whole.student.weights()["observations.count"] == 1600


# SB3


def test_on_a_users_env_sb3_has_its_own_defaults():
    model = build("sb3-ppo", Noise(BOX)).model
    assert (model.n_steps, model.gamma, model.normalize_advantage) == (2048, 0.99, True)
    assert build("sb3-ppo:preset=sparse", Noise(BOX)).model.gamma == 0.9


PICTURE = spaces.Box(0, 255, (36, 40, 3), np.uint8)


@pytest.mark.parametrize("space", [PICTURE, spaces.Dict(seen=PICTURE, place=BOX)], ids=["", "dict"])
@pytest.mark.parametrize("name", ["sb3-ppo:batch_size=8,n_epochs=1", "sb3-dqn"])
def test_sb3_reads_a_picture_with_a_cnn(name, space):
    task = task_of(lambda: Noise(space), horizon=4, validation={"tasks": 2})
    run = ecorl_ma.Run(task, "none", name, steps=8, episodic=True)
    run.train()
    assert any(".cnn." in name for name in run.student.weights())
    assert np.isfinite(run.curve[-1].score)
