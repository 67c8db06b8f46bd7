"""Reading what a person typed, and what to offer them before they type."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ecorl_ma.apps.teach.records import Teaching
from ecorl_ma.core.knobs import Knob, Shaping
from ecorl_ma.support.errors import InputError

_USUAL_DECISIONS = 15


class BadFields(InputError):
    """An answer that cannot be used, with a message for each field that is to blame."""

    def __init__(self, messages: Mapping[str, str]) -> None:
        super().__init__("; ".join(f"{field}: {text}" for field, text in messages.items()))
        self.messages = dict(messages)


class Suggestion(NamedTuple):
    shaping: Shaping
    lessons: int


def knob_field(name: str) -> str:
    """A knob may itself be called `lessons` or `teacher`."""
    return f"knob-{name}"


def lessons_knob(teaching: Teaching) -> Knob:
    """The number of lessons is asked for and checked as a knob is."""
    return Knob("lessons", 1, max(teaching.lessons_left, 1), 1, integer=True)


def read_answer(teaching: Teaching, lessons: str, values: Mapping[str, str]) -> tuple[int, Shaping]:
    """The number of lessons and the knobs' values, from what was typed."""
    knobs = [knob for knob in teaching.arm.knobs if knob.name in values]
    fields = {knob_field(knob.name): (knob, values[knob.name]) for knob in knobs}
    fields["lessons"] = lessons_knob(teaching), lessons
    answers, problems = {}, {}
    for field, (knob, text) in fields.items():
        try:
            answers[field] = read_setting(knob, text)
        except InputError as error:
            problems[field] = str(error)
    if problems:
        raise BadFields(problems)
    return int(answers["lessons"]), {knob.name: answers[knob_field(knob.name)] for knob in knobs}


def read_setting(knob: Knob, text: str) -> Any:
    if not knob.choices:
        return _read_number(knob, text)
    try:
        return knob.check(text)
    except InputError:
        raise InputError(f"Enter one of {', '.join(knob.choices)}.") from None


def _read_number(knob: Knob, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    kind = "a whole number" if knob.integer else "a number"
    wanted = f"Enter {kind} from {knob.low:.12g} to {knob.high:.12g}"
    if math.isnan(value):
        advice = ", with a point and no comma" if "," in text and not knob.integer else ""
        raise InputError(f"{wanted}{advice}.")
    if (nearest := knob.nearest(value)) != value:
        raise InputError(f"{wanted}; the nearest is {nearest:.12g}.")
    return nearest


def suggest(teaching: Teaching) -> Suggestion:
    """The decision that the person came back to; else the last one; at first, the easy ends."""
    branch = teaching.branch
    parent = next((b for b in teaching.branches if b.number == branch.parent), None)
    retried = parent.decisions[branch.shared :][:1] if parent and branch.untried else []
    own = [d for d in [*branch.decisions, *retried] if not d.teacher]
    settings = [s for d in [*branch.decisions, *retried] for s in d.settings]
    knobs = teaching.arm.knobs
    easy = {k.name: k.nearest(getattr(k, k.easy)) if k.easy else k.default for k in knobs}
    validations = max(1, round(teaching.steps / _USUAL_DECISIONS / teaching.eval_every))
    step, until = 0, validations * teaching.eval_every
    if own:
        step, until = own[-1].step, own[-1].planned or own[-1].until
    lessons = min(teaching.lessons(step, until), max(teaching.lessons_left, 1))
    return Suggestion(settings[-1].shaping if settings else easy, lessons)
