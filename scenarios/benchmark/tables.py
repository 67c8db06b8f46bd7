"""The arms of one of the teacher benchmark's settings."""

from collections.abc import Mapping
from dataclasses import dataclass

from ecorl_ma.experiment import (
    Setup,
)

BASELINE, UNSHAPED = "linear", "none"


@dataclass(frozen=True)
class Setting:
    """One task's arms, by the teacher's label."""

    random: Setup
    shipped: Mapping[str, Setup]
    added: Mapping[str, Setup]
    """A user's teachers. They never set the scale, so they change no other teacher's numbers."""
    held_out: bool = False
    """Whether it was kept out of the teachers' tuning."""

    @property
    def arms(self) -> dict[str, Setup]:
        return {**self.shipped, **self.added}
