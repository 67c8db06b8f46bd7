"""An arm's factors, such as its task and its teacher, and the name that is made from them."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import Any

from ecorl_ma.results.identity import same_options
from ecorl_ma.results.records import AnyArm, ArmRecord, StudyRecord
from ecorl_ma.support.text import count

Factors = dict[str, str]
"""The words for an arm's value of each factor. They are equal just when the values are."""

SEPARATOR = " / "
TRAINED_FACTORS = (
    *("task", "validation", "episodic", "reward", "worlds", "lesson_steps", "student", "teacher"),
)
"""In the order in which a name shows them."""
ENV = "env"
"""The factor of imported arms that names their environment."""


def label(factor: str, value: Any) -> str:
    """The words for a task, a teacher, a reward and so on."""
    match factor:
        case "episodic":
            return "episodic" if value else "one life"
        case "reward":
            return f"{value} reward"
        case "lesson_steps":
            return f"lessons of {value}"
        case "worlds":
            return count(value, "world")
        case "validation":
            return f"validation {value.tasks}×{value.steps}, epsilon={value.epsilon:g}"
    return value.label


def factors_of(arms: Sequence[ArmRecord]) -> list[Factors]:
    """Each arm's factors. No two arms have the same."""
    columns = {factor: _column(arms, factor) for factor in TRAINED_FACTORS}
    if len(set(zip(columns["task"], columns["validation"], strict=True))) == len(
        {*columns["task"]}
    ):
        del columns["validation"]  # it differs only as the tasks' own protocols do
    students = list(zip(columns["task"], columns["student"], strict=True))
    with_students = len({*zip(students, columns["worlds"], strict=True)}) == len({*students})
    if with_students and any(arm.defaulted.get("worlds", 1) > 1 for arm in arms):
        columns["worlds"] = ["the student's worlds"] * len(arms)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    seen: Counter[tuple[str, ...]] = Counter()
    for row in rows:  # such as a continued arm, and the same one trained straight through
        seen[key := tuple(row.values())] += 1
        row["teacher"] += f" #{seen[key]}" * (seen[key] > 1)
    return rows


def varying(rows: Iterable[Factors]) -> list[str]:
    """The factors that have more than one value."""
    values = defaultdict(set)
    for factor, value in (pair for row in rows for pair in row.items()):
        values[factor].add(value)
    return [factor for factor in values if len(values[factor]) > 1]


def names(study: StudyRecord) -> dict[str, str]:
    """By folder, a name that tells each arm from the others."""
    rows = factors_of(study.trained)
    shown = {"teacher", *varying(rows)}
    made: dict[str, str] = {}
    for arm, row in zip(study.trained, rows, strict=True):
        parts = [row[f] for f in row if f in shown or (f == "student" and arm.student.start)]
        made[arm.folder] = arm.name if arm.fixed_name else SEPARATOR.join(parts)
    trained = set(made.values())
    for other in study.imported:
        name = SEPARATOR.join(other.factors.values())
        made[other.folder] = name + " (imported)" * (name in trained)
    taken: dict[str, str] = {}
    for folder, name in made.items():
        taken[unused(name, taken)] = folder
    return {folder: name for name, folder in taken.items()}


def with_names(study: StudyRecord) -> StudyRecord:
    made = names(study)
    arms: list[AnyArm] = [arm.model_copy(update={"name": made[arm.folder]}) for arm in study.arms]
    return study.model_copy(update={"arms": arms})


def factors_in(name: str) -> Factors:
    """What a user's table means by an arm such as `hunting / ppo`. Parts count from the end."""
    parts = name.split(SEPARATOR)
    return {f"part {place - len(parts)}": part for place, part in enumerate(parts)}


def unused(name: str, taken: Container[str], joint: str = " #") -> str:
    """`name`, with a number if it is taken."""
    numbered = (f"{name}{joint}{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _column(arms: Sequence[ArmRecord], factor: str) -> list[str]:
    """A plug-in goes by the label that it has in its first arm."""
    labels = [label(factor, getattr(arm, factor)) for arm in arms]
    if factor not in ("task", "student", "teacher"):
        return labels
    firsts = _first_with_same(arms, factor)
    words: dict[str, int] = {}
    for first in dict.fromkeys(firsts):
        words[unused(labels[first], words)] = first
    by_first = {first: word for word, first in words.items()}
    return [by_first[first] for first in firsts]


def _first_with_same(arms: Sequence[ArmRecord], kind: str) -> list[int]:
    """For each arm, the place of the first that has the same task, teacher or student.

    That takes the same options and code. But some options follow from the task, such as a student's
    discount, so a teacher or student that is spelled alike in other conditions is the same too.
    """
    firsts: list[int] = []
    options, tasks = _first_with_options(arms, kind), _first_with_options(arms, "task")
    by_options: dict[int, list[int]] = defaultdict(list)
    by_spelling: dict[str, dict[tuple, int]] = defaultdict(dict)
    for place, arm in enumerate(arms):
        plugin = arm.plugins()[kind]
        conditions = tasks[place], arm.episodic, arm.reward, arm.lesson_steps, arm.worlds
        spelled = by_spelling[repr([plugin.name, plugin.label, plugin.digests, plugin.start])]
        alike = by_options[options[place]]
        if kind != "task" and conditions not in spelled:
            alike = [*alike, *spelled.values()]
        same = (firsts[other] for other in alike if _same_code(arm, arms[other], kind))
        firsts.append(next(same, place))
        by_options[options[place]].append(place)
        spelled.setdefault(conditions, place)
    return firsts


def _first_with_options(arms: Sequence[ArmRecord], kind: str) -> list[int]:
    plugins, firsts = [arm.plugins()[kind] for arm in arms], list[int]()
    for place, plugin in enumerate(plugins):
        same = (first for first in dict.fromkeys(firsts) if same_options(plugin, plugins[first]))
        firsts.append(next(same, place))
    return firsts


def _same_code(one: ArmRecord, other: ArmRecord, kind: str) -> bool:
    plugins = one.plugins()[kind], other.plugins()[kind]
    ours, theirs = ((plugin.sources or {}) | plugin.libraries for plugin in plugins)
    return all(ours[module] == theirs[module] for module in ours.keys() & theirs.keys())
