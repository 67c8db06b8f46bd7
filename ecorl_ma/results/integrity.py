"""Whether a finished run's files are still those that it wrote."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

import safetensors.numpy

from ecorl_ma.results.records import AnyArm, ArmRecord, RunRecord, StudyRecord
from ecorl_ma.support.checksums import checksum, text_checksum
from ecorl_ma.support.errors import InputError

_FORMAT_1_FILES = (
    "curve.csv",
    "lessons.csv",
    "visits.safetensors",
    "weights.safetensors",
    "clip.gif",
)


class Damaged(InputError):
    """A stored file that is not as it was written."""


def damaged(path: Path, cause: object) -> Damaged:
    in_a_run = path.parent.parent.parent.name == "runs"
    remedy = "; to run it again, pass --redo-damaged to the study's command, or delete its folder"
    return Damaged(f"{path} is damaged: {str(cause).splitlines()[0]}{remedy if in_a_run else ''}")


def checksums(files: Mapping[str, bytes]) -> dict[str, str]:
    return {
        name: text_checksum(content) if name.endswith(".csv") else checksum(content)
        for name, content in files.items()
    }


def check_files(folder: Path, run: RunRecord, arm: AnyArm, study: StudyRecord) -> None:
    """Raise `Damaged` for the first file that is not whole.

    Tables must be there. The other files may be deleted to save space, since no score needs them.
    A trained run's curve must also have the study's steps: a run that was copied in from a shorter
    study matches its own checksums.
    """
    for name in _FORMAT_1_FILES if run.format == 1 else run.files:
        path = folder / name
        if path.suffix != ".csv" and not path.exists():
            continue
        try:
            content = path.read_bytes()
            if run.format > 1 and checksums({name: content})[name] != run.files[name]:
                raise ValueError("its content does not match its checksum")
            if isinstance(arm, ArmRecord) and (run.format == 1 or name == "curve.csv"):
                _check_content(name, content, run, arm, study)
        except FileNotFoundError as error:
            raise damaged(path, "it is missing") from error
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        except (ValueError, csv.Error, safetensors.SafetensorError) as error:
            raise damaged(path, error) from error


def _check_content(
    name: str, content: bytes, run: RunRecord, arm: ArmRecord, study: StudyRecord
) -> None:
    """Finds cuts and lost rows without a checksum, but not every altered digit."""
    if name == "curve.csv":
        curve = _columns(content, "step", "score", "greedy_score")
        if curve["step"] != [*range(0, study.steps, study.eval_every), study.steps]:
            raise ValueError(f"its rows are not those of {study.steps} steps by {study.eval_every}")
    elif name == "lessons.csv":
        spawns = "spawns", "spawn_mean", "spawn_max"
        knobs = (f"set_{knob.name}" for knob in arm.knobs)
        lessons = _columns(content, "step", "steps", "reward", *spawns, *knobs)
        ends = [step + steps for step, steps in zip(lessons["step"], lessons["steps"], strict=True)]
        if [0, *ends] != [*lessons["step"], run.steps]:
            raise ValueError(f"its lessons do not make up the run's {run.steps} steps")
    elif name == "clip.gif":
        if not content.endswith(b"\0;"):
            raise ValueError("it is cut short")
    else:
        safetensors.numpy.load(content)


def _columns(content: bytes, *names: str) -> dict[str, list[float]]:
    """These columns of a table, if every row is whole and holds only numbers."""
    if not content.endswith(b"\n"):
        raise ValueError("it is cut short")
    header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    if not set(names) <= set(header) or any(len(row) != len(header) for row in rows):
        raise ValueError("it lacks columns")
    numbers = [list(map(float, row)) for row in rows]
    return {name: [row[header.index(name)] for row in numbers] for name in names}
