"""From a list of setups and a function that presents their scores, a scenario."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

from ecorl_ma.apps.reproduce.running import Runs, run_setups
from ecorl_ma.apps.reproduce.scenario import Request, Scenario, write_json
from ecorl_ma.apps.reproduce.scores import Scores
from ecorl_ma.apps.reproduce.setup import Setup
from ecorl_ma.support.errors import InputError


def experiment(
    name: str,
    title: str,
    setups: Iterable[Setup],
    present: Callable[[Scores, Path], Iterable[Path]],
    *,
    shipped: Path,
    extract: Callable[[Runs], object] | None = None,
    reuse_shipped: bool = False,
    with_teachers: Callable[[Sequence[str]], Scenario] | None = None,
) -> Scenario:
    """A scenario that stores its scores as `NAME.csv`.

    Args:
        name: The scenario's name, and the stem of its files.
        title: One line that says what it shows.
        setups: What to run.
        present: Given the scores and a path without a suffix, prints the findings, draws the
            figures and returns their paths.
        shipped: The folder with the scores that come with the package.
        extract: What it returns for the runs is stored as `NAME.json`, for `scores.details()`.
            To work with `--reuse-shipped` it returns `{setup's name: {str(seed): anything}}`.
        reuse_shipped: Run only the seeds that the shipped scores lack, as `--reuse-shipped` does.
        with_teachers: Gives the same scenario with a user's teachers added.
    """
    unique = list(dict.fromkeys(setups))

    def compute(directory: Path, request: Request) -> None:
        known = {path.stem: Scores.read(path) for path in sorted(shipped.glob("*.csv"))}
        reuse = (reuse_shipped or request.reuse_shipped) and not request.quick
        reused = known.get(name) if reuse else None
        earlier = _details_by_run(reused, shipped / f"{name}.json") if extract and reused else {}
        if earlier is None and request.reuse_shipped:
            raise InputError(f"{name} needs more of a run than is shipped: drop --reuse-shipped")
        wanted = {}
        for setup in (each.quick() if request.quick else each for each in unique):
            if seeds := _lacking(setup, request.seeds or setup.seeds, reused):
                wanted[setup] = seeds
        costs = reduce(or_, known.values()) if known else None
        runs = run_setups(wanted, directory, request, costs)
        scores = Scores.of(run for setup in wanted for run in runs[setup.name])
        if extract:
            details: Any = extract(runs)
            if earlier:
                details = earlier | {key: earlier.get(key, {}) | details[key] for key in details}
            write_json(directory / f"{name}.json", "details", details)
        (scores if reused is None else reused | scores).write(directory / f"{name}.csv")

    def present_stored(directory: Path) -> Iterable[Path]:
        stored = directory / f"{name}.csv"
        if not stored.exists() and (shipped / stored.name).exists():
            print("These are the scores that come with ecorl-ma.")
            stored = shipped / stored.name
        return present(Scores.read(stored), directory / name)

    return Scenario(name, title, compute, present_stored, with_teachers)


def _lacking(setup: Setup, seeds: int, reused: Scores | None) -> list[int]:
    """Those of the first `seeds` seeds that have no score in `reused`."""
    if reused is None or setup not in reused:
        return list(range(seeds))
    shipped = reused[setup]
    lacking = sorted(set(range(seeds)) - set(shipped["seed"]))
    budgets = set(zip(shipped["steps"], shipped["eval_every"], strict=True))
    if lacking and budgets != {(setup.steps, min(setup.validation()[1], setup.steps))}:
        raise InputError(f"the shipped runs of {setup.name} have other steps, so cannot be reused")
    return lacking


def _details_by_run(reused: Scores, path: Path) -> dict[str, dict[str, object]] | None:
    """The shipped details, or None unless they are kept by setup and seed, and so can be merged."""
    details = reused.details() if path.exists() else None
    by_run = isinstance(details, dict) and all(
        isinstance(details.get(setup), dict) and str(seed) in details[setup]
        for setup, seed in zip(reused.table["setup"], reused.table["seed"], strict=True)
    )
    return details if by_run else None
