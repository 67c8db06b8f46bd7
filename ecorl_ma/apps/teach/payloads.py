"""The session as the JSON that the page draws."""

import base64
from contextlib import suppress
from typing import Any

import numpy as np

from ecorl_ma.apps.teach import wording
from ecorl_ma.apps.teach.answers import knob_field, suggest
from ecorl_ma.apps.teach.folder import Folder
from ecorl_ma.apps.teach.look import Clip, Look
from ecorl_ma.apps.teach.records import Teaching
from ecorl_ma.apps.teach.session import Status
from ecorl_ma.registry.loading import load_registered, registered
from ecorl_ma.support.errors import EcorlError
from ecorl_ma.support.options import option_parameters

Json = dict[str, Any]


def setup(teaching: Teaching) -> Json:
    """What never changes while the page is served."""
    arm = teaching.arm
    references = [("random", arm.floor), (arm.ceiling_label, arm.ceiling)]
    return {
        "steps": teaching.steps,
        "lessonSteps": arm.lesson_steps,
        "baseline": arm.teacher.label,
        "references": [[label, score] for label, score in references if score is not None],
        "knobs": [{"name": knob.name, "field": knob_field(knob.name)} for knob in arm.knobs],
        "teachers": _teachers(),
    }


def state(status: Status, folder: Folder) -> Json:
    teaching = status.teaching
    branch = teaching.branch
    return {
        "turn": teaching.turn,
        "phase": status.phase,
        "headline": wording.headline(status),
        "standing": wording.standing(status),
        "notice": status.notice,
        "step": status.step,
        "solves": status.solves,
        "lessonsLeft": teaching.lessons_left,
        "suggestion": suggest(teaching)._asdict(),
        "curve": status.curve,
        "baseline": status.baseline,
        "decisions": [
            row._asdict() | {"step": decision.step, "until": decision.until}
            for row, decision in zip(wording.decision_rows(teaching), branch.decisions, strict=True)
        ],
        "current": branch.number,
        "branches": [
            {
                "number": b.number,
                "summary": wording.branch_summary(b),
                "curve": b.with_outcomes(b.curve),
            }
            for b in teaching.branches
        ],
        "replay": wording.replay_command(teaching, folder),
    }


def look(seen: Look) -> Json:
    return {
        "step": seen.step,
        "legend": seen.legend,
        "training": _clip(seen.training),
        "validation": _clip(seen.validation),
        "spawnDistances": _grid(seen.spawn_distances),
        "visits": _grid(seen.visits),
        "recentVisits": _grid(seen.recent_visits),
    }


def _clip(clip: Clip) -> str | list[str]:
    if isinstance(clip, bytes):
        return f"data:image/gif;base64,{base64.b64encode(clip).decode()}"
    return clip


def _grid(cells: np.ndarray | None) -> list[list[float]] | None:
    """JSON has no NaN, so a cell that does not count is -1, as a wall is."""
    return None if cells is None else np.nan_to_num(cells, nan=-1).round(2).tolist()


def _teachers() -> Json:
    """The help and the option names of each installed teacher that can be handed over to."""
    found = {}
    for name in sorted(registered("teacher")):
        with suppress(EcorlError):
            factory = load_registered("teacher", name)
            if hasattr(factory, "next_level"):
                continue
            parameters = option_parameters(factory).values()
            found[name] = {
                "about": wording.about("teacher", name),
                "options": [p.name for p in parameters if p.kind is not p.VAR_KEYWORD],
            }
    return found
