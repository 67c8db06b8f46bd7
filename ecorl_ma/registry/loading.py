"""Getting a plug-in's code from an entry point or from a user's file."""

import functools
import importlib.util
import inspect
import linecache
import sys
from collections import defaultdict
from contextlib import chdir
from dataclasses import dataclass, replace
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from ecorl_ma.registry.modules import FILE_MODULE_PREFIX, OUR_PACKAGES, siblings
from ecorl_ma.registry.reads import Reads, digest_of, inputs, recording
from ecorl_ma.support.errors import InputError, describe, raise_if_stopped, unknown
from ecorl_ma.support.files import InputFile
from ecorl_ma.worlds.env_file import env_task

_read_on_loading: dict[Path, Reads] = defaultdict(dict)
"""By folder, since its files may share a module, which loads only once."""


@functools.cache
def registered(kind: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"ecorl_ma.{kind}s")}


def load_registered(kind: str, name: str) -> Any:
    points = registered(kind)
    if name not in points:
        raise unknown(kind, name, points)
    point = points[name]
    try:
        _check_not_shadowed(point.module.partition(".")[0])
        with chdir("."):
            return point.load()
    except BaseException as error:
        raise_if_stopped(error)
        raise InputError(f"cannot load the {kind} {name}: {describe(error)}") from error


def _check_not_shadowed(package: str) -> None:
    """Refuse a user's file that shadows one of our packages, before an import would run it."""
    found = importlib.util.find_spec(package) if package in OUR_PACKAGES else None
    if found and found.origin:
        origin = Path(found.origin).resolve()
        if origin != Path(__file__).resolve().parents[2] / package / "__init__.py":
            place = origin.parent if found.submodule_search_locations else origin
            raise InputError(f"{place} shadows ecorl-ma's package {package!r}: rename it")


@dataclass(frozen=True)
class FileAttribute:
    """A plug-in given as `file.py:Name`. Workers get its source, and load it privately."""

    file: InputFile
    name: str

    def __post_init__(self) -> None:
        siblings.forget_outdated(self.file.path.absolute().parent)
        if any(digest_of(path) != digest for path, digest in self.read_on_loading().items()):
            siblings.forget()
            _read_on_loading.clear()

    def read_on_loading(self) -> dict[str, str]:
        """The hash of each file that was read as it loaded, or another file in its folder did."""
        return inputs(_read_on_loading[self.file.path.absolute().parent])

    def module(self) -> ModuleType:
        return _module_from(self.file)

    def offered(self) -> dict[str, Any]:
        """The possible plug-ins in the file: the classes, functions and objects that it defines."""
        module = self.module()

        def is_offered(value: Any) -> bool:
            if inspect.isclass(value) or inspect.isroutine(value):
                return value.__module__ == module.__name__
            return not inspect.ismodule(value) and hasattr(value, "__dict__")

        return {k: v for k, v in vars(module).items() if k[0] != "_" and is_offered(v)}

    def load(self) -> Any:
        module = self.module()
        if not hasattr(module, self.name):
            raise InputError(f"{self.file}: {unknown('name', self.name, self.offered())}")
        return getattr(module, self.name)


def _module_from(file: InputFile) -> ModuleType:
    name = FILE_MODULE_PREFIX + file.digest()
    if name in sys.modules:
        return sys.modules[name]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path = str(file.path)
    siblings.look_in(folder := file.path.absolute().parent)
    try:
        if file.path.suffix.lower() == ".toml":
            with recording(_read_on_loading[folder]):
                vars(module).update(_declared(file))
            return module
        # So that a traceback shows the source that ran, on a worker that lacks the file too.
        linecache.cache[path] = (len(file.data), None, file.text().splitlines(True), path)
        with chdir("."), recording(_read_on_loading[folder]):  # the file may change directory
            exec(compile(file.text(), path, "exec"), vars(module))
    except BaseException as error:
        del sys.modules[name]
        raise_if_stopped(error)
        raise InputError(f"cannot load {file}: {describe(error)}") from error
    return module


def _declared(file: InputFile) -> dict[str, Any]:
    """An env's task file loads as a Python file would that imports the env and defines `task`."""
    document = file.toml()
    with chdir("."):
        task = env_task(document)
    for name in task.defaults.settings.keys() - registered("student"):
        raise InputError(f"defaults: settings: {unknown('student', name, registered('student'))}")
    if task.defaults.student.partition(":")[0].endswith(".py"):
        task.defaults = replace(
            task.defaults, student=str(file.path.parent / task.defaults.student)
        )
    return {"task": task, "env": sys.modules.get(document["env"].rpartition(":")[0])}
