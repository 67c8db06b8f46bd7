"""The files of an export. All are made, and the policy is checked, before any is written."""

import io
import os
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ecorl_ma.apps.export import policy as player
from ecorl_ma.apps.export.graph import Graph, Recorded, Scaling
from ecorl_ma.apps.export.schedule import OWN_COLUMNS, schedule_of
from ecorl_ma.core.acting import can_sample
from ecorl_ma.results.identity import slug
from ecorl_ma.results.students import StoredStudent
from ecorl_ma.support.errors import InputError, describe
from ecorl_ma.support.files import user_path, write_atomically
from ecorl_ma.support.isolation import isolated
from ecorl_ma.support.seeding import validation_task_seeds
from ecorl_ma.training.evaluation import play
from ecorl_ma.worlds.gym import GymTask
from ecorl_ma.worlds.gym.statistics import PREFIX

CHECKED_LEVELS, CHECKED_STEPS = 5, 100

Files = dict[str, bytes | str]


def export(stored: StoredStudent, out: str | os.PathLike[str]) -> Path:
    folder = user_path(out)
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files: choose an empty folder")
    try:
        with isolated(0):
            files = _policies(stored)
    except Exception as error:
        label = stored.run.arm.student.label
        raise InputError(f"the student {label} cannot be exported: {describe(error)}") from error
    if _has_schedule(stored):
        files["schedule.csv"] = schedule_of(stored.run)
    for name, content in files.items():
        write_atomically(folder / name, content)
    return folder


def _has_schedule(stored: StoredStudent) -> bool:
    names = {knob.name.lower() for knob in stored.run.arm.knobs}
    return bool(names) and names.isdisjoint(OWN_COLUMNS)


def _policies(stored: StoredStudent) -> Files:
    """Those of the student; or of each member of a team, in a folder of its own."""
    task, student = stored.task, stored.student
    members = getattr(student, "members", {}) if getattr(student, "per_agent", False) else {}
    for agent, member in (members or {None: student}).items():
        if not hasattr(member, "torch_policy"):
            raise InputError(
                f"{f'the student of {agent}' if members else 'it'} has no torch_policy()"
            )
    recorded = _validated(stored)
    if not members:
        return _policy(stored, student, task.action_space, recorded)
    assert task.agent_spaces
    folders = {slug(str(agent), 80): agent for agent in members}
    if len(folders) < len(members):
        folders = {f"agent-{place}": agent for place, agent in enumerate(members)}
    files: Files = {}
    for folder, agent in folders.items():
        _, actions = task.agent_spaces[agent]
        own = _policy(stored, members[agent], actions, recorded.members[agent], agent)
        files |= {f"{folder}/{name}": content for name, content in own.items()}
    return files


def _validated(stored: StoredStudent) -> Recorded:
    """The greedy policy on a few validation levels. Random actions keep it out of a rut."""
    task, recorded = stored.task, Recorded(stored.policy())
    steps = min(stored.run.arm.validation.steps, CHECKED_STEPS)
    trials = task.trials(validation_task_seeds(stored.run.record.seed, CHECKED_LEVELS), {}, steps)
    for _ in play(trials, recorded, task.action_space, steps, 0.3, np.random.default_rng(0)):
        pass
    return recorded


def _policy(
    stored: StoredStudent, student: Any, actions: Any, recorded: Recorded, agent: Any = None
) -> Files:
    arm = stored.run.arm
    statistics = {
        name.removeprefix(PREFIX): array
        for name, array in stored.stored_weights.items()
        if name.startswith(PREFIX)
    }
    scaling = None
    if statistics and isinstance(stored.task, GymTask) and (last := stored.task.last_normalizer()):
        deviation = np.sqrt(statistics["0.var"] + last.epsilon)
        scaling = Scaling(statistics["0.mean"], deviation, last.dtype)
    sample = arm.validation.sample and can_sample(student.policy())
    graph = Graph(student.torch_policy(), actions, recorded.calls, sample, scaling)
    files: Files = {"policy.onnx": graph.content, "policy.py": Path(player.__file__).read_bytes()}
    files |= getattr(student, "own_files", dict)()
    if statistics and (not scaling or "model.zip" in files):
        np.savez(file := io.BytesIO(), **statistics)  # type: ignore[arg-type]
        files["normalize_observation.npz"] = file.getvalue()
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ecorl_ma.apps.export", "."), trim_blocks=True
    )
    files["README.txt"] = templates.get_template("README.txt").render(
        stored=stored,
        arm=arm,
        agent=agent,
        files=files,
        scaled=bool(scaling),
        has_schedule=_has_schedule(stored),
        inputs={each.name: each for each in graph.session.get_inputs()},
        actions=actions,
        dtype_of=player.dtype_of,
    )
    return files
