"""When two arms are the same, and how they differ when they are not."""

import re
from dataclasses import asdict
from typing import Any

from ecorl_ma.registry.fingerprint import fingerprint
from ecorl_ma.results.records import ArmRecord, PluginRecord


def identity(arm: ArmRecord) -> dict[str, Any]:
    """What an arm's folder is named after: its settings and `digests`, with no label or path.

    It changes when a plug-in gains an option. To ask whether stored runs may be used, call
    `changed_settings` and `changed_code`.
    """
    facts = _settings(arm)
    for kind, plugin in arm.plugins().items():
        facts |= {f"{kind} {name} content": digest for name, digest in plugin.digests.items()}
    return facts


def same_options(one: PluginRecord, other: PluginRecord) -> bool:
    """Whether two plug-ins are alike, apart from options that one lacks and the other defaults."""

    def facts(plugin: PluginRecord, twin: PluginRecord) -> list[Any]:
        new = set(plugin.defaulted) - twin.options.keys()
        values = plugin.options | plugin.digests
        known = {name: value for name, value in values.items() if name not in new}
        return [plugin.name, plugin.revision, plugin.start, known]

    return facts(one, other) == facts(other, one)


def changed_settings(stored: ArmRecord, given: ArmRecord) -> list[str]:
    """How the settings of `given` differ. An option that is new and at its default is no change."""
    old, new = _settings(stored), _settings(given)
    for kind, plugin in given.plugins().items():
        for facts, each in ((old, stored.plugins()[kind]), (new, plugin)):
            facts[f"{kind} revision"] = each.revision
            for name in each.digests.keys() & each.options.keys():
                facts[f"{kind} option {name}"] = "a file or an object"
        for name in set(plugin.defaulted) - stored.plugins()[kind].options.keys():
            new.pop(f"{kind} option {name}", None)
    return differences(old, new)


def changed_code(stored: ArmRecord, given: ArmRecord) -> list[str]:
    """Which files, objects and libraries of `given` differ, or may differ, from `stored`'s."""
    changes = [
        change
        for kind, plugin in given.plugins().items()
        for change in _changed_contents(kind, stored.plugins()[kind], plugin)
    ]
    changes += [
        f"{name} was {version}, is now {given.task.libraries[name]}"
        for name, version in stored.task.libraries.items()
        if given.task.libraries.get(name, version) != version
    ]
    edited = [
        path
        for path, digest in stored.imported.items()
        if given.imported.get(path, digest) != digest
    ]
    return list(dict.fromkeys(changes + [f"{_from_study(path)} has changed" for path in edited]))


def _changed_contents(kind: str, old: PluginRecord, new: PluginRecord) -> list[str]:
    """As `changed_code`, for one plug-in."""
    new_options = set(new.defaulted) - old.options.keys()
    before, now = old.digests | (old.sources or {}), new.digests | (new.sources or {})
    edited = [name for name in before if name in now and before[name] != now[name]]
    if files := [name for name in edited if name != "code" or new.file]:
        return [f"{_described(kind, name, new)} has changed" for name in files]
    if edited:
        return [
            f"the {kind} {new.name} differs from the stored Python object: either it was edited, "
            "or this version of Python or ecorl-ma builds it differently"
        ]
    if old.sources is None:
        unknown = [name for name in new.beyond_digests if name not in before]
        return [
            f"it is not known whether {name} has changed, since the runs did not record it"
            for name in unknown
        ]
    return [
        f"{_described(kind, name, old)} is no longer used"
        if name in before
        else f"{_described(kind, name, new)} is new or revised"
        for name in sorted((before.keys() ^ now.keys()) - new_options)
    ]


def _described(kind: str, name: str, plugin: PluginRecord) -> str:
    if name == "code" and plugin.file:
        return plugin.name.rpartition(":")[0]
    if name == "code":
        return f"the Python object {plugin.name}"
    if name in plugin.options:
        return f"the {kind}'s option {name} ({_from_study(str(plugin.options[name]))})"
    return name


def _from_study(path: str) -> str:
    """A stored path without the steps up from the study's folder."""
    return re.sub(r"^(\.\./)+", "", path)


def _settings(arm: ArmRecord) -> dict[str, Any]:
    facts = {"episodic": arm.episodic, "reward": arm.reward, "lesson_steps": arm.lesson_steps}
    if arm.worlds != 1:
        facts["worlds"] = arm.worlds
    facts |= {f"validation {name}": value for name, value in asdict(arm.validation).items()}
    if not arm.validation.sample:
        del facts["validation sample"]
    facts |= {f"suite {name}": digest for name, digest in arm.suites.items()}
    for kind, plugin in arm.plugins().items():
        facts[kind] = plugin.name
        if plugin.revision != 1:
            facts[f"{kind} revision"] = plugin.revision
        if plugin.start:
            facts[f"{kind} start"] = plugin.start
        for name, value in plugin.options.items():
            if name not in plugin.digests:
                facts[f"{kind} option {name}"] = _plain(value)
    return facts


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [
        f"{key} was {old.get(key, 'unset')}, is now {new.get(key, 'unset')}"
        for key in old | new
        if old.get(key, "unset") != new.get(key, "unset")
    ]


def folder_name(arm: ArmRecord) -> str:
    """Safe on every file system, and distinct for distinct arms whatever their names."""
    return f"{slug(arm.teacher.name)}-{fingerprint(sorted(identity(arm).items()))[:10]}"


def readable_name(arm: ArmRecord) -> str:
    """A readable folder name, for tools such as TensorBoard that show it as the arm's name."""
    return f"{slug(arm.name, 80)}-{arm.folder[-6:]}"


def _plain(value: Any) -> Any:
    """0 and 0.0 are the same setting."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def slug(text: str, longest: int = 30) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:longest].strip("-") or "custom"
