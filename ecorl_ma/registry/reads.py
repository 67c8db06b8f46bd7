"""The files that plug-ins read, as Python's audit hook reports them."""

import functools
import hashlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

from ecorl_ma.registry.modules import (
    FILE_MODULE_PREFIX,
    LIBRARY_FOLDERS,
    OUR_PACKAGES,
    Modules,
    is_own,
)

Reads = dict[str, str | None]
"""By absolute path, each file's hash when it was first read; None if it was written."""

_NOT_DATA = tuple(
    f"{folder}{os.sep}"
    for folder in (
        *LIBRARY_FOLDERS,
        *(Path(__file__).parents[2] / package for package in OUR_PACKAGES),
        *("/proc", "/sys", "/etc", "/usr/lib", "/usr/share", user_cache_dir()),
    )
)
_READERS_OF_CODE = ("importlib", "linecache", "numba")
_recordings: ContextVar[tuple[Reads, ...]] = ContextVar("recordings", default=())


@contextmanager
def recording(reads: Reads) -> Iterator[None]:
    """Add to `reads` the files that this thread opens, other than those of Python and libraries."""
    _listen()
    token = _recordings.set((*_recordings.get(), reads))
    try:
        yield
    finally:
        _recordings.reset(token)


def inputs(reads: Reads) -> dict[str, str]:
    """Without the files that were written, which are a plug-in's logs and caches."""
    return {path: digest for path, digest in reads.items() if digest}


def beyond(files: dict[str, str], modules: Modules) -> dict[str, str]:
    """The files that are not among `modules`, which are recorded as code."""
    known = {file.path.resolve() for file in modules.values()}
    return {path: digest for path, digest in files.items() if Path(path).resolve() not in known}


def digest_of(path: str | Path) -> str:
    """As `InputFile.digest`, for a file of any size. It is empty if there is no such file."""
    with suppress(OSError):
        if Path(path).is_file():
            status = Path(path).stat()
            return _digest(str(path), status.st_size, status.st_mtime_ns)
    return ""


@functools.lru_cache(4096)
def _digest(path: str, size: int, time: int) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@functools.cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, details: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(details[0], int) or not (recordings := _recordings.get()):
        return
    path = os.path.abspath(os.fsdecode(details[0]))  # noqa: PTH100
    if path.startswith(_NOT_DATA) or "site-packages" in path:
        return
    token = _recordings.set(())  # this opens files too
    try:
        if details[2] & (os.O_WRONLY | os.O_RDWR):
            for reads in recordings:
                reads[path] = None
        elif (new := [reads for reads in recordings if path not in reads]) and not _is_code():
            for reads in new:
                reads[path] = digest_of(path)
    finally:
        _recordings.reset(token)


def _is_code() -> bool:
    """Whether the file is opened for an import, a traceback or a compiler's cache."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_READERS_OF_CODE):
            return True
        is_users = module.startswith(("__main__", FILE_MODULE_PREFIX))
        if is_users or is_own(module, frame.f_code.co_filename):
            return False
    return False
