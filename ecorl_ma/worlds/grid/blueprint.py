"""A grid task as data: its floor, its kinds of object, its recipes and its goal."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import islice

import numpy as np

from ecorl_ma.worlds.grid.state import INVENTORY_COPIES, VIEW


@dataclass(frozen=True, kw_only=True)
class Kind:
    portable: bool = True
    moves: bool = False
    spawns: bool = False
    decays: bool = False
    top_up: bool = False
    on_demand: bool = False
    """Whether one that has gone into a product on the way to the goal still counts as supplied."""
    supply: int | None = None
    """How many there are for each of `resources`; None is as many as the goal takes."""
    picture: str | None = None
    colour: str | None = None
    letter: str | None = None


@dataclass(frozen=True, eq=False)
class Blueprint:
    walls: np.ndarray
    kinds: Mapping[str, Kind]
    recipes: Mapping[str, tuple[str, str]]
    """The two ingredients of each product."""
    goal: str
    authors: bool = False
    """Whether the rules follow the paper's code rather than its text."""
    nearest_spawn: int = 2

    @property
    def view_shape(self) -> tuple[int, int, int]:
        """A channel for each kind and for walls; the authors have one for empty tiles too."""
        return VIEW, VIEW, len(self.kinds) + (2 if self.authors else 1)

    @property
    def inventory_size(self) -> int:
        return len(self.kinds) * (INVENTORY_COPIES if self.authors else 1)

    @cached_property
    def takes(self) -> Counter[str]:
        """How many of each kind one solve takes: the goal first, and each kind after its uses."""
        counts = Counter([self.goal])
        order = list(TopologicalSorter(self.recipes).static_order())[::-1]
        for product in order:
            for ingredient in self.recipes.get(product, ()):
                counts[ingredient] += counts[product]
        return Counter({name: counts[name] for name in order if counts[name]})

    @cached_property
    def chain(self) -> list[str]:
        """The products on the way to the goal, the goal first."""
        return [name for name in self.takes if name in self.recipes]

    @cached_property
    def combinations(self) -> int:
        """How many times one solve combines two objects."""
        return sum(self.takes[product] for product in self.chain)

    def after(self, moves: int) -> tuple[Counter[str], str | None]:
        """The state after the first `moves` pick-ups and combinations of a solve.

        Returns:
            How many of each kind the floor has gained (negative if lost), and the kind in hand.
        """
        change: Counter[str] = Counter()
        made, holding = divmod(moves, 2)
        for index, product in enumerate(islice(self._making(self.goal), made + holding)):
            pair = self.recipes[product]
            if index == made:
                held = next(name for name in pair if self.kinds[name].portable)
                change[held] -= 1
                return change, held
            change.subtract(pair)
            change[product] += 1
        return change, None

    def _making(self, name: str) -> Iterator[str]:
        """The products to make, in order, so as to have one `name`."""
        if name in self.recipes:
            for ingredient in self.recipes[name]:
                yield from self._making(ingredient)
            yield name

    def ending_at(self, goal: str) -> "Blueprint":
        """The same task with an earlier product as its goal, and only the kinds that this takes."""
        needed = replace(self, goal=goal).takes
        kinds = {name: kind for name, kind in self.kinds.items() if name in needed}
        recipes = {name: pair for name, pair in self.recipes.items() if name in needed}
        return replace(self, kinds=kinds, recipes=recipes, goal=goal)

    def supply(self, name: str) -> int:
        """How many of a kind are laid out for each of `resources`."""
        if name in self.recipes:
            return 0
        stated = self.kinds[name].supply
        return max(1, self.takes[name]) if stated is None else stated
