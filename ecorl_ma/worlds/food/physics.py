"""The Food Collector's rules, compiled: motion, contacts, placement and rays.

Points and vectors are complex numbers, east + north·i, so multiplying by a unit number rotates.
An arena is one ARENA record and an array of DISC records, the good half first.
"""

import cmath
import math
from enum import IntEnum
from typing import Any

import numpy as np

from ecorl_ma.support.compiled import compiled_with, uniform
from ecorl_ma.support.errors import InputError

WALL = 50.0  # the arena spans ±WALL
SPAWN_LIMIT = 45.0
NEAREST_SPAWN = 2.5
ANYWHERE = 128.0  # the spawn distance that puts no limit on placement
STUDENT_RADIUS = 0.5
DISC_RADIUS = 0.75
CONTACT = STUDENT_RADIUS + DISC_RADIUS

TICKS = 5
TICK_SECONDS = 0.02
THRUST = 2.0
DRAG = 0.99
BRAKE = 0.95
BRAKE_SPEED_SQUARED = 10.0
SPEED_LIMIT = 32.0  # never reached: thrust balances drag and brake at 31.6
ACTIONS = 27
TURN = cmath.rect(1, math.radians(6))

RAY_DEGREES = (20, 45, 70, 90, 110, 135, 160)  # from the student's right; 90 is ahead
RAY_TURNS = np.exp(1j * np.radians(np.subtract(RAY_DEGREES, 90)))
AHEAD = RAY_DEGREES.index(90)
RAY_LENGTH = 50.0
RAY_RADIUS = 0.5
RAY_REACH = RAY_RADIUS + DISC_RADIUS

DISTANCE_REWARD = 0.01
VISIT_CELLS = 20

ARENA = np.dtype(
    [
        ("position", "c16"),
        ("velocity", "c16"),
        ("heading", "c16"),
        ("disc_speed", "f8"),
        ("spawn_distance", "f8"),
        ("placed", "i8"),
        ("placed_distance_sum", "f8"),
        ("placed_distance_max", "f8"),
        ("stream", "u8", (1,)),
    ]
)
DISC = np.dtype([("position", "c16"), ("direction", "c16")])
Arena = Any  # one ARENA record, whose fields numba reads as attributes


class Hit(IntEnum):
    """What a ray meets first. A ray reads as these four, one-hot, then its distance."""

    GOOD = 0
    POISON = 1
    WALL = 2
    NONE = 3


DISTANCE = len(Hit)
RAY_SIZE = DISTANCE + 1
RAYS_SIZE = RAY_SIZE * len(RAY_DEGREES)

# No division here can be by zero, and inlining spares each call its counting of array references.
compiled = compiled_with(error_model="numpy", forceinline=True)


@compiled
def _square(vector: complex) -> float:
    return vector.real * vector.real + vector.imag * vector.imag


@compiled
def _scaled(vector: complex, factor: float) -> complex:
    """`vector * factor`, which numba would work out as a full complex product."""
    return complex(vector.real * factor, vector.imag * factor)


# Actions


def action_of(forward: Any, left: Any, turn_left: Any) -> Any:
    """The action with these three parts, each 1, 0 or -1; arrays of parts give an array."""
    return 9 * (1 - forward) + 3 * (1 - left) + (1 - turn_left)


@compiled
def _controls(action: int) -> tuple[complex, complex]:
    """A tick's thrust in the student's frame, and its turn."""
    forward, left, turn_left = 1 - action // 9, 1 - action // 3 % 3, 1 - action % 3
    strength = THRUST * math.sqrt(0.5) if forward and left else THRUST
    turn = complex(TURN.real, TURN.imag * turn_left) if turn_left else 1 + 0j
    return complex(forward * strength, left * strength), turn


# Placement


@compiled
def _between(arena: Arena, low: float, high: float) -> float:
    return low + (high - low) * uniform(arena.stream)


@compiled
def _any_direction(arena: Arena) -> complex:
    return cmath.rect(1.0, _between(arena, 0.0, math.tau))


@compiled
def _spawn_radius(arena: Arena) -> float:
    return math.inf if arena.spawn_distance >= ANYWHERE else arena.spawn_distance


@compiled
def _spawn_point(arena: Arena) -> complex:
    """A point uniform by area among those allowed, by rejection from their bounding box."""
    x, y = arena.position.real, arena.position.imag
    gap = complex(max(abs(x) - SPAWN_LIMIT, 0.0), max(abs(y) - SPAWN_LIMIT, 0.0))
    radius = _spawn_radius(arena)
    while radius**2 < _square(gap) + 1e-6:  # from deep in a corner, no allowed point is in range
        radius += 1.0
    across, along = math.sqrt(radius**2 - gap.imag**2), math.sqrt(radius**2 - gap.real**2)
    while True:
        point = complex(
            _between(arena, max(x - across, -SPAWN_LIMIT), min(x + across, SPAWN_LIMIT)),
            _between(arena, max(y - along, -SPAWN_LIMIT), min(y + along, SPAWN_LIMIT)),
        )
        if NEAREST_SPAWN**2 <= _square(point - arena.position) <= radius**2:
            return point


@compiled
def _place(arena: Arena, disc: Any) -> None:
    disc.position = _spawn_point(arena)
    disc.direction = _any_direction(arena)  # also when static, so that speed changes no layout
    distance = abs(disc.position - arena.position)
    arena.placed += 1
    arena.placed_distance_sum += distance
    arena.placed_distance_max = max(arena.placed_distance_max, distance)


@compiled
def lay_out(arenas: np.ndarray, discs: np.ndarray) -> None:
    for row, arena in enumerate(arenas):
        x = _between(arena, -SPAWN_LIMIT, SPAWN_LIMIT)
        arena.position = complex(x, _between(arena, -SPAWN_LIMIT, SPAWN_LIMIT))
        arena.velocity = 0j
        arena.heading = _any_direction(arena)
        for disc in discs[row]:
            _place(arena, disc)


@compiled
def recall(arenas: np.ndarray, discs: np.ndarray) -> None:
    """Place again every disc that is beyond the spawn distance."""
    for row, arena in enumerate(arenas):
        for disc in discs[row]:
            if abs(disc.position - arena.position) > _spawn_radius(arena):
                _place(arena, disc)


# Motion


@compiled
def _stop_at_wall(position: float, speed: float) -> tuple[float, float]:
    limit = WALL - STUDENT_RADIUS
    return (math.copysign(limit, position), 0.0) if abs(position) > limit else (position, speed)


@compiled
def _bounce(position: float, direction: float) -> tuple[float, float]:
    limit = WALL - DISC_RADIUS
    if abs(position) > limit:
        return math.copysign(2 * limit, position) - position, -direction
    return position, direction


@compiled
def _move_student(arena: Arena, thrust: complex, turn: complex) -> None:
    velocity = _scaled(arena.velocity + thrust * arena.heading, DRAG)
    arena.heading *= turn
    if _square(velocity) > BRAKE_SPEED_SQUARED:
        velocity = _scaled(velocity, BRAKE)
    target = arena.position + _scaled(velocity, TICK_SECONDS)
    x, east = _stop_at_wall(target.real, velocity.real)
    y, north = _stop_at_wall(target.imag, velocity.imag)
    arena.position, arena.velocity = complex(x, y), complex(east, north)


@compiled
def _move_disc(disc: Any, length: float) -> None:
    target = disc.position + _scaled(disc.direction, length)
    x, east = _bounce(target.real, disc.direction.real)
    y, north = _bounce(target.imag, disc.direction.imag)
    disc.position, disc.direction = complex(x, y), complex(east, north)


@compiled
def _touches(before: complex, after: complex) -> bool:
    """Whether a disc touches the student as its offset from it goes from `before` to `after`."""
    path = after - before
    approach = -(before * path.conjugate()).real
    share = min(approach / _square(path), 1.0) if approach > 0 else 0.0
    return _square(before + _scaled(path, share)) <= CONTACT**2


@compiled
def _decide(arena: Arena, discs: np.ndarray, action: int) -> tuple[int, int]:
    """Play one decision; return how many good and poisonous discs were eaten."""
    thrust, turn = _controls(action)
    disc_step = arena.disc_speed * TICK_SECONDS
    reach_squared = (CONTACT + SPEED_LIMIT * TICK_SECONDS + disc_step) ** 2
    good = poison = 0
    for _ in range(TICKS):
        start = arena.position
        _move_student(arena, thrust, turn)
        for index in range(len(discs)):
            disc = discs[index]
            before = disc.position - start
            if disc_step:
                _move_disc(disc, disc_step)
            if _square(before) < reach_squared and _touches(before, disc.position - arena.position):
                good += index < len(discs) // 2
                poison += index >= len(discs) // 2
                _place(arena, disc)
    return good, poison


# Rays


@compiled
def _distance_to_wall(position: float, direction: float) -> float:
    if direction == 0:
        return math.inf
    return abs((math.copysign(WALL - RAY_RADIUS, direction) - position) / direction)


@compiled
def _report(rays: np.ndarray, ray: int, hit: Hit, distance: float) -> None:
    """Record a hit, unless the ray already has a nearer one."""
    start, share = ray * RAY_SIZE, distance / RAY_LENGTH
    if share <= rays[start + DISTANCE]:
        for kind in range(DISTANCE):
            rays[start + kind] = kind == hit.value
        rays[start + DISTANCE] = share


@compiled
def _may_be_hit(offset: complex) -> bool:
    """A quick test, in the student's frame, that rules most discs out for all rays at once."""
    aside = math.inf
    for ray in range(AHEAD, len(RAY_TURNS)):  # the right half of the fan mirrors the left
        turn = RAY_TURNS[ray]
        aside = min(aside, abs(abs(offset.imag) * turn.real - offset.real * turn.imag))
    return aside <= RAY_REACH


@compiled
def _cast_at_walls(origin: complex, heading: complex, rays: np.ndarray) -> None:
    for ray in range(len(RAY_TURNS)):
        direction = heading * RAY_TURNS[ray]
        to_wall = min(
            _distance_to_wall(origin.real, direction.real),
            _distance_to_wall(origin.imag, direction.imag),
        )
        hit = Hit.WALL if to_wall <= RAY_LENGTH else Hit.NONE
        _report(rays, ray, hit, min(to_wall, RAY_LENGTH))


@compiled
def _cast_at_discs(origin: complex, heading: complex, discs: np.ndarray, rays: np.ndarray) -> None:
    for index in range(len(discs)):
        offset = (discs[index].position - origin) * heading.conjugate()
        if not _may_be_hit(offset):
            continue
        kind = Hit.GOOD if index < len(discs) // 2 else Hit.POISON
        for ray in range(len(RAY_TURNS)):
            along = offset * RAY_TURNS[ray].conjugate()
            overlap = RAY_REACH**2 - along.imag**2
            if overlap >= 0 and along.real > 0:
                _report(rays, ray, kind, max(along.real - math.sqrt(overlap), 0.0))


@compiled
def _observe(arena: Arena, discs: np.ndarray, rays: np.ndarray, velocity: np.ndarray) -> None:
    """Fill in `rays`, and `velocity`: rightward, then forward.

    A ray is a ball of RAY_RADIUS, and its distance is how far it goes before it touches something.
    """
    rays[:] = 1
    _cast_at_walls(arena.position, arena.heading, rays)
    _cast_at_discs(arena.position, arena.heading, discs, rays)
    own = arena.velocity * arena.heading.conjugate()
    velocity[0], velocity[1] = -own.imag / SPEED_LIMIT, own.real / SPEED_LIMIT


# What the worlds call


@compiled
def observe(arenas: np.ndarray, discs: np.ndarray, rays: np.ndarray, velocity: np.ndarray) -> None:
    for row, arena in enumerate(arenas):
        _observe(arena, discs[row], rays[row], velocity[row])


@compiled
def step_trials(
    arenas: np.ndarray, discs: np.ndarray, actions: np.ndarray, returns: np.ndarray
) -> None:
    if len(actions) != len(arenas):
        raise ValueError("each trial needs exactly one action")
    for row, arena in enumerate(arenas):
        good, poison = _decide(arena, discs[row], actions[row])
        returns[row] += good - poison


@compiled
def _distance_to_good(arena: Arena, discs: np.ndarray) -> float:
    nearest = math.inf
    for index in range(len(discs) // 2):
        nearest = min(nearest, _square(discs[index].position - arena.position))
    return math.sqrt(nearest)


@compiled
def _visit_cell(coordinate: float) -> int:
    return int((coordinate + WALL) * (VISIT_CELLS / (2 * WALL)))


@compiled
def step_life(
    arenas: np.ndarray,
    discs: np.ndarray,
    visits: np.ndarray,
    action: int,
    pays_approach: bool,
    rays: np.ndarray,
    velocity: np.ndarray,
) -> tuple[float, float, bool]:
    """Step and observe a batch of one; return the reward, the task reward and whether it solved."""
    arena, own_discs = arenas[0], discs[0]
    before = _distance_to_good(arena, own_discs) if pays_approach else 0.0
    good, poison = _decide(arena, own_discs, action)
    reward = task_reward = float(good - poison)
    if pays_approach and not good:
        reward += DISTANCE_REWARD * (before - _distance_to_good(arena, own_discs))
    visits[_visit_cell(-arena.position.imag), _visit_cell(arena.position.real)] += 1
    _observe(arena, own_discs, rays, velocity)
    return reward, task_reward, good > 0


@compiled
def step_lives(
    arenas: np.ndarray,
    discs: np.ndarray,
    visits: np.ndarray,
    actions: np.ndarray,
    playing: np.ndarray,
    pays_approach: bool,
    rays: np.ndarray,
    velocity: np.ndarray,
    rewards: np.ndarray,
    meals: np.ndarray,
) -> int:
    """`step_life` in each playing arena. `meals` gets each eater's row, task reward and solve.

    Returns:
        How many ate.
    """
    for action in actions:
        if not 0 <= action < ACTIONS:
            raise InputError("a Food Collector action is a whole number from 0 to 26")
    count = 0
    for row in range(len(arenas)):
        if not playing[row]:
            continue
        rewards[row], task_reward, solved = step_life(
            arenas[row:],
            discs[row:],
            visits[row],
            actions[row],
            pays_approach,
            rays[row],
            velocity[row],
        )
        if task_reward or solved:
            meals[count, 0], meals[count, 1], meals[count, 2] = row, task_reward, solved
            count += 1
    return count
