"""Every task and condition, under the libraries' own tests."""

import functools
import itertools
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import pettingzoo
import pettingzoo.test as zoo
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import ecorl_ma
from ecorl_ma.adapters.game_env import ShapingEnv

OWN_TASK = str(Path(__file__).parents[2] / "examples" / "axe_then_hunt.toml")
GRID_REWARDS = ("sparse", "subgoal", "one-time", "distance")
CYCLES = 20

# PettingZoo's advice suits agents that are alike, and states larger than the robot's. Any other
# warning fails.
pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore:We recommend agents to be named",
    "ignore:The class of (observation|action) spaces is different",
    "ignore:Agents have different (observation|action) space sizes",
    "ignore:Observations (have different number of dimensions|are different shapes)",
    "ignore:State (is a single number|numpy array is all zeros)",
)


def conditions():
    """Dynamics × episodes × variant: in full on tool-making, and every pair on the other tasks."""
    grid = [*({"reward": name} for name in GRID_REWARDS), {"layout": "walls"}, {"recall": True}]
    food = [{"reward": "sparse"}, {"reward": "distance"}, {"recall": True}]
    tasks = {
        "tool-making": ([0, 0.2], grid),
        "hunting": ([0, 0.2], grid),
        "crafting": ([0, 0.2], [{"reward": "sparse"}, {"reward": "distance", "depth": 4}]),
        OWN_TASK: ([0, 0.2], grid),
        "food-collector": ([0, 8], food),
        "robot": ([None], [{}]),
    }
    for task, (speeds, variants) in tasks.items():
        for dynamics, episodic, variant in itertools.product(speeds, [False, True], variants):
            odd = (bool(dynamics) + episodic + variants.index(variant)) % 2
            if odd and task not in ("tool-making", "robot"):
                continue
            options = {"episodic": episodic, **variant}
            options |= {} if dynamics is None else {"dynamics": dynamics}
            name = ",".join(f"{key}={value}" for key, value in options.items())
            yield pytest.param(task, options, id=f"{Path(task).stem}:{name}")

    for task, episodic in itertools.product(["tool-making", "hunting"], [False, True]):
        options = {"rules": "authors", "dynamics": 0.2, "episodic": episodic}
        yield pytest.param(task, options, id=f"{task}:rules=authors,episodic={episodic}")

    for trail in (True, False):
        yield pytest.param("maze", {"episodic": True, "trail": trail}, id=f"maze:trail={trail}")


@pytest.fixture(autouse=True)
def _no_pause_between_frames(monkeypatch):
    monkeypatch.setitem(ShapingEnv.metadata, "render_fps", 10_000)


@pytest.mark.parametrize(("task", "options"), list(conditions()))
def test_the_libraries_accept_it(task, options):
    # Short, so that the checks cross the ends of lessons and episodes.
    options = options | {"lesson_steps": 3, "horizon": 7}
    parallel = functools.partial(ecorl_ma.parallel_env, task, **options)
    aec = functools.partial(ecorl_ma.env, task, **options)

    zoo.parallel_api_test(parallel(), CYCLES)
    zoo.api_test(aec(), CYCLES)
    zoo.parallel_seed_test(parallel, CYCLES)
    zoo.seed_test(aec, CYCLES)
    zoo.state_test(aec(), parallel(), CYCLES)
    zoo.render_test(aec)
    zoo.max_cycles_test(SimpleNamespace(parallel_env=parallel, env=aec))

    view = gymnasium.make("ecorl_ma/ToolMaking-v0", task=task, teacher="uniform", **options)
    check_env(view.unwrapped)
    sb3_check_env(view.unwrapped)


@pytest.mark.parametrize(
    ("task", "zoo_id", "gym_id"),
    [
        ("tool-making", "ecorl_ma/tool_making-v0", "ecorl_ma:ecorl_ma/ToolMaking-v0"),
        ("hunting", "ecorl_ma/hunting-v0", "ecorl_ma:ecorl_ma/Hunting-v0"),
        ("crafting", "ecorl_ma/crafting-v0", "ecorl_ma:ecorl_ma/Crafting-v0"),
        ("food-collector", "ecorl_ma/food_collector-v0", "ecorl_ma:ecorl_ma/FoodCollector-v0"),
        ("robot", "ecorl_ma/robot-v0", "ecorl_ma:ecorl_ma/Robot-v0"),
    ],
)
def test_each_registered_id_gives_its_task_with_the_options_passed(task, zoo_id, gym_id):
    direct = ecorl_ma.parallel_env(task)
    direct.reset(seed=3)
    for kind, base in (("parallel", pettingzoo.ParallelEnv), ("aec", pettingzoo.AECEnv)):
        made = pettingzoo.make(kind, zoo_id, lesson_steps=9)
        made.reset(seed=3)
        assert isinstance(made, base)
        assert made.unwrapped.game.lesson_steps == 9
        assert data_equivalence(made.state(), direct.state())

    options = {"teacher": "linear:every=20000", "render_mode": "ansi"}
    made, view = gymnasium.make(gym_id, **options), ecorl_ma.student_env(task, **options)
    assert data_equivalence(made.reset(seed=3), view.reset(seed=3))
    assert made.render() == view.render()
    assert made.spec.max_episode_steps is None


def test_a_vector_env_gives_each_copy_its_own_teacher():
    envs = gymnasium.make_vec(
        "ecorl_ma/Hunting-v0", 3, "sync", teacher="uniform:knobs=dynamics", lesson_steps=2
    )
    envs.reset(seed=0)
    *_, infos = envs.step([0, 1, 2])
    assert len(set(infos["shaping"]["dynamics"])) == 3
