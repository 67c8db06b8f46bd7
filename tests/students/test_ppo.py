"""PPO: the kernel against its reference, the reference against SB3, and what the student learns."""

import pickle

import gymnasium
import numpy as np
import pytest
import stable_baselines3
import torch
from dqn_helpers import BACKENDS, Constant, Cycle, Echo, Noise, largest_gap
from gymnasium import spaces
from gymnasium.wrappers import TransformAction
from stable_baselines3.common.logger import Logger

import ecorl_ma
from students import PPO

NESTED = spaces.Dict(
    place=spaces.Box(-2, 2, (2, 3)),  # wide enough to be normalised
    rest=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)]),
)
FIRST = {"masks": None, "starts": np.ones(1, bool)}


def ppo_for(env, **options):
    context = ecorl_ma.Context(
        observation_space=env.observation_space,
        action_space=env.action_space,
        knobs={},
        budget=None,
        seed=0,
    )
    return PPO(context, **options)


CASES = {
    "grid with memory": (
        lambda: ecorl_ma.student_env(reward="distance", episodic=True, horizon=30),
        {"memory": 1, "remember": "both", "reward_scale": 1},
    ),
    "cart pole": (lambda: gymnasium.make("CartPole-v1"), {}),
    "amounts, remembered": (
        lambda: Noise(spaces.Discrete(4), spaces.Box(*np.float32([[0, -np.inf], [9, 1]]))),
        {"memory": 1, "remember": "actions", "entropy_weight": 0.1},
    ),
    "several choices, masked": (
        lambda: Noise(NESTED, spaces.MultiDiscrete([[2, 17]], start=[[5, -3]]), masked=True),
        {"memory": 2, "remember": "both"},
    ),
    "bits, masked": (lambda: Noise(NESTED, spaces.MultiBinary((2, 2)), masked=True), {}),
    "nested, masked, odd sizes, often clipped": (
        lambda: Noise(NESTED, actions=19, start=-2, masked=True),
        {"hidden": [33, 5], "clip_range": 0.02, "entropy_weight": 0.5, "max_grad_norm": 100},
    ),
}


NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
@pytest.mark.parametrize("case", CASES)
def test_the_kernel_gives_the_references_weights_after_100_updates(case, device):
    make_env, options = CASES[case]
    ends = []
    for backend in ({"backend": "numba"}, {"backend": "torch", "device": device}):
        env = make_env()
        student = ppo_for(env, rollout_steps=70, batch_size=16, epochs=4, **backend, **options)
        start = student.weights()
        student.learn(env, 350)  # 5 rollouts of 4 epochs of 5 minibatches, the last of them short
        ends.append(student.weights())
    assert largest_gap(*ends) < min(2e-5, largest_gap(start, ends[0]) / 500)


def test_the_kernel_gives_the_references_weights_after_a_rollout_of_many_blocks():
    ends = []
    for backend in BACKENDS:
        env = ecorl_ma.student_env(reward="distance", episodic=True, horizon=30)
        student = ppo_for(env, backend=backend, rollout_steps=600, batch_size=250, epochs=2)
        start = student.weights()
        student.learn(env, 600)
        ends.append(student.weights())
    assert largest_gap(*ends) < min(2e-5, largest_gap(start, ends[0]) / 100)


def as_sb3_names(weights, action_space):
    places = {"actor": ("policy_net", "action_net"), "critic": ("value_net", "value_net")}
    tensors = {"log_std": torch.from_numpy(weights.pop("log_std"))} if "log_std" in weights else {}
    for name, array in weights.items():
        role, stack, index, kind = name.split(".")
        body, head = places[role]
        layer = head if stack == "head" else f"mlp_extractor.{body}.{2 * int(index)}"
        if layer == "action_net" and isinstance(action_space, spaces.MultiBinary):
            assert not array[::2].any()  # SB3 has only the logit of a bit being set
            array = array[1::2]
        tensors[f"{layer}.{kind}"] = torch.from_numpy(array)
    return tensors


@pytest.mark.parametrize(
    ("action_space", "normalize"),
    [
        (spaces.Discrete(3), False),
        (spaces.Discrete(3), True),
        (spaces.Box(-1, 1, (2,)), True),
        (spaces.MultiDiscrete([2, 3]), True),
        (spaces.MultiBinary(3), True),
    ],
    ids=str,
)
def test_the_advantages_the_loss_and_the_update_are_sb3s_on_the_same_rollout(
    action_space, normalize
):
    """SB3 collects its own rollout, with its own bootstrapping, but takes our student's actions."""
    steps, space = 120, spaces.Box(-1, 1, (4,))
    shared = {"batch_size": steps, "learning_rate": 0.01, "gae_lambda": 0.8}
    options = shared | {"rollout_steps": steps, "epochs": 3, "discount": 0.9, "reward_scale": 1}
    options |= {"entropy_weight": 0.01, "normalize_observations": False}
    student, reference = (
        ppo_for(Noise(space, action_space), backend=each, normalize_advantages=normalize, **options)
        for each in BACKENDS
    )
    student.learn(Noise(space, action_space), steps)
    rollout = student._rollout
    assert (rollout.truncated & ~rollout.terminated).any() and rollout.terminated.any()
    samples = rollout.samples(reference._backend.critic.values, student._settings)

    model = stable_baselines3.PPO(
        "MlpPolicy",
        Noise(space, action_space),
        **shared | {"n_steps": steps, "n_epochs": 3},
        **{"gamma": 0.9, "ent_coef": 0.01, "normalize_advantage": normalize},
        policy_kwargs={"activation_fn": torch.nn.ReLU},
        seed=student._env_seed,
    )
    model.policy.load_state_dict(as_sb3_names(reference.weights(), action_space))
    model.set_logger(Logger(None, []))
    taken = torch.from_numpy(rollout.actions).reshape(steps, 1, *action_space.shape)
    actions = iter(taken.long() if action_space.dtype == np.int64 else taken)

    def take_our_action(observations):
        action = next(actions)
        return action, *model.policy.evaluate_actions(observations, action)[:2]

    model.policy.forward = take_our_action
    model.env.envs[0] = TransformAction(model.env.envs[0], action_space.dtype.type, None)
    model.learn(steps)

    buffer = model.rollout_buffer
    assert samples.log_probabilities == pytest.approx(buffer.log_probs.ravel(), abs=1e-5)
    assert samples.advantages == pytest.approx(buffer.advantages.ravel(), abs=1e-5)
    assert samples.returns == pytest.approx(buffer.returns.ravel(), abs=1e-5)
    for _ in range(2):  # SB3 logs the loss of the last epoch, by when some ratios are clipped
        reference._backend.train(samples, np.arange(steps)[None], normalize)
    logged, loss = model.logger.name_to_value, reference._backend.loss(samples, normalize)
    assert logged["train/clip_fraction"] > 0
    assert loss.item() == pytest.approx(logged["train/loss"], abs=1e-5)
    torch.testing.assert_close(
        as_sb3_names(student.weights(), action_space), model.policy.state_dict(), atol=1e-4, rtol=0
    )


class Aim(gymnasium.Env):
    """Pays for an action near `target`."""

    observation_space = spaces.Discrete(1)

    def __init__(self, action_space, target):
        self.action_space, self.target = action_space, target

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert action in self.action_space
        return 0, -np.abs(action - np.array(self.target)).sum(), True, False, {}


@pytest.mark.parametrize(
    ("space", "target", "within"),
    [
        (spaces.Box(100, 300, (1, 2)), [[160, 250]], 20),
        (spaces.Box(-np.inf, np.inf, (1,)), [1.5], 0.1),
        (spaces.Box(0, 4, (2,), np.uint8), [3, 1], 0),
        (spaces.MultiDiscrete([3, 4], start=[-1, 5]), [1, 6], 0),
        (spaces.MultiBinary(3), [1, 0, 1], 0),
    ],
    ids=str,
)
def test_it_learns_each_kind_of_action_in_the_spaces_own_units(space, target, within):
    student = ppo_for(env := Aim(space, target), rollout_steps=100, learning_rate=2e-4)
    student.learn(env, 2500)
    [action] = student.policy().act(np.zeros(1, int), **FIRST)
    assert action in space
    assert action == pytest.approx(np.array(target), abs=within)


@pytest.mark.parametrize("backend", BACKENDS)
def test_actions_are_drawn_with_the_policys_probabilities_among_those_allowed(backend):
    student = ppo_for(Noise(spaces.Discrete(1), actions=4), backend=backend)
    weights = student.weights()
    weights["actor.head.0.weight"][:] = 0
    weights["actor.head.0.bias"][:] = np.log([1, 50, 3, 4])
    student.load_weights(weights)
    masks = np.tile(np.int8([1, 0, 1, 1]), (16, 1))
    actions, logs = np.zeros((16, 1), np.float32), np.zeros(16, np.float32)
    draws = (np.arange(16) + 0.5) / 16
    student._backend.sample(np.ones((16, 1), np.uint32), masks, draws[:, None], actions, logs)
    assert actions.ravel().tolist() == [0] * 2 + [2] * 6 + [3] * 8
    assert np.exp(logs) == pytest.approx([1 / 8] * 2 + [3 / 8] * 6 + [4 / 8] * 8)


@pytest.mark.parametrize(("terminates", "value"), [(False, 1 / (1 - 0.8)), (True, 1 / (1 - 0.4))])
def test_a_time_limit_is_bootstrapped_and_values_are_in_the_tasks_units(terminates, value):
    env = Constant(terminates)
    student = ppo_for(env, discount=0.8, gae_lambda=0, rollout_steps=20, reward_scale=0.5)
    student.learn(env, 3000)
    assert student.policy().values(np.zeros(1, int), **FIRST) == pytest.approx([value], abs=0.1)


@pytest.mark.parametrize(("make_env", "remember"), [(Echo, "observations"), (Cycle, "actions")])
def test_memory_solves_what_needs_it(make_env, remember):
    rewards = []
    for memory in (0, 1):
        env = make_env()
        student = ppo_for(env, memory=memory, remember=remember, rollout_steps=100, discount=0.1)
        student.learn(env, 4000)
        policy, observation, total = student.policy(), env.reset(seed=1)[0], 0
        for step in range(50):
            starts = np.array([step == 0])
            action = policy.act(np.array([observation]), masks=None, starts=starts)[0]
            observation, reward, *_ = env.step(action)
            total += reward
        rewards.append(total)
    assert rewards[0] < 30 and rewards[1] >= 49


def test_it_finds_the_robots_optimal_policy_under_its_masks():
    run = ecorl_ma.Run("robot", student="ppo:reward_scale=1", steps=20_000, eval_every=0)
    run.train()
    masks = np.int8([[1, 1, 0], [1, 1, 1]])
    actions = run.student.policy().act(np.arange(2), masks=masks, starts=np.ones(2, bool))
    assert actions.tolist() == [0, 2]  # search when the battery is high, and else recharge


@pytest.mark.parametrize(
    ("task", "teacher", "episodic"),
    [("hunting:size=5", "uniform", False), ("maze", "plr:size=4", True)],
)
def test_a_run_is_the_same_however_it_is_cut_and_pickled(task, teacher, episodic):
    student = "ppo:memory=1,remember=both,rollout_steps=70"
    options = {"steps": 2400, "worlds": 4, "eval_every": 0, "episodic": episodic}
    whole, cut = (ecorl_ma.Run(task, teacher, student, **options) for _ in range(2))
    start = whole.student.weights()
    whole.train()
    while not cut.finished:
        cut.train(452)
        cut = pickle.loads(pickle.dumps(cut))
    assert largest_gap(whole.student.weights(), cut.student.weights()) == 0
    assert largest_gap(whole.student.weights(), start) > 0


def test_a_change_of_env_within_a_rollout_counts_as_a_time_limit():
    class SameStart(gymnasium.wrappers.TimeLimit):
        def reset(self, **_):
            return super().reset(seed=0)

    def cart_pole(limit):
        return SameStart(gymnasium.make("CartPole-v1"), limit)

    limited, moved = (ppo_for(cart_pole(5), rollout_steps=12, memory=1) for _ in range(2))
    start = moved.weights()
    limited.learn(cart_pole(5), 25)
    for _ in range(5):
        moved.learn(cart_pole(99), 5)
    assert largest_gap(limited.weights(), moved.weights()) == 0
    assert largest_gap(start, moved.weights()) > 0


def test_it_keeps_the_students_contract():
    assert ecorl_ma.check_student("ppo:memory=1", lesson_steps=20) == []


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_reward_that_is_not_finite_stops_it(backend):
    env = Constant(reward=np.nan)
    with pytest.raises(ecorl_ma.PluginError, match="finite"):
        ppo_for(env, backend=backend, rollout_steps=4).learn(env, 4)


def test_what_it_cannot_do_is_refused():
    with pytest.raises(ecorl_ma.InputError, match="cannot act in Tuple"):
        ppo_for(Noise(NESTED, NESTED["rest"]))
    with pytest.raises(ecorl_ma.InputError, match="but this machine has"):
        ppo_for(Constant(), rollout_steps=10**12)
