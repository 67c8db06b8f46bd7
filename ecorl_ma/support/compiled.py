"""numba plumbing that the compiled worlds and students share."""

import ast
import functools
import hashlib
import importlib.util
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_PROCESSOR = get_host_cpu_name(), get_host_cpu_features().flatten()
_LARGEST_KERNEL_BYTES = 2**21


def compiled_with(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit(**options)`, cached on disk if there is room.

    An edit to the function's file ends its cache, and so does one to any file of the same package
    or folder that it imports, however indirectly.
    """
    config: Any = numba.config

    def decorate(function: Function) -> Any:
        if config.DISABLE_JIT:
            return _interpreted(function)
        chosen = config.CACHE_DIR
        root = Path(chosen or user_cache_path("ecorl-ma"))
        if not (_source_file(function.__module__) and _has_room(root)):
            return numba.njit(**options)(function)
        # numba checks only the function's own file, though callees and constants are compiled in,
        # and it writes without a lock. A folder for each source and processor is never stale.
        config.CACHE_DIR = str(root / _cache_name(function.__module__))
        try:
            return numba.njit(cache=True, **options)(function)
        finally:
            config.CACHE_DIR = chosen

    return decorate


def unchecked(kernel: Any) -> Callable[..., Any]:
    """`kernel` without numba's check of argument types, which costs more than a world's step.

    Every call must have the types of the first, and its arrays the same layout.
    """
    entry = None if hasattr(kernel, "compile") else kernel  # the compiler may be turned off

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = kernel.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return call


@functools.cache
def _has_room(folder: Path) -> bool:
    """numba raises if it cannot write to its cache, even in the middle of a run."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(bytes(_LARGEST_KERNEL_BYTES))
    except OSError:
        return False
    return True


def _cache_name(name: str) -> str:
    """A hash of a module's source, and of all that it imports from its own package or folder."""
    sources, waiting, own = {}, [name], _source_file(name)
    while own and waiting:
        module = waiting.pop()
        path = None if module in sources else _source_file(module)
        if path and (module.split(".")[0] == name.split(".")[0] or path.parent == own.parent):
            # A study's worker runs the source that it was sent, whatever the file now holds.
            loaded = sys.modules[module]
            read = getattr(loaded.__loader__, "get_data", None)
            source = read(str(path)) if read else path.read_bytes()
            sources[module], imports = _parsed(source, loaded.__package__)
            waiting += imports
    facts = name, sorted(sources.items()), _PROCESSOR, numba.__version__
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _source_file(module: str) -> Path | None:
    path = getattr(sys.modules.get(module), "__file__", None) or ""
    return Path(path) if path.endswith(".py") and Path(path).is_file() else None


@functools.cache
def _parsed(source: bytes, package: str | None) -> tuple[bytes, list[str]]:
    """A file's hash, and each name that it imports at its top level, which may be a module's."""
    names = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return hashlib.sha256(source).digest(), names


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """For NUMBA_DISABLE_JIT=1: as in compiled code, fields are attributes and integers wrap."""

    def readable(value: Any) -> Any:
        if isinstance(value, np.signedinteger):  # NumPy's comparisons of them cannot be subtracted
            return int(value)
        return value.view(np.recarray) if type(value) is np.ndarray and value.dtype.names else value

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(over="ignore"):
            return function(*map(readable, arguments))

    return call


compiled = compiled_with()


@compiled
def uniform(stream: np.ndarray) -> float:
    """The next float in [0, 1) of a SplitMix64 stream, whose state is the uint64 `stream[0]`.

    The state lives in an array because passing a NumPy Generator costs microseconds a call.
    """
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@compiled
def below(stream: np.ndarray, bound: int) -> int:
    """A uniform whole number from 0 to `bound` - 1."""
    return int(uniform(stream) * bound)
