"""The objects on a grid's floor, compiled: keeping, placing and moving them."""

import numpy as np

from ecorl_ma.support.compiled import below, compiled_with
from ecorl_ma.worlds.grid.state import EMPTY, NOWHERE, Action, Record

LEAST_AT_START = 1
GUESSES = 24

# Nothing here allocates, so numba's reference counts would only cost time.
_INTERNAL = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
internal = compiled_with(**_INTERNAL)
inlined = compiled_with(**_INTERNAL, forceinline=True)  # for what runs at every step


# Objects on the floor


@internal
def _link(kind: Record, tiles: np.ndarray, older: int, newer: int) -> None:
    if older == NOWHERE:
        kind.oldest = newer
    else:
        tiles[older].newer = newer
    if newer == NOWHERE:
        kind.newest = older
    else:
        tiles[newer].older = older


@internal
def put(world: Record, tiles: np.ndarray, at: int, content: int, placed_at: int) -> None:
    kind, tile = world.kinds[content], tiles[at]
    tile.content, tile.placed_at = content, placed_at
    older, newer = kind.newest, NOWHERE
    while older != NOWHERE and tiles[older].placed_at > placed_at:
        older, newer = tiles[older].older, older
    _link(kind, tiles, older, at)
    _link(kind, tiles, at, newer)
    kind.count += 1


@internal
def remove(world: Record, tiles: np.ndarray, at: int) -> None:
    tile = tiles[at]
    kind = world.kinds[tile.content]
    _link(kind, tiles, tile.older, tile.newer)
    kind.count -= 1
    tile.content = EMPTY


@inlined
def stock(world: Record, content: int) -> int:
    return world.kinds[content].count + (world.hand == content)


@internal
def distance_to(world: Record, at: int) -> int:
    return abs(at % world.width - world.x) + abs(at // world.width - world.y)


@inlined
def neighbour_of(world: Record, at: int, direction: int) -> int:
    stride = 1 if direction <= Action.EAST else world.width
    return at - stride if direction in (Action.WEST.value, Action.NORTH.value) else at + stride


# Placement


@internal
def _guess_free_tile(world: Record, tiles: np.ndarray, least: int) -> int:
    """Rejection sampling, whose cost does not grow with the grid; NOWHERE if it has no luck."""
    reach = world.spawn_distance
    left, right = max(1, world.x - reach), min(world.width - 2, world.x + reach)
    top, bottom = max(1, world.y - reach), min(world.height - 2, world.y + reach)
    for _ in range(GUESSES):
        x = left + below(world.stream, right - left + 1)
        y = top + below(world.stream, bottom - top + 1)
        at = y * world.width + x
        if tiles[at].content == EMPTY and least <= abs(x - world.x) + abs(y - world.y) <= reach:
            return at
    return NOWHERE


@internal
def _search_free_tile(world: Record, tiles: np.ndarray, least: int) -> int:
    """Reservoir sampling ring by ring, going beyond the spawn distance until a tile is free."""
    chosen, seen = NOWHERE, 0
    for ring in range(least, world.width + world.height):
        if seen and ring > world.spawn_distance:
            break
        for y in range(max(1, world.y - ring), min(world.height - 1, world.y + ring + 1)):
            aside = ring - abs(y - world.y)
            for x in range(world.x - aside, world.x + aside + 1, max(1, 2 * aside)):
                if 0 < x < world.width - 1 and tiles[y * world.width + x].content == EMPTY:
                    seen += 1
                    if below(world.stream, seen) == 0:
                        chosen = y * world.width + x
    return chosen


@internal
def _free_tile_nearby(world: Record, tiles: np.ndarray, least: int) -> int:
    at = _guess_free_tile(world, tiles, least)
    return _search_free_tile(world, tiles, least) if at == NOWHERE else at


@internal
def _square_span(centre: int, side: int, length: int) -> tuple[int, int]:
    """The first and last floor column, or row, of the authors' square around the student."""
    first = max(0, centre - side // 2)
    return max(1, first), min(length - 2, first + side - 1)


@internal
def _free_tile_in_square(world: Record, tiles: np.ndarray, side: int, least: int) -> int:
    """Never the tile that the student started on; NOWHERE if the square is full."""
    left, right = _square_span(world.x, side, world.width)
    top, bottom = _square_span(world.y, side, world.height)
    for _ in range(GUESSES * (right - left + 1) * (bottom - top + 1)):
        x = left + below(world.stream, right - left + 1)
        at = x + world.width * (top + below(world.stream, bottom - top + 1))
        if tiles[at].content == EMPTY and at != world.start and distance_to(world, at) >= least:
            return at
    return NOWHERE


@internal
def in_range(world: Record, at: int) -> bool:
    """Whether the spawn distance reaches a tile."""
    if not world.authors:
        return distance_to(world, at) <= world.spawn_distance
    left, right = _square_span(world.x, world.spawn_distance, world.width)
    top, bottom = _square_span(world.y, world.spawn_distance, world.height)
    return left <= at % world.width <= right and top <= at // world.width <= bottom


@internal
def place(world: Record, tiles: np.ndarray, content: int) -> None:
    """Make an object appear during play."""
    if world.authors:
        at = _free_tile_in_square(world, tiles, world.spawn_distance, world.nearest_spawn)
    else:
        at = _free_tile_nearby(world, tiles, world.nearest_spawn)
    _appear(world, tiles, at, content)


@internal
def place_at_start(world: Record, tiles: np.ndarray, content: int) -> None:
    """Add an object to a new layout. The authors shape none, but a probe must feel the knob."""
    at = NOWHERE
    if not world.authors:
        at = _free_tile_nearby(world, tiles, LEAST_AT_START)
    elif world.is_trial:
        at = _free_tile_in_square(world, tiles, world.spawn_distance, LEAST_AT_START)
    if world.authors and at == NOWHERE:
        at = _free_tile_in_square(world, tiles, len(tiles), LEAST_AT_START)
    _appear(world, tiles, at, content)


@internal
def _appear(world: Record, tiles: np.ndarray, at: int, content: int) -> None:
    if at != NOWHERE:
        put(world, tiles, at, content, world.clock)
        distance = distance_to(world, at)
        world.placed += 1
        world.placed_distance_sum += distance
        world.placed_distance_max = max(world.placed_distance_max, distance)


# Movement


@internal
def _next_tile(world: Record, tiles: np.ndarray, at: int) -> int:
    """A random free neighbour. The authors try one neighbour, which may be taken."""
    if world.authors:
        to = neighbour_of(world, at, below(world.stream, 4))
        return to if tiles[to].content == EMPTY else NOWHERE
    to, seen = NOWHERE, 0
    for direction in range(4):
        neighbour = neighbour_of(world, at, direction)
        if tiles[neighbour].content == EMPTY:
            seen += 1
            if below(world.stream, seen) == 0:
                to = neighbour
    return to


@internal
def wander(world: Record, tiles: np.ndarray, at: int) -> None:
    """Move the object at `at` by one tile, keeping its age and place in line."""
    to = _next_tile(world, tiles, at)
    if to != NOWHERE:
        tile = tiles[at]
        kind = world.kinds[tile.content]
        _link(kind, tiles, tile.older, to)
        _link(kind, tiles, to, tile.newer)
        tiles[to].content, tiles[to].placed_at = tile.content, tile.placed_at
        tile.content = EMPTY
