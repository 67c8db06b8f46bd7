"""`ecorl solve`."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import parse_options

if TYPE_CHECKING:
    from ecorl_ma.mdp import MDP


def solve(
    source: Annotated[
        str,
        typer.Argument(
            metavar="MDP", help="robot (the recycling robot), or a CSV table of transitions."
        ),
    ],
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Set a parameter, or the discount gamma. Repeatable.",
        ),
    ] = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option(
            "--sweep",
            metavar="NAME=LOW:HIGH",
            help="Find where in this range of a parameter the optimal policy changes. Give it "
            "twice for a map over two parameters.",
        ),
    ] = None,
    want: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STATE=ACTION",
            help="Find where in the sweep this action is optimal in this state. Repeatable.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Plot the MDP's graph, the sweep or the map to a .png, .svg or .pdf file.",
        ),
    ] = None,
) -> None:
    """Solve an MDP exactly, and find where its optimal policy changes."""
    from ecorl_ma import mdp as analysis
    from ecorl_ma.mdp import records
    from ecorl_ma.mdp import sweeps as sweeping

    ranges, policy = [_range(text) for text in sweeps or ()], _policy(want or [])
    if len(ranges) > 2:
        raise InputError("give --sweep once for boundaries or twice for a map, and no more")
    if policy and len(ranges) != 1:
        raise InputError("--want needs one --sweep, which names the parameter to choose")
    if plot:
        from ecorl_ma.mdp.figures import figure_path

        plot = figure_path(plot)
    mdp = _load(source, settings or [])
    mdp = mdp.with_parameters(**{n: low for n, low, _ in ranges if n not in mdp.parameters})
    sweeping.check_policy(mdp, policy)

    result: analysis.MDP | analysis.Sweep | analysis.PolicyMap = mdp
    found = {}
    if len(ranges) == 1:
        result = analysis.sweep(mdp, *ranges[0])
        found = records.sweep_record(result)
        if policy:
            found |= records.wanted_record(result, policy)
    elif ranges:
        result = analysis.policy_map(mdp, *ranges)
        found = records.map_record(result)
    record = records.solution_record(mdp) | found

    if as_json:
        typer.echo(json.dumps(record, indent=2))
    else:
        from ecorl_ma.mdp.terminal import print_record

        print_record(record)
    if plot:
        analysis.plot(result, plot)
        typer.echo(f"Wrote {plot}", err=True)


def _load(source: str, settings: list[str]) -> "MDP":
    from ecorl_ma.mdp import MDP, recycling_robot

    name, colon, inline = source.rpartition(":")
    if not (colon and "=" in inline) or Path(source).is_file():  # a path may have a colon too
        name, inline = source, ""
    for setting in settings:
        parse_options(setting)  # once joined, a stray word would pass as part of a value
    parameters = parse_options(",".join(filter(None, [inline, *settings])))
    if name == "robot":
        return recycling_robot(**parameters)
    if not Path(name).suffix and not Path(name).exists():
        raise InputError(f"unknown MDP {name!r}: give robot or the path of a CSV table")
    return MDP.from_csv(name, **parameters)


def _range(text: str) -> tuple[str, str, str]:
    match = re.fullmatch(r"([^=:]+)=([^=:]+):([^=:]+)", text)
    if not match:
        raise InputError(f"--sweep is written NAME=LOW:HIGH, as in r_wait=-2:2, not {text!r}")
    return match[1].strip().replace("-", "_"), match[2], match[3]


def _policy(texts: list[str]) -> dict[str, str]:
    policy: dict[str, str] = {}
    for text in texts:
        for item in text.split(",") if text.count("=") > 1 else [text]:
            state, equals, action = (part.strip() for part in item.partition("="))
            if not equals:
                raise InputError(f"--want is written STATE=ACTION, as in low=wait, not {item!r}")
            if policy.setdefault(state, action) != action:
                raise InputError(f"--want gives the state {state!r} two actions")
    return policy
