"""Reads the state that version 0.2's `auto` left in a saved curriculum."""

from typing import Any


class Route:
    """Its settings from the easiest on, as numbers, and the student's position among them."""

    settings: list[tuple[float, ...]]
    position: float


def passed_by_auto(state: dict[str, Any]) -> list[tuple[Any, ...]]:
    """The settings that lay behind the student, as the knobs' values."""
    return [
        tuple(knob.nearest(number) for knob, number in zip(state["_moved"], setting, strict=True))
        for route in state["_routes"]
        for setting in route.settings[: round(route.position)]
    ]
