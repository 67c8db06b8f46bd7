"""`rules=authors`: each rule that differs from the paper's text, by scripted play."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
from grid_helpers import (
    AXE,
    DEER,
    DROP,
    EAST,
    FLOOR,
    METAL,
    NORTH,
    NOTHING,
    PICK_UP,
    WALL,
    WEST,
    WOOD,
    contents,
    distances,
    do_at,
    go_to,
    hand,
    life,
    moves_to,
    planned_score,
    student,
)

import ecorl_ma
from ecorl_ma.plugins import side_by_side
from ecorl_ma.worlds.grid import hunting, tool_making
from ecorl_ma.worlds.grid.crafting import Crafting

WAIT = 6


def tools(**options):
    return tool_making(rules="authors", **options)


def on_floor(world, kind):
    return np.count_nonzero(contents(world.state()) == kind)


def walk(world, tile):
    for action in moves_to(world.state(), np.array(tile)):
        world.step(action)


def tiles_used(world, steps=1500):
    """Where objects lie while the student waits, after those that were there have decayed."""
    seen = set()
    for step in range(steps):
        world.step(WAIT)
        if step > 10:
            seen |= set(map(tuple, np.argwhere(contents(world.state()) > WALL).tolist()))
    return seen


def test_objects_appear_on_any_tile_but_the_start():
    world = life(tools(dynamics=0.5))
    start = tuple(student(world.state()))
    walk(world, (3, 3) if start != (3, 3) else (4, 4))
    assert tiles_used(world) == set(itertools.product(range(1, 7), repeat=2)) - {start}


@pytest.mark.parametrize("rules", ["text", "authors"])
@pytest.mark.parametrize("nearest", [1, 2])
def test_nearest_spawn_keeps_new_objects_away(rules, nearest):
    world = life(tool_making(rules=rules, dynamics=0.5, nearest_spawn=nearest))
    found = set()
    for step in range(500):
        world.step(DROP)
        state = world.state()
        found |= set(distances(state, contents(state) > WALL)) if step > 10 else set()
    assert min(found) == nearest


@pytest.mark.parametrize(
    ("at", "side", "lines"),
    [
        (4, 2, [3, 4]),
        (4, 3, [3, 4, 5]),
        (4, 4, [2, 3, 4, 5]),
        (1, 5, [1, 2, 3, 4]),
        (6, 5, [4, 5, 6]),
    ],
)
def test_the_spawn_distance_is_the_side_of_a_square(at, side, lines):
    world = life(tools(dynamics=0.5))
    start = tuple(student(world.state()))
    walk(world, (at, at))
    world.shape({"spawn_distance": side, "dynamics": 0.5})
    square = set(itertools.product(lines, repeat=2))
    assert tiles_used(world) == square - {start}
    assert set(map(tuple, np.argwhere(world.spawn_distances() <= side).tolist())) == square


def test_the_largest_square_covers_the_floor_from_every_corner():
    task = tools(dynamics=0.5)
    world = life(task)
    for corner in (1, 6):
        walk(world, (corner, corner))
        assert len(tiles_used(world)) == 35
    assert np.nanmax(world.spawn_distances()) == task.knobs["spawn_distance"].high


def test_a_training_layout_ignores_the_spawn_distance_but_a_probe_does_not():
    for seed in range(5):
        shaped, plain = (life(tools(spawn_distance=side), seed) for side in (2, 10))
        assert np.array_equal(shaped.state(), plain.state())
    trials = tools().trials(np.arange(50, dtype=np.uint64), {"spawn_distance": 3}, 10)
    assert trials.observations()["view"][:, 1:4, 1:4, WOOD].sum() == 50


def test_picking_up_the_last_one_spawns_another():
    world = life(tools(resources=1))
    do_at(world, WOOD, PICK_UP)
    assert (hand(world.state()), on_floor(world, WOOD)) == (WOOD, 1)
    world = life(tools(resources=2))
    do_at(world, WOOD, PICK_UP)
    assert on_floor(world, WOOD) == 1
    world = life(hunting(rules="authors"))
    do_at(world, AXE, PICK_UP)
    assert (hand(world.state()), on_floor(world, AXE)) == (AXE, 2)


def test_age_stands_still_in_hand_and_the_view_is_built_before_decay():
    world = life(tools(resources=1, dynamics=0.02), seed=1)  # a lifetime of 50 steps
    go_to(world, WOOD)
    for _ in range(20):
        world.step(WAIT)
    here = tuple(student(world.state()))
    age = world.state()[here][2] + 1
    world.step(PICK_UP)
    for _ in range(100):
        world.step(WAIT)
    assert contents(world.state())[here] == FLOOR
    world.step(DROP)
    assert world.state()[here][2] == age
    for _ in range(49 - age):
        observation = world.step(WAIT)[0]
    assert observation["view"][2, 2, WOOD]
    world.step(PICK_UP)
    assert hand(world.state()) == NOTHING


def test_a_deer_tries_one_direction_and_stays_if_it_is_blocked():
    world = life(hunting(rules="authors", resources=1, dynamics=1))
    stays, expected = 0, 0.0
    for _ in range(4000):
        before = contents(world.state())
        (y, x), *_ = np.argwhere(before == DEER)
        expected += np.mean(before[[y, y, y - 1, y + 1], [x - 1, x + 1, x, x]] != FLOOR)
        world.step(WAIT)
        stays += contents(world.state())[y, x] == DEER
    assert stays == pytest.approx(expected, rel=0.1)


def test_a_deer_can_leave_before_the_axe_falls():
    misses = 0
    for seed in range(50):
        world = life(hunting(rules="authors", resources=1), seed)
        do_at(world, AXE, PICK_UP)
        go_to(world, DEER)
        world.shape({"spawn_distance": 10, "dynamics": 1})
        world.step(DROP)
        misses += contents(world.state())[tuple(student(world.state()))] == AXE
    assert 30 < misses < 50  # it stays only when blocked


def test_the_view_marks_empty_tiles_and_the_inventory_is_repeated():
    world = life(tools(dynamics=0.1))
    held = Counter()
    for action in np.random.default_rng(0).integers(7, size=500):
        observation, state = world.step(action)[0], world.state()
        y, x = student(state)
        around = np.pad(contents(state), 2, constant_values=WALL)[y : y + 5, x : x + 5]
        assert np.array_equal(observation["view"], np.eye(7)[around])
        assert np.array_equal(observation["inventory"], np.eye(7)[hand(state), 2:].repeat(8))
        held[hand(state)] += 1
    assert held.keys() >= {NOTHING, WOOD, METAL}


def test_a_batch_and_trials_show_what_a_single_world_does():
    task = "tool-making:rules=authors,dynamics=0.1"
    together, apart = (ecorl_ma.Run(task, "none", "random", worlds=1, eval_every=0) for _ in "ab")
    batch = side_by_side(together.env)
    for action in np.random.default_rng(0).integers(7, size=300):
        batch.observe()
        seen, alone = batch.step(np.array([action])).observations, apart.env.step(action)[0]
        assert all(np.array_equal(seen[part][0], alone[part]) for part in alone)
    trials = tools().trials(np.arange(20, dtype=np.uint64), {}, 100)
    while not trials.observations()["inventory"].any():
        trials.step(trials.planned_actions())
    for row, inventory in enumerate(trials.observations()["inventory"]):
        assert np.array_equal(inventory, (np.arange(5) == trials.scene(row).hand).repeat(8))


def test_the_seventh_action_does_nothing_and_exists_only_here():
    world = life(tools())
    do_at(world, WOOD, PICK_UP)
    before = world.state()[..., :2]
    world.step(WAIT)
    assert np.array_equal(world.state()[..., :2], before)
    with pytest.raises(ecorl_ma.InputError, match="from 0 to 5"):
        life(tool_making()).step(WAIT)


def test_a_time_out_is_terminal_and_its_layout_is_replayed_until_the_epoch_ends():
    env = ecorl_ma.student_env(tools(), episodic=True)
    env.reset(seed=0)
    layouts = []
    for _ in range(6):
        layouts.append(env.world.state().tobytes())
        ends = [env.step(action)[2:4] for action in [WEST, NORTH, EAST, WAIT] * 25]
        assert ends == [(False, False)] * 99 + [(True, False)]
        env.reset()
    assert [layout == layouts[0] for layout in layouts] == [True] * 5 + [False]


def test_a_solve_brings_a_new_layout_and_the_end_of_an_epoch_truncates():
    world = life(tools(horizon=1000), episodic=True)
    first = world.state()[..., :2]
    do_at(world, WOOD, PICK_UP)
    do_at(world, METAL, DROP)
    assert world.step(PICK_UP)[3:] == (True, True, False)
    world.reset()
    assert not np.array_equal(world.state()[..., :2], first)
    world = pickle.loads(pickle.dumps(world))
    while not any(ends := world.step(WAIT)[4:]):
        pass
    assert (ends, world.visits().clip(0).sum()) == ((False, True), 500)


@pytest.mark.parametrize(
    ("reward", "penalty"), [("sparse", 0), ("subgoal", 0), ("one-time", -100), ("distance", -100)]
)
def test_shaped_rewards_punish_a_drop_and_a_product_left_lying(reward, penalty):
    world = life(tools(), reward=reward)
    do_at(world, WOOD, PICK_UP)
    assert world.step(DROP)[1] == penalty
    world.step(PICK_UP)
    do_at(world, METAL, DROP)
    at_once = pickle.loads(pickle.dumps(world))
    assert [world.step(action)[1] for action in (WAIT, WAIT, PICK_UP)] == [penalty, 0, 100]
    assert at_once.step(PICK_UP)[1] == 100


@pytest.mark.parametrize(("make", "late", "early"), [(tool_making, 0, 0), (hunting, 0.1, 0.2)])
def test_the_two_validation_protocols(make, late, early):
    task = make(rules="authors")
    protocols = [(task, 1, 100, late), (task.suites()["early"].task, 2, 200, early)]
    for variant, each, steps, moving in protocols:
        assert variant.validation.steps == steps
        trials = variant.trials(np.arange(2000, dtype=np.uint64), {}, steps)
        before = [trials.scene(row).contents for row in range(2000)]
        assert {np.count_nonzero(tiles >= 0) for tiles in before} == {2 * each}
        trials.step(np.full(2000, WAIT))
        moved = np.mean([(trials.scene(row).contents != before[row]).any() for row in range(2000)])
        # About a fifth of a deer's moves are blocked.
        assert moved == pytest.approx(1 - (1 - 0.8 * moving) ** each, abs=0.025)


def test_one_run_records_both_protocols():
    run = ecorl_ma.Run("tool-making:rules=authors", "none", "random", steps=500, suites=["early"])
    run.train()
    assert [row[:2] for row in run.suite_curve] == [(0, "early"), (500, "early")]
    assert run.suite_curve[-1][2] > run.curve[-1].score


@pytest.mark.parametrize("make", [tool_making, hunting, Crafting])
def test_the_planner_solves_each_task(make):
    task = make(rules="authors")
    assert planned_score(task) == planned_score(task.suites()["early"].task) == 1
