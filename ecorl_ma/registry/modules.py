"""The user's own Python modules: which they are, and which version of each a process runs."""

import functools
import json
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.metadata import distributions
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from urllib.parse import unquote, urlparse

from ecorl_ma.support.files import InputFile

OUR_PACKAGES = ("ecorl_ma", "teachers", "students", "scenarios")
LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
FILE_MODULE_PREFIX = "_ecorl_ma_plugin_"
"""Starts the private module name of a plug-in given as `file.py:Name`."""

Modules = dict[str, InputFile]
"""Source files by module name."""

_imported: dict[str, tuple[ModuleSpec, InputFile]] = {}
"""Each of the user's imported modules, with its source as it was when we first saw it."""
_not_own: dict[str, ModuleType] = {}
"""Modules that are known not to be the user's. There are thousands, and each checkpoint asks."""


@functools.cache
def is_own(name: str, path: str) -> bool:
    """Whether the module `name` at `path` is the user's work, and not a library's or ours.

    The running script is left out, since it also holds the seeds and whatever else is edited to
    extend a study.
    """
    if name.partition(".")[0] in (*OUR_PACKAGES, "__main__", "__mp_main__"):
        return False
    in_site = not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)
    if in_site or path.startswith(LIBRARY_FOLDERS):
        return name.partition(".")[0] in _installed_from_folders()
    return Path(path).is_absolute()


@functools.cache
def _installed_from_folders() -> set[str]:
    """The packages that `pip install .` copied from a folder of this machine."""
    packages = set()
    for distribution in distributions():
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if "dir_info" in origin and Path(unquote(urlparse(origin["url"]).path)).is_dir():
            packages |= {file.parts[0].removesuffix(".py") for file in distribution.files or ()}
    return packages


def newly_imported() -> Modules:
    """The user's modules that were imported or reloaded since the last call."""
    new = {}
    for name, module in sys.modules.copy().items():
        if _not_own.get(name) is module:
            continue
        spec = getattr(module, "__spec__", None)
        origin = getattr(spec, "origin", None) or ""
        if not spec:
            continue
        if not (origin.endswith(".py") and is_own(name, origin)):
            _not_own[name] = module
            continue
        if name in _imported and _imported[name][0] is spec:
            continue
        if isinstance(spec.loader, _CarriedLoader):
            new[name] = spec.loader.file
        elif Path(origin).is_file():
            new[name] = InputFile.read(origin)
        else:
            continue
        _imported[name] = spec, new[name]
    return new


def is_outdated(name: str) -> bool:
    """Whether this process runs an older version of the module than its file now holds."""
    if name not in _imported:
        return False
    spec, file = _imported[name]
    if getattr(sys.modules.get(name), "__spec__", None) is not spec:
        return False
    return not file.path.is_file() or InputFile.read(file.path) != file


class _Siblings:
    """Finds modules beside a user's file. It is tried last, so it shadows no installed one."""

    def __init__(self) -> None:
        self._folders: list[str] = []
        self._found: dict[str, str] = {}

    def look_in(self, folder: Path) -> None:
        self._folders = list(dict.fromkeys([str(folder), *self._folders]))
        if self not in sys.meta_path:
            sys.meta_path.append(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for folder in [] if path else self._folders:
            if spec := PathFinder.find_spec(name, [folder]):
                self._found[name] = folder
                return spec
        return None

    def forget_outdated(self, folder: Path) -> None:
        """Force users' files to reload if a helper module was edited, or `folder` has its own."""
        self.look_in(folder)
        helpers = [name for name in list(sys.modules) if name.partition(".")[0] in self._found]
        elsewhere = [name for name, place in self._found.items() if place != str(folder)]
        shadowed = any(PathFinder.find_spec(name, [str(folder)]) for name in elsewhere)
        if shadowed or any(map(is_outdated, helpers)):
            self.forget()

    def forget(self) -> None:
        """Force users' files, and the modules beside them, to reload."""
        for name in list(sys.modules):
            if name.startswith(FILE_MODULE_PREFIX) or name.partition(".")[0] in self._found:
                del sys.modules[name]
        self._found.clear()


siblings = _Siblings()


class CarriedModules:
    """Makes a worker import the source that was sent with its jobs, ignoring later edits."""

    def __init__(self) -> None:
        self._files: Modules = {}
        sys.meta_path.insert(0, self)

    def add(self, modules: Mapping[str, InputFile]) -> None:
        self._files.update(modules)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        file = self._files.get(name)
        if not (file or any(carried.startswith(f"{name}.") for carried in self._files)):
            return None
        others = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        installed = next(filter(None, others), None)
        if not file:  # a folder of modules with no __init__.py
            return installed or ModuleSpec(name, None, is_package=True)
        # On another machine an installed copy has its data files beside it.
        location = installed.origin if installed and installed.origin else str(file.path)
        return spec_from_file_location(name, location, loader=_CarriedLoader(name, location, file))


class _CarriedLoader(SourceFileLoader):
    def __init__(self, name: str, location: str, file: InputFile) -> None:
        super().__init__(name, location)
        self.file = file

    def get_data(self, path: str) -> bytes:
        return self.file.data if path == self.path else super().get_data(path)

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.file.data, self.path)  # never a cached .pyc
