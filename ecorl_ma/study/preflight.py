"""Checks before training: builds each arm's parts once, and records their resolved settings."""

import functools
import json
import platform
import warnings
from collections.abc import Mapping
from contextlib import chdir, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from ecorl_ma.adapters.game_env import ShapingEnv
from ecorl_ma.core.acting import can_sample
from ecorl_ma.core.context import Context
from ecorl_ma.core.masks import sample_allowed
from ecorl_ma.core.task import Task, Validation
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.registry.fingerprint import default_attributes, fingerprint, revision_of
from ecorl_ma.registry.loading import FileAttribute
from ecorl_ma.registry.modules import Modules, newly_imported
from ecorl_ma.registry.reads import Reads, beyond, inputs, recording
from ecorl_ma.registry.sources import file_name, libraries_of, sources_of
from ecorl_ma.results.identity import folder_name
from ecorl_ma.results.records import ArmRecord, PluginRecord, StudyRecord
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import Arm, Study
from ecorl_ma.support.errors import EcorlError, InputError, PluginError, raise_if_stopped
from ecorl_ma.support.files import InputFile
from ecorl_ma.support.options import option_parameters
from ecorl_ma.support.seeding import FIRST_TUNING_SEED
from ecorl_ma.training.evaluation import validate
from ecorl_ma.training.suites import check_levels_left, digest_of, suites_for
from ecorl_ma.training.task_check import Faults, last_info, quick_check, trying

_PACKAGES = ("ecorl-ma", "numpy", "numba", "gymnasium", "pettingzoo", "torch", "stable-baselines3")


class Tried(NamedTuple):
    """What playing a task once has shown."""

    faults: Faults
    floor: float
    ceiling: float | None
    world: object


def preflight(study: Study, tried: dict[str, Tried] | None = None) -> StudyRecord:
    """Refuse what cannot run. This also compiles the kernels, once, before workers start.

    A task is played only once for all the calls that share `tried`.
    """
    tried = {} if tried is None else tried
    arms = [_arm_record(study, arm, tried) for arm in study.arms]
    newly_imported()  # notes which version of each module this process runs
    _check_module_names(arms)
    seen: dict[str, str] = {}
    for arm in arms:
        if (twin := seen.setdefault(arm.folder, arm.name)) != arm.name:
            raise InputError(f"the arms {twin!r} and {arm.name!r} are the same: drop one")
    return StudyRecord(
        versions=_versions(),
        steps=study.steps,
        eval_every=study.eval_every,
        arms=list(arms),
    )


@functools.cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def _check_module_names(arms: list[ArmRecord]) -> None:
    """A process holds one module of each name, so one of two arms would run the other's code."""
    seen: Modules = {}
    for plugin in (plugin for arm in arms for plugin in arm.plugins().values()):
        for name, file in plugin.modules.items():
            if (other := seen.setdefault(name, file)).data != file.data:
                raise InputError(f"{other} and {file} are both the module {name}: rename one")


def _arm_record(study: Study, arm: Arm, tried: dict[str, Tried]) -> ArmRecord:
    reads: Reads = {}
    with trying(arm.task), recording(reads):
        try:
            game = arm.game()
        except InputError as error:
            raise arm.task.refusal(error) from error
    task, context = game.task, game.context(study.steps, 0, arm.worlds)
    validation = study.validation_of(task)
    check_levels_left(task, suites_for(task, arm.suites).values())
    with recording(reads):
        teacher, student = scratch(arm.teacher, context), scratch(arm.student, context)
    _check_seeds_differ(study, arm, student)
    with trying(arm.student):
        _check_values(study, arm, teacher, student)
    if hasattr(teacher, "check_info"):
        try:
            teacher.check_info(last_info(arm.task))
        except InputError as error:
            raise arm.teacher.refusal(error) from error
    if arm.start and student is not None:
        arm.start.check(arm.task, student, list(study.seeds))
    key = plugin_record(arm.task, task).model_dump_json()
    if key not in tried:
        with recording(reads):
            faults = quick_check(arm.task) if arm.task.digest else Faults()  # if it is the user's
        for caution in faults.cautions:
            warnings.warn(caution, stacklevel=2)
        with trying(arm.task):
            references = _references(task, context, validation, study.seeds[0])
            env = ShapingEnv(game)
            env.reset(seed=0)
            action = sample_allowed(task.action_space, env.world.action_mask())
            env.step({"teacher": env.teacher_action({}), "student": action})
        tried[key] = Tried(faults, *references, env.world)
    faults, floor, ceiling, world = tried[key]
    record = ArmRecord(
        name=arm.name,
        fixed_name=arm.fixed_name,
        folder="",
        task=plugin_record(arm.task, task, world),
        teacher=plugin_record(arm.teacher, teacher),
        student=plugin_record(arm.student, student),
        episodic=arm.episodic,
        reward=arm.reward,
        lesson_steps=arm.lesson_steps,
        worlds=arm.worlds,
        defaulted=dict(arm.defaulted),
        validation=validation,
        sampled=validation.sample and _samples(student),
        suites={name: digest_of(source) for name, source in arm.suites.items()},
        chooses_levels=hasattr(teacher, "next_level"),
        knobs=list(task.knobs.values()),
        idle_knobs=faults.idle_knobs,
        score_label=task.score_label,
        scores_success=task.scores_success,
        floor=floor,
        ceiling=ceiling,
        ceiling_label=task.planner_label,
        notes=[*task.notes, *faults.notes, *getattr(teacher, "report_notes", ())],
    )
    settings = context.settings if arm.student.task_settings is None else arm.student.task_settings
    record.student.task_settings = json.loads(json.dumps(settings, default=_as_data))
    for plugin in (arm.task, arm.teacher, arm.student):
        if isinstance(plugin.source, FileAttribute):
            reads |= plugin.source.read_on_loading()
    record.imported = beyond(inputs(reads), record.modules())
    if arm.start:
        record.student.start = arm.start.key
        record.notes.append(arm.start.note)
    return record.model_copy(update={"folder": folder_name(record)})


def _as_data(value: Any) -> Any:
    if not isinstance(value, Mapping):
        raise InputError(f"a task's settings hold numbers, text and lists, not {value!r}")
    return dict(value)


def scratch(plugin: Plugin, context: Context) -> Any:
    """Build a trial instance. Rejected options stop the study; a crash fails only its runs."""
    try:
        with chdir("."):
            return plugin.check(context)
    except EcorlError:
        raise
    except BaseException as error:
        raise_if_stopped(error)
        return None


def _check_seeds_differ(study: Study, arm: Arm, student: Any) -> None:
    """Refuse a learner that is already built, since its copies would be one run many times."""
    if arm.student.is_object and hasattr(student, "weights") and study.seeds[1:]:
        raise InputError(
            f"the {arm.student} is already built, so every seed would start from the same weights: "
            "pass its class, or a function that builds it from context"
        )


def _samples(student: Any) -> bool:
    with suppress(Exception):  # a student that crashes fails only its own runs
        return can_sample(student.policy())
    return False


def _check_values(study: Study, arm: Arm, teacher: Any, student: Any) -> None:
    """Refuse a teacher that needs values from a student without them.

    Whether a level teacher reads them shows only once an episode has ended, so two are tried.
    """
    if not getattr(teacher, "needs_values", hasattr(teacher, "next_level")):
        return
    with suppress(Exception):  # a student that crashes fails only its own runs
        if hasattr(student.policy(), "values"):
            return
    with suppress(PluginError):
        run = RunSpec(arm, FIRST_TUNING_SEED, study.steps, 0, Validation()).start()
        run.train(2 * (run.game.task.horizon or arm.lesson_steps))


def _references(
    task: Task, context: Context, validation: Validation, first_seed: int
) -> tuple[float, float | None]:
    """The random student's and the planner's scores on the study's validation levels."""
    seed = FIRST_TUNING_SEED if first_seed >= FIRST_TUNING_SEED else 0

    def score(student: str) -> float:
        policy = resolve("student", student).build(context).policy()
        return validate(task, policy, validation, seed).score

    return score("random"), score("planner") if task.planner_label else None


def plugin_record(plugin: Plugin, built: Any, world: object = None) -> PluginRecord:
    """What `plugin` resolved to. `built` is an instance, and `world` one that a task has made."""
    factory, settings = plugin.factory(), getattr(built, "settings", None)
    usual = default_attributes(plugin.source)  # an object's digest leaves these out
    options = usual | plugin.all_options() | (settings if isinstance(settings, dict) else {})
    sources = sources_of(plugin, built, world)
    digests = {"code": plugin.digest} if plugin.digest else {}
    if plugin.file:  # a folder's name has always covered the modules beside the file
        digests |= {
            file_name(name, file): file.digest()
            for name, file in sources.modules.items()
            if file.path == Path(plugin.file).with_name(f"{name}.py")
        }
    stored = {}
    for name, value in options.items():
        if isinstance(value, InputFile):
            stored[name], digests[name] = str(value.path.absolute()), value.digest()
            continue
        with suppress(TypeError, ValueError):
            stored[name] = json.loads(json.dumps(value, allow_nan=False))
        if name not in stored:
            stored[name] = getattr(value, "__name__", type(value).__name__)
            digests[name] = fingerprint(value)
    record = PluginRecord(
        name=plugin.name,
        label=plugin.label,
        file=plugin.file,
        options=stored,
        chosen=_chosen(built, [name for name, value in stored.items() if value is None]),
        digests=digests,
        sources=sources.digests,
        libraries=libraries_of(world),
        revision=revision_of(factory if built is None else built),
        defaulted=[*usual, *_at_default(plugin)],
        beyond_digests=sorted(sources.beyond_digest),
        modules=sources.modules,
    )
    try:
        record.model_dump_json()
    except ValueError as error:
        raise InputError(
            f"{plugin.kind} {plugin.label!a}: its name or path is not UTF-8, so rename it"
        ) from error
    return record


def _chosen(built: Any, unset: list[str]) -> dict[str, Any]:
    """The values that a plug-in chose for its unset options, read from attributes so named."""
    values = {}
    for name in unset:
        with suppress(Exception):
            values[name] = json.loads(json.dumps(getattr(built, name), allow_nan=False))
    return {name: value for name, value in values.items() if isinstance(value, str | int | float)}


def _at_default(plugin: Plugin) -> list[str]:
    return [
        name
        for name, option in option_parameters(plugin.factory()).items()
        if option.default is not option.empty
        and (name not in plugin.options or _same(plugin.options[name], option.default))
    ]


def _same(value: Any, default: Any) -> bool:
    return fingerprint(value) == fingerprint(default) or (
        isinstance(value, int | float) and value == default
    )
