"""The crafting task, and the `head_start` knob that task files share with it."""

import itertools

import numpy as np
import pytest
from grid_helpers import DROP, NOTHING, PICK_UP, WEST, chain, contents, do_at, hand, planned_score

import ecorl_ma
from ecorl_ma import InputError
from ecorl_ma.worlds.grid import sprites
from ecorl_ma.worlds.grid.crafting import Crafting

WOOD, METAL, AXE, TREE, PLANK, TAR, BOAT = range(2, 9)
SOLVE_AT_DEPTH_3 = [
    (WOOD, PICK_UP),
    (METAL, DROP),
    (AXE, PICK_UP),
    (TREE, DROP),
    (PLANK, PICK_UP),
    (TAR, DROP),
    (BOAT, PICK_UP),
]
AFTER_EACH_MOVE = [
    (NOTHING, [WOOD, METAL, TREE, TAR]),
    (WOOD, [METAL, TREE, TAR]),
    (NOTHING, [AXE, TREE, TAR]),
    (AXE, [TREE, TAR]),
    (NOTHING, [PLANK, TAR]),
    (PLANK, [TAR]),
]


def holdings(world):
    """What is in hand, and the objects on the floor."""
    state = world.state()
    return hand(state), sorted(contents(state)[contents(state) >= WOOD])


def started(task, head_start, *, episodic, **knobs):
    world = task.world(0, episodic=episodic, reward="sparse")
    world.shape({"spawn_distance": 10, "head_start": head_start, **knobs})
    world.reset()
    return world


@pytest.mark.parametrize("head_start", range(6))
def test_a_head_start_is_the_state_that_playing_reaches_and_leaves_the_rest_to_do(head_start):
    world = started(Crafting(depth=3), head_start, episodic=True)
    for move in range(head_start, 6):
        assert holdings(world) == AFTER_EACH_MOVE[move]
        assert do_at(world, *SOLVE_AT_DEPTH_3[move])[1] == 0
    assert do_at(world, BOAT, PICK_UP)[1:5] == (100, 100, True, True)


@pytest.mark.parametrize(("before", "after"), [(0, 5), (5, 0), (2, 1), (1, 4), (3, 3)])
def test_in_a_life_a_new_head_start_waits_for_the_next_solve(before, after):
    world = started(Crafting(depth=3), before, episodic=False)
    world.shape({"spawn_distance": 10, "head_start": after})
    assert holdings(world) == AFTER_EACH_MOVE[before]
    for kind, action in SOLVE_AT_DEPTH_3[before:]:
        observation, reward, *_ = do_at(world, kind, action)
    assert reward == 100 and holdings(world) == AFTER_EACH_MOVE[after]
    assert observation["inventory"].sum() == after % 2


def easy_after_the_first_lesson(report):
    return {"head_start": 3 if report.step else 0}


@pytest.mark.parametrize(("episodic", "waits_until"), [(True, 25), (False, 60)])
def test_the_record_credits_a_head_start_only_once_it_is_given(episodic, waits_until):
    options = {"episodic": episodic, "horizon": 25, "lesson_steps": 10, "recall": False}
    env = ecorl_ma.student_env("crafting", easy_after_the_first_lesson, **options)
    env.reset(seed=0)
    recorded = []
    for _ in range(60):
        *_, truncated, info = env.step(WEST)
        recorded.append(info["shaping"]["head_start"])
        if truncated:
            env.reset()
    assert recorded == [0] * waits_until + [3] * (60 - waits_until)


def test_the_tree_cannot_be_picked_up():
    world = started(Crafting(), 2, episodic=True)
    do_at(world, TREE, PICK_UP)
    assert holdings(world) == (NOTHING, [AXE, TREE])


def test_a_dynamic_world_replaces_what_decays_only_if_the_goal_still_takes_it():
    world = started(Crafting(), 3, episodic=False, dynamics=0.02)
    floors = []
    for _ in range(2000):
        world.step(WEST)
        floors.append(holdings(world)[1])
    assert all(TREE in floor for floor in floors)
    assert 0.3 < np.mean([WOOD in floor for floor in floors]) < 0.9


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_the_planner_solves_it_from_every_head_start(depth):
    task = Crafting(depth=depth)
    assert task.validation.steps == 100 * depth
    assert task.knobs["head_start"].settings() == list(range(2 * depth))[::-1]
    for head_start in range(2 * depth):
        assert planned_score(task, tasks=30, shaping={"head_start": head_start}) == 1


def test_validation_has_no_head_start_and_probes_have_the_one_asked_for():
    task, seeds = Crafting(head_start=3), np.arange(5, dtype=np.uint64)
    assert not task.trials(seeds, {}, 10).observations()["inventory"].any()
    held = task.trials(seeds, {"head_start": 1}, 10).observations()["inventory"]
    assert held.tolist() == [[1, 0, 0, 0, 0]] * 5


def test_a_task_file_has_the_knob_only_when_asked():
    assert "head_start" not in chain().knobs
    assert chain(head_start=True).knobs["head_start"].default == 0
    assert chain(head_start=2).knobs["head_start"].default == 2
    deer = 5
    world = started(chain(head_start=True), 2, episodic=True)
    assert holdings(world) == (NOTHING, [WOOD, METAL, AXE, deer, deer])  # of two each, one is used


def test_every_object_has_a_picture_and_a_letter_of_its_own():
    task = Crafting(depth=4)
    pictures = [np.array(sprites.picture(name, 48), int) for name in task.blueprint.kinds]
    assert min(np.abs(a - b).mean() for a, b in itertools.combinations(pictures, 2)) > 25
    legend = started(task, 0, episodic=True).text().splitlines()[-1]
    assert len({entry[0] for entry in legend.split(", ")}) == 9


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("crafting:depth=5", "the nearest valid value is 4"),
        ("crafting:head_start=4", "head_start=4 is outside 0 to 3"),
        ("hunting:head_start=-1", "head_start=-1 is outside 0 to 1"),
        ("crafting:size=5,resources=3", "the nearest valid value is 2"),
    ],
)
def test_impossible_options_are_refused(task, message):
    with pytest.raises(InputError, match=message):
        ecorl_ma.parallel_env(task)
