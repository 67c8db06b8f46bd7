"""The compiled rules of the maze. A training episode and a batch of trials take the same `_move`.

A maze in play is a 2-D array of tiles, with a margin of wall as wide as the student can see.
"""

import numpy as np

from ecorl_ma.support.compiled import compiled, compiled_with
from ecorl_ma.support.errors import InputError

SIGHT = 2
VIEW = 2 * SIGHT + 1
MOVES = ((0, -1), (0, 1), (-1, 0), (1, 0))  # west, east, north, south, as (down, right)
NO_PATH = -1

# What a tile holds. All but FLOOR are also channels of the view.
WALL, GOAL, ONCE, TWICE, OFTEN, FLOOR = range(6)
CHANNELS_WITH_TRAIL, CHANNELS_WITHOUT_TRAIL = OFTEN + 1, GOAL + 1

# The characters of a layout
WALL_MARK, FLOOR_MARK, START_MARK, GOAL_MARK, NEW_LINE = b"#.SG\n"

# Where nothing allocates, numba's reference counts would only cost time.
uncounted = compiled_with(_nrt=False)


@compiled
def lay_out(text: np.ndarray, mazes: np.ndarray, places: np.ndarray) -> None:
    """Fill `mazes` and the students' `places` from layouts, each followed by a blank line."""
    mazes[:] = WALL
    row, y, x = 0, SIGHT, SIGHT
    for mark in text:
        if mark == NEW_LINE and x == SIGHT:
            row, y = row + 1, SIGHT
        elif mark == NEW_LINE:
            y, x = y + 1, SIGHT
        else:
            if mark == START_MARK:
                mazes[row, y, x], places[row, 0], places[row, 1] = ONCE, y, x
            elif mark != WALL_MARK:
                mazes[row, y, x] = GOAL if mark == GOAL_MARK else FLOOR
            x += 1


@uncounted
def _move(maze: np.ndarray, place: np.ndarray, action: int) -> bool:
    """Returns whether the student reached the goal. Walking into a wall changes nothing."""
    y, x = place[0] + MOVES[action][0], place[1] + MOVES[action][1]
    if maze[y, x] == WALL:
        return False
    place[0], place[1] = y, x
    if maze[y, x] == GOAL:
        return True
    maze[y, x] = ONCE if maze[y, x] == FLOOR else min(maze[y, x] + 1, OFTEN)
    return False


@uncounted
def _look(maze: np.ndarray, place: np.ndarray, view: np.ndarray) -> None:
    top, left = place[0] - SIGHT, place[1] - SIGHT
    for down in range(VIEW):
        for right in range(VIEW):
            tile = maze[top + down, left + right]
            if tile < view.shape[2]:
                view[down, right, tile] = 1


@uncounted
def step_one(mazes: np.ndarray, places: np.ndarray, action: int, view: np.ndarray) -> bool:
    """Move in the first maze and fill the zeroed `view`; returns whether it is solved."""
    solved = _move(mazes[0], places[0], action)
    _look(mazes[0], places[0], view)
    return solved


@uncounted
def step_episodes(
    mazes: np.ndarray,
    places: np.ndarray,
    actions: np.ndarray,
    playing: np.ndarray,
    views: np.ndarray,
    rewards: np.ndarray,
    solvers: np.ndarray,
) -> int:
    """Move and look in each playing maze. List the solved in `solvers`, and return how many."""
    for action in actions:
        if not 0 <= action < len(MOVES):
            raise InputError("a maze action is a whole number from 0 to 3")
    cells = views.flat
    for cell in range(views.size):
        cells[cell] = 0
    solves = 0
    for row in range(len(mazes)):
        if not playing[row]:
            continue
        rewards[row] = _move(mazes[row], places[row], actions[row])
        _look(mazes[row], places[row], views[row])
        if rewards[row]:
            solvers[solves] = row
            solves += 1
    return solves


@uncounted
def step_all(
    mazes: np.ndarray,
    places: np.ndarray,
    actions: np.ndarray,
    solved: np.ndarray,
    rewards: np.ndarray,
) -> None:
    """Move in each maze that is not yet solved."""
    for row in range(len(mazes)):
        rewards[row] = 0
        if not solved[row] and _move(mazes[row], places[row], actions[row]):
            solved[row], rewards[row] = True, 1


@uncounted
def look_all(mazes: np.ndarray, places: np.ndarray, views: np.ndarray) -> None:
    """Fill the zeroed `views`."""
    for row in range(len(mazes)):
        _look(mazes[row], places[row], views[row])


@compiled
def shortest_paths(mazes: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each maze, the steps to the goal (or NO_PATH) and the first action on the way."""
    lengths, actions = np.full(len(mazes), NO_PATH), np.zeros(len(mazes), np.int64)
    for row, maze in enumerate(mazes):
        seen = maze == WALL
        queue = [(places[row, 0], places[row, 1], 0, 0)]
        for y, x, length, first in queue:  # breadth first
            if maze[y, x] == GOAL:
                lengths[row], actions[row] = length, first
                break
            for action, (down, right) in enumerate(MOVES):
                if not seen[y + down, x + right]:
                    seen[y + down, x + right] = True
                    queue.append((y + down, x + right, length + 1, first if length else action))
    return lengths, actions
