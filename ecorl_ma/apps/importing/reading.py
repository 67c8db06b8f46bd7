"""Reading curves from a table, a DataFrame, or a folder of logs."""

import os
import re
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecorl_ma.apps.importing.points import GYM_ID, Numbers, Point, RunName, identified
from ecorl_ma.apps.importing.tables import Columns, table_points
from ecorl_ma.results.factors import ENV, Factors, factors_in
from ecorl_ma.results.statistics import LARGEST_SCORE
from ecorl_ma.study.curves import Curve
from ecorl_ma.support.errors import InputError, describe
from ecorl_ma.support.files import InputFile, user_path

SB3_FILE = "evaluations.npz"
_TENSORBOARD_FILE = re.compile(r"run[-_](?P<run>.+)-tag-.+")

Curves = dict[str, dict[int, Curve]]
"""By arm and then by seed."""


class Source(NamedTuple):
    name: str
    curves: Curves
    factors: dict[str, Factors]
    repeats: dict[str, int]
    """For each arm, how many rows were exact repeats."""


def read_source(source: object, columns: Columns, steps: int | None, numbers: Numbers) -> Source:
    """The arguments are those of `import_curves`."""
    if isinstance(source, pd.DataFrame):
        named = any(source.index.names) and not set(source.index.names) & set(source.columns)
        file = InputFile(Path("the DataFrame"), source.to_csv(index=named).encode())
        name, points = "a DataFrame", list(table_points(file, ("imported",), columns, steps, True))
    elif isinstance(source, str | os.PathLike):
        path = user_path(source)
        name, points = path.resolve().name, list(_points_in(path, columns, steps))
    else:
        raise InputError(
            f"curves come from a CSV file, a DataFrame or a folder, not {source!r:.80}"
        )
    if not points:
        raise InputError(f"{name} has no scores")
    curves, repeats = _collected(identified(points, name, numbers))
    factors = {arm: factors_in(arm) for arm in curves}
    if all(point.arm is None for point in points):
        factors = _with_env(factors)
    return Source(name, curves, factors, repeats)


def _points_in(path: Path, columns: Columns, steps: int | None) -> Iterator[Point]:
    if path.suffix.lower() == ".npz":
        raise InputError(f"{path} is one run: name the folder that holds every run's {SB3_FILE}")
    if not path.is_dir():
        yield from table_points(InputFile.read(path), (_run_in(path),), columns, steps, True)
        return
    files = sorted(_files_in(path, set()))
    logs = [file for file in files if file.name == SB3_FILE and not columns]
    tables = [file for file in files if file.suffix.lower() == ".csv" and not logs]
    if not logs and not tables:
        raise InputError(f"{path} holds no {SB3_FILE} and no CSV file")
    for file in logs:
        yield from _sb3_points(file, file.relative_to(path).parts[:-1])
    for file in tables:
        run = (*file.relative_to(path).parts[:-1], _run_in(file))
        yield from table_points(InputFile.read(file), run, columns, steps, False)


def _files_in(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """`rglob` would pass over linked folders. Each is read once, and hidden ones not at all."""
    seen.add(folder.resolve())
    for path in sorted(folder.glob("[!.]*"), key=lambda path: (path.is_symlink(), path)):
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _files_in(path, seen)


def _run_in(table: Path) -> str:
    found = _TENSORBOARD_FILE.fullmatch(table.stem)
    return found["run"] if found else table.stem


def _sb3_points(path: Path, run: RunName) -> list[Point]:
    """The score is the mean return of an evaluation's episodes."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            steps, returns = arrays["timesteps"], arrays["results"]
        scores = returns.astype(float).reshape(len(returns), -1).mean(axis=1)
        pairs = list(zip(steps.astype(int).tolist(), scores.tolist(), strict=True))
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a log of EvalCallback: {describe(error)}") from error
    return [Point(step, score, str(path), run) for step, score in pairs]


def _with_env(arms: dict[str, Factors]) -> dict[str, Factors]:
    """A part of the path that is a Gymnasium id in every arm, as in RL Zoo's logs, is the env."""
    parts = next(iter(arms.values()))
    envs = [p for p in parts if all(GYM_ID.fullmatch(own.get(p, "")) for own in arms.values())]
    return {
        arm: {ENV if part in envs[:1] else part: value for part, value in own.items()}
        for arm, own in arms.items()
    }


def _collected(points: Iterable[tuple[str, int, Point]]) -> tuple[Curves, dict[str, int]]:
    seen: dict[tuple[str, int, int], Point] = {}
    curves: Curves = {}
    repeats: dict[str, int] = defaultdict(int)
    for arm, seed, point in points:
        step, score, place, *_ = point = point._replace(arm=arm, seed=seed)
        if not (0 <= seed < 2**53 and 0 <= step < 2**53):
            raise InputError(f"{place}: seeds and steps are whole numbers from 0, below 2^53")
        if not abs(score) <= LARGEST_SCORE:
            raise InputError(
                f"{place}: the score at step {step} is {score}, and must be within ±{LARGEST_SCORE}"
            )
        first = seen.setdefault((arm, seed, step), point)
        if first.score != score:
            raise InputError(
                f"{place}: {arm!r}, seed {seed}, step {step} has the score {score!r}, and "
                f"{first.score!r} in {first.place}. If these are two runs, give them different "
                "arms or seeds; if two episodes, take their mean"
            )
        repeats[arm] += first is not point
        curves.setdefault(arm, {}).setdefault(seed, {})[step] = score
    _check_names(seen.values())
    return curves, repeats


def _check_names(points: Iterable[Point]) -> None:
    """Refuse likely typos: an arm with a single row, or two spellings of one name."""
    arms: dict[str, list[Point]] = defaultdict(list)
    for point in points:
        arms[point.arm or ""].append(point)
    spellings: dict[str, list[Point]] = {}
    for arm, own in arms.items():
        other = spellings.setdefault(unicodedata.normalize("NFKC", arm).casefold().strip(". "), own)
        if {(p.seed, p.step) for p in own}.isdisjoint((p.seed, p.step) for p in other):
            raise InputError(
                f"{own[0].place}: the arm {arm!r} is {other[0].arm!r} in {other[0].place}: "
                "spell them alike, or give them names that differ more"
            )
    has_curves = any(len({point.step for point in own}) > 1 for own in arms.values())
    for arm, own in arms.items():
        if has_curves and len(own) == 1:
            raise InputError(
                f"{own[0].place}: this is the only row of the arm {arm!r}: delete it if it is a "
                "total, or correct its name"
            )
