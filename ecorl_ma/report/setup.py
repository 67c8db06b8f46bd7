"""The page's last sections: a clip of each arm, and the study's full settings."""

import base64
import json
from collections import defaultdict
from typing import Any

from ecorl_ma.core.knobs import Knob
from ecorl_ma.report.methods import protocol
from ecorl_ma.results.records import AnyArm, ImportedArm, PluginRecord
from ecorl_ma.results.summary import Findings
from ecorl_ma.support.text import count, setting


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def clips(findings: Findings) -> dict[str, tuple[int, str]]:
    """For each arm that has a clip, its seed and the picture."""
    found: dict[str, tuple[int, str]] = {}
    for run in findings.study.trained_runs:
        if run.record.status == "finished" and run.arm.name not in found and (gif := run.clip()):
            found[run.arm.name] = run.record.seed, data_url("image/gif", gif)
    return found


def setup(findings: Findings) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
    """The settings that all arms share, and for each arm the rest."""
    study = findings.study.record
    described = {name: _describe(arm, study.steps) for name, arm in findings.arms.items()}
    values = defaultdict(set)
    for settings in described.values():
        for name, value in settings.items():
            values[name].add(value)
    everywhere = set(values).intersection(*described.values())
    shared = {n: min(seen) for n, seen in values.items() if len(seen) == 1 and n in everywhere}
    shared |= {
        "training": f"{count(study.steps, 'step')}, validated every "
        + count(study.eval_every, "step"),
        "seeds": "; then ".join(
            ", ".join(map(str, sorted({seed for _, seed in each.runs}))) for each in study.analyses
        ),
        "versions": ", ".join(map(" ".join, study.versions.items())),
    }
    return shared, {
        arm: {name: value for name, value in settings.items() if name not in shared}
        for arm, settings in described.items()
    }


def _describe(arm: AnyArm, steps: int) -> dict[str, str]:
    if isinstance(arm, ImportedArm):
        return {
            "imported from": arm.source,
            "imported seeds": ", ".join(map(str, arm.seeds)),
            "score": arm.score_label,
        }
    raised_since = {"steps": steps, "seeds": len(arm.seeds)}
    usual = [f"{k}={_value(v)}" for k, v in arm.defaulted.items() if raised_since.get(k, v) == v]
    references = f"random student {arm.floor:.3g}"
    if arm.ceiling is not None:
        references += f"; {arm.ceiling_label or 'ceiling'} {arm.ceiling:.3g}"
    return {
        "task": _plugin(arm.task, {knob.name: knob.default for knob in arm.knobs}),
        "condition": f"{'episodic' if arm.episodic else 'non-episodic'}, {arm.reward} reward",
        "teacher": _plugin(arm.teacher, {}),
        "student": _plugin(arm.student, {}),
        "lesson": count(arm.lesson_steps, "step") + f" over {arm.worlds} worlds" * (arm.worlds > 1),
        "knobs": "; ".join(map(_knob, arm.knobs)) or "none",
        "validation": protocol(arm),
        "score": f"{arm.score_label} ({references})",
        "left at the default": ", ".join(usual) or "nothing",
    }


def _knob(knob: Knob) -> str:
    if knob.choices:
        values = f"among {', '.join(knob.choices)}" + " (easiest first)" * knob.ordered
    else:
        values = f"from {knob.low:g} to {knob.high:g}"
    return f"{knob.name} {values}, default {setting(knob.default)}"


def _plugin(plugin: PluginRecord, knobs: dict[str, float]) -> str:
    """An option that was left unset shows the value that was used, or else is left out."""
    chosen = knobs | plugin.chosen
    used = {name: chosen.get(name) if v is None else v for name, v in plugin.options.items()}
    options = [f"{name}={_value(value)}" for name, value in used.items() if value not in (None, [])]
    digests = [f"hash of {source}: {digest}" for source, digest in plugin.digests.items()]
    details = ", ".join([*options, *digests, *map(" ".join, plugin.libraries.items())])
    return f"{plugin.name}: {details}" if details else plugin.name


def _value(option: Any) -> str:
    return option if isinstance(option, str) else json.dumps(option, ensure_ascii=False)
