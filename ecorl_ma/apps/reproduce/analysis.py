"""Scenarios that are an exact analysis: records in a JSON file, and a figure of each."""

from collections.abc import Callable, Mapping
from pathlib import Path

from ecorl_ma.apps.reproduce.scenario import Request, Scenario, read_json, reading, write_json
from ecorl_ma.mdp.records import Drawable, figure_record
from ecorl_ma.support.errors import InputError


def analysis(name: str, title: str, compute: Callable[[bool], Mapping[str, Drawable]]) -> Scenario:
    """A scenario that solves MDPs exactly, stores the results as `NAME.json` and draws them.

    Args:
        name: The scenario's name in `ecorl reproduce`.
        title: One line that says what it shows.
        compute: Takes whether the run is `--quick`. Returns what to draw, by each figure's file
            name: an `MDP`, a `Sweep`, a `PolicyMap` or `Surfaces`.
    """

    def store(directory: Path, request: Request) -> None:
        if request.in_parts:
            raise InputError(f"{name} trains nothing, so it takes no --seeds or --reuse-shipped")
        records = {stem: figure_record(result) for stem, result in compute(request.quick).items()}
        write_json(directory / f"{name}.json", "figures", records)

    def present(directory: Path) -> list[Path]:
        from ecorl_ma.mdp import figures, terminal

        written = []
        with reading(stored := directory / f"{name}.json"):  # in format 1, drawing finds the damage
            for figure, record in read_json(stored, "figures").items():
                paths = [directory / f"{Path(figure).name}{kind}" for kind in (".png", ".pdf")]
                terminal.print_record(record)
                figures.save(record, *paths)
                written += paths
        return written

    return Scenario(name, title, store, present)
