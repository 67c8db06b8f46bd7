"""Grid worlds side by side, in the arrays that the compiled rules work on."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ecorl_ma.support.compiled import unchecked
from ecorl_ma.worlds.grid import rules
from ecorl_ma.worlds.grid.blueprint import Blueprint
from ecorl_ma.worlds.grid.state import EMPTY, NOWHERE, TILE, WALL, WORLD, Scene

_set_knobs, _set_head_start = unchecked(rules.set_knobs), unchecked(rules.set_head_start)


def blank_world(blueprint: Blueprint, resources: int, *, trial: bool, top_up: bool) -> np.ndarray:
    """The bytes of a WORLD record that holds the blueprint's rules and no objects yet."""
    worlds = np.zeros(1, WORLD)
    world, kinds = worlds[0], worlds["kinds"][0]
    number = {name: index for index, name in enumerate(blueprint.kinds)}
    world["height"], world["width"] = blueprint.walls.shape
    world["floor_tiles"] = np.count_nonzero(~blueprint.walls)
    world["kind_count"], world["goal"] = len(number), number[blueprint.goal]
    world["authors"], world["nearest_spawn"] = blueprint.authors, blueprint.nearest_spawn
    world["is_trial"] = trial
    world["hand"] = world["head_start_hand"] = EMPTY
    world["chain_length"] = len(blueprint.chain)
    world["chain"][: len(blueprint.chain)] = [number[name] for name in blueprint.chain]

    kinds["oldest"] = kinds["newest"] = NOWHERE
    kinds["feeds"] = kinds["first"] = kinds["second"] = kinds["makes"] = EMPTY
    for name, kind in blueprint.kinds.items():
        record, supply = kinds[number[name]], blueprint.supply(name)
        for setting in ("portable", "moves", "spawns", "decays", "on_demand"):
            record[setting] = getattr(kind, setting)
        record["at_start"], record["takes"] = supply * resources, blueprint.takes[name]
        if not trial:
            record["at_least"] = supply * resources if top_up or kind.top_up else supply
    for product, names in blueprint.recipes.items():
        first, second = pair = [number[name] for name in names]
        kinds["first"][number[product]], kinds["second"][number[product]] = pair
        kinds["makes"][first, second] = kinds["makes"][second, first] = number[product]
        kinds["ingredient"][pair] = True
        if product in blueprint.chain:
            kinds["feeds"][pair] = number[product]
    return worlds.view(np.uint8)


@lru_cache(64)
def _head_start(blueprint: Blueprint, moves: int) -> tuple[np.ndarray, int]:
    """`Blueprint.after` with the kinds as numbers."""
    change, held = blueprint.after(moves)
    names = list(blueprint.kinds)
    return np.array([change[name] for name in names]), names.index(held) if held else EMPTY


class Batch:
    """A world for each seed. Records are copied as bytes, which NumPy does far faster."""

    def __init__(self, blueprint: Blueprint, blank: np.ndarray, seeds: np.ndarray) -> None:
        self.blueprint = blueprint
        self.worlds = np.tile(blank, len(seeds)).view(WORLD)
        self.worlds["stream"][:, 0] = seeds
        floor = np.zeros(blueprint.walls.size, TILE)
        floor["content"] = np.where(blueprint.walls.ravel(), WALL, EMPTY)
        self.tiles = np.tile(floor.view(np.uint8), (len(seeds), 1)).view(TILE)
        self.view_shape = blueprint.view_shape

    def __getstate__(self) -> dict[str, Any]:
        arrays = {"worlds": self.worlds.view(np.uint8), "tiles": self.tiles.view(np.uint8)}
        return self.__dict__ | arrays

    def __setstate__(self, state: dict[str, Any]) -> None:
        # With an equal copy of a dtype in place of the original, every compiled call is slow.
        self.__dict__.update(state)
        self.worlds = state["worlds"].copy().view(WORLD)
        self.tiles = state["tiles"].copy().view(TILE)

    def set_knobs(self, values: Mapping[str, float]) -> None:
        """Set the knobs of every world. A head start waits for the next layout or solve."""
        dynamics = float(values.get("dynamics", 0))
        _set_knobs(self.worlds, int(values["spawn_distance"]), dynamics)
        if "head_start" in values:
            moves = int(values["head_start"])
            _set_head_start(self.worlds, moves, *_head_start(self.blueprint, moves))

    def observations(self) -> dict[str, np.ndarray]:
        views = np.zeros((len(self.worlds), *self.view_shape), np.int8)
        inventories = np.zeros((len(self.worlds), self.blueprint.inventory_size), np.int8)
        rules.observe(self.worlds, self.tiles, views, inventories)
        return {"inventory": inventories, "view": views}

    def scene(self, row: int) -> Scene:
        world = self.worlds[row]
        contents = self.tiles["content"][row].reshape(self.blueprint.walls.shape)
        return Scene(contents, int(world["x"]), int(world["y"]), int(world["hand"]))
