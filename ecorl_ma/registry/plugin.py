"""`Plugin`: a task, teacher or student with checked options, from which each run builds one."""

import copy
import functools
import inspect
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cloudpickle

from ecorl_ma.core.context import Context
from ecorl_ma.core.knobs import Shaping
from ecorl_ma.core.teacher import LessonReport
from ecorl_ma.registry.fingerprint import fingerprint
from ecorl_ma.registry.loading import FileAttribute, load_registered, registered
from ecorl_ma.support.errors import InputError, describe
from ecorl_ma.support.files import InputFile
from ecorl_ma.support.options import check_options, option_parameters, parse_options
from ecorl_ma.worlds.env_file import declares_env

Kind = Literal["task", "teacher", "student"]

_METHODS: dict[str, list[tuple[str, ...]]] = {
    "task": [("world",), ("trials",)],
    "teacher": [("decide", "next_level")],
    "student": [("learn",), ("policy",)],
}
"""What each kind must have: at least one method from each tuple."""
_READERS = {
    ("task", ".toml"): "grid",
    ("teacher", ".csv"): "schedule",
    ("teacher", ".safetensors"): "saved",
}
"""The plug-in that a bare file name stands for; the file becomes its `file` option."""
_FILE = re.compile(r"(?P<path>(?:[A-Za-z]:)?[^:]+(?P<suffix>\.[A-Za-z]+))(?::(?P<rest>.*))?")


@dataclass(frozen=True)
class Plugin:
    """A task, teacher or student that `resolve` has found, with its checked options.

    Attributes:
        kind: "task", "teacher" or "student".
        name: Its name, without options.
        label: Its name and options, as the user wrote them.
        source: The class, function, object or file that it comes from.
        options: The options that the user gave.
        digest: A hash of the user's code; None for an installed plug-in.
        task_settings: For a stored student, the `Context.settings` that it was trained with.
    """

    kind: Kind
    name: str
    label: str

    source: Any
    options: Mapping[str, Any]
    digest: str | None
    task_settings: Mapping[str, Mapping[str, Any]] | None = None

    def __str__(self) -> str:
        return f"{self.kind} {self.label}"

    @property
    def file(self) -> str | None:
        """Where the user's file is, for a plug-in named as `file.py:Class`."""
        from_file = isinstance(self.source, FileAttribute)
        return str(self.source.file.path.absolute()) if from_file else None

    @property
    def is_object(self) -> bool:
        """Whether it is already built, so that each run gets a copy."""
        target = self._target()
        return not inspect.isclass(target) and _has_any(target, _METHODS[self.kind][0])

    def _target(self) -> Any:
        return self.source.load() if isinstance(self.source, FileAttribute) else self.source

    def factory(self) -> Callable[..., Any]:
        """A callable that takes the options, and perhaps `context`, and returns a new instance."""
        target = self._target()
        if self.kind == "student" and _is_sb3(target):
            return load_registered("adapter", "sb3")(target)
        if self.is_object:
            return lambda: _copy(target)
        if not callable(target):
            methods = " and ".join(map(_either, _METHODS[self.kind]))
            raise InputError(f"it is not a class, a function or an object with {methods}")
        if self.kind == "teacher" and not inspect.isclass(target) and not _takes_context(target):
            return _function_teacher_factory(target)
        return target

    def build(self, context: Context | None = None) -> Any:
        """Build a new instance.

        Args:
            context: Facts about the run, passed on if the constructor takes `context`.
        """
        factory = self.factory()
        if context and self.task_settings is not None:
            context = copy.copy(context)  # dataclasses.replace would read its budget
            vars(context)["settings"] = self.task_settings
        supplied = {"context": context} if _takes_context(factory) else {}
        built = factory(**supplied, **self.options)
        for methods in _METHODS[self.kind]:
            if not _has_any(built, methods):
                raise InputError(f"{type(built).__name__} has no method {_either(methods)}")
        return built

    def check(self, context: Context) -> Any:
        """Build an instance and run its checks, so that unsuitable options fail before training.

        Args:
            context: Facts about the run that it must suit.
        """
        try:
            built = self.build(context)
            if hasattr(built, "next_level") and self.kind == "teacher" and not context.episodic:
                raise InputError(
                    "it chooses the level of each episode, and training without resets has no "
                    "episodes: add --episodic (in Python, episodic=True)"
                )
            if self.kind == "student" and not getattr(built, "per_agent", False):
                _check_one_policy_fits(context)
            if hasattr(built, "check"):
                built.check(context)
        except InputError as error:
            raise self.refusal(error) from error
        return built

    def refusal(self, error: InputError) -> InputError:
        """Make an `InputError` that names this plug-in.

        Args:
            error: The plug-in's own error. A file that it already names is not named twice.
        """
        named = str(error).startswith((f"{self.label}:", f"{self.label},", f"{self.label} "))
        from_file = isinstance(self.options.get("file"), InputFile)
        return InputError(f"{self.kind} {error}" if named and from_file else f"{self}: {error}")

    def all_options(self) -> dict[str, Any]:
        """The options that the user gave, and the defaults of the rest."""
        parameters = option_parameters(self.factory()).items()
        defaults = {name: p.default for name, p in parameters if p.default is not p.empty}
        return defaults | dict(self.options)


def _check_one_policy_fits(context: Context) -> None:
    agents = context.agents or {}
    if any(pair != (context.observation_space, context.action_space) for pair in agents.values()):
        each = ",".join(f"{agent}=…" for agent in agents)
        raise InputError(
            "the task's agents have different spaces, so they cannot share one policy: "
            f"give each a student, as in team:{each}"
        )


def resolve(kind: Kind, source: object, options: Mapping[str, Any] | None = None) -> Plugin:
    """Find a plug-in and check its options, without building it.

    Args:
        kind: "task", "teacher" or "student".
        source: `name:key=value,…`, `file.py:Class:key=value,…`, a class, function or object.
        options: Further options, which replace those in `source`.
    """
    if isinstance(source, Plugin) and not options:
        return source
    plugin = find(kind, source)
    label = plugin.label
    if options:
        label += ("," if plugin.options else ":") + _spell(options)
    try:
        checked = check_options(plugin.factory(), {**plugin.options, **(options or {})})
    except InputError as error:
        raise InputError(f"{kind} {plugin.name}: {error}") from error
    return Plugin(kind, plugin.name, label, plugin.source, checked, plugin.digest)


def find(kind: Kind, source: object) -> Plugin:
    """As `resolve`, with the options not yet checked."""
    if isinstance(source, str | os.PathLike):
        return _from_spelling(kind, os.fspath(source).strip())
    return _from_object(kind, source)


def _from_spelling(kind: Kind, text: str) -> Plugin:
    name, _, rest = (part.strip() for part in text.partition(":"))
    file = None if name in registered(kind) else _FILE.fullmatch(text)
    suffix = file["suffix"].lower() if file else None
    is_toml = file and (kind, suffix) == ("task", ".toml")
    if file and (
        suffix == ".py" or (is_toml and declares_env(InputFile.read(file["path"]).toml()))
    ):
        source = InputFile.read(file["path"])
        attribute, _, rest = (file["rest"] or "").partition(":")
        if not attribute.isidentifier():
            attribute, rest = _only_one(kind, source), file["rest"] or ""
        code = FileAttribute(source, attribute)
        name = f"{Path(file['path']).name}:{attribute}"
        return Plugin(kind, name, text, code, parse_options(rest), code.file.digest())
    options: dict[str, Any] = {}
    if file and (kind, suffix) in _READERS:
        name, rest = _READERS[kind, file["suffix"].lower()], file["rest"] or ""
        options["file"] = Path(file["path"])
    target = load_registered(kind, name)
    return Plugin(kind, name, text, target, options | parse_options(rest), None)


def _only_one(kind: Kind, file: InputFile) -> str:
    """The name of the file's one plug-in of this kind."""
    offered = FileAttribute(file, "").offered()
    fitting = [n for n, value in offered.items() if all(_has_any(value, m) for m in _METHODS[kind])]
    if kind == "teacher":
        functions = {n: value for n, value in offered.items() if inspect.isfunction(value)}
        fitting += [n for n, f in functions.items() if "report" in inspect.signature(f).parameters]
    if len(fitting) == 1:
        return fitting[0]
    names = fitting or [name for name, value in offered.items() if callable(value)]
    example = names[0] if names else f"My{kind.title()}"
    listed = f" (choices: {', '.join(names)})" if len(names) > 1 else ""
    raise InputError(f"name the {kind} in the file, as in {file}:{example}{listed}")


def _from_object(kind: Kind, source: Any) -> Plugin:
    if isinstance(source, Plugin):
        return source
    options: dict[str, Any] = {}
    if isinstance(source, functools.partial) and not source.args:
        source, options = source.func, source.keywords
    name = getattr(source, "__name__", None) or getattr(source, "name", None)
    name = name if isinstance(name, str) else type(source).__name__
    label = f"{name}:{_spell(options)}" if options else name
    return Plugin(kind, name, label, source, options, fingerprint(source))


def _spell(options: Mapping[str, Any]) -> str:
    return ",".join(f"{key}={getattr(value, '__name__', value)}" for key, value in options.items())


def _has_any(value: object, methods: tuple[str, ...]) -> bool:
    return any(callable(getattr(value, method, None)) for method in methods)


def _either(methods: tuple[str, ...]) -> str:
    return " or ".join(f"{method}()" for method in methods)


def _takes_context(factory: Callable[..., Any]) -> bool:
    return "context" in inspect.signature(factory).parameters


def _is_sb3(target: Any) -> bool:
    """An SB3 class or model, or a function that builds a model on its parameter `env`."""
    if inspect.isroutine(target) or isinstance(target, functools.partial):
        return "env" in inspect.signature(target).parameters
    ancestors = (target if inspect.isclass(target) else type(target)).__mro__
    return any(kind.__module__ == "stable_baselines3.common.base_class" for kind in ancestors)


def _copy(value: Any) -> Any:
    """A copy that shares no state with `value`, even through a closure, so runs stay apart."""
    try:
        return cloudpickle.loads(cloudpickle.dumps(value))
    except Exception as error:
        raise InputError(
            f"it cannot be copied for each run ({describe(error)}): pass its class instead"
        ) from error


@dataclass
class _FunctionTeacher:
    decide: Callable[[LessonReport], Shaping]


def _function_teacher_factory(decide: Callable[..., Shaping]) -> Callable[..., Any]:
    def factory(**options: Any) -> _FunctionTeacher:
        return _FunctionTeacher(functools.partial(_copy(decide), **options))

    try:
        signature = inspect.signature(functools.partial(decide, None))
    except ValueError as error:
        raise InputError("a teacher function takes the lesson report as its argument") from error
    factory.__signature__ = signature  # type: ignore[attr-defined]
    return factory
