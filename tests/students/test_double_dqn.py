"""The student as the platform and its users meet it."""

import json
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from dqn_helpers import BACKENDS, Constant, Cycle, Echo, Noise, largest_gap, student_for
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

import ecorl_ma
from ecorl_ma import InputError, PluginError
from ecorl_ma.support.options import option_parameters
from ecorl_ma.training.evaluation import validate
from students.double_dqn import DoubleDQN
from students.networks.encoding import Encoder, Layout

BOX = spaces.Box(-1, 1, (3,))
QUICK = {"collect_steps": 50, "updates_per_step": 0.07, "epsilon_steps": 200}


def act(policy, observations, starts, masks=None):
    return policy.act(np.array(observations), masks=masks, starts=np.array(starts, bool)).tolist()


@pytest.mark.parametrize("backend", BACKENDS)
def test_chunking_and_evaluating_change_nothing_but_the_seed_does(backend):
    def life(chunks, seed=0):
        env = Noise(BOX, masked=True)
        student = student_for(env, seed, backend=backend, memory=2, remember="both", **QUICK)
        for steps in chunks:
            student.learn(env, steps)
            act(student.policy(), np.ones((4, 3)), [1] * 4)
        assert env.resets in (env.endings, env.endings + 1)
        return student.weights(), env.actions, student.epsilon, student.updates

    whole, chunked = life([300]), life([1, 0, 49, 123, 127])
    assert largest_gap(whole[0], chunked[0]) == 0
    assert whole[1:] == chunked[1:] and len(whole[1]) == 300 and whole[3] == 21
    assert largest_gap(whole[0], life([300], seed=1)[0]) > 0


def test_epsilon_falls_linearly_and_sets_the_share_of_random_actions():
    env = Noise(spaces.Discrete(1), actions=2)
    student = student_for(env, epsilon_steps=1000, final_epsilon=0.2, collect_steps=10**6)
    trace = []
    for steps in (0, 250, 750, 4000):
        student.learn(env, steps)
        trace.append(student.epsilon)
    assert trace == pytest.approx([1, 0.8, 0.2, 0.2])
    others = np.not_equal(env.actions[1000:], student.q_values(0).argmax())
    assert others.mean() == pytest.approx(0.2 / 2, abs=0.02)


RESUME = """
import pickle, sys
student, env = pickle.loads(sys.stdin.buffer.read())
student.learn(env, 180)
assert ("torch" in sys.modules) == (student.settings["backend"] == "torch")
sys.stdout.buffer.write(pickle.dumps(student.weights()))
"""


@pytest.mark.parametrize(("backend", "task"), [("numba", "tool-making"), ("torch", "robot")])
def test_a_pickle_continues_exactly_in_a_new_process(backend, task):
    env = ecorl_ma.student_env(task, episodic=True)
    student = student_for(env, backend=backend, memory=1, remember="both", **QUICK)
    student.learn(env, 170)
    stored = pickle.dumps((student, env))
    assert len(stored) < 1_000_000  # the empty part of the replay stays out
    resumed = subprocess.run(
        [sys.executable, "-c", RESUME], input=stored, stdout=subprocess.PIPE, check=True
    )
    student.learn(env, 180)
    assert largest_gap(student.weights(), pickle.loads(resumed.stdout)) == 0


def test_a_pickle_continues_exactly_once_the_replay_has_wrapped():
    env = Noise(BOX, masked=True)
    student = student_for(env, replay_size=40, **QUICK)
    student.learn(env, 130)
    twin, twins_env = pickle.loads(pickle.dumps((student, env)))
    student.learn(env, 120)
    twin.learn(twins_env, 120)
    assert largest_gap(student.weights(), twin.weights()) == 0


@pytest.mark.parametrize("backend", BACKENDS)
def test_global_generators_are_left_alone(backend):
    def states():
        return pickle.dumps(
            (random.getstate(), np.random.get_state(), torch.get_rng_state().numpy())
        )

    before, env = states(), Noise(BOX)
    student_for(env, backend=backend, **QUICK).learn(env, 100)
    assert states() == before


def test_it_learns_tool_making_in_one_life_with_a_compact_replay():
    env = ecorl_ma.student_env("tool-making", "linear:every=20000", resources=1, dynamics=0.05)
    student, task = student_for(env, seed=1000), env.game.task
    student.learn(env, 100_000)
    assert validate(task, student.policy(), task.validation, 1000).score > 0.5
    replay = student._replay
    assert (replay.frames.nbytes + replay.steps.nbytes + replay.masks.nbytes) / 500_000 <= 100


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_policy_is_greedy_within_masks_and_frozen(backend):
    env = Noise(BOX, actions=4, start=10)
    student = student_for(env, backend=backend, tau=1, learning_rate=0.05, **QUICK)
    observations = np.random.default_rng(0).normal(0, 3, (30, 3)).repeat(2, axis=0)
    order = np.argsort([student.q_values(row) for row in observations], axis=1)
    masks = np.ones((60, 4), np.int8)
    masks[np.arange(0, 60, 2), order[::2, -1]] = 0
    expected = (10 + np.where(masks.all(axis=1), order[:, -1], order[:, -2])).tolist()
    policy = student.policy()
    student.learn(env, 200)
    assert act(policy, observations, [1] * 60, masks) == expected
    assert act(student.policy(), observations, [1] * 60, masks) != expected


@pytest.mark.parametrize("space", [BOX, spaces.MultiBinary(70)])
def test_training_acts_as_the_policy_does_whether_or_not_a_step_has_a_mask(space):
    class SometimesMasked(Noise):
        def step(self, action):
            assert action == self.expected
            return self._noted(*super().step(action))

        def reset(self, **options):
            return self._noted(*super().reset(**options))

        def _info(self):
            self.masked = self.np_random.random() < 0.5
            return super()._info()

        def _noted(self, *outcome):
            masks = self.mask[None] if self.masked else None
            (self.expected,) = act(policy, [outcome[0]], [1], masks)
            return outcome

    env = SometimesMasked(space, actions=4)
    student = student_for(
        env, epsilon_steps=0, final_epsilon=0, collect_steps=500, normalize_observations=False
    )
    policy = student.policy()
    student.learn(env, 300)
    assert len(set(env.actions)) > 2


def test_remembered_observations_are_held_for_each_row():
    env = Echo()
    student = student_for(env, memory=1, discount=0, updates_per_step=1)
    student.learn(env, 1500)
    policy = student.policy()
    act(policy, [2, 0, 1], [1, 1, 1])
    assert act(policy, [1, 1, 1], [0, 0, 0]) == [2, 0, 1]
    assert act(policy, [0, 2, 0], [0, 0, 0]) == [1, 1, 1]


def test_remembered_actions_are_cleared_at_a_start():
    env = Cycle()
    student = student_for(env, memory=2, remember="actions", discount=0, updates_per_step=1)
    student.learn(env, 1500)
    policy = student.policy()
    starts = [[1, 1], [0, 0], [0, 1], [0, 0], [1, 0]]
    assert [act(policy, [0, 0], row) for row in starts] == [[0, 0], [1, 1], [2, 0], [0, 1], [0, 2]]


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(0, 255, (2, 2), np.uint8),
        spaces.Box(-1, 1, ()),
        spaces.MultiBinary((5, 7)),
        spaces.MultiDiscrete([[2, 3], [4, 40]], start=[[0, -1], [5, 0]]),
        spaces.Tuple([spaces.Discrete(3, start=4), spaces.Dict(a=BOX, b=spaces.MultiBinary(2))]),
    ],
)
def test_the_network_reads_what_gymnasium_flattens(space):
    batches = batch_space(space, 5)
    batches.seed(0)
    batch, layout = batches.sample(), Layout(space, spaces.Discrete(2))
    expected = [spaces.flatten(space, row) for row in iterate(batches, batch)]
    assert np.array_equal(layout.features(Encoder(layout, 5).encode(batch))[0], expected)
    single = Encoder(layout, 1).encode(next(iterate(batches, batch)))
    assert np.array_equal(layout.features(single)[0], expected[:1])


@pytest.mark.parametrize("backend", BACKENDS)
def test_weights_carry_a_policy_to_either_back_end(backend):
    env = ecorl_ma.student_env()
    trained, fresh = student_for(env, **QUICK), student_for(env, seed=1, backend=backend)
    trained.learn(env, 100)
    weights = trained.weights()
    assert {array.dtype for array in weights.values()} == {np.dtype(np.float32)}
    assert weights["view.0.weight"].shape == (64, 150) and weights["head.0.weight"].shape == (
        16,
        48,
    )
    fresh.load_weights(weights)
    observation, _ = env.reset(seed=0)
    assert fresh.q_values(observation) == pytest.approx(trained.q_values(observation), abs=1e-4)
    with pytest.raises(InputError, match=r"view.0.weight is \(64, 150\) in them and \(8, 150\)"):
        student_for(env, backend=backend, hidden=[8]).load_weights(weights)


def linear_network(inputs, actions):
    return torch.nn.Linear(inputs[0], actions)


def test_a_users_network_learns_on_the_reference():
    env = Constant()
    options = {"discount": 0, "learning_rate": 0.05, "evaluate": "online"}
    student = student_for(env, network=linear_network, **options)
    assert largest_gap(student.weights(), student_for(env, network=linear_network).weights()) == 0
    student.learn(env, 500)
    assert student.q_values(0) == pytest.approx([1, 1], abs=0.02)
    assert json.loads(json.dumps(student.settings))["backend"] == "torch"


def test_settings_come_from_options_then_the_task_then_the_preset():
    grid, robot = ecorl_ma.student_env(), ecorl_ma.student_env("robot", gamma=0.7)
    paper = student_for(grid, preset="paper", tau=0.5).settings
    assert (paper["batch_size"], paper["reward_scale"], paper["tau"]) == (256, 1, 0.5)
    assert student_for(grid).settings["reward_scale"] == 0.01
    assert student_for(robot, preset="paper").settings["discount"] == 0.7
    assert student_for(robot, discount=0).settings["discount"] == 0


def test_the_manual_lists_every_option():
    manual = (Path(__file__).parents[2] / "docs" / "students.md").read_text(encoding="utf-8")
    assert [name for name in option_parameters(DoubleDQN) if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batchsize": 3}, "the nearest is 'batch_size'"),
        ({"preset": "papr"}, "the nearest is 'paper'"),
        ({"discount": 1.5}, "the nearest valid value is 1"),
        ({"hidden": [8, 0]}, "the nearest valid value is 1"),
        ({"replay_size": 10**13}, "replay_size=10000000000000 needs .* at most"),
        ({"hidden": [10**6, 10**6]}, "this network .* needs"),
        ({"inventory_hidden": [4]}, "a view and an inventory"),
        ({"backend": "numba", "device": "cuda"}, "needs backend=torch"),
        ({"device": "cuda:99"}, "device=cuda:99 cannot be used"),
        ({"device": "gpu"}, "device=gpu cannot be used"),
        ({"network": lambda inputs, actions: torch.nn.Linear(3, 1)}, r"gives shape \(2, 1\)"),
    ],
)
def test_bad_options_are_refused_in_one_line(options, message):
    with pytest.raises(InputError, match=message) as caught:
        student_for(Noise(BOX), **options)
    assert "\n" not in str(caught.value)


def test_spaces_that_it_cannot_use_are_refused():
    with pytest.raises(InputError, match="cannot observe a Text space"):
        student_for(Noise(spaces.Text(3)))
    env = Noise(BOX)
    env.action_space = BOX
    with pytest.raises(InputError, match="needs a Discrete action space"):
        student_for(env)


@pytest.mark.parametrize("backend", BACKENDS)
def test_numbers_that_are_not_finite_stop_it(backend):
    env = Constant(reward=float("nan"))
    with pytest.raises(PluginError, match="loss stopped being finite"):
        student_for(env, backend=backend, **QUICK).learn(env, 50)
    policy = student_for(Noise(BOX), backend=backend).policy()
    with pytest.raises(PluginError, match="outputs stopped being finite"):
        act(policy, [[0, np.nan, 0]], [1])
    with pytest.raises(InputError, match="action mask has shape"):
        act(policy, [[0, 0, 0]], [1], masks=np.ones((1, 2)))
