"""The compiled rules of every grid task. A life and a batch of trials take the same `_step`.

They follow the paper's text, or where `world.authors` is set, its authors' code.
"""

import math

import numpy as np

from ecorl_ma.support.compiled import below, compiled_with, uniform
from ecorl_ma.support.errors import InputError
from ecorl_ma.worlds.grid.objects import (
    distance_to,
    in_range,
    inlined,
    internal,
    neighbour_of,
    place,
    place_at_start,
    put,
    remove,
    stock,
    wander,
)
from ecorl_ma.worlds.grid.state import (
    EMPTY,
    INVENTORY_COPIES,
    NOWHERE,
    SIGHT,
    SOLVE_REWARD,
    VIEW,
    WALL,
    Action,
    Record,
    Reward,
)

DROP_PENALTY = -100.0
DISTANCE_COST = 0.01
CROWDED_SHARE = 1 / 8

compiled = compiled_with(_nrt=False)


# What the world does by itself


@inlined
def _move_and_decay(world: Record, tiles: np.ndarray, content: int) -> None:
    kind = world.kinds[content]
    if kind.moves:
        at = kind.oldest
        while at != NOWHERE:
            following = tiles[at].newer
            if uniform(world.stream) < world.dynamics:
                wander(world, tiles, at)
            at = following
    if kind.decays:
        while kind.count and world.clock - tiles[kind.oldest].placed_at >= kind.lifetime:
            remove(world, tiles, kind.oldest)


@inlined
def _change(world: Record, tiles: np.ndarray) -> None:
    if world.dynamics > 0:
        for content in range(world.kind_count):
            _move_and_decay(world, tiles, content)


@inlined
def _spawns_by_chance(world: Record, kind: Record) -> bool:
    crowded = kind.count > world.floor_tiles * CROWDED_SHARE
    return kind.spawns and not crowded and uniform(world.stream) < world.dynamics


@inlined
def _missing(world: Record, kind: Record, present: int) -> int:
    missing = kind.at_least - present
    if missing > 0 and kind.on_demand:
        _count_demand(world)
        missing -= kind.takes - kind.demand  # those that have gone into products
    return missing


@inlined
def _supply(world: Record, tiles: np.ndarray, content: int) -> None:
    kind = world.kinds[content]
    if _spawns_by_chance(world, kind):
        place(world, tiles, content)
    for _ in range(_missing(world, kind, stock(world, content))):
        place(world, tiles, content)


@internal
def _supply_as_authors(world: Record, tiles: np.ndarray) -> None:
    """At most one of a kind appears in a step, and one in hand does not count."""
    for content in range(world.kind_count):
        kind = world.kinds[content]
        if _missing(world, kind, kind.count) > 0 or _spawns_by_chance(world, kind):
            place(world, tiles, content)


@internal
def _count_demand(world: Record) -> None:
    """Set each kind's `demand`: how many the goal still takes, given the products that exist."""
    for content in range(world.kind_count):
        world.kinds[content].demand = content == world.goal
    for link in range(world.chain_length):
        product = world.kinds[world.chain[link]]
        missing = max(0, product.demand - stock(world, world.chain[link]))
        world.kinds[product.first].demand += missing
        world.kinds[product.second].demand += missing


@internal
def _give_head_start(world: Record, tiles: np.ndarray) -> None:
    """Take the ingredients that the head start uses, and supply its products."""
    world.hand, world.head_start_in_play = world.head_start_hand, world.head_start
    world.hand_age = 0
    for content in range(world.kind_count):
        kind = world.kinds[content]
        for _ in range(min(-kind.head_start, kind.count)):
            remove(world, tiles, kind.oldest)
        for _ in range(kind.head_start - kind.count):
            place(world, tiles, content)


# Rewards


@internal
def _needed_next(world: Record) -> tuple[int, int]:
    """The kinds worth picking up and those worth dropping on, each as a set of bits.

    Works down from the goal to the products that are missing and can be made at once.
    """
    if world.kinds[world.goal].count:
        return 1 << world.goal, 0
    _count_demand(world)
    to_fetch = partners = 0
    for link in range(world.chain_length):
        product = world.kinds[world.chain[link]]
        if product.demand <= stock(world, world.chain[link]):
            continue
        first, second = product.first, product.second
        if stock(world, first) and stock(world, second) > (first == second):
            to_fetch |= world.kinds[first].portable << first
            to_fetch |= world.kinds[second].portable << second
            partners |= (world.hand == first) << second | (world.hand == second) << first
    return to_fetch, partners


@internal
def _distance_to_needed(world: Record, tiles: np.ndarray) -> int:
    to_fetch, partners = _needed_next(world)
    needed, nearest = partners if partners else to_fetch, len(tiles)
    for content in range(world.kind_count):
        at = world.kinds[content].oldest if needed >> content & 1 else NOWHERE
        while at != NOWHERE:
            nearest = min(nearest, distance_to(world, at))
            at = tiles[at].newer
    return nearest if nearest < len(tiles) else 0


@internal
def _bonus(world: Record, paid_before: int) -> float:
    if world.reward == Reward.SPARSE:
        return 0.0
    return 1.0 if world.reward == Reward.SUBGOAL or not paid_before else 0.0


@internal
def _punishes_setbacks(world: Record) -> bool:
    return world.reward == Reward.ONE_TIME or (world.authors and world.reward == Reward.DISTANCE)


# What the student does


@internal
def _pick_up(world: Record, tiles: np.ndarray, at: int) -> float:
    content = tiles[at].content
    if world.hand != EMPTY or content == EMPTY or not world.kinds[content].portable:
        return 0.0
    remove(world, tiles, at)
    if content == world.goal:
        world.paid_pick_ups = world.paid_products = 0
        return SOLVE_REWARD
    world.hand = content
    world.hand_age = world.clock - tiles[at].placed_at if world.authors else 0
    product = world.kinds[content].feeds
    if product == EMPTY:
        return 0.0
    bonus = _bonus(world, world.paid_pick_ups >> product & 1)
    world.paid_pick_ups |= 1 << product
    return bonus


@internal
def _drop(world: Record, tiles: np.ndarray, at: int) -> float:
    if world.hand == EMPTY:
        return 0.0
    held, content = world.kinds[world.hand], tiles[at].content
    if content == EMPTY:
        put(world, tiles, at, world.hand, world.clock - world.hand_age)
        world.hand = EMPTY
        return DROP_PENALTY if _punishes_setbacks(world) and held.feeds != EMPTY else 0.0
    product = held.makes[content]
    if product == EMPTY:
        return 0.0
    remove(world, tiles, at)
    put(world, tiles, at, product, world.clock)
    world.hand = EMPTY
    if product != world.goal and world.kinds[product].feeds == EMPTY:
        return 0.0
    world.product_waits = world.kinds[product].portable
    bonus = _bonus(world, world.paid_products >> product & 1)
    world.paid_products |= 1 << product
    return bonus


@inlined
def _act(world: Record, tiles: np.ndarray, action: int) -> float:
    at = world.y * world.width + world.x
    if action == Action.PICK_UP:
        return _pick_up(world, tiles, at)
    if action == Action.DROP:
        return _drop(world, tiles, at)
    if action != Action.WAIT and tiles[neighbour_of(world, at, action)].content != WALL:
        world.x += (action == Action.EAST) - (action == Action.WEST)
        world.y += (action == Action.SOUTH) - (action == Action.NORTH)
    return 0.0


@inlined
def _check_action(world: Record, action: int) -> None:
    if not 0 <= action < Action.WAIT.value + world.authors:
        raise InputError("a grid action is a whole number from 0 to 5, or to 6 with rules=authors")


@internal
def _act_as_authors(world: Record, tiles: np.ndarray, action: int) -> float:
    """Objects move and decay before the action, so what the student saw may be gone."""
    _change(world, tiles)
    leaves_product = world.product_waits and action != Action.PICK_UP
    world.product_waits = False
    reward = _act(world, tiles, action)
    return DROP_PENALTY if leaves_product and _punishes_setbacks(world) else reward


@inlined
def _step(world: Record, tiles: np.ndarray, action: int) -> float:
    """Take one step and return its reward, which is SOLVE_REWARD for a solve and only then."""
    _check_action(world, action)
    world.clock += 1
    reward = _act_as_authors(world, tiles, action) if world.authors else _act(world, tiles, action)
    if reward == SOLVE_REWARD and world.endless:
        _give_head_start(world, tiles)
    if world.authors:
        _supply_as_authors(world, tiles)
    else:
        _change(world, tiles)
        for content in range(world.kind_count):
            _supply(world, tiles, content)
    if world.reward == Reward.DISTANCE and reward == 0:
        return 0.0 - DISTANCE_COST * _distance_to_needed(world, tiles)
    return reward


# What the student observes


@internal
def _look_as_authors(world: Record, tiles: np.ndarray, view: np.ndarray) -> None:
    """Channel 0 is an empty tile and channel 1 a wall, as is every tile off the grid."""
    for row in range(VIEW):
        for column in range(VIEW):
            x, y = world.x - SIGHT + column, world.y - SIGHT + row
            on_grid = 0 <= x < world.width and 0 <= y < world.height
            view[row, column, (tiles[y * world.width + x].content if on_grid else WALL) - EMPTY] = 1


@inlined
def _show_hand(world: Record, inventory: np.ndarray) -> None:
    """Mark what the student carries in `inventory`, which starts as zeros."""
    copies = INVENTORY_COPIES if world.authors else 1
    for copy in range(0 if world.hand == EMPTY else copies):
        inventory[world.hand * copies + copy] = 1


@inlined
def _look(world: Record, tiles: np.ndarray, view: np.ndarray) -> None:
    """Mark what the student sees in `view`, which starts as zeros. Channel 0 is the wall."""
    if world.authors:
        _look_as_authors(world, tiles, view)
        return
    left, top, width = world.x - SIGHT, world.y - SIGHT, world.width
    for y in range(max(0, top), min(world.height, top + VIEW)):
        for x in range(max(0, left), min(width, left + VIEW)):
            # Unsigned indices and a write for every tile spare branches that are hard to predict.
            content = tiles[np.uintp(y * width + x)].content
            channel = np.uintp(max(0, content - WALL))
            view[np.uintp(y - top), np.uintp(x - left), channel] = content != EMPTY


# Calls from Python


@compiled
def set_knobs(worlds: np.ndarray, spawn_distance: int, dynamics: float) -> None:
    for world in worlds:
        world.spawn_distance, world.dynamics = spawn_distance, dynamics
        for content in range(world.kind_count):
            kind = world.kinds[content]
            kind.lifetime = np.floor(kind.at_start / dynamics + 0.5) if dynamics else math.inf


@compiled
def set_head_start(worlds: np.ndarray, moves: int, change: np.ndarray, hand: int) -> None:
    for world in worlds:
        world.head_start, world.head_start_hand = moves, hand
        for content in range(world.kind_count):
            world.kinds[content].head_start = change[content]


@compiled
def lay_out(worlds: np.ndarray, all_tiles: np.ndarray) -> None:
    """Clear each world, then place the student, the supply and the head start."""
    for row, world in enumerate(worlds):
        tiles = all_tiles[row]
        for content in range(world.kind_count):
            while world.kinds[content].count:
                remove(world, tiles, world.kinds[content].oldest)
        world.hand, world.head_start_in_play = world.head_start_hand, world.head_start
        world.paid_pick_ups = world.paid_products = world.hand_age = 0
        world.product_waits = False
        at = below(world.stream, len(tiles))
        while tiles[at].content == WALL:
            at = below(world.stream, len(tiles))
        world.start = at
        world.y, world.x = divmod(at, world.width)
        for content in range(world.kind_count):
            for _ in range(world.kinds[content].at_start + world.kinds[content].head_start):
                place_at_start(world, tiles, content)


@compiled
def recall(worlds: np.ndarray, all_tiles: np.ndarray) -> None:
    """Place again the ingredients that lie beyond the spawn distance."""
    world, tiles = worlds[0], all_tiles[0]
    for content in range(world.kind_count):
        kind = world.kinds[content]
        at = kind.oldest
        for _ in range(kind.count if kind.ingredient else 0):
            following = tiles[at].newer
            if not in_range(world, at):
                remove(world, tiles, at)
                place(world, tiles, content)
            at = following


@compiled
def raise_head_start(worlds: np.ndarray, all_tiles: np.ndarray) -> None:
    """In a life that has begun, give a head start above the one in play without a solve."""
    world = worlds[0]
    if world.endless and world.clock and world.head_start > world.head_start_in_play:
        _give_head_start(world, all_tiles[0])


@compiled
def start_life(worlds: np.ndarray, all_tiles: np.ndarray, view: np.ndarray) -> int:
    """Lay a batch of one out and fill `view`; return what is in hand."""
    lay_out(worlds, all_tiles)
    _look(worlds[0], all_tiles[0], view)
    return worlds[0].hand


@inlined
def _live(
    world: Record, tiles: np.ndarray, visits: np.ndarray, action: int, view: np.ndarray
) -> float:
    reward = _step(world, tiles, action)
    visits[world.y, world.x] += 1
    _look(world, tiles, view)
    return reward


@compiled
def step_life(
    worlds: np.ndarray, all_tiles: np.ndarray, visits: np.ndarray, action: int, view: np.ndarray
) -> tuple[float, int]:
    """Step a batch of one and fill `view`; return the reward and what is in hand."""
    return _live(worlds[0], all_tiles[0], visits, action, view), worlds[0].hand


@inlined
def _clear(array: np.ndarray) -> None:
    cells = array.flat
    for cell in range(array.size):
        cells[cell] = 0


@compiled
def restart_life(
    worlds: np.ndarray, all_tiles: np.ndarray, views: np.ndarray, inventories: np.ndarray, row: int
) -> None:
    """Lay one world of a batch out, and observe it."""
    _clear(views[row])
    _clear(inventories[row])
    start_life(worlds[row : row + 1], all_tiles[row : row + 1], views[row])
    _show_hand(worlds[row], inventories[row])


@compiled
def step_lives(
    worlds: np.ndarray,
    all_tiles: np.ndarray,
    visits: np.ndarray,
    actions: np.ndarray,
    playing: np.ndarray,
    views: np.ndarray,
    inventories: np.ndarray,
    rewards: np.ndarray,
    solvers: np.ndarray,
) -> int:
    """Step and observe each playing world. List the solved in `solvers`, and return how many."""
    for action in actions:
        _check_action(worlds[0], action)
    _clear(views)
    _clear(inventories)
    solves = 0
    for row, world in enumerate(worlds):
        if not playing[row]:
            continue
        rewards[row] = _live(world, all_tiles[row], visits[row], actions[row], views[row])
        _show_hand(world, inventories[row])
        if rewards[row] == SOLVE_REWARD:
            solvers[solves] = row
            solves += 1
    return solves


@compiled
def step_trials(
    worlds: np.ndarray, all_tiles: np.ndarray, actions: np.ndarray, solved: np.ndarray
) -> None:
    for row, world in enumerate(worlds):
        if not solved[row]:
            solved[row] = _step(world, all_tiles[row], actions[row]) == SOLVE_REWARD


@compiled
def observe(
    worlds: np.ndarray, all_tiles: np.ndarray, views: np.ndarray, inventories: np.ndarray
) -> None:
    for row, world in enumerate(worlds):
        _look(world, all_tiles[row], views[row])
        _show_hand(world, inventories[row])


@compiled
def find_needed(worlds: np.ndarray, needed: np.ndarray) -> None:
    """For each world, the kinds to go to with the hand as it is, as a set of bits."""
    for row, world in enumerate(worlds):
        to_fetch, partners = _needed_next(world)
        needed[row] = to_fetch if world.hand == EMPTY else partners
