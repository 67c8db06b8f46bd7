"""What a study directory holds, as typed records. `docs/formats.md` describes the files."""

import itertools
import json
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, Field

from ecorl_ma.core.knobs import Knob
from ecorl_ma.core.task import Validation
from ecorl_ma.support.checksums import sealed

FORMAT = 3
"""Raised when stored files change shape; every older format must still open."""
NUMERICS = 1
"""Raised when a change alters what the same spec and seed produce."""


class SealedRecord(BaseModel):
    """The content of a JSON file. It is written in the current format, with a checksum."""

    format: int = FORMAT

    def model_dump_json(self, *, indent: int | None = None, **options: Any) -> str:
        fields = json.loads(super().model_dump_json(**options)) | {"format": FORMAT}
        return json.dumps(sealed(fields), indent=indent, ensure_ascii=False)


class PluginRecord(BaseModel):
    """A task, teacher or student as it was resolved."""

    name: str
    label: str
    """As the user spelled it."""
    file: str | None = None
    """The user's Python file that defines it. Stored paths start from the study's directory."""
    options: dict[str, Any]
    """Every option's value, defaults included."""
    chosen: dict[str, Any] = {}
    """The values that it chose for options left at None. They are shown, and enter no hash."""
    digests: dict[str, str] = {}
    """A hash of each file or Python object that it was made from."""
    sources: dict[str, str] | None = None
    """A hash of each of the user's modules that it needs; None where they were not recorded."""
    libraries: dict[str, str] = {}
    """For a task, the version of each installed package that its env comes from."""
    revision: int = 1
    """The plug-in's own `revision`, which it raises when its results change."""
    defaulted: list[str] = Field(default=[], validation_alias=AliasChoices("defaulted", "added"))
    """The options at their default. Format 2 lists only those that format 1 lacks, as `added`."""
    start: str | None = None
    """For a student that starts from stored weights, a hash that says whose they are."""
    task_settings: dict[str, dict[str, Any]] | None = None
    """For a student, its `Context.settings`; None where they were not recorded."""

    # Known of a plug-in that was just resolved, and not stored:
    beyond_digests: list[str] = Field(default=[], exclude=True)
    """The `sources` in which an edit may leave `digests` as they were."""
    modules: dict[str, Any] = Field(default={}, exclude=True, repr=False)
    """The `InputFile` of each module in `sources`, to send to workers."""


class _Arm(BaseModel):
    """Runs that differ only in seed."""

    name: str
    """Made from its factors whenever the study changes. Nothing is read from it."""
    folder: str
    """Its runs are in `runs/<folder>/seed-<seed>/`."""
    seeds: list[int] = []
    """Those that it is due to have. Any without a run is pending."""
    score_label: str
    notes: list[str] = []
    """What a reader of this arm's results must be told."""
    history: list[str] = []
    """What must be told of its stored runs, such as that they were kept through an edit."""


class ImportedArm(_Arm):
    """Curves that were made elsewhere."""

    source: str
    factors: dict[str, str]
    """What its source says of it, such as its algorithm and env."""
    beside: str | None = None
    """The folder of a trained arm whose group it belongs to."""


class ArmRecord(_Arm):
    """An arm that was trained here."""

    fixed_name: bool = False
    """Whether its name was given whole, as a scenario does, and so is kept."""
    task: PluginRecord
    teacher: PluginRecord
    student: PluginRecord
    episodic: bool
    reward: str
    lesson_steps: int
    worlds: int = 1
    defaulted: dict[str, Any] = {}
    """What it took for the options that its command left out. A later command takes them too."""
    validation: Validation
    sampled: bool = False
    """Whether validation drew actions from the student's policy, rather than the likeliest."""
    suites: dict[str, str] = {}
    """The suites besides validation: by name, a user's suite's hash or a built-in's name."""
    chooses_levels: bool = False
    """Whether the teacher chooses each episode's level."""
    knobs: list[Knob]
    idle_knobs: list[str] = []
    """Those that made no difference to random play, in the check before training."""
    scores_success: bool = False
    """Whether the score is known to be a share of levels solved."""
    floor: float
    """The random student's validation score."""
    ceiling: float | None
    """The planner's, where the task has one."""
    ceiling_label: str | None
    imported: dict[str, str] = {}
    """By path, the hash of each data file that its plug-ins read, or module that they looked up."""
    stages: list[int] = []
    """The smaller budgets that its runs had at first, and were continued from."""

    def plugins(self) -> dict[str, PluginRecord]:
        return {"task": self.task, "teacher": self.teacher, "student": self.student}

    def modules(self) -> dict[str, Any]:
        return self.task.modules | self.teacher.modules | self.student.modules


AnyArm = ArmRecord | ImportedArm


class Analysis(BaseModel):
    """One look at a study's runs: those that it adds, and those of every earlier analysis."""

    added: dict[str, list[int]]
    """For each arm, the seeds that it gained."""
    plan: list[int] = []
    """If it is one of several planned looks, the number of seeds at each of them."""

    @property
    def runs(self) -> list[tuple[str, int]]:
        return [(arm, seed) for arm, seeds in self.added.items() for seed in seeds]

    def renamed(self, old_names: Mapping[str, str]) -> "Analysis":
        """The same under other names for the arms, given the old name for each new one."""
        added = {new: self.added[old] for new, old in old_names.items() if old in self.added}
        return Analysis(added=added, plan=self.plan)


class StudyRecord(SealedRecord):
    """`study.json`."""

    versions: dict[str, str] = {}
    steps: int
    eval_every: int
    arms: list[AnyArm] = []
    analyses: list[Analysis] = []
    """The log, oldest first, in which an arm goes by its folder."""
    factor: str | None = None
    """What is compared, if the user chose it."""
    baseline: str | None = None
    """The value of the factor that the others are judged against, if the user chose it."""
    earlier_steps: list[int] = []
    """What `steps` was before it was raised. Those studies are kept in `earlier/<steps>/`."""

    @property
    def trained(self) -> list[ArmRecord]:
        return [arm for arm in self.arms if isinstance(arm, ArmRecord)]

    @property
    def imported(self) -> list[ImportedArm]:
        return [arm for arm in self.arms if isinstance(arm, ImportedArm)]

    @property
    def seeds(self) -> list[int]:
        """Those of any trained arm; if there is none, those of the largest imported one."""
        trained = dict.fromkeys(seed for arm in self.trained for seed in arm.seeds)
        return list(trained) or max((arm.seeds for arm in self.arms), key=len, default=[])

    @property
    def suites(self) -> dict[str, str]:
        """The suites, which all trained arms share."""
        return next((arm.suites for arm in self.trained), {})

    @property
    def plan(self) -> list[int]:
        """The number of seeds at each planned look, if the last analysis is one of those."""
        return self.analyses[-1].plan if self.analyses else []

    @property
    def plans(self) -> list[list[int]]:
        """The plan of any analysis that had one, each once."""
        return list(map(list, dict.fromkeys(tuple(a.plan) for a in self.analyses if a.plan)))

    @property
    def repeated(self) -> bool:
        """Whether seeds were added to an arm, beyond any plan, after it had been analysed."""
        return any(
            not (later.plan and later.plan == first.plan) and first.added.keys() & later.added
            for first, later in itertools.combinations(self.analyses, 2)
        )

    def log(self) -> list[Analysis]:
        """The analyses, with each arm under its name."""
        folders = {arm.name: arm.folder for arm in self.arms}
        return [analysis.renamed(folders) for analysis in self.analyses]


class RunRecord(SealedRecord):
    """`run.json`, which is written last: a run without one has not ended."""

    numerics: int = NUMERICS
    seed: int
    status: Literal["finished", "failed"]
    error: str | None = None
    steps: int = 0
    """Training steps really taken."""
    probe_steps: int = 0
    seconds: float = 0.0
    """Processor time, which other work on the machine does not add to."""
    time_spent: dict[str, float] = {}
    """Those seconds, by "env", "learner", "validation", "probes" and "teacher"."""
    reward_rate: float | None = None
    """Task reward per step over the whole life."""
    first_solve: int | None = None
    """The step of the first solve in training."""
    visit_entropy: float | None = None
    """Of the places visited over the life, in bits."""
    files: dict[str, str] = {}
    """The checksum of each file that was written with it."""
    paced_by: list[str] = []
    """Which of "teacher" and "student" had read a budget that was later raised."""


class EvaluationRecord(SealedRecord):
    """`evaluation.json`: what `ecorl evaluate` scored the students on."""

    name: str
    place: int = 0
    """Its position in the report."""
    task: str | None
    """As the user spelled it; None for each student's own."""
    sweep: dict[str, list[float | str]]
    """The values of each knob that was swept."""
    validation: dict[str, Any]
    """The fields of the protocol that replace each arm's own."""


class ScoresRecord(RunRecord):
    """The `run.json` of one student in one evaluation."""

    student: str = ""
    """Which student was scored: its run's steps, and the checksum of its weights."""
    scores: list[float] = []
    """One score, or in a sweep one for each shaping, with the last knob changing fastest."""
    mismatch: str | None = None
    """How the student, loaded back, failed to repeat the last validation score of its run."""
