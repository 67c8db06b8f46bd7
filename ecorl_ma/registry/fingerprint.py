"""A hash of a Python object that is the same in every process, unlike its pickle.

It identifies what has no source file of its own: an object's state, a closure, and the code in a
notebook or a script. Stored studies hold these hashes, so an unchanged object must keep its hash:
our own classes count by name, wherever they move.
"""

import dataclasses
import dis
import functools
import hashlib
import inspect
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ecorl_ma.core.knobs import Knob
from ecorl_ma.core.task import Validation
from ecorl_ma.registry.modules import LIBRARY_FOLDERS, OUR_PACKAGES
from ecorl_ma.support.files import InputFile

_PLAIN = str | bytes | int | float | complex | None


def fingerprint(value: object) -> str:
    """Hash `value`, including the user's code and data. Library code counts by name only."""
    return hashlib.sha256(repr(_outline(value, ())).encode()).hexdigest()[:16]


def parts_of(value: object) -> Iterator[Any]:
    """Every object that the fingerprint of `value` covers, except plain values."""
    seen: dict[int, Any] = {}
    waiting = [value]
    while waiting:
        part = waiting.pop()
        if not isinstance(part, _PLAIN) and id(part) not in seen:
            seen[id(part)] = part
            yield part
            waiting += part if isinstance(part, Set) else _parts(part)


def _outline(value: Any, enclosing: tuple[int, ...]) -> Any:
    if isinstance(value, _PLAIN):
        return value
    if id(value) in enclosing:
        return "cycle"
    if isinstance(value, Set):
        return sorted(repr(_outline(item, enclosing)) for item in value)
    return [_outline(part, (*enclosing, id(value))) for part in _parts(value)]


def _parts(value: Any) -> list[Any]:
    match value:
        case list() | tuple() | deque():
            return list(value)
        case Mapping():
            return list(value.items())
        case InputFile():
            return [value.digest()]
        case Knob() if value.description:  # a description affects no result
            return _parts(dataclasses.replace(value, description=""))
        case Validation() if hasattr(value, "_left_out"):
            return _parts(dataclasses.replace(value))
        case np.ndarray() | np.generic():
            return [value.shape, value.tolist()]
        case ModuleType():
            return [value.__name__]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case type() | FunctionType() if is_library(value):
            revised = [revision_of(value)] if revision_of(value) != 1 else []
            movable = (value.__module__ or "").startswith("ecorl_ma.")
            return ["ecorl_ma" if movable else value.__module__, value.__qualname__, *revised]
        case FunctionType():
            used = [value.__globals__.get(name) for name in _global_names(value.__code__)]
            defaults = [value.__defaults__, value.__kwdefaults__]
            return [value.__code__, defaults, value.__closure__, used]
        case type():
            members = vars(value).items()
            own = {k: v for k, v in members if isinstance(v, FunctionType) or k[:2] != "__"}
            return [value.__name__, value.__bases__, own]
        case property():
            return [value.fget]
        case functools.cached_property():
            return [value.func]
    with suppress(Exception):
        if isinstance(value, CellType):
            return [value.cell_contents]
        if hasattr(value, "__wrapped__"):  # a static method, a cached or a compiled function
            return [value.__wrapped__]
        if hasattr(value, "detach"):  # a tensor's pickle holds its address
            return [value.detach().tolist()]
        recipe = list(value.__reduce_ex__(4))[:3]  # the constructor, its arguments and the state
        if (usual := default_attributes(value)) and isinstance(recipe[2], dict):
            recipe[2] = {k: part for k, part in recipe[2].items() if k not in usual} or None
        return recipe
    return [type(value)]


def default_attributes(instance: object) -> dict[str, Any]:
    """The options of one of our classes that `instance` holds at their defaults.

    They enter no hash, so that a later version can add more.
    """
    state = getattr(instance, "__dict__", {})
    return {
        name: default
        for name, default in _our_defaults(type(instance)).items()  # type: ignore[arg-type]
        if name in state and type(state[name]) is type(default) and state[name] == default
    }


@functools.lru_cache(256)
def _our_defaults(kind: type) -> dict[str, Any]:
    """A user's subclass has those of its base class."""
    ours = (base for base in kind.__mro__ if base.__module__.partition(".")[0] in OUR_PACKAGES)
    options = inspect.signature(next(ours, object).__init__).parameters.values()  # type: ignore[misc]
    return {each.name: each.default for each in options if each.default is not each.empty}


def _global_names(code: CodeType) -> Iterator[str]:
    """The global names that `code` loads, including in comprehensions and inner functions."""
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)


def revision_of(plugin: object) -> int:
    """A plug-in raises its `revision` when the same options come to give other results."""
    revision = getattr(plugin, "revision", 1)
    return revision if type(revision) is int else 1


def is_library(value: type | FunctionType) -> bool:
    name = value.__module__ or ""
    package = name.partition(".")[0]
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    installed = name != "__main__" and path.startswith(LIBRARY_FOLDERS)
    return installed or package in OUR_PACKAGES or package in sys.stdlib_module_names
