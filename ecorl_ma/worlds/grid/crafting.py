"""`crafting`: a chain of recipes that is too long to find by chance."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from ecorl_ma.core.defaults import Defaults
from ecorl_ma.support.files import InputFile
from ecorl_ma.support.options import Count, Share, checked
from ecorl_ma.worlds.grid.blueprint import Blueprint
from ecorl_ma.worlds.grid.task import VALIDATION_STEPS, GridTask, Nearest, Rules, Size
from ecorl_ma.worlds.tuned import SETTINGS


class Crafting(GridTask):
    """Follow a chain of recipes (wood + metal → axe, axe + tree → plank, …) to its last product.

    Args:
        depth: How many recipes the chain has.
        head_start: How many of its pick-ups and combinations are already done at the start, unless
            the teacher sets that knob. The other options are as in `tool-making`.
    """

    defaults = Defaults(
        settings=SETTINGS | {"ppo": SETTINGS["ppo"] | {"memory": 1, "remember": "both"}},
        episodic=True,
        steps=204_800,
        eval_every=10_240,
    )

    @checked
    def __init__(
        self,
        *,
        depth: Annotated[int, Field(ge=1, le=4)] = 2,
        head_start: int = 0,
        size: Size | None = None,
        layout: Literal["open", "walls"] | None = None,
        resources: Count = 1,
        dynamics: Share = 0.0,
        spawn_distance: int | None = None,
        recall: bool | None = None,
        top_up: bool = False,
        horizon: Count | None = None,
        validation_resources: Count = 1,
        rules: Rules = "text",
        nearest_spawn: Nearest | None = None,
    ) -> None:
        self.depth = depth
        super().__init__(
            file=Path(__file__).with_suffix(".toml"),
            head_start=head_start,
            size=size,
            layout=layout,
            resources=resources,
            dynamics=dynamics,
            spawn_distance=spawn_distance,
            recall=recall,
            top_up=top_up,
            horizon=horizon,
            validation_resources=validation_resources,
            rules=rules,
            nearest_spawn=nearest_spawn,
        )
        steps = max(self.validation.steps, VALIDATION_STEPS * depth)
        self.validation = replace(self.validation, steps=steps)

    def _read(self, source: InputFile) -> Blueprint:
        whole = super()._read(source)
        return whole.ending_at(whole.chain[-self.depth])
