"""A scenario: one command from nothing to a published figure."""

import json
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ecorl_ma.support.checksums import sealed, unsealed
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import InputFile, user_path, write_atomically

FORMAT = 2
"""Of a scenario's CSV and JSON files. Format 1 has no checksums."""
DEFAULT_DIRECTORY = Path("studies", "reproduce")
"""One for all scenarios, so that they share their runs."""


@dataclass(frozen=True)
class Request:
    """The options of `ecorl reproduce`."""

    quick: bool = False
    plot_only: bool = False
    out: Path | None = None
    workers: int | None = None
    teachers: Sequence[str] = ()
    keep_runs: bool = False
    redo_damaged: bool = False
    seeds: int | None = None
    reuse_shipped: bool = False

    def __post_init__(self) -> None:
        if self.plot_only and self.in_parts:
            raise InputError("--plot-only runs nothing, so it takes no --seeds or --reuse-shipped")
        if self.quick and self.reuse_shipped:
            raise InputError("--quick runs are shorter than the shipped ones: drop --reuse-shipped")

    @property
    def in_parts(self) -> bool:
        """Whether the user chooses which of the scenario's seeds are run."""
        return self.seeds is not None or self.reuse_shipped


@dataclass(frozen=True)
class Scenario:
    """An experiment that `ecorl reproduce` runs. Register it in the group `ecorl_ma.scenarios`.

    Args:
        name: Its name on the command line.
        title: One line that says what it shows.
        compute: Does the work and stores its results in the directory.
        present: Prints the findings and draws the figures from stored results alone, and returns
            the files that it wrote.
        with_teachers: Gives the same scenario with a user's teachers added, if it compares them.
    """

    name: str
    title: str
    compute: Callable[[Path, Request], object]
    present: Callable[[Path], Iterable[Path]]
    with_teachers: Callable[[Sequence[str]], "Scenario"] | None = None

    def run(self, request: Request) -> list[Path]:
        scenario = self
        if request.teachers:
            if self.with_teachers is None:
                raise InputError(f"{self.name} does not compare teachers, so it takes no --teacher")
            scenario = self.with_teachers(request.teachers)
        # A quick run has a folder of its own, so that it never replaces a full one's results.
        directory = user_path(request.out or DEFAULT_DIRECTORY) / ("quick" if request.quick else "")
        if not request.plot_only:
            scenario.compute(directory, request)
        return list(scenario.present(directory))

    def main(self) -> None:
        """Run as a script, with the options of `ecorl reproduce`."""
        pkgutil.resolve_name("ecorl_ma.cli.reproduce:run_as_script")(self)


@contextmanager
def reading(path: Path) -> Iterator[bytes]:
    """The content of a scenario's file. What goes wrong with it inside the block is damage."""
    if not path.exists():
        raise InputError(f"there are no results in {path.parent}: run without --plot-only first")
    try:
        yield InputFile.read(path).data
    except InputError:
        raise
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is damaged: run again without --plot-only") from error


def check_format(path: Path, found: int) -> None:
    if found > FORMAT:
        raise InputError(f"{path} comes from a newer ecorl-ma: upgrade this one")


def read_json(path: Path, key: str) -> Any:
    with reading(path) as content:
        stored = unsealed(content, FORMAT)
        check_format(path, stored["format"])
        return stored[key]


def write_json(path: Path, key: str, value: object) -> None:
    stored = sealed({"format": FORMAT, key: value})
    write_atomically(path, json.dumps(stored, separators=(",", ":")) + "\n")
