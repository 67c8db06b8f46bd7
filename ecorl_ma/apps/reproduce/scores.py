"""An experiment's results as one small CSV with a row for each run."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ecorl_ma.apps.reproduce.scenario import FORMAT, check_format, read_json, reading
from ecorl_ma.apps.reproduce.setup import Setup
from ecorl_ma.results.statistics import auc_score, final_score
from ecorl_ma.results.stored import StoredRun
from ecorl_ma.support.checksums import checksum
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import write_atomically

_RECORDED = ["steps", "probe_steps", "seconds", "reward_rate", "first_solve", "visit_entropy"]
_COLUMNS = ["format", "setup", "seed", "final", "auc", *_RECORDED, "eval_every", "curve"]


class Scores:
    """An experiment's scores. `scores[setup]` is a DataFrame of that setup's runs.

    Args:
        table: A row for each run.
        path: The CSV file that it was read from, beside which `details` looks.
    """

    def __init__(self, table: pd.DataFrame, path: Path = Path()) -> None:
        self.table = table
        self._path = path

    @classmethod
    def of(cls, runs: Iterable[StoredRun]) -> "Scores":
        return cls(pd.DataFrame(map(_row, runs), columns=_COLUMNS))

    @classmethod
    def read(cls, path: Path) -> "Scores":
        with reading(path) as content:
            table = pd.read_csv(io.BytesIO(content), dtype={"setup": str, "curve": str})
            check_format(path, table["format"].min())
            cells = pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)
            if "checksum" in cells or set(table["format"]) != {1}:
                whole = set(cells["checksum"]) == {_checksum(cells)}
            else:
                points = np.ceil(table["steps"] / table["eval_every"]) + 1
                whole = content.endswith(b"\n") and all(
                    points == cells["curve"].str.split().str.len()
                )
            if not whole:
                raise ValueError
            return cls(table[_COLUMNS], path)

    def write(self, path: Path) -> None:
        text = self.table.assign(format=FORMAT).to_csv(index=False)
        cells = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
        write_atomically(path, _csv(cells.assign(checksum=_checksum(cells))))

    def __contains__(self, setup: Setup) -> bool:
        return bool((self.table["setup"] == setup.name).any())

    def __getitem__(self, setup: Setup) -> pd.DataFrame:
        """The setup's runs, in the order of their seeds."""
        if setup not in self:
            raise InputError(f"there are no scores for {setup.name}: run without --plot-only")
        return self.table[self.table["setup"] == setup.name].sort_values("seed")

    def __or__(self, other: "Scores") -> "Scores":
        """Both tables; `other` wins where both have a run."""
        tables = [table for table in (self.table, other.table) if len(table)]
        return Scores(pd.concat(tables).drop_duplicates(["setup", "seed"], keep="last"))

    def curves(self, setups: Mapping[str, Setup]) -> pd.DataFrame:
        """Tidy rows of arm, seed, step and score, where the arm is the key in `setups`."""
        parts = []
        for label, setup in setups.items():
            for run in self[setup].itertuples():
                steps, scores = _points(run, run.curve)
                columns = {"arm": label, "seed": run.seed, "step": steps, "score": scores}
                parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    def with_curves(self, curves: Mapping[str, Mapping[str, str]]) -> "Scores":
        """The same runs scored in another way, such as on a suite.

        Args:
            curves: By setup's name and seed, the `curve_text` of the scores at each validation.
        """
        runs = list(self.table.itertuples())
        texts = [curves[run.setup][str(run.seed)] for run in runs]
        points = [_points(run, text) for run, text in zip(runs, texts, strict=True)]
        finals, areas = ([score(*each) for each in points] for score in (final_score, auc_score))
        return Scores(self.table.assign(curve=texts, final=finals, auc=areas), self._path)

    @staticmethod
    def curve_text(scores: Iterable[float]) -> str:
        """A curve as it is stored."""
        return " ".join(f"{score:.4g}" for score in scores)

    def details(self) -> Any:
        """What the experiment extracted from its runs besides these scores."""
        return read_json(self._path.with_suffix(".json"), "details")

    def seconds_per_step(self, setup: Setup) -> float:
        """As measured for this setup, or else for its student, or else as in the median run."""
        names = self.table["setup"]
        alike = (names == setup.name, names.str.contains(f" / {setup.student} / ", regex=False))
        runs = next((self.table[rows] for rows in alike if rows.any()), self.table)
        return float((runs["seconds"] / runs["steps"]).median())


def _points(run: Any, curve: str) -> tuple[np.ndarray, np.ndarray]:
    scores = np.array(curve.split(), float)
    return np.minimum(np.arange(len(scores)) * run.eval_every, run.steps), scores


def _csv(cells: pd.DataFrame) -> str:
    return cells.to_csv(index=False, lineterminator="\n")


def _checksum(cells: pd.DataFrame) -> str:
    """Of the whole table, so that a lost row shows too."""
    return checksum(_csv(cells[_COLUMNS]).encode())


def _row(run: StoredRun) -> dict[str, object]:
    curve = run.curve()
    steps, scores = curve["step"], curve["score"]
    row = {
        "format": FORMAT,
        "setup": run.arm.name,
        "final": final_score(steps, scores),
        "auc": auc_score(steps, scores),
        **run.record.model_dump(include={"seed", *_RECORDED}),
        "eval_every": int(steps[1]),
        "curve": Scores.curve_text(scores),
    }
    return {key: float(f"{v:.5g}") if isinstance(v, float) else v for key, v in row.items()}
