"""The sentences that the page and the prompt share."""

import ast
import inspect
import re
import shlex
from contextlib import suppress
from dataclasses import asdict
from typing import NamedTuple

from ecorl_ma.apps.teach.folder import Folder
from ecorl_ma.apps.teach.records import Branch, Decision, Teaching
from ecorl_ma.apps.teach.session import Status
from ecorl_ma.core.knobs import Knob
from ecorl_ma.registry.loading import load_registered, registered
from ecorl_ma.results.records import PluginRecord
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import InputFile, user_path
from ecorl_ma.support.seeding import FIRST_TUNING_SEED
from ecorl_ma.support.text import count, number, setting


class DecisionRow(NamedTuple):
    number: int
    steps: str
    choice: str
    solves: str
    score: str


def knob_label(name: str) -> str:
    return name.replace("_", " ")


def knob_help(knob: Knob) -> str:
    if knob.choices:
        names = ", ".join(knob.choices) + " (easiest first)" * knob.ordered
        return f"{knob.description} One of {names}; the default is {knob.default}.".strip()
    low, high = (" (easy)" if knob.easy == end else "" for end in ("low", "high"))
    span = f"From {knob.low:g}{low} to {knob.high:g}{high}; the default is {knob.default:g}."
    return f"{knob.description} {span}".strip()


def about(kind: str, name: str) -> str:
    """The first paragraph of an installed plug-in's help."""
    text = inspect.getdoc(load_registered(kind, name)) if name in registered(kind) else None
    return _first_paragraph(text)


def goal(teaching: Teaching) -> str:
    """What the task says of itself, and how it is scored."""
    arm, text = teaching.arm, None
    with suppress(InputError, SyntaxError):
        if arm.task.file and arm.task.file.endswith(".py"):
            text = ast.get_docstring(ast.parse(InputFile.read(arm.task.file).text()))
        elif arm.task.label.endswith(".toml"):
            comments = re.match(r"(#.*\n)*", InputFile.read(arm.task.label).text())
            text = comments and comments[0].replace("#", "")
    return (
        f"{_first_paragraph(text) or about('task', arm.task.name)} The goal is a high "
        f"{arm.score_label}, where random play gets {number(arm.floor)}."
    ).strip()


def _first_paragraph(text: str | None) -> str:
    return " ".join((text or "").partition("\n\n")[0].replace("`", "").split())


def setup(teaching: Teaching) -> str:
    arm = teaching.arm
    condition = "episodic" if arm.episodic else "one life"
    return f"{arm.student.label} on {arm.task.label}, {condition}, seed {teaching.seed}"


def headline(status: Status) -> str:
    decisions = status.teaching.branch.decisions
    return {
        "restoring": "Getting the student ready…",
        "asking": f"Your turn: decision {len(decisions) + 1}",
        "training": f"Training on decision {len(decisions)}…",
        "finished": "Finished: the budget is spent",
        "failed": "Training failed",
    }[status.phase]


def standing(status: Status) -> str:
    """The latest score, and the baseline's at the same step once it has got that far."""
    if not status.curve:
        return ""
    step, score = status.curve[-1]
    other = dict(status.baseline).get(step)
    beside = f"; {status.teaching.arm.teacher.label} has {number(other)}"
    return f"Score {number(score)} at step {step:,}{beside if step and other is not None else ''}."


def decision_rows(teaching: Teaching) -> list[DecisionRow]:
    return [
        DecisionRow(
            number=index,
            steps=f"{decision.step:,} to {decision.until:,}",
            choice=_choice(teaching, decision),
            solves=f"{decision.outcome.solves:,}" if decision.outcome else "…",
            score=number(decision.outcome.score) if decision.outcome else "…",
        )
        for index, decision in enumerate(teaching.branch.decisions, 1)
    ]


def _choice(teaching: Teaching, decision: Decision) -> str:
    """A knob that a program teacher moved is given as its first and last value."""
    knobs = []
    for knob in teaching.arm.knobs if decision.settings else []:
        values = [each.shaping[knob.name] for each in decision.settings]
        moved = f"{setting(values[0], 4)} → " if len(set(values)) > 1 else ""
        knobs.append(f"{knob_label(knob.name)} {moved}{setting(values[-1], 4)}")
    lessons = count(teaching.lessons(decision.step, decision.until), "lesson")
    by = f" by {decision.teacher}" if decision.teacher else ""
    if decision.planned:
        by += f" (stopped early, of {teaching.lessons(decision.step, decision.planned):,})"
    return ": ".join(filter(None, [lessons + by, ", ".join(knobs)]))


def branch_summary(branch: Branch) -> str:
    parts = []
    if branch.parent:
        parts.append(f"leaves branch {branch.parent} at decision {branch.shared + 1}")
    if branch.decisions and (outcome := branch.decisions[-1].outcome):
        parts.append(f"score {number(outcome.score)} at step {branch.step:,}")
    return "; ".join(parts)


def replay_command(teaching: Teaching, folder: Folder) -> str:
    """The study that compares the current branch with the baseline; empty if it has no file.

    It ends where the decisions do, and is scored on other levels than the person has seen.
    """
    if not teaching.branch.has_schedule:
        return ""
    arm = teaching.arm
    options = [
        ("--task", _from_anywhere(arm.task)),
        ("--student", _from_anywhere(arm.student)),
        ("--teacher", _from_anywhere(arm.teacher)),
        ("--teacher", f"schedule:file={folder.schedule(teaching.branch).absolute()}"),
        ("--steps", teaching.branch.step),
        ("--first-seed", 0 if teaching.seed >= FIRST_TUNING_SEED else FIRST_TUNING_SEED),
        ("--eval-every", teaching.eval_every),
        ("--lesson-steps", arm.lesson_steps),
        ("--worlds", arm.worlds),
        ("--reward", arm.reward),
        ("--validation", ",".join(f"{k}={v}" for k, v in asdict(arm.validation).items())),
    ]
    words = [str(word) for option in options for word in option]
    return shlex.join(["ecorl", "compare", *words, "--episodic" if arm.episodic else "--one-life"])


def _from_anywhere(plugin: PluginRecord) -> str:
    """The plug-in as the user spelled it, with the path of each of its files made absolute."""
    files = [plugin.file, *(plugin.options.get(name) for name in plugin.digests)]

    def absolute(piece: re.Match[str]) -> str:
        path = str(user_path(piece[0].strip()).absolute())
        return path if path in files else piece[0]

    return re.sub(r"[^:,=]+", absolute, plugin.label)
