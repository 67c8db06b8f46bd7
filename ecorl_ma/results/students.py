"""A stored run's student, rebuilt from study.json and its weights. Nothing is unpickled."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ecorl_ma.core.student import Policy, Student
from ecorl_ma.core.suites import VALIDATION
from ecorl_ma.core.task import Task, Validation, validation_fields
from ecorl_ma.core.world import Trials
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.registry.fingerprint import fingerprint
from ecorl_ma.registry.loading import registered
from ecorl_ma.registry.plugin import Kind, find
from ecorl_ma.registry.sources import sources_of
from ecorl_ma.results.records import ArmRecord, PluginRecord
from ecorl_ma.results.stored import StoredRun, StoredStudy
from ecorl_ma.results.transfer import suite_on
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.files import InputFile
from ecorl_ma.support.isolation import isolated
from ecorl_ma.support.options import option_parameters
from ecorl_ma.support.seeding import split_seed, validation_task_seeds
from ecorl_ma.training.evaluation import play, validate, validation_for
from ecorl_ma.training.game import Game
from ecorl_ma.training.suites import score_suite, suites_for
from ecorl_ma.worlds.gym import GymTask
from ecorl_ma.worlds.tuned import SETTINGS

_WITHOUT_WEIGHTS = ("random", "planner")
_UNRECORDED = SETTINGS | {
    name: {"policy": "MlpPolicy", "net_arch": [64, 64]} for name in ("sb3-sac", "sb3-td3")
}
"""The settings of a student whose run recorded none. Every task had these then."""


@dataclass(frozen=True, eq=False, repr=False)
class StoredStudent:
    """A student as it was at the end of its run. It acts as a `Policy` does.

    Attributes:
        run: The stored run.
        stored_score: The last validation score of that run.
    """

    run: StoredRun
    stored_score: float
    task_plugin: Plugin
    student_plugin: Plugin
    stored_weights: Mapping[str, np.ndarray]

    @cached_property
    def task(self) -> Task:
        """The task that it was trained on."""
        with isolated(self._seed):
            task = self.task_plugin.build()
        if isinstance(task, GymTask) and self.run.arm.task.revision < task.revision:
            task.scored_under = self.run.arm.task.revision
        task.take_statistics(self.stored_weights)
        return task

    @cached_property
    def student(self) -> Student:
        """The student itself, such as a `DoubleDQN`, with the weights loaded."""
        arm = self.run.arm
        with isolated(self._seed):
            game = Game(
                self.task, episodic=arm.episodic, reward=arm.reward, lesson_steps=arm.lesson_steps
            )
            context = game.context(self.run.record.steps, self._seed, arm.worlds)
            student = self.student_plugin.build(context)
            if self.stored_weights and hasattr(student, "load_weights"):
                student.load_weights(self.task.take_statistics(self.weights()))
            elif arm.student.name not in _WITHOUT_WEIGHTS:
                both = hasattr(student, "weights") and hasattr(student, "load_weights")
                missing = f"{self.run.folder} has no weights.safetensors"
                raise InputError(
                    f"the student {arm.student.label} has no stored policy: "
                    + (missing if both else "it needs weights() and load_weights()")
                )
        return student

    def act(
        self, observations: Any, *, masks: np.ndarray | None = None, starts: np.ndarray
    ) -> np.ndarray:
        """The greedy action for each row of a batch. The arguments are those of `Policy.act`."""
        return self._policy.act(observations, masks=masks, starts=starts)

    def policy(self) -> Policy:
        """A new greedy `Policy`, with a memory of its own."""
        return self.student.policy()

    def weights(self) -> dict[str, np.ndarray]:
        """A copy of the stored arrays."""
        return {name: array.copy() for name, array in self.stored_weights.items()}

    def score(
        self,
        suite: Any = VALIDATION,
        task: object = None,
        validation: Validation | Mapping[str, Any] | None = None,
    ) -> float:
        """Evaluate the student in this process and return its score. Nothing is stored.

        Args:
            suite: Text as for `--suite`, a list of levels or of shapings, or a `Suite`.
            task: Another task with the same spaces; by default its own.
            validation: Overrides for the evaluation's `tasks`, `steps` and `epsilon`, on top of any
                that its study made.
        """
        seed = self.run.record.seed
        with isolated(self._seed):
            plugin = None if task is None else resolve("task", task)
            played = self.fitting(plugin) if plugin else self.task
            protocol = validation_for(played, self.changes() | validation_fields(validation))
            asked = suites_for(played, {"to score": suite}).get("to score")
            if plugin:
                asked = suite_on(played, plugin, [self.task], asked, protocol.tasks)
            if asked:
                return score_suite(played, self.policy(), asked, protocol, seed)
            return validate(played, self.policy(), protocol, seed).score

    def changes(self) -> dict[str, Any]:
        """The fields in which its run's validation protocol differs from its task's."""
        fields = dataclasses.asdict(self.run.arm.validation).items()
        return {key: value for key, value in fields if value != getattr(self.task.validation, key)}

    def fitting(self, plugin: Plugin) -> Task:
        """The task that `plugin` builds, or an error if this student cannot play it."""
        task = plugin.build()
        pairs = {
            "observation": (task.observation_space, self.task.observation_space),
            "action": (task.action_space, self.task.action_space),
        }
        for name, (theirs, ours) in pairs.items():
            if not (theirs == ours or (name == "observation" and _same_shape(theirs, ours))):
                raise InputError(
                    f"the {plugin} does not fit the students of {self.run.arm.name!r}: its {name} "
                    f"space is {theirs}, and they were trained on {ours}"
                )
        task.take_statistics(self.stored_weights)
        return task

    def mismatch(self) -> str | None:
        """A warning if the reloaded student's validation score differs from the stored one."""
        now, stored = f"{self.score():.10g}", f"{self.stored_score:.10g}"  # as curve.csv rounds
        if float(now) == float(stored):
            return None
        return (
            f"loaded back, it scores {now} in validation, but its run stored {stored}: either its "
            "task, its code or this machine's arithmetic differs, or weights() leaves something out"
        )

    def play_validation(self) -> Iterator[tuple[Trials, np.ndarray]]:
        """Play the validation levels with the validation ε, to draw them.

        Yields:
            At the start and after each step: the trials, and the rows that have changed.
        """
        validation, seed = self.run.arm.validation, self.run.record.seed
        seeds = validation_task_seeds(seed, validation.tasks)
        trials = self.task.trials(seeds, {}, validation.steps)
        yield trials, np.arange(len(trials.done))
        rng = np.random.default_rng(split_seed(seed).validation)
        actions, steps, epsilon = self.task.action_space, validation.steps, validation.epsilon
        for move in play(trials, self.policy(), actions, steps, epsilon, rng, validation.sample):
            yield trials, np.flatnonzero(move.playing)

    def of_run(self, run: StoredRun) -> "StoredStudent":
        """The student of another run of the same arm, without finding its plug-ins again."""
        return dataclasses.replace(
            self, run=run, stored_score=_last_score(run), stored_weights=run.weights()
        )

    def unbuilt(self) -> "StoredStudent":
        """A copy that builds its task and student anew, when they are first used."""
        return dataclasses.replace(self)

    def __repr__(self) -> str:
        run = self.run
        return (
            f"<{run.arm.student.label} of {run.arm.name!r}, seed {run.record.seed}, "
            f"after {run.record.steps:,} steps>"
        )

    @property
    def _seed(self) -> int:
        return split_seed(self.run.record.seed).student

    @cached_property
    def _policy(self) -> Policy:
        return self.policy()


def stored_student(run: StoredRun, objects: Sequence[Plugin] = ()) -> StoredStudent:
    """Load the trained student of a finished run.

    Args:
        run: The run.
        objects: The tasks and students that the study was given as Python objects.
    """
    task, student = rebuild("task", run, objects), rebuild("student", run, objects)
    return StoredStudent(run, _last_score(run), task, student, run.weights())


def find_arm(study: StoredStudy, name: str) -> ArmRecord:
    """The trained arm with this name, or else the only one whose teacher is so labelled."""
    arms = study.record.arms
    found = [arm for arm in arms if arm.name == name]
    found = found or [arm for arm in study.record.trained if arm.teacher.label == name]
    if len(found) != 1:
        raise unknown("arm", name, [arm.name for arm in arms])
    if not isinstance(found[0], ArmRecord):
        raise InputError(f"the arm {name!r} was imported, so it has curves and no students")
    return found[0]


def finished_runs(study: StoredStudy, arm: ArmRecord) -> dict[int, StoredRun]:
    runs = (run for run in study.trained_runs if run.arm.folder == arm.folder)
    return {run.record.seed: run for run in runs if run.record.status == "finished"}


def find_run(study: StoredStudy, arm: str | None, seed: int | None) -> StoredRun:
    """By default of the last arm that was trained here, and the first seed that has finished."""
    last = (study.record.trained or study.record.arms)[-1]
    record = find_arm(study, last.name if arm is None else arm)
    finished = finished_runs(study, record)
    for run in finished.values():
        if seed in (None, run.record.seed):
            return run
    seeds = ", ".join(map(str, finished)) or "none yet"
    raise InputError(
        f"the arm {record.name!r} has no such finished run; its finished seeds: {seeds}"
    )


def rebuild(kind: Kind, run: StoredRun, objects: Sequence[Plugin] = ()) -> Plugin:
    """The run's task or student as it was resolved. Files must be as they were."""
    record, directory = run.arm.plugins()[kind], run.folder.parents[2]
    if given := _among(objects, kind, record):
        return with_stored_options(given, record, directory)
    if record.file:
        code = _unchanged(directory / record.file, record.digests["code"])
        plugin = find(kind, f"{code.path}:{record.name.rpartition(':')[2]}")
    elif record.name in registered(kind) and "code" not in record.digests:
        plugin = find(kind, record.name)
    else:
        raise InputError(
            f"the {kind} {record.label} was a Python object, which a study does not store: "
            f"pass it again, as in ecorl_ma.load(DIR, {kind}=…)"
        )
    plugin = with_stored_options(plugin, record, directory)
    for name, digest in sources_of(plugin).digests.items():
        if (record.sources or record.digests).get(name, digest) != digest:
            raise InputError(f"{name} has changed since the study ran")
    return plugin


def _among(objects: Sequence[Plugin], kind: Kind, record: PluginRecord) -> Plugin | None:
    """The object with the stored hash, or else the stored name: hashes vary between versions."""
    named = [plugin for plugin in objects if (plugin.kind, plugin.name) == (kind, record.name)]
    same = [plugin for plugin in named if plugin.digest == record.digests.get("code")]
    found = [plugin for plugin in same or named if plugin.label == record.label] or same or named
    return found[0] if len(found) == 1 and (found[0].digest or same) else None


def with_stored_options(plugin: Plugin, record: PluginRecord, directory: Path) -> Plugin:
    parameters, defaults = option_parameters(plugin.factory()), plugin.all_options()
    open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    options = {}
    for name, value in record.options.items():
        digest = record.digests.get(name)
        if not digest and (open_ended or name in parameters):
            options[name] = value
        elif digest and name not in plugin.options and fingerprint(defaults.get(name)) != digest:
            options[name] = _unchanged(directory / value, digest)
    resolved = resolve(plugin.kind, plugin, options)
    settings = record.task_settings
    if settings is None and plugin.kind == "student":
        # An SB3 student recorded its own layers, unless it was in a team.
        settings = SETTINGS if "policy" in record.options else _UNRECORDED
    return dataclasses.replace(resolved, label=record.label, task_settings=settings)


def _unchanged(path: Path, digest: str) -> InputFile:
    file = InputFile.read(path)
    if file.digest() != digest:
        raise InputError(f"{path} has changed since the study ran")
    return file


def _last_score(run: StoredRun) -> float:
    step, score = run.curve()[["step", "score"]].iloc[-1]
    if step != run.record.steps:
        raise InputError(f"{run.folder} was continued since it was read: load the study again")
    return float(score)


def _same_shape(one: Space, other: Space) -> bool:
    """Whether two spaces are equal, ignoring `Box` bounds, which may grow with the world."""
    if isinstance(one, spaces.Dict) and isinstance(other, spaces.Dict):
        return list(one) == list(other) and all(_same_shape(one[k], other[k]) for k in one)
    if isinstance(one, spaces.Box) and isinstance(other, spaces.Box):
        return (one.shape, one.dtype) == (other.shape, other.dtype)
    return one == other
