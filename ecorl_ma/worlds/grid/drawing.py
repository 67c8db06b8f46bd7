"""A grid world as a picture and as text."""

import string
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from ecorl_ma.worlds.grid import sprites
from ecorl_ma.worlds.grid.blueprint import Blueprint
from ecorl_ma.worlds.grid.state import EMPTY, SIGHT, WALL, Scene

MAX_TILE_PIXELS = 48
MAX_FRAME_PIXELS = 800

FLOOR_COLOURS = ((226, 234, 212), (219, 228, 203))
WALL_COLOUR = (92, 97, 106)
VIEW_SHADE = (255, 244, 150, 90)
VIEW_EDGE = (226, 168, 20, 255)
TOKEN_COLOURS = ("#8e5bbf", "#e8871e", "#1b9e77", "#d8418f", "#56b4e9", "#e6c229", "#7f7f7f")


def frame(blueprint: Blueprint, scene: Scene) -> np.ndarray:
    tile = min(MAX_TILE_PIXELS, MAX_FRAME_PIXELS // max(scene.contents.shape))
    image = _floor(blueprint, tile).copy()
    left, top = (scene.x - SIGHT) * tile, (scene.y - SIGHT) * tile
    right, bottom = (scene.x + SIGHT + 1) * tile - 1, (scene.y + SIGHT + 1) * tile - 1
    pen = ImageDraw.Draw(image, "RGBA")
    pen.rectangle((left, top, right, bottom), VIEW_SHADE, VIEW_EDGE, max(1, tile // 24))

    def paste(sprite: Image.Image, x: float, y: float) -> None:
        image.paste(sprite, (round(x * tile), round(y * tile)), sprite)

    for y, x in np.argwhere(scene.contents > WALL).tolist():
        paste(_sprite(blueprint, scene.contents[y, x], tile), x, y)
    if scene.contents[scene.y, scene.x] == EMPTY:
        paste(sprites.picture("student", tile), scene.x, scene.y)
    else:  # small and to one side, so that what it stands on shows
        paste(sprites.picture("student", round(0.65 * tile)), scene.x - 0.15, scene.y - 0.15)
    if scene.hand != EMPTY:
        paste(sprites.picture("bubble", round(0.7 * tile)), scene.x + 0.55, scene.y - 0.35)
        paste(_sprite(blueprint, scene.hand, round(0.52 * tile)), scene.x + 0.64, scene.y - 0.26)
    return np.array(image)


def text(blueprint: Blueprint, scene: Scene) -> str:
    letters = _letters(blueprint)
    symbols = {EMPTY: ".", WALL: "#"} | dict(enumerate(letters))
    names = {EMPTY: "nothing"} | dict(enumerate(blueprint.kinds))
    rows = [[symbols[content] for content in row] for row in scene.contents.tolist()]
    rows[scene.y][scene.x] = "@"
    legend = [
        f"{letter} {name}"
        for letter, name in zip(letters, blueprint.kinds, strict=True)
        if blueprint.supply(name) or name in blueprint.recipes
    ]
    status = f"@ carries {names[scene.hand]}, stands on {names[scene.contents[scene.y, scene.x]]}"
    return "\n".join([*map(" ".join, rows), status, ", ".join(legend)])


def spawn_distances(blueprint: Blueprint, x: int, y: int) -> np.ndarray:
    """The spawn distance that reaches each tile from a student at x, y; NaN where none does."""
    height, width = blueprint.walls.shape
    rows, columns = np.arange(height)[:, None], np.arange(width)
    steps = abs(columns - x) + abs(rows - y)
    reach = np.maximum(_side(columns, x), _side(rows, y)) if blueprint.authors else steps
    return np.where(blueprint.walls | (steps < blueprint.nearest_spawn), np.nan, reach)


def _side(lines: np.ndarray, centre: int) -> np.ndarray:
    """The side of the least square that reaches each row or column. The low edge shifts it."""
    return np.where(
        lines < centre, 2 * (centre - lines), np.minimum(2 * (lines - centre), lines) + 1
    )


@lru_cache(8)
def _floor(blueprint: Blueprint, tile: int) -> Image.Image:
    colours = np.array(FLOOR_COLOURS, np.uint8)[np.indices(blueprint.walls.shape).sum(axis=0) % 2]
    colours[blueprint.walls] = WALL_COLOUR
    return Image.fromarray(colours.repeat(tile, axis=0).repeat(tile, axis=1))


@lru_cache(8)
def _letters(blueprint: Blueprint) -> list[str]:
    """For each kind its stated letter, or else the first of its name that no other kind has."""
    taken = {kind.letter for kind in blueprint.kinds.values()}
    letters = []
    for name, kind in blueprint.kinds.items():
        candidates = name.upper() + string.ascii_uppercase
        free = (c for c in candidates if c in string.ascii_uppercase and c not in taken)
        letters.append(kind.letter or next(free))
        taken.add(letters[-1])
    return letters


def _sprite(blueprint: Blueprint, content: int, pixels: int) -> Image.Image:
    name, kind = list(blueprint.kinds.items())[content]
    if kind.picture or (name in sprites.PICTURES and not kind.colour):
        return sprites.picture(kind.picture or name, pixels)
    colour = kind.colour or TOKEN_COLOURS[content % len(TOKEN_COLOURS)]
    return sprites.token(_letters(blueprint)[content], colour, pixels)
