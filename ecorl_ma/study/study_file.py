"""A study written down in TOML. Its keys are the flags of `ecorl compare`."""

import dataclasses
import itertools
import math
import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.registry.plugin import Kind
from ecorl_ma.study.options import OPTIONS, in_the_singular
from ecorl_ma.study.spec import check_size
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.files import InputFile, paths_relative_to, user_path
from ecorl_ma.support.options import Count, check_value
from ecorl_ma.training.suites import named_suites

FORMAT = 1
PLUGIN_KEYS: tuple[Kind, ...] = ("task", "teacher", "student")


def read_study_file(path: str | os.PathLike[str], skip: Collection[str] = ()) -> dict[str, Any]:
    """The file's settings but for those in `skip`, with its plug-ins resolved and swept."""
    file = InputFile.read(path)
    document = file.toml()
    try:
        return _settings(document, file, skip)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def _settings(document: dict[str, Any], file: InputFile, skip: Collection[str]) -> dict[str, Any]:
    settings = in_the_singular(_with_underscores(document))
    if (found := check_value("format", settings.pop("format", FORMAT), Count)) > FORMAT:
        raise InputError(f"it has format {found}, and this ecorl-ma reads up to {FORMAT}")
    if not settings:
        raise InputError("it sets nothing; a study file has keys such as task, teacher and steps")
    for key, value in settings.items():
        if key not in OPTIONS:
            raise unknown("key", key, OPTIONS)
        if value == []:
            raise InputError(f"{key} is an empty list")
        if isinstance(value, list) and not (OPTIONS[key].several or key == "seeds"):
            raise InputError(f"{key} takes one value, which all arms of a study share")
    settings = {key: value for key, value in settings.items() if key not in skip}
    folder = file.path.parent
    with paths_relative_to(folder):
        for kind in PLUGIN_KEYS:
            if kind in settings:
                settings[kind] = _plugins(kind, settings[kind])
        if "suite" in settings:
            settings["suite"] = named_suites(settings["suite"])
    for key in (key for key in settings if OPTIONS[key].metavar == "DIR"):
        settings[key] = folder / user_path(check_value(key, settings[key], str))
    return settings


def _plugins(kind: Kind, entries: object) -> list[Plugin]:
    plugins: list[Plugin] = []
    for entry in entries if isinstance(entries, list) else [entries]:
        plugins += _swept(kind, entry if isinstance(entry, dict) else {"name": entry})
        check_size(len(plugins))
    return plugins


def _swept(kind: Kind, table: Mapping[str, Any]) -> Iterator[Plugin]:
    """A plug-in for each combination of the values under `sweep`; other keys are its options."""
    options = _with_underscores(table)
    name, label, sweep = (options.pop(key, None) for key in ("name", "label", "sweep"))
    if not isinstance(name, str):
        raise InputError(f'each {kind} is a name in quotes, or a table with name = "…"')
    if label is not None and not (isinstance(label, str) and label.strip()):
        raise InputError(f"{kind} {name}: label must be some text in quotes")
    sweep = _checked_sweep(f"{kind} {name}", {} if sweep is None else sweep, options)
    for values in itertools.product(*sweep.values()):
        chosen = dict(zip(sweep, values, strict=True))
        try:
            plugin = resolve(kind, name, options | chosen)
        except InputError as error:
            raise InputError(f"{error}{_hint(str(error), options)}") from error
        if label:
            spelled = ",".join(f"{key}={value}" for key, value in chosen.items())
            plugin = dataclasses.replace(plugin, label=f"{label}:{spelled}" if chosen else label)
        yield plugin


def _checked_sweep(owner: str, sweep: object, fixed: Collection[str]) -> dict[str, list[Any]]:
    if not isinstance(sweep, dict):
        raise InputError(f"{owner}: a sweep is written sweep.OPTION = [value, value, …]")
    lists = _with_underscores(sweep)
    for option, values in lists.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"{owner}: sweep.{option} must be a list of values in [ ]")
        check_size(len(values))
        if twice := [value for place, value in enumerate(values) if value in values[:place]]:
            hint = "; numbers take a decimal point" if type(twice[0]) is int else ""
            raise InputError(f"{owner}: sweep.{option} has {twice[0]!r} twice{hint}")
        if option in fixed:
            raise InputError(f"{owner}: {option} is both set and swept")
    check_size(math.prod(map(len, lists.values())))
    return lists


def _hint(message: str, options: Mapping[str, Any]) -> str:
    """Advice for two common TOML mistakes: a key under the wrong table, and a list to sweep."""
    for key, value in options.items():
        if key in OPTIONS and f"option {key!r}" in message:
            return f"; the study's own {key} goes above the first [table]"
        if isinstance(value, list) and f"{key}={value}" in message:
            return f"; for an arm with each value, write sweep.{key}"
    return ""


def _with_underscores(table: Mapping[str, Any]) -> dict[str, Any]:
    """Keys may be spelled as flags are, with hyphens."""
    renamed: dict[str, Any] = {}
    for key, value in table.items():
        if (name := key.replace("-", "_")) in renamed:
            raise InputError(f"{name} is given twice")
        renamed[name] = value
    return renamed
