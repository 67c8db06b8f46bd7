"""What SB3 students learn and how they are evaluated, against answers known beforehand."""

import numpy as np
import pytest
import torch
from sb3_helpers import TINY, untrained
from stable_baselines3.common.type_aliases import ReplayBufferSamples

from ecorl_ma.core.task import Validation
from ecorl_ma.mdp import recycling_robot, solve
from ecorl_ma.training.evaluation import play, validate
from ecorl_ma.worlds.robot import ACTIONS, STATES

BOTH_STATES = np.arange(2)
MASKS = np.array([[1, 1, 0], [1, 1, 1]], np.int8)


def greedy_actions(student):
    chosen = student.policy().act(BOTH_STATES, masks=MASKS, starts=np.ones(2, bool))
    return [ACTIONS[action] for action in chosen]


@pytest.mark.parametrize(("r_rescue", "when_low"), [(-1.5, "recharge"), (0, "search")])
@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("sb3-dqn:target_update_interval=100,train_freq=250", 3000),
        ("sb3-maskable-ppo:n_steps=250", 3000),
    ],
)
def test_it_finds_the_robots_optimal_policy_on_both_sides(name, steps, r_rescue, when_low):
    rules = {"beta": 0.6, "r_rescue": r_rescue}
    optimal = solve(recycling_robot(**rules)).optimal
    assert [list(optimal[state]) for state in STATES] == [["search"], [when_low]]
    student, env = untrained(name, "robot", steps, lesson_steps=250, **rules)
    student.learn(env, steps)
    assert greedy_actions(student) == ["search", when_low]


@pytest.mark.parametrize(
    "name",
    [
        "sb3-dqn:gradient_steps=5,batch_size=32,target_update_interval=20,learning_starts=0,train_freq=20",
        "sb3-ppo:n_epochs=4,batch_size=20,n_steps=20",
    ],
)
def test_time_limits_are_not_learned_as_ends(name):
    # Every step pays 1, so the value is 1 / (1 - 0.5) = 2. Ends learned as ends would give 1.
    rules = dict.fromkeys(("r_search", "r_wait", "r_recharge", "r_rescue"), 1)
    options = ",net_arch=8,learning_rate=0.02,reward_scale=1"
    student, env = untrained(name + options, "robot", episodic=True, horizon=1, gamma=0.5, **rules)
    student.learn(env, 500)
    policy = student.model.policy
    values = getattr(policy, "predict_values", None) or policy.q_net
    assert values(torch.arange(2)).numpy(force=True) == pytest.approx(2, abs=0.15)


def test_the_double_dqn_loss_matches_one_worked_by_hand():
    student, _ = untrained("sb3-double-dqn:gamma=0.5,net_arch=[]", "robot")
    online, target = [[1, 2, 0], [5, 3, 4]], [[7, 9, 8], [2, 10, 6]]  # by state, then action
    tables = {"q_net": online, "q_net_target": target}
    student.load_weights(
        {f"{net}.q_net.0.weight": np.transpose(table) for net, table in tables.items()}
        | {f"{net}.q_net.0.bias": np.zeros(3) for net in tables}
    )
    column = lambda *values: torch.tensor(values)[:, None]  # noqa: E731
    batch = ReplayBufferSamples(
        observations=column(0, 1),
        actions=column(1, 2),
        next_observations=column(1, 0),
        dones=column(0.0, 1.0),
        rewards=column(1.5, 1.0),
    )
    # Row 1: online picks action 0, which the target values at 2 (plain DQN would take 10), so the
    # error is 1.5 + 0.5 × 2 - 2 = 0.5. Row 2 ends: 1 - 4 = -3. Huber's loss is 0.125 and 2.5.
    assert student.model.loss(batch).item() == pytest.approx((0.125 + 2.5) / 2)


def test_a_masked_learner_takes_no_masked_action_in_training_or_evaluation(monkeypatch):
    student, env = untrained(TINY["sb3-maskable-ppo"], "robot")
    student.load_weights(student.weights() | {"action_net.bias": np.array([3, 0, 6])})
    unmasked = student.policy().act(BOTH_STATES, masks=None, starts=np.ones(2, bool))
    assert ACTIONS[unmasked[0]] == "recharge"  # so only the mask keeps it from that action

    infos, step = [], env.step
    monkeypatch.setattr(env, "step", lambda a: infos.append((result := step(a))[4]) or result)
    student.learn(env, 60)
    assert [info["masked_action"] for info in infos] == [False] * 60
    # Search, then recharge, is optimal. A masked recharge would act as a wait and score less.
    assert validate(env.task, student.policy(), env.task.validation, 0).score == 1


def test_a_recurrent_students_memory_is_carried_through_validation():
    student, env = untrained(TINY["sb3-recurrent-ppo"], "hunting")
    rng = np.random.default_rng(0)
    student.load_weights({k: rng.normal(size=v.shape) for k, v in student.weights().items()})
    policy, seen, chosen = student.policy(), [], []

    class Recording:
        def act(self, observations, **rest):
            seen.append(np.hstack([part.reshape(3, -1) for part in observations.values()]))
            chosen.append(policy.act(observations, **rest))
            return chosen[-1]

    for _ in range(2):  # the second play must start from an empty memory
        seen.clear(), chosen.clear()
        trials = env.task.trials(np.arange(3, dtype=np.uint64), {}, 10)
        list(play(trials, Recording(), env.action_space, 10, Validation().epsilon, rng))

    def alone(row, remember):
        memory = None
        for batch in seen:
            action, after = student.model.predict(batch[row], memory, deterministic=True)
            memory = after if remember else None
            yield int(action)

    by_row = np.transpose(chosen).tolist()
    assert by_row == [list(alone(row, remember=True)) for row in range(3)]
    assert by_row != [list(alone(row, remember=False)) for row in range(3)]


def test_a_policy_keeps_the_weights_that_it_was_made_with():
    student, _ = untrained(TINY["sb3-ppo"], "robot")
    student.load_weights(student.weights() | {"action_net.bias": np.array([0, 9, 0])})
    earlier = student.policy()
    student.load_weights(student.weights() | {"action_net.bias": np.array([9, 0, 0])})
    assert greedy_actions(student) == ["search", "search"]
    assert earlier.act(BOTH_STATES, masks=None, starts=np.ones(2, bool)).tolist() == [1, 1]
