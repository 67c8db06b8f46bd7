"""The records that hold a grid world, for the compiled rules and planner to work on.

A batch is `worlds`, one WORLD a row, and `tiles`, a row of TILEs for each, in reading order. Two
arrays suffice because every argument adds to the cost of a compiled call.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

MAX_KINDS = 24
SIGHT = 2
VIEW = 2 * SIGHT + 1
SOLVE_REWARD = 100.0
INVENTORY_COPIES = 8  # under the authors' rules

# A tile's content or the hand is one of these, or a kind counted from 0.
EMPTY = -2
WALL = -1

NOWHERE = -1

Record = Any
"""One element of a structured array; compiled code reads its fields as attributes."""


class Action(IntEnum):
    WEST = 0
    EAST = 1
    NORTH = 2
    SOUTH = 3
    PICK_UP = 4
    DROP = 5
    WAIT = 6  # only under the authors' rules


class Reward(IntEnum):
    SPARSE = 0
    SUBGOAL = 1
    ONE_TIME = 2
    DISTANCE = 3


class Scene(NamedTuple):
    """What a picture of one grid world shows.

    Attributes:
        contents: For each tile, the index of the object's kind, or -1 for a wall and -2 if empty.
        x: The student's column.
        y: The student's row.
        hand: The kind of object that it carries; -2 for none.
    """

    contents: np.ndarray
    x: int
    y: int
    hand: int


# The objects of each kind are linked through their tiles, oldest first, so that no step has to
# search the floor and decay looks at one object.
TILE = np.dtype(
    [
        ("placed_at", np.int64),
        ("older", np.int32),
        ("newer", np.int32),
        ("content", np.int8),
    ],
    align=True,
)

KIND = np.dtype(
    [
        ("portable", np.bool_),
        ("moves", np.bool_),
        ("spawns", np.bool_),
        ("decays", np.bool_),
        ("on_demand", np.bool_),
        ("ingredient", np.bool_),  # of any recipe
        ("feeds", np.int8),  # the product it goes into on the way to the goal, or EMPTY
        ("first", np.int8),  # the two kinds it is made of, or EMPTY
        ("second", np.int8),
        ("makes", np.int8, (MAX_KINDS,)),  # its product with each other kind, or EMPTY
        ("at_start", np.int32),
        ("at_least", np.int32),  # with fewer, on the floor or in hand, it respawns
        ("takes", np.int32),  # how many one solve takes
        ("head_start", np.int32),  # how many the head start adds to the floor; negative if it takes
        ("count", np.int32),  # on the floor
        ("oldest", np.int32),
        ("newest", np.int32),
        ("demand", np.int32),  # working space for finding what is needed next
        ("lifetime", np.float64),
    ],
    align=True,
)

WORLD = np.dtype(
    [
        ("width", np.int64),
        ("height", np.int64),
        ("floor_tiles", np.int64),
        ("kind_count", np.int64),
        ("goal", np.int64),
        ("reward", np.int64),
        ("authors", np.bool_),
        ("is_trial", np.bool_),
        ("nearest_spawn", np.int64),
        ("spawn_distance", np.int64),
        ("dynamics", np.float64),
        ("head_start", np.int64),  # for the next layout, or the next solve of an endless world
        ("head_start_hand", np.int64),
        ("head_start_in_play", np.int64),
        ("endless", np.bool_),
        ("stream", np.uint64, (1,)),
        ("clock", np.int64),
        ("x", np.int64),
        ("y", np.int64),
        ("start", np.int64),  # the tile that the student was laid out on
        ("hand", np.int64),
        ("hand_age", np.int64),  # the age that a drop gives to the object in hand
        ("product_waits", np.bool_),  # the last step made one, which can be picked up
        ("paid_pick_ups", np.int64),  # a bit for each product, cleared by a solve or reset
        ("paid_products", np.int64),
        ("placed", np.int64),
        ("placed_distance_sum", np.int64),
        ("placed_distance_max", np.int64),
        ("chain_length", np.int64),
        ("chain", np.int8, (MAX_KINDS,)),  # the goal, then each product after its uses
        ("kinds", KIND, (MAX_KINDS,)),
    ],
    align=True,
)
