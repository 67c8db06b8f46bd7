"""Other people's envs play as tasks exactly as they do bare."""

import gymnasium
import minigrid  # noqa: F401  registers its envs
import pytest
from gymnasium.utils.env_checker import data_equivalence

import ecorl_ma
from ecorl_ma.support.seeding import split_seed

FAMILIES = tuple(f"gymnasium.envs.{name}." for name in ("classic_control", "toy_text", "box2d"))
ENVS = [
    *(id for id, spec in gymnasium.registry.items() if str(spec.entry_point).startswith(FAMILIES)),
    "MiniGrid-DoorKey-5x5-v0",
    "MiniGrid-LavaCrossingS9N1-v0",
    "MiniGrid-Dynamic-Obstacles-5x5-v0",
    "Hopper-v5",
]
UNLIMITED = ("Blackjack", "CliffWalking")


def same(ours, theirs):
    return data_equivalence(ours, theirs, exact=True)


def assert_sees_the_same(ours, theirs, space):
    if isinstance(theirs, dict):
        theirs = {key: part for key, part in theirs.items() if key != "mission"}
        assert ours.keys() == theirs.keys()
    assert same(gymnasium.spaces.flatten(space, ours), gymnasium.spaces.flatten(space, theirs))


def test_every_family_is_there():
    assert {"CartPole-v1", "Taxi-v4", "Blackjack-v1", "CarRacing-v3"} < set(ENVS)


@pytest.mark.filterwarnings("ignore:.*(out of date|is text|observation space)")
@pytest.mark.parametrize("id", ENVS)
def test_a_task_gives_the_observations_rewards_ends_and_info_of_the_bare_env(id):
    if id.startswith(("Lunar", "Bipedal", "CarRacing")):
        pytest.importorskip("Box2D")
    task = ecorl_ma.GymTask(
        id,
        knobs=[ecorl_ma.Knob("unused", 0, 1, 0)],
        apply=lambda env, shaping: None,
        success=0,
        horizon=1000 if id.startswith(UNLIMITED) else None,
    )
    ours, bare = ecorl_ma.student_env(task, episodic=True), gymnasium.make(id)
    assert task.action_space == bare.action_space
    bare.action_space.seed(0)
    got, expected = ours.reset(seed=3), bare.reset(seed=split_seed(3).world)
    for _ in range(10 if id.startswith("CarRacing") else 270):
        assert_sees_the_same(got[0], expected[0], task.observation_space)
        assert got[1:-1] == expected[1:-1]
        assert same({key: got[-1][key] for key in expected[-1]}, expected[-1])
        if any(expected[2:4]):
            got, expected = ours.reset(), bare.reset()
        else:
            action = bare.action_space.sample()
            got, expected = ours.step(action), bare.step(action)
