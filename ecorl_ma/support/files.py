"""Reading users' files, and writing ours so that a crash never leaves half a file."""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainValidator

from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.support.limits import MAX_DEPTH, MAX_DIGITS, check_bounded

MAX_INPUT_BYTES = 50 * 2**20

_base_folder: ContextVar[str] = ContextVar("base_folder", default="")


@contextmanager
def paths_relative_to(folder: Path) -> Iterator[None]:
    """Within this block, `InputFile.read` looks for a relative path in `folder`."""
    token = _base_folder.set(str(folder))
    try:
        yield
    finally:
        _base_folder.reset(token)


def user_path(path: str | os.PathLike[str]) -> Path:
    """`path` with ~ expanded. `Path.expanduser` would raise on a name such as `~$copy.csv`."""
    check_bounded(f"the path {os.fspath(path)!r}", os.fspath(path))
    return Path(os.path.expanduser(path))  # noqa: PTH111


@dataclass(frozen=True)
class InputFile:
    """A user's file, read into memory once.

    It can be sent to workers on other machines, and editing the file later does not affect a run.

    Attributes:
        path: Where it was read from.
        data: Its content.
    """

    path: Path
    data: bytes = field(repr=False)

    @classmethod
    def read(cls, source: "InputFile | str | os.PathLike[str]") -> "InputFile":
        """Read a file, raising `InputError` if it is unreadable or over 50 MB.

        Args:
            source: A path, or an `InputFile`, which is returned unchanged.
        """
        if isinstance(source, InputFile):
            return source
        path = _base_folder.get() / user_path(source)
        try:
            with path.open("rb") as file:
                data = file.read(MAX_INPUT_BYTES + 1)  # a pipe does not tell its size
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        if len(data) > MAX_INPUT_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_INPUT_BYTES // 2**20} MB")
        return cls(path, data)

    def text(self) -> str:
        """The content as UTF-8 text."""
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{self.path} is not UTF-8 text: save it as UTF-8") from error

    def toml(self) -> dict[str, Any]:
        """The content parsed as TOML."""
        text = self.text()
        try:
            return self._parsed(tomllib.loads, text)
        except tomllib.TOMLDecodeError as error:
            # Quoted, since the cause is often unseen: a no-break space or a curly quote.
            place, lines = re.search(r"at line (\d+)", str(error)), text.split("\n")
            quoted = f" in {lines[int(place[1]) - 1].strip()[:80]!r}" if place else ""
            raise InputError(f"{self} is not valid TOML: {error}{quoted}") from error

    def json(self) -> Any:
        """The content parsed as JSON."""
        text = self.text()
        try:
            return self._parsed(json.loads, text)
        except json.JSONDecodeError as error:
            raise InputError(f"{self} is not valid JSON: {error}") from error

    def _parsed(self, parse: Callable[[str], Any], text: str) -> Any:
        try:
            document = parse(text)
        except (json.JSONDecodeError, tomllib.TOMLDecodeError):
            raise
        except RecursionError:
            raise InputError(f"{self} is nested over {MAX_DEPTH} deep") from None
        except ValueError:  # Python's own limit on the digits of an integer
            raise InputError(f"{self} has a number of over {MAX_DIGITS} digits") from None
        check_bounded(str(self), document)
        return document

    def digest(self) -> str:
        """A short hash of the content."""
        return hashlib.sha256(self.data).hexdigest()[:16]

    def __str__(self) -> str:
        return str(self.path)


FileOption = Annotated[InputFile | str | os.PathLike[str], PlainValidator(InputFile.read)]
"""The annotation for an option that names a file; pass the value to `InputFile.read`."""


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write a file so that readers see either the old content or all of the new.

    Args:
        path: The file. Missing folders are created.
        content: Bytes, or text to write as UTF-8.
    """
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise EcorlError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def claimed(folder: Path, record: str, *, busy: str) -> Iterator[None]:
    """Lock `folder` for writing. It must be empty or already hold the file `record`."""
    import filelock  # slow to import, and every command loads this module

    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Our tables and pages would replace a user's files of the same names.
        names = [path.name for path in folder.iterdir() if not path.name.startswith(".")]
        if names and record not in names:
            raise InputError(f"{folder} holds other files and no {record}: choose an empty folder")
        lock.acquire()
    except filelock.Timeout:
        raise EcorlError(f"{busy} in {folder}") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()
