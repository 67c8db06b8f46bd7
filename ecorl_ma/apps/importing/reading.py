"""Reading curves from a table, a DataFrame, or a folder of SB3's evaluations.npz files."""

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

from ecorl_ma.results.factors import SEPARATOR
from ecorl_ma.support.errors import InputError, describe
from ecorl_ma.support.files import InputFile, user_path
from ecorl_ma.support.tables import read_table
from ecorl_ma.support.text import kept_as_text

COLUMNS = ("arm", "seed", "step", "score")
SB3_FILE = "evaluations.npz"
_NUMBERED_FOLDER = re.compile(r"(?i)(?:(?P<name>.*?)[-_ ]+)??(?:(?:seed|run)[-_= ]?)?(?P<seed>\d+)")

Curves = dict[str, dict[int, dict[int, float]]]
"""For each arm and seed, the score at each step."""


class Point(NamedTuple):
    arm: str
    seed: int
    step: int
    score: float
    place: str


def read_curves(source: object) -> tuple[str, Curves, dict[str, int]]:
    """The source's name, its curves, and for each arm how many rows were exact repeats."""
    if isinstance(source, pd.DataFrame):
        named = any(source.index.names) and not set(source.index.names) & set(source.columns)
        text = source.to_csv(index=named)
        return "a DataFrame", *_collected(_rows(InputFile(Path("the DataFrame"), text.encode())))
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"curves come from a CSV file, a DataFrame or a folder, not {source!r:.80}"
        )
    path = user_path(source)
    if path.suffix.lower() == ".npz":
        raise InputError(f"{path} is one run: name the folder that holds every run's {SB3_FILE}")
    points = _sb3_points(path) if path.is_dir() else _rows(InputFile.read(path))
    return path.resolve().name, *_collected(points)


def _rows(file: InputFile) -> Iterator[Point]:
    # In a study's own curves.csv, the number after the score is not half of a split decimal.
    ours = b"greedy_score" in file.data[:1000]
    for row in read_table(file, COLUMNS, text=["arm"], ignore_others=not ours):
        if not (arm := row.cells["arm"]):
            raise row.error("the arm is empty: every row needs its name")
        seed, step = (int(row.number(column, whole=True)) for column in ("seed", "step"))
        if kept_as_text(arm[1:]) == arm:  # our own tables put an apostrophe before a name like 0.5
            arm = arm[1:]
        yield Point(arm, seed, step, row.number("score"), row.place)


def _sb3_points(folder: Path) -> Iterator[Point]:
    """The score is the mean return of an evaluation's episodes."""
    paths = sorted(folder.rglob(SB3_FILE))
    if not paths:
        raise InputError(f"{folder} holds no {SB3_FILE}: name a CSV file, or SB3's log folder")
    owners: dict[tuple[str, int], Path] = {}
    for path in paths:
        arm, seed = _arm_and_seed(path.relative_to(folder).parts[:-1], folder.resolve().name)
        if (other := owners.setdefault((arm, seed), path)) != path:
            raise InputError(f"{other} and {path} are both seed {seed} of {arm!r}: rename a folder")
        try:
            with np.load(path, allow_pickle=False) as arrays:
                steps, returns = arrays["timesteps"], arrays["results"]
            scores = returns.astype(float).reshape(len(returns), -1).mean(axis=1)
            pairs = list(zip(steps.astype(int).tolist(), scores.tolist(), strict=True))
        except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not a log of EvalCallback: {describe(error)}") from error
        for step, score in pairs:
            if not np.isfinite(score):
                raise InputError(f"{path}: the score at step {step} is {score}")
            yield Point(arm, seed, step, score, str(path))


def _arm_and_seed(folders: tuple[str, ...], top: str) -> tuple[str, int]:
    """The last folder that ends in a number gives the seed, and what precedes that the arm."""
    for depth in reversed(range(len(folders))):
        if numbered := _NUMBERED_FOLDER.fullmatch(folders[depth]):
            parts = filter(None, [*folders[:depth], numbered["name"]])
            return SEPARATOR.join(parts) or top, int(numbered["seed"])
    return SEPARATOR.join(folders) or top, 0


def _collected(points: Iterable[Point]) -> tuple[Curves, dict[str, int]]:
    seen: dict[tuple[str, int, int], Point] = {}
    curves: Curves = {}
    repeats: dict[str, int] = defaultdict(int)
    for point in points:
        arm, seed, step, score, place = point
        if not (0 <= seed < 2**53 and 0 <= step < 2**53):
            raise InputError(f"{place}: seeds and steps are whole numbers from 0, below 2^53")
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
        arms[point.arm].append(point)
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
