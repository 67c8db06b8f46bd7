"""The update: against a case worked on paper, and the kernel against the PyTorch reference."""

import gymnasium
import numpy as np
import pytest
import torch
from dqn_helpers import BACKENDS, Constant, Noise, largest_gap, student_for
from gymnasium import spaces

import ecorl_ma
from students.double_dqn.replay import NO_ACTION, NO_STEP, Replay
from students.networks.encoding import Layout
from students.networks.plan import Plan

NESTED = spaces.Dict(
    place=spaces.Box(-2, 2, (2, 3)),  # wide enough to be normalised
    rest=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)]),
)
CASES = {
    "grid": (lambda: ecorl_ma.student_env(reward="distance", dynamics=0.1), {}),
    "authors": (lambda: ecorl_ma.student_env("hunting:rules=authors"), {"preset": "authors"}),
    "one linear layer": (
        lambda: ecorl_ma.student_env("hunting"),
        {"preset": "authors", "hidden": [20], "inventory_hidden": [5]},
    ),
    "paper": (lambda: ecorl_ma.student_env("hunting", episodic=True), {"preset": "paper"}),
    "grid with memory and odd sizes": (
        lambda: ecorl_ma.student_env(reward="distance", dynamics=0.1),
        {"memory": 2, "remember": "both", "batch_size": 7, "hidden": [33, 5], "head_hidden": []},
    ),
    "every shape of tile, and rows beyond one block": (
        lambda: ecorl_ma.student_env(reward="distance", dynamics=0.1),
        {"batch_size": 70, "hidden": [80, 112, 48], "head_hidden": [32]},
    ),
    "food": (lambda: ecorl_ma.student_env("food-collector", food=25), {"evaluate": "online"}),
    "robot": (lambda: ecorl_ma.student_env("robot"), {"evaluate": "online"}),
    "mountain car": (lambda: gymnasium.make("MountainCar-v0"), {"evaluate": "online"}),
    "nested, masked, clipped, replay wraps": (
        lambda: Noise(NESTED, actions=19, start=-2, masked=True),
        {"max_grad_norm": 0.1, "replay_size": 70, "collect_steps": 50, "tau": 0.2},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_kernel_gives_the_references_weights_after_100_updates(case):
    make_env, options = CASES[case]
    ends = []
    for backend in BACKENDS:
        env = make_env()
        student = student_for(env, backend=backend, updates_per_step=0.2, **options)
        start = student.weights()
        student.learn(env, 500)
        assert student.updates == 100
        ends.append(student.weights())
    assert largest_gap(*ends) < min(1e-5, largest_gap(start, ends[0]) / 500)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("case", CASES)
def test_a_gpu_gives_the_cpus_weights_and_actions(case):
    make_env, options = CASES[case]
    ends, actions = [], []
    for device in ("cpu", "cuda"):
        env = make_env()
        student = student_for(env, backend="torch", device=device, updates_per_step=0.2, **options)
        student.learn(env, 500)
        ends.append(student.weights())
        batches = gymnasium.vector.utils.batch_space(env.observation_space, 20)
        batches.seed(0)
        actions.append(student.policy().act(batches.sample(), masks=None, starts=np.ones(20, bool)))
    assert largest_gap(*ends) < 1e-5
    assert np.array_equal(*actions)


def table(first_state, second_state):
    """Weights under which the Q-values of two states are these rows."""
    return {
        "body.0.weight": np.eye(2, dtype=np.float32),
        "body.0.bias": np.zeros(2, np.float32),
        "head.0.weight": np.array([first_state, second_state], np.float32).T,
        "head.0.bias": np.zeros(4, np.float32),
    }


# Reward 1, discount 0.5; the next state is worth [2, 9, 5, 1] online and [6, 4, 3, 20] as target.
# Decoys without a mask: plain DQN 11, the online net alone 5.5, the two nets' roles swapped 1.5.
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("discount", "mask", "expected"),
    [(0.5, None, 1 + 0.5 * 4), (0.5, [1, 0, 1, 1], 1 + 0.5 * 3), (0.0, None, 1)],
)
def test_the_online_network_chooses_and_the_target_network_values(
    backend, discount, mask, expected
):
    for offset in (-0.001, 0.001):
        env = Noise(spaces.Discrete(2), actions=4)
        options = {"backend": backend, "hidden": [2], "batch_size": 1, "learning_rate": 0.01}
        nets = student_for(env, **options)._backend
        nets.online.load_weights(table([7, 7, expected + offset, 7], [2, 9, 5, 1]))
        nets.target.load_weights(table([8, 8, 8, 8], [6, 4, 3, 20]))
        replay = Replay(1, words=1, actions=4)
        replay.extend([NO_STEP, (2, 1.0, discount, True)], np.array([[0b01], [0b10]]), [None, mask])
        nets.train(replay, np.zeros((1, 1), np.int64))
        # Adam's first step is one learning rate long, towards the target, for the action taken.
        step = [0, 0, -0.01 * np.sign(offset), 0]
        assert nets.online.weights()["head.0.bias"] == pytest.approx(step, abs=1e-6)


# The rewards are 1, 2 and 4, the discount is 0.5, and every later state is worth 16.
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("n_steps", "second", "expected"),
    [
        (1, (0, 2.0, 0.5, True), 1 + 16 / 2),
        (2, (0, 2.0, 0.5, True), 1 + 2 / 2 + 16 / 4),
        (5, (0, 2.0, 0.5, True), 1 + 2 / 2 + 4 / 4 + 16 / 8),  # the replay has no more
        (5, (0, 2.0, 0.5, False), 1 + 16 / 2),  # a random action
        (5, NO_STEP, 1 + 16 / 2),  # a time limit
        (2, (0, 2.0, 0.0, True), 1 + 2 / 2),  # a terminal step
    ],
)
def test_a_target_takes_in_the_rewards_of_the_greedy_steps_that_follow(
    backend, n_steps, second, expected
):
    for offset in (-0.001, 0.001):
        options = {"backend": backend, "hidden": [2], "batch_size": 1, "n_steps": n_steps}
        nets = student_for(Noise(spaces.Discrete(2), actions=4), **options)._backend
        nets.online.load_weights(table([7, 7, expected + offset, 7], [0, 0, 0, 0]))
        nets.target.load_weights(table([8, 8, 8, 8], [16, 16, 16, 16]))
        replay = Replay(3, words=1, actions=4)
        steps = [NO_STEP, (2, 1.0, 0.5, False), second, (0, 4.0, 0.5, True)]
        replay.extend(steps, np.array([[0b01], [0b10], [0b10], [0b10]]), [None] * 4)
        nets.train(replay, np.zeros((1, 1), np.int64))
        assert np.sign(nets.online.weights()["head.0.bias"][2]) == -np.sign(offset)


@pytest.mark.parametrize(("terminates", "value"), [(False, 1 / (1 - 0.8)), (True, 1 / (1 - 0.4))])
def test_a_time_limit_is_not_learned_as_an_end(terminates, value):
    env = Constant(terminates)
    student = student_for(env, discount=0.8, tau=0.05, updates_per_step=1, reward_scale=0.5)
    student.learn(env, 3000)
    assert student.q_values(0) == pytest.approx([value, value], abs=0.15)


def test_the_robots_q_values_near_the_exact_ones():
    env = ecorl_ma.student_env("robot")
    student = student_for(env)
    student.learn(env, 60_000)
    assert student.q_values(0)[:2] == pytest.approx([1000 / 163, 900 / 163], abs=0.15)
    assert student.q_values(1) == pytest.approx([2336 / 815, 810 / 163, 900 / 163], abs=0.15)


@pytest.mark.parametrize("at_once", [1, 3, 20])
def test_the_replay_samples_its_latest_transitions_evenly_and_none_across_episodes(at_once):
    replay = Replay(9, words=1, actions=2)
    frames = np.cumsum([100, 1, 1, 1] * 5)[:, None]
    steps = [(0, frames[i - 1, 0], 0.9, True) if i % 4 else NO_STEP for i in range(20)]
    for start in range(0, 20, at_once):
        part = slice(start, start + at_once)
        replay.extend(steps[part], frames[part], [None] * len(frames[part]))
    slots = replay.sample(np.random.default_rng(0), 70, 100).ravel()
    first, following = replay.frames[slots, 0], replay.frames[(slots + 1) % 10, 0]
    assert (replay.steps["action"][slots] != NO_ACTION).all()
    assert (following == first + 1).all() and (replay.steps["reward"][slots] == first).all()
    seen, counts = np.unique(first, return_counts=True)
    assert seen.tolist() == [308, 409, 410, 411, 512, 513, 514]
    assert counts == pytest.approx(np.full(7, 1000), rel=0.1)


def test_a_batch_has_room_for_the_tallest_tiles_whichever_processor_this_is():
    """With NUMBA_CPU_NAME=generic, machines share a kernel that may write eight rows at a time."""
    plan = Plan(Layout(*[spaces.Discrete(2)] * 2), {"body": [2, 3], "head": [3, 2]})
    for frames in (1, 9):
        assert len(plan.net(frames).activations) >= frames + -frames % 8


def test_frames_hold_a_bit_for_each_feature_that_is_not_zero():
    layout, rng = Layout(spaces.MultiBinary(90), spaces.Discrete(2)), np.random.default_rng(0)
    features = rng.integers(-128, 128, (50, 96), np.int8) * rng.integers(0, 2, (50, 96), np.int8)
    expected = np.packbits(features, axis=1, bitorder="little").view(np.uint32)
    assert np.array_equal(layout.frames(features.tobytes()), expected)


def test_the_authors_network_starts_as_theirs_and_its_towers_end_linear():
    env = ecorl_ma.student_env("tool-making:rules=authors")
    student, twin = (
        student_for(env, preset="authors", evaluate=net) for net in ("online", "target")
    )
    weights = student.weights()
    stacks = {"view": [64, 64, 32], "inventory": [16, 16, 16], "head": [16, 16, 7]}
    for name, widths in stacks.items():
        for index, outputs in enumerate(widths):
            weight, bias = (weights[f"{name}.{index}.{part}"] for part in ("weight", "bias"))
            bound = 0.003 if index == 2 else outputs**-0.5
            assert len(weight) == outputs
            assert 0.9 * bound < np.abs(weight).max() <= bound
            assert np.abs(bias).max() <= 0.003 if index == 2 else np.allclose(bias, 0.1)
    assert largest_gap(weights, twin.weights()) > 0.1

    def through(name, values):
        for index in range(3):
            values = weights[f"{name}.{index}.weight"] @ values + weights[f"{name}.{index}.bias"]
            values = values if index == 2 else values.clip(0)
        return values

    weights = {name: 300 * w if ".2." in name else w for name, w in weights.items()}
    student.load_weights(weights)
    seen = env.reset(seed=0)[0]
    joined = np.concatenate([through(name, seen[name].ravel()) for name in ("view", "inventory")])
    assert student.q_values(seen) == pytest.approx(through("head", joined), abs=1e-4)
