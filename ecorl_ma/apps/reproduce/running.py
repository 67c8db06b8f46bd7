"""Running setups in studies that all scenarios share, so that no run is made twice."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

import loky
from rich.console import Console

from ecorl_ma.apps.reproduce.scenario import Request
from ecorl_ma.apps.reproduce.scores import Scores
from ecorl_ma.apps.reproduce.setup import Setup
from ecorl_ma.results.stored import StoredRun, read_runs, read_study_record
from ecorl_ma.study.execute import run_study
from ecorl_ma.study.options import Execution
from ecorl_ma.study.spec import Study
from ecorl_ma.support.errors import EcorlError, InputError

Runs = dict[str, list[StoredRun]]
"""The finished runs of each setup, by its name."""
Wanted = Mapping[Setup, Sequence[int]]
"""The seeds to run of each setup."""


def run_setups(wanted: Wanted, directory: Path, request: Request, costs: Scores | None) -> Runs:
    """`costs` are earlier scores, from which the time is estimated."""
    studies = _studies(wanted, directory, request.in_parts)  # refuses before any work
    console = Console(stderr=True, highlight=False)
    execution = Execution(
        request.workers,
        console=console,
        keep_runs=request.keep_runs,
        redo_damaged=request.redo_damaged,
    )
    console.print(_estimate(wanted, directory, request.workers or loky.cpu_count(), costs))
    for folder, study in studies:
        run_study(study, folder, execution)
    runs = _finished(wanted, directory)
    for setup, seeds in wanted.items():
        if failed := len(seeds) - len(runs[setup.name]):
            folder = _study_folder(directory, setup)
            raise EcorlError(f"{failed} runs of {setup.name} failed: see ecorl report {folder}")
    return runs


def _studies(wanted: Wanted, directory: Path, by_seed: bool) -> list[tuple[Path, Study]]:
    """The studies to run in turn, each of which goes seed by seed.

    With `by_seed` the folders take turns too, so that stopping leaves all setups level. Without
    it there are fewer and larger studies, which keep more cores busy.
    """
    due = defaultdict(list)
    for setup, seeds in wanted.items():
        for seed in seeds:
            due[_study_folder(directory, setup), seed].append(setup)
    turns = sorted(due, key=lambda turn: turn[::-1] if by_seed else turn)
    studies = []
    for (folder, setups), alike in groupby(turns, lambda turn: (turn[0], due[turn])):
        arms, seeds = [setup.arm() for setup in setups], [seed for _, seed in alike]
        validation, every = setups[0].validation()
        studies.append((folder, Study(arms, seeds, setups[0].steps, every, validation)))
    return studies


def _study_folder(directory: Path, setup: Setup) -> Path:
    validated = f"by-{setup.eval_every}" if setup.eval_every else re.sub(r"\W", "-", setup.task)
    return directory / "-".join([f"runs-{setup.steps}-{validated}", *setup.suites])


def _finished(wanted: Wanted, directory: Path) -> Runs:
    folders = {_study_folder(directory, setup) for setup in wanted}
    stored = {folder: _whole_runs(folder) for folder in folders}
    return {
        setup.name: [
            run
            for run in sorted(stored[_study_folder(directory, setup)], key=lambda r: r.record.seed)
            if run.arm.name == setup.name
            and run.record.seed in seeds
            and run.record.status == "finished"
        ]
        for setup, seeds in wanted.items()
    }


def _whole_runs(folder: Path) -> list[StoredRun]:
    try:
        return read_runs(folder, read_study_record(folder)).trained_runs
    except InputError:  # there is no study yet; or running it will mend it, or say what is wrong
        return []


def _estimate(wanted: Wanted, directory: Path, workers: int, costs: Scores | None) -> str:
    done = _finished(wanted, directory)
    left = {setup: len(seeds) - len(done[setup.name]) for setup, seeds in wanted.items()}
    text = f"{sum(left.values())} of {sum(map(len, wanted.values()))} runs to do"
    if costs is None:
        return text
    seconds = sum(runs * s.steps * costs.seconds_per_step(s) for s, runs in left.items())
    minutes = math.ceil(seconds / 60 / workers)
    return f"{text}: about {minutes} min on {workers} core{'' if workers == 1 else 's'}"
