"""The user's source files on which a plug-in depends. A study records them and sends them along."""

import dis
import functools
import gc
import importlib.metadata
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ecorl_ma.registry.fingerprint import fingerprint, is_library, parts_of, revision_of
from ecorl_ma.registry.loading import FileAttribute
from ecorl_ma.registry.modules import (
    FILE_MODULE_PREFIX,
    OUR_PACKAGES,
    Modules,
    is_own,
    siblings,
)
from ecorl_ma.registry.plugin import Plugin
from ecorl_ma.support.files import InputFile

_WRAPPING_PACKAGES = (*OUR_PACKAGES, "gymnasium", "pettingzoo")
"""Their objects may hold a user's environment that no option names, such as a registered one."""
_IN_ANY_ENV = (
    *("numpy.", "numba.", "gymnasium.core.", "gymnasium.spaces.", "gymnasium.wrappers."),
    *("gymnasium.utils.", "gymnasium.envs.registration.", "pettingzoo.utils."),
)
"""Modules that do not define an env, so that upgrading them leaves a study as it is."""
_distributions = functools.cache(importlib.metadata.packages_distributions)


@dataclass(frozen=True)
class Sources:
    modules: Modules
    """The modules that define the plug-in, and all that they import, even inside functions."""
    digests: dict[str, str]
    """A hash of each of those by its `file_name`, and of the classes that no such file covers."""
    beyond_digest: set[str]
    """The keys of `digests` whose edits the plug-in's own digest may not detect."""


def sources_of(plugin: Plugin, built: object = None, world: object = None) -> Sources:
    """Find the user's source files that `plugin` and its options depend on.

    Args:
        plugin: A task, teacher or student.
        built: An instance of it, which may hold other plug-ins that have been revised.
        world: A world that the task has made, which may hold the user's environment.
    """
    from_file = isinstance(plugin.source, FileAttribute)
    parts = list(parts_of([None if from_file else plugin.source, dict(plugin.options)]))
    defined = [part for part in parts if isinstance(part, type | FunctionType)]
    in_world = {kind for kind in _classes_in(world) if not is_library(kind)} - set(defined)
    used = [part.__name__ for part in parts if isinstance(part, ModuleType)]
    used += [name for part in parts if isinstance(part, CodeType) for name in _imports(part, "")]
    used += [kind.__module__ for kind in in_world]
    if from_file:
        siblings.forget_outdated(plugin.source.file.path.absolute().parent)
        used += _needs(plugin.source.module(), plugin.source.file, "")
    elif not plugin.digest:  # an entry point
        used += [part.__module__ for part in defined]
    modules = _with_imports(used + [part.__module__ for part in defined])
    classes = {
        f"class {kind.__qualname__}": fingerprint(kind)
        for kind in in_world
        if kind.__module__ not in modules and not kind.__module__.startswith(FILE_MODULE_PREFIX)
    }
    held = _classes_in(built) - {type(built)}
    classes |= {
        f"class {kind.__qualname__}": f"revision {revision_of(kind)}"
        for kind in held
        if is_library(kind) and revision_of(kind) != 1
    }
    digests = {file_name(name, file): file.digest() for name, file in sorted(modules.items())}
    beyond = {file_name(name, file) for name, file in _with_imports(used).items()}
    return Sources(modules, digests | dict(sorted(classes.items())), beyond | set(classes))


def libraries_of(world: object) -> dict[str, str]:
    """The version of each installed package that defines the env in `world`, or a part of it."""
    kinds = {base for kind in _classes_in(world) for base in kind.__mro__ if is_library(base)}
    modules = {kind.__module__ for kind in kinds}
    packages = {
        name.partition(".")[0] for name in modules if not f"{name}.".startswith(_IN_ANY_ENV)
    }
    return {
        name: importlib.metadata.version(name)
        for package in sorted(packages - {*OUR_PACKAGES, *sys.stdlib_module_names})
        for name in _distributions().get(package, ())
    }


def script_imports() -> Modules:
    """The user's modules that the running script imports, which a worker may need too."""
    path = Path(getattr(sys.modules["__main__"], "__file__", None) or "")
    is_script = path.suffix == ".py" and path.is_file()
    return _with_imports(_file_imports(InputFile.read(path), "")) if is_script else {}


def file_name(module: str, file: InputFile) -> str:
    """A module's path below the folder from which it is imported, such as `utils/pace.py`."""
    return module.replace(".", "/") + ("/__init__.py" if _is_package(file) else ".py")


def _is_package(file: InputFile) -> bool:
    return file.path.name == "__init__.py"


def _with_imports(names: Iterable[str]) -> Modules:
    found: Modules = {}
    waiting, seen = list(names), set()
    while waiting:
        if not (wanted := waiting.pop()) or wanted in seen:
            continue
        seen.add(wanted)
        for name, path in _files_run_by_import(wanted):
            if name not in found:
                found[name] = file = InputFile.read(path)
                package = name if _is_package(file) else name.rpartition(".")[0]
                waiting += _needs(sys.modules.get(name), file, package)
    return found


def _needs(module: ModuleType | None, file: InputFile, package: str) -> list[str]:
    """The modules that a module imports, or that its globals come from (dynamic imports)."""
    values = list(vars(module).values()) if module else []
    held = [value.__name__ for value in values if type(value) is ModuleType]
    held += [value.__module__ for value in values if issubclass(type(value), type | FunctionType)]
    # A proxy class's `__module__` may be a property.
    return [name for name in held if isinstance(name, str)] + _file_imports(file, package)


def _files_run_by_import(name: str) -> Iterator[tuple[str, Path]]:
    """The user's files that `import name` runs: its packages' and its own. Nothing is imported."""
    name, *inner = name.split(".")
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):  # such as a notebook's `__main__`, which has no file
        return
    if not spec:
        return
    origin = spec.origin or ""
    if origin.endswith(".py") and is_own(name, origin) and Path(origin).is_file():
        yield name, Path(origin)
    folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
    for part in inner:
        name = f"{name}.{part}"
        folders = [folder / part for folder in folders if is_own(name, str(folder))]
        files = [file for f in folders for file in (f / "__init__.py", f.parent / f"{part}.py")]
        if path := next(filter(Path.is_file, files), None):
            yield name, path


@functools.lru_cache(maxsize=4096)
def _file_imports(file: InputFile, package: str) -> list[str]:
    try:
        return list(_imports(compile(file.data, file.path, "exec"), package))
    except (SyntaxError, ValueError):  # reported if the file is really imported
        return []


def _imports(code: CodeType, package: str) -> Iterator[str]:
    """The names in all of the import statements in `code`. Some may not be modules."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, taken, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                module = importlib.util.resolve_name("." * level.argval + step.argval, package)
                yield from [module, *(f"{module}.{name}" for name in taken.argval or ())]
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _imports(inner, package)


def _classes_in(holder: object) -> set[type]:
    """The classes of the objects that `holder` holds, without looking inside other libraries'."""
    seen: dict[int, Any] = {}
    waiting = [holder]
    while waiting:
        value = waiting.pop()
        kind = type(value)
        wraps = kind in (dict, list, tuple) or kind.__module__.startswith(_WRAPPING_PACKAGES)
        if id(value) not in seen and (wraps or not is_library(kind)):
            waiting += gc.get_referents(value)
        seen[id(value)] = value
    return set(map(type, seen.values()))
